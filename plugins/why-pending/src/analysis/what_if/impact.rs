//! What applying manifests would stop.

use itertools::Itertools;
use unstuck_core::{objects::ObjectRef, report::Severity, words};
use unstuck_scheduler::{Cluster, same};

use super::drafts::Manifest;
use crate::{
    analysis::{
        Case, Lookout,
        impact::{Change, Impact, Update},
        simulation::{self, admission::Denial, rollout::Rollout},
    },
    report::{Code, How},
};

pub fn of_manifests<'a, 's: 'a>(
    rollouts: impl Iterator<Item = (&'a Manifest<'s>, &'a Result<Rollout, Denial>)>,
    cluster: &Cluster,
    lookout: &Lookout,
) -> Impact {
    let (mut waiting, mut updates, mut placed) =
        (simulation::waiting(lookout.snapshot), Vec::new(), Vec::new());
    for (manifest, rollout) in rollouts {
        let Ok(Rollout { old, new, pace }) = rollout else { continue };
        waiting.retain(|pod| !old.iter().any(|old| same(old, pod)));
        let running = old.iter().filter(|pod| pod.is_bound()).collect_vec();
        match manifest.workload.filter(|workload| workload.replaces_pods()) {
            Some(workload) if !running.is_empty() => {
                let rollout = Rollout { old: old.clone(), new: new.clone(), pace: *pace };
                updates.push(Update::new(&workload, rollout, new.len()));
            }
            _ => placed.extend(new.iter().skip(running.len()).cloned()),
        }
    }
    Change { updates, placed, ..Change::to(cluster, &waiting) }.impact(lookout)
}

/// A finding names the victims of one way in which the pods can land. This adds those of every other.
pub fn add_other_victims(impact: &Impact, cases: &mut Vec<Case>) {
    let is_named = |object: &ObjectRef| {
        cases.iter().any(|case| {
            case.finding.code == Code::WouldPreempt && case.finding.affects.contains(object)
        })
    };
    let others = impact.by(How::Preempted).map(|stopped| &stopped.pod);
    let others = others.filter(|pod| !is_named(&ObjectRef::to(pod.as_ref()))).collect_vec();
    let Some(first) = others.first() else { return };
    let names = words::some(&others, others.len(), 3);
    let message =
        format!("Depending on ties and timing, the manifests could have {names} preempted.");
    let index = match cases.iter().position(|case| case.finding.code == Code::WouldPreempt) {
        Some(index) => {
            cases[index].finding.detail.facts.push(message);
            index
        }
        None => {
            cases.push(Case::about(
                ObjectRef::to(first.as_ref()),
                Code::WouldPreempt,
                Severity::Warning,
                message,
            ));
            cases.len() - 1
        }
    };
    cases[index].finding.affects.extend(others.iter().map(|pod| ObjectRef::to(pod.as_ref())));
    cases[index].finding.detail.lists_affected = true;
}
