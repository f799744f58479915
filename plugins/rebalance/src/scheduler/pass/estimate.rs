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

/// What ends the room of a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Limit {
    /// The object has no pods.
    None,
    NoSummary,
    Resource(Name),
    /// The cluster has none of it at all.
    Absent(Name),
    /// The free room of single nodes, as the resource model grades it.
    Nodes,
    OutsideModel(Name),
}

#[derive(Clone, Debug)]
pub struct Room {
    pub replicas: u64,
    pub limit: Limit,
}

impl Room {
    fn new(replicas: i64, limit: Limit) -> Self {
        Self { replicas: replicas.max(0).cast_unsigned(), limit }
    }
}

impl SchedulingPass<'_, '_> {
    pub fn room(&self, cluster: &Cluster) -> Room {
        self.estimate(cluster, true)
    }

    pub fn real_room(&self, cluster: &Cluster) -> Room {
        self.estimate(cluster, false)
    }

    fn estimate(&self, cluster: &Cluster, is_schedulers: bool) -> Room {
        let spec = &self.binding.spec;
        if spec.replicas == 0 && spec.components.is_empty() {
            return Room::new(i32::MAX.into(), Limit::None);
        }
        let Some(summary) = &cluster.status.resource_summary else {
            return Room::new(0, Limit::NoSummary);
        };
        let by_pods = Room::new(
            free(summary, "pods").unwrap_or(0),
            Limit::Resource(Name::new_static("pods")),
        );
        let Some(requirements) = &spec.replica_requirements else { return by_pods };
        let requests = requirements
            .resource_request
            .iter()
            .map(|(resource, quantity)| (resource, amount(resource, quantity)));
        let requests = Vec::from_iter(requests.filter(|(_, each)| *each > 0));
        let by_summary = requests.iter().map(|&(resource, each)| match free(summary, resource) {
            Some(free) => Room::new(free / each, Limit::Resource(resource.clone())),
            None => Room::new(0, Limit::Absent(resource.clone())),
        });
        let by_summary = by_summary.min_by_key(|it| it.replicas);

        let models = &cluster.spec.resource_models;
        let is_modelled = |resource: &Name| {
            models.iter().flat_map(|it| &it.ranges).any(|range| range.name == *resource)
        };
        let own = match requests.iter().find(|(resource, _)| !is_modelled(resource)) {
            _ if models.is_empty() || summary.allocatable_modelings.is_empty() => by_summary,
            // Where the summary has no room either, that is the truer reason.
            Some((resource, _)) if is_schedulers && self.rules.has_strict_models() => by_summary
                .filter(|it| it.replicas == 0)
                .or(Some(Room::new(0, Limit::OutsideModel((*resource).clone())))),
            Some(_) => by_summary,
            None => {
                let replicas = self.by_models(cluster, summary, requests.iter().copied());
                let by_nodes = Room::new(replicas, Limit::Nodes);
                by_summary.filter(|it| it.replicas == by_nodes.replicas).or(Some(by_nodes))
            }
        };
        own.filter(|it| it.replicas <= by_pods.replicas).unwrap_or(by_pods)
    }

    fn by_models<'r>(
        &self,
        cluster: &Cluster,
        summary: &Summary,
        requests: impl Iterator<Item = (&'r Name, i64)> + Clone,
    ) -> i64 {
        let models = &cluster.spec.resource_models;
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
        each_grade.fold(0, i64::saturating_add)
    }
}
