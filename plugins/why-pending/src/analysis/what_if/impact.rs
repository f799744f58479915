//! What applying manifests would stop.

use itertools::Itertools;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Severity;
use unstuck_core::words;
use unstuck_scheduler::{Cluster, same};

use super::drafts::Manifest;
use crate::analysis::impact::{Change, Impact, Update};
use crate::analysis::simulation::admission::Denial;
use crate::analysis::simulation::rollout::Rollout;
use crate::analysis::{Context, FindingBuilder, simulation};
use crate::report::{Code, How};

pub fn of_manifests<'a, 's: 'a>(
    rollouts: impl Iterator<Item = (&'a Manifest<'s>, &'a Result<Rollout, Denial>)>,
    cluster: &Cluster,
    context: &Context,
) -> Impact {
    let mut waiting = simulation::waiting(context.snapshot);
    let mut updates = Vec::new();
    let mut placed = Vec::new();
    for (manifest, rollout) in rollouts {
        let Ok(Rollout { old, new, limits }) = rollout else { continue };
        waiting.retain(|pod| !old.iter().any(|old| same(old, pod)));
        let running = old.iter().filter(|pod| pod.is_bound()).collect_vec();
        match manifest.workload.filter(|workload| workload.replaces_pods()) {
            Some(workload) if !running.is_empty() => {
                let rollout = Rollout { old: old.clone(), new: new.clone(), limits: *limits };
                updates.push(Update::new(&workload, rollout, new.len()));
            }
            _ => placed.extend(new.iter().skip(running.len()).cloned()),
        }
    }
    Change { updates, placed, ..Change::to(cluster, &waiting) }.impact(context)
}

/// A finding names the victims of one way in which the pods can land. This adds those of every other.
pub fn add_other_victims(impact: &Impact, builders: &mut Vec<FindingBuilder>) {
    let is_named = |object: &ObjectRef| {
        builders.iter().any(|builder| {
            builder.finding.code == Code::WouldPreempt && builder.finding.affects.contains(object)
        })
    };
    let others = impact.by(How::Preempted).map(|stopped| &stopped.pod);
    let others = others.filter(|pod| !is_named(&ObjectRef::to(pod.as_ref()))).collect_vec();
    let Some(first) = others.first() else { return };
    let names = words::truncated_list(&others, others.len(), 3);
    let message =
        format!("Depending on ties and timing, the manifests could have {names} preempted.");
    let index = match builders.iter().position(|builder| builder.finding.code == Code::WouldPreempt)
    {
        Some(index) => {
            builders[index].finding.detail.facts.push(message);
            index
        }
        None => {
            builders.push(FindingBuilder::new(
                ObjectRef::to(first.as_ref()),
                Code::WouldPreempt,
                Severity::Warning,
                message,
            ));
            builders.len() - 1
        }
    };
    builders[index].finding.affects.extend(others.iter().map(|pod| ObjectRef::to(pod.as_ref())));
    builders[index].finding.detail.lists_affected = true;
}
