//! Each root cause, staged on a real control plane.

mod absent;
mod device_explanations;
mod device_plugins;
mod devices;
mod gitops;
mod lost_nodes;
mod placement;
mod provisioners;
mod queue;
mod requests;
mod scheduler;
mod starting;
mod startup_taints;
mod volumes;
mod webhooks;

use anyhow::Result;
use unstuck_harness::{ControlPlane, custom};

use super::stage::play;

#[test]
fn causes_in_pods() -> Result<()> {
    let plane = ControlPlane::builder().controllers(&["daemonset"]).start()?;
    play(&plane, &[requests::SCENES, placement::SCENES, volumes::SCENES, starting::SCENES])
}

#[test]
fn causes_in_devices() -> Result<()> {
    let controllers = ["deployment", "replicaset", "resourceclaim-controller"];
    let plane = ControlPlane::builder().controllers(&controllers).start()?;
    match plane.has("Every cause in resource claims", 34)? {
        true => play(&plane, &[devices::SCENES]),
        false => Ok(()),
    }
}

#[test]
fn causes_above_pods() -> Result<()> {
    let controllers =
        ["deployment", "replicaset", "statefulset", "daemonset", "job", "resourcequota"];
    let plane = ControlPlane::builder().controllers(&controllers).start()?;
    custom::install(&plane, "kueue.x-k8s.io", "v1beta1", "Workload")?;
    custom::install(&plane, "kustomize.toolkit.fluxcd.io", "v1", "Kustomization")?;
    custom::install(&plane, "helm.toolkit.fluxcd.io", "v2", "HelmRelease")?;
    custom::install(&plane, "argoproj.io", "v1alpha1", "Application")?;
    play(&plane, &[absent::SCENES, queue::SCENES, gitops::SCENES])
}

#[test]
fn causes_in_nodes() -> Result<()> {
    let plane = ControlPlane::builder().controllers(&["daemonset", "statefulset"]).start()?;
    play(&plane, &[startup_taints::SCENES, device_plugins::SCENES, lost_nodes::SCENES])
}

#[test]
fn causes_in_schedulers() -> Result<()> {
    play(&ControlPlane::builder().scheduler(false).start()?, &[scheduler::SCENES])
}

#[test]
fn causes_in_webhooks_and_storage() -> Result<()> {
    let plane = ControlPlane::builder().controllers(&[
        "deployment",
        "replicaset",
        "persistentvolume-binder",
    ]);
    // Without it, the API server would call a Service at its cluster address.
    let plane = plane.apiserver_flag("--enable-aggregator-routing=true").start()?;
    play(&plane, &[webhooks::SCENES, provisioners::SCENES])
}
