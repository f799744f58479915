//! When the operator will try a host again, and how to make it do so now.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use unstuck_core::report::{Risk, Severity};

use super::HostContext;
use crate::analysis::actions;
use crate::analysis::cause::{Cause, Stage, Step};
use crate::fleet::format_time;
use crate::ironic::Node;
use crate::kinds::host::{self, BareMetalHost, RETRY, State};
use crate::report::{ActionKind, Code, Retry};
use crate::sanitize::mentions;

const VERSION: u32 = 1;
/// From here on, the wait can be over two minutes.
const LONG_BACKOFF: u32 = 2;

/// Errors that are tried again within seconds, or only after a change.
const WITHOUT_BACKOFF: [&str; 5] = [
    "secret doesn't exist",
    "with bmc credentials",
    "empty bmc address",
    "no bmc credentialsname",
    "retry limit",
];
/// Only an edit of the spec cures these.
const IN_THE_SPEC: [Code; 4] = [
    Code::BmcAddressInvalid,
    Code::BootMacMissing,
    Code::BootModeUnsupported,
    Code::MacConflictFalse,
];

/// The delay after the nth failure is random, between half of 2^n minutes and all of it.
fn backoff(host: &BareMetalHost) -> Option<[Timestamp; 2]> {
    let longest = SignedDuration::from_mins(1 << host.status.error_count.clamp(1, 9));
    let is_waited_out =
        host.status.has_failed() && !mentions(&host.status.error_message, &WITHOUT_BACKOFF);
    if !is_waited_out {
        return None;
    }
    let failed = host.status.last_updated?;
    Some([failed.checked_add(longest / 2).ok()?, failed.checked_add(longest).ok()?])
}

/// `first` is the error that the operator meets first.
pub fn estimate(
    host: &BareMetalHost,
    first: Option<&Cause>,
    now: Option<Timestamp>,
) -> Option<Retry> {
    let never = |reason: &str| Retry {
        earliest: None,
        latest: None,
        reason: reason.into(),
        is_backoff: false,
    };
    let within = |seconds, reason: &str| Retry {
        earliest: now,
        latest: now.and_then(|now| now.checked_add(SignedDuration::from_secs(seconds)).ok()),
        reason: reason.into(),
        is_backoff: false,
    };
    Some(match first.map(|cause| (cause.code, cause.stage)) {
        Some((Code::OperatorDown | Code::NamespaceNotWatched, _)) => {
            never("when an operator works on it")
        }
        Some((Code::ProvisioningRetriesExhausted, _)) => never("when spec.image changes"),
        Some((Code::HostPaused, _)) => never("when it is unpaused"),
        Some((Code::BmcSecretMissing, _)) => within(10, "every 10s"),
        Some((Code::BmcSecretIncomplete | Code::BmcDetailsMissing, _)) => {
            never("when the host or its Secret changes")
        }
        Some((_, Stage::Ironic)) => within(30, "every 30s"),
        _ if host.status.operational_status == "delayed" => within(120, "every 1 to 2m"),
        _ if let Some([earliest, latest]) = backoff(host) => Retry {
            earliest: Some(earliest),
            latest: Some(latest),
            reason: format!("backing off after failure {}", host.status.error_count.max(1)),
            is_backoff: true,
        },
        Some((Code::PreprovisioningImageNotReady, _)) => within(300, "every 5m"),
        Some((Code::FirmwareNotObserved, _)) => within(60, "every 60s"),
        Some((
            Code::DataSecretMissing
            | Code::DataSecretUnusable
            | Code::BmcSecretShared
            | Code::ReconcileFailing,
            _,
        )) => within(1000, "at intervals that grow to 17m"),
        _ => return None,
    })
}

/// The value of our annotation. It names the failure that it follows, so that no failure gets two.
fn mark(host: &BareMetalHost) -> String {
    json!({"version": VERSION, "after": host.status.last_updated.map(format_time), "errorCount": host.status.error_count}).to_string()
}

pub(super) fn offer(cx: &mut HostContext) {
    let host = cx.host;
    let status = &cx.host.status;
    let path = &cx.path;
    let Some([earliest, latest]) = backoff(host) else { return };
    // Those are not waited out, and a retry would not get past them.
    let stops_earlier = cx.causes.first_error().is_some_and(|cause| cause.stage < Stage::Ironic);
    // An edit of the spec ends the wait, and no retry before it can succeed.
    let needs_edit = IN_THE_SPEC.iter().any(|code| cx.causes.has(*code));
    if status.error_count < LONG_BACKOFF || stops_earlier || needs_edit || host.is_detached() {
        return;
    }
    let message = format!(
        "After a repair that edits neither the host nor its BMC Secret, {path} waits out a backoff that doubles with each failure."
    );
    let fact = format!(
        "Failure {} was at about {}, so the next try is due between {} and {}.",
        status.error_count,
        status.last_updated.map(format_time).unwrap_or_default(),
        format_time(earliest),
        format_time(latest)
    );
    let cause = cx
        .host_cause(Code::RetryBackoff, Stage::Consequence, message)
        .severity(Severity::Warning)
        .fact(fact)
        .since(status.last_updated);
    let mark = mark(host);
    let last = host.annotation(RETRY).map(host::options).unwrap_or_default();
    if last == host::options(&mark) {
        return cx.causes.add(cause.fact(
            "A retry has been asked for since, and the operator has yet to record its outcome.",
        ));
    }
    let is_stopped = cx.shared.is_some() && cx.installation.found.is_some();
    if is_stopped {
        return cx.causes.add(cause);
    }
    let is_safe = status.error_type == "registration error"
        && host.state() == State::Provisioned
        && !host.is_deleted();
    let open = cx.causes.first_error().map(|cause| {
        format!("If {} still holds, this is one more failure, and the backoff doubles.", cause.code)
    });
    let unconfirmed = cx
        .node
        .and_then(Node::is_powered_on)
        .is_none()
        .then(|| "Ironic has not confirmed the power state in the status.".to_owned());
    // IPMI fails alike for a wrong password, and an error that is not recognised may be about one.
    let may_lock =
        [Code::BmcUnauthorized, Code::RegistrationFailed].iter().any(|code| cx.causes.has(*code))
            || mentions(&status.error_message, &["ipmi"]);
    let risk = match (is_safe, may_lock) {
        (true, false) => Risk::Safe,
        (true, true) => Risk::Review,
        (false, _) => Risk::Disruptive,
    };
    let step = Step::new("Once the cause is gone, have the operator try again now.")
        .risk(risk)
        .notes(may_lock.then_some("If the BMC rejects the login again, it may lock the account."))
        .with_action(actions::annotate(
            cx.fleet.kubectl(),
            ActionKind::Retry,
            host,
            RETRY,
            Some(&mark),
        ));
    cx.causes.add(cause.step(step.notes(open).notes(unconfirmed)));
}
