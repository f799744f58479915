//! Finds the PodDisruptionBudgets of a pod without a pass over all of its namespace.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::snapshot::Snapshot;

use crate::by_labels::ByLabels;
use crate::objects::{Pod, PodDisruptionBudget};

/// By namespace.
pub struct BudgetIndex(HashMap<Name, ByLabels<PodDisruptionBudget>>);

impl BudgetIndex {
    pub fn new(snapshot: &Snapshot) -> Self {
        let all = snapshot.all::<PodDisruptionBudget>().cloned();
        let each = all.into_group_map_by(|it| it.metadata.namespace.clone()).into_iter().map(
            |(namespace, all)| {
                (
                    namespace,
                    ByLabels::new(all, |it| it.spec.selector.iter().map(|it| &it.0[..]).collect()),
                )
            },
        );
        Self(each.collect())
    }

    /// Those that select the pod, in name order.
    pub fn of(&self, pod: &Pod) -> Vec<&Arc<PodDisruptionBudget>> {
        let near =
            self.0.get(pod.namespace()).into_iter().flat_map(|it| it.near(&pod.metadata.labels));
        near.filter(|budget| budget.selects(pod)).collect()
    }
}
