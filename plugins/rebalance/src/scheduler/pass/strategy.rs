//! How a policy shares out replicas.

use crate::kinds::{Binding, Policy};
use crate::scheduler::release::Rules;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strategy {
    /// It has no replicas or several components, and goes whole to each cluster.
    Whole,
    Duplicated,
    Static,
    Dynamic,
    Aggregated,
}

impl Strategy {
    pub(super) fn of(binding: &Binding, policy: &Policy, rules: &Rules) -> Self {
        let spec = &binding.spec;
        let has_replicas = spec.components.len() <= 1
            && (spec.replicas > 0
                || (spec.replica_requirements.is_some() && rules.divides_zero_replicas()));
        match policy.division() {
            _ if !has_replicas => Self::Whole,
            None => Self::Duplicated,
            Some(division) if division.is_aggregated() => Self::Aggregated,
            Some(division) if division.is_by_room() => Self::Dynamic,
            Some(_) => Self::Static,
        }
    }

    pub fn uses_room(self) -> bool {
        matches!(self, Self::Dynamic | Self::Aggregated)
    }
}
