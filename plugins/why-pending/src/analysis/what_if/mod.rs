//! Questions about what has not happened yet.

pub mod audit;
mod drafts;
pub mod drain;
pub mod manifests;
mod overlay;

use std::sync::Arc;

use unstuck_common::objects::Pod;

pub use self::overlay::overlay;
use super::{Lookout, simulation::Landing, verdict};
use crate::{
    report::{Diagnosis, PreemptionEntry, Verdict},
    scheduler::{Cluster, Cycle, Decision},
};

/// The verdict on a pod that a simulation placed, which is only as good as what was in sight.
fn placed(Landing { pod, choice, victims }: &Landing, lookout: &Lookout) -> Arc<Diagnosis> {
    let sight = lookout.survey(pod);
    sight.gaps.iter().for_each(|gap| lookout.note(gap.clone()));
    let mut diagnosis = Diagnosis::default();
    if !sight.is_clear() {
        diagnosis.cause =
            unstuck_common::output::words::and(sight.blind.iter().chain(&sight.doubts));
    } else if victims.is_empty() {
        (diagnosis.verdict, diagnosis.feasible_nodes) = (Verdict::Fits, Some(choice.clone()));
    } else {
        let victims = victims.iter().map(ToString::to_string).collect();
        let preemption = PreemptionEntry {
            node: pod.node.clone(),
            victims,
            terminating: Vec::new(),
            alternatives: Vec::new(),
        };
        (diagnosis.verdict, diagnosis.preemption) = (Verdict::Preempts, Some(preemption));
    }
    Arc::new(diagnosis)
}

/// The verdict on a pod that found no node, and the clause that says why.
fn refused(
    pod: &Pod,
    cluster: &Cluster,
    lookout: &Lookout,
    every_node: bool,
) -> (Arc<Diagnosis>, String) {
    let diagnosis = verdict::of(pod, cluster, lookout, every_node);
    let why = diagnosis
        .cause
        .split_once(": ")
        .map_or(diagnosis.cause.as_str(), |(_, why)| why)
        .to_owned();
    (Arc::new(diagnosis), why)
}

fn gets_node(pod: &Pod, cluster: &Cluster) -> bool {
    matches!(Cycle::new(pod, cluster).decide(), Decision::Fits(_) | Decision::Preempts { .. })
}
