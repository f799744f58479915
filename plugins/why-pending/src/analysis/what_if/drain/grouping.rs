//! Which stranded pods share a finding.

use unstuck_core::Name;
use unstuck_scheduler::objects::{NodeSelector, Pod, PodSpec};
use unstuck_scheduler::plugins::volume_binding;
use unstuck_scheduler::{Cluster, SchedulingCycle};

use crate::analysis::equivalence::{self, EquivalenceClass};

#[derive(PartialEq, Eq, Hash)]
pub enum Grouping<'a> {
    Class(EquivalenceClass<'a>),
    /// The replicas of one controller whose own volumes are in one place that no node is left in.
    VolumesLeftBehind {
        namespace: &'a Name,
        controller: &'a Name,
        spec: Box<PodSpec>,
        places: Vec<&'a NodeSelector>,
    },
}

impl<'a> Grouping<'a> {
    pub fn of(pod: &'a Pod, cluster: &Cluster<'a>) -> Self {
        let places = Vec::from_iter(volume_binding::bound_affinities(pod, cluster.snapshot));
        match pod.metadata.controller() {
            Some(owner)
                if !places.is_empty()
                    && !SchedulingCycle::new(pod, cluster).open_nodes().is_any =>
            {
                let spec =
                    Box::new(PodSpec { volumes: Default::default(), ..PodSpec::clone(&pod.spec) });
                Self::VolumesLeftBehind {
                    namespace: pod.namespace(),
                    controller: &owner.name,
                    spec,
                    places,
                }
            }
            _ => Self::Class(equivalence::class(pod)),
        }
    }
}
