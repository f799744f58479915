//! The BareMetalHost, and what its fields mean to the operator.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use unstuck_core::Name;
use unstuck_core::objects::{
    Condition, DecodeContext, DecodeError, Kind, Object, fields, from_json,
};

use super::edits::Part;
use super::hardware::{Hardware, Hints, Raid};
use super::{Finalized, metal3};

pub const FINALIZER: &str = "baremetalhost.metal3.io";
pub const PAUSED: &str = "baremetalhost.metal3.io/paused";
pub const DETACHED: &str = "baremetalhost.metal3.io/detached";
pub const SAVED_STATUS: &str = "baremetalhost.metal3.io/status";
pub const REBOOT: &str = "reboot.metal3.io";
pub const INSPECT: &str = "inspect.metal3.io";
/// Cluster API's provider passes over a host that has either. The second is deprecated.
pub const UNHEALTHY: [&str; 2] = ["capm3.metal3.io/unhealthy", "capi.metal3.io/unhealthy"];
/// Ours. The operator ignores what it says, but reconciles the host when it changes.
pub const RETRY: &str = "bmo-status.unstuck.dev/retry";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BareMetalHost {
    pub metadata: Finalized<Annotations>,
    pub spec: Spec,
    pub status: Status,
    /// When its spec or annotations were last edited, if that is recorded and it is not at rest.
    #[serde(skip)]
    pub edited: Option<Timestamp>,
}

impl Object for BareMetalHost {
    const KIND: Kind = metal3::<Self>("BareMetalHost", "baremetalhosts");
    const FIELDS: fields::Filter = fields::read_by::<Self>;

    fn decode(json: &str, context: &mut DecodeContext) -> Result<Self, DecodeError> {
        let mut host: Self = from_json(json)?;
        host.metadata.apply_defaults(&Self::KIND, context)?;
        // Most hosts are, and are spared a second pass.
        let is_at_rest = host.state().is_steady()
            && host.status.error_count == 0
            && host.spec.online == host.status.powered_on
            && host.pending_move().is_none()
            && (host.state().is_in_use() || host.spec.consumer_ref.is_none());
        if !is_at_rest {
            host.edited = Part::SpecOrAnnotations.last_edit(json);
        }
        Ok(host)
    }

    fn key(&self) -> (&Name, &Name) {
        (self.namespace(), self.name())
    }

    fn last_event(&self) -> Option<Timestamp> {
        self.status.last_updated.max(self.metadata.deletion)
    }
}

/// Why a host at rest ought to move.
pub struct PendingMove {
    /// It follows "It".
    pub why: &'static str,
    /// Whether what asks for it is that a field is gone, of which no time is recorded.
    pub is_removal: bool,
}

/// The annotations that a diagnosis reads.
#[derive(Default, Deserialize)]
#[serde(from = "BTreeMap<Name, String>")]
pub struct Annotations {
    kept: BTreeMap<Name, String>,
    /// Whether there are any, ours or not.
    pub exist: bool,
}

impl From<BTreeMap<Name, String>> for Annotations {
    fn from(mut all: BTreeMap<Name, String>) -> Self {
        let exist = !all.is_empty();
        all.retain(|key, _| Self::matters(key));
        Self { kept: all, exist }
    }
}

impl Annotations {
    pub fn matters(key: &str) -> bool {
        [PAUSED, DETACHED, SAVED_STATUS, INSPECT, RETRY].contains(&key)
            || UNHEALTHY.contains(&key)
            || key.starts_with(REBOOT)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub online: bool,
    pub bmc: Bmc,
    #[serde(rename = "bootMACAddress")]
    pub boot_mac: Name,
    pub boot_mode: Name,
    pub image: Image,
    pub custom_deploy: CustomDeploy,
    pub externally_provisioned: bool,
    pub disable_power_off: bool,
    pub automated_cleaning_mode: Name,
    pub inspection_mode: Name,
    pub hardware_profile: Name,
    pub root_device_hints: Option<Hints>,
    pub raid: Raid,
    pub consumer_ref: Option<Reference>,
    pub user_data: Option<Reference>,
    pub network_data: Option<Reference>,
    pub meta_data: Option<Reference>,
    pub preprovisioning_network_data_name: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Bmc {
    pub address: String,
    pub credentials_name: Name,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Image {
    pub url: String,
    pub checksum: String,
    pub format: Name,
    pub oci_auth_secret_name: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CustomDeploy {
    pub method: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reference {
    pub kind: Name,
    pub namespace: Name,
    pub name: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub provisioning: Provisioning,
    pub operational_status: Name,
    pub error_type: Name,
    pub error_message: String,
    pub error_count: u32,
    pub provisioning_fail_count: u32,
    pub powered_on: bool,
    pub last_updated: Option<Timestamp>,
    pub hardware: Option<Hardware>,
    pub hardware_profile: Name,
    pub operation_history: History,
    pub tried_credentials: Credentials,
    pub good_credentials: Credentials,
    pub conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Provisioning {
    pub state: Name,
    #[serde(rename = "ID")]
    pub id: String,
    pub image: Image,
    pub custom_deploy: CustomDeploy,
    pub root_device_hints: Option<Hints>,
    pub raid: Raid,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct History {
    pub register: Operation,
    pub inspect: Operation,
    pub provision: Operation,
    pub deprovision: Operation,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Operation {
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Credentials {
    pub credentials: Reference,
    pub credentials_version: Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    New,
    Unmanaged,
    Registering,
    Inspecting,
    Preparing,
    Available,
    Provisioning,
    Provisioned,
    External,
    Deprovisioning,
    PoweringOff,
    Deleting,
    /// One that a later operator added.
    Other,
}

impl State {
    /// Whether a host stays in it until somebody asks for something else.
    pub fn is_steady(self) -> bool {
        matches!(self, Self::Available | Self::Provisioned | Self::External)
    }

    /// Whether the server runs somebody's system.
    pub fn is_in_use(self) -> bool {
        matches!(self, Self::Provisioned | Self::External)
    }
}

impl Status {
    pub fn exists(&self) -> bool {
        self.last_updated.is_some() || !self.provisioning.state.is_empty() || self.has_failed()
    }

    /// Whether a firmware change on a host in use is under way, or has failed.
    pub fn is_servicing(&self) -> bool {
        self.operational_status == "servicing" || self.error_type == "servicing error"
    }

    pub fn has_failed(&self) -> bool {
        !self.error_type.is_empty() || !self.error_message.is_empty()
    }

    pub fn state(&self) -> State {
        match self.provisioning.state.as_str() {
            "" => State::New,
            "unmanaged" => State::Unmanaged,
            "registering" => State::Registering,
            "inspecting" => State::Inspecting,
            "preparing" | "match profile" => State::Preparing,
            "available" | "ready" => State::Available,
            "provisioning" => State::Provisioning,
            "provisioned" => State::Provisioned,
            "externally provisioned" => State::External,
            "deprovisioning" => State::Deprovisioning,
            "powering off before delete" => State::PoweringOff,
            "deleting" => State::Deleting,
            _ => State::Other,
        }
    }
}

impl BareMetalHost {
    pub fn namespace(&self) -> &Name {
        &self.metadata.namespace
    }

    pub fn name(&self) -> &Name {
        &self.metadata.name
    }

    pub fn state(&self) -> State {
        self.status.state()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.kept.get(key).map(String::as_str)
    }

    /// Any value pauses, even `false`.
    pub fn is_paused(&self) -> bool {
        self.annotation(PAUSED).is_some()
    }

    pub fn is_deleted(&self) -> bool {
        self.metadata.is_terminating()
    }

    /// Whether the operator has let go of the server, and is still told to.
    pub fn is_detached(&self) -> bool {
        self.annotation(DETACHED).is_some() && self.status.operational_status == "detached"
    }

    pub fn delays_deletion(&self) -> bool {
        self.annotation(DETACHED).is_some_and(|value| options(value)["deleteAction"] == "delay")
    }

    pub fn has_finalizer(&self) -> bool {
        self.metadata.finalizers.iter().any(|name| name == FINALIZER)
    }

    pub fn skips_inspection(&self) -> bool {
        self.spec.inspection_mode == "disabled" || self.annotation(INSPECT) == Some("disabled")
    }

    pub fn names_a_system(&self) -> bool {
        !self.spec.image.url.is_empty() || !self.spec.custom_deploy.method.is_empty()
    }

    /// Whether the system on the disks is no longer the one in the spec, so that the operator
    /// will deprovision.
    pub fn has_outdated_system(&self, status: &Status) -> bool {
        let spec = &self.spec;
        let has = &status.provisioning;
        let changed = |wanted: &str, installed: &str| !installed.is_empty() && wanted != installed;
        !self.names_a_system()
            || changed(&spec.image.url, &has.image.url)
            || changed(&spec.custom_deploy.method, &has.custom_deploy.method)
    }

    /// Whether an installation of the spec's system is under way, or still to come.
    pub fn awaits_system(&self) -> bool {
        let status = &self.status;
        self.names_a_system()
            && !self.is_deleted()
            && !self.spec.externally_provisioned
            && match status.state() {
                State::Provisioned => self.has_outdated_system(status),
                State::External => false,
                State::New => self.saved_status().is_none_or(|saved| !saved.state().is_in_use()),
                _ => true,
            }
    }

    pub fn pending_move(&self) -> Option<PendingMove> {
        let (spec, status) = (&self.spec, &self.status);
        let has = &status.provisioning;
        let has_bmc = !spec.bmc.address.is_empty() && !spec.bmc.credentials_name.is_empty();
        let is_to_be_detached = self.annotation(DETACHED).is_some();
        let (why, is_removal) = match self.state() {
            _ if self.is_detached() => return None,
            _ if status.operational_status == "detached" => {
                ("no longer has the detached annotation", true)
            }
            state if state.is_steady() && is_to_be_detached => {
                ("has the detached annotation", false)
            }
            State::Unmanaged if has_bmc => ("has BMC details", false),
            State::Available if spec.externally_provisioned => {
                ("has spec.externallyProvisioned", false)
            }
            State::Available if self.awaits_system() && spec.online => {
                ("is online and has a system to install", false)
            }
            State::Available
                if self.annotation(INSPECT) == Some("") && !self.skips_inspection() =>
            {
                ("has the annotation that asks for an inspection", false)
            }
            State::External if !spec.externally_provisioned => {
                ("no longer has spec.externallyProvisioned", true)
            }
            State::Provisioned
                if self.has_outdated_system(status)
                    && !(has.image.url.is_empty() && has.custom_deploy.method.is_empty()) =>
            {
                match self.names_a_system() {
                    true => ("has another image than its spec asks for", false),
                    false => ("no longer has spec.image or spec.customDeploy", true),
                }
            }
            // The operator removes it once the server is off.
            state if state.is_in_use() && self.annotation(REBOOT).is_some() => {
                ("has the annotation that asks for a reboot", false)
            }
            _ => return None,
        };
        Some(PendingMove { why, is_removal })
    }

    pub fn unhealthy_mark(&self) -> Option<&'static str> {
        UNHEALTHY.into_iter().find(|key| self.annotation(key).is_some())
    }

    /// The status that a move left in an annotation, for a host that has none.
    pub fn saved_status(&self) -> Option<Status> {
        if self.status.exists() { None } else { from_json(self.annotation(SAVED_STATUS)?).ok() }
    }

    /// The reboot annotations that the operator acts on. A host that is not in use needs `force`.
    pub fn reboot_requests(&self) -> impl Iterator<Item = &Name> {
        let requests = self.metadata.annotations.kept.iter().filter(|(key, value)| {
            key.strip_prefix(REBOOT).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
                && (self.state().is_in_use() || options(value)["force"] == true)
        });
        requests.map(|(key, _)| key)
    }

    /// The names of the Secrets in its namespace that it needs, or last used.
    pub fn secret_names(&self) -> impl Iterator<Item = &Name> {
        let spec = &self.spec;
        let status = &self.status;
        let data = [&spec.user_data, &spec.network_data, &spec.meta_data];
        let others = [
            &spec.bmc.credentials_name,
            &spec.preprovisioning_network_data_name,
            &spec.image.oci_auth_secret_name,
            &status.good_credentials.credentials.name,
            &status.tried_credentials.credentials.name,
        ];
        data.into_iter().flatten().map(|reference| &reference.name).chain(others)
    }

    /// When it entered its state. Some states record no such time, and then the last change of
    /// the status gives a time since which it has surely been there.
    pub fn entered_state(&self) -> Option<Timestamp> {
        let history = &self.status.operation_history;
        let recorded = match self.state() {
            State::New | State::Unmanaged => self.metadata.created,
            State::Registering => history.register.start,
            State::Inspecting => history.inspect.start,
            State::Provisioning => history.provision.start,
            State::Provisioned => history.provision.end,
            State::Deprovisioning => history.deprovision.start,
            _ => None,
        };
        recorded.or(self.status.last_updated).or(self.metadata.created)
    }
}

/// The JSON in an annotation. The operator ignores one that it cannot read.
pub fn options(value: &str) -> Value {
    serde_json::from_str(value).unwrap_or_default()
}
