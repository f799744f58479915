//! Serves Karmada's kinds.

use std::env;
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::{BINDINGS, CLUSTER_BINDINGS, CLUSTERS, REBALANCERS};
use crate::objects::Edit;
use crate::{ControlPlane, custom, wait_until};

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
    let definition = custom::definition(parts[2], parts[3], kind);
    plane.create(&definition.with(json!({"spec": {"scope": scope}}))).map(drop)
}
