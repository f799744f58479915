//! The BMC's address and Secret, which the operator needs before anything else.

use unstuck_core::inputs::Lookup;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Severity;
use unstuck_core::{Name, redact, words};

use super::HostContext;
use crate::analysis::cause::{Cause, Stage};
use crate::discovery::Release;
use crate::kinds::host::State;
use crate::kinds::secret::{Key, Secret};
use crate::report::Code;

pub(super) fn examine(cx: &mut HostContext) {
    // During a deletion the operator goes on without them.
    if cx.host.is_deleted() {
        return;
    }
    let bmc = &cx.host.spec.bmc;
    let path = &cx.path;
    let lacks = [
        ("spec.bmc.address", bmc.address.is_empty()),
        ("spec.bmc.credentialsName", bmc.credentials_name.is_empty()),
    ];
    let lacks =
        Vec::from_iter(lacks.into_iter().filter(|(_, is_empty)| *is_empty).map(|(field, _)| field));
    if !lacks.is_empty() {
        // An installer lists the servers that it set up by itself in just this way.
        let is_only_listed = lacks.len() == 2 && cx.host.spec.externally_provisioned;
        let message = format!("{path} cannot be managed without {}.", words::and(&lacks));
        let cause = cx
            .host_cause(Code::BmcDetailsMissing, Stage::BmcDetails, message)
            .fact(format!("Its state is {:?}.", cx.host.status.provisioning.state));
        let cause = cause
            .since(if cx.host.state().is_steady() { None } else { cx.host.entered_state() })
            .next(format!("Set {}.", words::and(&lacks)));
        cx.causes.add(cause.severity(if is_only_listed {
            Severity::Info
        } else {
            Severity::Error
        }));
    }
    let name = &cx.host.spec.bmc.credentials_name;
    if name.is_empty() {
        return;
    }
    match cx.secret(name) {
        Lookup::Found(secret) => {
            incomplete(cx, secret);
            controlled_by_another(cx, secret);
        }
        Lookup::Missing => cx.causes.add(secret_missing(cx)),
        Lookup::Unknown => {}
    }
}

pub(super) fn secret_missing(cx: &HostContext) -> Cause {
    let secret = cx.object("Secret", &cx.host.spec.bmc.credentials_name);
    let has_never_had_it = matches!(cx.host.state(), State::New | State::Registering);
    Cause::new(
        Code::BmcSecretMissing,
        Stage::BmcDetails,
        secret.clone(),
        format!("The BMC {secret} does not exist."),
    )
    .fact(format!("{} names it in spec.bmc.credentialsName.", cx.path))
    .since(if has_never_had_it { cx.host.metadata.created } else { None })
    .next(format!("Create {secret} with the keys username and password, or correct the name."))
}

pub(super) fn secret_incomplete(cx: &HostContext, what: &str) -> Cause {
    let secret = cx.object("Secret", &cx.host.spec.bmc.credentials_name);
    Cause::new(
        Code::BmcSecretIncomplete,
        Stage::BmcDetails,
        secret.clone(),
        format!("The BMC {secret} has {what}."),
    )
    .fact(format!("{} names it in spec.bmc.credentialsName.", cx.path))
    .next(format!("Give {secret} both a username and a password."))
}

fn incomplete(cx: &mut HostContext, secret: &Secret) {
    let faults = ["username", "password"].into_iter().filter_map(|key| match secret.key(key) {
        Key::Absent => Some(format!("no key {key}")),
        Key::Blank => Some(format!("an empty {key}")),
        Key::Set => None,
    });
    let faults = words::and(faults);
    if !faults.is_empty() {
        cx.causes.add(secret_incomplete(cx, &faults));
    }
}

/// An object has one controller at most, and old operators made each host that of its Secret.
fn controlled_by_another(cx: &mut HostContext, secret: &Secret) {
    let host = cx.host;
    let status = &cx.host.status;
    let owner = secret
        .metadata
        .controller()
        .filter(|owner| owner.kind == "BareMetalHost" && owner.name != *host.name());
    let is_waiting = matches!(host.state(), State::New | State::Registering)
        && !status.has_failed()
        && status.tried_credentials.credentials.name.is_empty();
    // v0.1.2 stopped that and takes the mark off, but builds for OpenShift lagged behind.
    let may_be_old = cx.installation.release().is_none_or(|release| release < Release(0, 5, 0));
    if let Some(owner) = owner
        && is_waiting
        && may_be_old
    {
        let fact = format!(
            "{} names it too, and has no error because the operator only logs this.",
            cx.path
        );
        cx.causes.add(secret_shared(cx, &owner.name).fact(fact).since(host.entered_state()));
    }
}

pub(super) fn secret_shared(cx: &HostContext, owner: &Name) -> Cause {
    let secret = cx.object("Secret", &cx.host.spec.bmc.credentials_name);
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
pub(super) fn address(cx: &HostContext) -> String {
    redact::text(&cx.host.spec.bmc.address)
}
