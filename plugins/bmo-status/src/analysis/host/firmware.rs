//! HostFirmwareSettings and HostFirmwareComponents that a host waits for, or silently ignores.

use unstuck_core::Name;
use unstuck_core::inputs::Lookup;
use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::report::{Risk, Severity};
use unstuck_core::snapshot::Request;

use super::HostContext;
use crate::analysis::cause::{Cause, Stage, Step};
use crate::fleet::minutes;
use crate::kinds::event::Event;
use crate::kinds::firmware::{
    Firmware, FirmwareComponents, FirmwareSettings, HostUpdatePolicy, UpdatePolicySpec,
};
use crate::kinds::host::State;
use crate::report::Code;
use crate::sanitize::sanitize;

pub(super) fn examine(cx: &mut HostContext) {
    let fleet = cx.fleet;
    let host = cx.host;
    if host.is_deleted() || host.state() == State::Unmanaged {
        return;
    }
    let waits = host.status.is_servicing()
        || host.state() == State::Preparing
        || (host.state() == State::Available && host.awaits_system());
    let so = "firmware changes were not checked";
    if let Some(settings) = fleet.same_name::<FirmwareSettings>(host, waits, so).found() {
        judge(cx, settings, waits, |policy| &policy.firmware_settings);
    }
    if let Some(components) = fleet.same_name::<FirmwareComponents>(host, waits, so).found() {
        judge(cx, components, waits, |policy| &policy.firmware_updates);
    }
}

/// `when` picks the part of a policy that is about this kind.
fn judge<const IS_SETTINGS: bool>(
    cx: &mut HostContext,
    firmware: &Firmware<IS_SETTINGS>,
    waits: bool,
    when: fn(&UpdatePolicySpec) -> &Name,
) where
    Firmware<IS_SETTINGS>: Object,
{
    let fleet = cx.fleet;
    let host = cx.host;
    let path = &cx.path;
    let Firmware { metadata, spec, status } = firmware;
    let object = ObjectRef::to(firmware);
    let conditions = &status.conditions;
    let cause = |code, message| Cause::new(code, Stage::Preparation, object.clone(), message);
    let change = conditions.get("ChangeDetected");
    let cause = if let Some(change) =
        change.filter(|it| it.observed_generation < metadata.generation && !host.is_paused())
    {
        cause(Code::FirmwareNotObserved, format!("The operator has not taken in the last change to {object}, and {path} cannot be prepared until it has."))
            .fact(format!("It is at generation {}, and its ChangeDetected condition at {}.", metadata.generation, change.observed_generation))
            .error_if(waits && fleet.has_lasted(host.entered_state(), minutes(5)))
            .next("Get the operator to read the firmware through Ironic. Its log says why it cannot.")
    } else if let Some(invalid) = conditions.with("Valid", "False") {
        let said = Some(sanitize(&invalid.message)).filter(|said| !said.is_empty());
        cause(
            Code::FirmwareInvalid,
            format!("{object} is not valid, so its change is never applied to {path}."),
        )
        .fact(format!(
            "Its Valid condition is False: {}",
            said.as_deref().unwrap_or(&invalid.reason)
        ))
        .facts(refused_settings(cx, &object))
        .since(invalid.last_transition_time)
        .error_if(waits)
        .step(
            Step::new("Correct its spec. Applying a valid change reboots the server.")
                .command(fleet.kubectl().on("edit", &object, &[])),
        )
    } else if change.is_none()
        && !spec.is_empty()
        && waits
        && fleet.has_lasted(metadata.created.max(host.entered_state()), minutes(5))
    {
        cause(
            Code::FirmwareNotObserved,
            format!("The operator has never taken in {object}, so {path} is prepared without it."),
        )
        .fact("It asks for changes, and has no ChangeDetected condition.")
        .error_if(false)
        .next("Get the operator to read the firmware through Ironic. Its log says why it cannot.")
    } else if let Some(change) =
        change.filter(|it| it.status == "True" && host.state().is_in_use() && !waits)
    {
        let step = match fleet.same_name::<HostUpdatePolicy>(
            host,
            true,
            "when firmware changes apply is not known",
        ) {
            Lookup::Found(policy) if when(&policy.spec) == "onReboot" => {
                "Reboot the host when it suits."
            }
            _ => {
                "Give the host a HostUpdatePolicy with onReboot, and then reboot it when it suits."
            }
        };
        cause(
            Code::FirmwareChangeWaiting,
            format!("The change in {object} waits, because {path} is in use."),
        )
        .fact("Its ChangeDetected condition is True.")
        .since(change.last_transition_time)
        .severity(Severity::Info)
        .step(Step::new(step).risk(Risk::Disruptive))
    } else {
        return;
    };
    cx.causes.add(cause);
}

/// Only an Event names the setting.
fn refused_settings(cx: &HostContext, object: &ObjectRef) -> Vec<String> {
    let inputs = cx.fleet.inputs;
    inputs.is_available(
        &Request::list::<Event>(Some(&object.namespace)).with_fields("reason=ValidationFailed"),
    );
    let events = cx.fleet.events_of(cx.host).filter(|event| {
        let about = &event.involved_object;
        event.reason == "ValidationFailed" && about.kind == object.kind
    });
    let mut events = Vec::from_iter(events);
    events.sort_by_key(|event| std::cmp::Reverse(event.time()));
    events
        .iter()
        .take(3)
        .map(|event| format!("An Event says: {}", event.message.quote_with(sanitize)))
        .collect()
}
