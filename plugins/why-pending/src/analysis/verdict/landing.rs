//! Where a pod that fits will land, and which rule decides that.

use std::collections::BTreeMap;

use unstuck_core::snapshot::Request;
use unstuck_core::{Name, words};
use unstuck_scheduler::objects::{Image, Pod};
use unstuck_scheduler::plugins::ScorePlugin;
use unstuck_scheduler::{SchedulingCycle, Scores, sample_size};

use crate::analysis::node_fit::names;
use crate::analysis::{Context, owners};
use crate::kinds::Service;
use crate::report::{Code, Diagnosis, Verdict};

/// With `every_node`, it has each node's scores.
pub fn diagnose(
    nodes: Vec<Name>,
    cycle: &SchedulingCycle,
    context: &Context,
    every_node: bool,
) -> Diagnosis {
    let scores = cycle.score(nodes.iter().filter_map(|name| cycle.cluster.node(name)).collect());
    let best = scores.best();
    let (cause, facts) = match &nodes[..] {
        [only] => (format!("fits on {only}"), Vec::new()),
        _ => {
            let facts = [
                Some(outcome(&scores, &best)),
                sampling(nodes.len(), cycle),
                doubt(cycle, context),
            ];
            let all = names::list(scores.nodes.iter().copied());
            (format!("fits on {} nodes: {all}", nodes.len()), facts.into_iter().flatten().collect())
        }
    };
    let by_node = nodes.iter().enumerate().map(|(index, name)| {
        (name.clone(), scores.by_plugin.iter().map(|(plugin, all)| (*plugin, all[index])).collect())
    });
    Diagnosis {
        verdict: Verdict::Fits,
        code: Code::PodFits,
        cause,
        facts,
        preferred_nodes: Some(best.iter().map(|index| nodes[*index].clone()).collect()),
        scores: every_node.then(|| by_node.collect::<BTreeMap<_, _>>()),
        feasible_nodes: Some(nodes),
        ..Diagnosis::default()
    }
}

/// Asks for what the default spread constraints go by.
pub fn prepare(pod: &Pod, context: &Context) {
    if pod.spec.topology_spread_constraints.is_empty() && !pod.metadata.labels.is_empty() {
        context.inputs.request(&Request::list::<Service>(Some(pod.namespace())));
        owners::above(&pod.metadata, context);
    }
}

fn outcome(scores: &Scores, best: &[usize]) -> String {
    let others = (0..scores.nodes.len()).filter(|index| best.binary_search(index).is_err());
    let Some(next) = others.rev().max_by_key(|index| scores.totals[*index]) else {
        return "They all have the same score, so it can land on any of them.".into();
    };
    let first = best[0];
    let lead = scores.totals[first] - scores.totals[next];
    let deciding = scores.by_plugin.iter().rev().max_by_key(|(_, all)| all[first] - all[next]);
    let why = deciding.map_or(String::new(), |(plugin, _)| {
        format!(", above all for {} ({plugin:?})", advantage(*plugin))
    });
    let ahead = format!(
        "{} ahead of {}{why}",
        words::count(lead as usize, "point"),
        scores.nodes[next].name()
    );
    let winners = names::list(best.iter().map(|index| scores.nodes[*index]));
    match best.len() {
        1 => format!("The default profile puts it on {winners}, which is {ahead}."),
        _ => format!("The default profile puts it on one of {winners}, which tie, {ahead}."),
    }
}

/// What a node has that scores higher under the plugin.
fn advantage(plugin: ScorePlugin) -> &'static str {
    match plugin {
        ScorePlugin::TaintToleration => "fewer PreferNoSchedule taints",
        ScorePlugin::NodeAffinity => "its preferred node affinity",
        ScorePlugin::NodeResourcesFit => "more free CPU and memory",
        ScorePlugin::VolumeBinding => "more free storage",
        ScorePlugin::PodTopologySpread => "a wider spread of its replicas",
        ScorePlugin::InterPodAffinity => "the preferred affinity between pods",
        ScorePlugin::DynamicResources => "devices of an earlier subrequest",
        ScorePlugin::NodeResourcesBalancedAllocation => "a better balance of CPU and memory",
        ScorePlugin::ImageLocality => "having its image already",
    }
}

fn sampling(feasible: usize, cycle: &SchedulingCycle) -> Option<String> {
    let sample = sample_size(cycle.cluster.nodes().len());
    (feasible > sample).then(|| {
        format!(
            "The scheduler scores only {sample} of the nodes that fit, so it may choose another."
        )
    })
}

/// What the scores could depend on, and the snapshot lacks.
fn doubt(cycle: &SchedulingCycle, context: &Context) -> Option<String> {
    let pod = cycle.pod;
    prepare(pod, context);
    if pod.spec.topology_spread_constraints.is_empty() && !pod.metadata.labels.is_empty() {
        context
            .inputs
            .require_kind::<Service>(Some(pod.namespace()), "scoring took none to select the pod");
    }
    // The API requires an image, so a pod without one is a copy that was cut down.
    let mut containers = cycle.cluster.pods().take(1).flat_map(|it| &it.spec.containers);
    containers.any(|it| it.image == Image::default()).then(|| {
        "The dump has no images and perhaps no preferences of running pods, so the real scores can differ.".into()
    })
}
