//! One line for each layer, whatever the others say.

use itertools::Itertools;
use unstuck_core::objects::ObjectRef;
use unstuck_core::words;

use super::PlatformContext;
use super::health::{Health, HealthState};
use crate::credentials::Verdict;
use crate::discovery::Login;
use crate::ironic::{Readiness, Route};
use crate::report::{Check, Code, Outcome};

pub(super) fn build(
    platform: &PlatformContext,
    operator: Option<&Health>,
    ironic: Option<&Health>,
) -> Vec<Check> {
    let installation = platform.installation;
    let probe = &platform.installation.observed.probe;
    // A layer fails with the first of its causes, and otherwise is as its own observation says.
    let check = |name, codes: &[Code], (result, detail): (Outcome, String)| {
        let mut causes = platform.causes.0.iter().filter(|cause| codes.contains(&cause.code));
        match causes.next() {
            Some(cause) if cause.is_error() => {
                Check { name, result: Outcome::Failed, detail: cause.code.to_string() }
            }
            Some(cause) => {
                Check { name, result: Outcome::Doubtful, detail: cause.code.to_string() }
            }
            None => Check { name, result, detail },
        }
    };
    let unknown = |why: &str| (Outcome::Unknown, why.to_owned());
    let running = |health: Option<&Health>, name: String| match health.map(|health| health.state) {
        Some(HealthState::Up) => (Outcome::Ok, name),
        Some(HealthState::Starting) => (Outcome::Starting, format!("{name} is starting")),
        Some(HealthState::Down) => (Outcome::Failed, format!("{name} is down")),
        None => unknown("could not be checked"),
    };
    let release = installation.release().map(|release| format!(" {release}")).unwrap_or_default();
    let watched = match installation.found.map(|found| (&found.watched, found.is_scope_known)) {
        Some((Some(watched), _)) => (Outcome::Ok, words::and(watched)),
        Some((None, true)) => (Outcome::Ok, "no limit is set".into()),
        Some((None, false)) => unknown("the setting was not read"),
        None => unknown("could not be checked"),
    };
    let answers = match (probe.version, &probe.route) {
        (Some(version), Some(Route::Direct { url })) => {
            (Outcome::Ok, format!("API 1.{version} at {url}, from here"))
        }
        (Some(version), _) => (
            Outcome::Ok,
            format!(
                "API 1.{version} through a port-forward, which does not prove that the operator's own network path works"
            ),
        ),
        _ if matches!(probe.readiness, Readiness::Unknown(_)) => unknown("not asked"),
        _ => unknown("not yet"),
    };
    let is_anonymous =
        installation.found.is_none_or(|found| found.ironic.login == Login::Anonymous);
    let login = match (&probe.readiness, &installation.observed.credentials.verdict) {
        (Readiness::Ready | Readiness::NoDrivers, _) if is_anonymous => {
            (Outcome::Ok, "none is needed".into())
        }
        (Readiness::Ready | Readiness::NoDrivers, _) => (Outcome::Ok, "accepted".into()),
        (_, Verdict::Match) => (Outcome::Ok, "the Secrets agree".into()),
        _ => unknown("not tried"),
    };
    let drivers = match probe.is_ready() {
        true => (Outcome::Ok, probe.drivers.iter().join(", ")),
        false => unknown("not known"),
    };
    let log = match &installation.observed.log {
        Some(log) => (Outcome::Ok, format!("{} read", words::count(log.lines as usize, "line"))),
        None => unknown("not read"),
    };
    let mut operator = running(operator, placed(&installation.operator(), &release));
    if platform.causes.has(Code::OperatorDown) && operator.0 != Outcome::Failed {
        operator = (Outcome::Failed, Code::OperatorDown.to_string());
    }
    vec![
        check(
            "Operator runs",
            &[Code::CrdsOutdated][..usize::from(operator.0 == Outcome::Ok)],
            operator,
        ),
        check("Operator's namespaces", &[Code::NamespaceNotWatched], watched),
        check("Operator's log", &[], log),
        check(
            "Ironic runs",
            &[Code::IronicDegraded],
            running(ironic, placed(&installation.ironic(), "")),
        ),
        check(
            "Ironic answers",
            &[
                Code::IronicUnreachable,
                Code::IronicTlsFailed,
                Code::IronicTooOld,
                Code::IronicServerError,
                Code::ProvisionerNotReady,
            ],
            answers,
        ),
        check(
            "Ironic's login",
            &[Code::IronicUnauthorized, Code::IronicCredentialsMismatch],
            login,
        ),
        check("Ironic's drivers", &[Code::IronicNoDrivers], drivers),
    ]
}

/// In words that can wrap, since these names are long.
fn placed(object: &ObjectRef, release: &str) -> String {
    format!("{}{release} in {}", object.name, object.namespace)
}
