//! `--fix`, with the safe remedies and with a named one.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::ControlPlane;
use unstuck_harness::metal3::objects::{
    NOW, annotation, bmc_secret, deletion, failure, host, secret, subscription,
};
use unstuck_harness::objects::{self, Edit, location};

use super::{REPAIRER, Round, Task, empower, survive};
use crate::access::roles::grant;
use crate::bmo_status::stage::{Cluster, upstream};
use crate::fault_injection::shop::PAUSED;

#[test]
fn a_repair_of_hosts_survives_a_fault_at_each_write() -> Result<()> {
    let cluster = Cluster::on(ControlPlane::builder().scheduler(false).audit().start()?)?;
    empower(&cluster.plane, "bmo-status")?;
    survive(3, &cluster.plane, &[("safe", the_safe_ones), ("named", a_named_one)])
}

/// Ends with what is left of the objects, and how often the plugin has changed each.
fn fix(plane: &ControlPlane, round: &Round, flags: &str, stuck: &[Value]) -> Result<()> {
    let namespace = &round.namespace;
    plane.create(&objects::namespace(namespace))?;
    for role in ["logs", "secrets", "secrets-repair"] {
        grant(plane, REPAIRER, role, namespace)?;
    }
    for object in upstream(namespace, stuck.iter().cloned().chain([bmc_secret(namespace, "x")])) {
        unstuck_harness::metal3::stage(plane, &object)?;
    }
    let line = format!("bmo-status -n {namespace} --no-probe --now {NOW} --fix {flags}");
    round.run(Task::new(&[("local", plane)], &line), || {
        let left = |object: &Value| -> Result<Value> {
            let metadata = plane.find(&location(object))?.unwrap_or_default()["metadata"].take();
            let keys = metadata["annotations"].as_object().map(|all| Vec::from_iter(all.keys()));
            Ok(json!([metadata["name"], metadata["finalizers"], keys]))
        };
        let writes = unstuck_harness::audit::writes(plane, namespace, "bmo-status")?;
        let done = writes.into_iter().filter(|write| write.took_effect).map(|write| write.name);
        Ok(json!([stuck.iter().map(left).collect::<Result<Value>>()?, Vec::from_iter(done)]))
    })
}

fn the_safe_ones(plane: &ControlPlane, round: &Round) -> Result<()> {
    let namespace = &round.namespace;
    let stuck = [
        host(namespace, "x", "provisioned").with(failure("registration error", 9, "code 401")),
        secret(namespace, "left", json!({})).with(deletion("baremetalhost.metal3.io/secret")),
        subscription(namespace, "orphan", "gone").with(deletion("bmceventsubscription.metal3.io")),
    ];
    fix(plane, round, "", &stuck)
}

fn a_named_one(plane: &ControlPlane, round: &Round) -> Result<()> {
    let namespace = &round.namespace;
    let paused = host(namespace, "x", "provisioned").with(annotation(PAUSED, "someone"));
    fix(plane, round, &format!("x --remedy unpause:{namespace}/x"), &[paused])
}
