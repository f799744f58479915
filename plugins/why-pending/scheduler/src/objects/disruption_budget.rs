//! PodDisruptionBudgets.

use std::collections::BTreeMap;

use k8s_openapi::api::policy::v1 as policy;
use serde::Deserialize;
use unstuck_core::objects::{Ignored, Meta};
use unstuck_core::selector::Selector;
use unstuck_core::{Name, object};

use super::Pod;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PodDisruptionBudget {
    pub metadata: Meta,
    pub spec: BudgetSpec,
    pub status: BudgetStatus,
}
object!(PodDisruptionBudget, policy::PodDisruptionBudget);

impl PodDisruptionBudget {
    /// Whether the Eviction API lets a pod go without charging it, because it is not ready.
    pub fn allows_unhealthy_eviction(&self, pod: &Pod) -> bool {
        let BudgetStatus { current_healthy, desired_healthy, .. } = self.status;
        !pod.ready
            && (self.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
                || (desired_healthy > 0 && current_healthy >= desired_healthy))
    }

    /// How many healthy pods it can lose. Below zero, it lacks that many already.
    pub fn headroom(&self) -> i64 {
        let BudgetStatus { disruptions_allowed, current_healthy, desired_healthy, .. } =
            self.status;
        match disruptions_allowed {
            1.. => disruptions_allowed.into(),
            _ => (i64::from(current_healthy) - i64::from(desired_healthy)).min(0),
        }
    }

    /// Whether the Eviction API charges the pod to this budget.
    pub fn selects(&self, pod: &Pod) -> bool {
        self.metadata.namespace == *pod.namespace()
            && self
                .spec
                .selector
                .as_ref()
                .is_some_and(|selector| selector.matches(&pod.metadata.labels))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BudgetSpec {
    unhealthy_pod_eviction_policy: Name,
    pub selector: Option<Selector>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BudgetStatus {
    pub disruptions_allowed: i32,
    current_healthy: i32,
    desired_healthy: i32,
    pub disrupted_pods: BTreeMap<Name, Ignored>,
}
