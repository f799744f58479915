//! When the operator will try a host again, and how to make it do so now.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use unstuck_common::report::{Risk, Severity};

use super::Case;
use crate::{
    analysis::{
        actions,
        cause::{Cause, Stage, Step},
        fleet::moment,
    },
    kinds::host::{self, Host, RETRY, State},
    report::Retry,
};

const VERSION: u32 = 1;
/// From here on, the wait can be over two minutes.
const LONG_BACKOFF: u32 = 2;

/// The delay after the nth failure is random, between half of 2^n minutes and all of it.
fn backoff(host: &Host) -> Option<[Timestamp; 2]> {
    let longest = SignedDuration::from_mins(1 << host.status.error_count.clamp(1, 9));
    let failed = host.status.last_updated.filter(|_| host.status.has_failed())?;
    Some([failed.checked_add(longest / 2).ok()?, failed.checked_add(longest).ok()?])
}

/// `first` is the error that the operator meets first.
pub fn estimate(host: &Host, first: Option<&Cause>, now: Option<Timestamp>) -> Option<Retry> {
    let never = |reason: &str| Retry { earliest: None, latest: None, reason: reason.into() };
    let within = |seconds, reason: &str| Retry {
        earliest: now,
        latest: now.and_then(|now| now.checked_add(SignedDuration::from_secs(seconds)).ok()),
        reason: reason.into(),
    };
    Some(match first.map(|cause| (cause.code, cause.stage)) {
        Some(("operator-down" | "namespace-not-watched", _)) => {
            never("when an operator works on it")
        }
        Some((_, Stage::Pause)) => never("when it is unpaused"),
        Some(("bmc-secret-missing", _)) => within(10, "every 10s"),
        Some(("bmc-secret-incomplete" | "bmc-details-missing", _)) => {
            never("when the host or its Secret changes")
        }
        Some((_, Stage::Ironic)) => within(30, "every 30s"),
        _ if host.status.operational_status == "delayed" => within(120, "every 1 to 2m"),
        _ if let Some([earliest, latest]) = backoff(host) => Retry {
            earliest: Some(earliest),
            latest: Some(latest),
            reason: format!("backing off after failure {}", host.status.error_count.max(1)),
        },
        Some(("preprovisioning-image-not-ready", _)) => within(300, "every 5m"),
        Some(("firmware-not-observed", _)) => within(60, "every 60s"),
        Some((
            "data-secret-missing"
            | "data-secret-unusable"
            | "bmc-secret-shared"
            | "reconcile-failing",
            _,
        )) => within(1000, "at intervals that grow to 17m"),
        _ => return None,
    })
}

/// The value of our annotation. It names the failure that it follows, so that no failure gets two.
fn mark(host: &Host) -> String {
    json!({"version": VERSION, "after": host.status.last_updated.map(moment), "errorCount": host.status.error_count}).to_string()
}

pub(super) fn offer(case: &mut Case) {
    let (host, status, path) = (case.host, &case.host.status, &case.path);
    let Some([earliest, latest]) = backoff(host) else { return };
    // Those are not waited out, and a retry would not get past them.
    let stops_earlier = case.causes.first_error().is_some_and(|cause| cause.stage < Stage::Ironic)
        || (case.shared.is_some() && case.site.installation.is_some());
    if status.error_count < LONG_BACKOFF
        || stops_earlier
        || host.is_detached()
        || case.causes.has("provisioning-retries-exhausted")
    {
        return;
    }
    let message = format!(
        "Even once its cause is gone, {path} waits out a backoff that doubles with each failure."
    );
    let fact = format!(
        "Failure {} was at about {}, so the next try is due between {} and {}.",
        status.error_count,
        status.last_updated.map(moment).unwrap_or_default(),
        moment(earliest),
        moment(latest)
    );
    let cause = case
        .own("retry-backoff", Stage::Consequence, message)
        .severity(Severity::Warning)
        .fact(fact)
        .since(status.last_updated);
    let (mark, last) = (mark(host), host.annotation(RETRY).map(host::options).unwrap_or_default());
    if last == host::options(&mark) {
        return case.causes.add(cause.fact(
            "A retry has been asked for since, and the operator has yet to record its outcome.",
        ));
    }
    // The status is stale while the BMC cannot be reached, so Ironic's last reading counts too.
    let power = if host.spec.online { "power on" } else { "power off" };
    let is_as_wanted =
        case.node.is_none_or(|node| node.power_state.is_empty() || node.power_state == power);
    let is_safe = status.error_type == "registration error"
        && host.state() == State::Provisioned
        && is_as_wanted
        && !host.is_deleted();
    let step = Step::new("Once the cause is gone, have the operator try again now.")
        .risk(if is_safe { Risk::Safe } else { Risk::Disruptive })
        .doing(actions::annotate(case.fleet.kubectl(), "retry", host, RETRY, Some(&mark)));
    case.causes.add(cause.step(step));
}
