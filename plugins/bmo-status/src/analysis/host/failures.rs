//! Gathers a host's failures from its status, Ironic's node, the log and Events.

use jiff::Timestamp;
use unstuck_core::objects::Condition;
use unstuck_core::report::Severity;
use unstuck_core::snapshot::Request;
use unstuck_core::words;

use super::Case;
use super::error_text::{Reading, by_error_type, read, read_spec};
use crate::analysis::cause::{Cause, Fact, Stage};
use crate::analysis::site::{logged, subject_of};
use crate::fleet::{minutes, moment};
use crate::kinds::event::Event;
use crate::log::Topic;
use crate::quote::foreign;
use crate::report::Code;

pub(super) fn examine(case: &mut Case) {
    from_status(case);
    from_node(case);
    from_log(case);
    from_loop(case);
}

fn from_status(case: &mut Case) {
    let status = &case.host.status;
    if let Some(lost) = Condition::find(&status.conditions, "Manageable")
        .filter(|it| it.reason == "PowerFailure" && case.node.is_none())
    {
        case.causes.support(
            fault(case, "power failure")
                .fact("Its Manageable condition is False with the reason PowerFailure.")
                .since(lost.last_transition_time),
        );
    }
    if !status.has_failed() {
        return;
    }
    let said = foreign(&status.error_message);
    let cause = match read(case, &said) {
        Reading::Cause(cause) => cause,
        Reading::Outdated => {
            let message = format!(
                "The error in the status of {} is out of date, as its cause is gone.",
                case.path
            );
            case.own(Code::StatusOutdated, Stage::Consequence, message).severity(Severity::Info)
        }
        Reading::Unknown => by_error_type(case),
    };
    let tries = words::count(status.error_count as usize, "failure");
    let fact = format!(
        "The status of {} has {} after {tries}: {said}",
        case.path,
        if status.error_type.is_empty() { "an error" } else { &status.error_type }
    );
    let since = cause.since.or(failing_since(case));
    case.causes.support(cause.fact(fact.trim_end_matches(": ")).since(since));
}

/// An operation that is still open keeps its first start through its retries.
fn failing_since(case: &Case) -> Option<Timestamp> {
    let (status, register) = (&case.host.status, case.host.status.operation_history.register);
    let reopened = register
        .start
        .filter(|_| register.end.is_none() && status.error_type.contains("registration"));
    reopened.or(status.last_updated)
}

fn from_node(case: &mut Case) {
    let Some(node) = case.node else { return };
    let past = node.history.iter().rev().filter(|past| past.severity == "ERROR");
    let (count, first) = (past.clone().count(), past.filter_map(|past| past.created_at).min());
    let earlier = first
        .filter(|_| count > 1)
        .map(|first| format!("Its history has {count} errors since {}.", moment(first)));
    let reason = Some(&node.maintenance_reason)
        .filter(|reason| !reason.is_empty())
        .map(|reason| format!("Its maintenance_reason is: {reason}"));
    if !node.fault.is_empty() {
        let fact = Fact::from_ironic(format!(
            "Ironic's node {} is in maintenance with that fault, in the state {}.",
            node.name, node.provision_state
        ));
        case.causes.support(fault(case, &node.fault).fact(fact).facts(reason));
    } else if node.maintenance {
        let cause = case.own(
            Code::IronicNodeMaintenance,
            Stage::Registration,
            format!("Somebody put the Ironic node of {} into maintenance.", case.path),
        );
        case.causes.add(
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
    let is_settled = case.host.state().is_steady()
        && !case.host.status.has_failed()
        && node.fault.is_empty()
        && matches!(&*node.provision_state, "active" | "available" | "manageable");
    let lock = Some(&node.reservation)
        .filter(|holder| !holder.is_empty())
        .map(|holder| format!("The conductor {holder} is working on it."));
    let cause = read_node_error(case, &node.last_error)
        .fact(Fact::from_ironic(format!(
            "Ironic's node {} is in {} with the last_error: {}",
            node.name, node.provision_state, node.last_error
        )))
        .facts(earlier)
        .facts(lock);
    case.causes.support(
        cause
            .error_if(!is_settled)
            .since(first.or(node.provision_updated_at.filter(|_| !is_settled))),
    );
}

fn read_node_error(case: &Case, said: &str) -> Cause {
    // The status often repeats the node's error, and that is one cause.
    let is_repeated = said
        .get(..40)
        .or(Some(said))
        .is_some_and(|start| case.host.status.error_message.contains(start));
    match read(case, said) {
        Reading::Cause(cause) => cause,
        _ if is_repeated => by_error_type(case),
        _ => case
            .own(
                Code::IronicNodeError,
                Stage::Registration,
                format!("Ironic's last operation on {} failed.", case.path),
            )
            .next("Correct what Ironic's error names."),
    }
}

fn from_log(case: &mut Case) {
    let (site, host) = (case.site, case.host);
    for trace in site.traces(&subject_of(host)).iter().filter(|trace| site.still_holds(host, trace))
    {
        let cause = match trace.topic {
            Topic::NodeFault => fault(case, trace.text.split(':').next().unwrap_or_default()),
            Topic::NodeError => read_node_error(case, &trace.text),
            Topic::Firmware if !case.causes.has(Code::FirmwareNotObserved) => continue,
            Topic::Firmware => {
                case.own(Code::FirmwareNotObserved, Stage::Preparation, "").error_if(false)
            }
            // The operator never speaks to a BMC, so its own errors are about Ironic or the API server.
            _ => match read_spec(case, &trace.text) {
                Reading::Cause(cause) => cause,
                Reading::Outdated => continue,
                Reading::Unknown => {
                    let message = format!(
                        "The operator fails on {}, and writes nothing of it to the status.",
                        case.path
                    );
                    case.own(Code::ReconcileFailing, Stage::Registration, message)
                        .error_if(trace.last.duration_since(trace.since).as_secs() >= 30)
                        .next("Correct what the logged error names.")
                }
            },
        };
        let cause = if site.is_log_old(case.fleet) { cause.error_if(false) } else { cause };
        case.causes.support(cause.fact(logged(trace)).since(Some(trace.since)));
    }
}

/// A retry clears the error and keeps the count, so a host in a loop mostly looks fine.
fn from_loop(case: &mut Case) {
    let (host, status, inputs) = (case.host, &case.host.status, case.fleet.inputs);
    let is_reinstalling = status.provisioning_fail_count > 0 && host.awaits_system();
    // A count can linger on a settled host, so there it takes an open registration or a recent change.
    let register = status.operation_history.register;
    let is_open = !host.state().is_steady() || (register.start.is_some() && register.end.is_none());
    let is_recent = case.fleet.clock.is_some_and(|clock| clock.exact)
        && !case.fleet.has_lasted(status.last_updated, minutes(5));
    let is_retrying = status.error_count > 0 && (is_open || is_recent);
    if status.has_failed() || !(is_reinstalling || is_retrying) {
        return;
    }
    inputs.is_available(
        &Request::list::<Event>(Some(host.namespace()))
            .with_fields("involvedObject.kind=BareMetalHost"),
    );
    let events = case.fleet.events_of(host);
    let last = events
        .filter(|event| event.is_failure() && event.involved_object.kind == "BareMetalHost")
        .max_by_key(|event| event.time());
    let failures = status.error_count.max(status.provisioning_fail_count);
    let count = format!(
        "{} has failed {}, and shows no error while it tries again.",
        case.path,
        words::count(failures as usize, "time")
    );
    let event = last.map(|event| (event.reason.clone(), event.message.quote_with(foreign)));
    let cause = match event.as_ref().map(|(_, said)| read(case, said)) {
        Some(Reading::Cause(cause)) => cause,
        Some(Reading::Outdated) => return,
        _ if case.causes.first_error().is_some() => return,
        _ => case
            .own(
                Code::FailureLoop,
                Stage::Provisioning,
                format!("{} is trying again after a failure.", case.path),
            )
            .next("Clear what keeps failing. Naming the host shows its timeline."),
    };
    let cause = cause
        .fact(count)
        .facts(event.map(|(reason, said)| format!("Its last {reason} Event says: {said}")));
    case.causes.support(cause.error_if(failures >= 3 && (is_open || is_reinstalling)));
}

fn fault(case: &Case, fault: &str) -> Cause {
    let step = match fault {
        "power failure" => {
            "Repair the access to the BMC. Ironic then clears the fault within 5 minutes."
        }
        _ => "Repair what failed. Ending the node's maintenance then clears the fault.",
    };
    case.own(Code::IronicNodeFault, Stage::Registration, format!("Ironic has taken {} out of service after a {fault}, which the host's status does not show as an error.", case.path)).next(step)
}
