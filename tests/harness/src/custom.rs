//! Custom resources whose controllers a test plays itself.

use anyhow::Result;
use serde_json::json;

use crate::objects::{Edit, collection, item};
use crate::{Api, wait_until};

/// Serves a namespaced kind that takes any fields, and has a status subresource.
pub fn install(api: &Api, group: &str, version: &str, kind: &str) -> Result<()> {
    let served = collection(&item(&format!("{group}/{version}"), kind, "", ""));
    let plural = served.rsplit('/').next().unwrap_or_default();
    let name = format!("{plural}.{group}");
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let definition = item("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", &name);
    api.create(&definition.with(json!({"spec": {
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
    }})))?;
    wait_until(&format!("{name} to be served"), || Ok(api.get(&served).is_ok()))
}
