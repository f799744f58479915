//! Two clusters in memory, with the API server's rules for names, uids and patches.

use serde_json::{Value, json};
use unstuck_core::Name;
use unstuck_core::mutation::{Change, Mutation};
use unstuck_core::snapshot::Snapshot;

use crate::kinds;
use crate::model::build::Build;
use crate::model::view::{Member, NamespaceView};
use crate::plan::next::{History, NextStep};
use crate::plan::{self, ClusterPlan, Options, Plan, PlanInputs, placement};
use crate::report::Problems;

/// Each cluster's name, and the instance that it is.
pub const CLUSTERS: [(&str, &str); 2] = [("east", "cloud"), ("west", "arm")];

#[derive(Default)]
pub struct Cluster {
    pub objects: Vec<Value>,
    uids: usize,
}

impl Cluster {
    pub fn snapshot(&self) -> Snapshot {
        unstuck_dump::from_text(
            &json!({"kind": "List", "items": self.objects}).to_string(),
            kinds::IN_CLUSTERS,
            true,
        )
        .unwrap()
    }

    pub fn next(&self, part: &ClusterPlan, history: &mut History) -> NextStep {
        part.next(NamespaceView { snapshot: &self.snapshot(), namespace: &part.namespace }, history)
    }

    /// Says whether the server would take it.
    pub fn take(&mut self, Mutation { object, change, .. }: &Mutation) -> bool {
        let found = self.objects.iter().position(|stored| {
            stored["kind"] == object.kind.name && stored["metadata"]["name"] == object.name.as_str()
        });
        let same =
            found.filter(|index| self.objects[*index]["metadata"]["uid"] == object.uid.as_str());
        match (change, same) {
            (Change::Create(manifest), _) if found.is_none() => {
                let mut stored = manifest.clone();
                self.uids += 1;
                stored["metadata"]["uid"] = json!(self.uids.to_string());
                self.objects.push(stored);
            }
            (Change::JsonPatch(operations), Some(index)) => {
                let patch: json_patch::Patch = serde_json::from_value(json!(operations)).unwrap();
                return json_patch::patch(&mut self.objects[index], &patch).is_ok();
            }
            (Change::Delete { .. }, Some(index)) => drop(self.objects.remove(index)),
            _ => return false,
        }
        true
    }

    pub fn running(&mut self) -> Vec<&mut Value> {
        self.objects
            .iter_mut()
            .filter(|stored| stored["kind"] == "Job" && stored["status"].is_null())
            .collect()
    }

    /// Ends the running Job, and gives its step.
    pub fn finish(&mut self, succeeds: bool) -> Option<Name> {
        let job = self.running().pop()?;
        job["status"] = json!({"conditions": [{"type": if succeeds { "Complete" } else { "Failed" }, "status": "True"}]});
        job["spec"]["template"]["spec"]["containers"][0]["name"].as_str().map(Name::from)
    }
}

pub fn options() -> Options {
    let members = CLUSTERS.map(|(cluster, _)| (cluster.into(), cluster.into())).into();
    let instances =
        CLUSTERS.map(|(cluster, instance)| (Some(cluster.into()), instance.into())).into();
    Options { members, instances, image: Some("example.com/ros:1".into()), ..Options::default() }
}

pub fn manifests(steps: &[Value]) -> Snapshot {
    let build = json!({"kind": "BuildManager", "metadata": {"name": "nav", "namespace": "fleet"}, "spec": {"steps": steps}});
    unstuck_dump::from_text(&build.to_string(), kinds::IN_MANIFESTS, true).unwrap()
}

pub fn plan_for(manifests: &Snapshot, options: &Options, clusters: &[Cluster; 2]) -> Plan {
    let build = &Build::all(manifests)[0];
    let member = |((name, _), cluster): (&(&str, &str), &Cluster)| Member {
        cluster: (*name).into(),
        context: (*name).into(),
        server: format!("https://{name}.example.com"),
        seen: Ok(cluster.snapshot()),
    };
    let members: Vec<_> = CLUSTERS.iter().zip(clusters).map(member).collect();
    let placed = placement::of_plain(build, manifests, options);
    let mut problems = Problems::default();
    let plan = plan::make(
        &PlanInputs { build, manifests, options, host: None, placed: &placed, members: &members },
        &mut problems,
    );
    assert!(!problems.has_errors() && problems.failures.is_empty(), "{problems:?}");
    plan
}
