//! Caps the slots of nodes by the rules that count pods in domains.
//!
//! The scheduler stops only when no node passes. If each domain of one rule lies within a domain of
//! the next, the number of pods is then the same in whichever order they came, save that a spread
//! inside another rule may or may not fill its emptiest domain.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Headroom, Limit, sum};
use crate::plugins::pod_topology_spread::Skew;

pub(super) struct DomainRule {
    /// For each node in name order, the index of its domain.
    pub domains: Vec<u32>,
    pub caps: Caps,
}

pub(super) enum Caps {
    /// For each domain, how many more pods it takes.
    Fixed(Limit, Vec<usize>),
    Spread(Skew),
}

/// A rule among others, whose domains lie within those of the next.
struct Level {
    caps: Caps,
    /// For each domain of the level before, or for each node, its domain here.
    parents: Vec<u32>,
    /// For a spread, a count that its emptiest domain is known to reach.
    floor: usize,
}

impl Caps {
    fn len(&self) -> usize {
        match self {
            Self::Fixed(_, caps) => caps.len(),
            Self::Spread(skew) => skew.counts.len(),
        }
    }

    fn present_floor(&self) -> usize {
        match self {
            Self::Fixed(..) => 0,
            Self::Spread(skew) => skew.lowest(|_| 0).map_or(0, |(count, _)| count),
        }
    }

    fn of(&self, domain: usize, floor: usize) -> usize {
        match self {
            Self::Fixed(_, caps) => caps[domain],
            Self::Spread(skew) => {
                floor.saturating_add(skew.max_skew).saturating_sub(skew.counts[domain].unwrap_or(0))
            }
        }
    }

    /// `amounts` is how many more pods each domain has room for.
    fn limit(&self, amounts: &[usize]) -> Limit {
        match self {
            Self::Fixed(limit, _) => limit.clone(),
            Self::Spread(skew) => {
                let emptiest = skew
                    .lowest(|domain| amounts[domain])
                    .and_then(|(_, domain)| skew.column.values[domain].clone());
                Limit::Spread { key: skew.key.clone(), emptiest }
            }
        }
    }
}

pub(super) fn apply(slots: &[usize], mut rules: Vec<DomainRule>, headroom: &mut Headroom) {
    let open = slots.iter().positions(|slots| *slots > 0).collect_vec();
    rules.sort_by_cached_key(|rule| {
        let mut is_open = vec![false; rule.caps.len()];
        open.iter().for_each(|node| is_open[rule.domains[*node] as usize] = true);
        (
            Reverse(is_open.into_iter().filter(|it| *it).count()),
            matches!(rule.caps, Caps::Spread(_)),
        )
    });
    let parents = rules.iter().tuple_windows().map(|(inner, outer)| parents(inner, outer, &open));
    let Some(parents) = parents.collect::<Option<Vec<_>>>() else {
        return crossing(slots, &rules, headroom);
    };
    let Some(first) = rules.first().map(|rule| rule.domains.clone()) else { return };
    let levels = rules.into_iter().zip([first].into_iter().chain(parents));
    let mut levels = levels
        .map(|(DomainRule { caps, .. }, parents)| Level {
            floor: caps.present_floor(),
            caps,
            parents,
        })
        .collect_vec();

    raise_inner_floor(slots, &mut levels);
    let most = totals(slots, &levels, |_| true).pop().map_or(0, |(_, amounts)| sum(&amounts));
    for (limit, amounts) in totals(slots, &levels, |index| index + 1 == levels.len()) {
        headroom.cap(limit, sum(&amounts));
    }
    headroom.is_lower_bound |= headroom.replicas() < most;
}

/// For each domain of `inner`, the one of `outer` that its open nodes are in. `None` if there are several.
fn parents(inner: &DomainRule, outer: &DomainRule, open: &[usize]) -> Option<Vec<u32>> {
    let mut parents = vec![None; inner.caps.len()];
    let is_nested = open.iter().all(|node| {
        *parents[inner.domains[*node] as usize].get_or_insert(outer.domains[*node])
            == outer.domains[*node]
    });
    is_nested.then(|| parents.into_iter().map(Option::unwrap_or_default).collect())
}

/// For each level, how many pods each of its domains takes. Where `fills` says so of a spread, its
/// emptiest domain takes all that it has room for, and otherwise no more than its floor.
fn totals(
    slots: &[usize],
    levels: &[Level],
    fills: impl Fn(usize) -> bool,
) -> Vec<(Limit, Vec<usize>)> {
    let mut totals = Vec::<(Limit, Vec<usize>)>::new();
    for (index, Level { caps, parents, floor }) in levels.iter().enumerate() {
        let mut amounts = vec![0_usize; caps.len()];
        let inner = totals.last().map_or(slots, |(_, amounts)| amounts);
        for (amount, parent) in inner.iter().zip(parents) {
            amounts[*parent as usize] = amounts[*parent as usize].saturating_add(*amount);
        }
        let floor = match caps {
            Caps::Spread(skew) if fills(index) => {
                skew.lowest(|domain| amounts[domain]).map_or(0, |(count, _)| count)
            }
            _ => *floor,
        };
        let limit = caps.limit(&amounts);
        for (domain, amount) in amounts.iter_mut().enumerate() {
            *amount = caps.of(domain, floor).min(*amount);
        }
        totals.push((limit, amounts));
    }
    totals
}

/// While the outer rules let through all that the innermost spread allows, each of its domains is
/// filled that far, and so its emptiest one rises.
fn raise_inner_floor(slots: &[usize], levels: &mut [Level]) {
    /// More than any node holds. Beyond it, the figure stays a lower bound.
    const HIGHEST: usize = 256;
    let last = levels.len() - 1;
    let Some(inner) = levels[..last].iter().position(|it| matches!(it.caps, Caps::Spread(_)))
    else {
        return;
    };
    for _ in 0..HIGHEST {
        let totals = totals(slots, levels, |index| index == last);
        let Level { caps: Caps::Spread(skew), floor, .. } = &mut levels[inner] else { return };
        let (own, outer) = (&totals[inner].1, &totals[last].1);
        if sum(outer) < sum(own)
            || skew.lowest(|domain| own[domain]).is_none_or(|(count, _)| count <= *floor)
        {
            return;
        }
        *floor += 1;
    }
}

/// Where domains overlap, a pod can take the place of one other under each rule. So any order places
/// at least that share of what one order does.
fn crossing(slots: &[usize], rules: &[DomainRule], headroom: &mut Headroom) {
    let caps = |caps: &Caps| {
        let floor = caps.present_floor();
        (0..caps.len()).map(|domain| caps.of(domain, floor)).collect_vec()
    };
    let mut left = rules.iter().map(|rule| caps(&rule.caps)).collect_vec();
    let mut placed = 0_usize;
    for (node, slots) in slots.iter().enumerate() {
        let domains = || rules.iter().map(|rule| rule.domains[node] as usize);
        let taken =
            left.iter().zip(domains()).map(|(left, domain)| left[domain]).fold(*slots, usize::min);
        left.iter_mut().zip(domains()).for_each(|(left, domain)| left[domain] -= taken);
        placed = placed.saturating_add(taken);
    }
    let certain = placed.div_ceil(rules.len());
    headroom.is_lower_bound |= placed > 0 && certain < headroom.replicas();
    let outermost = &rules[rules.len() - 1].caps;
    headroom.cap(outermost.limit(&vec![0; outermost.len()]), certain);
}
