//! Which of the passing clusters a spread constraint keeps.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Candidate, Outcome, SchedulingPass, Strategy};

impl<'a> SchedulingPass<'a> {
    /// In the scheduler's order: current clusters first, then by capacity, then by name.
    pub(super) fn select(
        &self,
        mut candidates: Vec<Candidate<'a>>,
        strategy: Strategy,
    ) -> Result<Vec<Candidate<'a>>, Outcome> {
        let constraints =
            if strategy.ignores_spread() { &[][..] } else { &self.policy.spread_constraints };
        let by_capacity = !constraints.is_empty() && self.rules.orders_by_capacity();
        candidates.sort_by_key(|candidate| {
            (
                candidate.held.is_none(),
                Reverse(if by_capacity { candidate.capacity } else { 0 }),
                candidate.cluster.name(),
            )
        });
        let by = |field: &str| constraints.iter().find(|spread| spread.field() == field);
        let fails = |why: &str| Err(Outcome::Fails(format!("failed to select clusters: {why}")));
        match (by("region"), by("cluster")) {
            _ if constraints.is_empty() => Ok(candidates),
            (Some(spread), _)
                if candidates
                    .iter()
                    .map(|candidate| &candidate.cluster.spec.region)
                    .unique()
                    .count()
                    < spread.min_groups =>
            {
                fails("the number of feasible region is less than spreadConstraint.MinGroups")
            }
            (Some(_), _) => {
                Err(Outcome::Unpredictable("the scheduler's choice of regions is not modelled"))
            }
            (_, Some(spread)) if candidates.len() < spread.min_groups => {
                fails("the number of feasible clusters is less than spreadConstraint.MinGroups")
            }
            (_, Some(spread)) => {
                let count = spread.max_groups.min(candidates.len());
                let needed =
                    if strategy.uses_room() { self.binding.spec.replicas.into() } else { 0 };
                if count == 0 || !make_room(&mut candidates, count, needed) {
                    return fails(&format!("no enough resource when selecting {count} clusters"));
                }
                candidates.truncate(count);
                Ok(candidates)
            }
            (None, None) => fails("just support cluster and region spread constraint"),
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
