//! Annotations by which somebody holds a host back on purpose.

use serde_json::json;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::{Note, Risk, Severity};

use super::HostContext;
use crate::analysis::cause::{Stage, Step};
use crate::analysis::{actions, unblock_risk};
use crate::kinds::host::{self, BareMetalHost, DETACHED, PAUSED, REBOOT, SAVED_STATUS};
use crate::report::{Action, ActionKind, Code};
use crate::sanitize::sanitize;

pub(super) fn examine(cx: &mut HostContext) {
    paused(cx);
    status_lost(cx);
    deletion_delayed(cx);
    held_off(cx);
    detach_waiting(cx);
    unhealthy(cx);
}

fn detach_waiting(cx: &mut HostContext) {
    let host = cx.host;
    let Some(value) = host.annotation(DETACHED) else { return };
    if host.is_detached()
        || host.is_deleted()
        || host.state().is_steady()
        || !host.status.exists()
        || host::options(value)["force"] == true
    {
        return;
    }
    let state = &host.status.provisioning.state;
    let message = format!(
        "{} is not detached yet, so the operator still works on the server and can switch its power.",
        cx.path
    );
    let cause = cx
        .host_cause(Code::DetachWaiting, Stage::Consequence, message)
        .fact(format!("The annotation {DETACHED} acts once a host is available or provisioned, and this one is {state}."))
        .next(r#"Wait for that. From v0.13 on, the value {"force":true} detaches it at once, and abandons the operation."#);
    cx.causes.add(cause.error_if(false));
}

/// A host that has a consumer keeps it.
fn unhealthy(cx: &mut HostContext) {
    let Some(key) = cx.host.unhealthy_mark().filter(|_| cx.host.spec.consumer_ref.is_none()) else {
        return;
    };
    let message =
        format!("{} is marked unhealthy, so Cluster API gives it to no Machine.", cx.path);
    let cause = cx.host_cause(Code::HostMarkedUnhealthy, Stage::Consequence, message);
    let remove = cx.fleet.kubectl().on("annotate", &ObjectRef::to(cx.host), &[&format!("{key}-")]);
    let step = Step::new("Once the server is repaired, remove the annotation.")
        .risk(Risk::Destructive)
        .command(remove);
    let step = step.note("A Machine can then take the host, and write its image over the disks.");
    cx.causes.add(
        cause
            .fact(format!("It has the annotation {key}, which a failed remediation leaves."))
            .severity(Severity::Info)
            .step(step),
    );
}

fn paused(cx: &mut HostContext) {
    let host = cx.host;
    let path = &cx.path;
    let Some(value) = host.annotation(PAUSED) else { return };
    let owner = match value {
        "metal3.io/capm3" => {
            "The value says that the Cluster API provider paused it, as it does for a paused cluster or a move."
        }
        "metal3.io/hostclaim" => "The value says that a HostClaim paused it.",
        "false" => "Any value pauses, even false.",
        _ => "",
    };
    let mut step = Step::new(
        "Ask whoever paused it, since they may be working on the server, and then unpause it.",
    )
    .with_action(actions::annotate(
        cx.fleet.kubectl(),
        ActionKind::Unpause,
        host,
        PAUSED,
        None,
    ));
    let is_in_use = host.saved_status().map_or(host.state(), |saved| saved.state()).is_in_use();
    if has_lost_status(host)
        || (is_in_use && unblock_risk::assess(host, cx.node, false).risk == Risk::Destructive)
    {
        step = step.risk(Risk::Destructive).note(Note::danger(format!("DO NOT UNPAUSE {path} if it runs anything that you need: its disks would be erased or reprovisioned.")));
    }
    let since = host.status.last_updated.is_none().then_some(host.metadata.created).flatten();
    let cause = cx.host_cause(
        Code::HostPaused,
        Stage::Pause,
        format!("{path} is paused, so the operator does nothing with it, not even delete it."),
    );
    let fact = format!("It has the annotation {PAUSED}={:?}. {owner}", sanitize(value));
    cx.causes.add(cause.fact(fact.trim_end()).since(since).step(step));
}

/// A new host can have an image from the start, but gets a consumer only once it has a status.
fn has_lost_status(host: &BareMetalHost) -> bool {
    let has_system = host.names_a_system();
    let has_consumer = host.spec.consumer_ref.is_some();
    let looks_used =
        if host.is_paused() { has_system || has_consumer } else { has_system && has_consumer };
    looks_used
        && !host.status.exists()
        && host.saved_status().is_none()
        && !host.spec.externally_provisioned
}

fn status_lost(cx: &mut HostContext) {
    let host = cx.host;
    let path = &cx.path;
    if !has_lost_status(host) {
        return;
    }
    let restore = format!(
        "put the status from the old cluster or a backup into the annotation {SAVED_STATUS}."
    );
    let (danger, step) = match host.is_paused() {
        true => ("unpausing it", Step::new(format!("Before unpausing, {restore}"))),
        false => {
            let pause =
                actions::annotate(cx.fleet.kubectl(), ActionKind::Pause, host, PAUSED, Some(""));
            let step =
                Step::new(format!("Pause it before you repair anything else, and then {restore}"));
            (
                "the operator",
                step.command(pause.command)
                    .note("While the operator is down, its webhook refuses the pause."),
            )
        }
    };
    let step = step
        .risk(Risk::Destructive)
        .note("Then run this again, to see what the operator would do with that status.");
    let consumer = host
        .spec
        .consumer_ref
        .as_ref()
        .map(|it| format!("spec.consumerRef says that {} {} uses it.", it.kind, it.name));
    let message = format!(
        "{path} looks like a provisioned host that lost its status, and {danger} would provision the running server again."
    );
    let cause = cx
        .host_cause(Code::StatusLost, Stage::Pause, message)
        .fact(format!("It has no status, and no usable {SAVED_STATUS} annotation, so the operator would take it for a new host."))
        .facts(host.names_a_system().then(|| "Its spec names a system to install.".to_owned()))
        .facts(consumer);
    cx.causes.add(cause.since(host.metadata.created).step(step));
}

fn deletion_delayed(cx: &mut HostContext) {
    let host = cx.host;
    let path = &cx.path;
    if !host.is_deleted() || !host.delays_deletion() || !host.has_finalizer() {
        return;
    }
    let mut options = host::options(host.annotation(DETACHED).unwrap_or_default());
    options["deleteAction"] = json!("delete");
    let action = actions::annotate(
        cx.fleet.kubectl(),
        ActionKind::DeleteDetached,
        host,
        DETACHED,
        Some(&options.to_string()),
    );
    let step = Step::new("If the host is meant to go, set deleteAction to delete.")
        .with_action(Action { mutation: action.mutation.with_undo(None), ..action })
        .note("Do not remove the annotation instead: the host would then be deprovisioned, and its disks erased.");
    let cause = cx
        .host_cause(
            Code::DeletionDelayed,
            Stage::Admission,
            format!("{path} is detached, and its annotation delays its deletion."),
        )
        .fact(format!("Its {DETACHED} annotation has deleteAction: delay."))
        .since(host.metadata.deletion);
    cx.causes.add(cause.step(step));
}

fn held_off(cx: &mut HostContext) {
    let host = cx.host;
    let path = &cx.path;
    let keyed = Vec::from_iter(host.reboot_requests().filter(|key| **key != REBOOT));
    if keyed.is_empty()
        || !host.spec.online
        || !host.state().is_steady()
        || host.is_detached()
        || host.is_deleted()
    {
        return;
    }
    let verb = if host.status.powered_on { "is to be" } else { "is" };
    let message =
        format!("{path} {verb} held powered off by {}.", unstuck_core::words::and(&keyed));
    let mut step = Step::new("Have the annotation's owner remove it.")
        .note("It may be fencing a node, which must then stay off.");
    if let [key] = keyed[..] {
        step = step.with_action(actions::annotate(
            cx.fleet.kubectl(),
            ActionKind::PowerOn,
            host,
            key,
            None,
        ));
    }
    let severity = if host.status.powered_on { Severity::Warning } else { Severity::Error };
    let fact = format!(
        "spec.online is true and status.poweredOn is {}; a reboot annotation with a key holds until it is removed.",
        host.status.powered_on
    );
    let since = if !host.status.powered_on { host.status.last_updated } else { None };
    let cause = cx
        .host_cause(Code::HostHeldOff, Stage::Power, message)
        .severity(severity)
        .fact(fact)
        .since(since);
    cx.causes.add(cause.step(step));
}
