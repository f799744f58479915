//! KubeFed's rules: which clusters an object goes to, and what it looks like in each.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};
use unstuck_core::Name;
use unstuck_core::objects::{Kind, from_json};
use unstuck_core::selector::{Labels, Selector};

use crate::kinds::{DynamicObject, items, without_nulls};

pub const MANAGED: &str = "kubefed.io/managed";
const FIXED: [&str; 4] =
    ["/metadata/name", "/metadata/namespace", "/metadata/generateName", "/kind"];

pub enum Placement {
    Named(Vec<Name>),
    Selected(Selector),
}

impl Placement {
    /// A list wins over a selector, even an empty list. With neither, no cluster is selected.
    pub fn parse(federated: &DynamicObject) -> Result<Self, String> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Wire {
            clusters: Option<Vec<Cluster>>,
            cluster_selector: Option<Selector>,
        }
        #[derive(Deserialize)]
        struct Cluster {
            name: Name,
        }
        let wire: Option<Wire> = from_json(&federated.json["spec"]["placement"].to_string())
            .map_err(|error| format!("spec.placement: {error}"))?;
        Ok(match wire.unwrap_or_default() {
            Wire { clusters: None, cluster_selector: Some(selector) } => Self::Selected(selector),
            Wire { clusters, .. } => Self::Named(
                clusters.into_iter().flatten().map(|cluster| cluster.name).unique().collect(),
            ),
        })
    }

    /// `None` means that it takes the cluster's labels to tell.
    pub fn includes(&self, cluster: &Name, labels: Option<&Labels>) -> Option<bool> {
        match self {
            Self::Named(names) => Some(names.contains(cluster)),
            Self::Selected(selector) if selector.is_empty() => Some(true),
            Self::Selected(selector) => Some(selector.matches(labels?)),
        }
    }
}

/// The template, under the federated object's name and with one cluster's overrides.
pub fn member_object(
    federated: &DynamicObject,
    kind: Kind,
    cluster: &str,
) -> Result<Value, String> {
    let spec = &federated.json["spec"];
    let metadata = &federated.metadata;
    check_overrides(&spec["overrides"])?;
    let own = json!({"name": metadata.name, "namespace": metadata.namespace, "labels": spec["template"]["metadata"]["labels"]});
    let mut object = without_nulls(
        &json!({"apiVersion": kind.api_version(), "kind": kind.name, "metadata": own, "spec": spec["template"]["spec"]}),
    );
    let overrides = items(&spec["overrides"])
        .filter(|entry| entry["clusterName"] == cluster)
        .flat_map(|entry| items(&entry["clusterOverrides"]));
    for entry in overrides {
        let op = entry["op"].as_str().filter(|op| !op.is_empty()).unwrap_or("replace");
        let path = &entry["path"];
        let failed =
            |why: &str| format!("the override of {path} for {cluster} cannot be applied: {why}");
        if !matches!(op, "add" | "remove" | "replace") {
            return Err(failed("its op is none of add, remove and replace"));
        }
        let patch = json_patch::Patch::deserialize(
            json!([{"op": op, "path": path, "value": entry["value"]}]),
        )
        .map_err(|_| failed("that is no JSON pointer"))?;
        json_patch::patch(&mut object, &patch)
            .map_err(|_| failed("the object has no such place"))?;
    }
    Ok(object)
}

/// One fault here voids the overrides of every cluster.
fn check_overrides(overrides: &Value) -> Result<(), String> {
    if let Some(cluster) =
        items(overrides).map(|entry| entry["clusterName"].to_string()).duplicates().next()
    {
        return Err(format!("spec.overrides lists the cluster {cluster} twice"));
    }
    for entry in items(overrides) {
        let paths = items(&entry["clusterOverrides"])
            .filter_map(|entry| entry["path"].as_str())
            .collect_vec();
        if let Some(path) = paths.iter().duplicates().next() {
            return Err(format!("spec.overrides lists {path} twice for {}", entry["clusterName"]));
        }
        if let Some(path) = paths.iter().find(|path| FIXED.contains(path)) {
            return Err(format!("spec.overrides may not change {path}"));
        }
    }
    Ok(())
}

/// The clusters that have overrides.
pub fn overridden(federated: &DynamicObject) -> impl Iterator<Item = &str> {
    items(&federated.json["spec"]["overrides"]).filter_map(|entry| entry["clusterName"].as_str())
}

/// Whether KubeFed has ever acted on the object.
pub fn is_claimed(federated: &DynamicObject) -> bool {
    items(&federated.json["metadata"]["finalizers"])
        .any(|finalizer| finalizer == "kubefed.io/sync-controller")
        || federated.json["status"].as_object().is_some_and(|status| !status.is_empty())
}

/// The clusters that KubeFed reports on, each with its complaint if it has one.
pub fn propagation(federated: &DynamicObject) -> impl Iterator<Item = (Name, Option<&str>)> {
    let clusters = items(&federated.json["status"]["clusters"]);
    clusters.filter_map(|entry| {
        Some((
            entry["name"].as_str()?.into(),
            entry["status"].as_str().filter(|status| !status.is_empty()),
        ))
    })
}
