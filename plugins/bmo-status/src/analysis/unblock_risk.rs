//! What the operator would do to a server once nothing holds its host up.

use unstuck_core::objects::Object;
use unstuck_core::report::Risk;
use unstuck_core::snapshot::Request;

use crate::fleet::Fleet;
use crate::ironic::Node;
use crate::kinds::firmware::{FirmwareComponents, FirmwareSettings, HostUpdatePolicy};
use crate::kinds::host::{BareMetalHost, DETACHED, INSPECT, State, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnblockRisk {
    pub risk: Risk,
    /// What it will do, as in "it will power off".
    pub action: &'static str,
}

const fn destructive(action: &'static str) -> UnblockRisk {
    UnblockRisk { risk: Risk::Destructive, action }
}

const fn disruptive(action: &'static str) -> UnblockRisk {
    UnblockRisk { risk: Risk::Disruptive, action }
}

const fn safe(action: &'static str) -> UnblockRisk {
    UnblockRisk { risk: Risk::Safe, action }
}

const INSTALL: UnblockRisk = destructive("write the system in the spec over the disks");
const DEPROVISION: UnblockRisk = destructive("power off, and erase the disks");

impl UnblockRisk {
    pub fn without_cleaning(self) -> &'static str {
        match self {
            DEPROVISION => "power off, and go on with the old data still on the disks",
            INSTALL => {
                "write the system in the spec over the root disk, and leave the old data on the others"
            }
            _ => self.action,
        }
    }
}

/// Whether a change of firmware waits for the host, as far as that is known. One in use needs a policy for it.
pub fn has_firmware_change(fleet: &Fleet, host: &BareMetalHost) -> bool {
    let snapshot = fleet.inputs.snapshot;
    let (namespace, name) = (host.namespace(), host.name());
    let is_hidden = |kind| {
        snapshot.refused(&Request::list_kind(kind, fleet.scope)) && !snapshot.is_unserved(kind)
    };
    let settings = snapshot
        .get::<FirmwareSettings>(namespace, name)
        .map_or_else(|| is_hidden(FirmwareSettings::KIND), |it| it.is_pending());
    let updates = snapshot
        .get::<FirmwareComponents>(namespace, name)
        .map_or_else(|| is_hidden(FirmwareComponents::KIND), |it| it.is_pending());
    if !host.state().is_in_use() {
        return settings || updates;
    }
    match snapshot.get::<HostUpdatePolicy>(namespace, name) {
        Some(policy) => {
            (settings && policy.spec.firmware_settings == "onReboot")
                || (updates && policy.spec.firmware_updates == "onReboot")
        }
        None => (settings || updates) && !snapshot.covers(HostUpdatePolicy::KIND, Some(namespace)),
    }
}

pub fn assess(host: &BareMetalHost, node: Option<&Node>, has_firmware_change: bool) -> UnblockRisk {
    let risk = without_firmware(host, node);
    let stays_on = risk.risk == Risk::Safe && node.and_then(Node::is_powered_on) == Some(true);
    match host.state() {
        _ if !has_firmware_change || host.is_deleted() || host.is_detached() => risk,
        _ if risk == INSTALL => destructive(
            "apply any pending firmware change, and write the system in the spec over the disks",
        ),
        _ if risk.risk == Risk::Destructive => risk,
        // A host in use gets its change on the way from off to on.
        state if state.is_in_use() && (stays_on || !host.spec.online) => risk,
        state if state.is_in_use() => disruptive(
            "apply any pending firmware change when it powers the server on, which takes further reboots",
        ),
        _ if host.spec.externally_provisioned => risk,
        _ => destructive("apply any pending firmware change, and clean the disks"),
    }
}

fn without_firmware(host: &BareMetalHost, node: Option<&Node>) -> UnblockRisk {
    let saved = host.saved_status();
    let status = saved.as_ref().unwrap_or(&host.status);
    if host.is_deleted() {
        return on_deletion(host, status);
    }
    if host.is_detached() {
        return safe("do nothing while the detached annotation stays");
    }
    let spec = &host.spec;
    let installs = host.names_a_system() && spec.online;
    match status.state() {
        State::Provisioned if host.has_outdated_system(status) && host.names_a_system() => {
            destructive("erase the running system, and install the one in the spec")
        }
        State::Provisioned if host.has_outdated_system(status) => DEPROVISION,
        State::External if !spec.externally_provisioned && !host.names_a_system() => DEPROVISION,
        State::Provisioned | State::External => on_power(host, status, node),
        State::Deprovisioning => DEPROVISION,
        State::Provisioning => INSTALL,
        State::Preparing if installs => INSTALL,
        State::Preparing => destructive("apply RAID and firmware settings, and clean the disks"),
        State::Other => destructive("go on in a state that this plugin does not know"),
        State::Inspecting | State::Available if spec.externally_provisioned => {
            disruptive("finish its step, and enforce spec.online")
        }
        _ if spec.externally_provisioned => {
            disruptive("take over power control, and enforce spec.online")
        }
        _ if installs => INSTALL,
        State::New if spec.consumer_ref.is_some() || host.names_a_system() => {
            destructive("treat the server as new: boot an inspection ramdisk, and clean the disks")
        }
        _ if spec.raid.differs_from(&status.provisioning.raid) => {
            destructive("build new RAID volumes over the disks")
        }
        State::Available if host.annotation(INSPECT) != Some("") => on_power(host, status, node),
        _ if host.skips_inspection() => {
            disruptive("take over power control, and prepare the server")
        }
        _ => disruptive("boot an inspection ramdisk"),
    }
}

fn on_deletion(host: &BareMetalHost, status: &Status) -> UnblockRisk {
    match status.state() {
        _ if host.is_detached() => safe("delete the host, and leave the server as it is"),
        // Older operators deprovision a host that they have not yet detached.
        State::Provisioning | State::Provisioned | State::Deprovisioning | State::Other => {
            DEPROVISION
        }
        _ if host.is_paused() && host.annotation(DETACHED).is_none() => {
            destructive("go through with the deletion, which can erase the disks")
        }
        State::New | State::Unmanaged | State::Registering | State::Deleting => {
            safe("delete the host")
        }
        _ => disruptive("power off, and delete the host"),
    }
}

fn on_power(host: &BareMetalHost, status: &Status, node: Option<&Node>) -> UnblockRisk {
    // The status is stale while a host is blocked, so either sign of a difference counts.
    let differs = |is_on: &bool| *is_on != host.spec.online;
    let is_on = node.and_then(Node::is_powered_on).filter(differs).unwrap_or(status.powered_on);
    match (host.spec.online, is_on) {
        (false, true) => disruptive("power off"),
        (true, false) => disruptive("power on, unless an annotation holds it off"),
        _ if status.is_servicing() => disruptive("reboot to change the firmware"),
        (true, true) if host.reboot_requests().next().is_some() => {
            disruptive("power off, as a reboot annotation asks")
        }
        _ => safe("only enforce spec.online, which the last status matches"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn risk(metadata: &Value, spec: Value, state: &str, image: &str) -> Risk {
        let status =
            json!({"poweredOn": true, "provisioning": {"state": state, "image": {"url": image}}});
        let host = json!({"metadata": metadata, "spec": spec, "status": status});
        assess(&serde_json::from_value(host).unwrap(), None, false).risk
    }

    #[test]
    fn the_risk_follows_what_the_spec_and_a_deletion_ask_for() {
        use Risk::*;
        let plain = json!({});
        let deleted = json!({"deletionTimestamp": "2026-01-01T00:00:00Z"});
        let reboot = json!({"annotations": {"reboot.metal3.io": ""}});
        let saved = json!({"provisioning": {"state": "provisioned", "image": {"url": "a"}}, "poweredOn": true});
        let moved = json!({"annotations": {"baremetalhost.metal3.io/status": saved.to_string()}});
        let wants = |url: &str, online: bool| json!({"online": online, "image": {"url": url}});
        for (metadata, spec, state, image, expected) in [
            (&plain, wants("a", true), "provisioned", "a", Safe),
            (&plain, wants("a", false), "provisioned", "a", Disruptive),
            (&reboot, wants("a", true), "provisioned", "a", Disruptive),
            (&plain, wants("b", true), "provisioned", "a", Destructive),
            (&plain, wants("", true), "provisioned", "a", Destructive),
            (&deleted, wants("a", true), "provisioned", "a", Destructive),
            (&deleted, wants("", true), "available", "", Disruptive),
            (&plain, wants("", true), "available", "", Safe),
            (&plain, wants("a", true), "available", "", Destructive),
            (&plain, wants("", true), "registering", "", Disruptive),
            (&plain, wants("a", true), "inspecting", "", Destructive),
            (&plain, wants("", true), "preparing", "", Destructive),
            (&plain, wants("", true), "externally provisioned", "", Destructive),
            (
                &plain,
                json!({"online": true, "externallyProvisioned": true}),
                "externally provisioned",
                "",
                Safe,
            ),
            (&plain, wants("a", true), "", "", Destructive),
            (&plain, json!({"consumerRef": {"name": "m"}}), "", "", Destructive),
            (&moved, wants("a", true), "", "", Safe),
            (&moved, wants("b", true), "", "", Destructive),
        ] {
            assert_eq!(
                risk(metadata, spec.clone(), state, image),
                expected,
                "{metadata} {spec} {state}"
            );
        }
    }
}
