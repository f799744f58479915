//! Gathers a host's failures from its status, the log and Events.

use jiff::Timestamp;
use unstuck_core::objects::Condition;
use unstuck_core::report::Severity;
use unstuck_core::snapshot::Request;
use unstuck_core::words;

use super::HostContext;
use super::error_text::{Recognised, by_error_type, recognise, recognise_spec_error};
use super::node::{self, fault, read_node_error};
use crate::analysis::cause::{Fact, Stage};
use crate::analysis::installation::{logged, subject_of};
use crate::fleet::minutes;
use crate::kinds::event::Event;
use crate::log::Topic;
use crate::report::Code;
use crate::sanitize::sanitize;

pub(super) fn examine(cx: &mut HostContext) {
    from_status(cx);
    node::examine(cx);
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
        Recognised::Cause(cause)
            if cause.code == Code::BmcUnauthorized && has_untried_login(cx) =>
        {
            let message = format!(
                "The BMC Secret of {} has changed since its error, and the operator has yet to try the new login.",
                cx.path
            );
            cx.host_cause(Code::StatusOutdated, Stage::Consequence, message)
                .severity(Severity::Info)
        }
        Recognised::Cause(cause) => cause,
        Recognised::Outdated => {
            let message = format!(
                "The error in the status of {} is out of date, as its cause is gone.",
                cx.path
            );
            cx.host_cause(Code::StatusOutdated, Stage::Consequence, message)
                .severity(Severity::Info)
        }
        Recognised::Unknown if lacks_reason(&said) => {
            node::without_reason(cx).unwrap_or_else(|| by_error_type(cx))
        }
        Recognised::Unknown => by_error_type(cx),
    };
    let tries = words::count(status.error_count as usize, "failure");
    let fact = format!(
        "The status of {} has {} after {tries}",
        cx.path,
        if status.error_type.is_empty() { "an error" } else { &status.error_type }
    );
    let since = cause.since.or(failing_since(cx));
    cx.causes.support(cause.fact(Fact::from(fact).quoting(&said)).since(since));
}

/// What the operator writes when the node's `last_error` is empty.
fn lacks_reason(error: &str) -> bool {
    matches!(error.trim_end_matches([':', ' ']), "Inspection failed" | "Cleaning failed")
}

fn has_untried_login(cx: &HostContext) -> bool {
    let status = &cx.host.status;
    let tried = &status.tried_credentials.credentials_version;
    cx.bmc_secret().is_some_and(|secret| {
        !tried.is_empty()
            && *tried != secret.metadata.resource_version
            && secret.written >= status.last_updated
    })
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
            Topic::NodeError if node::has_recovered(cx) => continue,
            Topic::NodeError => read_node_error(cx, &trace.text),
            // These are normal for a while, and have rules of their own.
            Topic::NodeLocked | Topic::Power => continue,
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
        if cause.code == Code::BmcUnauthorized && cx.causes.has(Code::StatusOutdated) {
            continue;
        }
        let cause = if installation.is_log_old(cx.fleet) { cause.error_if(false) } else { cause };
        cx.causes.support(
            cause
                .fact(logged(trace))
                .since(Some(trace.since).max(host.metadata.created.filter(|it| *it <= trace.last))),
        );
    }
}

/// By its Events, since the last that succeeded.
fn failed_deployments(cx: &HostContext) -> u32 {
    let with = |reason| {
        let events = cx.fleet.events_of(cx.host).filter(move |event| event.reason == reason);
        events.inspect(|event| event.message.mark_used())
    };
    let succeeded = with("ProvisioningComplete").filter_map(|event| event.time()).max();
    with("ProvisioningError").filter(|event| event.time() > succeeded).count() as u32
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
    // Before 0.14 nothing counts failed deployments. Each is followed at once by a deprovisioning and another.
    let history = &status.operation_history;
    let rest = history
        .deprovision
        .end
        .zip(history.provision.start)
        .map(|(end, start)| start.duration_since(end).as_secs());
    let follows_deprovisioning = host.awaits_system() && rest.is_some_and(|rest| rest < 60);
    if status.has_failed() || !(is_reinstalling || is_retrying || follows_deprovisioning) {
        return;
    }
    inputs.is_available(
        &Request::list::<Event>(Some(host.namespace()))
            .with_fields("involvedObject.kind=BareMetalHost"),
    );
    let uncounted = if follows_deprovisioning { failed_deployments(cx) } else { 0 };
    let is_reinstalling = is_reinstalling || uncounted > 0;
    if !is_reinstalling && !is_retrying {
        return;
    }
    let events = cx.fleet.events_of(host);
    let last = events
        .filter(|event| event.is_failure() && event.involved_object.kind == "BareMetalHost")
        .max_by_key(|event| event.time());
    let failed = last.and_then(|event| event.time());
    let repairs = [
        ("its BMC Secret", cx.bmc_secret().and_then(|it| it.written)),
        ("it", host.edited.max(host.metadata.created)),
    ];
    let is_of_the_bmc = last.is_some_and(|event| {
        event.reason.contains("Registration")
            || event.reason.starts_with("BMC")
            || event.reason.starts_with("Power")
    });
    let repairs = repairs.into_iter().skip(usize::from(!is_of_the_bmc));
    if let Some((what, Some(time))) =
        repairs.filter(|(_, time)| failed.is_some() && *time > failed).max_by_key(|(_, time)| *time)
    {
        last.iter().for_each(|event| event.message.mark_used());
        let message =
            format!("{} is trying again, and has not failed since {what} was edited.", cx.path);
        let cause = cx.host_cause(Code::FailureLoop, Stage::Consequence, message).since(Some(time));
        return cx.causes.add(cause.severity(Severity::Info));
    }
    let failures = status.error_count.max(status.provisioning_fail_count).max(uncounted);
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
        _ if event.as_ref().is_some_and(|(_, said)| lacks_reason(said))
            && let Some(cause) = node::without_reason(cx) =>
        {
            cause
        }
        _ => cx
            .host_cause(
                Code::FailureLoop,
                Stage::Provisioning,
                format!("{} is trying again after a failure.", cx.path),
            )
            .next("Clear what keeps failing. Naming the host shows its timeline."),
    };
    let cause =
        cause.fact(count).facts(event.map(|(reason, said)| {
            Fact::from(format!("Its last {reason} Event says")).quoting(&said)
        }));
    cx.causes.support(cause.error_if(failures >= 3 && (is_open || is_reinstalling)));
}
