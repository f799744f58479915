//! A deletion that does not finish.

use itertools::Itertools;
use unstuck_core::words;

use super::{HostContext, progress};
use crate::analysis::cause::{Stage, Step};
use crate::fleet::{format_time, minutes};
use crate::kinds::host::{BareMetalHost, FINALIZER, State};
use crate::report::Code;

/// The operator gives up on a step of a deletion at this failure.
const LAST_FAILURE: u32 = 4;

pub(super) fn examine(cx: &mut HostContext) {
    let (fleet, host) = (cx.fleet, cx.host);
    let others = host.metadata.finalizers.iter().filter(|name| *name != FINALIZER).collect_vec();
    let is_overdue = match host.has_finalizer() {
        true => progress::idle_since(cx, progress::longest(host.state()).unwrap_or(minutes(15)))
            .is_some(),
        false => fleet.has_lasted(host.metadata.deletion, minutes(5)),
    };
    let (why, step) = match cx.blocker() {
        Some(cause) if cause.code == Code::DeletionDelayed => return,
        Some(cause) if host.has_finalizer() => {
            let wait = giving_up(host).filter(|_| cause.stage > Stage::Ironic);
            (format!("by {}", cause.code), wait.unwrap_or("Clear that cause.".into()))
        }
        _ if !is_overdue => return,
        _ if !host.has_finalizer() => (
            format!("by the finalizer {}", words::and(&others)),
            "Read the log of the controller that owns the finalizer.".into(),
        ),
        _ => (
            "for a reason that was not found".into(),
            "Look for its name in the operator's log.".into(),
        ),
    };
    let step = Step::new(step).note(format!("Never remove the finalizer {FINALIZER}: Ironic would keep a node that holds the MAC address and still switches the server's power."));
    let message = format!("The deletion of {} is held up {why}.", cx.path);
    let asked = host.metadata.deletion.map(|time| {
        format!(
            "It was asked for at {}, and the finalizers are {}.",
            format_time(time),
            words::and(&host.metadata.finalizers)
        )
    });
    let cause = cx.host_cause(Code::DeletionBlocked, Stage::Consequence, message);
    cx.causes.add(cause.facts(asked).since(host.metadata.deletion).step(step));
}

fn giving_up(host: &BareMetalHost) -> Option<String> {
    let (what, left) = match (host.state(), &*host.status.error_type) {
        (State::PoweringOff, "power management error") => {
            ("the power-off", "The server may then stay on")
        }
        (State::Deprovisioning, "provisioning error") => (
            "deprovisioning",
            "The old system may then keep running, and its data stays on the disks",
        ),
        _ => return None,
    };
    Some(format!(
        "Clear that cause, or wait: the operator gives up on {what} at failure {LAST_FAILURE}, and this is failure {}. {left}.",
        host.status.error_count
    ))
}
