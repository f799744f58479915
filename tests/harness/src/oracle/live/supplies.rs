//! Creates the nodes and the storage that a remedy describes, as an administrator would.

use anyhow::Result;
use serde_json::{Value, json};

use crate::Api;
use crate::objects::{self, Edit, HOST, item};
use crate::oracle::NAMESPACE;

const STORAGE: &str = "storage.k8s.io/v1";
const CSI_NODES: &str = "/apis/storage.k8s.io/v1/csinodes";

/// Where supplies and provisioned volumes end up.
pub(super) const COLLECTIONS: [&str; 4] = [
    "/api/v1/nodes",
    "/api/v1/persistentvolumes",
    CSI_NODES,
    "/apis/storage.k8s.io/v1/namespaces/shop/csistoragecapacities",
];

pub(super) fn create(api: &Api, remedy: &Value) -> Result<()> {
    let shape = &remedy["newNodes"];
    for serial in 1..=shape["count"].as_u64().unwrap_or(0) {
        node(api, &format!("new-{serial}"), shape)?;
    }
    for (serial, wanted) in each(&remedy["newVolumes"]).enumerate() {
        let name = format!("supplied-{serial}");
        let here = json!({"key": HOST, "operator": "In", "values": [host(wanted)]});
        let own = json!({
            "metadata": {"labels": wanted["labels"]},
            "spec": {
                "csi": {"driver": "supplied.csi.example.com", "volumeHandle": name},
                "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [here]}]}},
            },
            "status": {"phase": "Available"},
        });
        let volume = item("v1", "PersistentVolume", "", &name);
        api.create(&volume.with(json!({"spec": wanted["spec"]})).with(own))?;
    }
    for (serial, wanted) in each(&remedy["newStorage"]).enumerate() {
        let room = item(STORAGE, "CSIStorageCapacity", NAMESPACE, &format!("supplied-{serial}"));
        api.create(&room.with(json!({
            "storageClassName": wanted["class"],
            "capacity": wanted["size"],
            "nodeTopology": {"matchLabels": {HOST: host(wanted)}},
        })))?;
    }
    Ok(())
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A report calls the nodes that it adds "(new node 1)" and so on.
fn host(wanted: &Value) -> String {
    let node = wanted["node"].as_str().unwrap_or_default();
    node.replace("(new node ", "new-").replace(')', "")
}

/// A node of the shape, with the CSI drivers and attach limits of the node that it is like. As a
/// real one does, it registers first, then its drivers, and then becomes ready.
fn node(api: &Api, name: &str, shape: &Value) -> Result<()> {
    let starting = json!({"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"});
    let mut node = objects::node(name, "0", "0").with(json!({"spec": {"taints": [starting]}}));
    node["metadata"]["labels"] = shape["labels"].clone();
    for key in each(&shape["ownLabels"]).filter_map(Value::as_str) {
        node["metadata"]["labels"][key] = json!(name);
    }
    for field in ["capacity", "allocatable"] {
        node["status"][field] = shape["allocatable"].clone();
    }
    api.create(&node)?;
    let model = shape["like"].as_str().unwrap_or_default();
    if let Some(drivers) = api.find(&format!("{CSI_NODES}/{model}"))? {
        let annotations = &drivers["metadata"]["annotations"];
        let copy = json!({"metadata": {"annotations": annotations}, "spec": drivers["spec"]});
        api.create(&item(STORAGE, "CSINode", "", name).with(copy))?;
    }
    api.patch(&objects::location(&node), &json!({"spec": {"taints": shape["taints"]}})).map(drop)
}
