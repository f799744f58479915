//! What an inspection found in a server, and what a host asks of its disks.

use serde::Deserialize;
use serde_json::Value;
use unstuck_core::objects::Meta;
use unstuck_core::{Name, object};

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

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Hardware {
    pub hostname: Name,
    pub storage: Vec<Disk>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Disk {
    pub name: Name,
    pub alternate_names: Vec<Name>,
    pub hctl: Name,
    pub model: Name,
    pub vendor: Name,
    pub serial_number: Name,
    pub size_bytes: i64,
    pub wwn: Name,
    pub wwn_with_extension: Name,
    pub wwn_vendor_extension: Name,
    pub rotational: bool,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Hints {
    pub device_name: Name,
    pub hctl: Name,
    pub model: Name,
    pub vendor: Name,
    pub serial_number: Name,
    pub min_size_gigabytes: i64,
    pub wwn: Name,
    pub wwn_with_extension: Name,
    pub wwn_vendor_extension: Name,
    pub rotational: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Raid {
    #[serde(rename = "hardwareRAIDVolumes")]
    hardware: Vec<Value>,
    #[serde(rename = "softwareRAIDVolumes")]
    software: Vec<Value>,
}

impl Raid {
    pub fn is_set(&self) -> bool {
        !self.hardware.is_empty() || !self.software.is_empty()
    }

    pub fn differs_from(&self, other: &Self) -> bool {
        self.hardware != other.hardware || self.software != other.software
    }
}
