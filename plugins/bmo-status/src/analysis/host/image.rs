//! What an installation needs: a host that is online, an image that can be verified, and its data.

use unstuck_core::inputs::Lookup;
use unstuck_core::report::{Note, Risk};
use unstuck_core::{Name, redact};

use super::HostContext;
use crate::analysis::actions;
use crate::analysis::cause::{Cause, Stage, Step};
use crate::kinds::host::{Reference, State};
use crate::kinds::image::DataImage;
use crate::kinds::secret::Key;
use crate::report::{ActionKind, Code};
use crate::sanitize::sanitize;

pub(super) fn examine(cx: &mut HostContext) {
    let host = cx.host;
    let spec = &cx.host.spec;
    if host.awaits_system() {
        offline(cx);
        checksum(cx);
        for (field, reference) in [
            ("userData", &spec.user_data),
            ("networkData", &spec.network_data),
            ("metaData", &spec.meta_data),
        ] {
            reference.iter().for_each(|reference| data(cx, field, reference));
        }
    }
    let early = &spec.preprovisioning_network_data_name;
    let boots_ramdisk =
        !host.state().is_in_use() && !host.is_deleted() && !spec.externally_provisioned;
    if !early.is_empty() && boots_ramdisk && cx.secret(early).is_missing() {
        cx.causes.add(data_missing(cx, "preprovisioningNetworkDataName", early));
    }
    if host.state().is_in_use() {
        data_image(cx);
    }
}

fn offline(cx: &mut HostContext) {
    let host = cx.host;
    if host.spec.online
        || matches!(host.state(), State::Provisioning | State::Provisioned | State::Deprovisioning)
    {
        return;
    }
    let action =
        actions::set(cx.fleet.kubectl(), ActionKind::SetOnline, host, "online", true.into(), None);
    let step = Step::new("Set spec.online to true.").risk(Risk::Destructive).with_action(action);
    let cause = cx
        .host_cause(Code::HostOffline, Stage::Provisioning, format!("{} has a system to install, but will not be provisioned while spec.online is false.", cx.path))
        .fact(format!("Its spec names {}.", system(cx)))
        .error_if(host.state() == State::Available);
    cx.causes.add(cause.step(
        step.note(format!("The operator then writes that system over the disks of {}.", cx.path)),
    ));
}

fn checksum(cx: &mut HostContext) {
    let image = &cx.host.spec.image;
    let is_oci = image.url.starts_with("oci://");
    if is_oci
        && !image.checksum.is_empty()
        && cx.installation.release().is_some_and(|it| it >= crate::discovery::Release(0, 14, 0))
    {
        cx.causes.add(unusable(cx, "spec.image.checksum must be empty for an OCI image"));
    } else if !image.url.is_empty()
        && image.checksum.is_empty()
        && image.format != "live-iso"
        && !is_oci
    {
        cx.causes.add(checksum_missing(cx));
    }
}

pub(super) fn checksum_missing(cx: &HostContext) -> Cause {
    cx.host_cause(
        Code::ImageChecksumMissing,
        Stage::Provisioning,
        format!("{} has no spec.image.checksum, without which Ironic refuses the image.", cx.path),
    )
    .fact(format!("Its spec names {}, which is neither a live ISO nor an OCI image.", system(cx)))
    .step(installing(
        "Set spec.image.checksum to the image's sum, or to the URL of a file that has it.",
    ))
}

pub(super) fn unusable(cx: &HostContext, why: &str) -> Cause {
    if cx.host.state().is_in_use() && !cx.host.awaits_system() {
        let message = format!(
            "Ironic cannot take over the running {}, because it checks its image first: {why}.",
            cx.path
        );
        let step = Step::new("Put the image back at its URL.").note(Note::danger(
            "DO NOT change or remove spec.image.url: that erases the running system.",
        ));
        return cx
            .host_cause(Code::ImageUnusable, Stage::Registration, message)
            .fact(format!("Its spec names {}.", system(cx)))
            .step(step);
    }
    cx.host_cause(
        Code::ImageUnusable,
        Stage::Provisioning,
        format!("The image of {} cannot be installed: {why}.", cx.path),
    )
    .fact(format!("Its spec names {}.", system(cx)))
    .step(installing("Correct spec.image, or the server that has the image."))
}

pub(super) fn installing(summary: impl Into<String>) -> Step {
    Step::new(summary).risk(Risk::Destructive)
}

fn system(cx: &HostContext) -> String {
    match &cx.host.spec {
        spec if spec.image.url.is_empty() => {
            format!("the deploy method {}", spec.custom_deploy.method)
        }
        spec => format!("the image {}", redact::text(&spec.image.url)),
    }
}

fn data(cx: &mut HostContext, field: &str, reference: &Reference) {
    let path = &cx.path;
    let secret = cx.object("Secret", &reference.name);
    let cause = if reference.name.is_empty() {
        cx.host_cause(
            Code::DataSecretUnusable,
            Stage::Provisioning,
            format!("spec.{field} of {path} is set, but has no name."),
        )
        .step(installing(format!("Name a Secret in spec.{field}, or remove the field.")))
    } else if !reference.namespace.is_empty() && reference.namespace != secret.namespace {
        let message = format!(
            "spec.{field} of {path} names a Secret in namespace {}, and the operator reads only the host's own.",
            reference.namespace
        );
        // Older operators did read it there.
        let is_refused =
            cx.installation.release().is_some_and(|it| it >= crate::discovery::Release(0, 9, 0));
        cx.host_cause(Code::DataSecretUnusable, Stage::Provisioning, message)
            .error_if(is_refused)
            .fact(format!("It names {}/{}.", reference.namespace, reference.name))
            .step(installing(format!("Copy it to {secret}, and name that.")))
    } else {
        match cx.secret(&reference.name) {
            Lookup::Missing => data_missing(cx, field, &reference.name),
            Lookup::Found(found)
                if field != "networkData"
                    && [field, "value"].iter().all(|key| found.key(key) == Key::Absent) =>
            {
                Cause::new(
                    Code::DataSecretUnusable,
                    Stage::Provisioning,
                    secret.clone(),
                    format!("{secret} has neither the key {field} nor the key value."),
                )
                .fact(format!("{path} names it in spec.{field}."))
                .step(installing(format!("Put the data under the key {field}.")))
            }
            _ => return,
        }
    };
    let is_waiting = cx.host.state() == State::Provisioning;
    cx.causes.add(cause.since(if is_waiting { cx.host.entered_state() } else { None }));
}

pub(super) fn data_missing(cx: &HostContext, field: &str, name: &Name) -> Cause {
    let secret = cx.object("Secret", name);
    let key = if field.starts_with("preprovisioning") { "networkData" } else { field };
    let step = Step::new(format!("Create {secret} with the key {key}, or correct spec.{field}."));
    let (stage, so) = match field == key {
        true => (Stage::Provisioning, "provisioning waits with no error in the status"),
        false => (Stage::Registration, "the host cannot be given a ramdisk to boot"),
    };
    let message = format!("{secret}, which spec.{field} names, does not exist, so {so}.");
    Cause::new(Code::DataSecretMissing, stage, secret, message)
        .fact(format!("{} names it in spec.{field}.", cx.path))
        .step(if cx.host.awaits_system() { step.risk(Risk::Destructive) } else { step })
}

/// It is attached just before a power-on, which a failure prevents.
fn data_image(cx: &mut HostContext) {
    let host = cx.host;
    let is_waiting = host.spec.online && !host.status.powered_on;
    let found = cx.fleet.same_name::<DataImage>(
        host,
        is_waiting,
        "what may hold up a power-on was not checked",
    );
    let Some(image) = found.found().filter(|image| !image.status.error.message.is_empty()) else {
        return;
    };
    let object = cx.object("DataImage", host.name());
    let error = &image.status.error;
    let cause = Cause::new(
        Code::DataImageFailed,
        Stage::Power,
        object.clone(),
        format!("{object} cannot be attached, and {} is not powered on until it is.", cx.path),
    )
    .fact(format!(
        "It has failed {}: {}",
        unstuck_core::words::count(error.count as usize, "time"),
        sanitize(&error.message)
    ));
    cx.causes.add(cause.error_if(is_waiting).next("Correct its spec.url, or delete it."));
}
