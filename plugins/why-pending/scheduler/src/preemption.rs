//! DefaultPreemption: on which node pods of lower priority would make way.

use std::sync::Arc;

use itertools::Itertools;

use crate::objects::Pod;
use crate::room::Free;
use crate::victims::{self, Cost};
use crate::{
    Candidate, NodeInfo, NodeObstacle, NodeSet, OnNodes, Reason, Resources, SchedulingCycle,
    importance,
};

/// The scheduler compares at least this many candidates, or a tenth of the nodes that it tries.
pub const LEAST_SAMPLE: usize = 100;

#[derive(Debug)]
pub struct Preemption {
    pub best: Candidate,
    /// Spared pods that rank the same as a victim there, and so could be taken in its place.
    pub equals: Vec<Arc<Pod>>,
    /// The other nodes that are just as good. The scheduler picks among them at random.
    pub tied: NodeSet,
    /// Whether there are so many candidates that it compares only a random part of them.
    pub sampled: bool,
}

impl SchedulingCycle<'_> {
    /// The victims on each of the nodes that tie in a preemption of this cycle.
    pub fn candidates_on(&self, tied: &NodeSet) -> impl Iterator<Item = Candidate> {
        tied.iter(self.cluster).filter_map(|info| Some(victims::by_filters(self, info).ok()?.0))
    }
}

#[derive(Debug)]
pub enum NoPreemption {
    Never,
    /// The pod has preempted already, and these victims are still terminating.
    Awaiting(Vec<Arc<Pod>>),
    /// What stands in the way on each of the cluster's nodes, in the order of their first nodes.
    Obstacles(Vec<OnNodes<NodeObstacle>>),
}

impl NoPreemption {
    /// The first reason that is an error, or may be, on a node without its pods of lower priority.
    pub fn interruption(&self) -> Option<&Reason> {
        let Self::Obstacles(obstacles) = self else { return None };
        obstacles.iter().find_map(|obstacle| match &obstacle.value {
            NodeObstacle::StillFails(reasons) => reasons.iter().find(|it| it.interrupts()),
            _ => None,
        })
    }
}

/// Among which candidates the best is sought.
#[derive(PartialEq)]
pub(crate) enum Scope {
    All,
    /// The first ones, as many as the scheduler compares.
    Sample,
}

/// `reasons` has an entry for each of the cycle's classes of nodes.
pub(crate) fn attempt(
    cycle: &SchedulingCycle,
    reasons: &[OnNodes<Vec<Reason>>],
    scope: Scope,
) -> Result<Preemption, NoPreemption> {
    let SchedulingCycle { pod, cluster, .. } = *cycle;
    if pod.spec.preemption_policy == "Never" {
        return Err(NoPreemption::Never);
    }
    let class_of = &cycle.classified().class_of;
    let is_resolvable =
        |it: &OnNodes<Vec<Reason>>| it.value.iter().all(|it| it.is_resolvable(cluster.features));
    let resolvable = reasons.iter().map(is_resolvable).collect_vec();
    let nominated = cluster.nodes().find(&pod.nominated_node);
    let nominated = nominated.filter(|(position, _)| resolvable[class_of[*position] as usize]);
    let node_pods = nominated.iter().flat_map(|(_, info)| &info.pods).map(|pod_info| &pod_info.pod);
    let leaving = node_pods
        .filter(|p| p.priority() < pod.priority() && p.preempted && p.metadata.is_terminating());
    let leaving = leaving.cloned().collect_vec();
    if !leaving.is_empty() {
        return Err(NoPreemption::Awaiting(leaving));
    }

    let tried = reasons.iter().zip(&resolvable).filter(|(_, is_resolvable)| **is_resolvable);
    let sample = LEAST_SAMPLE.max(tried.map(|(it, _)| it.nodes.len()).sum::<usize>() / 10);
    let mut trial = Trial::new(cycle);
    let (mut candidates, mut least, mut tied) = (0, None, Vec::new());
    for position in class_of.iter().positions(|class| resolvable[*class as usize]) {
        let Some(cost) = trial.run(position) else { continue };
        if least.is_none_or(|least| cost < least) {
            least = Some(cost);
            tied.clear();
        }
        tied.extend((least == Some(cost)).then_some(position as u32));
        candidates += 1;
        if scope == Scope::Sample && candidates > sample {
            break;
        }
    }
    let first = tied.first().map(|position| cluster.nodes().at(*position as usize));
    let Some(Ok((best, _))) = first.map(|info| victims::by_filters(cycle, info)) else {
        let passed_over =
            reasons.iter().zip(resolvable).filter(|(_, is_resolvable)| !is_resolvable);
        let passed_over = passed_over.map(|(it, _)| (it.nodes.clone(), NodeObstacle::Unresolvable));
        let met = trial.obstacles.into_iter().map(|(nodes, it)| (NodeSet::new(nodes), it));
        let all = met.chain(passed_over).map(|(nodes, value)| OnNodes { nodes, value });
        return Err(NoPreemption::Obstacles(all.collect()));
    };
    Ok(Preemption {
        equals: equals(cycle, &best),
        best,
        tied: NodeSet::new(tied.split_off(1)),
        sampled: candidates > sample,
    })
}

/// Tries nodes without their pods of lower priority. Of those in one class that then lack the same
/// resources, only the first goes through the filters.
struct Trial<'t, 'a> {
    cycle: &'t SchedulingCycle<'a>,
    /// `None` if the pod requests more than CPU and memory.
    needed: Option<Free>,
    /// By class and by what is lacking. An error is an index of `obstacles`.
    known: Vec<[Option<Result<(), usize>>; Free::SETS]>,
    obstacles: Vec<(Vec<u32>, NodeObstacle)>,
    without_victims: Option<usize>,
    /// The cost on the last candidate, which the next shares if its pods and its room are alike.
    last: Option<((*const (), Free), Cost)>,
}

impl<'t, 'a> Trial<'t, 'a> {
    fn new(cycle: &'t SchedulingCycle<'a>) -> Self {
        let request = Resources::requested_by(&cycle.pod.spec, cycle.cluster.features);
        let needed = request.others().next().is_none().then(|| Free::taken_by(&request));
        let known = vec![Default::default(); cycle.classes().len()];
        Self { cycle, needed, known, obstacles: Vec::new(), without_victims: None, last: None }
    }

    /// Notes the node's obstacle if it is no candidate.
    fn run(&mut self, position: usize) -> Option<Cost> {
        let outcome = self.outcome(position);
        outcome.map_err(|index| self.obstacles[index].0.push(position as u32)).ok()
    }

    fn outcome(&mut self, position: usize) -> Result<Cost, usize> {
        let (cycle, classes) = (self.cycle, self.cycle.classified());
        let (nodes, priority) = (cycle.cluster.nodes(), cycle.pod.priority());
        let room = nodes.room_at(position);
        if !room.has_pod_below(priority) {
            let index = self.without_victims.unwrap_or_else(|| self.add(NodeObstacle::NoVictims));
            return Err(*self.without_victims.insert(index));
        }
        let info = nodes.at(position);
        let Some(needed) = self.needed.filter(|_| !classes.is_apart[position]) else {
            return self.by_filters(info);
        };
        let freed = room.taken_below(priority).unwrap_or_else(|| {
            let lower = info.pods.iter().filter(|it| it.priority < priority);
            lower.fold(Free::default(), |sum, it| sum.plus(Free::taken_by(&it.holds)))
        });
        let free = classes.free[position].plus(freed);
        let (class, lacks) = (classes.class_of[position] as usize, free.lacks(needed) as usize);
        let known = self.known[class][lacks].unwrap_or_else(|| self.by_filters(info).map(drop));
        self.known[class][lacks] = Some(known);
        known?;
        cycle.cluster.spend(1);
        let queue = victims::queue(info, freed.pods(), priority, cycle.cluster);
        let state = (Arc::as_ptr(&queue.profile), free);
        let known = self.last.filter(|(last, _)| *last == state);
        let last =
            known.unwrap_or_else(|| (state, victims::by_room(queue, free, needed, cycle.cluster)));
        Ok(self.last.insert(last).1)
    }

    fn by_filters(&mut self, info: &NodeInfo) -> Result<Cost, usize> {
        victims::by_filters(self.cycle, info).map(|(_, cost)| cost).map_err(|it| self.add(it))
    }

    fn add(&mut self, obstacle: NodeObstacle) -> usize {
        self.obstacles.push((Vec::new(), obstacle));
        self.obstacles.len() - 1
    }
}

fn equals(cycle: &SchedulingCycle, Candidate { node, victims, .. }: &Candidate) -> Vec<Arc<Pod>> {
    let node_pods = cycle.cluster.node(node).into_iter().flat_map(|info| &info.pods);
    let is_equal = |pod: &&Arc<Pod>| {
        victims.iter().all(|victim| !Arc::ptr_eq(victim, pod))
            && victims.iter().any(|victim| importance(victim) == importance(pod))
    };
    let equals = node_pods.map(|pod_info| &pod_info.pod).filter(is_equal);
    equals.cloned().sorted_by_key(|pod| importance(pod)).collect()
}
