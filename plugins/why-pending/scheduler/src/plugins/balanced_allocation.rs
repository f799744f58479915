//! NodeResourcesBalancedAllocation: a node scores for equal shares of its CPU and its memory in use.

use super::{Cluster, HIGHEST_SCORE};
use crate::objects::Pod;
use crate::request::Amounts;
use crate::{NodeInfo, Resources};

const HALF: i64 = HIGHEST_SCORE / 2;

pub(super) fn score(pod: &Pod, cluster: &Cluster, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
    let features = cluster.features;
    let request = Resources::held_by(pod, features).amounts();
    if request == [0, 0] && !features.scores_balance_without_requests {
        return None;
    }
    let each = nodes.iter().map(|node| match features.scores_change_in_balance {
        true => HALF + (HALF + balance(node, request) - balance(node, [0, 0])) / 2,
        false => balance(node, request),
    });
    Some(each.collect())
}

fn balance(node: &NodeInfo, added: Amounts) -> i64 {
    let (used, all) = (node.used.amounts(), node.allocatable.amounts());
    if all.contains(&0) {
        return HIGHEST_SCORE;
    }
    let [cpu, memory] =
        [0, 1].map(|at| (used[at].saturating_add(added[at]) as f64 / all[at] as f64).min(1.0));
    ((1.0 - ((cpu - memory) / 2.0).abs()) * HIGHEST_SCORE as f64) as i64
}
