//! Will Ironic accept the operator's login? If not, which Secret is at fault?

use jiff::Timestamp;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Severity;

use super::{PlatformContext, openshift};
use crate::analysis::cause::{Cause, Installed, Stage, Step};
use crate::credentials::Verdict;
use crate::discovery::{App, Login};
use crate::fleet::format_time;
use crate::ironic::Readiness;
use crate::log::{Subject, Topic};
use crate::report::Code;

const CODE: Code = Code::IronicUnauthorized;
const RESTARTING_IRONIC: &str =
    "Restarting Ironic drops the inspections, cleanings and deployments in progress.";

/// What the Secrets show by themselves. Ironic's answer and the log add to it afterwards.
pub(super) fn examine(platform: &mut PlatformContext) {
    let fleet = platform.fleet;
    let installation = platform.installation;
    let probe = &installation.observed.probe;
    let credentials = &installation.observed.credentials;
    if let (Verdict::Unknown(why), Readiness::Unknown(_)) = (&credentials.verdict, &probe.readiness)
    {
        fleet.inputs.cannot_check("Ironic's login", why);
    }
    let is_behind_apache = installation
        .found
        .is_some_and(|found| found.ironic.endpoint.as_ref().is_some_and(|it| it.is_secure));
    if credentials.verdict == Verdict::NotBcrypt
        && is_behind_apache
        && !matches!(probe.readiness, Readiness::Unauthorized(_))
    {
        if !probe.is_ready() {
            fleet.inputs.cannot_check(
                "Ironic's login",
                "its hash is not bcrypt, which with TLS Apache may still accept",
            );
        }
    } else if let Some(cause) = mismatch(platform) {
        let cause = match probe.is_ready() || installation.reaches_ironic(fleet) {
            true => Cause {
                code: Code::IronicCredentialsMismatch,
                stage: Stage::Consequence,
                message: cause
                    .message
                    .replace("Ironic rejects", "After its next restart, Ironic may reject"),
                ..cause.error_if(false)
            },
            false => cause,
        };
        platform.causes.add(cause);
    } else if matches!(probe.readiness, Readiness::Unauthorized(_)) {
        platform.causes.add(rejected(platform));
    } else if let Some(cause) = rotated(platform) {
        platform.causes.add(cause);
    }
}

fn mismatch(platform: &PlatformContext) -> Option<Cause> {
    let found = platform.installation.found?;
    let credentials = &platform.installation.observed.credentials;
    let operator = &found.operator.reference;
    let login = match &found.ironic.login {
        Login::Basic { username, .. } => username.object(),
        _ => operator.clone(),
    };
    // Only an incomplete login is a verdict without a user file.
    let stored = found.ironic.htpasswd.as_ref();
    let (file, key) =
        stored.map_or((platform.installation.ironic(), "htpasswd"), |it| (it.object(), &*it.key));
    let align = format!(
        "Write a bcrypt line for the login of {login} into key {key} of {file}, and restart Ironic."
    );
    let unprefix = format!("Leave only `user:hash` in key {key} of {file}, and restart Ironic.");
    let (object, why, step) = match credentials.verdict {
        Verdict::NothingToCompare | Verdict::Match | Verdict::Unknown(_) => return None,
        Verdict::Prefixed(true) => (
            &file,
            format!("key {key} of {file} has `IRONIC_HTPASSWD=` before the user's name"),
            unprefix,
        ),
        Verdict::Prefixed(false) => (
            &file,
            format!("key {key} of {file} has a variable's name and `=` before the user's name"),
            unprefix,
        ),
        Verdict::OtherUser => {
            (&file, format!("key {key} of {file} has no line for the user in {login}"), align)
        }
        Verdict::OtherPassword => (
            &file,
            format!("the hash in key {key} of {file} is not of the password in {login}"),
            align,
        ),
        Verdict::NotBcrypt => (
            &file,
            format!(
                "the hash in key {key} of {file} is not bcrypt, the only kind that Ironic reads"
            ),
            align,
        ),
        Verdict::Padded => (
            &login,
            format!("a value in {login} has white space around it, which is sent as it is"),
            format!("Write the values of {login} without it."),
        ),
        Verdict::NoLogin => (
            operator,
            format!("{operator} mounts no login, and {file} asks for one"),
            format!(
                "Mount a Secret with username and password at /opt/metal3/auth/ironic in {operator}."
            ),
        ),
        Verdict::LoginIncomplete => (
            &login,
            format!("{login} is missing, or lacks a username or password"),
            format!("Give {login} both keys, and restart the operator."),
        ),
    };
    let mut step = Step::new(step);
    step.edits = (object == operator).then_some(Installed::Other);
    if *object == file && credentials.verdict != Verdict::LoginIncomplete {
        step = found
            .ironic
            .app
            .iter()
            .fold(step, |step, app| step.command(restart(platform, app)))
            .note(RESTARTING_IRONIC);
    }
    let cause = Cause::new(
        CODE,
        Stage::Ironic,
        object.clone(),
        format!("Ironic rejects the operator's login: {why}."),
    );
    let since = credentials.htpasswd_written.max(credentials.login_written);
    Some(
        cause
            .fact(format!(
                "The operator logs in with {login}, and Ironic reads its users from {file}."
            ))
            .since(since)
            .step(step),
    )
}

/// A refusal that the Secrets do not explain.
pub(super) fn rejected(platform: &PlatformContext) -> Cause {
    let installation = platform.installation;
    let credentials = &platform.installation.observed.credentials;
    let target = installation.found.map(|found| &found.ironic);
    let cause = |object, message: String| Cause::new(CODE, Stage::Ironic, object, message);
    let outdated = target.and_then(|target| {
        let app = target.app.as_ref()?;
        let file = target.htpasswd.as_ref()?.object();
        let written =
            credentials.htpasswd_written.filter(|written| is_after_start(app, *written))?;
        let message = format!(
            "Ironic rejects the operator's login: it has not been restarted since {file} changed."
        );
        let step =
            Step::new("Restart Ironic.").command(restart(platform, app)).note(RESTARTING_IRONIC);
        let fact = format!(
            "{file} was written at {}, and has the operator's login.",
            format_time(written)
        );
        (credentials.verdict == Verdict::Match)
            .then(|| cause(file, message).fact(fact).since(Some(written)).step(step))
    });
    outdated.unwrap_or_else(|| match target.map(|target| (&target.login, &target.htpasswd)) {
        Some((Login::Basic { username, .. }, file)) => {
            let login = username.object();
            let fact = if credentials.verdict == Verdict::Match { file.as_ref().map(|file| {
                format!("{} has that login, so Ironic is reading its users from elsewhere, or an old copy.", file.object())
            }) } else { None };
            cause(login.clone(), format!("Ironic rejects the operator's login, which is in {login}."))
                .facts(fact)
                .step(Step::new("Make that Secret and Ironic's htpasswd agree, and restart the one whose Secret you changed.").note(RESTARTING_IRONIC))
        }
        Some((Login::Anonymous, _)) => cause(installation.operator(), "Ironic wants a login, and the operator has none mounted.".into())
            .step(Step::new("Mount a Secret with username and password at /opt/metal3/auth/ironic in the operator.").editing(Installed::Other)),
        _ => cause(installation.ironic(), "Ironic rejects the operator's login.".into())
            .step(Step::new("Make the operator's Secret and Ironic's htpasswd agree.").note(RESTARTING_IRONIC)),
    })
}

/// The operator reads its login files once. A probe has the new ones, and so cannot show this.
fn rotated(platform: &PlatformContext) -> Option<Cause> {
    let installation = platform.installation;
    let found = platform.installation.found?;
    let Login::Basic { username, is_trimmed: true, .. } = &found.ironic.login else { return None };
    let written = installation
        .observed
        .credentials
        .login_written
        .filter(|written| is_after_start(&found.operator, *written))?;
    let login = username.object();
    let traces = installation.traces(&Subject::default());
    let current = Vec::from_iter(
        traces.iter().filter(|trace| installation.is_current(trace) && trace.last > written),
    );
    let is_refused =
        current.iter().any(|trace| trace.topic == Topic::Drivers && trace.text.contains("401"));
    let is_waiting = match &installation.observed.log {
        Some(_) => {
            current.iter().any(|trace| trace.topic == Topic::NotReady)
                && current
                    .iter()
                    .all(|trace| trace.topic == Topic::NotReady && !trace.text.contains(": "))
        }
        None => platform.blank_hosts(true).iter().any(|host| host.metadata.created > Some(written)),
    };
    let is_otherwise_ready =
        matches!(installation.observed.probe.readiness, Readiness::Ready | Readiness::Unknown(_))
            && platform.causes.first_error().is_none();
    let cause = match is_refused || (is_waiting && is_otherwise_ready) {
        true => Cause::new(
            CODE,
            Stage::Ironic,
            login.clone(),
            format!(
                "Ironic rejects the operator's login: the operator has not been restarted since {login} changed."
            ),
        ),
        false => {
            let message = format!(
                "{login} changed after the operator started, so the operator may have an older login than was checked."
            );
            Cause::new(Code::OperatorLoginOutdated, Stage::Consequence, login.clone(), message)
                .severity(Severity::Info)
        }
    };
    let fact = format!(
        "{login} was written at {}, and the operator reads it only when it starts.",
        format_time(written)
    );
    Some(
        cause
            .fact(fact)
            .since(Some(written))
            .step(Step::new("Restart the operator.").command(restart(platform, &found.operator))),
    )
}

fn is_after_start(app: &App, time: Timestamp) -> bool {
    let started = app.pods.iter().map(|pod| {
        pod.container(&app.container.name).and_then(|it| it.started()).max(pod.metadata.created)
    });
    started.max().flatten().is_some_and(|started| time > started)
}

fn restart(platform: &PlatformContext, app: &App) -> String {
    let kubectl = platform.fleet.kubectl();
    // A rollout restart edits the Deployment.
    match app
        .pods
        .first()
        .filter(|_| platform.installation.found.is_some_and(openshift::is_generated))
    {
        Some(pod) => kubectl.on("delete", &ObjectRef::to(&**pod), &[]),
        None => kubectl.on("rollout restart", &app.reference, &[]),
    }
}
