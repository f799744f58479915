//! Why the search for devices fails on a node, which the scheduler does not say.

use std::fmt;
use std::sync::Arc;

use unstuck_core::Name;
use unstuck_core::objects::Taint;

use super::allocations::{Allocations, Usage};
use super::pool::PoolFault;
use super::search::Search;
use super::standing::{Site, Standing};
use super::wanted::{Choice, Wanted};
use crate::objects::{DeviceConstraint, Pod};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    NoDevice,
    /// By the index of the request's selector that rules out the last of them.
    Selector(usize),
    /// The node has fewer such devices than are asked for.
    TooFew,
    TooSmall,
    Unsupported,
    /// With the pool's name.
    Pool(Name, PoolFault),
    Taint(Taint),
    /// Even with all devices free, none agree in this attribute as the claim demands.
    Constraint(Name),
    /// Even with all devices free, the requests cannot all be served at once.
    Together,
    /// It would succeed if other claims had not got there first.
    Taken,
}

pub struct Shortage {
    pub claim: Arc<Wanted>,
    /// The request that is short, or of its subrequests the one that comes nearest.
    pub choice: Arc<Choice>,
    pub obstacle: Obstacle,
    pub needed: usize,
    /// How many devices suit the request, held or not.
    pub suitable: usize,
    pub free: usize,
    /// A pod that holds one of those. It is terminating only if all are.
    pub holder: Option<Arc<Pod>>,
    /// Whether any pool on the node is invalid, which the scheduler then blames.
    pub has_invalid_pool: bool,
}

impl fmt::Debug for Shortage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {:?}", self.choice.path(), self.obstacle)
    }
}

impl Shortage {
    /// For claims that the search has failed on. `None` if they have no requests.
    pub(crate) fn explain(site: &Site, claims: &[&Arc<Wanted>]) -> Option<Self> {
        let requests =
            claims.iter().flat_map(|claim| claim.requests.iter().map(move |it| (*claim, it)));
        let nearest = requests.filter_map(|(claim, choices)| {
            choices
                .iter()
                .rev()
                .map(|choice| Self::of_choice(site, claim, choice))
                .max_by_key(Self::nearness)
        });
        let worst = nearest.min_by_key(|it| (it.nearness(), it.holder.is_none()))?;
        if worst.obstacle != Obstacle::Taken {
            return Some(worst);
        }
        let usage = Usage { allocations: &Allocations::default(), is_gone: &|_| false };

        let fails_with = |keeps: &dyn Fn(&DeviceConstraint) -> bool| {
            let mut claims: Vec<_> = claims.iter().map(|claim| Wanted::clone(claim)).collect();
            claims.iter_mut().for_each(|claim| claim.constraints.retain(keeps));
            let claims = Vec::from_iter(&claims);
            let empty = Site::new(site.pools, usage, site.features);
            Search::new(&empty, &claims).run().is_ok_and(|picks| picks.is_none())
        };
        let mut constraints = claims.iter().flat_map(|it| &it.constraints);
        let obstacle = match constraints.clone().next() {
            _ if !fails_with(&|_| true) => Obstacle::Taken,
            Some(first) if !fails_with(&|_| false) => {
                let culprit = constraints.find(|own| !fails_with(&|other| other != *own));
                Obstacle::Constraint(culprit.unwrap_or(first).attribute().clone())
            }
            _ => Obstacle::Together,
        };
        Some(Self { obstacle, ..worst })
    }

    fn nearness(&self) -> (bool, bool, bool, bool) {
        let obstacle = &self.obstacle;
        let is_selected = !matches!(obstacle, Obstacle::NoDevice | Obstacle::Selector(_));
        (
            *obstacle != Obstacle::NoDevice,
            is_selected,
            *obstacle == Obstacle::Taken,
            self.free >= self.needed,
        )
    }

    fn of_choice(site: &Site, claim: &Arc<Wanted>, choice: &Arc<Choice>) -> Self {
        let all = site
            .devices()
            .map(|(pool, device)| (site.standing(choice, pool, device), pool, device));
        let all: Vec<_> = all.filter(|(standing, ..)| *standing != Standing::OtherClass).collect();
        let count = |test: fn(&Standing) -> bool| all.iter().filter(|(it, ..)| test(it)).count();
        let selected = count(|it| !matches!(it, Standing::Rejected(_) | Standing::SelectorFailed));
        let suitable =
            count(|it| matches!(it, Standing::Taken | Standing::CountersTaken | Standing::Free));
        let needed = choice.spec.exact_count().unwrap_or(selected.max(1));
        let of_selector = || all.iter().filter_map(|(it, ..)| it.rejected_by()).max();
        let of_device = || {
            all.iter().find_map(|(standing, pool, _)| match standing {
                Standing::Unusable(fault) => {
                    Some(Obstacle::Pool(site.pools[*pool].name.clone(), fault.clone()))
                }
                Standing::Unsupported => Some(Obstacle::Unsupported),
                Standing::Tainted(taint) => Some(Obstacle::Taint(taint.clone())),
                Standing::TooSmall => Some(Obstacle::TooSmall),
                _ => None,
            })
        };
        let obstacle = match (selected, of_selector()) {
            _ if all.is_empty() => Obstacle::NoDevice,
            (0, Some(index)) => Obstacle::Selector(index),
            _ if selected < needed => Obstacle::TooFew,
            _ if suitable < needed => of_device().unwrap_or(Obstacle::TooFew),
            _ => Obstacle::Taken,
        };
        let held =
            all.iter().filter(|(it, ..)| matches!(it, Standing::Taken | Standing::CountersTaken));
        let holdings = held.flat_map(|(_, pool, device)| site.holders(*pool, device));
        let is_invalid = |fault: &Option<PoolFault>| matches!(fault, Some(PoolFault::Invalid(_)));
        Self {
            claim: claim.clone(),
            choice: choice.clone(),
            needed,
            suitable: if obstacle == Obstacle::TooFew { selected } else { suitable },
            free: count(|it| *it == Standing::Free),
            holder: holdings
                .flat_map(|holding| &holding.pods)
                .min_by_key(|pod| pod.metadata.is_terminating())
                .cloned(),
            has_invalid_pool: site.pools.iter().any(|pool| is_invalid(&pool.fault)),
            obstacle,
        }
    }
}
