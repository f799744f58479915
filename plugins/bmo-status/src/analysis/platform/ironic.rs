//! Does Ironic run, and do the operator's settings lead to it?

use std::time::Duration;

use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Severity;

use super::PlatformContext;
use super::health::{self, Health, HealthState};
use crate::analysis::cause::{Cause, Installed, Stage, Step};
use crate::discovery::Target;
use crate::fleet::minutes;
use crate::kinds::ironic::Ironic;
use crate::kinds::pod::Pod;
use crate::log::{Subject, Topic};
use crate::report::Code;
use crate::sanitize::sanitize;

/// A first start downloads a ramdisk of several hundred megabytes.
pub(super) const START_UP: Duration = minutes(10);

pub(super) fn examine(platform: &mut PlatformContext) -> Option<Health> {
    let fleet = platform.fleet;
    let installation = platform.installation;
    let target = &installation.found?.ironic;
    if let Some((object, why)) = target.fault.as_ref()
        && !installation.reaches_ironic(fleet)
    {
        let object = object.clone().unwrap_or_else(|| installation.operator());
        let message = format!("The operator cannot reach Ironic: {why}.");
        let step = format!("Correct {object}, or the operator's setting.");
        let step = if object == installation.operator() {
            "Set the operator's IRONIC_ENDPOINT, or its IRONIC_NAME.".into()
        } else {
            step
        };
        let cause = Cause::new(Code::IronicUnreachable, Stage::Ironic, object, message);
        platform.causes.add(
            cause
                .fact(format!("The settings are those of {}.", installation.operator()))
                .step(Step::new(step).editing(Installed::Other)),
        );
    }
    let health =
        target.app.as_ref().map(|app| (health::check(fleet, app, START_UP), &app.reference));
    let unready = target.resource.as_deref().and_then(|resource| unready(platform, resource));
    let states = unready.iter().map(|health| (health, installation.ironic()));
    let states = states.chain(health.iter().map(|(health, object)| (health, (*object).clone())));
    let states = Vec::from_iter(states.filter(|(health, _)| health.state != HealthState::Up));
    let is_down = states.iter().any(|(health, _)| health.state == HealthState::Down);
    let since = states.iter().filter_map(|(health, _)| health.since).min();
    let facts = states
        .iter()
        .map(|(health, object)| format!("{object} {}.", health.why.trim_end_matches('.')));
    let says = Some(&installation.observed.ironic_says).filter(|says| !says.is_empty());
    let facts = facts.chain(says.map(|says| format!("Ironic's log says: {says}")));
    let cause = |code, message| {
        Cause::new(code, Stage::Ironic, installation.ironic(), message).facts(facts).since(since)
    };
    let serves = unready.is_none() && serves_anyway(platform, target);
    match (states.is_empty(), is_down, serves) {
        (true, ..) | (_, false, true) => {}
        (_, false, false) => {
            platform.causes.add(
                cause(
                    Code::IronicStarting,
                    "Ironic is still starting, and hosts wait until it has.",
                )
                .severity(Severity::Info),
            );
        }
        (_, true, true) => {
            let cause = cause(
                Code::IronicDegraded,
                "Ironic's API is up, but its workload is not Ready, so servers may fail to boot.",
            );
            platform.causes.add(Cause {
                stage: Stage::Consequence,
                ..cause.error_if(false).step(look_at(platform, "Get all its containers running."))
            });
        }
        (_, true, false) => {
            let step = match says.is_some_and(|says| says.contains("to be configured on an interface")) {
                true => look_at(platform, "Give that address to an interface of Ironic's node, or correct PROVISIONING_IP.").editing(Installed::ProvisioningAddress),
                false => look_at(platform, "Get Ironic's pod running."),
            };
            platform.causes.add(
                cause(
                    Code::IronicUnreachable,
                    "Ironic is down, so the operator stops before it works on any host.",
                )
                .step(step),
            );
        }
    }
    health
        .map(|(health, _)| health)
        .filter(|health| health.state != HealthState::Up || unready.is_none())
        .or(unready)
}

/// The operator refuses a resource that is not Ready at its current generation.
fn unready(platform: &PlatformContext, resource: &Ironic) -> Option<Health> {
    let ready = resource.status.conditions.get("Ready");
    let since = ready.and_then(|ready| ready.last_transition_time).or(resource.metadata.created);
    let is_old = platform.fleet.has_lasted(since, START_UP);
    let (is_down, why) = match ready {
        None => {
            (is_old, "has no Ready condition; the standalone operator has not worked on it".into())
        }
        Some(ready) if ready.status != "True" => {
            let why = format!("is not Ready ({}): {}", ready.reason, sanitize(&ready.message));
            (is_old || ready.reason == "DeploymentFailed", why.trim_end_matches(": ").into())
        }
        Some(ready)
            if ready.observed_generation != 0
                && ready.observed_generation < resource.metadata.generation =>
        {
            let seen = ready.observed_generation;
            let current = resource.metadata.generation;
            // Nothing records when it was edited, so only what has waited since can tell.
            let traces = platform.installation.traces(&Subject::default()).iter();
            let mut refusals = traces.filter(|trace| {
                trace.topic == Topic::Resource && platform.installation.is_current(trace)
            });
            let is_old = !platform.blank_hosts(true).is_empty()
                || refusals.any(|trace| platform.fleet.has_lasted(Some(trace.since), START_UP));
            (
                is_old,
                format!(
                    "was Ready at generation {seen}, and the standalone operator has not seen {current}"
                ),
            )
        }
        Some(_) => return None,
    };
    Some(Health {
        state: if is_down { HealthState::Down } else { HealthState::Starting },
        why,
        since,
    })
}

/// Whether the operator gets answers although the pod is not Ready, as when only DHCP fails.
fn serves_anyway(platform: &PlatformContext, target: &Target) -> bool {
    let has_api = |pod: &Pod| {
        let is_api = |name: &str| {
            name.ends_with("ironic") || name.ends_with("httpd") || name.ends_with("-api")
        };
        let api = Vec::from_iter(pod.containers().filter(|container| is_api(&container.name)));
        !api.is_empty() && api.iter().all(|container| container.ready)
    };
    // The last pod of a workload that is scaled to 0 is on its way out.
    let app = target.app.as_ref().filter(|app| app.workload.spec.replicas != Some(0));
    let best = app.and_then(|app| app.pods.first());
    let is_cut_off = target.is_behind_service && best.is_some();
    let answers = platform.installation.observed.probe.version.is_some()
        || best.is_some_and(|pod| has_api(pod));
    answers && !is_cut_off
}

/// A step whose command shows Ironic's log.
pub(super) fn look_at(platform: &PlatformContext, summary: &str) -> Step {
    let app = platform.installation.found.and_then(|found| found.ironic.app.as_ref());
    let command = app.map(|app| match app.pods.first() {
        Some(pod) => {
            let container = app.container_to_read(pod);
            platform.fleet.kubectl().on(
                "logs",
                &ObjectRef::to(&**pod),
                &["-c", container, "--tail=100"],
            )
        }
        None => platform.fleet.kubectl().on("describe", &app.reference, &[]),
    });
    command.into_iter().fold(Step::new(summary), Step::command)
}
