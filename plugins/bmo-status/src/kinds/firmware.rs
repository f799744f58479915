//! Changes to a host's firmware, and the policy that says when they apply.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use unstuck_core::objects::{Ignored, Meta};
use unstuck_core::{Name, object, redact};

use super::condition::Conditions;
use super::metal3;

/// A setting can be a BIOS password, so no value is kept.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FirmwareSpec {
    #[serde(deserialize_with = "names")]
    settings: Vec<Name>,
    updates: Vec<Ignored>,
}

fn names<'de, D: Deserializer<'de>>(settings: D) -> Result<Vec<Name>, D::Error> {
    let settings = BTreeMap::<Name, Value>::deserialize(settings)?;
    for (name, value) in &settings {
        redact::note_variable(name, value.as_str().unwrap_or_default());
    }
    Ok(settings.into_keys().collect())
}

impl FirmwareSpec {
    pub fn is_empty(&self) -> bool {
        self.settings.is_empty() && self.updates.is_empty()
    }
}

/// Either of the two kinds, which differ only in what their spec lists.
#[derive(Deserialize)]
pub struct Firmware<const IS_SETTINGS: bool> {
    #[serde(default)]
    pub metadata: Meta,
    #[serde(default)]
    pub spec: FirmwareSpec,
    #[serde(default)]
    pub status: Conditions,
}

impl<const IS_SETTINGS: bool> Firmware<IS_SETTINGS> {
    /// Whether it has a change that the operator would apply, or has yet to look at.
    pub fn is_pending(&self) -> bool {
        let conditions = &self.status.conditions;
        match conditions.get("ChangeDetected") {
            Some(change) if change.observed_generation >= self.metadata.generation => {
                change.status == "True" && conditions.with("Valid", "False").is_none()
            }
            _ => !self.spec.is_empty(),
        }
    }
}

pub type FirmwareSettings = Firmware<true>;
pub type FirmwareComponents = Firmware<false>;

object!(FirmwareSettings => metal3::<Self>("HostFirmwareSettings", "hostfirmwaresettings"), |it| {
    it.status.conditions.newest()
});

object!(FirmwareComponents => metal3::<Self>("HostFirmwareComponents", "hostfirmwarecomponents"), |it| {
    it.status.conditions.newest()
});

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct HostUpdatePolicy {
    pub metadata: Meta,
    pub spec: UpdatePolicySpec,
}

object!(HostUpdatePolicy => metal3::<Self>("HostUpdatePolicy", "hostupdatepolicies"));

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UpdatePolicySpec {
    pub firmware_settings: Name,
    pub firmware_updates: Name,
}
