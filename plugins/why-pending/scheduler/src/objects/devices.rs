//! Dynamic resource allocation: claims on devices, and the devices that drivers publish.

use k8s_openapi::api::resource::v1 as resource;
use serde::Deserialize;
use serde_json::Value;
use unstuck_core::objects::{Ignored, Meta};
use unstuck_core::{Name, object};

use super::NodeSelector;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResourceClaim {
    pub metadata: Meta,
    spec: ResourceClaimSpec,
    pub status: ResourceClaimStatus,
}
object!(ResourceClaim, resource::ResourceClaim);

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResourceClaimSpec {
    devices: Devices,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Devices {
    requests: Vec<DeviceRequest>,
    pub results: Vec<Allocated>,
}

#[derive(Deserialize)]
#[serde(from = "VersionedRequest")]
pub struct DeviceRequest {
    pub name: Name,
    pub exactly: Option<DeviceChoice>,
    pub first_available: Vec<DeviceChoice>,
}

/// `v1beta1` has the fields of `exactly` in the request itself.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VersionedRequest {
    exactly: Option<DeviceChoice>,
    first_available: Vec<DeviceChoice>,
    #[serde(flatten)]
    inline: DeviceChoice,
}

impl From<VersionedRequest> for DeviceRequest {
    fn from(VersionedRequest { exactly, first_available, mut inline }: VersionedRequest) -> Self {
        let name = std::mem::take(&mut inline.name);
        let inline = Some(inline).filter(|choice| !choice.device_class_name.is_empty());
        Self { name, exactly: exactly.or(inline), first_available }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceChoice {
    pub name: Name,
    pub device_class_name: Name,
    pub count: Option<usize>,
    pub admin_access: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResourceClaimStatus {
    pub allocation: Option<Allocation>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Allocation {
    pub devices: Devices,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Allocated {
    pub driver: Name,
    pub pool: Name,
    pub device: Name,
    pub admin_access: bool,
}

impl ResourceClaim {
    /// The requests that the scheduler has yet to serve.
    pub fn open_requests(&self) -> &[DeviceRequest] {
        if self.status.allocation.is_some() { &[] } else { &self.spec.devices.requests }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResourceClaimTemplate {
    metadata: Meta,
}
object!(ResourceClaimTemplate, resource::ResourceClaimTemplate);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DeviceClass {
    metadata: Meta,
    spec: DeviceClassSpec,
}
object!(DeviceClass, resource::DeviceClass);

#[derive(Default, Deserialize)]
#[serde(default)]
struct DeviceClassSpec {
    selectors: Vec<Value>,
}

impl DeviceClass {
    /// The one driver that it can match, where a selector plainly begins `device.driver == "…"`.
    pub fn driver(&self) -> Option<&str> {
        self.spec.selectors.iter().find_map(|selector| {
            let expression = selector["cel"]["expression"]
                .as_str()
                .filter(|text| !text.contains("||") && !text.contains('?'))?;
            let quoted = expression
                .split("&&")
                .next()?
                .trim()
                .strip_prefix("device.driver")?
                .trim()
                .strip_prefix("==")?
                .trim();
            let name = quoted.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])?;
            name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c)).then_some(name)
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResourceSlice {
    metadata: Meta,
    pub spec: SliceSpec,
}
object!(ResourceSlice, resource::ResourceSlice);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SliceSpec {
    pub driver: Name,
    pub pool: DevicePool,
    pub node_name: Name,
    pub node_selector: Option<NodeSelector>,
    pub devices: Vec<Device>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DevicePool {
    pub name: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Device {
    pub name: Name,
    pub allow_multiple_allocations: Option<Ignored>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_request_means_the_same_at_v1beta1_and_at_v1() {
        let choice = json!({"deviceClassName": "gpu", "count": 2});
        let beta = json!({"name": "main", "deviceClassName": "gpu", "count": 2});
        for request in [beta, json!({"name": "main", "exactly": choice})] {
            let DeviceRequest { name, exactly, .. } = serde_json::from_value(request).unwrap();
            let exactly = exactly.unwrap();
            assert_eq!((&*name, &*exactly.name), ("main", ""));
            assert_eq!((&*exactly.device_class_name, exactly.count), ("gpu", Some(2)));
        }
    }
}
