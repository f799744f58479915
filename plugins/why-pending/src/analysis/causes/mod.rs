//! Causes that lie behind a failed filter, or that no filter reports.

pub mod autoscaler;
pub mod devices;
pub mod labels;
pub mod placement;
pub mod queue;
pub mod requests;
pub mod starting;
pub mod volumes;

use unstuck_scheduler::SchedulingCycle;

use super::node_fit::ranking::Ranking;
use crate::report::Code;

/// A finding code, and the clause that names the cause.
pub type Cause = (Code, String);

/// The field or object at fault, where the failed filter is only its symptom.
pub fn beyond_filter(ranking: &Ranking, cycle: &SchedulingCycle) -> Option<Cause> {
    let detectors = [
        requests::typo,
        volumes::apart,
        devices::no_driver,
        requests::inflation,
        placement::daemon_node,
        placement::unusable_domain,
        placement::fragmentation,
    ];
    detectors.iter().find_map(|detect| detect(ranking, cycle))
}

/// What adds to the cause without being the whole of it.
pub fn contributing(ranking: &Ranking, cycle: &SchedulingCycle) -> Vec<String> {
    requests::breakdown(ranking, cycle)
        .into_iter()
        .chain(devices::holders(ranking, cycle))
        .collect()
}
