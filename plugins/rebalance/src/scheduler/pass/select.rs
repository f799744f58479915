//! Which of the passing clusters a spread constraint keeps.

use std::cmp::Reverse;

use super::{Candidate, Failure, Outcome, SchedulingPass};
use crate::kinds::Spread;

impl<'a> SchedulingPass<'a, '_> {
    /// By overflow group, then current clusters first, then by capacity, then by name.
    pub(super) fn sort(&self, candidates: &mut [Candidate<'a>]) {
        let by_capacity =
            !self.policy.heeded_spread().is_empty() && self.rules.orders_by_capacity();
        candidates.sort_by_key(|it| {
            (
                it.tier,
                it.held.is_none(),
                Reverse(if by_capacity { it.capacity } else { 0 }),
                it.cluster.name(),
            )
        });
    }

    pub(super) fn select(&self, passing: &[Candidate<'a>]) -> Result<Vec<Candidate<'a>>, Outcome> {
        let constraints = self.policy.heeded_spread();
        let by = |field: &str| constraints.iter().rfind(|spread| spread.field() == field);
        let mut candidates = passing.to_vec();
        match (by("region"), by("cluster")) {
            _ if constraints.is_empty() => Ok(candidates),
            (Some(spread), of_clusters) => {
                self.by_region(passing, spread, of_clusters.unwrap_or(&Spread::default()))
            }
            (_, Some(spread)) if passing.len() < spread.min_groups => {
                Err(Outcome::Fails(Failure::TooFewClusters(passing.len())))
            }
            (_, Some(spread)) => {
                let (count, needed) =
                    (spread.max_groups.min(passing.len()), self.binding.spec.replicas.into());
                if self.policy.division().is_some()
                    && (count == 0 || !make_room(&mut candidates, count, needed))
                {
                    return Err(Outcome::Fails(Failure::SelectedLackRoom(count)));
                }
                candidates.truncate(count);
                Ok(candidates)
            }
            (None, None) => Err(Outcome::Fails(Failure::UnsupportedSpread)),
        }
    }
}

/// Swaps the first `count`, the last of them first, for roomier ones until they hold what is needed.
fn make_room(candidates: &mut [Candidate], count: usize, needed: u64) -> bool {
    let (selected, rest) = candidates.split_at_mut(count);
    let is_enough = |selected: &[Candidate]| {
        selected.iter().map(|candidate| candidate.capacity).sum::<u64>() >= needed
    };
    for index in (0..count).rev() {
        let roomiest = rest.iter_mut().min_by_key(|candidate| Reverse(candidate.capacity));
        if let Some(roomiest) = roomiest
            .filter(|roomiest| !is_enough(selected) && roomiest.capacity > selected[index].capacity)
        {
            std::mem::swap(roomiest, &mut selected[index]);
        }
    }
    is_enough(selected)
}
