//! Follows a change through the scheduler's queue: who may have to preempt, whom, and who preempts
//! in turn.
//!
//! A pod that is stopped keeps its room for its grace period, while its replacement is in the queue
//! already. So a pod is taken not to preempt only if it fits with those pods still there.

use std::cmp::Reverse;
use std::hash::Hash;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use unstuck_core::Name;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::{
    Cluster, LEAST_SAMPLE, NodeInfo, Resources, SchedulingCycle, importance, same,
};

use super::recovery::may_be_replaced;
use super::victims::{BudgetCoverage, Preemptor, Victims};
use super::{Change, Update, in_bulk, keys, owned_key};
use crate::analysis::simulation::rollout::Rollout;
use crate::analysis::simulation::trial::{self, Contention};
use crate::analysis::simulation::{self, ScoringStrategy, can_preempt};
use crate::analysis::{Context, equivalence, owners};

/// With more kinds of pod to place, their orders are too many to go through. The queue is then
/// simulated under the default profile and under packing, with the lowest priorities first.
const KINDS: usize = 6;
/// On how many nodes room is sought among the pods of low priority, and for how many priorities.
const NODES: usize = 64;
const PRIORITIES: usize = 8;

/// What the replicas of one pod can preempt between them.
pub struct Preemptions {
    pub priority: i32,
    /// How often they can preempt.
    pub times: usize,
    /// How many pods go each time at most.
    most_each: usize,
    /// Empty if they can only preempt pods that do not exist yet.
    pub by_node: Vec<Vec<Arc<Pod>>>,
}

impl Preemptions {
    /// For each group that `groups` puts victims in, how many of its pods are taken at most.
    pub fn most_by<K: Eq + Hash>(&self, groups: impl Fn(&Pod) -> Vec<K>) -> Vec<(K, usize)> {
        let by_node =
            self.by_node.iter().flat_map(|pods| pods.iter().flat_map(|pod| groups(pod)).counts());
        let each = by_node.into_group_map().into_iter().map(|(group, counts)| {
            let on_worst_nodes: usize = counts.into_iter().k_largest(self.times).sum();
            (group, on_worst_nodes.min(self.times.saturating_mul(self.most_each)))
        });
        each.collect()
    }

    pub fn most(&self) -> usize {
        self.most_by(|_| vec![()]).first().map_or(0, |(_, most)| *most)
    }

    /// Whether the scheduler has no choice among the victims.
    pub fn is_one_way(&self) -> bool {
        match &self.by_node[..] {
            [] => true,
            [pods] => self.times == 1 && pods.len() == self.most_each,
            _ => false,
        }
    }
}

/// It adds to the change the rollouts that it lets go on.
pub fn follow(change: &mut Change, context: &Context) -> Vec<Preemptions> {
    let mut queue = Queue {
        cluster: change.cluster,
        lowest: context.bound_pods().lowest_priority.unwrap_or(i32::MAX),
        leaving: Vec::new(),
        groups: Vec::new(),
        unfollowed: Vec::new(),
        rivals: change.waiting.to_vec(),
        ends: None,
        context,
    };
    queue.add(change.placed.clone());
    change.updates.iter().for_each(|update| queue.add_update(update));
    queue.stop(&change.evicted, usize::MAX);
    queue.add_woken_pods(&change.opened, &mut change.updates);

    let mut all = Vec::new();
    while let Some(index) = queue.next() {
        if !queue.may_preempt(index, &change.updates) {
            continue;
        }
        let found = queue
            .in_bulk(index, &change.updates)
            .or_else(|| queue.preemptions(index, &change.updates));
        let Some(found) = found else { continue };
        let known = keys(&queue.leaving);
        let victims = found.by_node.iter().flatten().filter(|pod| !known.contains(&owned_key(pod)));
        queue.stop(&victims.cloned().collect_vec(), found.most());
        queue.add_woken_pods(&[], &mut change.updates);
        all.push(found);
    }
    all
}

/// The cluster once the groups have been placed without preemption, and the pods that found a node.
type End<'s> = (Cluster<'s>, HashSet<(Name, Name)>);

struct Queue<'a, 's, 'l> {
    cluster: &'a Cluster<'s>,
    /// The lowest priority of a pod that has a node.
    lowest: i32,
    /// The pods that may be stopped. They are still in `cluster`.
    leaving: Vec<Arc<Pod>>,
    /// The pods to place. Those of a group are replicas of each other.
    groups: Vec<Vec<Arc<Pod>>>,
    /// The groups that could preempt, and have not been looked at.
    unfollowed: Vec<usize>,
    /// The waiting pods that are in no group.
    rivals: Vec<Arc<Pod>>,
    /// With more than [`KINDS`] groups, one for each scoring strategy.
    ends: Option<[End<'s>; 2]>,
    context: &'a Context<'l>,
}

impl<'s> Queue<'_, 's, '_> {
    fn could_preempt(&self, pod: &Pod) -> bool {
        pod.priority() > self.lowest && pod.spec.preemption_policy != "Never"
    }

    fn add(&mut self, pods: Vec<Arc<Pod>>) {
        let mut places = HashMap::default();
        for pod in &pods {
            let controller = pod.metadata.controller().map(|owner| &owner.name);
            let index = *places
                .entry((pod.namespace(), controller, &pod.spec))
                .or_insert(self.groups.len());
            if index == self.groups.len() {
                self.groups.push(Vec::new());
                self.unfollowed.extend(self.could_preempt(pod).then_some(index));
            }
            self.groups[index].push(pod.clone());
        }
    }

    fn add_update(&mut self, update: &Update) {
        self.leaving.extend_from_slice(&update.rollout.old);
        self.add(update.rollout.new.clone());
    }

    /// Of the replicas of one pod, at most `most` are stopped.
    fn stop(&mut self, pods: &[Arc<Pod>], most: usize) {
        let mut counts = HashMap::default();
        let recreated =
            pods.iter().filter(|pod| may_be_replaced(pod, self.context)).filter(|pod| {
                let count = counts.entry((pod.namespace(), &pod.spec)).or_insert(0_usize);
                *count += 1;
                *count <= most
            });
        let replacements = recreated.map(|pod| Arc::new(simulation::replacement(pod, 0))).collect();
        self.add(replacements);
        self.leaving.extend(pods.iter().filter(|pod| pod.is_bound()).cloned());
    }

    /// Takes in the waiting pods that get a chance through the change, and would stop others with it.
    fn add_woken_pods(&mut self, opened: &[Name], updates: &mut Vec<Update>) {
        let cluster = self.cluster;
        let context = self.context;
        loop {
            let leaving = keys(&self.leaving);
            let nodes = self.leaving.iter().map(|pod| &pod.node).chain(opened).unique();
            let nodes = nodes.filter(|name| !cluster.is_drained(name));
            let nodes = nodes.filter_map(|name| cluster.node(name)).collect_vec();
            let is_rolling =
                |pod: &Pod| owners::top(pod, context).is_some_and(|it| it.is_rolling_out());
            // By priority, the CPU and memory that each of the nodes can come to have free.
            let mut rooms = HashMap::<_, Vec<_>>::default();
            let mut gains = |pod: &Pod| {
                let rank = (pod.priority(), pod.spec.preemption_policy.clone());
                let rooms = rooms.entry(rank).or_insert_with(|| {
                    let room = |info: &&NodeInfo| {
                        let staying = info.pods.iter().filter(|it| {
                            !can_preempt(pod, &it.pod) && !leaving.contains(&owned_key(&it.pod))
                        });
                        staying.fold(
                            [info.allocatable.cpu, info.allocatable.memory],
                            |[cpu, memory], it| {
                                [
                                    cpu.saturating_sub(it.holds.cpu).max(0),
                                    memory.saturating_sub(it.holds.memory).max(0),
                                ]
                            },
                        )
                    };
                    nodes.iter().map(room).collect()
                });
                let request = Resources::requested_by(&pod.spec, cluster.features);
                let roomy = nodes
                    .iter()
                    .zip(&*rooms)
                    .filter(|(_, [cpu, memory])| request.cpu <= *cpu && request.memory <= *memory);
                let nodes = roomy.map(|(info, _)| *info).collect_vec();
                if nodes.is_empty() {
                    return false;
                }
                let cycle = SchedulingCycle::new(pod, cluster);
                let is_lower = |other: &Pod| can_preempt(pod, other);
                // On a node with nobody to preempt, it stops others only by letting a rollout go on.
                let stops_any = |info: &NodeInfo| {
                    info.pods.iter().any(|it| is_lower(&it.pod)) || is_rolling(pod)
                };
                // What it does is not the change's doing if it can have a node already.
                let is_due = || {
                    let mut old = cluster
                        .with_room_for(pod, true)
                        .filter(|info| !opened.contains(info.name()));
                    old.any(|info| cycle.passes_by_preemption(info))
                };
                (nodes.len() <= NODES || cycle.open_nodes().is_any)
                    && nodes.iter().take_while(|_| context.has_budget(cluster)).any(|info| {
                        stops_any(info)
                            && cycle.passes_without(info, |it| {
                                is_lower(it) || leaving.contains(&owned_key(it))
                            })
                            && (opened.contains(info.name()) || !cycle.passes_by_preemption(info))
                    })
                    && !is_due()
            };
            let mut by_class = HashMap::default();
            let rivals = std::mem::take(&mut self.rivals);
            let (woken, rest): (Vec<_>, Vec<_>) = rivals.iter().partition(|pod| {
                !nodes.is_empty()
                    && *by_class.entry(equivalence::class(pod)).or_insert_with(|| {
                        (self.could_preempt(pod) || is_rolling(pod)) && gains(pod)
                    })
            });
            self.rivals = rest.into_iter().cloned().collect();
            self.add(woken.iter().copied().cloned().collect());
            let known = updates.len();
            for pod in woken.into_iter().filter(|pod| is_rolling(pod)) {
                if !updates.iter().any(|update| update.covers(pod, context)) {
                    updates.extend(Update::under_way(pod, None, context));
                }
            }
            if updates.len() == known {
                return;
            }
            updates[known..].iter().for_each(|update| self.add_update(update));
        }
    }

    /// The highest priority first, as a victim's is below that of its preemptor.
    fn next(&mut self) -> Option<usize> {
        let priority = |index: &&usize| Reverse(self.groups[**index][0].priority());
        let position = self.unfollowed.iter().position_min_by_key(priority)?;
        self.context.has_budget(self.cluster).then(|| self.unfollowed.remove(position))
    }

    /// False if the group finds its nodes without preemption, or would find none with it.
    fn may_preempt(&mut self, index: usize, updates: &[Update]) -> bool {
        if self.groups.len() > KINDS && self.ends.is_none() {
            self.ends = Some(simulation::under_both(self.cluster, |scoring| {
                self.simulate(scoring, updates)
            }));
        }
        let group = &self.groups[index];
        let was_placed =
            |(_, placed): &End| group.iter().all(|pod| placed.contains(&owned_key(pod)));
        self.ends.as_ref().is_none_or(|ends| {
            !ends.iter().all(was_placed)
                && SchedulingCycle::new(&group[0], self.cluster).open_nodes().is_any
        })
    }

    /// Follows the group together with all others of its priority, if those are very many.
    fn in_bulk(&mut self, index: usize, updates: &[Update]) -> Option<Preemptions> {
        let (priority, nodes) = (self.groups[index][0].priority(), self.cluster.nodes().len());
        let is_many = |kinds: usize| kinds > KINDS && kinds * nodes >= in_bulk::FROM;
        let mut equals = self.unfollowed.clone();
        equals.retain(|other| self.groups[*other][0].priority() == priority);
        if !is_many(equals.len()) {
            return None;
        }
        equals.retain(|other| self.may_preempt(*other, updates));
        self.unfollowed.retain(|other| self.groups[*other][0].priority() != priority);
        if !is_many(equals.len()) {
            self.unfollowed.extend(equals);
            return None;
        }
        let groups = equals.into_iter().chain([index]).map(|index| &self.groups[index]);
        let by_node =
            in_bulk::victims(groups.clone().map(|group| &group[0]), priority, self.cluster);
        let higher =
            self.groups.iter().flatten().chain(&self.rivals).filter(|it| it.priority() > priority);
        Some(Preemptions {
            priority,
            times: groups.map(Vec::len).sum::<usize>() + higher.count(),
            most_each: by_node.iter().map(Vec::len).max().unwrap_or(0),
            by_node,
        })
    }

    fn preemptions(&self, index: usize, updates: &[Update]) -> Option<Preemptions> {
        let group = &self.groups[index];
        let context = self.context;
        let pod = &group[0];
        let leaving = keys(&self.leaving);
        let is_leaving =
            |pod: &Pod| leaving.contains(&owned_key(pod)) || pod.metadata.is_terminating();
        let cycle = SchedulingCycle::new(pod, self.cluster);
        let among_any = Preemptor { cycle: &cycle, others: group, is_leaving: &is_leaving };
        if leaving.is_empty() && !self.cluster.nodes().iter().any(|info| among_any.reaches(info)) {
            return None;
        }
        let update = updates.iter().find(|it| it.is_in_place && it.covers(pod, context));
        let same_names = self.leaving.iter().filter(|old| group.iter().any(|new| same(old, new)));
        let cluster =
            self.cluster.without(same_names.chain(update.iter().flat_map(|it| &it.rollout.old)));
        let others = self.contenders(index);
        let is_rolled_out = update.is_none_or(|update| self.rolls_out(&update.rollout));
        if is_rolled_out && self.all_fit(group, &cluster, &others, &[]) {
            return None;
        }

        let arriving = others.iter().chain(&group[1..]).cloned().collect_vec();
        let preemptor = Preemptor { cycle: &cycle, others: &arriving, is_leaving: &is_leaving };
        let nodes = self.cluster.nodes().iter().take_while(|_| context.has_budget(self.cluster));
        let mut found = nodes.filter_map(|info| preemptor.victims_on(info)).collect_vec();
        let is_still = |victims: &Victims| {
            let mut node_pods =
                self.cluster.node(&victims.node).into_iter().flat_map(|it| &it.pods);
            !victims.has_uneven_tie && !node_pods.any(|pod_info| is_leaving(&pod_info.pod))
        };
        if arriving.is_empty()
            && self.leaving.is_empty()
            && found.iter().all(is_still)
            && let Some(exact) = exactly(&cycle, &found)
        {
            return Some(exact);
        }
        if is_rolled_out {
            self.keep_cheapest(&mut found, group, &cluster, &others);
        }
        let most_each = found.iter().map(|victims| victims.most).max().unwrap_or(0);
        let by_node = found.into_iter().map(|victims| victims.pods).collect();
        // A pod of higher priority can take the room of the victims, and then others have to go.
        let higher_priority = others.iter().filter(|other| other.priority() > pod.priority());
        let times = group.len() + higher_priority.count();
        Some(Preemptions { priority: pod.priority(), times, most_each, by_node })
    }

    /// The pods outside a group that could take room which it can use.
    fn contenders(&self, index: usize) -> Vec<Arc<Pod>> {
        let others = self.groups.iter().enumerate().filter(|(other, _)| *other != index);
        let others = others.flat_map(|(_, pods)| pods).chain(&self.rivals).cloned().collect_vec();
        let pod = &self.groups[index][0];
        let emptied = self.cluster.without(&self.leaving);
        // A pod takes its room back from one that it can preempt, but may preempt another for that.
        let contentions = [pod.clone(), without_preemption(pod)]
            .map(|pod| Contention::new(&[pod], &emptied, &others, self.context));
        contentions
            .iter()
            .flat_map(Contention::contenders)
            .unique_by(|pod| Arc::as_ptr(pod))
            .cloned()
            .collect()
    }

    /// Whether the group is sure of its nodes without preemption, were the pods `gone` not there.
    fn all_fit(
        &self,
        group: &[Arc<Pod>],
        cluster: &Cluster,
        others: &[Arc<Pod>],
        gone: &[Arc<Pod>],
    ) -> bool {
        let pods = group.iter().map(|pod| without_preemption(pod)).collect_vec();
        let Some(ends) = &self.ends else {
            let outcome = trial::run(&pods, &cluster.without(gone), others, self.context);
            return outcome.is_some_and(|outcome| outcome.doubt.is_none());
        };
        ends.iter().zip(ScoringStrategy::BOTH).all(|((end, _), scoring)| {
            let mut end = end.without(gone);
            pods.iter().all(|pod| simulation::place(pod, &mut end, scoring).is_some())
        })
    }

    fn rolls_out(&self, Rollout { old, new, limits }: &Rollout) -> bool {
        let new = new.iter().map(|pod| without_preemption(pod)).collect();
        let rollout = Rollout { old: old.clone(), new, limits: *limits };
        ScoringStrategy::BOTH
            .iter()
            .all(|scoring| rollout.run(self.cluster, *scoring).stuck.is_empty())
    }

    fn simulate(&self, scoring: ScoringStrategy, updates: &[Update]) -> End<'s> {
        let pods = self.groups.iter().flatten().sorted_by_key(|pod| pod.priority()).collect_vec();
        let names = keys(pods.iter().copied());
        let same_names = self.leaving.iter().filter(|old| names.contains(&owned_key(old)));
        let in_place = updates.iter().filter(|it| it.is_in_place).flat_map(|it| &it.rollout.old);
        let mut cluster = self.cluster.without(same_names.chain(in_place));
        let mut refused = None;
        let mut place = |pod: &Pod| {
            // Nothing has changed since one like it found no node.
            let class =
                Some((pod.namespace().clone(), pod.metadata.labels.clone(), pod.spec.clone()));
            let is_placed = (class != refused
                || !pod.spec.volumes.is_empty()
                || !pod.spec.resource_claims.is_empty())
                && simulation::place(&without_preemption(pod), &mut cluster, scoring).is_some();
            refused = class.filter(|_| !is_placed);
            is_placed
        };
        for rival in &self.rivals {
            place(rival);
        }
        let placed = keys(pods.into_iter().filter(|pod| place(pod)));
        (cluster, placed)
    }

    /// The scheduler chooses victims that no budget protects, and then those of the lowest priority.
    /// If the whole group finds its room among such pods, it takes no others.
    fn keep_cheapest(
        &self,
        found: &mut Vec<Victims>,
        group: &[Arc<Pod>],
        cluster: &Cluster,
        others: &[Arc<Pod>],
    ) {
        let cover = |pod: &Pod| BudgetCoverage::for_pod(pod, cluster);
        let priorities = found.iter().flat_map(|victims| &victims.pods).map(|pod| pod.priority());
        let mut priorities = priorities.sorted().dedup().collect_vec();
        // Among many nodes it compares a sample, which it only extends past budgets.
        let spare = if found.len() > LEAST_SAMPLE { 1 } else { PRIORITIES };
        priorities.drain(..priorities.len().saturating_sub(spare));
        let highest = priorities.into_iter().find(|highest| {
            let is_cheap =
                |pod: &&Arc<Pod>| pod.priority() <= *highest && cover(pod) == BudgetCoverage::None;
            let nodes =
                found.iter().filter(|victims| victims.pods.iter().any(|pod| is_cheap(&pod)));
            let gone = nodes.take(NODES).flat_map(|victims| victims.pods.iter().filter(is_cheap));
            self.all_fit(group, cluster, others, &gone.cloned().collect_vec())
        });
        let Some(highest) = highest else { return };
        found.retain_mut(|Victims { pods, .. }| {
            pods.retain(|pod| {
                pod.priority() <= highest && cover(pod) != BudgetCoverage::Forbidding
            });
            !pods.is_empty()
        });
    }
}

/// The scheduler's own choices, for one pod in a cluster where nothing else moves.
fn exactly(cycle: &SchedulingCycle, found: &[Victims]) -> Option<Preemptions> {
    let preemption = cycle.preemption().filter(|preemption| !preemption.sampled)?;
    let mut by_node = Vec::new();
    let mut most_each = 0;
    for candidate in cycle.candidates_on(&preemption.tied).chain([preemption.best]) {
        let (_, victims) = simulation::preempt(cycle.pod, cycle.cluster, candidate)?;
        let is_equal = |pod: &&Arc<Pod>| {
            victims.iter().any(|it| it.node == pod.node && importance(it) == importance(pod))
        };
        let equals = found.iter().flat_map(|victims| &victims.pods).filter(is_equal);
        most_each = most_each.max(victims.len());
        by_node
            .push(victims.iter().chain(equals).unique_by(|pod| owned_key(pod)).cloned().collect());
    }
    Some(Preemptions { priority: cycle.pod.priority(), times: 1, most_each, by_node })
}

fn without_preemption(pod: &Pod) -> Arc<Pod> {
    let mut pod = pod.clone();
    Arc::make_mut(&mut pod.spec).preemption_policy = "Never".into();
    Arc::new(pod)
}
