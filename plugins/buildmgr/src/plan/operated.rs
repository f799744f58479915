//! The plan for a cluster whose operator creates the Jobs: what it will do, and the deletions that
//! it leaves to us.

use itertools::Itertools;
use serde_json::json;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::{Handle, Object};

use super::diff::Diff;
use super::edits::edits;
use super::steps::row;
use super::{ClusterPlan, Mode, PlanContext, Stamp, checks, operator_checks};
use crate::kinds::{BuildManager, ConfigMap, DynamicObject, Job};
use crate::model::build::{Spec, TARGET_ROBOT};
use crate::model::job::Progress;
use crate::model::mutations;
use crate::model::operator::Operator;
use crate::model::revision::{self, Applied};
use crate::model::step::{self, Place, Targeting, job_name, scripts_name};
use crate::report::{Action, Code, Planned, Problems, Route};

pub(super) fn plan(
    cx: &PlanContext,
    operator: Operator,
    route: Route,
    stamp: &Stamp,
    problems: &mut Problems,
) -> ClusterPlan {
    let view = cx.view;
    let build = cx.build();
    let spec = &cx.spec;
    let cluster = &cx.member.cluster;
    let stored = view.get::<BuildManager>(build).map(|manager| &**manager);
    let place = Place {
        instance: cx.identity.instance.as_ref(),
        runs_untargeted: operator.runs_untargeted(),
    };
    let local =
        spec.steps.iter().filter(|step| step.belongs(place) == Targeting::Here).collect_vec();
    let deletes_strays = operator.is_faulty() != Some(false) && local.len() < spec.steps.len();
    operator_checks::release(cx, &operator, place, deletes_strays, route, problems);
    checks::collisions(cx, &local, stored, true, problems);

    let jobs = stored.map_or(Vec::new(), |manager| view.jobs_of(build, Some(manager)));
    let map = view
        .get::<ConfigMap>(&scripts_name(build))
        .filter(|map| stored.is_some_and(|manager| map.is_owned_by(manager)));
    let mut rows = Vec::new();
    let mut to_delete = Vec::new();
    let mut rerun = None;
    let is_replaced = |row: &Planned| row.action == Action::Replace;
    for step in &spec.steps {
        let job = jobs.iter().find(|job| *job.name() == job_name(build, &step.name));
        rerun = rerun.or((cx.is_rerun(step) && local.contains(&step)).then_some(&step.name));
        let diff = job.map(|job| cx.diff(step, || edits(step, job, map))).unwrap_or_default();
        let (action, reason) = match (step.belongs(place), job.map(|job| job.progress()), rerun) {
            (Targeting::Unknown(reason), ..) => (Action::Skip, reason.into()),
            (Targeting::Elsewhere(reason), None, _) => (Action::Skip, reason),
            (Targeting::Elsewhere(reason), Some(_), _) => {
                let name = job_name(build, &step.name);
                problems.warn(Code::StrayJob, &job.map_or(cx.object(), |job| job.reference()), format!("The Job {name} is a stray on {cluster}, and is deleted. What it wrote to the volumes remains."));
                (Action::Delete, format!("it is a stray: {reason}"))
            }
            (_, None, _) => {
                if let Some(first) = rerun
                    && rows.iter().any(is_replaced)
                {
                    problems.warn(Code::StepMayStartEarly, &cx.object(), format!("The operator may start {} before {first} has run again. Its Job is then deleted, and runs again in its turn.", step.name));
                }
                (Action::Create, "the operator creates it".into())
            }
            (_, _, Some(first)) if *first == step.name => {
                (Action::Replace, "--rerun names it".into())
            }
            (_, _, Some(first)) => {
                (Action::Replace, format!("it follows {first}, which runs afresh"))
            }
            (_, Some(Progress::Failed(why)), _) => {
                let why = job.and_then(|job| job.diagnose(view)).map_or(why, |it| it.why);
                (Action::Replace, format!("it is retried: {why}"))
            }
            (_, Some(Progress::Stopped), _) => (Action::Replace, "it was stopped".into()),
            _ if !diff.shown.is_empty() => {
                problems.warn(Code::EditNotRun, &cx.object(), format!("Step {0} has changed, and the operator never reruns an edited step; add --rerun {0}.", step.name));
                (Action::Keep, "it has changed, but the operator does not run it again".into())
            }
            (_, Some(Progress::Running), _) => (Action::Keep, "it is running".into()),
            _ => (Action::Keep, "it has finished".into()),
        };
        if matches!(action, Action::Replace | Action::Delete) {
            to_delete.extend(job.map(|job| job.handle()));
        }
        let Diff { shown, saved } = if action == Action::Delete { Diff::default() } else { diff };
        rows.push(Planned {
            diff: shown,
            saved_diff: saved,
            ..row(build, &step.name, action, reason)
        });
    }
    for job in jobs
        .iter()
        .filter(|job| !spec.steps.iter().any(|step| *job.name() == job_name(build, &step.name)))
    {
        to_delete.push(job.handle());
        rows.push(row(build, &job.step(build), Action::Delete, "it is no longer a step".into()));
    }
    operator_checks::readiness(cx, &cx.steps_to_start(&rows), problems);
    rows.extend(superseded_jobs(cx, stored, problems));

    let applied = stamp.revision.filter(|_| route == Route::Operator).map(|revision| {
        Applied::new(Some(revision.clone()), cluster.clone(), stamp.members.clone())
    });
    let is_stored = view
        .get::<BuildManager>(build)
        .is_some_and(|manager| is_up_to_date(manager, spec, applied.as_ref()));
    let manager = (route == Route::Operator && !is_stored).then(|| {
        let object = Handle::planned(BuildManager::KIND, view.namespace, build);
        let mut write = mutations::apply(object, &cx.manager, stored);
        if let Some(applied) = &applied {
            mutations::annotate(
                &mut write,
                stored,
                revision::ANNOTATION,
                json!(applied).to_string(),
            );
        }
        write
    });
    // The operator never updates this, and a pod whose script it lacks cannot start.
    let scripts = step::scripts(&spec.steps);
    let renewal = map
        .filter(|map| !map.holds(&scripts))
        .map(|map| mutations::compare_and_swap(map, "/data", scripts));
    // The first step's Job goes first. The operator at once recreates one whose earlier steps have
    // all succeeded, and it would run out of turn.
    let writes = manager
        .into_iter()
        .chain(renewal)
        .chain(to_delete.into_iter().map(Mutation::delete))
        .collect();
    let mode = Mode::Operated { spec: spec.clone(), operator, applied, deletes_strays };
    cx.part(route, rows, writes, mode)
}

pub(super) fn is_up_to_date(
    manager: &BuildManager,
    spec: &Spec,
    applied: Option<&Applied>,
) -> bool {
    spec.is_stored_in(manager)
        && applied.is_none_or(|new| Applied::on(manager).is_some_and(|old| old.is_same(new)))
}

/// A cluster that the build is no longer placed on.
pub(super) fn leaving(cx: &PlanContext, route: Route, problems: &mut Problems) -> ClusterPlan {
    let view = cx.view;
    let build = cx.build();
    let stored = view.get::<BuildManager>(build).map(|manager| &**manager);
    let jobs = if stored.is_some() && route == Route::Kubefed {
        view.jobs_of(build, stored)
    } else {
        Vec::new()
    };
    if stored.is_some() && route != Route::Kubefed {
        problems.warn(
            Code::ClusterLeftOut,
            &cx.object(),
            format!(
                "{build} is no longer placed on {}, and its BuildManager there is left as it is.",
                cx.member.cluster
            ),
        );
    }
    let rows = jobs.iter().map(|job| {
        row(
            build,
            &job.step(build),
            Action::Delete,
            "KubeFed removes the build, which is no longer placed here".into(),
        )
    });
    cx.part(route, rows.collect(), Vec::new(), Mode::Removal)
}

/// A Robot runs only the newest of its builds, and the Jobs of the others are deleted.
fn superseded_jobs(
    cx: &PlanContext,
    stored: Option<&DynamicObject>,
    problems: &mut Problems,
) -> Vec<Planned> {
    let view = cx.view;
    let build = cx.build();
    let cluster = &cx.member.cluster;
    let others = view.all::<BuildManager>().filter(|other| {
        other.name() != build
            && other.label(TARGET_ROBOT).is_some()
            && other.label(TARGET_ROBOT) == cx.spec.robot()
    });
    let Some(newest) = others.max_by_key(|other| other.metadata.created) else { return Vec::new() };
    let name = newest.name();
    let object = cx.object();
    match stored {
        Some(own) if own.metadata.created < newest.metadata.created => {
            problems.refuse(Code::BuildSuperseded, &object, format!("On {cluster}, the newer {name} has superseded {build}, so the operator would run nothing; delete one of the two."));
            return Vec::new();
        }
        Some(own) if own.label(TARGET_ROBOT) == cx.spec.robot() => return Vec::new(),
        _ => problems.warn(Code::SupersedesBuild, &newest.reference(), format!("On {cluster}, {build} supersedes {name}. The operator deletes that one's Jobs, and stops the Robot's launches until this build is done.")),
    }
    let targeted = Spec::parse(&newest.json).unwrap_or_default().steps;
    let place = Place { instance: cx.identity.instance.as_ref(), runs_untargeted: Some(true) };
    let is_local = |job: &&Job| {
        targeted.iter().any(|step| {
            *job.name() == job_name(name, &step.name) && step.belongs(place) == Targeting::Here
        })
    };
    let jobs = view.jobs_of(name, Some(newest)).into_iter().filter(is_local);
    jobs.map(|job| Planned {
        name: job.name().clone(),
        ..row(
            name,
            &job.step(name),
            Action::Delete,
            format!("the operator deletes it, as {name} is superseded"),
        )
    })
    .collect()
}
