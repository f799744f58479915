//! Causes that lie behind a failed filter, or that no filter reports.

mod agents;
mod device_plugins;
pub mod devices;
pub mod labels;
pub mod lost_nodes;
pub mod placeholders;
pub mod placement;
pub mod provisioners;
pub mod queue;
pub mod requests;
pub mod scheduler;
pub mod starting;
mod startup_taints;
pub mod volumes;
pub mod webhooks;

use unstuck_scheduler::SchedulingCycle;

use super::context::Context;
use super::node_fit::ranking::Ranking;
use crate::report::{Code, RootCause};

/// A finding code, and the clause that names the cause.
pub type Cause = (Code, String);

/// The field or object at fault, where the failed filter is only its symptom.
pub fn beyond_filter(ranking: &Ranking, cycle: &SchedulingCycle) -> Option<Cause> {
    let detectors = [
        requests::typo,
        volumes::apart,
        devices::behind_shortage,
        requests::inflation,
        placement::daemon_node,
        placement::unusable_domain,
        placement::fragmentation,
    ];
    detectors.iter().find_map(|detect| detect(ranking, cycle))
}

/// Nodes that would take the pod, and cannot serve.
pub fn in_nodes(
    ranking: &Ranking,
    cycle: &SchedulingCycle,
    context: &Context,
) -> Option<RootCause> {
    startup_taints::find(ranking, context)
        .or_else(|| device_plugins::unavailable(ranking, context))
        .or_else(|| lost_nodes::gone_with_volume(ranking, cycle, context))
        .or_else(|| lost_nodes::down(ranking, cycle, context))
        .or_else(|| device_plugins::renamed(ranking))
}

/// What adds to the cause without being the whole of it.
pub fn contributing(ranking: &Ranking, cycle: &SchedulingCycle) -> Vec<String> {
    requests::breakdown(ranking, cycle)
        .into_iter()
        .chain(devices::holders(ranking, cycle))
        .collect()
}
