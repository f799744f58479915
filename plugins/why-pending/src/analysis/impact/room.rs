//! Whether the replacement of a stopped pod finds a node.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use unstuck_core::Name;
use unstuck_scheduler::objects::{Pod, PodSpec};
use unstuck_scheduler::{SchedulingCycle, same};

use super::{Recovery, Requeued, Update, is_recreated, keys, owned_key};
use crate::analysis::simulation::{self, can_preempt};
use crate::analysis::{Context, coverage};

/// With more kinds of stranded pod than this, each is taken to compete with every pod that moves.
const KINDS: usize = 64;

/// Looks up whether pods find a node, in each simulation of a change.
pub(super) struct ReplacementCheck<'a, 's> {
    ends: &'a [Requeued<'s>; 2],
    landed: [HashSet<(Name, Name)>; 2],
    stranded: [HashSet<(Name, Name)>; 2],
    contested: HashSet<(Name, Name)>,
    most_preempted: usize,
    by_spec: HashMap<(Name, Arc<PodSpec>), Recovery>,
    landed_specs: [HashSet<&'a Arc<PodSpec>>; 2],
}

impl<'a, 's> ReplacementCheck<'a, 's> {
    pub fn new(ends: &'a [Requeued<'s>; 2], most_preempted: usize) -> Self {
        Self {
            ends,
            landed: ends.each_ref().map(|end| keys(end.bindings.iter().map(|it| &it.pod))),
            stranded: ends.each_ref().map(|end| keys(&end.stranded)),
            contested: keys(&ends.iter().flat_map(contested).collect_vec()),
            most_preempted,
            by_spec: HashMap::default(),
            landed_specs: ends
                .each_ref()
                .map(|end| end.bindings.iter().map(|it| &it.pod.spec).collect()),
        }
    }

    pub fn for_update(&self, updates: &[Update], pod: &Pod) -> Recovery {
        let own = updates.iter().filter(|it| it.rollout.old.iter().any(|old| same(old, pod)));
        if let Some(update) = own.clone().find(|it| it.replicas < it.rollout.old.len()) {
            return Recovery::ScaledDown { to_zero: update.replicas == 0 };
        }
        let mut new = own.flat_map(|update| &update.rollout.new).map(|pod| owned_key(pod));
        match new.any(|new| self.stranded.iter().any(|stranded| stranded.contains(&new))) {
            true => Recovery::MayLackRoom,
            false => Recovery::Yes,
        }
    }

    pub fn for_replacement(&mut self, pod: &Arc<Pod>, context: &Context) -> Recovery {
        let key = owned_key(pod);
        let is_in = |sets: &[HashSet<_>; 2]| sets.iter().filter(|set| set.contains(&key)).count();
        let recovery = match (is_in(&self.landed), is_in(&self.stranded)) {
            _ if self.contested.contains(&key) => Recovery::MayLackRoom,
            (2, _) => Recovery::Yes,
            (_, 2) => Recovery::LacksRoom,
            (1, 1) => Recovery::MayLackRoom,
            _ => {
                let class = (pod.namespace().clone(), pod.spec.clone());
                let ends = [0, 1].map(|index| (&self.ends[index], &self.landed_specs[index]));
                let most = self.most_preempted;
                self.by_spec.entry(class).or_insert_with(|| elsewhere(pod, ends, most)).clone()
            }
        };
        let is_sure = !self.ends[0].cluster.is_exhausted()
            && (recovery != Recovery::Yes || coverage::check(pod, context).is_complete());
        if is_sure { recovery } else { Recovery::MayLackRoom }
    }
}

/// For a pod that the scheduler spared in the simulation, but could take in place of another.
fn elsewhere(
    pod: &Arc<Pod>,
    ends: [(&Requeued, &HashSet<&Arc<PodSpec>>); 2],
    most_preempted: usize,
) -> Recovery {
    let next = simulation::replacement(pod, 0);
    let outcomes = ends.map(|(end, landed_specs)| {
        let cluster = end.cluster.without([pod]);
        let cycle = SchedulingCycle::new(&next, &cluster);
        // The victim that was chosen in its place may be a replica of it, and have found a node.
        let has_room = cycle.feasible().any(|info| *info.name() != pod.node)
            || landed_specs.contains(&next.spec);
        match has_room {
            true if most_preempted == 1 => Recovery::Yes,
            true => Recovery::MayLackRoom,
            false => Recovery::LacksRoom,
        }
    });
    let [one, other] = outcomes;
    if one == other { one } else { Recovery::MayLackRoom }
}

/// The pods that compete for room of which there is too little, so that their order decides.
fn contested(end: &Requeued) -> Vec<Arc<Pod>> {
    let landed = end.bindings.iter().map(|binding| &binding.pod).filter(|pod| is_recreated(pod));
    let by_node = landed.into_group_map_by(|pod| &pod.node);
    let stranded = end.stranded.iter().filter(|pod| is_recreated(pod));
    let kinds = stranded.into_group_map_by(|pod| (pod.namespace(), &pod.spec));
    if kinds.len() > KINDS {
        return by_node.into_values().chain(kinds.into_values()).flatten().cloned().collect();
    }
    let mut all = Vec::new();
    for pods in kinds.into_values() {
        let cycle = SchedulingCycle::new(pods[0], &end.cluster);
        let known = all.len();
        for (node, landed) in &by_node {
            let ahead = landed.iter().filter(|other| !can_preempt(other, pods[0])).collect_vec();
            let is_ahead = |other: &Pod| ahead.iter().any(|pod| same(pod, other));
            if end.cluster.node(node).is_some_and(|info| cycle.passes_without(info, is_ahead)) {
                all.extend(ahead.into_iter().copied().cloned());
            }
        }
        if all.len() > known {
            all.extend(pods.into_iter().cloned());
        }
    }
    all
}
