//! Builds on two real kubelets, whose Jobs really run. Without root these are skipped.

mod fleet;
mod outages;
mod pods;
mod records;

use std::thread;

use anyhow::{Result, ensure};
use serde_json::json;
use unstuck_harness::real_node::{NAME, RealNode};
use unstuck_harness::{ControlPlane, robolaunch};

use self::fleet::Fleet;
use super::lab::{ARM, CLOUD, tenancy};

/// Its namespace, and what happens there.
type Scenario = (&'static str, fn(&Fleet) -> Result<()>);

fn start(instance: &str) -> Result<Option<RealNode>> {
    let controllers = ["job", "garbagecollector", "persistentvolume-binder"];
    let Some(node) = RealNode::start(ControlPlane::builder().controllers(&controllers))? else {
        return Ok(None);
    };
    robolaunch::install(&node)?;
    let labels = json!({"metadata": {"labels": tenancy(instance)}});
    node.patch(&format!("/api/v1/nodes/{NAME}"), &labels)?;
    Ok(Some(node))
}

#[test]
fn builds_on_real_kubelets() -> Result<()> {
    let (Some(cloud), Some(arm)) = (start(CLOUD)?, start(ARM)?) else { return Ok(()) };
    let play = |(namespace, scenario): Scenario| scenario(&Fleet::new(namespace, &cloud, &arm)?);
    let failed: Vec<_> = thread::scope(|scope| {
        let all = [records::SCENARIOS, pods::SCENARIOS, outages::SCENARIOS].concat();
        let playing: Vec<_> =
            all.into_iter().map(|it| (it.0, scope.spawn(move || play(it)))).collect();
        let failures = playing.into_iter().filter_map(|(name, thread)| match thread.join() {
            Ok(outcome) => outcome.err().map(|error| format!("{name}: {error:#}")),
            Err(_) => Some(format!("{name}: see its panic")),
        });
        failures.collect()
    });
    ensure!(failed.is_empty(), "scenarios failed:\n{}", failed.join("\n"));
    // This one needs the whole node.
    play(("unready", pods::a_step_on_a_node_that_is_not_ready_is_not_running))
}
