//! What is wrong with a host's node in Ironic, by Ironic's word or as the operator logged it.

use std::time::Duration;

use unstuck_core::words;

use super::error_text::{Recognised, by_error_type, cleaning_failed, recognise};
use super::image::installing;
use super::{HostContext, ramdisk};
use crate::analysis::cause::{Cause, Fact, Stage, Step};
use crate::analysis::installation::{from_log, logged};
use crate::fleet::{format_time, minutes};
use crate::kinds::host::State;
use crate::log::Topic;
use crate::log::node_states::{is_failed, is_waiting};
use crate::report::Code;

/// A change of power can hold the lock for three minutes.
const LONGEST_LOCK: Duration = minutes(5);

pub(super) fn examine(cx: &mut HostContext) {
    from_node(cx);
    if !cx.host.is_detached() {
        failed_state(cx);
        cleaning_loop(cx);
        locked(cx);
    }
}

fn from_node(cx: &mut HostContext) {
    let Some(node) = cx.node else { return };
    // Errors from before the host entered its state belong to another incident.
    let began = cx
        .host
        .entered_state()
        .filter(|_| !cx.host.state().is_steady())
        .or(node.provision_updated_at);
    let past = node
        .history
        .iter()
        .rev()
        .filter(|past| past.severity == "ERROR" && past.created_at >= began);
    let count = past.clone().count();
    let first = past.filter_map(|past| past.created_at).min();
    let earlier = if count > 1 {
        first.map(|first| format!("Its history has {count} errors since {}.", format_time(first)))
    } else {
        None
    };
    let reason = Some(&node.maintenance_reason)
        .filter(|reason| !reason.is_empty())
        .map(|reason| format!("Its maintenance_reason is: {reason}"));
    if !node.fault.is_empty() {
        let fact = Fact::from_ironic(format!(
            "Ironic's node {} is in maintenance with that fault, in the state {}.",
            node.name, node.provision_state
        ));
        cx.causes.support(fault(cx, &node.fault).fact(fact).facts(reason));
    } else if node.maintenance {
        let cause = cx.host_cause(
            Code::IronicNodeMaintenance,
            Stage::Registration,
            format!("Somebody put the Ironic node of {} into maintenance.", cx.path),
        );
        cx.causes.add(
            cause
                .facts(reason)
                .error_if(false)
                .next("Wait: the operator ends a maintenance that has no fault by itself."),
        );
    }
    if node.last_error.is_empty()
        || (cx.causes.has(Code::StatusOutdated) && node.provision_state == "enroll")
    {
        return;
    }
    // One failed attempt stays in last_error until the node's next operation.
    let is_settled = cx.host.state().is_steady()
        && !cx.host.status.has_failed()
        && node.fault.is_empty()
        && matches!(&*node.provision_state, "active" | "available" | "manageable");
    let lock = Some(&node.reservation)
        .filter(|holder| !holder.is_empty())
        .map(|holder| format!("The conductor {holder} is working on it."));
    let cause = read_node_error(cx, &node.last_error)
        .fact(
            Fact::from_ironic(format!(
                "Ironic's node {} is in {} with the last_error",
                node.name, node.provision_state
            ))
            .quoting(&node.last_error),
        )
        .facts(earlier)
        .facts(lock);
    cx.causes.support(cause.error_if(!is_settled).since(first.or(if is_settled {
        None
    } else {
        node.provision_updated_at
    })));
}

pub(super) fn read_node_error(cx: &HostContext, said: &str) -> Cause {
    // The status often repeats the node's error, and that is one cause.
    let is_repeated = said
        .get(..40)
        .or(Some(said))
        .is_some_and(|start| cx.host.status.error_message.contains(start));
    match recognise(cx, said) {
        Recognised::Cause(cause) => cause,
        _ if is_repeated => by_error_type(cx),
        _ => cx
            .host_cause(
                Code::IronicNodeError,
                Stage::Registration,
                format!("Ironic's last operation on {} failed.", cx.path),
            )
            .next("Correct what Ironic's error names."),
    }
}

/// Whether the operator has seen an operation succeed since the last one failed.
pub(super) fn has_recovered(cx: &HostContext) -> bool {
    let states = cx.installation.node_states(cx.host);
    !cx.host.status.has_failed()
        && !cx.host.state().is_steady()
        && states.is_some_and(|it| {
            it.failure.is_none() && matches!(&*it.state, "deploying" | "wait call-back")
        })
}

/// A failed state that has no `last_error`. The operator then waits for one, and records nothing.
fn failed_state(cx: &mut HostContext) {
    let states = cx.installation.node_states(cx.host);
    let (state, fact, since) = match (cx.node, states) {
        (Some(node), _) if node.last_error.is_empty() => {
            let state = &node.provision_state;
            let fact = format!("Ironic's node {} is in {state}, with no last_error.", node.name);
            (state, Fact::from_ironic(fact), node.provision_updated_at)
        }
        (None, Some(states))
            if cx.installation.observed.probe.nodes.is_none()
                && cx.trace(Topic::NodeError).is_none()
                && !cx.host.status.has_failed() =>
        {
            let seen = states.seen.map(format_time).unwrap_or_default();
            let fact = format!("The operator last saw its node in {}, at {seen}.", states.state);
            (&states.state, from_log(fact), states.failure.as_ref().map(|it| it.since))
        }
        _ => return,
    };
    // The operator takes a node out of an earlier failure as it begins the next operation.
    let entered = cx
        .host
        .entered_state()
        .filter(|it| !cx.host.state().is_steady() && since.is_some_and(|since| since < *it));
    if !is_failed(state) || (entered.is_some() && !cx.fleet.has_lasted(entered, LONGEST_LOCK)) {
        return;
    }
    let since = since.max(entered);
    let mut cause = without_reason(cx).unwrap_or_else(|| {
        let message =
            format!("Ironic's node of {} is in {state}, and Ironic has kept no reason.", cx.path);
        let place = format!(
            "Look for {} in Ironic's log, and correct what it names.",
            cx.host.status.provisioning.id
        );
        cx.host_cause(Code::IronicNodeError, Stage::Provisioning, message)
            .facts(reason_in_log(cx).map(|(fact, _)| fact))
            .facts(
                (state != "adopt failed").then_some(
                    "Ironic clears the reason when a ramdisk does not call back in time.",
                ),
            )
            .next(place)
    });
    if state == "deploy failed" && cx.host.state() == State::Provisioning {
        let again = match &cx.host.spec.consumer_ref {
            Some(it) if !it.kind.ends_with("Machine") => {
                "Then have its consumer release it, and provision it again."
            }
            Some(_) => "Then delete its Machine, so that another takes its place.",
            None => "Then remove spec.image, wait until the host is available, and set it again.",
        };
        let first = cause.steps.pop().unwrap_or_else(|| Step::new(""));
        let step =
            installing(format!("{} {again}", first.summary.trim_end_matches(" Then reboot it.")));
        cause.steps = vec![step.note(
            "The operator waits for a reason that will not come, and never tries again by itself.",
        )];
    }
    let is_sure = cx.node.is_some() || !cx.installation.is_log_old(cx.fleet);
    cx.causes.support(cause.fact(fact).since(since).error_if(is_sure));
}

/// The last error about its node in Ironic's log or in the node's history.
fn reason_in_log<'a>(cx: &HostContext<'a>) -> Option<(Fact, &'a str)> {
    let uuid = cx.node.map_or(&cx.host.status.provisioning.id, |node| &node.uuid);
    let logged =
        cx.installation.observed.node_errors.0.get(uuid).map(|said| ("Ironic's log says", said));
    let recorded = || {
        let last = cx.node?.history.last().filter(|past| past.severity == "ERROR")?;
        Some(("The node's history says", &last.event))
    };
    logged
        .or_else(recorded)
        .map(|(lead, said)| (Fact::from_ironic(lead.into()).quoting(said), said.as_str()))
}

/// The cause of a failure that came with no text, if anything else tells it.
pub(super) fn without_reason(cx: &HostContext) -> Option<Cause> {
    if let Some((fact, said)) = reason_in_log(cx) {
        let left = said.split_once("from state \"").and_then(|(_, rest)| rest.split('"').next());
        return Some(
            match (recognise(cx, said), left) {
                (Recognised::Cause(cause), _) => cause,
                (_, Some(state)) if is_waiting(state) => ramdisk::silent(cx),
                (_, Some(_)) => return None,
                _ => read_node_error(cx, said),
            }
            .fact(fact),
        );
    }
    let failure = cx.installation.node_states(cx.host)?.failure.as_ref()?;
    let fact = format!(
        "Its node went from {} to {} with no reason, as it does after a timeout.",
        failure.from, failure.state
    );
    is_waiting(&failure.from).then(|| ramdisk::silent(cx).fact(from_log(fact)))
}

/// Before a deployment, the operator repeats a failed cleaning and leaves the status at OK.
fn cleaning_loop(cx: &mut HostContext) {
    let failure = cx.installation.node_states(cx.host).and_then(|it| it.failure.as_ref());
    let Some(failure) = failure.filter(|it| it.state == "clean failed") else { return };
    let is_past_it = cx.node.is_some_and(|node| {
        !node.provision_state.starts_with("clean") && node.provision_state != "manageable"
    });
    if is_past_it
        || cx.host.state() != State::Provisioning
        || cx.host.status.has_failed()
        || cx.host.spec.automated_cleaning_mode == "disabled"
    {
        return;
    }
    let fact = format!(
        "The operator has seen it fail {} since {}. It starts another, and the status shows nothing.",
        words::count(failure.count as usize, "time"),
        format_time(failure.since)
    );
    let traces = cx.traces().filter(|it| it.topic == Topic::NodeError && it.last >= failure.since);
    let reason = traces.max_by_key(|it| it.last).map(logged);
    let cause = cleaning_failed(cx).fact(from_log(fact)).facts(reason).since(Some(failure.since));
    cx.causes.support(cause.error_if(!cx.installation.is_log_old(cx.fleet)));
}

fn locked(cx: &mut HostContext) {
    let refusals = cx.trace(Topic::NodeLocked);
    let has_lasted =
        refusals.is_some_and(|it| it.last.duration_since(it.since).unsigned_abs() >= LONGEST_LOCK);
    let (fact, since) = match cx.node {
        Some(node) if !node.is_locked_at_rest() => return,
        Some(node) if has_lasted || cx.fleet.has_lasted(node.updated_at, LONGEST_LOCK) => {
            let fact = format!(
                "The conductor {} holds the lock, and the node is {}.",
                node.reservation, node.provision_state
            );
            (Some(Fact::from_ironic(fact)), refusals.map(|it| it.since).or(node.updated_at))
        }
        None if has_lasted => (None, refusals.map(|it| it.since)),
        _ => return,
    };
    let message = format!(
        "Ironic's node of {} stays locked, so neither its power nor its state can be changed.",
        cx.path
    );
    let step = Step::new(
        "If Ironic's log shows no work on the node, restart Ironic, which releases its locks.",
    )
    .note("Restarting Ironic drops the inspections, cleanings and deployments in progress.");
    let cause = cx.host_cause(Code::IronicNodeLocked, Stage::Registration, message);
    let is_sure = cx.node.is_some() || !cx.installation.is_log_old(cx.fleet);
    cx.causes.add(
        cause.facts(fact).facts(refusals.map(logged)).since(since).step(step).error_if(is_sure),
    );
}

pub(super) fn fault(cx: &HostContext, fault: &str) -> Cause {
    let step = match fault {
        "power failure" => {
            "Repair the access to the BMC. Ironic then clears the fault within 5 minutes."
        }
        _ => "Repair what failed. Ending the node's maintenance then clears the fault.",
    };
    cx.host_cause(Code::IronicNodeFault, Stage::Registration, format!("Ironic has taken {} out of service after a {fault}, which the host's status does not show as an error.", cx.path)).next(step)
}
