//! How schedulers differ. The rules read these switches, and never a version number.

/// [`Release::features`](crate::Release::features) fills it in. The first fields are feature gates,
/// under their upstream names. The rest changed without a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Features {
    pub dynamic_resource_allocation: bool,
    pub dra_consumable_capacity: bool,
    pub dra_device_binding_conditions: bool,
    pub dra_device_taints: bool,
    pub dra_device_taint_rules: bool,
    pub dra_extended_resource: bool,
    pub dra_partitionable_devices: bool,
    pub in_place_pod_vertical_scaling: bool,
    pub in_place_pod_level_resources_vertical_scaling: bool,
    pub node_declared_features: bool,
    pub pod_level_resources: bool,
    pub storage_capacity_scoring: bool,
    pub taint_toleration_comparison_operators: bool,
    pub volume_limit_scaling: bool,

    /// Whether the message counts the nodes that a PreFilter has ruled out.
    pub counts_narrowed_nodes: bool,
    /// Whether a VolumeAttachment with no pod counts against a node's attach limit.
    pub counts_volume_attachments: bool,
    /// Whether a node's allocatable resources give an attach limit where no CSINode does.
    pub reads_limits_on_nodes: bool,
    /// Whether a node's victims are sorted by importance before nodes are compared.
    pub sorts_victims: bool,
    /// Whether preemption passes over a node that is smaller than the request.
    pub skips_small_nodes: bool,
    /// Whether a victim is charged to no budget after the first that it overdraws.
    pub stops_at_overdrawn_budget: bool,
    pub sees_sidecar_ports: bool,
    /// Whether the incoming pod's `namespaceSelector` is also tried on an empty label set.
    pub overmatches_namespaces: bool,
    /// Whether a pod that is being resized holds its greatest total, and not the sum of each
    /// container's greatest request.
    pub totals_resize_per_pod: bool,
    /// Whether `nominatedNodeName` is also set while a pod that has its node waits to be bound.
    pub nominates_before_binding: bool,

    /// Whether a DeviceClass serves an extended resource on a node that lists 0 of it.
    pub serves_zero_allocatable: bool,
    /// Whether a device pool that is incomplete or invalid is passed over.
    pub skips_unusable_pools: bool,
    /// Whether the search goes on in a request's first subrequest after one device of a later one
    /// that asks for all. That is an upstream fault.
    pub loses_subrequest_for_all: bool,
    /// Whether a request for all devices fails on one that lacks capacity, or leaves it out.
    pub all_includes_small_devices: bool,
    /// Whether a DeviceTaintRule without a selector taints every device, or none.
    pub taint_rule_defaults_to_all: bool,

    pub scores_subrequests: bool,
    pub scores_image_volumes: bool,
    /// Whether a pod that requests neither CPU nor memory gets a score for balance.
    pub scores_balance_without_requests: bool,
    /// Whether the score for balance is for the change that the pod makes, or for the result.
    pub scores_change_in_balance: bool,

    /// Whether the message has a taint's key and value.
    pub names_taints: bool,
    /// Whether the message says so when no claim was deallocated.
    pub reports_no_deallocation: bool,
    /// Whether a selector's error names the device, and says how to guard against it.
    pub explains_selector_errors: bool,
    pub new_volume_affinity_message: bool,
    pub new_read_write_once_pod_message: bool,
}
