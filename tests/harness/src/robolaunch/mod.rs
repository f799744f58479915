//! robolaunch's and KubeFed's kinds, and stand-ins for their controllers.

mod kubefed;
mod operator;

use std::env;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::objects::{self, Edit, collection, item, location};
use crate::{Api, ControlPlane, custom, wait_until};

pub use self::{kubefed::KubeFed, operator::Operator};

pub const ROBOTS: &str = "robot.roboscale.io/v1alpha1";
pub const FEDERATED: &str = "types.kubefed.io/v1beta1";
pub const TARGET_ROBOT: &str = "robolaunch.io/target-robot";
pub const CLOUD_INSTANCE: &str = "robolaunch.io/cloud-instance";
pub const PHYSICAL_INSTANCE: &str = "robolaunch.io/physical-instance";

/// The kinds that `UNSTUCK_UPSTREAM_CRDS` replaces. Upstream's Robot is left out: it is of a later
/// release than this BuildManager.
const UPSTREAM: [&str; 3] = [
    "robolaunch/instances-era/robot.roboscale.io_buildmanagers.yaml",
    "kubefed/types.kubefed.io_federatedbuildmanagers.yaml",
    "kubefed/core.kubefed.io_kubefedclusters.yaml",
];

/// Serves the kinds. A BuildManager's steps have `instances` and `workspace`, and lose other fields.
pub fn install(plane: &ControlPlane) -> Result<()> {
    match env::var_os("UNSTUCK_UPSTREAM_CRDS") {
        Some(folder) => {
            for file in UPSTREAM.map(|file| Path::new(&folder).join(file)) {
                plane.run_kubectl(&["create", "-f", &file.to_string_lossy()])?;
            }
        }
        None => {
            plane.create(&definition())?;
            custom::install(plane, "types.kubefed.io", "v1beta1", "FederatedBuildManager")?;
            custom::install(plane, "core.kubefed.io", "v1beta1", "KubeFedCluster")?;
        }
    }
    custom::install(plane, "types.kubefed.io", "v1beta1", "FederatedNamespace")?;
    for kind in ["Robot", "LaunchManager", "RobotDevSuite"] {
        custom::install(plane, "robot.roboscale.io", "v1alpha1", kind)?;
    }
    wait_until("BuildManagers to be served", || Ok(all(plane, ROBOTS, "BuildManager", "").is_ok()))
}

fn definition() -> Value {
    let (text, any) = (
        json!({"type": "string"}),
        json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
    );
    let object = |properties: Value| json!({"type": "object", "properties": properties});
    let list = |items: &Value| json!({"type": "array", "items": items});
    let step = object(json!({
        "name": text, "workspace": text, "command": text, "script": text,
        "env": list(&any), "instances": list(&text),
    }))
    .with(json!({"required": ["name", "workspace"]}));
    let schema = object(json!({"spec": object(json!({"steps": list(&step)})), "status": any}));
    let mut definition = custom::definition("robot.roboscale.io", "v1alpha1", "BuildManager");
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema;
    definition
}

/// The objects of a kind in a namespace, or in all for the empty one.
pub fn all(api: &Api, api_version: &str, kind: &str, namespace: &str) -> Result<Vec<Value>> {
    api.list(&collection(&item(api_version, kind, namespace, "")))
}

/// A reference that makes `owner` the controller of an object.
pub fn owned_by(owner: &Value) -> Value {
    json!({"metadata": {"ownerReferences": [{
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
        "controller": true,
    }]}})
}

/// Objects that show the whole cluster that a controller is installed, until this is dropped.
struct Installed(Api, Vec<Value>);

impl Installed {
    fn deployment(api: &Api, namespace: &str, name: &str, image: &str) -> Result<Self> {
        let labels = json!({"app": name});
        let container = objects::container("manager", &[]).with(json!({"image": image}));
        let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
        let spec = json!({"spec": {"selector": {"matchLabels": labels}, "template": template}});
        let created = api.create(&item("apps/v1", "Deployment", namespace, name).with(spec))?;
        Ok(Self(api.clone(), vec![created]))
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        for object in &self.1 {
            let _ = self.0.delete(&location(object));
        }
    }
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
