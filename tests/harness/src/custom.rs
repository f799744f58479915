//! Custom resources whose controllers a test plays itself.

use anyhow::Result;
use serde_json::{Value, json};

use crate::objects::{Edit, collection, item};
use crate::{Api, wait_until};

/// The definition of a namespaced kind that takes any fields, and has a status subresource.
pub fn definition(group: &str, version: &str, kind: &str) -> Value {
    let served = collection(&item(&format!("{group}/{version}"), kind, "", ""));
    let plural = served.rsplit('/').next().unwrap_or_default();
    let name = format!("{plural}.{group}");
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    item("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", &name).with(json!({"spec": {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{
            "name": version,
            "served": true,
            "storage": true,
            "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": schema},
        }],
    }}))
}

/// Serves the kind of [`definition`].
pub fn install(api: &Api, group: &str, version: &str, kind: &str) -> Result<()> {
    api.create(&definition(group, version, kind))?;
    let served = collection(&item(&format!("{group}/{version}"), kind, "", ""));
    wait_until(&format!("{served} to be served"), || Ok(api.get(&served).is_ok()))
}
