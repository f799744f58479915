//! The BMC's address and Secret, which the operator needs before anything else.

use unstuck_core::inputs::Lookup;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Severity;
use unstuck_core::{Name, redact, words};

use super::Case;
use crate::analysis::cause::{Cause, Stage};
use crate::kinds::host::State;
use crate::kinds::secret::{Key, Secret};
use crate::layout::Release;
use crate::report::Code;

pub(super) fn examine(case: &mut Case) {
    // During a deletion the operator goes on without them.
    if case.host.is_deleted() {
        return;
    }
    let (bmc, path) = (&case.host.spec.bmc, &case.path);
    let lacks = [
        ("spec.bmc.address", bmc.address.is_empty()),
        ("spec.bmc.credentialsName", bmc.credentials_name.is_empty()),
    ];
    let lacks =
        Vec::from_iter(lacks.into_iter().filter(|(_, is_empty)| *is_empty).map(|(field, _)| field));
    if !lacks.is_empty() {
        // An installer lists the servers that it set up by itself in just this way.
        let is_only_listed = lacks.len() == 2 && case.host.spec.externally_provisioned;
        let message = format!("{path} cannot be managed without {}.", words::and(&lacks));
        let cause = case
            .own(Code::BmcDetailsMissing, Stage::BmcDetails, message)
            .fact(format!("Its state is {:?}.", case.host.status.provisioning.state));
        let cause = cause
            .since(case.host.entered_state().filter(|_| !case.host.state().is_steady()))
            .next(format!("Set {}.", words::and(&lacks)));
        case.causes.add(cause.severity(if is_only_listed {
            Severity::Info
        } else {
            Severity::Error
        }));
    }
    let name = &case.host.spec.bmc.credentials_name;
    if name.is_empty() {
        return;
    }
    match case.secret(name) {
        Lookup::Found(secret) => {
            incomplete(case, secret);
            controlled_by_another(case, secret);
        }
        Lookup::Missing => case.causes.add(secret_missing(case)),
        Lookup::Unknown => {}
    }
}

pub(super) fn secret_missing(case: &Case) -> Cause {
    let secret = case.beside("Secret", &case.host.spec.bmc.credentials_name);
    let has_never_had_it = matches!(case.host.state(), State::New | State::Registering);
    Cause::new(
        Code::BmcSecretMissing,
        Stage::BmcDetails,
        secret.clone(),
        format!("The BMC {secret} does not exist."),
    )
    .fact(format!("{} names it in spec.bmc.credentialsName.", case.path))
    .since(case.host.metadata.created.filter(|_| has_never_had_it))
    .next(format!("Create {secret} with the keys username and password, or correct the name."))
}

pub(super) fn secret_incomplete(case: &Case, what: &str) -> Cause {
    let secret = case.beside("Secret", &case.host.spec.bmc.credentials_name);
    Cause::new(
        Code::BmcSecretIncomplete,
        Stage::BmcDetails,
        secret.clone(),
        format!("The BMC {secret} has {what}."),
    )
    .fact(format!("{} names it in spec.bmc.credentialsName.", case.path))
    .next(format!("Give {secret} both a username and a password."))
}

fn incomplete(case: &mut Case, secret: &Secret) {
    let faults = ["username", "password"].into_iter().filter_map(|key| match secret.key(key) {
        Key::Absent => Some(format!("no key {key}")),
        Key::Blank => Some(format!("an empty {key}")),
        Key::Set => None,
    });
    let faults = words::and(faults);
    if !faults.is_empty() {
        case.causes.add(secret_incomplete(case, &faults));
    }
}

/// An object has one controller at most, and old operators made each host that of its Secret.
fn controlled_by_another(case: &mut Case, secret: &Secret) {
    let (host, status) = (case.host, &case.host.status);
    let owner = secret
        .metadata
        .controller()
        .filter(|owner| owner.kind == "BareMetalHost" && owner.name != *host.name());
    let is_waiting = matches!(host.state(), State::New | State::Registering)
        && !status.has_failed()
        && status.tried_credentials.credentials.name.is_empty();
    // v0.1.2 stopped that and takes the mark off, but builds for OpenShift lagged behind.
    let may_be_old = case.site.release().is_none_or(|release| release < Release(0, 5, 0));
    if let Some(owner) = owner.filter(|_| is_waiting && may_be_old) {
        let fact = format!(
            "{} names it too, and has no error because the operator only logs this.",
            case.path
        );
        case.causes.add(secret_shared(case, &owner.name).fact(fact).since(host.entered_state()));
    }
}

pub(super) fn secret_shared(case: &Case, owner: &Name) -> Cause {
    let secret = case.beside("Secret", &case.host.spec.bmc.credentials_name);
    let message = format!(
        "The BMC {secret} is controlled by the host {owner}, so this old operator cannot claim it for another."
    );
    Cause::new(Code::BmcSecretShared, Stage::BmcDetails, secret.clone(), message)
        .fact(format!(
            "{secret} has {} as its controller in metadata.ownerReferences.",
            ObjectRef { kind: "BareMetalHost".into(), name: owner.clone(), ..secret.clone() }
        ))
        .next("Give each host a Secret of its own, or upgrade the operator.")
}

/// The address as it may be shown.
pub(super) fn address(case: &Case) -> String {
    redact::text(&case.host.spec.bmc.address)
}
