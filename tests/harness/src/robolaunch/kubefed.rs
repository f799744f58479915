//! A stand-in for KubeFed: placement by name, and overrides that replace.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{FEDERATED, Installed, ROBOTS, all, each, text};
use crate::Api;
use crate::objects::{Edit, item, location, name};
use crate::periodic::Periodic;

/// Propagates the builds of one namespace until it is dropped. Its Deployment and its
/// KubeFedClusters show in the whole host.
pub struct KubeFed {
    _routine: Periodic,
    _installed: Installed,
}

impl KubeFed {
    /// Registers each member under its name, which is also its label `name`.
    pub fn start(host: &Api, namespace: &str, members: &[(&str, &Api)]) -> Result<Self> {
        let mut installed =
            Installed::deployment(host, namespace, "kubefed", "example.com/kubefed:v0.9.2")?;
        for (member, _) in members {
            let cluster = item("core.kubefed.io/v1beta1", "KubeFedCluster", namespace, member);
            installed.1.push(host.create(&cluster.with(json!({
                "metadata": {"labels": {"name": member}},
                "spec": {"apiEndpoint": "https://example.com", "secretRef": {"name": member}},
            })))?);
        }
        let members: Vec<_> =
            members.iter().map(|(name, api)| (name.to_string(), Api::clone(api))).collect();
        let (host, namespace) = (host.clone(), namespace.to_owned());
        let routine = Periodic::start(move || {
            let builds = all(&host, FEDERATED, "FederatedBuildManager", &namespace)?;
            builds.iter().try_for_each(|build| propagate(&host, build, &members))
        });
        Ok(Self { _routine: routine, _installed: installed })
    }
}

fn propagate(host: &Api, build: &Value, members: &[(String, Api)]) -> Result<()> {
    let is_leaving = build["metadata"]["deletionTimestamp"].is_string();
    let finalize =
        |list: Value| host.patch(&location(build), &json!({"metadata": {"finalizers": list}}));
    if !is_leaving && build["metadata"]["finalizers"].is_null() {
        finalize(json!(["kubefed.io/sync-controller"]))?;
    }
    let mut reached = Vec::new();
    for (member, api) in members {
        let is_placed = !is_leaving
            && each(&build["spec"]["placement"]["clusters"]).any(|entry| entry["name"] == *member);
        let copy = copy_for(build, member)?;
        match (is_placed, api.find(&location(&copy))?) {
            (true, None)
                if host.get(&location(build))?["metadata"]["deletionTimestamp"].is_null() =>
            {
                drop(api.create(&copy)?)
            }
            (true, Some(old)) if old["spec"] != copy["spec"] => {
                api.patch(&location(&copy), &copy)?;
            }
            (false, Some(_)) => drop(api.delete(&location(&copy))?),
            _ => {}
        }
        reached.extend(is_placed.then(|| json!({"name": member})));
    }
    let status = json!({
        "observedGeneration": build["metadata"]["generation"],
        "conditions": [{"type": "Propagation", "status": "True"}],
        "clusters": reached,
    });
    if is_leaving {
        finalize(Value::Null)?;
    } else if build["status"] != status {
        host.patch_status(build, &status)?;
    }
    Ok(())
}

fn copy_for(build: &Value, member: &str) -> Result<Value> {
    let (template, namespace) = (&build["spec"]["template"], text(&build["metadata"]["namespace"]));
    let mut copy = item(ROBOTS, "BuildManager", namespace, name(build)).with(
        json!({"metadata": {"labels": template["metadata"]["labels"]}, "spec": template["spec"]}),
    );
    let own = each(&build["spec"]["overrides"]).filter(|entry| entry["clusterName"] == member);
    for entry in own.flat_map(|entry| each(&entry["clusterOverrides"])) {
        *copy.pointer_mut(text(&entry["path"])).context("no such path")? = entry["value"].clone();
    }
    Ok(copy.with(json!({"metadata": {"labels": {"kubefed.io/managed": "true"}}})))
}
