//! Where pods end up after others were stopped, with the victims of preemption queued in turn.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;

use unstuck_scheduler::objects::{NodeSelector, Pod};
use unstuck_scheduler::{Cluster, Resources};

use super::{is_recreated, may_be_replaced};
use crate::analysis::simulation::{Binding, ScoringStrategy, choose, place, replacement};
use crate::analysis::{Context, equivalence, owners};

/// A pod that was stopped stands for its replacement, under its own name.
pub struct Requeued<'s> {
    pub bindings: Vec<Binding>,
    pub stranded: Vec<Arc<Pod>>,
    pub cluster: Cluster<'s>,
    scoring: ScoringStrategy,
}

impl<'s> Requeued<'s> {
    pub fn new(cluster: Cluster<'s>, scoring: ScoringStrategy) -> Self {
        Self { bindings: Vec::new(), stranded: Vec::new(), cluster, scoring }
    }

    /// Places pods that are ahead in the queue, and keeps no record of them.
    pub fn place_earlier_pods(&mut self, waiting: &[Arc<Pod>]) {
        for pod in waiting.iter().sorted_by_key(|pod| Reverse(pod.priority())) {
            place(pod, &mut self.cluster, self.scoring);
        }
    }

    /// Places the `new` pods, and then the replacements of the `stopped` ones.
    pub fn run<'p>(
        &mut self,
        new: impl Iterator<Item = &'p Arc<Pod>>,
        stopped: &[Arc<Pod>],
        context: &Context,
    ) {
        // Small pods that go first leave the least room for large ones, so the two strategies differ most.
        let order = |pod: &&Arc<Pod>| {
            let requests = Resources::requested_by(&pod.spec, self.cluster.features);
            let sign = if self.scoring == ScoringStrategy::Default { 1 } else { -1 };
            // Replicas follow each other, so that what was counted for one serves the next.
            let workload =
                (pod.namespace().clone(), pod.metadata.controller().map(|it| it.name.clone()));
            (Reverse(pod.priority()), [sign * requests.cpu, sign * requests.memory], workload)
        };
        let (replaced, bare): (Vec<_>, Vec<_>) =
            stopped.iter().sorted_by_cached_key(order).partition(|pod| is_recreated(pod));
        let replaced = replaced.into_iter().filter(|pod| may_be_replaced(pod, context));
        let mut queue: VecDeque<_> =
            new.cloned().chain(replaced.map(|pod| unbound(pod, context))).collect();
        let (mut has_landed, mut is_unchanged) = (false, false);
        let mut preempted = HashSet::default();
        while let Some(pod) = queue.pop_front() {
            // Nothing has changed since the last one found no node.
            let is_hopeless = is_unchanged
                && self
                    .stranded
                    .last()
                    .is_some_and(|last| equivalence::class(last) == equivalence::class(&pod));
            let binding =
                if is_hopeless { None } else { place(&pod, &mut self.cluster, self.scoring) };
            is_unchanged = binding.is_none();
            match binding {
                Some(binding) => {
                    preempted.extend(binding.victims.iter().map(Arc::as_ptr));
                    let victims = binding.victims.iter().filter(|it| may_be_replaced(it, context));
                    queue.extend(victims.map(|victim| unbound(victim, context)));
                    has_landed = true;
                    self.bindings.push(binding);
                }
                None => self.stranded.push(pod),
            }
            // One that had to wait may have lacked only another pod, for its affinity or spread.
            if queue.is_empty() && std::mem::take(&mut has_landed) {
                is_unchanged = false;
                queue.extend(self.stranded.extract_if(.., |pod| {
                    !pod.spec.affinity.pod.is_empty()
                        || !pod.spec.topology_spread_constraints.is_empty()
                }));
            }
        }
        self.bindings.retain(|binding| !preempted.contains(&Arc::as_ptr(&binding.pod)));
        bare.into_iter().for_each(|pod| self.place_if_free(unbound(pod, context)));
    }

    /// For a pod that comes back only if someone creates it again, and so preempts nobody meanwhile.
    fn place_if_free(&mut self, pod: Arc<Pod>) {
        match choose(&pod, &self.cluster, self.scoring) {
            Some(choice) if choice.victims.is_empty() => {
                self.bindings.push(choice.bind(&pod, &mut self.cluster))
            }
            Some(choice) => self.bindings.push(choice.suppose(&pod)),
            None => self.stranded.push(pod),
        }
    }
}

fn unbound(pod: &Pod, context: &Context) -> Arc<Pod> {
    let mut fresh = replacement(pod, 0);
    fresh.metadata.name = pod.name().clone();
    // A template with a nodeName sends the new pod straight back.
    if owners::top(pod, context)
        .is_some_and(|top| top.template().spec()["nodeName"] == pod.node.as_str())
    {
        Arc::make_mut(&mut fresh.spec).affinity.node = Some(NodeSelector::only(&pod.node));
    }
    Arc::new(fresh)
}
