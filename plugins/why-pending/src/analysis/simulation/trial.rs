//! Proves that pods get nodes, whichever way scoring and the order of the queue fall.
//!
//! Three arguments are tried, the cheapest first. The pods fit even with every rival on every node
//! that it could take. Or there is room for as many more of them as the rivals could displace. Or
//! every order of play has been walked through. If none holds, the outcome is in doubt.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use itertools::Itertools;
use unstuck_common::{Name, objects::Pod, output::words};

use super::{Taste, can_preempt, key, place, placing::preempt, replacement};
use crate::{
    analysis::{
        Lookout,
        roots::volumes,
        verdict::{self, nearest::Distance},
    },
    scheduler::{
        Cluster, Cycle, Decision, NodeInfo, Reason, Resources, plugins::inter_pod_affinity::picks,
        same,
    },
};

/// How many states the walk through every order may visit.
const STATES: usize = 400;
/// How many more copies of a pod the second argument may place.
const COPIES: i64 = 200;
/// How many equally good preemptions are followed to their end.
const TIES: usize = 20;

pub struct Outcome {
    /// Where the first pod can go, were it alone. Scoring chooses among these.
    pub lands_on: Vec<Name>,
    /// Whom it preempts on the first of those.
    pub victims: Vec<Arc<Pod>>,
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
    lookout: &Lookout,
) -> Option<Outcome> {
    let first = pods.first().filter(|_| lookout.afford(cluster.nodes().len()))?;
    let cycle = Cycle::new(first, cluster);
    let (lands_on, victims) = match cycle.decide() {
        Decision::Fits(nodes) => (nodes, Vec::new()),
        Decision::Preempts { preemption, .. } => {
            lookout.afford(preemption.tied.len().min(TIES) * cluster.nodes().len()).then_some(())?;
            let candidates =
                [preemption.best].into_iter().chain(preemption.tied.into_iter().take(TIES));
            let ends = candidates.map(|candidate| preempt(first, cluster, candidate));
            let (nodes, victims): (Vec<_>, Vec<_>) = ends.collect::<Option<_>>()?;
            (nodes.into_iter().unique().collect(), victims.into_iter().next()?)
        }
        _ => return None,
    };
    let rivalry = Rivalry::of(pods, cluster, rivals, lookout);
    let trial = Trial { pods, cluster, rivalry: &rivalry, lookout };
    let contenders = rivalry.contenders().cloned().collect_vec();
    let doubt = match trial.is_certain() {
        true => None,
        false => Some(match placed(pods, cluster, lookout) {
            _ if !lookout.afford(0) => "The simulation was cut short.".into(),
            count if count < pods.len() => {
                format!("That makes room for only {count} of the {} pods.", pods.len())
            }
            _ if contenders.is_empty() => {
                "Whether all the pods get a node depends on scoring, which is not modelled.".into()
            }
            _ => format!(
                "{} could take the room first.",
                words::some(&contenders, contenders.len(), 2)
            ),
        }),
    };
    Some(Outcome { lands_on, victims, contenders, doubt })
}

/// How many of the pods get a node, one after the other.
fn placed(pods: &[Arc<Pod>], cluster: &Cluster, lookout: &Lookout) -> usize {
    let mut cluster = cluster.clone();
    pods.iter()
        .take_while(|pod| {
            lookout.afford(cluster.nodes().len())
                && place(pod, &mut cluster, Taste::Spread).is_some()
        })
        .count()
}

/// The waiting pods that could get in the way of some pods.
pub struct Rivalry {
    /// Each with the nodes that it might take.
    contenders: Vec<(Arc<Pod>, Arc<[Name]>)>,
    /// Whether one of them has an effect beyond the room that it takes.
    pub is_entangled: bool,
}

impl Rivalry {
    pub fn of(
        pods: &[Arc<Pod>],
        cluster: &Cluster,
        rivals: &[Arc<Pod>],
        lookout: &Lookout,
    ) -> Self {
        let mut rivalry = Self { contenders: Vec::new(), is_entangled: false };
        let Some(pod) = pods.first() else { return rivalry };
        let cycle = Cycle::new(pod, cluster);
        let is_of_use = |info: &NodeInfo| {
            cycle.all_reasons(info).iter().all(|reason| {
                Distance::of(reason) == Distance::Occupied
                    || matches!(reason, Reason::PodAffinity(_))
            })
        };
        let (mut by_class, mut of_use) = (HashMap::new(), HashMap::new());
        for rival in rivals.iter().filter(|rival| pods.iter().all(|pod| !same(pod, rival))) {
            let is_entangled = pods.iter().any(|pod| are_entangled(pod, rival, cluster));
            // The pod takes its room back from a rival that it can preempt.
            if can_preempt(pod, rival) && !is_entangled {
                continue;
            }
            let nodes = by_class
                .entry(verdict::class(rival))
                .or_insert_with(|| reach(rival, cluster, lookout));
            let overlaps = nodes
                .iter()
                .filter_map(|name| cluster.node(name))
                .any(|info| *of_use.entry(info.name()).or_insert_with(|| is_of_use(info)));
            if overlaps || (is_entangled && !nodes.is_empty()) {
                rivalry.is_entangled |= is_entangled;
                rivalry.contenders.push((rival.clone(), nodes.clone()));
            }
        }
        rivalry
    }

    pub fn contenders(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.contenders.iter().map(|(pod, _)| pod)
    }

    /// The cluster with every contender on every node that it might take.
    pub fn ballast<'s>(&self, cluster: &Cluster<'s>, lookout: &Lookout) -> Option<Cluster<'s>> {
        let mut cluster = cluster.clone();
        for (rival, nodes) in &self.contenders {
            lookout.afford(nodes.len()).then_some(())?;
            nodes.iter().for_each(|node| drop(cluster.assume(rival, node)));
        }
        Some(cluster)
    }
}

/// The nodes that a pod could get, now or once others have been placed.
fn reach(pod: &Pod, cluster: &Cluster, lookout: &Lookout) -> Arc<[Name]> {
    let cycle = Cycle::new(pod, cluster);
    let is_searched = lookout.afford(cluster.nodes().len());
    let nodes = cluster.nodes().iter().filter(|info| {
        !is_searched
            || cycle
                .all_reasons(info)
                .iter()
                .all(|reason| matches!(reason, Reason::Skew { .. } | Reason::PodAffinity(_)))
            || (info.pods.iter().any(|resident| can_preempt(pod, &resident.pod))
                && cycle
                    .least_removal(info, |other| can_preempt(pod, other).then_some(()))
                    .is_some())
    });
    nodes.map(|info| info.name().clone()).collect()
}

fn are_entangled(pod: &Pod, rival: &Pod, cluster: &Cluster) -> bool {
    let snapshot = cluster.snapshot;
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
    // The first pod of a group goes anywhere, and a rival that preempts could remove a partner.
    let attracts = pod.spec.affinity.pod.iter().any(|term| {
        picks(term, pod, rival, snapshot)
            || cluster
                .pods()
                .any(|other| can_preempt(rival, other) && picks(term, pod, other, snapshot))
    });
    let (ours, theirs) = (volumes::claims(pod, snapshot), volumes::claims(rival, snapshot));
    let shares_storage = ours
        .iter()
        .cartesian_product(&theirs)
        .any(|(one, other)| Arc::ptr_eq(one, other) || (!one.is_bound() && !other.is_bound()));
    repels(pod, rival) || repels(rival, pod) || is_counted || attracts || shares_storage
}

struct Trial<'a, 's> {
    pods: &'a [Arc<Pod>],
    cluster: &'a Cluster<'a>,
    rivalry: &'a Rivalry,
    lookout: &'a Lookout<'s>,
}

impl Trial<'_, '_> {
    fn is_certain(&self) -> bool {
        let Self { pods, cluster, rivalry, lookout } = *self;
        if pods.len() == 1 && rivalry.contenders.is_empty() {
            return true;
        }
        let all_fit =
            |pods: &[Arc<Pod>], cluster: &Cluster| placed(pods, cluster, lookout) == pods.len();
        let by_argument = !rivalry.is_entangled
            && self.is_order_free()
            && (rivalry.ballast(cluster, lookout).is_some_and(|crowded| all_fit(pods, &crowded))
                || self.with_spares().is_some_and(|pods| all_fit(&pods, cluster)));
        by_argument
            || (all_fit(pods, cluster) && self.walk(cluster, &mut Vec::new(), &mut HashSet::new()))
    }

    /// Whether the number of pods that fit is the same wherever each one goes. It is for equal pods
    /// whose rules have one topology between them.
    fn is_order_free(&self) -> bool {
        let (first, spec) = (&self.pods[0], &self.pods[0].spec);
        let spread = spec
            .topology_spread_constraints
            .iter()
            .filter(|constraint| constraint.is_required())
            .map(|constraint| &constraint.topology_key);
        let is_own = |term: &&_| picks(term, first, first, self.cluster.snapshot);
        let mut keys = spread
            .chain(spec.affinity.pod_anti.iter().filter(is_own).map(|term| &term.topology_key));
        let is_tied_down =
            volumes::claims(first, self.cluster.snapshot).iter().any(|claim| !claim.is_bound());
        self.pods.len() == 1
            || (keys.all_equal()
                && !is_tied_down
                && !spec.affinity.pod.iter().any(|term| is_own(&term))
                && self.pods.iter().all(|pod| pod.spec == *spec))
    }

    /// The pods, and as many copies as the contenders could displace.
    fn with_spares(&self) -> Option<Vec<Arc<Pod>>> {
        let (first, release) = (&self.pods[0], self.cluster.release);
        let spec = &first.spec;
        if !spec.volumes.is_empty()
            || !spec.resource_claims.is_empty()
            || spec.topology_spread_constraints.iter().any(|constraint| constraint.is_required())
        {
            return None;
        }
        let ours = Resources::requested_by(spec, release);
        let displaced = self.rivalry.contenders.iter().map(|(rival, _)| {
            let theirs = Resources::requested_by(&rival.spec, release);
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

    /// Whether every pod is placed in every continuation of `moves`.
    fn walk(
        &self,
        cluster: &Cluster,
        moves: &mut Vec<(usize, Name)>,
        seen: &mut HashSet<Vec<(usize, Name)>>,
    ) -> bool {
        let players = self.pods.iter().chain(self.rivalry.contenders()).enumerate();
        let left = players
            .filter(|(index, _)| moves.iter().all(|(moved, _)| moved != index))
            .collect_vec();
        let is_done = left.first().is_none_or(|(index, _)| *index >= self.pods.len());
        if is_done || !seen.insert(moves.iter().cloned().sorted().collect()) {
            return true;
        }
        let mut has_moved = false;
        // Of equal pods on one side, it makes no difference which one is next.
        for (index, pod) in left
            .into_iter()
            .unique_by(|(index, pod)| (*index < self.pods.len(), verdict::class(pod)))
        {
            if seen.len() > STATES || !self.lookout.afford(cluster.nodes().len()) {
                return false;
            }
            let options = match Cycle::new(pod, cluster).decide() {
                Decision::Fits(nodes) => {
                    nodes.into_iter().map(|node| (node, Vec::new())).collect_vec()
                }
                Decision::Preempts { preemption, .. } => {
                    let candidates = preemption.tied.into_iter().chain([preemption.best]);
                    let ends = candidates.map(|candidate| preempt(pod, cluster, candidate));
                    let Some(ends) = ends.collect() else { return false };
                    ends
                }
                _ => Vec::new(),
            };
            for (node, victims) in options {
                let mut next = cluster.without(victims.iter().chain([pod]));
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
