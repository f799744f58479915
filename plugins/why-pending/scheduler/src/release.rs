//! The kube-scheduler release to imitate, and how releases differ.

use std::fmt;
use std::str::FromStr;

use crate::Features;

/// A release of Kubernetes 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    minor: u16,
    /// `LATEST_PATCH` where only the minor release is known.
    patch: u16,
    /// What the scheduler was seen to do, where its release does not tell.
    names_taints: Option<bool>,
}

const LATEST_PATCH: u16 = u16::MAX;

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a Kubernetes release such as 1.33 or v1.34.3")]
pub struct InvalidRelease(String);

impl Release {
    const OLDEST: Self = Self::new(31, 4);
    pub const NEWEST: Self = Self::new(37, LATEST_PATCH);
    /// For a cluster that does not state its release.
    pub const DEFAULT: Self = Self::new(34, LATEST_PATCH);

    const fn new(minor: u16, patch: u16) -> Self {
        Self { minor, patch, names_taints: None }
    }

    /// The nearest release that the model knows.
    pub fn nearest_known(self) -> Self {
        self.clamp(Self::OLDEST, Self::NEWEST)
    }

    /// The wording of taints changed in a patch release, and may have in patches that were never
    /// compared with the model. For those, one of the scheduler's own messages settles it.
    pub fn with_observed_messages<'a>(self, mut messages: impl Iterator<Item = &'a str>) -> Self {
        let untested =
            matches!((self.minor, self.patch), (31 | 33, 5..) | (32, 4..) | (34, 2 | LATEST_PATCH));
        let seen = messages
            .find_map(|message| Some(message.split_once("untolerated taint")?.1.starts_with(" {")));
        Self { names_taints: if untested { seen } else { None }, ..self }
    }

    /// What the scheduler of this release does with its default feature gates.
    pub fn features(self) -> Features {
        let since = |minor| self.minor >= minor;
        Features {
            dynamic_resource_allocation: since(34),
            dra_consumable_capacity: since(36),
            dra_device_binding_conditions: since(36),
            dra_device_taints: since(36),
            dra_device_taint_rules: since(37),
            dra_extended_resource: since(36),
            dra_partitionable_devices: since(36),
            in_place_pod_vertical_scaling: since(33),
            in_place_pod_level_resources_vertical_scaling: since(36),
            node_declared_features: since(36),
            pod_level_resources: since(34),
            storage_capacity_scoring: since(37),
            taint_toleration_comparison_operators: false,
            volume_limit_scaling: since(37),
            counts_narrowed_nodes: since(32),
            counts_volume_attachments: since(32),
            reads_limits_on_nodes: !since(32),
            sorts_victims: since(32),
            skips_small_nodes: since(34),
            sees_sidecar_ports: since(34),
            stops_at_overdrawn_budget: since(37),
            overmatches_namespaces: since(34) && !since(37),
            totals_resize_per_pod: since(37),
            nominates_before_binding: since(35),
            serves_zero_allocatable: since(35),
            skips_unusable_pools: since(35),
            loses_subrequest_for_all: !since(36),
            all_includes_small_devices: since(37),
            taint_rule_defaults_to_all: self < Self::new(37, 1),
            scores_subrequests: since(35),
            scores_image_volumes: since(36),
            scores_balance_without_requests: !since(33),
            scores_change_in_balance: since(36),
            reports_no_deallocation: !since(37),
            explains_selector_errors: since(37),
            names_taints: self.names_taints.unwrap_or(self < Self::new(34, 2)),
            new_volume_affinity_message: since(33),
            new_read_write_once_pod_message: since(34),
        }
    }
}

/// Reads `1.33`, `v1.34.3` and vendors' forms such as `v1.32.3-eks-bc803b4` or `v1.31.4+k3s1`.
impl FromStr for Release {
    type Err = InvalidRelease;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers =
            text.strip_prefix('v').unwrap_or(text).split(['-', '+']).next().unwrap_or_default();
        match numbers.split('.').map(str::parse).collect::<Result<Vec<u16>, _>>().as_deref() {
            Ok(&[1, minor]) => Ok(Self::new(minor, LATEST_PATCH)),
            Ok(&[1, minor, patch]) => Ok(Self::new(minor, patch)),
            _ => Err(InvalidRelease(text.to_owned())),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v1.{}", self.minor)?;
        if self.patch != LATEST_PATCH {
            write!(f, ".{}", self.patch)?;
        }
        Ok(())
    }
}
