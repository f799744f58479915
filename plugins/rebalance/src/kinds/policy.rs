//! The part of a propagation policy that a binding holds a copy of.

use serde::Deserialize;
use unstuck_core::Name;
use unstuck_core::objects::{Ignored, Toleration};
use unstuck_core::selector::Selector;

/// `spec.placement`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Policy {
    pub cluster_affinity: Option<Affinity>,
    pub cluster_affinities: Vec<Affinity>,
    pub cluster_tolerations: Vec<Toleration>,
    pub spread_constraints: Vec<Spread>,
    pub replica_scheduling: Option<Scheduling>,
    pub workload_affinity: Option<Ignored>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Affinity {
    pub affinity_name: Name,
    pub cluster_names: Vec<Name>,
    pub exclude: Vec<Name>,
    pub label_selector: Selector,
    pub field_selector: Selector,
    pub overflow_affinities: Vec<Affinity>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spread {
    spread_by_field: Name,
    spread_by_label: Name,
    pub min_groups: usize,
    pub max_groups: usize,
}

impl Spread {
    pub fn field(&self) -> &str {
        if self.spread_by_field.is_empty() && self.spread_by_label.is_empty() {
            "cluster"
        } else {
            &self.spread_by_field
        }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Scheduling {
    pub replica_scheduling_type: Name,
    pub replica_division_preference: Name,
    pub weight_preference: Option<Weights>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Weights {
    pub static_weight_list: Vec<Weight>,
    pub dynamic_weight: Name,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Weight {
    pub target_cluster: Affinity,
    pub weight: u64,
}

impl Policy {
    /// `None` if each cluster gets all replicas.
    pub fn division(&self) -> Option<&Scheduling> {
        self.replica_scheduling.as_ref().filter(|it| it.replica_scheduling_type != "Duplicated")
    }

    /// The constraints by which clusters are selected. Static weights switch them off, unless the
    /// preference is there and empty.
    pub fn heeded_spread(&self) -> &[Spread] {
        let has_weights = |it: &Scheduling| {
            it.weight_preference.as_ref().is_none_or(|it| !it.static_weight_list.is_empty())
        };
        match self.division().is_some_and(|it| !it.is_by_room() && has_weights(it)) {
            true => &[],
            false => &self.spread_constraints,
        }
    }
}

impl Scheduling {
    pub fn by_free_room() -> Self {
        let weights = Weights { dynamic_weight: "AvailableReplicas".into(), ..Weights::default() };
        Self {
            replica_scheduling_type: "Divided".into(),
            replica_division_preference: "Weighted".into(),
            weight_preference: Some(weights),
        }
    }

    pub fn is_aggregated(&self) -> bool {
        self.replica_division_preference == "Aggregated"
    }

    pub fn is_by_room(&self) -> bool {
        self.is_aggregated()
            || self.weight_preference.as_ref().is_some_and(|it| !it.dynamic_weight.is_empty())
    }
}
