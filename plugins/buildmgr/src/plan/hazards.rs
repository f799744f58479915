//! What a cluster's part of a plan would cut short, run beside, or be held up by.

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Object;

use super::{ClusterPlan, Mode, PlanContext};
use crate::kinds::{BuildManager, Job};
use crate::model::job::Progress;
use crate::model::state;
use crate::model::step::Step;
use crate::report::{Action, Code, Problems};

pub(super) fn check(cx: &PlanContext, part: &ClusterPlan, problems: &mut Problems) {
    running(cx, part, problems);
    let is_due = |step: &&Step| {
        part.shown.steps.iter().any(|it| it.name == step.name && it.action.creates())
    };
    let due = cx.spec.steps.iter().filter(is_due).collect_vec();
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
    let claims = cx.settings.claims();
    let build_of = |job: &Job| -> Option<Name> {
        let owner = job.metadata.controller().filter(|it| it.kind == BuildManager::KIND.name);
        // The operator ends its other builds before it starts this one.
        let owner = owner.filter(|_| !matches!(part.mode, Mode::Operated { .. }));
        job.label(state::BUILD).or(owner.map(|owner| &owner.name)).cloned()
    };
    for job in cx.view.all::<Job>().filter(|job| job.progress() == Progress::Running) {
        let Some(other) = build_of(job).filter(|other| other != cx.build()) else { continue };
        if let Some(claim) = job.claims().iter().find(|claim| claims.contains(claim)) {
            let message = format!(
                "On {}, step {} of the build {other} is running on the volume {claim}; wait for that build, or stop it.",
                cx.member.cluster,
                job.step(&other)
            );
            problems.refuse(Code::VolumesBusy, &cx.object(), message);
        }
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
    for claim in cx.storage().missing_claims() {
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
