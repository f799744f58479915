//! Subscriptions, and the kinds that can hold up a host.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::{
    api::core::v1 as core, apiextensions_apiserver::pkg::apis::apiextensions::v1 as extensions,
};
use serde::Deserialize;
use unstuck_common::{
    Name, object,
    objects::{Ignored, Meta},
    snapshot::Kind,
};

use super::{
    Finalized, dated,
    host::{Hardware, Reference},
    metal3,
};

pub const SUBSCRIPTION_FINALIZER: &str = "bmceventsubscription.metal3.io";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Subscription {
    pub metadata: Finalized,
    pub spec: SubscriptionSpec,
    pub status: SubscriptionStatus,
}

dated!(Subscription => metal3::<Self>("BMCEventSubscription", "bmceventsubscriptions"), |it| {
    it.metadata.deletion
});

impl Subscription {
    /// `status.error` is never cleared, so only the ID tells.
    pub fn is_working(&self) -> bool {
        !self.status.id.is_empty() && !self.metadata.is_terminating()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SubscriptionSpec {
    pub host_name: Name,
    pub http_headers_ref: Option<Reference>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SubscriptionStatus {
    #[serde(rename = "subscriptionID")]
    pub id: Name,
    pub error: String,
}

/// A condition that says which generation it is about.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Verdict {
    pub r#type: Name,
    pub status: Name,
    pub reason: Name,
    pub message: String,
    pub observed_generation: i64,
    pub last_transition_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
pub struct Verdicts(Vec<Verdict>);

impl Verdicts {
    pub fn get(&self, r#type: &str) -> Option<&Verdict> {
        self.0.iter().find(|verdict| verdict.r#type == r#type)
    }

    /// The condition, if it has this status.
    pub fn with(&self, r#type: &str, status: &str) -> Option<&Verdict> {
        self.get(r#type).filter(|verdict| verdict.status == status)
    }

    fn newest(&self) -> Option<Timestamp> {
        self.0.iter().filter_map(|verdict| verdict.last_transition_time).max()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Conditions {
    pub conditions: Verdicts,
}

/// A setting can be a BIOS password, so no value is kept.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FirmwareSpec {
    settings: BTreeMap<Name, Ignored>,
    updates: Vec<Ignored>,
}

impl FirmwareSpec {
    pub fn is_empty(&self) -> bool {
        self.settings.is_empty() && self.updates.is_empty()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FirmwareSettings {
    pub metadata: Meta,
    pub spec: FirmwareSpec,
    pub status: Conditions,
}

dated!(FirmwareSettings => metal3::<Self>("HostFirmwareSettings", "hostfirmwaresettings"), |it| {
    it.status.conditions.newest()
});

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FirmwareComponents {
    pub metadata: Meta,
    pub spec: FirmwareSpec,
    pub status: Conditions,
}

dated!(FirmwareComponents => metal3::<Self>("HostFirmwareComponents", "hostfirmwarecomponents"), |it| {
    it.status.conditions.newest()
});

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct UpdatePolicy {
    pub metadata: Meta,
    pub spec: UpdatePolicySpec,
}

object!(UpdatePolicy => metal3::<Self>("HostUpdatePolicy", "hostupdatepolicies"));

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UpdatePolicySpec {
    pub firmware_settings: Name,
    pub firmware_updates: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PreprovisioningImage {
    pub metadata: Meta,
    pub spec: ImageSpec,
    pub status: ImageStatus,
}

dated!(PreprovisioningImage => metal3::<Self>("PreprovisioningImage", "preprovisioningimages"), |it| {
    it.status.conditions.newest()
});

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ImageSpec {
    pub accept_formats: Vec<Name>,
    pub architecture: Name,
    pub network_data_name: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ImageStatus {
    pub conditions: Verdicts,
    pub architecture: Name,
    pub format: Name,
    pub network_data: BuiltFrom,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BuiltFrom {
    pub name: Name,
    pub version: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DataImage {
    pub metadata: Meta,
    pub status: DataImageStatus,
}

object!(DataImage => metal3::<Self>("DataImage", "dataimages"));

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DataImageStatus {
    pub error: DataImageError,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DataImageError {
    pub count: u32,
    pub message: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct HardwareData {
    pub metadata: Meta,
    pub spec: Inventory,
}

object!(HardwareData => metal3::<Self>("HardwareData", "hardwaredata"));

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Inventory {
    pub hardware: Hardware,
}

/// The standalone operator's resource.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Ironic {
    pub metadata: Meta,
    pub spec: IronicSpec,
    pub status: Conditions,
}

dated!(Ironic => Kind::custom::<Self>("ironic.metal3.io", "v1alpha1", "Ironic", "ironics"), |it| {
    it.status.conditions.newest()
});

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IronicSpec {
    pub api_credentials_name: Name,
    pub tls: IronicTls,
    pub networking: IronicNetworking,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IronicTls {
    pub certificate_name: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IronicNetworking {
    pub api_port: Option<u16>,
    pub bind_interface: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Definition {
    pub metadata: Meta,
    spec: DefinitionSpec,
}

object!(Definition, extensions::CustomResourceDefinition);

impl Definition {
    /// Whether the server drops `section.field` from what is written.
    pub fn drops(&self, section: &str, field: &str) -> bool {
        let mut schemas = self.spec.versions.iter().map(|version| &version.schema.root);
        schemas.next().and_then(|root| root.properties.get(section)).is_some_and(|section| {
            !section.is_open
                && !section.properties.is_empty()
                && !section.properties.contains_key(field)
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DefinitionSpec {
    versions: Vec<DefinitionVersion>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DefinitionVersion {
    schema: Validation,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Validation {
    #[serde(rename = "openAPIV3Schema")]
    root: Schema<Schema<Ignored>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Schema<T: Default> {
    properties: BTreeMap<Name, T>,
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    is_open: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Namespace {
    pub metadata: Meta,
}

object!(Namespace, core::Namespace);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    pub metadata: Meta,
    pub involved_object: Reference,
    pub reason: Name,
    pub message: String,
    last_timestamp: Option<Timestamp>,
}

dated!(Event => Kind::of::<Self, core::Event>(), |event| event.time());

impl Event {
    pub fn time(&self) -> Option<Timestamp> {
        self.last_timestamp.or(self.metadata.created)
    }

    /// The operator gives every Event the type `Normal`, so only the reason tells.
    pub fn is_failure(&self) -> bool {
        self.reason.ends_with("Error") || self.reason == "ValidationFailed"
    }
}
