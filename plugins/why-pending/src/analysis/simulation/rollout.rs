//! A controller's rollout, simulated to its end. Every pod that gets a node is taken to become ready.

use std::collections::VecDeque;
use std::sync::Arc;

use itertools::Itertools;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::plugins::node_affinity;
use unstuck_scheduler::{Cluster, same};

use super::{Binding, ScoringStrategy, place};
use crate::kinds::{Controller, RolloutLimits, owned_by};

type Place<'a> = &'a mut dyn FnMut(&Pod, &mut Cluster, ScoringStrategy) -> Option<Binding>;

#[derive(Clone)]
pub struct Rollout {
    pub old: Vec<Arc<Pod>>,
    pub new: Vec<Arc<Pod>>,
    pub limits: RolloutLimits,
}

pub struct Run<'s> {
    pub bindings: Vec<Binding>,
    /// The new pods that get no node. The first is the one that the rollout stops at.
    pub stuck: Vec<Arc<Pod>>,
    /// The old pods that are never stopped.
    pub kept: Vec<Arc<Pod>>,
    /// The state at the end.
    pub cluster: Cluster<'s>,
}

impl Run<'_> {
    /// Whether nothing but the old pods keeps the new ones from their nodes.
    pub fn is_deadlocked(&self) -> bool {
        let mut cluster = self.cluster.without(&self.kept);
        self.kept.iter().any(|pod| pod.is_bound())
            && self
                .stuck
                .iter()
                .all(|pod| place(pod, &mut cluster, ScoringStrategy::Packing).is_some())
    }
}

impl Rollout {
    /// The `scoring` also decides from which end the controller picks old pods.
    pub fn run<'s>(&self, cluster: &Cluster<'s>, scoring: ScoringStrategy) -> Run<'s> {
        self.run_with(cluster, scoring, &mut place)
    }

    /// The same, with another way to place each pod.
    pub fn run_with<'s>(
        &self,
        cluster: &Cluster<'s>,
        scoring: ScoringStrategy,
        place: Place,
    ) -> Run<'s> {
        let mut old = self.old.clone();
        if scoring != ScoringStrategy::Default {
            old.reverse();
        }
        old.sort_by_key(|pod| (pod.is_bound(), pod.ready));
        let run =
            Run { bindings: Vec::new(), stuck: Vec::new(), kept: old, cluster: cluster.clone() };
        match self.new.first().is_some_and(|pod| owned_by(pod, Controller::rolls_pod_by_pod)) {
            true => self.in_pairs(run, scoring, place),
            false => self.by_count(run, scoring, place),
        }
    }

    /// A Deployment stops an old pod whenever enough others are available.
    fn by_count<'s>(&self, mut run: Run<'s>, scoring: ScoringStrategy, place: Place) -> Run<'s> {
        let mut old = VecDeque::from(std::mem::take(&mut run.kept));
        let (desired, batch) = (self.new.len(), self.limits.batch);
        let floor = desired.saturating_sub(self.limits.unavailable);
        for pod in &self.new {
            while old.len() + run.bindings.len() / batch * batch > floor
                && let Some(gone) = old.pop_front()
            {
                run.cluster.remove_pod(&gone);
            }
            let Some(binding) = place(pod, &mut run.cluster, scoring) else { break };
            run.bindings.push(binding);
        }
        run.stuck = self.new[run.bindings.len()..].to_vec();
        if run.stuck.is_empty() {
            old.drain(..).for_each(|gone| run.cluster.remove_pod(&gone));
        }
        Run { kept: old.into(), ..run }
    }

    /// A StatefulSet or DaemonSet replaces each pod with its namesake, or with one on its node.
    fn in_pairs<'s>(&self, mut run: Run<'s>, scoring: ScoringStrategy, place: Place) -> Run<'s> {
        let mut old = std::mem::take(&mut run.kept);
        let pairs = self.new.iter().map(|new| {
            let nodes = if owned_by(new, Controller::is_per_node) {
                node_affinity::named_nodes(&new.spec)
            } else {
                None
            };
            let partner = old.iter().position(|old| {
                nodes.as_ref().map_or(same(old, new), |nodes| nodes.contains(&old.node))
            });
            (new, partner.map(|index| old.swap_remove(index)))
        });
        let pairs = pairs.collect_vec();
        run.cluster = run.cluster.without(&old);
        for (new, partner) in pairs {
            let (before, after) =
                if self.limits.surge == 0 { (partner, None) } else { (None, partner) };
            before.inspect(|gone| run.cluster.remove_pod(gone));
            match place(new, &mut run.cluster, scoring) {
                Some(binding) => {
                    after.inspect(|gone| run.cluster.remove_pod(gone));
                    run.bindings.push(binding);
                }
                None => {
                    run.stuck.push(new.clone());
                    run.kept.extend(after);
                }
            }
        }
        run
    }
}
