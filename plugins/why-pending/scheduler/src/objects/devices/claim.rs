//! ResourceClaims and their templates.

use jiff::Timestamp;
use k8s_openapi::api::resource::v1 as resource;
use serde::Deserialize;
use unstuck_core::objects::{Meta, ResourceList, Toleration};
use unstuck_core::{Name, object};

use super::class::DeviceSelector;
use crate::objects::NodeSelector;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct ResourceClaim {
    pub metadata: Meta,
    pub spec: ResourceClaimSpec,
    pub status: ResourceClaimStatus,
}
object!(ResourceClaim, resource::ResourceClaim);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResourceClaimTemplate {
    pub metadata: Meta,
    pub spec: ClaimTemplateSpec,
}
object!(ResourceClaimTemplate, resource::ResourceClaimTemplate);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ClaimTemplateSpec {
    pub spec: ResourceClaimSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct ResourceClaimSpec {
    pub devices: DeviceClaim,
}

impl ResourceClaimSpec {
    /// Whether the two are equal once the API server has filled in its defaults.
    pub fn asks_the_same(&self, other: &Self) -> bool {
        let filled = |spec: &Self| {
            let mut spec = spec.clone();
            for choice in spec.devices.requests.iter_mut().flat_map(|it| &mut it.choices) {
                (choice.count, choice.allocation_mode) = (choice.exact_count(), Name::default());
                let equal = choice.tolerations.iter_mut().filter(|it| it.operator == "Equal");
                equal.for_each(|it| it.operator = Name::default());
            }
            spec
        };
        filled(self) == filled(other)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct DeviceClaim {
    pub requests: Vec<DeviceRequest>,
    pub constraints: Vec<DeviceConstraint>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "VersionedRequest")]
pub struct DeviceRequest {
    pub name: Name,
    /// The subrequests of `firstAvailable`, or else `exactly`, which has no name.
    pub choices: Vec<DeviceChoice>,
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
        let is_exact = first_available.is_empty();
        Self {
            name,
            choices: if is_exact { vec![exactly.unwrap_or(inline)] } else { first_available },
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceChoice {
    pub name: Name,
    pub device_class_name: Name,
    pub selectors: Vec<DeviceSelector>,
    pub allocation_mode: Name,
    pub count: Option<usize>,
    pub admin_access: bool,
    pub tolerations: Vec<Toleration>,
    pub capacity: CapacityRequests,
}

impl DeviceChoice {
    /// How many devices it asks for. `None` is all that match.
    pub fn exact_count(&self) -> Option<usize> {
        (self.allocation_mode != "All").then(|| self.count.unwrap_or(1).max(1))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct CapacityRequests {
    pub requests: ResourceList,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceConstraint {
    /// With none, it is for every request.
    pub requests: Vec<Name>,
    pub match_attribute: Name,
    pub distinct_attribute: Name,
}

impl DeviceConstraint {
    pub fn attribute(&self) -> &Name {
        if self.match_attribute.is_empty() {
            &self.distinct_attribute
        } else {
            &self.match_attribute
        }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceClaimStatus {
    pub allocation: Option<Allocation>,
    pub reserved_for: Vec<Consumer>,
    pub devices: Vec<DeviceStatus>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Allocation {
    pub devices: AllocatedDevices,
    pub node_selector: Option<NodeSelector>,
    pub allocation_timestamp: Option<Timestamp>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct AllocatedDevices {
    pub results: Vec<AllocatedDevice>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AllocatedDevice {
    pub driver: Name,
    pub pool: Name,
    pub device: Name,
    pub admin_access: bool,
    #[serde(rename = "shareID")]
    pub share_id: Option<Name>,
    pub consumed_capacity: ResourceList,
    pub binding_conditions: Vec<Name>,
    pub binding_failure_conditions: Vec<Name>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Consumer {
    pub resource: Name,
    pub name: Name,
    pub uid: Name,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct DeviceStatus {
    driver: Name,
    pool: Name,
    device: Name,
    conditions: Vec<DeviceCondition>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct DeviceCondition {
    r#type: Name,
    status: Name,
}

impl ResourceClaim {
    pub fn results(&self) -> &[AllocatedDevice] {
        self.status.allocation.as_ref().map_or(&[], |allocation| &allocation.devices.results)
    }

    /// Whether the driver reports a condition of one of its devices as true.
    pub fn is_true(&self, device: &AllocatedDevice, condition: &Name) -> bool {
        let statuses = self.status.devices.iter().filter(|status| {
            (&status.driver, &status.pool, &status.device)
                == (&device.driver, &device.pool, &device.device)
        });
        statuses
            .flat_map(|it| &it.conditions)
            .any(|it| it.r#type == *condition && it.status == "True")
    }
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
            let DeviceRequest { name, choices } = serde_json::from_value(request).unwrap();
            let [exactly] = &choices[..] else { panic!("{choices:?}") };
            assert_eq!((&*name, &*exactly.name), ("main", ""));
            assert_eq!((&*exactly.device_class_name, exactly.count), ("gpu", Some(2)));
        }
    }
}
