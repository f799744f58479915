//! Which regions a spread by region keeps.

use std::cmp::Reverse;

use itertools::Itertools;
use unstuck_core::Name;

use super::{Candidate, Failure, Outcome, SchedulingPass};
use crate::kinds::Spread;

/// What one replica or one cluster counts for, against the 100 points of being current.
const UNIT: u64 = 1000;
/// How many sets of regions are compared at most.
const MAX_SETS: usize = 100_000;

struct Region<'a> {
    name: &'a Name,
    /// The best first.
    clusters: Vec<Candidate<'a>>,
    score: u64,
}

impl<'a> SchedulingPass<'a, '_> {
    /// The best cluster of each chosen region, and then the best of their others. `passing` is in order.
    pub(super) fn by_region(
        &self,
        passing: &[Candidate<'a>],
        spread: &Spread,
        of_clusters: &Spread,
    ) -> Result<Vec<Candidate<'a>>, Outcome> {
        let groups = passing.iter().copied().into_group_map_by(|it| &it.cluster.spec.region);
        if groups.len() < spread.min_groups {
            return Err(Outcome::Fails(Failure::TooFewRegions(groups.len())));
        }
        if !self.rules.scores_regions_by_room() {
            return Err(Outcome::Unpredictable(
                "the choice of regions before v1.12 is not modelled; give --karmada-version",
            ));
        }
        let regions = groups.into_iter().map(|(name, clusters)| Region {
            name,
            score: self.score(&clusters, spread, of_clusters),
            clusters,
        });
        let regions = regions
            .sorted_by_key(|it| (it.clusters.len(), Reverse(it.score), it.name))
            .collect_vec();
        let mut sets = Vec::new();
        extend(&mut Vec::new(), &regions, (spread, of_clusters.min_groups), &mut sets, &mut 0)?;
        sets.iter_mut().for_each(|set| set.sort_by_key(|it| (Reverse(it.score), it.name)));
        sets.sort_by_cached_key(|set| {
            Reverse((set.iter().map(|it| it.score).sum::<u64>(), size(set)))
        });
        // A smaller set of the same best regions is preferred.
        let best = sets.into_iter().reduce(|best, other| {
            let is_prefix = other.len() < best.len()
                && other.iter().zip(&best).all(|(one, other)| one.name == other.name);
            if is_prefix { other } else { best }
        });
        let best =
            best.filter(|it| !it.is_empty()).ok_or(Outcome::Fails(Failure::NoSetOfRegions))?;

        let mut others = best.iter().flat_map(|it| &it.clusters[1..]).copied().collect_vec();
        self.sort(&mut others);
        others.truncate(of_clusters.max_groups.saturating_sub(best.len()));
        Ok(best.iter().map(|it| it.clusters[0]).chain(others).collect())
    }

    fn score(&self, clusters: &[Candidate], spread: &Spread, of_clusters: &Spread) -> u64 {
        let replicas = u64::from(self.binding.spec.replicas);
        let locality = |some: &[Candidate]| {
            (100 * some.iter().filter(|it| it.held.is_some()).count() / some.len().max(1)) as u64
        };
        if self.policy.division().is_none() {
            let roomy = clusters.iter().filter(|it| it.capacity >= replicas).copied().collect_vec();
            return UNIT * roomy.len() as u64 + locality(&roomy);
        }
        let target = replicas.div_ceil(spread.min_groups.max(1) as u64);
        let room = |count: usize| super::divide::capacity(&clusters[..count]);
        let least = spread.min_groups.max(of_clusters.min_groups).max(1);
        let count =
            (least..clusters.len()).find(|count| room(*count) >= target).unwrap_or(clusters.len());
        UNIT * room(count).min(target) + locality(&clusters[..count])
    }
}

fn size(set: &[&Region]) -> usize {
    set.iter().map(|it| it.clusters.len()).sum()
}

/// Finds each set that begins with `set`. One grows only until it meets both least numbers.
fn extend<'r, 'a>(
    set: &mut Vec<&'r Region<'a>>,
    rest: &'r [Region<'a>],
    (spread, least_clusters): (&Spread, usize),
    found: &mut Vec<Vec<&'r Region<'a>>>,
    steps: &mut usize,
) -> Result<(), Outcome> {
    *steps += 1;
    if *steps > MAX_SETS {
        return Err(Outcome::Unpredictable("it has too many sets of regions to compare"));
    }
    if size(set) >= least_clusters && (spread.min_groups..=spread.max_groups).contains(&set.len()) {
        found.push(set.clone());
    } else if set.len() < spread.max_groups && set.len() + rest.len() >= spread.min_groups {
        for (index, region) in rest.iter().enumerate() {
            set.push(region);
            extend(set, &rest[index + 1..], (spread, least_clusters), found, steps)?;
            set.pop();
        }
    }
    Ok(())
}
