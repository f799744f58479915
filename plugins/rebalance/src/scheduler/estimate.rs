//! How many more replicas fit into a cluster, by its summary.

use unstuck_core::Name;
use unstuck_core::quantity::Quantity;

use super::SchedulingPass;
use crate::kinds::{Cluster, Summary};

/// From 1.18 on, a node of a resource model holds no more pods than this.
const PODS_ON_NODE: i64 = 110;

fn amount(resource: &str, quantity: Quantity) -> i64 {
    if resource == "cpu" { quantity.millis() } else { quantity.units() }
}

/// `None` if the cluster has none of it at all.
fn free(summary: &Summary, resource: &str) -> Option<i64> {
    let taken =
        [&summary.allocated, &summary.allocating].into_iter().filter_map(|list| list.get(resource));
    Some(
        taken
            .fold(amount(resource, summary.allocatable.get(resource)?), |left, taken| {
                left.saturating_sub(amount(resource, taken))
            })
            .max(0),
    )
}

impl SchedulingPass<'_> {
    pub(super) fn fit(&self, cluster: &Cluster) -> u64 {
        let requirements = self.binding.spec.replica_requirements.as_ref();
        if self.binding.spec.replicas == 0 {
            return u32::MAX.into();
        }
        let Some(summary) = &cluster.status.resource_summary else { return 0 };
        let requests =
            requirements.into_iter().flat_map(|requirements| requirements.resource_request.iter());
        let requests: Vec<_> = requests
            .map(|(resource, quantity)| (resource, amount(resource, quantity)))
            .filter(|(_, each)| *each > 0)
            .collect();
        let requests = requests.iter().copied();
        let by_models = (requirements.is_some() && !summary.allocatable_modelings.is_empty())
            .then(|| self.by_models(cluster, summary, requests.clone()))
            .flatten();
        let fit = by_models.unwrap_or_else(|| {
            requests
                .map(|(resource, each)| free(summary, resource).unwrap_or(0) / each)
                .min()
                .unwrap_or(i64::MAX)
        });
        fit.min(free(summary, "pods").unwrap_or(0)).max(0) as u64
    }

    /// `None` means that the plain formula applies.
    fn by_models<'r>(
        &self,
        cluster: &Cluster,
        summary: &Summary,
        requests: impl Iterator<Item = (&'r Name, i64)> + Clone,
    ) -> Option<i64> {
        let models = &cluster.spec.resource_models;
        let is_modelled = |resource: &Name| {
            models.iter().any(|model| model.ranges.iter().any(|range| range.name == *resource))
        };
        if !requests.clone().all(|(resource, _)| is_modelled(resource)) {
            return self.rules.has_strict_models().then_some(0);
        }
        let each_grade = summary.allocatable_modelings.iter().filter_map(|graded| {
            let model = models.iter().find(|model| model.grade == graded.grade)?;
            let least = |resource: &Name| {
                model
                    .ranges
                    .iter()
                    .find(|range| range.name == *resource)
                    .map_or(0, |range| amount(resource, range.min))
            };
            let on_node = requests
                .clone()
                .map(|(resource, each)| least(resource) / each)
                .min()
                .unwrap_or(i64::MAX);
            let on_node = if on_node > PODS_ON_NODE && self.rules.has_strict_models() {
                PODS_ON_NODE
            } else {
                on_node
            };
            Some(on_node.saturating_mul(graded.count))
        });
        Some(each_grade.fold(0, i64::saturating_add))
    }
}
