//! Changes that get a pod a node on which it cannot run, or has no business to.

use std::cell::OnceCell;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Taint;
use unstuck_core::selector::Selector;
use unstuck_scheduler::objects::{DeviceClass, Pod};

use unstuck_scheduler::plugins::node_affinity;
use unstuck_scheduler::{Cluster, NodeInfo, Resources};

use crate::analysis::causes::devices::specs;
use crate::analysis::node_fit::ranking::Distance;
use crate::analysis::node_fit::taints::{TaintKind, names_accelerator};

const OS: &str = "kubernetes.io/os";
const ARCH: &str = "kubernetes.io/arch";

/// Whether a node label says what an image has to be built for.
pub fn is_platform_label(key: &str) -> bool {
    key.ends_with(OS) || key.ends_with(ARCH) || key == "node.kubernetes.io/windows-build"
}

/// The labels that the pod's nodeSelector and node affinity speak of.
pub fn selected_labels(pod: &Pod) -> Vec<Name> {
    let terms = pod.spec.affinity.node.iter().flat_map(|affinity| &affinity.terms);
    let rules = terms.flat_map(|term| term.expressions.iter().cloned());
    rules.chain(Selector::from(&pod.spec.node_selector).0).map(|rule| rule.key).collect()
}

/// Whether the node is going away. A mere candidate for that is kept if a pod needs it.
pub fn is_leaving(node: &NodeInfo) -> bool {
    let says_so = |taint: &Taint| {
        TaintKind::from_taint(taint) == TaintKind::Leaving
            && taint.key != "DeletionCandidateOfClusterAutoscaler"
    };
    node.node.metadata.is_terminating() || node.node.taints.iter().any(says_so)
}

pub fn may_tolerate(taint: &Taint, pod: &Pod, node: &NodeInfo, cluster: &Cluster) -> bool {
    let has_accelerator =
        |resources: &Resources| resources.iter().any(|(name, _)| names_accelerator(name));
    let requests = specs(pod, cluster.snapshot).flat_map(|spec| &spec.devices.requests);
    let mut classes = requests.flat_map(|request| &request.choices).map(|it| &it.device_class_name);
    let uses_accelerator =
        classes.any(|name| {
            let driver = cluster.snapshot.named::<DeviceClass>(name).and_then(|it| it.driver());
            names_accelerator(name) || driver.is_some_and(names_accelerator)
        }) || has_accelerator(&Resources::requested_by(&pod.spec, cluster.features));
    match TaintKind::from_taint(taint) {
        TaintKind::Dedicated => uses_accelerator || !has_accelerator(&node.allocatable),
        TaintKind::Accelerator => uses_accelerator,
        // A pod that asks for the platform lacks only the toleration.
        TaintKind::Platform => selected_labels(pod).iter().any(|key| is_platform_label(key)),
        _ => false,
    }
}

/// Gives a test of whether a node has an OS or an architecture that the pod does not ask for, and that
/// none of the nodes has which it may use today. If it may use none, only the most common platform is
/// safe, or one that the cluster has throughout.
pub fn is_other_platform(pod: &Pod, cluster: &Cluster) -> impl Fn(&NodeInfo) -> bool {
    let is_usable = move |info: &NodeInfo| {
        let bars = |taint: &Taint| {
            taint.effect != "PreferNoSchedule"
                && Distance::from_taint(taint) != Distance::Unavailable
                && !pod.spec.tolerates(taint)
        };
        node_affinity::matches(&pod.spec, info) && !info.node.taints.iter().any(bars)
    };
    let selected = selected_labels(pod);
    let open = [OS, ARCH].into_iter().filter(|key| !selected.iter().any(|it| it.ends_with(key)));
    let open =
        open.map(|key| (key, cluster.label_column(&[key.into()]), OnceCell::new())).collect_vec();
    move |node| {
        open.iter().any(|(key, column, known)| {
            let Some(value) = node.label(key) else { return false };
            let is_throughout = column.values.iter().flatten().all(|it| it == value);
            if is_throughout && value != "windows" {
                return false;
            }
            let known: &Vec<_> = known.get_or_init(|| {
                let usable = cluster.nodes().iter().filter(|info| is_usable(info));
                usable.filter_map(|info| info.label(key)).unique().collect()
            });
            match known.first() {
                Some(_) => !known.contains(&value),
                None if value == "windows" => true,
                None => {
                    let is_chosen = !selected.is_empty() && node_affinity::matches(&pod.spec, node);
                    !is_chosen && !matches!(value.as_str(), "linux" | "amd64")
                }
            }
        })
    }
}
