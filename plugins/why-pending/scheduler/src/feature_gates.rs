//! The feature gates that change a decision: as the user states them, and as stored objects show them.

use std::str::FromStr;

use unstuck_core::snapshot::Snapshot;

use crate::Features;
use crate::objects::{
    CsiDriver, Device, DeviceChoice, DeviceClass, DeviceTaintRule, Node, Pod, ResourceClaim,
    ResourceSlice,
};

struct Gate {
    name: &'static str,
    switch: fn(&mut Features) -> &mut bool,
    /// Whether an object has a field that the API server drops or refuses while the gate is off.
    is_in_use: fn(&Snapshot) -> bool,
}

const GATES: [Gate; 14] = [
    Gate {
        name: "DRAConsumableCapacity",
        switch: |it| &mut it.dra_consumable_capacity,
        is_in_use: |snapshot| {
            any_device(snapshot, |device| device.allow_multiple_allocations.is_some())
                || any_request(snapshot, |request| !request.capacity.requests.is_empty())
                || snapshot.all::<ResourceClaim>().any(|claim| {
                    let mut constraints = claim.spec.devices.constraints.iter();
                    constraints.any(|it| !it.distinct_attribute.is_empty())
                })
        },
    },
    Gate {
        name: "DRADeviceBindingConditions",
        switch: |it| &mut it.dra_device_binding_conditions,
        is_in_use: |snapshot| any_device(snapshot, |device| !device.binding_conditions.is_empty()),
    },
    Gate {
        name: "DRADeviceTaintRules",
        switch: |it| &mut it.dra_device_taint_rules,
        is_in_use: |snapshot| snapshot.count::<DeviceTaintRule>() > 0,
    },
    Gate {
        name: "DRADeviceTaints",
        switch: |it| &mut it.dra_device_taints,
        is_in_use: |snapshot| {
            snapshot.count::<DeviceTaintRule>() > 0
                || any_device(snapshot, |device| !device.taints.is_empty())
                || any_request(snapshot, |request| !request.tolerations.is_empty())
        },
    },
    Gate {
        name: "DRAExtendedResource",
        switch: |it| &mut it.dra_extended_resource,
        is_in_use: |snapshot| {
            snapshot.all::<DeviceClass>().any(|it| !it.spec.extended_resource_name.is_empty())
        },
    },
    Gate {
        name: "DRAPartitionableDevices",
        switch: |it| &mut it.dra_partitionable_devices,
        is_in_use: |snapshot| {
            any_device(snapshot, |device| !device.consumes_counters.is_empty())
                || snapshot.all::<ResourceSlice>().any(|slice| {
                    slice.spec.per_device_node_selection || !slice.spec.shared_counters.is_empty()
                })
        },
    },
    Gate {
        name: "DynamicResourceAllocation",
        switch: |it| &mut it.dynamic_resource_allocation,
        is_in_use: |snapshot| snapshot.all::<Pod>().any(|pod| !pod.spec.resource_claims.is_empty()),
    },
    // Kubelets report what containers hold whether or not the scheduler reads it.
    Gate {
        name: "InPlacePodVerticalScaling",
        switch: |it| &mut it.in_place_pod_vertical_scaling,
        is_in_use: |_| false,
    },
    Gate {
        name: "InPlacePodLevelResourcesVerticalScaling",
        switch: |it| &mut it.in_place_pod_level_resources_vertical_scaling,
        is_in_use: |snapshot| {
            snapshot.all::<Pod>().any(|pod| pod.held.as_ref().is_some_and(|it| it.actual.is_some()))
        },
    },
    Gate {
        name: "NodeDeclaredFeatures",
        switch: |it| &mut it.node_declared_features,
        is_in_use: |snapshot| snapshot.all::<Node>().any(|node| !node.declared_features.is_empty()),
    },
    Gate {
        name: "PodLevelResources",
        switch: |it| &mut it.pod_level_resources,
        is_in_use: |snapshot| {
            snapshot.all::<Pod>().any(|pod| !pod.spec.resources.requests.is_empty())
        },
    },
    Gate {
        name: "StorageCapacityScoring",
        switch: |it| &mut it.storage_capacity_scoring,
        is_in_use: |_| false,
    },
    // It can only matter to a pod that has such a toleration, which shows that it is on.
    Gate {
        name: "TaintTolerationComparisonOperators",
        switch: |it| &mut it.taint_toleration_comparison_operators,
        is_in_use: |_| true,
    },
    Gate {
        name: "VolumeLimitScaling",
        switch: |it| &mut it.volume_limit_scaling,
        is_in_use: |snapshot| {
            snapshot.all::<CsiDriver>().any(|it| it.spec.prevent_pod_scheduling_if_missing)
        },
    },
];

fn any_device(snapshot: &Snapshot, test: fn(&Device) -> bool) -> bool {
    snapshot.all::<ResourceSlice>().flat_map(|slice| &slice.spec.devices).any(test)
}

fn any_request(snapshot: &Snapshot, test: fn(&DeviceChoice) -> bool) -> bool {
    let requests = snapshot.all::<ResourceClaim>().flat_map(|claim| &claim.spec.devices.requests);
    requests.flat_map(|request| &request.choices).any(test)
}

/// One entry of `--feature-gates`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FeatureGate {
    pub name: String,
    is_on: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not NAME=true or NAME=false")]
pub struct InvalidFeatureGate(String);

impl FeatureGate {
    /// The gates that the model has rules for.
    pub fn names() -> impl Iterator<Item = &'static str> {
        GATES.iter().map(|gate| gate.name)
    }

    pub fn is_modelled(&self) -> bool {
        Self::names().any(|name| name == self.name)
    }
}

/// Takes the spellings that Kubernetes' own flag does. An empty entry has no name, and no effect.
impl FromStr for FeatureGate {
    type Err = InvalidFeatureGate;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim().is_empty() {
            return Ok(Self { name: String::new(), is_on: false });
        }
        let invalid = || InvalidFeatureGate(text.to_owned());
        let (name, value) = text.split_once('=').ok_or_else(invalid)?;
        let is_on = match value.trim() {
            "true" | "True" | "TRUE" | "t" | "T" | "1" => true,
            "false" | "False" | "FALSE" | "f" | "F" | "0" => false,
            _ => return Err(invalid()),
        };
        let name = Some(name.trim()).filter(|name| !name.is_empty()).ok_or_else(invalid)?;
        Ok(Self { name: name.to_owned(), is_on })
    }
}

impl Features {
    /// With the gates that stored objects show to be on. What is `stated` overrides that.
    pub fn with_gates(mut self, stated: &[FeatureGate], snapshot: &Snapshot) -> Self {
        for gate in &GATES {
            let switch = (gate.switch)(&mut self);
            *switch = match stated.iter().rfind(|it| it.name == gate.name) {
                Some(stated) => stated.is_on,
                None => *switch || (gate.is_in_use)(snapshot),
            };
        }
        self
    }
}
