//! How schedulers differ. The rules read these switches, and never a version number.

/// [`Release::features`](crate::Release::features) fills it in. The first fields are feature gates,
/// under their upstream names. The rest changed without a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Features {
    pub dynamic_resource_allocation: bool,
    pub in_place_pod_vertical_scaling: bool,
    pub pod_level_resources: bool,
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
    pub sees_sidecar_ports: bool,
    /// Whether the incoming pod's `namespaceSelector` is also tried on an empty label set.
    pub overmatches_namespaces: bool,
    /// Whether the message has a taint's key and value.
    pub names_taints: bool,
    pub new_volume_affinity_message: bool,
    pub new_read_write_once_pod_message: bool,
}
