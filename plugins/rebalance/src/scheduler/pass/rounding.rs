//! Turns weights into whole replicas.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;

use super::{Candidate, SchedulingPass};
use crate::kinds::Placement;

/// How many ways to break one tie are listed. The worst is always among them.
pub(super) const MAX_PLACEMENTS: usize = 64;

pub(super) type Weighted<'a> = (Candidate<'a>, u64);

impl SchedulingPass<'_, '_> {
    pub(super) fn round(
        &self,
        weighted: &[Weighted],
        replicas: u32,
        is_static: bool,
    ) -> Vec<Placement> {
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

pub fn fnv1a(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
