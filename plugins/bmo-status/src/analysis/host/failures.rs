//! Gathers a host's failures from its status, Ironic's node, the log and Events.

use jiff::Timestamp;
use unstuck_core::objects::Condition;
use unstuck_core::report::Severity;
use unstuck_core::snapshot::Request;
use unstuck_core::words;

use super::HostContext;
use super::error_text::{Recognised, by_error_type, recognise, recognise_spec_error};
use crate::analysis::cause::{Cause, Fact, Stage};
use crate::analysis::installation::{logged, subject_of};
use crate::fleet::{format_time, minutes};
use crate::kinds::event::Event;
use crate::log::Topic;
use crate::report::Code;
use crate::sanitize::sanitize;

pub(super) fn examine(cx: &mut HostContext) {
    from_status(cx);
    from_node(cx);
    from_log(cx);
    from_loop(cx);
}

fn from_status(cx: &mut HostContext) {
    let status = &cx.host.status;
    if let Some(lost) = Condition::find(&status.conditions, "Manageable")
        .filter(|it| it.reason == "PowerFailure" && cx.node.is_none())
    {
        cx.causes.support(
            fault(cx, "power failure")
                .fact("Its Manageable condition is False with the reason PowerFailure.")
                .since(lost.last_transition_time),
        );
    }
    if !status.has_failed() {
        return;
    }
    let said = sanitize(&status.error_message);
    let cause = match recognise(cx, &said) {
        Recognised::Cause(cause) => cause,
        Recognised::Outdated => {
            let message = format!(
                "The error in the status of {} is out of date, as its cause is gone.",
                cx.path
            );
            cx.host_cause(Code::StatusOutdated, Stage::Consequence, message)
                .severity(Severity::Info)
        }
        Recognised::Unknown => by_error_type(cx),
    };
    let tries = words::count(status.error_count as usize, "failure");
    let fact = format!(
        "The status of {} has {} after {tries}: {said}",
        cx.path,
        if status.error_type.is_empty() { "an error" } else { &status.error_type }
    );
    let since = cause.since.or(failing_since(cx));
    cx.causes.support(cause.fact(fact.trim_end_matches(": ")).since(since));
}

/// An operation that is still open keeps its first start through its retries.
fn failing_since(cx: &HostContext) -> Option<Timestamp> {
    let status = &cx.host.status;
    let register = cx.host.status.operation_history.register;
    let reopened = if register.end.is_none() && status.error_type.contains("registration") {
        register.start
    } else {
        None
    };
    reopened.or(status.last_updated)
}

fn from_node(cx: &mut HostContext) {
    let Some(node) = cx.node else { return };
    let past = node.history.iter().rev().filter(|past| past.severity == "ERROR");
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
    if node.last_error.is_empty() {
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
        .fact(Fact::from_ironic(format!(
            "Ironic's node {} is in {} with the last_error: {}",
            node.name, node.provision_state, node.last_error
        )))
        .facts(earlier)
        .facts(lock);
    cx.causes.support(cause.error_if(!is_settled).since(first.or(if is_settled {
        None
    } else {
        node.provision_updated_at
    })));
}

fn read_node_error(cx: &HostContext, said: &str) -> Cause {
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

fn from_log(cx: &mut HostContext) {
    let installation = cx.installation;
    let host = cx.host;
    for trace in installation
        .traces(&subject_of(host))
        .iter()
        .filter(|trace| installation.still_holds(host, trace))
    {
        let cause = match trace.topic {
            Topic::NodeFault => fault(cx, trace.text.split(':').next().unwrap_or_default()),
            Topic::NodeError => read_node_error(cx, &trace.text),
            Topic::Firmware if !cx.causes.has(Code::FirmwareNotObserved) => continue,
            Topic::Firmware => {
                cx.host_cause(Code::FirmwareNotObserved, Stage::Preparation, "").error_if(false)
            }
            // The operator never speaks to a BMC, so its own errors are about Ironic or the API server.
            _ => match recognise_spec_error(cx, &trace.text) {
                Recognised::Cause(cause) => cause,
                Recognised::Outdated => continue,
                Recognised::Unknown => {
                    let message = format!(
                        "The operator fails on {}, and writes nothing of it to the status.",
                        cx.path
                    );
                    cx.host_cause(Code::ReconcileFailing, Stage::Registration, message)
                        .error_if(trace.last.duration_since(trace.since).as_secs() >= 30)
                        .next("Correct what the logged error names.")
                }
            },
        };
        let cause = if installation.is_log_old(cx.fleet) { cause.error_if(false) } else { cause };
        cx.causes.support(cause.fact(logged(trace)).since(Some(trace.since)));
    }
}

/// A retry clears the error and keeps the count, so a host in a loop mostly looks fine.
fn from_loop(cx: &mut HostContext) {
    let host = cx.host;
    let status = &cx.host.status;
    let inputs = cx.fleet.inputs;
    let is_reinstalling = status.provisioning_fail_count > 0 && host.awaits_system();
    // A count can linger on a settled host, so there it takes an open registration or a recent change.
    let register = status.operation_history.register;
    let is_open = !host.state().is_steady() || (register.start.is_some() && register.end.is_none());
    let is_recent = cx.fleet.clock.is_some_and(|clock| clock.exact)
        && !cx.fleet.has_lasted(status.last_updated, minutes(5));
    let is_retrying = status.error_count > 0 && (is_open || is_recent);
    if status.has_failed() || !(is_reinstalling || is_retrying) {
        return;
    }
    inputs.is_available(
        &Request::list::<Event>(Some(host.namespace()))
            .with_fields("involvedObject.kind=BareMetalHost"),
    );
    let events = cx.fleet.events_of(host);
    let last = events
        .filter(|event| event.is_failure() && event.involved_object.kind == "BareMetalHost")
        .max_by_key(|event| event.time());
    let failures = status.error_count.max(status.provisioning_fail_count);
    let count = format!(
        "{} has failed {}, and shows no error while it tries again.",
        cx.path,
        words::count(failures as usize, "time")
    );
    let event = last.map(|event| (event.reason.clone(), event.message.quote_with(sanitize)));
    let cause = match event.as_ref().map(|(_, said)| recognise(cx, said)) {
        Some(Recognised::Cause(cause)) => cause,
        Some(Recognised::Outdated) => return,
        _ if cx.causes.first_error().is_some() => return,
        _ => cx
            .host_cause(
                Code::FailureLoop,
                Stage::Provisioning,
                format!("{} is trying again after a failure.", cx.path),
            )
            .next("Clear what keeps failing. Naming the host shows its timeline."),
    };
    let cause = cause
        .fact(count)
        .facts(event.map(|(reason, said)| format!("Its last {reason} Event says: {said}")));
    cx.causes.support(cause.error_if(failures >= 3 && (is_open || is_reinstalling)));
}

fn fault(cx: &HostContext, fault: &str) -> Cause {
    let step = match fault {
        "power failure" => {
            "Repair the access to the BMC. Ironic then clears the fault within 5 minutes."
        }
        _ => "Repair what failed. Ending the node's maintenance then clears the fault.",
    };
    cx.host_cause(Code::IronicNodeFault, Stage::Registration, format!("Ironic has taken {} out of service after a {fault}, which the host's status does not show as an error.", cx.path)).next(step)
}
