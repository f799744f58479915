//! A NodePool's `spec.limits`, which count the capacity of its nodes.

use itertools::Itertools;
use serde_json::{Map, json};
use unstuck_core::{Name, words};
use unstuck_scheduler::Resources;

use super::pool::KarpenterPool;
use crate::analysis::context::Context;
use crate::analysis::node_fit::figures::{exact, in_bytes, rough};
use crate::analysis::scale_up::assessment::{NewNode, Obstacle};
use crate::report::{Advice, Code, PoolRule, RemedyKind};

const GIBIBYTE: u64 = 1 << 30;

pub struct Limit {
    pub resource: Name,
    pub limit: i64,
    pub used: i64,
}

impl Limit {
    /// The pool's limits, once it has these nodes too.
    pub fn all(pool: &KarpenterPool, added: &[NewNode]) -> Vec<Self> {
        let limits = Resources::from_list(&pool.object.spec.limits);
        let used = Resources::from_list(&pool.object.status.resources);
        let each = pool.object.spec.limits.iter().map(|(resource, _)| {
            let more = added.iter().map(|node| charge(resource, &node.capacity));
            Self {
                resource: resource.clone(),
                limit: limits.get(resource),
                used: more.fold(used.get(resource), i64::saturating_add),
            }
        });
        each.collect()
    }

    /// The share of the limit that is used, in thousandths.
    pub fn fullness(&self) -> i128 {
        i128::from(self.used) * 1000 / i128::from(self.limit.max(1))
    }

    pub fn allows(&self, capacity: &Resources) -> bool {
        self.used.saturating_add(charge(&self.resource, capacity)) <= self.limit
    }

    pub fn obstacle(&self, pool: &KarpenterPool, capacity: &Resources) -> Obstacle {
        let resource = &self.resource;
        let [limit, used, needed] =
            [self.limit, self.used, charge(resource, capacity)].map(|it| rough(resource, it));
        let why = format!("is at its limit of {limit} {resource}");
        let fact = format!(
            "Its nodes have {used} {resource} against spec.limits, and another for this pod takes at least {needed}."
        );
        Obstacle::blocker(PoolRule::Limits, Code::PoolLimitReached, &pool.title, why)
            .with_facts([fact])
    }
}

fn charge(resource: &str, capacity: &Resources) -> i64 {
    if resource == "nodes" { 1 } else { capacity.get(resource) }
}

/// Limits that hold these nodes too. `None` if the present ones do.
pub fn raise(pool: &KarpenterPool, added: &[NewNode], context: &Context) -> Option<Advice> {
    let exceeded = Limit::all(pool, added).into_iter().filter(|it| it.used > it.limit).map(|it| {
        let step = if in_bytes(&it.resource) {
            GIBIBYTE
        } else if it.resource == "cpu" {
            1000
        } else {
            1
        };
        let raised = it.used.cast_unsigned().div_ceil(step).saturating_mul(step).cast_signed();
        (exact(&it.resource, it.limit), exact(&it.resource, raised), it.resource)
    });
    let exceeded = exceeded.collect_vec();
    exceeded.first()?;
    let changes =
        exceeded.iter().map(|(old, new, resource)| format!("{resource} from {old} to {new}"));
    let limits: Map<_, _> = exceeded
        .iter()
        .map(|(_, new, resource)| (resource.to_string(), json!(new.to_string())))
        .collect();
    let summary = format!("In {}, raise the limit on {}.", pool.title, words::and(changes));
    Some(pool.change(
        RemedyKind::RaiseLimit,
        summary,
        Some(json!({"spec": {"limits": limits}})),
        context,
    ))
}
