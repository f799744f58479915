//! Each deadlock, staged on a real control plane beside the near misses that are none.

mod examples;
mod parents;
mod rollouts;
mod workers;

use anyhow::Result;
use unstuck_harness::ControlPlane;

use super::stage::play;

#[test]
fn deadlocks_and_near_misses() -> Result<()> {
    let controllers = ["deployment", "replicaset", "daemonset", "job", "endpointslice"];
    let plane = ControlPlane::builder().controllers(&controllers).start()?;
    play(&plane, &[workers::SCENES, parents::SCENES, rollouts::SCENES])
}
