//! Clusters in memory, with the API server's rules for names, uids and patches.

use jiff::Timestamp;
use serde_json::{Value, json};
use unstuck_core::Name;
use unstuck_core::mutation::{Change, Mutation};
use unstuck_core::snapshot::Snapshot;

use crate::kinds;
use crate::model::build::Build;
use crate::model::view::{Member, NamespaceView, Unreached};
use crate::plan::next::{History, NextStep};
use crate::plan::{self, ClusterPlan, Options, Plan, PlanInputs, placement};
use crate::report::Problems;

/// Each cluster's name, and the instance that it is.
pub const CLUSTERS: [(&str, &str); 4] =
    [("east", "cloud"), ("west", "arm"), ("north", "cloud"), ("south", "arm")];

#[derive(Default)]
pub struct Cluster {
    pub objects: Vec<Value>,
    pub is_offline: bool,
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
        let (condition, reason) =
            if succeeds { ("Complete", "Completed") } else { ("Failed", "BackoffLimitExceeded") };
        job["status"] = json!({"conditions": [{"type": condition, "status": "True"}]});
        let step =
            job["spec"]["template"]["spec"]["containers"][0]["name"].as_str().map(Name::from);
        let Value::Object(metadata) = &job["metadata"] else { return None };
        let subject = json!({"kind": "Job", "name": metadata["name"], "uid": metadata["uid"]});
        let metadata = json!({"name": metadata["uid"], "namespace": "fleet"});
        let event = json!({"apiVersion": "v1", "kind": "Event", "metadata": metadata, "involvedObject": subject, "reason": reason});
        self.objects.push(event);
        step
    }

    /// Deletes the Jobs that have ended.
    pub fn clean_up(&mut self) {
        self.objects.retain(|object| object["kind"] != "Job" || object["status"].is_null());
    }
}

/// For the first `count` of [`CLUSTERS`].
pub fn options(count: usize) -> Options {
    let each = || CLUSTERS.into_iter().take(count);
    let members = each().map(|(cluster, _)| (cluster.into(), cluster.into())).collect();
    let instances = each().map(|(cluster, name)| (Some(cluster.into()), name.into())).collect();
    Options { members, instances, image: Some("example.com/ros:1".into()), ..Options::default() }
}

pub fn manifests(steps: &[Value]) -> Snapshot {
    let build = json!({"kind": "BuildManager", "metadata": {"name": "nav", "namespace": "fleet"}, "spec": {"steps": steps}});
    unstuck_dump::from_text(&build.to_string(), kinds::IN_MANIFESTS, true).unwrap()
}

pub fn plan_for(manifests: &Snapshot, options: &Options, clusters: &[Cluster]) -> Plan {
    let (plan, problems) = try_plan(manifests, options, clusters);
    assert!(!problems.has_errors() && problems.failures.is_empty(), "{problems:?}");
    plan
}

pub fn try_plan(manifests: &Snapshot, options: &Options, clusters: &[Cluster]) -> (Plan, Problems) {
    let build = &Build::all(manifests)[0];
    let member = |((name, _), cluster): (&(&str, &str), &Cluster)| Member {
        cluster: (*name).into(),
        context: (*name).into(),
        server: format!("https://{name}.example.com"),
        seen: match cluster.is_offline {
            true => Err(Unreached { why: "it is offline".into(), is_unknown: false }),
            false => Ok(cluster.snapshot()),
        },
    };
    let taken = CLUSTERS.iter().zip(clusters).filter(|((name, _), _)| options.takes(name));
    let members: Vec<_> = taken.map(member).collect();
    let placed = placement::of_plain(build, manifests, options);
    let mut problems = Problems::default();
    let now = Timestamp::UNIX_EPOCH;
    let plan = plan::make(
        &PlanInputs {
            build,
            manifests,
            options,
            host: None,
            placed: &placed,
            members: &members,
            now,
        },
        &mut problems,
    );
    (plan, problems)
}
