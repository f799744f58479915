//! The ramdisk that inspects, cleans and deploys: is there one to boot, and has it called back?

use std::time::Duration;

use unstuck_core::Name;
use unstuck_core::inputs::Lookup;
use unstuck_core::objects::{Namespace, ObjectRef};
use unstuck_core::report::{Risk, Severity};
use unstuck_core::snapshot::Request;

use super::HostContext;
use crate::analysis::cause::{Cause, Fact, Stage, Step};
use crate::fleet::{format_time, minutes};
use crate::ironic::Node;
use crate::kinds::host::State;
use crate::kinds::image::PreprovisioningImage;
use crate::log::node_states::is_waiting;
use crate::report::{ActionKind, Code};
use crate::sanitize::sanitize;

const CODE: Code = Code::PreprovisioningImageNotReady;
/// Each call of the ramdisk moves the node's time, and a large server boots in less.
const LONGEST_BOOT: Duration = minutes(20);
const LONGEST_BUILD: Duration = minutes(10);

pub(super) fn examine(cx: &mut HostContext) {
    let host = cx.host;
    // A step that runs through the BMC is silent, can take hours, and must not be cut short.
    let is_in_band = |node: &&Node| {
        node.provision_state != "service wait"
            && node.step().is_none_or(|step| step.starts_with("deploy."))
    };
    if let Some(node) = cx.node.filter(is_in_band).filter(|node| is_waiting(&node.provision_state))
        && let Some(since) = node
            .provision_updated_at
            .filter(|since| cx.fleet.has_lasted(Some(*since), LONGEST_BOOT))
    {
        let fact = Fact::from_ironic(format!(
            "Ironic's node has been in {} with no word since {}.",
            node.provision_state,
            format_time(since)
        ));
        cx.causes.add(silent(cx).fact(fact).since(Some(since)));
    }
    let is_needed = match host.state() {
        State::Inspecting | State::Preparing | State::Provisioning => true,
        State::Deprovisioning => host.spec.automated_cleaning_mode != "disabled",
        State::New | State::Registering | State::Available => {
            !host.is_deleted() && !host.spec.externally_provisioned
        }
        _ => false,
    };
    let builds = cx.installation.found.map(|found| found.builds_images);
    if is_needed {
        match cx.fleet.same_name::<PreprovisioningImage>(
            host,
            builds == Some(true),
            "no ramdisk image was checked",
        ) {
            Lookup::Found(image) => unusable(cx, image),
            Lookup::Missing if builds == Some(true) && host.is_deleted() => cannot_be_created(cx),
            _ => {}
        }
    }
}

pub(super) fn silent(cx: &HostContext) -> Cause {
    let spec = &cx.host.spec;
    let mode = if spec.boot_mode.is_empty() { "UEFI" } else { &spec.boot_mode };
    let mac = if spec.boot_mac.is_empty() { "not set" } else { &spec.boot_mac };
    cx.host_cause(Code::RamdiskSilent, Stage::Inspection, format!("The ramdisk on {} does not call back to Ironic.", cx.path))
        .fact(format!("spec.bootMode is {mode}, and spec.bootMACAddress is {mac}."))
        .step(Step::new("Watch the server's console while it boots, and check DHCP, the boot mode and the MAC address. Then reboot it.")
            .notes((!spec.boot_mac.is_empty()).then_some("The webhook refuses any change of spec.bootMACAddress. If that is wrong, delete the host and create it again.")))
}

fn unusable(cx: &mut HostContext, image: &PreprovisioningImage) {
    let spec = &image.spec;
    let status = &image.status;
    let object = ObjectRef::to(image);
    let data = Some(&spec.network_data_name)
        .filter(|name| !name.is_empty())
        .map(|name| (cx.object("Secret", name), cx.secret(name)));
    let ready = status.conditions.with("Ready", "True");
    let error = status.conditions.with("Error", "True");
    let builder = "Look at the controller that builds these images.".to_owned();
    let (why, step, is_definite) = match (&data, error, ready) {
        (Some((secret, Lookup::Missing)), ..) => (
            format!("its network data, {secret}, does not exist"),
            format!("Create {secret} with the key networkData."),
            true,
        ),
        (_, Some(error), _) => (format!("its build failed with {}", error.reason), builder, true),
        (.., None) => ("it has not been built".into(), builder, false),
        (.., Some(ready)) if ready.observed_generation != image.metadata.generation => {
            ("it was built for an earlier spec".into(), builder, false)
        }
        _ if status.architecture != spec.architecture => (
            format!("it is for {:?}, and {:?} is wanted", status.architecture, spec.architecture),
            builder,
            false,
        ),
        _ if !spec.accept_formats.is_empty() && !spec.accept_formats.contains(&status.format) => {
            (format!("its format {:?} is not an accepted one", status.format), builder, false)
        }
        _ if status.network_data.name != spec.network_data_name => {
            ("it was built with other network data".into(), builder, false)
        }
        (Some((secret, Lookup::Found(found))), ..)
            if found.metadata.resource_version != status.network_data.version =>
        {
            (format!("it was built before {secret} changed"), builder, false)
        }
        _ => return,
    };
    let since = error
        .or(status.conditions.get("Ready"))
        .and_then(|it| it.last_transition_time)
        .or(image.metadata.created);
    let is_waiting = cx.host.state() != State::Available || cx.host.awaits_system();
    let severity = match is_definite
        || cx.fleet.has_lasted(since.max(cx.host.entered_state()), LONGEST_BUILD)
    {
        true if is_waiting => Severity::Error,
        true => Severity::Warning,
        false if is_waiting => Severity::Info,
        false => return,
    };
    let said = error.map(|error| sanitize(&error.message)).filter(|said| !said.is_empty());
    let cause = Cause::new(
        CODE,
        Stage::Inspection,
        object.clone(),
        format!("{object} cannot be booted: {why}."),
    )
    .fact(format!("{} needs it to inspect, clean or deploy.", cx.path))
    .facts(said.map(|said| format!("Its Error condition says: {said}")));
    cx.causes.add(cause.severity(severity).since(since).next(step));
}

fn cannot_be_created(cx: &mut HostContext) {
    let inputs = cx.fleet.inputs;
    let name = cx.host.namespace();
    inputs.require(&Request::named::<Namespace>(None, name), "a Terminating one was not ruled out");
    let Some(since) =
        inputs.snapshot.named::<Namespace>(name).and_then(|namespace| namespace.metadata.deletion)
    else {
        return;
    };
    let image = cx.object("PreprovisioningImage", cx.host.name());
    let message = format!(
        "{image} is gone, and cannot be created again while namespace {name} is Terminating."
    );
    let cause = Cause::new(CODE, Stage::Inspection, image, message)
        .fact(format!("{} needs it to clean its disks before it is deleted.", cx.path));
    cx.causes.add(cause.since(Some(since)).step(skip_cleaning(cx)));
}

pub(super) fn skip_cleaning(cx: &HostContext) -> Step {
    let before = Some(&cx.host.spec.automated_cleaning_mode).filter(|mode| !mode.is_empty());
    let before = before.map_or("metadata", Name::as_str).into();
    let action = crate::analysis::actions::set(
        cx.fleet.kubectl(),
        ActionKind::SkipCleaning,
        cx.host,
        "automatedCleaningMode",
        "disabled".into(),
        Some(before),
    );
    let consumer = cx.host.spec.consumer_ref.as_ref().filter(|it| it.kind == "Metal3Machine");
    Step::new("Skip the cleaning of this host. The old data stays on the disks.")
        .risk(Risk::Disruptive)
        .with_action(action)
        .note("Whoever gets the server next can read that data, and cleaning stays off until you turn it on.")
        .notes(consumer.map(|it| format!("If Metal3Machine {} sets automatedCleaningMode, change it there, or its provider undoes this.", it.name)))
}
