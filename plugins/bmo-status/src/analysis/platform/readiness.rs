//! Why the provisioner is not ready, from our own run of the check and from the operator's log.

use std::time::Duration;

use itertools::Itertools;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Severity;
use unstuck_core::words;

use super::health::{Health, HealthState};
use super::ironic::{START_UP, look_at};
use super::{FIRST_STATUS, PlatformContext, login};
use crate::analysis::cause::{Cause, Fact, Stage, Step};
use crate::analysis::installation::logged;
use crate::discovery::File;
use crate::fleet::{format_time, minutes};
use crate::ironic::{Readiness, Route};
use crate::kinds::host::State;
use crate::log::{Subject, Topic, Trace};
use crate::report::Code;
use crate::sanitize::mentions;

/// The API answers a little before the conductor has registered.
const CONDUCTOR_START: Duration = minutes(2);
const MASKING: &str = "microversions not supported by endpoint";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Failure {
    NoSuchHost,
    NoConnection,
    Tls,
    TooOld,
    Unauthorized,
    ServerError,
    NoDrivers,
    /// The log says that the first step failed, and hides how.
    Masked,
    /// The log says only that it is not ready.
    Unexplained,
}

impl Failure {
    /// Whether a normal start looks the same.
    fn may_pass(self) -> bool {
        !matches!(self, Self::Tls | Self::TooOld | Self::Unauthorized)
    }

    /// Whether it depends on where the request comes from.
    fn is_of_the_path(self) -> bool {
        matches!(self, Self::NoSuchHost | Self::NoConnection | Self::Tls | Self::Masked)
    }

    fn logged_as(trace: &Trace) -> Option<Self> {
        let says = |phrases: &[&str]| mentions(&trace.text, phrases);
        Some(match trace.topic {
            Topic::NotReady if says(&["no drivers loaded"]) => Self::NoDrivers,
            Topic::NotReady if says(&["cannot reach"]) => Self::Masked,
            Topic::NotReady => Self::Unexplained,
            Topic::Resource => Self::NoConnection,
            topic if !topic.is_readiness() => return None,
            _ if says(&[MASKING]) => Self::Masked,
            _ if says(&["or newer is required", "got 406"]) => Self::TooOld,
            _ if says(&["got 401", "got 403", "authentication failed"]) => Self::Unauthorized,
            _ if says(&["got 5", "internal server error", "service is currently unable"]) => {
                Self::ServerError
            }
            _ if says(&["x509", "tls:", "https client", "certificate"]) => Self::Tls,
            _ if says(&["no such host", "server misbehaving"]) => Self::NoSuchHost,
            Topic::Drivers if !says(&["dial tcp", "eof", "timeout", "reset"]) => Self::ServerError,
            _ => Self::NoConnection,
        })
    }
}

pub(super) fn examine(platform: &mut PlatformContext, ironic: Option<&Health>) {
    from_probe(platform, ironic);
    let installation = platform.installation;
    let traces = installation.traces(&Subject::default()).iter();
    let failures = traces.filter_map(|trace| Some((Failure::logged_as(trace)?, trace)));
    // What says least comes last, to back up whatever has been found by then.
    let vagueness = |failure| (failure == Failure::Unexplained, failure == Failure::Masked);
    let failures =
        failures.filter(|(failure, trace)| still_holds(platform, *failure, trace, ironic));
    let failures = failures
        .sorted_by_key(|(failure, trace)| (vagueness(*failure), std::cmp::Reverse(trace.last)));
    let failures = failures.collect_vec();
    let newest = failures.first().map(|(_, trace)| trace.last);
    for (failure, trace) in failures {
        // The check stops at its first failure, so a cause that another has followed is over.
        let is_followed =
            newest.is_some_and(|newest| newest.duration_since(trace.last).as_secs() > 25);
        if !is_followed || matches!(failure, Failure::Unexplained | Failure::Masked) {
            from_log(platform, failure, trace, ironic);
        }
    }
    from_hosts(platform);
}

fn from_probe(platform: &mut PlatformContext, ironic: Option<&Health>) {
    let fleet = platform.fleet;
    let installation = platform.installation;
    let probe = &installation.observed.probe;
    let target = installation.found.map(|found| &found.ironic);
    let place = probe.route.as_ref().map(|route| format!("{route}, ")).unwrap_or_default();
    let unknown = |why: &str| {
        fleet.inputs.cannot_check("Ironic's readiness and nodes", format!("{place}{why}"))
    };
    if !probe.nodes_gap.is_empty() {
        fleet.inputs.cannot_check("Ironic's nodes", &probe.nodes_gap);
    }
    let failure = match &probe.readiness {
        Readiness::Ready => return,
        Readiness::Unknown(why) => return unknown(why),
        Readiness::NoSuchHost(_) => Failure::NoSuchHost,
        Readiness::NoConnection(_) | Readiness::NotIronic(_) => Failure::NoConnection,
        Readiness::Tls(_) => Failure::Tls,
        Readiness::TooOld => Failure::TooOld,
        Readiness::Unauthorized(_) => Failure::Unauthorized,
        Readiness::ServerError(_) => Failure::ServerError,
        Readiness::NoDrivers => Failure::NoDrivers,
    };
    let is_forwarded = matches!(probe.route, Some(Route::PortForward { .. }));
    if failure == Failure::NoConnection
        && is_forwarded
        && target.is_some_and(|target| target.binds_one_address)
    {
        return unknown("it does not listen on localhost; give --ironic-url");
    }
    if failure.is_of_the_path() && installation.reaches_ironic(fleet) {
        return unknown(&format!("{}, although the operator gets through", probe.readiness));
    }
    if probe.nodes.is_none() && probe.nodes_gap.is_empty() {
        fleet.inputs.cannot_check(
            "Ironic's nodes",
            "it does not answer for them, so their errors and faults are unknown",
        );
    }
    let said = match (failure, probe.version) {
        (Failure::TooOld, Some(has)) => {
            format!(
                "its API ends at 1.{has}, and the operator needs 1.{}",
                installation.found.map_or(81, |found| found.baseline())
            )
        }
        (Failure::Unauthorized | Failure::ServerError | Failure::NoDrivers, Some(_)) => {
            format!("GET /v1/ works, but {}", probe.readiness)
        }
        _ => probe.readiness.to_string(),
    };
    let is_fresh = matches!(failure, Failure::NoDrivers | Failure::ServerError)
        && !has_run_for(platform, CONDUCTOR_START).unwrap_or(true);
    let cause = cause_of(platform, failure)
        .fact(Fact::from_ironic(format!("Checked {place}{said}.")))
        .error_if(!is_fresh);
    let fresh = is_fresh.then(|| "Ironic has only just started, so this may pass.".to_owned());
    let mut cause = cause.facts(fresh);
    if let (Some(Route::Direct { url }), Failure::NoConnection) = (&probe.route, failure)
        && target
            .and_then(|target| target.endpoint.as_ref())
            .is_none_or(|own| own.to_string() != *url)
    {
        cause.message = format!(
            "Ironic cannot be reached at {url}: either it is down, or that URL or the way to it is wrong."
        );
    }
    add_or_merge(platform, failure, cause, ironic);
}

/// Whether a cause in the log is contradicted by nothing that is newer.
fn still_holds(
    platform: &PlatformContext,
    failure: Failure,
    trace: &Trace,
    ironic: Option<&Health>,
) -> bool {
    let fleet = platform.fleet;
    let installation = platform.installation;
    // Any other status is written only after the readiness check has passed.
    let has_progressed = platform.hosts.iter().any(|host| {
        let is_early =
            matches!(host.state(), State::New | State::Unmanaged) || host.status.has_failed();
        !is_early && host.status.last_updated > Some(trace.last)
    });
    let is_back = ironic
        .is_some_and(|health| health.state == HealthState::Up && health.since > Some(trace.last));
    let probe = &installation.observed.probe;
    let is_disproved = match &probe.readiness {
        Readiness::Unknown(_) => false,
        _ if installation.is_log_old(fleet) && probe.is_ready() => true,
        _ if failure == Failure::Unexplained || failure == Failure::Masked && !probe.is_ready() => {
            false
        }
        // The operator's own address was tried, and no other path is left to blame.
        _ if failure.is_of_the_path() => probe.version.is_some() && is_back,
        _ if platform.causes.has(Code::IronicUnauthorized) && failure == Failure::Unauthorized => {
            false
        }
        _ => !platform.causes.has(cause_of(platform, failure).code),
    };
    installation.is_current(trace) && !has_progressed && !is_disproved
}

fn from_log(
    platform: &mut PlatformContext,
    failure: Failure,
    trace: &Trace,
    ironic: Option<&Health>,
) {
    let fleet = platform.fleet;
    let installation = platform.installation;
    let is_vague = matches!(failure, Failure::Unexplained | Failure::Masked);
    let mut known = platform.causes.0.iter_mut().filter(|cause| cause.stage == Stage::Ironic);
    if is_vague && let Some(known) = known.next() {
        known.evidence.push(logged(trace));
        // The same line may have had another cause before.
        known.since = known.since.or(Some(trace.since));
        return;
    }
    let mut cause = cause_of(platform, failure).fact(logged(trace)).since(Some(trace.since));
    let is_confirmed = !platform.blank_hosts(true).is_empty();
    let has_lasted = trace.last.duration_since(trace.since).unsigned_abs() >= FIRST_STATUS;
    let doubt = if let (true, Some(end)) =
        (installation.is_log_old(fleet), installation.observed.log.as_ref().and_then(|log| log.end))
    {
        Some(format!("The log ends at {}, so this may have cleared since.", format_time(end)))
    } else if failure == Failure::Unexplained && installation.observed.probe.is_ready() {
        Some("The same check passes from here, so the operator's next try may too.".to_owned())
    } else if failure.may_pass()
        && fleet.clock.is_some_and(|clock| clock.exact)
        && !fleet.has_lasted(Some(trace.since), minutes(1))
    {
        Some("It began less than a minute ago, and may pass.".to_owned())
    } else if failure.may_pass() && !has_lasted && !has_run_for(platform, START_UP).unwrap_or(false)
    {
        Some("It has not lasted longer than a normal start does.".to_owned())
    } else {
        None
    };
    if failure.is_of_the_path()
        && let (Some(route), Some(_)) =
            (&installation.observed.probe.route, installation.observed.probe.version)
    {
        cause = cause
            .fact(format!("Ironic answers {route}, so the fault is on the way from the operator."));
    }
    let doubt = if !is_confirmed && !platform.causes.has(cause.code) { doubt } else { None };
    add_or_merge(platform, failure, cause.error_if(doubt.is_none()).facts(doubt), ironic);
}

/// The operator adds its finalizer before the readiness check, and the first status after it.
fn from_hosts(platform: &mut PlatformContext) {
    let blank = platform.blank_hosts(true);
    if blank.is_empty() {
        return;
    }
    let names = blank.iter().map(|host| ObjectRef::to(&***host)).collect_vec();
    let paths =
        words::truncated_list(&names.iter().map(ObjectRef::path).collect_vec(), names.len(), 3);
    let fact = format!(
        "The operator left its finalizer but no status on {paths}, so it stops at the readiness check."
    );
    let since = blank.iter().filter_map(|host| host.metadata.created).min();
    let is_shared = |cause: &&mut Cause| {
        cause.stage <= Stage::Ironic && cause.holds.is_empty() && cause.code != Code::CrdsOutdated
    };
    match platform
        .causes
        .0
        .iter_mut()
        .filter(is_shared)
        .max_by_key(|cause| (cause.stage, std::cmp::Reverse(cause.severity)))
    {
        Some(known) if known.stage == Stage::Ironic && known.severity != Severity::Info => {
            known.evidence.push(fact.into());
            known.since = known.since.or(since);
        }
        Some(_) => {}
        None => {
            let cause = cause_of(platform, Failure::Unexplained).fact(fact).since(since);
            // Just after a repair, Ironic is ready and the operator has yet to try again.
            let observed = platform.installation.observed;
            let may_be_over = observed.probe.is_ready() && observed.log.is_some();
            let doubt = may_be_over
                .then(|| "Its log shows no such wait now, so its next try may pass.".to_owned());
            platform
                .causes
                .add(Cause { holds: names, ..cause.error_if(!may_be_over).facts(doubt) });
        }
    }
}

/// What a start explains goes under the start.
fn add_or_merge(
    platform: &mut PlatformContext,
    failure: Failure,
    cause: Cause,
    ironic: Option<&Health>,
) {
    let is_up = ironic.is_none_or(|health| health.state == HealthState::Up);
    let mut known = platform.causes.0.iter_mut();
    let outage = known.find(|cause| cause.code.is_ironic_outage());
    match outage.filter(|outage| {
        failure.may_pass()
            && !is_up
            && (outage.code == Code::IronicStarting || failure != Failure::NoDrivers)
    }) {
        Some(outage) => outage.evidence.extend(cause.evidence),
        None => platform.causes.support(cause),
    }
}

/// `None` where Ironic's pod could not be read.
fn has_run_for(platform: &PlatformContext, time: Duration) -> Option<bool> {
    let app = platform.installation.found?.ironic.app.as_ref()?;
    let pod = app.pods.first()?;
    let started = pod.container(&app.container.name).and_then(|it| it.started()).or(pod.began());
    Some(platform.fleet.has_lasted(started, time))
}

fn cause_of(platform: &PlatformContext, failure: Failure) -> Cause {
    let installation = platform.installation;
    let target = installation.found.map(|found| &found.ironic);
    let cause =
        |code, message: &str| Cause::new(code, Stage::Ironic, installation.ironic(), message);
    let says = Some(&installation.observed.ironic_says).filter(|says| !says.is_empty());
    let says = says.map(|says| format!("Ironic's log says: {says}"));
    let endpoint = target.and_then(|target| {
        let endpoint = target.endpoint.as_ref()?;
        let is_elsewhere = endpoint.host.parse::<std::net::IpAddr>().is_ok()
            && !target.addresses.is_empty()
            && !target.addresses.contains(&endpoint.host);
        let known = format!(", but Ironic is known only at {}", words::and(&target.addresses));
        Some(format!(
            "The operator's endpoint is {endpoint}{}.",
            if is_elsewhere { &known } else { "" }
        ))
    });
    let unreachable = |message, step| {
        cause(Code::IronicUnreachable, message)
            .facts(endpoint.clone())
            .facts(says.clone())
            .step(look_at(platform, step))
    };
    let fix_path =
        "Check that Ironic listens at the operator's endpoint, and that nothing blocks the way.";
    match failure {
        Failure::NoSuchHost => unreachable("Ironic cannot be reached, because its name does not resolve.", "Correct the endpoint, or the Service or DNS record behind it."),
        Failure::NoConnection => unreachable("Ironic cannot be reached, so the operator stops before it works on any host.", fix_path),
        Failure::Masked => unreachable("The operator's first request to Ironic fails, and its log hides whether from DNS, the network, TLS or a server error.", fix_path),
        Failure::Tls => {
            let trust = target.map(|target| match &target.authority {
                File::Stored(stored) => format!("The operator trusts key {} of {}.", stored.key, stored.object()),
                _ => "The operator has no authority mounted, and so trusts the public ones.".into(),
            });
            cause(Code::IronicTlsFailed, "The TLS handshake with Ironic fails.")
                .facts(endpoint)
                .facts(trust)
                .next("Make Ironic's certificate, the operator's authority and its endpoint agree, and restart the operator.")
        }
        Failure::TooOld => cause(Code::IronicTooOld, "Ironic's API is older than this operator accepts.").next("Upgrade Ironic, or go back to the operator's earlier release."),
        Failure::Unauthorized => login::rejected(platform),
        Failure::ServerError => cause(Code::IronicServerError, "Ironic answers the readiness check with a server error.")
            .facts(says)
            .step(look_at(platform, "Repair what Ironic's log names. A hash in htpasswd that is not bcrypt, or a lost database, looks like this.")),
        Failure::NoDrivers => cause(Code::IronicNoDrivers, "Ironic's API is up, but it has no drivers, because no conductor is running.")
            .facts(says)
            .step(look_at(platform, "Get the conductor running. Ironic's log says why it does not start.")),
        Failure::Unexplained => {
            let (message, step) = match installation.observed.probe.is_ready() {
                true => ("The operator finds Ironic not ready, although the same check passes from here.", "Check the way from the operator's pod to its endpoint, and restart the operator if its Secrets have changed."),
                false => ("The operator finds Ironic not ready, and does not say why: a wrong login, a server error or no conductor would look like this.", "Repair Ironic. To learn what is wrong, run this on the live cluster, with the right to port-forward or with --ironic-url."),
            };
            cause(Code::ProvisionerNotReady, message).facts(endpoint).step(Step::new(step))
        }
    }
}
