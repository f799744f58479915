//! Custom resources whose controllers a test plays itself.

use std::env;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::objects::{Edit, collection, item};
use crate::{Api, ControlPlane, wait_until};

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
    install_scoped(api, (group, version, kind, "Namespaced"))
}

pub fn install_scoped(
    api: &Api,
    (group, version, kind, scope): (&str, &str, &str, &str),
) -> Result<()> {
    api.create(&definition(group, version, kind).with(json!({"spec": {"scope": scope}})))?;
    wait_until_served(api, group, version, kind)
}

/// Serves kinds, each given by its group, version, name and scope. They take any fields, unless
/// `UNSTUCK_UPSTREAM_CRDS` names a folder whose `subfolder` holds the upstream definitions.
pub fn install_all(
    plane: &ControlPlane,
    subfolder: &str,
    kinds: &[(&str, &str, &str, &str)],
) -> Result<()> {
    if let Some(folder) = env::var_os("UNSTUCK_UPSTREAM_CRDS").filter(|value| !value.is_empty()) {
        let folder = Path::new(&folder).join(subfolder);
        plane.run_kubectl(&["create", "-f", &folder.to_string_lossy()])?;
    } else {
        kinds.iter().try_for_each(|kind| install_scoped(plane, *kind))?;
    }
    kinds
        .iter()
        .try_for_each(|(group, version, kind, _)| wait_until_served(plane, group, version, kind))
}

fn wait_until_served(api: &Api, group: &str, version: &str, kind: &str) -> Result<()> {
    let served = collection(&item(&format!("{group}/{version}"), kind, "", ""));
    wait_until(&format!("{served} to be served"), || Ok(api.get(&served).is_ok()))
}
