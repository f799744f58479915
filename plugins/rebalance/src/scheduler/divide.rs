//! How the replicas are shared among the selected clusters.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;

use super::{Candidate, MAX_PLACEMENTS, Outcome, SchedulingPass};
use crate::kinds::{Affinity, Placement};

/// The scheduler's sort keeps the order of equal clusters only up to this many.
const STABLE: usize = 12;
/// Webster's method takes a step for each replica.
const MAX_REPLICAS: u32 = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Strategy {
    /// It has no replicas, and goes whole to each cluster.
    Whole {
        ignores_spread: bool,
    },
    Duplicated,
    Static,
    Dynamic,
    Aggregated,
}

impl Strategy {
    pub fn from_policy(pass: &SchedulingPass) -> Self {
        let spec = &pass.binding.spec;
        let strategy = match &pass.policy.replica_scheduling {
            Some(scheduling) if scheduling.replica_scheduling_type != "Duplicated" => {
                match scheduling.replica_division_preference.as_str() {
                    "Aggregated" => Self::Aggregated,
                    _ if scheduling.weight_preference.dynamic_weight.is_empty() => Self::Static,
                    _ => Self::Dynamic,
                }
            }
            _ => Self::Duplicated,
        };
        let has_replicas = spec.components.len() <= 1
            && (spec.replicas > 0
                || (spec.replica_requirements.is_some() && pass.rules.divides_zero_replicas()));
        if has_replicas {
            strategy
        } else {
            Self::Whole { ignores_spread: strategy == Self::Static }
        }
    }

    pub fn uses_room(self) -> bool {
        matches!(self, Self::Dynamic | Self::Aggregated)
    }

    pub fn ignores_spread(self) -> bool {
        matches!(self, Self::Static | Self::Whole { ignores_spread: true })
    }
}

type Weighted<'a> = (Candidate<'a>, u64);

impl SchedulingPass<'_> {
    pub(super) fn divide(
        &self,
        selected: &[Candidate],
        strategy: Strategy,
        affinity: Option<&Affinity>,
    ) -> Vec<Outcome> {
        let replicas = self.binding.spec.replicas;
        let each = |count: u32| {
            selected.iter().map(|candidate| (candidate.cluster.name().clone(), count)).collect()
        };
        let overflowing = affinity.filter(|term| !term.overflow_affinities.is_empty());
        let placements = match (strategy, overflowing) {
            _ if replicas > MAX_REPLICAS => {
                Err(Outcome::Unpredictable("it has too many replicas to divide"))
            }
            (Strategy::Dynamic | Strategy::Aggregated, Some(term)) => {
                self.overflow(selected, strategy, term)
            }
            (_, Some(_)) => Err(Outcome::Unpredictable(
                "overflow groups are modelled only with division by free room",
            )),
            (Strategy::Whole { .. }, _) => Ok(vec![each(0)]),
            _ if replicas == 0 => Ok(vec![Placement::new()]),
            (Strategy::Duplicated, _) => Ok(vec![each(replicas)]),
            (Strategy::Static, _) => Ok(self.round(&self.static_weights(selected), replicas, true)),
            _ => self.by_room(selected, strategy, replicas),
        };
        placements.map_or_else(
            |outcome| vec![outcome],
            |placements| placements.into_iter().map(Outcome::Placed).collect(),
        )
    }

    fn static_weights<'c>(&self, selected: &[Candidate<'c>]) -> Vec<Weighted<'c>> {
        let list = self
            .policy
            .replica_scheduling
            .iter()
            .flat_map(|scheduling| &scheduling.weight_preference.static_weight_list);
        let weight = |candidate: &Candidate| {
            list.clone()
                .filter(|entry| self.matches(&entry.target_cluster, candidate.cluster))
                .map(|entry| entry.weight)
                .max()
        };
        let weighted = selected
            .iter()
            .filter_map(|candidate| {
                Some((*candidate, weight(candidate).filter(|weight| *weight > 0)?))
            })
            .collect_vec();
        if weighted.is_empty() {
            selected.iter().map(|candidate| (*candidate, 1)).collect()
        } else {
            weighted
        }
    }

    fn by_room(
        &self,
        selected: &[Candidate],
        strategy: Strategy,
        replicas: u32,
    ) -> Result<Vec<Placement>, Outcome> {
        let total = room(selected);
        if total < replicas.into() {
            return Err(too_little(total));
        }
        let mut weighted = selected
            .iter()
            .map(|candidate| (*candidate, candidate.capacity))
            .filter(|(_, weight)| *weight > 0)
            .collect_vec();
        if strategy == Strategy::Dynamic {
            return Ok(self.round(&weighted, replicas, false));
        }
        weighted.sort_by_key(|(_, weight)| Reverse(*weight));
        let sums =
            weighted.iter().scan(0, |sum, (_, weight)| Some(std::mem::replace(sum, *sum + weight)));
        let count = sums.take_while(|before| *before < replicas.into()).count();
        let mut placements = self.round(&weighted[..count], replicas, false);
        let is_cut_in_a_tie = count > 0
            && weighted.get(count).is_some_and(|(_, next)| *next == weighted[count - 1].1);
        if is_cut_in_a_tie && selected.len() > STABLE {
            weighted.sort_by_key(|(candidate, weight)| (Reverse(*weight), candidate.held));
            placements.extend(self.round(&weighted[..count], replicas, false));
        }
        Ok(placements)
    }

    /// A term's own clusters are filled first, and then each overflow group in turn.
    fn overflow(
        &self,
        selected: &[Candidate],
        strategy: Strategy,
        term: &Affinity,
    ) -> Result<Vec<Placement>, Outcome> {
        let mut left = self.binding.spec.replicas;
        let mut rest = selected.to_vec();
        let mut placement = Placement::new();
        for group in [term].into_iter().chain(&term.overflow_affinities) {
            let members = rest
                .extract_if(.., |candidate| self.matches(group, candidate.cluster))
                .collect_vec();
            let share = room(&members).min(left.into()) as u32;
            placement.extend(
                self.by_room(&members, strategy, share)?.into_iter().next().into_iter().flatten(),
            );
            left -= share;
        }
        if left > 0 { Err(too_little(room(selected))) } else { Ok(vec![placement]) }
    }

    fn round(&self, weighted: &[Weighted], replicas: u32, is_static: bool) -> Vec<Placement> {
        let shares = match weighted {
            [] => vec![Vec::new()],
            [_] => vec![vec![replicas]],
            _ if self.rules.rounds_by_webster() => {
                vec![webster(weighted, replicas, &self.binding.spec.resource.uid)]
            }
            _ => floor(weighted, replicas, is_static),
        };
        let named = |share: Vec<u32>| {
            weighted
                .iter()
                .zip(share)
                .filter(|(_, count)| *count > 0)
                .map(|((candidate, _), count)| (candidate.cluster.name().clone(), count))
                .collect()
        };
        shares.into_iter().map(named).collect()
    }
}

fn room(candidates: &[Candidate]) -> u64 {
    candidates.iter().map(|candidate| candidate.capacity).fold(0, u64::saturating_add)
}

fn too_little(room: u64) -> Outcome {
    Outcome::Fails(format!(
        "failed to assign replicas: failed to do fresh scale: Clusters available replicas {room} are not enough to schedule."
    ))
}

/// Each gets its share rounded down, and the heaviest get the rest. A tie gives several results,
/// of which the first keeps the fewest replicas where they are.
fn floor(weighted: &[Weighted], replicas: u32, is_static: bool) -> Vec<Vec<u32>> {
    let total: u128 = weighted.iter().map(|(_, weight)| u128::from(*weight)).sum();
    let mut shares = weighted
        .iter()
        .map(|(_, weight)| (u128::from(*weight) * u128::from(replicas) / total) as u32)
        .collect_vec();
    let rest = (replicas - shares.iter().sum::<u32>()) as usize;
    let rank = |index: &usize| {
        let (candidate, weight) = &weighted[*index];
        Reverse((*weight, if is_static { candidate.held.unwrap_or(0) } else { 0 }))
    };
    let Some(last) = (0..weighted.len()).sorted_by_key(rank).take(rest).next_back() else {
        return vec![shares];
    };
    let (ahead, tied): (Vec<_>, Vec<_>) = (0..weighted.len())
        .filter(|index| rank(index) <= rank(&last))
        .partition(|index| rank(index) < rank(&last));
    ahead.iter().for_each(|index| shares[*index] += 1);
    let keeps_one_more = |index: &usize| {
        weighted[*index].0.held.is_some_and(|held| held > shares[*index])
            && weighted[*index].0.cluster.is("Ready")
    };
    let ways = tied
        .into_iter()
        .sorted_by_key(keeps_one_more)
        .combinations(rest - ahead.len())
        .take(MAX_PLACEMENTS);
    ways.map(|selected| {
        shares
            .iter()
            .enumerate()
            .map(|(index, share)| share + u32::from(selected.contains(&index)))
            .collect()
    })
    .collect()
}

/// Each replica in turn goes to the highest weight / (2 × given + 1).
fn webster(weighted: &[Weighted], replicas: u32, uid: &str) -> Vec<u32> {
    let mut by_name =
        (0..weighted.len()).sorted_by_key(|index| weighted[*index].0.cluster.name()).collect_vec();
    if !uid.is_empty() && fnv1a(uid) % 2 == 1 {
        by_name.reverse();
    }
    // The bits of a positive float order as the float does.
    let claim = |index: usize, given: u32, order: usize| {
        (
            (weighted[index].1 as f64 / (2.0 * f64::from(given) + 1.0)).to_bits(),
            Reverse(given),
            Reverse(order),
            index,
        )
    };
    let mut queue: BinaryHeap<_> =
        by_name.iter().enumerate().map(|(order, index)| claim(*index, 0, order)).collect();
    let mut shares = vec![0; weighted.len()];
    for _ in 0..replicas {
        let Some((_, _, Reverse(order), index)) = queue.pop() else { break };
        shares[index] += 1;
        queue.push(claim(index, shares[index], order));
    }
    shares
}

fn fnv1a(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
