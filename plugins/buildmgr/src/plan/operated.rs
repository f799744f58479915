//! The plan for a cluster whose operator creates the Jobs: what it will do, and the deletions that
//! it leaves to us.

use itertools::Itertools;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::{Handle, Object};

use super::diff::{self, Diff};
use super::direct::row;
use super::{ClusterPlan, Mode, PlanContext, checks};
use crate::kinds::{BuildManager, ConfigMap, DynamicObject, Job, Robot, items};
use crate::model::build::{Spec, TARGET_ROBOT};
use crate::model::job::Progress;
use crate::model::mutations;
use crate::model::operator::Operator;
use crate::model::step::{self, Place, Step, Targeting, job_name, scripts_name};
use crate::report::{Action, Code, Planned, Problems, Route};

pub(super) fn plan(
    cx: &PlanContext,
    operator: Operator,
    route: Route,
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
    check(cx, &operator, place, deletes_strays, route, problems);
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
    rows.extend(superseded_jobs(cx, stored, problems));

    let is_due =
        route == Route::Operator && !stored.is_some_and(|manager| spec.is_stored_in(manager));
    let manager = is_due.then(|| {
        mutations::apply(
            Handle::planned(BuildManager::KIND, view.namespace, build),
            &cx.manager,
            stored,
        )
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
    cx.part(route, rows, writes, Mode::Operated { spec: spec.clone(), operator, deletes_strays })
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

/// How the step differs from what the operator's Job runs.
fn edits(step: &Step, job: &Job, map: Option<&ConfigMap>) -> Diff {
    let command = items(&job.container()["command"])
        .last()
        .and_then(|command| command.as_str())
        .unwrap_or_default();
    let script = if command.ends_with(&format!("/scripts/{}", step.name)) {
        map.and_then(|map| map.json["data"][step.name.as_str()].as_str())
    } else {
        None
    };
    match script {
        Some(script) => diff::of_texts(script, step.body()),
        // With its ConfigMap gone, what a script was cannot be told.
        None if step.runs_script() && command.ends_with(&format!("/scripts/{}", step.name)) => {
            Diff::default()
        }
        None => diff::of_texts(
            command.split_once(" && ").map_or(command, |(_, body)| body),
            step.body(),
        ),
    }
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

fn check(
    cx: &PlanContext,
    operator: &Operator,
    place: Place,
    deletes_strays: bool,
    route: Route,
    problems: &mut Problems,
) {
    let view = cx.view;
    let cluster = &cx.member.cluster;
    let object = cx.object();
    let is_forced = cx.inputs.options.force;
    let who = operator.describe();
    match operator.schema {
        Some(schema) => checks::schema(cx, schema, route, problems),
        None if is_forced || cx.spec.steps.iter().all(|step| step.targets().is_empty()) => {}
        None => problems.refuse(Code::OperatorUnknown, &object, format!("The CRD on {cluster} could not be read, so whether it keeps the steps' targeting is unknown; add --force to go ahead.")),
    }
    if let Some(gap) = view.gap_in::<BuildManager>() {
        problems.unreached(
            cluster,
            &format!(
                "an operator owns the build, and {} could not be listed: {}",
                gap.what, gap.reason
            ),
        );
    }
    match cx.spec.robot() {
        None => problems.refuse(
            Code::RobotMissing,
            &object,
            format!(
                "On {cluster}, the operator needs the label {TARGET_ROBOT}, which {} lacks.",
                object.name
            ),
        ),
        Some(robot) if view.get::<Robot>(robot).is_none() && view.gap_in::<Robot>().is_none() => {
            problems.refuse(
                Code::RobotMissing,
                &object,
                format!(
                    "{cluster} has no Robot {robot}, so its operator would never start the build."
                ),
            );
        }
        Some(_) => {}
    }
    for step in &cx.spec.steps {
        if let Targeting::Unknown(why) = step.belongs(place) {
            let code = if step.targets().is_empty() {
                Code::OperatorUnknown
            } else {
                Code::InstanceUnknown
            };
            problems.refuse(
                code,
                &object,
                format!("Whether step {} runs on {cluster} cannot be told: {why}.", step.name),
            );
        }
    }
    if deletes_strays {
        let can = if operator.is_faulty().is_some() {
            "can start"
        } else {
            "may be of a release that can start"
        };
        let fault = format!(
            "On {cluster}, {who}{} {can} a step of another instance, a fault fixed in v0.2.5-alpha.9",
            if operator.is_stopped { "," } else { "" }
        );
        match is_forced {
            true => problems.warn(
                Code::OperatorFaulty,
                &object,
                format!("{fault}. Strays are deleted as they appear, but may run for a moment."),
            ),
            false => problems.refuse(
                Code::OperatorFaulty,
                &object,
                format!(
                    "{fault}; upgrade it, or add --force to have strays deleted as they appear."
                ),
            ),
        }
    }
    if operator.is_stopped {
        problems.warn(Code::OperatorStopped, &object, format!("The operator on {cluster} is scaled to zero, so nothing runs there until it is back."));
    }
}
