//! Serves Karmada's kinds.

use std::{env, path::Path};

use anyhow::Result;
use serde_json::json;

use super::{BINDINGS, CLUSTER_BINDINGS, CLUSTERS, REBALANCERS};
use crate::{
    ControlPlane,
    objects::{Edit, item},
    wait_until,
};

/// The definitions take any fields, unless `UNSTUCK_UPSTREAM_CRDS` names a folder whose `karmada/`
/// holds Karmada's own. Cluster has none upstream, where an aggregated API server serves it.
pub fn install(plane: &ControlPlane) -> Result<()> {
    if let Some(folder) = env::var_os("UNSTUCK_UPSTREAM_CRDS") {
        let folder = Path::new(&folder).join("karmada");
        plane.run_kubectl(&["create", "-f", &folder.to_string_lossy()])?;
    } else {
        define(plane, BINDINGS, "ResourceBinding", "Namespaced")?;
        define(plane, CLUSTER_BINDINGS, "ClusterResourceBinding", "Cluster")?;
        define(plane, REBALANCERS, "WorkloadRebalancer", "Cluster")?;
    }
    define(plane, CLUSTERS, "Cluster", "Cluster")?;
    wait_until("Karmada's kinds to be served", || {
        let all = [BINDINGS, CLUSTER_BINDINGS, REBALANCERS, CLUSTERS];
        Ok(all.iter().all(|path| plane.get(path).is_ok()))
    })
}

fn define(plane: &ControlPlane, path: &str, kind: &str, scope: &str) -> Result<()> {
    let parts: Vec<_> = path.split('/').collect();
    let (group, version, plural) = (parts[2], parts[3], parts[4]);
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let name = format!("{plural}.{group}");
    let definition = item("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", &name);
    plane.create(&definition.with(json!({"spec": {
        "group": group,
        "scope": scope,
        "names": {"kind": kind, "plural": plural},
        "versions": [{
            "name": version,
            "served": true,
            "storage": true,
            "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": schema},
        }],
    }})))?;
    Ok(())
}
