//! TaintToleration: every `NoSchedule` and `NoExecute` taint needs a toleration, and each
//! `PreferNoSchedule` one without it lowers the score.

use unstuck_core::objects::Taint;

use super::{Cluster, HIGHEST_SCORE, PreFilterResult, Reason, filter_if, scaled};
use crate::objects::{Node, Pod, PodSpec};
use crate::{Features, NodeInfo};

pub(super) fn pre_filter<'a>(pod: &'a Pod, cluster: &'a Cluster<'a>) -> PreFilterResult<'a> {
    filter_if(true, |node| {
        node.info.node.taints.first()?;
        let all = node.info.node.taints.iter().filter(|taint| taint.repels());
        let taints: Vec<_> =
            all.filter(|it| !tolerates(&pod.spec, it, cluster.features)).cloned().collect();
        (!taints.is_empty()).then_some(Reason::Taints(taints))
    })
}

pub(super) fn score(pod: &Pod, cluster: &Cluster, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
    let counts = nodes.iter().map(|info| {
        let soft = info.node.taints.iter().filter(|taint| taint.effect == "PreferNoSchedule");
        soft.filter(|taint| !tolerates(&pod.spec, taint, cluster.features)).count() as i64
    });
    Some(scaled(counts.collect()).into_iter().map(|share| HIGHEST_SCORE - share).collect())
}

fn tolerates(spec: &PodSpec, taint: &Taint, features: Features) -> bool {
    let mut matching = spec.tolerations.iter().filter(|toleration| toleration.tolerates(taint));
    matching.any(|it| features.taint_toleration_comparison_operators || !it.compares_numbers())
}

pub fn untolerated<'a>(spec: &PodSpec, node: &'a Node) -> impl Iterator<Item = &'a Taint> {
    node.taints.iter().filter(|taint| taint.repels() && !spec.tolerates(taint))
}
