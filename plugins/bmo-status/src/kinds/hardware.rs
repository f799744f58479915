//! What inspection found in a host.

use serde::Deserialize;
use unstuck_core::object;
use unstuck_core::objects::Meta;

use super::host::Hardware;
use super::metal3;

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
