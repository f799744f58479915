//! The changes that make one node pass.

use itertools::Itertools;
use serde_json::Value;
use unstuck_core::Name;
use unstuck_core::objects::Taint;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::{Cluster, NodeInfo, Reason, SchedulingCycle};

use super::edit::Edit;
use super::proposal::Proposal;
use super::resize::Resize;
use super::scenario::Scenario;
use super::storage;
use super::suitability::{is_leaving, is_platform_label, may_tolerate, selected_labels};
use crate::analysis::causes::labels;
use crate::analysis::node_fit::ranking::Distance;
use crate::analysis::owners;

/// Curing one rule can bring out another, this many times.
const ROUNDS: usize = 6;

/// Adds changes until the node passes. With no `share`, what other pods cause is left as it is.
/// With one, requests are cut to that part of the node's free room.
pub fn fix_node(
    mut proposal: Proposal,
    node: &Name,
    share: Option<i64>,
    scenario: &Scenario,
) -> Option<Proposal> {
    for _ in 0..ROUNDS {
        if !scenario.context.has_budget(scenario.cluster) {
            return None;
        }
        let pod = scenario.edited(&proposal.edits)?.ok()?;
        let cluster = scenario.changed(&proposal);
        let info = cluster.node(node)?;
        let reasons = SchedulingCycle::new(&pod, &cluster).all_reasons(info);
        let is_ours = |reason: &&Reason| {
            share.is_some()
                || matches!(reason, Reason::NoStorage { .. })
                || !matches!(Distance::from_reason(reason), Distance::Occupied | Distance::TooSmall)
        };
        let before = proposal.node_fixes();
        for reason in reasons.iter().filter(is_ours) {
            match reason {
                _ if is_leaving(info) => return None,
                Reason::Cordoned => proposal.uncordon.push(node.clone()),
                Reason::NoVolume { .. } | Reason::NoStorage { .. } => {
                    proposal.supplies.push(storage::supply_for(reason, &pod, node, &cluster)?);
                }
                Reason::Insufficient { resource, .. } => {
                    let template = scenario.workload().map(|workload| workload.template().spec());
                    let is_editable =
                        |name: &Name| template.as_ref().is_none_or(|spec| declares(spec, name));
                    let room = info.free(resource) / share?;
                    let resize = Resize::to_fit(&pod.spec, resource, room, is_editable, &cluster)?;
                    let workload = scenario
                        .workload()
                        .or_else(|| owners::top(scenario.pod(), scenario.context));
                    proposal.edits.push(Edit::Resize(resize.held_against_use(
                        &pod,
                        workload,
                        scenario.context,
                    )?));
                }
                other => proposal.edits.extend(edits_for(other, &pod, info, &cluster, scenario)?),
            }
        }
        proposal.edits = proposal.edits.into_iter().unique().collect();
        if before == proposal.node_fixes() {
            return Some(proposal);
        }
    }
    None
}

/// Whether a template's spec has a container or an init container of this name.
pub fn declares(spec: &Value, name: &str) -> bool {
    let lists = ["containers", "initContainers"].iter().filter_map(|list| spec[list].as_array());
    lists.flatten().any(|container| container["name"] == name)
}

/// `None` means that no edit of the pod cures it.
fn edits_for(
    reason: &Reason,
    pod: &Pod,
    node: &NodeInfo,
    cluster: &Cluster,
    scenario: &Scenario,
) -> Option<Vec<Edit>> {
    let edit = match reason {
        Reason::Taints(taints) => {
            let taints =
                taints.iter().filter(|taint| taint.key != "node.kubernetes.io/unschedulable");
            let edit = |taint: &Taint| {
                may_tolerate(taint, pod, node, cluster).then(|| Edit::Tolerate(taint.clone()))
            };
            return taints.map(edit).collect();
        }
        Reason::NodeAffinity(_) | Reason::NotNamed { .. } | Reason::NamesConflict
            if pod.is_node_bound() =>
        {
            return None;
        }
        Reason::NodeAffinity(unmet) if !unmet.is_empty() => {
            let each = unmet.iter().map(|rule| {
                let is_nowhere = cluster.nodes().iter().all(|info| !rule.matches(info.labels()));
                let meant = if is_nowhere { labels::nearest(rule, cluster) } else { None };
                match meant {
                    // An image runs on one OS and architecture, under whichever label.
                    Some((key, value))
                        if !is_platform_label(&key) || rule.values.contains(&value) =>
                    {
                        Some(Edit::Relabel { rule: rule.clone(), key, value })
                    }
                    _ => {
                        (!is_platform_label(&rule.key)).then(|| Edit::DropRequirement(rule.clone()))
                    }
                }
            });
            return each.collect();
        }
        Reason::NodeAffinity(_) | Reason::NotNamed { .. } | Reason::NamesConflict => {
            let is_free = !selected_labels(pod)
                .iter()
                .any(|key| is_platform_label(key) && pod.spec.node_selector.get(key).is_none());
            is_free.then_some(Edit::DropNodeAffinity)?
        }
        Reason::PortInUse { port, .. } => Edit::DropHostPort(port.clone()),
        Reason::SpreadLabelMissing { key } | Reason::Skew { key, .. } => {
            Edit::RelaxSpread(key.clone())
        }
        Reason::PodAffinity(term) => Edit::RelaxAffinity(term.topology_key.clone()),
        Reason::PodAntiAffinity { key, .. } => Edit::RelaxAntiAffinity(key.clone()),
        // A rollout replaces the siblings that repel it.
        Reason::Repelled { by, key, .. } => {
            let workload = scenario.workload().filter(|workload| workload.uses_replica_sets())?;
            owners::top(by, scenario.context)
                .filter(|top| top.reference() == workload.reference())?;
            Edit::RelaxAntiAffinity(key.clone())
        }
        _ => return None,
    };
    Some(vec![edit])
}
