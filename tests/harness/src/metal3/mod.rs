//! A real Ironic, Metal3's kinds, and stand-ins for what surrounds them. No operator runs: a test
//! writes the statuses and log lines that one would.

mod ironic;
mod kubelet;
pub mod layouts;
pub mod machines;
pub mod objects;
mod stub;

use std::env;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::objects::{collection, item, location};
use crate::{Api, ControlPlane, custom, wait_until};

pub use self::{
    ironic::Ironic,
    kubelet::Kubelet,
    stub::{Identity, Stub},
};

const KINDS: [(&str, &str); 8] = [
    ("metal3.io", "BareMetalHost"),
    ("metal3.io", "BMCEventSubscription"),
    ("metal3.io", "HostFirmwareSettings"),
    ("metal3.io", "HostFirmwareComponents"),
    ("metal3.io", "HostUpdatePolicy"),
    ("metal3.io", "PreprovisioningImage"),
    ("metal3.io", "DataImage"),
    ("ironic.metal3.io", "Ironic"),
];

/// The definitions take any fields, unless `UNSTUCK_UPSTREAM_CRDS` names a folder whose `metal3/`
/// holds Metal3's own.
pub fn install(plane: &ControlPlane) -> Result<()> {
    if let Some(folder) = env::var_os("UNSTUCK_UPSTREAM_CRDS").filter(|value| !value.is_empty()) {
        plane.run_kubectl(&[
            "create",
            "-f",
            &Path::new(&folder).join("metal3").to_string_lossy(),
        ])?;
    } else {
        for (group, kind) in KINDS {
            plane.create(&custom::definition(group, "v1alpha1", kind))?;
        }
    }
    let served = |(group, kind): &(&str, &str)| {
        plane.get(&collection(&item(&format!("{group}/v1alpha1"), kind, "", ""))).is_ok()
    };
    wait_until("Metal3's kinds to be served", || Ok(KINDS.iter().all(served)))
}

/// Creates an object as a dump would show it: edited up to its `generation`, and deleted if it has
/// a `deletionTimestamp`.
pub fn stage(api: &Api, object: &Value) -> Result<()> {
    let mut fresh = object.clone();
    let mut take =
        |field| fresh["metadata"].as_object_mut().and_then(|metadata| metadata.remove(field));
    let (is_deleted, generation) = (take("deletionTimestamp").is_some(), take("generation"));
    api.create(&fresh)?;
    for edit in 1..generation.and_then(|generation| generation.as_u64()).unwrap_or(1) {
        api.patch(&location(object), &json!({"spec": {"settings": {"Edit": edit}}}))?;
    }
    if is_deleted {
        api.delete(&location(object))?;
    }
    Ok(())
}
