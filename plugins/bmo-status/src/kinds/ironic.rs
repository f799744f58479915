//! The Ironic that the standalone operator runs.

use serde::Deserialize;
use unstuck_core::objects::{Kind, Meta};
use unstuck_core::{Name, object};

use super::condition::Conditions;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Ironic {
    pub metadata: Meta,
    pub spec: IronicSpec,
    pub status: Conditions,
}

object!(Ironic => Kind::custom::<Self>("ironic.metal3.io", "v1alpha1", "Ironic", "ironics"), |it| {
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
