//! TaintToleration: every `NoSchedule` and `NoExecute` taint needs a toleration.

use unstuck_core::objects::Taint;

use super::{Cluster, PreFilterResult, Reason, filter_if};
use crate::objects::{Node, Pod, PodSpec};

pub(super) fn pre_filter<'a>(pod: &'a Pod, _: &'a Cluster<'a>) -> PreFilterResult<'a> {
    filter_if(true, |node| {
        node.info.node.taints.first()?;
        let taints: Vec<_> = untolerated(&pod.spec, &node.info.node).cloned().collect();
        (!taints.is_empty()).then_some(Reason::Taints(taints))
    })
}

pub fn untolerated<'a>(spec: &PodSpec, node: &'a Node) -> impl Iterator<Item = &'a Taint> {
    let repels = |taint: &&Taint| matches!(taint.effect.as_str(), "NoSchedule" | "NoExecute");
    node.taints.iter().filter(repels).filter(|taint| !spec.tolerates(taint))
}
