//! What a cluster's part of a plan would cut short, run beside, or be held up by.

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Object;

use super::{ClusterPlan, Mode, PlanContext};
use crate::kinds::{BuildManager, PersistentVolumeClaim};
use crate::model::build::Build;
use crate::model::occupancy::{self, Occupant};
use crate::model::step::Step;
use crate::report::{Action, Code, Problems};

pub(super) fn check(cx: &PlanContext, part: &ClusterPlan, problems: &mut Problems) {
    running(cx, part, problems);
    let due = cx.steps_to_start(&part.shown.steps);
    if !due.is_empty() {
        other_builds(cx, part, problems);
        missing(cx, &due, problems);
    }
    for step in due.iter().filter(|step| loses_dollar(&step.command)) {
        let message = format!(
            "The kubelet turns `$$` in the command of step {} into `$`; for the shell's process ID, write `$$$$` or use a script.",
            step.name
        );
        problems.warn(Code::StepMangled, &cx.object(), message);
    }
}

/// `$$(` and `$$$$` are how one writes `$(` and `$$` on purpose.
fn loses_dollar(command: &str) -> bool {
    command.replace("$$$$", "").replace("$$(", "").contains("$$")
}

fn running(cx: &PlanContext, part: &ClusterPlan, problems: &mut Problems) {
    let cluster = &cx.member.cluster;
    for step in &part.shown.steps {
        let Some(job) = cx.running_job(&step.job) else { continue };
        let name = &step.name;
        match (step.action, job.diagnose(cx.view)) {
            (Action::Keep, Some(obstacle)) => problems.warn(
                Code::StepCannotStart,
                &job.reference(),
                format!("Step {name} cannot start on {cluster}: {}.", obstacle.why),
            ),
            (Action::Replace | Action::Delete, None) => problems.warn(
                Code::RunningStepEnded,
                &job.reference(),
                format!("Step {name} is running on {cluster}, and this plan ends it wherever it has got to."),
            ),
            _ => {}
        }
    }
}

fn other_builds(cx: &PlanContext, part: &ClusterPlan, problems: &mut Problems) {
    let view = cx.view;
    // The builds of one apply take turns, and the operator ends its other builds by itself.
    let takes_turns = |other: &Name| {
        let together = Build::all(cx.inputs.manifests);
        together.iter().any(|it| it.name() == other && it.namespace() == view.namespace)
            || (matches!(part.mode, Mode::Operated { .. })
                && view.get::<BuildManager>(other).is_some())
    };
    let occupants = occupancy::occupants(cx.build(), &cx.settings.claims(), view);
    if let Some(Occupant { build, claim }) = occupants.iter().find(|it| !takes_turns(&it.build)) {
        let message = format!(
            "On {}, the build {build} uses the volume {claim} and has not ended; let it finish, or stop it.",
            cx.member.cluster
        );
        problems.refuse(Code::VolumesBusy, &cx.object(), message);
    }
}

/// These only warn, since an earlier step or a controller may yet create the object.
fn missing(cx: &PlanContext, due: &[&Step], problems: &mut Problems) {
    if cx.inputs.options.offline {
        return;
    }
    let cluster = &cx.member.cluster;
    let warn = |step: &Step, why: &str, problems: &mut Problems| {
        let message = format!("Step {} cannot start on {cluster} while {why}.", step.name);
        problems.warn(Code::StepCannotStart, &cx.object(), message);
    };
    for claim in cx.storage().missing(PersistentVolumeClaim::KIND) {
        warn(due[0], &format!("there is no PersistentVolumeClaim {claim}"), problems);
    }
    let references = due.iter().flat_map(|step| step.references().map(move |it| (step, it)));
    for (step, reference) in references.unique_by(|(_, reference)| reference.clone()) {
        match (cx.view.gap(&reference.request(cx.view.namespace)), reference.missing(cx.view)) {
            (_, None) => {}
            (Some(gap), _) => {
                problems.gap(cluster, gap.with_consequence("a step may lack one for its env"))
            }
            (None, Some(why)) => warn(step, &why, problems),
        }
    }
}
