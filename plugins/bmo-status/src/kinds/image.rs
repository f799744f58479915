//! The ramdisk that a host boots, and the data image that is attached to it.

use serde::Deserialize;
use unstuck_core::objects::Meta;
use unstuck_core::{Name, object};

use super::condition::ObservedConditions;
use super::metal3;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PreprovisioningImage {
    pub metadata: Meta,
    pub spec: ImageSpec,
    pub status: ImageStatus,
}

object!(PreprovisioningImage => metal3::<Self>("PreprovisioningImage", "preprovisioningimages"), |it| {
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
    pub conditions: ObservedConditions,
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
