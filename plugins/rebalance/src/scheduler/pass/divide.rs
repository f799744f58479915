//! How the replicas are shared among the selected clusters.

use std::cmp::Reverse;

use itertools::Itertools;

use super::rounding::{MAX_PLACEMENTS, Weighted};
use super::{Candidate, Failure, Occasion, Outcome, SchedulingPass, Strategy};
use crate::kinds::Placement;

/// The scheduler's sort keeps the order of equal clusters only up to this many.
const STABLE: usize = 12;
/// Webster's method takes a step for each replica.
const MAX_REPLICAS: u32 = 1_000_000;

type Placements = Result<Vec<Placement>, Failure>;

impl SchedulingPass<'_, '_> {
    pub(super) fn divide(
        &self,
        selected: &[Candidate],
        strategy: Strategy,
        overflows: bool,
    ) -> Vec<Outcome> {
        let replicas = self.binding.spec.replicas;
        let placements = match strategy {
            _ if replicas > MAX_REPLICAS => {
                return vec![Outcome::Unpredictable("it has too many replicas to divide")];
            }
            _ if selected.is_empty() => Err(Failure::NoneSelected),
            _ if overflows && strategy != Strategy::Whole => self.overflow(selected, strategy),
            _ => self.assign(selected, strategy, replicas),
        };
        match placements {
            Ok(placements) => placements.into_iter().map(Outcome::Placed).unique().collect(),
            Err(failure) => vec![Outcome::Fails(failure)],
        }
    }

    fn assign(&self, selected: &[Candidate], strategy: Strategy, replicas: u32) -> Placements {
        let each =
            |count: u32| selected.iter().map(|it| (it.cluster.name().clone(), count)).collect();
        match strategy {
            Strategy::Whole => Ok(vec![each(0)]),
            _ if replicas == 0 => Ok(vec![Placement::new()]),
            Strategy::Duplicated => Ok(vec![each(replicas)]),
            Strategy::Static => Ok(self.round(&self.static_weights(selected), replicas, true)),
            _ if self.is_steady() => self.steadily(selected, strategy, replicas),
            _ => self.by_room(
                selected.iter().map(|it| (*it, it.capacity)).collect(),
                strategy,
                replicas,
            ),
        }
    }

    /// Whether the pass keeps what it can of the old placement.
    fn is_steady(&self) -> bool {
        self.occasion == Occasion::Change
            || (self.binding.status.last_scheduled_time.is_none() && self.held.is_empty())
    }

    pub(super) fn static_weights<'c>(&self, selected: &[Candidate<'c>]) -> Vec<Weighted<'c>> {
        let list = self
            .policy
            .division()
            .into_iter()
            .flat_map(|it| &it.weight_preference)
            .flat_map(|it| &it.static_weight_list);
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

    /// Only the replicas that are lacking are divided, by the room that is free.
    fn steadily(&self, selected: &[Candidate], strategy: Strategy, replicas: u32) -> Placements {
        let held = |it: &Candidate| it.held.unwrap_or(0);
        let kept = selected
            .iter()
            .filter(|it| held(it) > 0)
            .map(|it| (it.cluster.name().clone(), held(it)));
        let Some(lacking) =
            replicas.checked_sub(selected.iter().map(held).fold(0, u32::saturating_add))
        else {
            return self.by_room(
                selected.iter().map(|it| (*it, held(it).into())).collect(),
                strategy,
                replicas,
            );
        };
        let free = selected.iter().map(|it| (*it, it.capacity - u64::from(held(it))));
        let mut placements = self.by_room(free.collect(), strategy, lacking)?;
        for placement in &mut placements {
            kept.clone().for_each(|(name, count)| *placement.entry(name).or_default() += count);
        }
        Ok(placements)
    }

    fn by_room(
        &self,
        mut weighted: Vec<Weighted>,
        strategy: Strategy,
        replicas: u32,
    ) -> Placements {
        let room = weighted.iter().map(|(_, weight)| *weight).fold(0, u64::saturating_add);
        if room < replicas.into() {
            return Err(Failure::TooLittleRoom { room, is_fresh: !self.is_steady() });
        }
        let is_stable = weighted.len() <= STABLE;
        weighted.retain(|(_, weight)| *weight > 0);
        if strategy == Strategy::Dynamic {
            return Ok(self.round(&weighted, replicas, false));
        }
        let rank = |(it, weight): &Weighted| {
            (self.is_steady() && it.held.unwrap_or(0) == 0, Reverse(*weight))
        };
        weighted.sort_by_key(rank);
        let sums =
            weighted.iter().scan(0, |sum, (_, weight)| Some(std::mem::replace(sum, *sum + weight)));
        let count = sums.take_while(|before| *before < replicas.into()).count();
        let mut placements = self.round(&weighted[..count], replicas, false);
        if let Some(last) = weighted[..count].last().map(rank).filter(|_| !is_stable) {
            // Any of the clusters that tie with the last may take its place. Those that hold least come first.
            let ahead = weighted.iter().copied().filter(|it| rank(it) < last).collect_vec();
            let tied = weighted
                .iter()
                .copied()
                .filter(|it| rank(it) == last)
                .sorted_by_key(|(it, _)| it.held);
            for chosen in tied.combinations(count - ahead.len()).take(MAX_PLACEMENTS) {
                placements.extend(self.round(&[&ahead[..], &chosen].concat(), replicas, false));
            }
        }
        Ok(placements)
    }

    /// A group's own clusters are filled first, and then each overflow group in turn.
    fn overflow(&self, selected: &[Candidate], strategy: Strategy) -> Placements {
        let (mut left, mut placements) = (self.binding.spec.replicas, vec![Placement::new()]);
        let tiers = selected.iter().copied().into_group_map_by(|it| it.tier);
        for (_, members) in tiers.into_iter().sorted_by_key(|(tier, _)| *tier) {
            let share = capacity(&members).min(left.into()) as u32;
            let both =
                placements.into_iter().cartesian_product(self.assign(&members, strategy, share)?);
            placements = both
                .take(MAX_PLACEMENTS)
                .map(|(one, other)| one.into_iter().chain(other).collect())
                .collect();
            left -= share;
        }
        if left > 0 { Err(Failure::OverflowIsFull) } else { Ok(placements) }
    }
}

pub(super) fn capacity(candidates: &[Candidate]) -> u64 {
    candidates.iter().map(|it| it.capacity).fold(0, u64::saturating_add)
}
