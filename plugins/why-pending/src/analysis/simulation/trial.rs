//! Proves that pods get nodes, whichever way scoring and the order of the queue fall.
//!
//! Three arguments are tried, the cheapest first. The pods fit even with every rival on every node
//! that it could take. Or there is room for as many more of them as the rivals could displace. Or
//! every order of play has been walked through. If none holds, the outcome is in doubt.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::snapshot::Snapshot;
use unstuck_scheduler::objects::{Pod, ResourceSlice};
use unstuck_scheduler::plugins::dynamic_resources::uses_devices;
use unstuck_scheduler::plugins::inter_pod_affinity::picks;
use unstuck_scheduler::plugins::{node_affinity, volume_binding};
use unstuck_scheduler::{
    Cluster, LEAST_SAMPLE, NodeInfo, Placement, Reason, Resources, SchedulingCycle,
};

use super::placing::preempt;
use super::{ScoringStrategy, can_preempt, key, names, place, replacement};
use crate::analysis::node_fit::ranking::Distance;
use crate::analysis::{Context, claims, equivalence};

/// How many states the walk through every order may visit.
const STATES: usize = 400;
/// With more kinds of contender than this, it is not begun.
const KINDS: usize = 16;
/// How many more copies of a pod the second argument may place.
const COPIES: i64 = 200;
/// How many equally good preemptions are followed to their end.
const TIES: usize = 20;
/// A rival with room on more nodes than this is taken to reach them all.
const REACHED: usize = 256;

pub struct Outcome {
    /// Where the first pod can go, were it alone. Scoring chooses among these.
    pub lands_on: Vec<Name>,
    /// Those that score best. Empty where other pods or sampling leave that open.
    pub preferred: Vec<Name>,
    /// The waiting pods that could get in the way.
    pub contenders: Vec<Arc<Pod>>,
    /// Why it is not certain that every pod gets a node.
    pub doubt: Option<String>,
}

/// `pods` are replicas of each other. `None` means that the first would not be placed at all.
pub fn run(
    pods: &[Arc<Pod>],
    cluster: &Cluster,
    rivals: &[Arc<Pod>],
    context: &Context,
) -> Option<Outcome> {
    if !context.has_budget(cluster) {
        return None;
    }
    let first = pods.first()?;
    let cycle = SchedulingCycle::new(first, cluster);
    let mut preferred = Vec::new();
    let lands_on = match cycle.placement() {
        Placement::Fits(nodes) => {
            if (2..=LEAST_SAMPLE).contains(&nodes.len()) {
                let scores =
                    cycle.score(nodes.iter().filter_map(|name| cluster.node(name)).collect());
                preferred.extend(scores.best().into_iter().map(|index| nodes[index].clone()));
            }
            nodes
        }
        Placement::Preempts(preemption) => {
            let candidates = [preemption.best]
                .into_iter()
                .chain(cycle.candidates_on(&preemption.tied).take(TIES));
            let ends = candidates.map(|candidate| preempt(first, cluster, candidate));
            let nodes: Vec<_> = ends.map(|end| Some(end?.0)).collect::<Option<_>>()?;
            nodes.into_iter().unique().collect()
        }
        Placement::None => return None,
    };
    let contention = Contention::new(pods, cluster, rivals, context);
    let trial = Trial { pods, cluster, contention: &contention, context };
    let contenders = contention.contenders().cloned().collect_vec();
    let doubt = match trial.is_certain(lands_on.len()) {
        true => None,
        false => Some(match placed(pods, cluster, context) {
            _ if !context.has_budget(cluster) => "The simulation was cut short.".into(),
            count if count < pods.len() => {
                format!("That makes room for only {count} of the {} pods.", pods.len())
            }
            _ if contenders.is_empty() => {
                "Whether all the pods get a node depends on where the first ones land.".into()
            }
            _ => format!("But {} could take the room first.", names(&contenders, cluster.snapshot)),
        }),
    };
    preferred.retain(|_| contenders.is_empty());
    Some(Outcome { lands_on, preferred, contenders, doubt })
}

/// How many of the pods get a node, one after the other.
fn placed(pods: &[Arc<Pod>], cluster: &Cluster, context: &Context) -> usize {
    let mut cluster = cluster.clone();
    pods.iter()
        .take_while(|pod| {
            context.has_budget(&cluster)
                && place(pod, &mut cluster, ScoringStrategy::Default).is_some()
        })
        .count()
}

/// The waiting pods that could get in the way of some pods.
pub struct Contention {
    /// Each with the nodes that it might take.
    contenders: Vec<(Arc<Pod>, Arc<[Name]>)>,
    /// Whether one of them has an effect beyond the room that it takes.
    pub interacts: bool,
}

impl Contention {
    pub fn new(
        pods: &[Arc<Pod>],
        cluster: &Cluster,
        rivals: &[Arc<Pod>],
        context: &Context,
    ) -> Self {
        let mut contention = Self { contenders: Vec::new(), interacts: false };
        let Some(pod) = pods.first() else { return contention };
        let cycle = SchedulingCycle::new(pod, cluster);
        let is_of_use = |info: &NodeInfo| {
            cycle.all_reasons(info).iter().all(|reason| {
                Distance::from_reason(reason) == Distance::Occupied
                    || matches!(reason, Reason::PodAffinity(_))
            })
        };
        let own: HashSet<_> = pods.iter().map(|pod| key(pod)).collect();
        let models = pods.iter().unique_by(|pod| equivalence::class(pod)).collect_vec();
        let mut of_use = HashMap::default();
        // Many rivals reach the same nodes.
        let mut lists = HashMap::<_, Arc<[Name]>>::default();
        let mut contends = |rival: &Pod| {
            cluster.spend(3 * models.len());
            let interacts = || models.iter().any(|pod| interact(pod, rival, cluster));
            // The pod takes its room back from a rival that it can preempt.
            if can_preempt(pod, rival) && !interacts() {
                return None;
            }
            let nodes =
                reach(non_preempting_rival(rival, pod).as_ref().unwrap_or(rival), cluster, context);
            let interacts = !nodes.is_empty() && interacts();
            let overlaps = nodes
                .iter()
                .any(|info| *of_use.entry(info.name()).or_insert_with(|| is_of_use(info)));
            (overlaps || interacts).then(|| {
                let addresses = nodes.iter().map(|info| Arc::as_ptr(info)).collect_vec();
                let names = || nodes.iter().map(|info| info.name().clone()).collect();
                (interacts, Arc::clone(lists.entry(addresses).or_insert_with(names)))
            })
        };
        let mut by_class = HashMap::default();
        cluster.spend(3 * rivals.len());
        for rival in rivals.iter().filter(|rival| !own.contains(&key(rival))) {
            let known =
                by_class.entry(equivalence::class(rival)).or_insert_with(|| contends(rival));
            if let Some((interacts, nodes)) = known {
                contention.interacts |= *interacts;
                contention.contenders.push((rival.clone(), nodes.clone()));
            }
        }
        contention
    }

    pub fn contenders(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.contenders.iter().map(|(pod, _)| pod)
    }

    /// The cluster with every contender on every node that it might take, until they alone leave
    /// `pod` no room there. `None` if that leaves it none anywhere, or the search has reached its bound.
    pub fn with_all_contenders<'s>(
        &self,
        pod: &Pod,
        cluster: &Cluster<'s>,
        context: &Context,
    ) -> Option<Cluster<'s>> {
        let mut crowded = cluster.clone();
        let ours = Resources::requested_by(&pod.spec, cluster.features);
        let mut full = HashSet::default();
        // A contender that only takes room does no harm where there is none for the pod.
        let roomy = (!self.interacts).then(|| {
            cluster.with_room_for(pod, true).map(|info| info.name()).collect::<HashSet<_>>()
        });
        if roomy.as_ref().is_some_and(|roomy| self.fills(roomy, &ours, cluster)) {
            return None;
        }
        let mut exhausted = HashSet::default();
        for (rival, nodes) in &self.contenders {
            if !context.has_budget(cluster) {
                return None;
            }
            if exhausted.contains(&Arc::as_ptr(nodes)) {
                continue;
            }
            cluster.spend(nodes.len() / 4);
            for node in nodes.iter() {
                if roomy.as_ref().is_some_and(|roomy| !roomy.contains(node)) {
                    full.insert(node);
                }
                if full.contains(node) {
                    continue;
                }
                crowded.assume(rival, node);
                let (before, after) = cluster.node(node).zip(crowded.node(node))?;
                if ours.iter().any(|(resource, needed)| {
                    let added = after.used.get(resource).saturating_sub(before.used.get(resource));
                    added.saturating_add(needed) > after.allocatable.get(resource)
                }) {
                    full.insert(node);
                }
            }
            if nodes.iter().all(|node| full.contains(node)) {
                exhausted.insert(Arc::as_ptr(nodes));
            }
        }
        Some(crowded)
    }

    /// Whether the contenders alone leave no room for a request on any of the nodes, going by their sums.
    fn fills(&self, nodes: &HashSet<&Name>, request: &Resources, cluster: &Cluster) -> bool {
        let by_reach = self.contenders.iter().into_group_map_by(|(_, reach)| Arc::as_ptr(reach));
        let mut loads = HashMap::<_, [i64; 2]>::default();
        for rivals in by_reach.values() {
            let each = rivals
                .iter()
                .map(|(rival, _)| Resources::requested_by(&rival.spec, cluster.features));
            let sum = each.fold([0_i64; 2], |[cpu, memory], it| {
                [cpu.saturating_add(it.cpu), memory.saturating_add(it.memory)]
            });
            for node in rivals[0].1.iter() {
                let load = loads.entry(node).or_default();
                *load = [0, 1].map(|at| load[at].saturating_add(sum[at]));
            }
        }
        nodes.iter().all(|node| {
            loads.get(node).zip(cluster.node(node)).is_some_and(|([cpu, memory], info)| {
                (request.cpu > 0 && cpu.saturating_add(request.cpu) > info.allocatable.cpu)
                    || (request.memory > 0
                        && memory.saturating_add(request.memory) > info.allocatable.memory)
            })
        })
    }
}

/// A rival that outranks `pod` but never preempts gets the room of whomever `pod` preempts. So it
/// reaches as far as it would with that pod's rank.
fn non_preempting_rival(rival: &Pod, pod: &Pod) -> Option<Pod> {
    let never = |pod: &Pod| pod.spec.preemption_policy == "Never";
    (never(rival) && !never(pod) && rival.priority() > pod.priority()).then(|| {
        let mut stand_in = rival.clone();
        let spec = Arc::make_mut(&mut stand_in.spec);
        spec.priority = pod.priority();
        spec.preemption_policy = Name::default();
        stand_in
    })
}

/// The nodes that a pod could get, now or once others have been placed. Too many do no harm to a proof.
fn reach<'c>(pod: &Pod, cluster: &'c Cluster, context: &Context) -> Vec<&'c Arc<NodeInfo>> {
    let by_volumes = volume_binding::possible_nodes(pod, cluster, REACHED / 16);
    let mut nodes = by_volumes.unwrap_or_else(|| cluster.with_room_for(pod, true).collect());
    cluster.spend(nodes.len() / 4);
    if (1..=REACHED).contains(&nodes.len()) && context.has_budget(cluster) {
        let cycle = SchedulingCycle::new(pod, cluster);
        nodes.retain(|info| {
            let reasons = cycle.all_reasons(info);
            reasons.iter().all(|it| matches!(it, Reason::Skew { .. } | Reason::PodAffinity(_)))
                || (info.pods.iter().any(|pod_info| can_preempt(pod, &pod_info.pod))
                    && cycle.passes_without(info, |other| can_preempt(pod, other)))
        });
    } else {
        nodes.retain(|info| node_affinity::matches(&pod.spec, info));
    }
    nodes
}

/// Whether an anti-affinity of either, or a spread constraint of `pod`, takes account of the other.
pub fn are_kept_apart(pod: &Pod, rival: &Pod, snapshot: &Snapshot) -> bool {
    let repels = |one: &Pod, other: &Pod| {
        one.spec.affinity.pod_anti.iter().any(|term| picks(term, one, other, snapshot))
    };
    let is_counted = pod.namespace() == rival.namespace()
        && pod.spec.topology_spread_constraints.iter().any(|constraint| {
            constraint.is_required()
                && constraint
                    .label_selector
                    .as_ref()
                    .is_some_and(|selector| selector.matches(&rival.metadata.labels))
        });
    repels(pod, rival) || repels(rival, pod) || is_counted
}

fn interact(pod: &Pod, rival: &Pod, cluster: &Cluster) -> bool {
    let snapshot = cluster.snapshot;
    // The first pod of a group goes anywhere, and a rival that preempts could remove a partner.
    let attracts = pod.spec.affinity.pod.iter().any(|term| {
        picks(term, pod, rival, snapshot)
            || cluster
                .pods_by_labels(term.is_for_own_namespace().then_some(pod.namespace()), |other| {
                    picks(term, pod, other, snapshot)
                })
                .any(|(_, other)| can_preempt(rival, other))
    });
    let ours = claims::for_pod(pod, snapshot);
    let theirs = claims::for_pod(rival, snapshot);
    let shares_storage = ours
        .iter()
        .cartesian_product(&theirs)
        .any(|(one, other)| Arc::ptr_eq(one, other) || (!one.is_bound() && !other.is_bound()));
    let shares_devices = uses_devices(pod, cluster) && uses_devices(rival, cluster);
    are_kept_apart(pod, rival, snapshot) || attracts || shares_storage || shares_devices
}

/// Whether each replica gets devices of its own, from its own node.
fn has_local_devices(pod: &Pod, snapshot: &Snapshot) -> bool {
    pod.spec.resource_claims.iter().all(|claim| claim.resource_claim_name.is_empty())
        && snapshot.all::<ResourceSlice>().all(|slice| !slice.spec.node_name.is_empty())
}

struct Trial<'a, 's> {
    pods: &'a [Arc<Pod>],
    cluster: &'a Cluster<'a>,
    contention: &'a Contention,
    context: &'a Context<'s>,
}

impl Trial<'_, '_> {
    /// The first pod has `choices` of node.
    fn is_certain(&self, choices: usize) -> bool {
        let Self { pods, cluster, contention, context } = *self;
        if pods.len() == 1 && contention.contenders.is_empty() {
            return true;
        }
        let all_fit =
            |pods: &[Arc<Pod>], cluster: &Cluster| placed(pods, cluster, context) == pods.len();
        let by_argument = !contention.interacts
            && self.is_order_free()
            && (contention
                .with_all_contenders(&pods[0], cluster, context)
                .is_some_and(|crowded| all_fit(pods, &crowded))
                || self.with_spares().is_some_and(|pods| all_fit(&pods, cluster)));
        // The ways to give the pods a node each may be too many to walk through already.
        let ways = (1..=choices).rev().take(pods.len() - 1).fold(1, usize::saturating_mul);
        by_argument
            || (ways <= STATES
                && contention
                    .contenders()
                    .unique_by(|pod| equivalence::class(pod))
                    .nth(KINDS)
                    .is_none()
                && all_fit(pods, cluster)
                && self.walk(cluster, &mut Vec::new(), &mut HashSet::default()))
    }

    /// Whether the number of pods that fit is the same wherever each one goes. It is for equal pods
    /// whose rules have one topology between them.
    fn is_order_free(&self) -> bool {
        let first = &self.pods[0];
        let spec = &self.pods[0].spec;
        let spread = spec
            .topology_spread_constraints
            .iter()
            .filter(|constraint| constraint.is_required())
            .map(|constraint| &constraint.topology_key);
        let is_own = |term: &&_| picks(term, first, first, self.cluster.snapshot);
        let mut keys = spread
            .chain(spec.affinity.pod_anti.iter().filter(is_own).map(|term| &term.topology_key));
        let is_tied_down =
            claims::for_pod(first, self.cluster.snapshot).iter().any(|claim| !claim.is_bound())
                || (uses_devices(first, self.cluster)
                    && !has_local_devices(first, self.cluster.snapshot));
        self.pods.len() == 1
            || (keys.all_equal()
                && !is_tied_down
                && !spec.affinity.pod.iter().any(|term| is_own(&term))
                && self.pods.iter().all(|pod| pod.spec == *spec))
    }

    /// The pods, and as many copies as the contenders could displace.
    fn with_spares(&self) -> Option<Vec<Arc<Pod>>> {
        let first = &self.pods[0];
        let features = self.cluster.features;
        let spec = &first.spec;
        if !spec.volumes.is_empty()
            || uses_devices(first, self.cluster)
            || spec.topology_spread_constraints.iter().any(|constraint| constraint.is_required())
        {
            return None;
        }
        let ours = Resources::requested_by(spec, features);
        let displaced = self.contention.contenders.iter().map(|(rival, _)| {
            let theirs = Resources::requested_by(&rival.spec, features);
            ours.iter()
                .map(|(resource, each)| theirs.get(resource).saturating_add(each - 1) / each)
                .fold(1, i64::max)
        });
        let spares = Some(displaced.fold(0, i64::saturating_add))
            .filter(|spares| (1..=COPIES).contains(spares))?;
        Some(
            self.pods
                .iter()
                .cloned()
                .chain((0..spares as usize).map(|serial| Arc::new(replacement(first, serial))))
                .collect(),
        )
    }

    /// Whether a contender that ignores the pod's nomination fits on the node, now that the victims are gone.
    fn is_overtaken(&self, pod: &Pod, node: &Name, emptied: &Cluster) -> bool {
        let mut higher =
            self.contention.contenders().filter(|rival| non_preempting_rival(rival, pod).is_some());
        emptied.node(node).is_some_and(|info| {
            higher.any(|rival| SchedulingCycle::new(rival, emptied).all_reasons(info).is_empty())
        })
    }

    /// How many states have some of the contenders' `moves` made. The walk has to visit those too.
    fn ways_to(&self, moves: &[(usize, Name)]) -> usize {
        let alike = moves.iter().filter_map(|(index, node)| {
            let (rival, _) = self.contention.contenders.get(index.checked_sub(self.pods.len())?)?;
            Some((equivalence::class(rival), node))
        });
        alike.counts().into_values().fold(1, |ways, count| ways.saturating_mul(count + 1))
    }

    /// Whether every pod is placed in every continuation of `moves`.
    fn walk(
        &self,
        cluster: &Cluster,
        moves: &mut Vec<(usize, Name)>,
        seen: &mut HashSet<Vec<(usize, Name)>>,
    ) -> bool {
        cluster.spend(2 * (self.pods.len() + self.contention.contenders.len()));
        let players = self.pods.iter().chain(self.contention.contenders()).enumerate();
        let left = players
            .filter(|(index, _)| moves.iter().all(|(moved, _)| moved != index))
            .collect_vec();
        let is_done = left.first().is_none_or(|(index, _)| *index >= self.pods.len());
        if is_done || !seen.insert(moves.iter().cloned().sorted().collect()) {
            return true;
        }
        if self.ways_to(moves) > STATES {
            return false;
        }
        let mut has_moved = false;
        // Of equal pods on one side, it makes no difference which one is next.
        for (index, pod) in left
            .into_iter()
            .unique_by(|(index, pod)| (*index < self.pods.len(), equivalence::class(pod)))
        {
            if seen.len() > STATES || !self.context.has_budget(cluster) {
                return false;
            }
            let cycle = SchedulingCycle::new(pod, cluster);
            let options = match cycle.placement() {
                Placement::Fits(nodes) => {
                    nodes.into_iter().map(|node| (node, Vec::new())).collect_vec()
                }
                Placement::Preempts(preemption) => {
                    let candidates = cycle.candidates_on(&preemption.tied).chain([preemption.best]);
                    let ends = candidates.map(|candidate| preempt(pod, cluster, candidate));
                    let Some(ends) = ends.collect() else { return false };
                    ends
                }
                Placement::None => Vec::new(),
            };
            for (node, victims) in options {
                let mut next = cluster.without(victims.iter().chain([pod]));
                if !victims.is_empty()
                    && index < self.pods.len()
                    && self.is_overtaken(pod, &node, &next)
                {
                    return false;
                }
                next.assume(pod, &node);
                moves.push((index, node));
                let holds = !victims
                    .iter()
                    .any(|victim| self.pods.iter().any(|pod| key(pod) == key(victim)))
                    && self.walk(&next, moves, seen);
                moves.pop();
                if !holds {
                    return false;
                }
                has_moved = true;
            }
        }
        has_moved
    }
}
