//! The plan for a cluster whose operator creates the Jobs: what it will do, and the deletions that
//! it leaves to us.

use itertools::Itertools;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::{Handle, Object};

use super::diff::{self, Diff};
use super::direct::row;
use super::{Part, Subject, Way, checks};
use crate::kinds::{ConfigMap, Job, Manager, Robot, Whole, items};
use crate::model::build::{Spec, TARGET_ROBOT};
use crate::model::job::Progress;
use crate::model::mutations;
use crate::model::operator::Operator;
use crate::model::step::{self, Belonging, Place, Step, job_name, scripts_name};
use crate::report::{Action, Code, Planned, Remarks, Route};

pub(super) fn plan(
    subject: &Subject,
    operator: Operator,
    route: Route,
    remarks: &mut Remarks,
) -> Part {
    let (site, build, spec, cluster) =
        (subject.site, subject.build(), &subject.spec, &subject.member.cluster);
    let stored = site.get::<Manager>(build).map(|manager| &**manager);
    let place = Place {
        instance: subject.identity.instance.as_ref(),
        runs_untargeted: operator.runs_untargeted(),
    };
    let local =
        spec.steps.iter().filter(|step| step.belongs(place) == Belonging::Here).collect_vec();
    let hunts_strays = operator.is_faulty() != Some(false) && local.len() < spec.steps.len();
    check(subject, &operator, place, hunts_strays, route, remarks);
    checks::collisions(subject, &local, stored, true, remarks);

    let jobs = stored.map_or(Vec::new(), |manager| site.jobs_of(build, Some(manager)));
    let map = site
        .get::<ConfigMap>(&scripts_name(build))
        .filter(|map| stored.is_some_and(|manager| map.is_owned_by(manager)));
    let (mut rows, mut doomed, mut rerun) = (Vec::new(), Vec::new(), None);
    let is_replaced = |row: &Planned| row.action == Action::Replace;
    for step in &spec.steps {
        let job = jobs.iter().find(|job| *job.name() == job_name(build, &step.name));
        rerun = rerun.or((subject.is_rerun(step) && local.contains(&step)).then_some(&step.name));
        let diff = job.map(|job| subject.diff(step, || edits(step, job, map))).unwrap_or_default();
        let (action, reason) = match (step.belongs(place), job.map(|job| job.progress()), rerun) {
            (Belonging::Unknown(reason), ..) => (Action::Skip, reason.into()),
            (Belonging::Elsewhere(reason), None, _) => (Action::Skip, reason),
            (Belonging::Elsewhere(reason), Some(_), _) => {
                let name = job_name(build, &step.name);
                remarks.warn(Code::StrayJob, &job.map_or(subject.object(), |job| job.reference()), format!("The Job {name} is a stray on {cluster}, and is deleted. What it wrote to the volumes remains."));
                (Action::Delete, format!("it is a stray: {reason}"))
            }
            (_, None, _) => {
                if let Some(first) = rerun.filter(|_| rows.iter().any(is_replaced)) {
                    remarks.warn(Code::StepMayStartEarly, &subject.object(), format!("The operator may start {} before {first} has run again. Its Job is then deleted, and runs again in its turn.", step.name));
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
                remarks.warn(Code::EditNotRun, &subject.object(), format!("Step {0} has changed, and the operator never reruns an edited step; add --rerun {0}.", step.name));
                (Action::Keep, "it has changed, but the operator does not run it again".into())
            }
            (_, Some(Progress::Running), _) => (Action::Keep, "it is running".into()),
            _ => (Action::Keep, "it has finished".into()),
        };
        doomed.extend(
            job.filter(|_| matches!(action, Action::Replace | Action::Delete))
                .map(|job| job.handle()),
        );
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
        doomed.push(job.handle());
        rows.push(row(build, &job.step(build), Action::Delete, "it is no longer a step".into()));
    }
    rows.extend(succession(subject, stored, remarks));

    let is_due =
        route == Route::Operator && !stored.is_some_and(|manager| spec.is_stored_in(manager));
    let manager = is_due.then(|| {
        mutations::apply(
            Handle::planned(Manager::KIND, site.namespace, build),
            &subject.manager,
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
        .chain(doomed.into_iter().map(Mutation::delete))
        .collect();
    subject.part(route, rows, writes, Way::Operated { spec: spec.clone(), operator, hunts_strays })
}

/// A cluster that the build is no longer placed on.
pub(super) fn leaving(subject: &Subject, route: Route, remarks: &mut Remarks) -> Part {
    let (site, build) = (subject.site, subject.build());
    let stored = site.get::<Manager>(build).map(|manager| &**manager);
    let jobs = stored
        .filter(|_| route == Route::Kubefed)
        .map_or(Vec::new(), |manager| site.jobs_of(build, Some(manager)));
    if stored.is_some() && route != Route::Kubefed {
        remarks.warn(
            Code::ClusterLeftOut,
            &subject.object(),
            format!(
                "{build} is no longer placed on {}, and its BuildManager there is left as it is.",
                subject.member.cluster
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
    subject.part(route, rows.collect(), Vec::new(), Way::Removal)
}

/// How the step differs from what the operator's Job runs.
fn edits(step: &Step, job: &Job, map: Option<&ConfigMap>) -> Diff {
    let command = items(&job.container()["command"])
        .last()
        .and_then(|command| command.as_str())
        .unwrap_or_default();
    let script = map
        .and_then(|map| map.json["data"][step.name.as_str()].as_str())
        .filter(|_| command.ends_with(&format!("/scripts/{}", step.name)));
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
fn succession(subject: &Subject, stored: Option<&Whole>, remarks: &mut Remarks) -> Vec<Planned> {
    let (site, build, cluster) = (subject.site, subject.build(), &subject.member.cluster);
    let others = site.all::<Manager>().filter(|other| {
        other.name() != build
            && other.label(TARGET_ROBOT).is_some()
            && other.label(TARGET_ROBOT) == subject.spec.robot()
    });
    let Some(newest) = others.max_by_key(|other| other.metadata.created) else { return Vec::new() };
    let (name, object) = (newest.name(), subject.object());
    match stored {
        Some(own) if own.metadata.created < newest.metadata.created => {
            remarks.refuse(Code::BuildSuperseded, &object, format!("On {cluster}, the newer {name} has superseded {build}, so the operator would run nothing; delete one of the two."));
            return Vec::new();
        }
        Some(own) if own.label(TARGET_ROBOT) == subject.spec.robot() => return Vec::new(),
        _ => remarks.warn(Code::SupersedesBuild, &newest.reference(), format!("On {cluster}, {build} supersedes {name}. The operator deletes that one's Jobs, and stops the Robot's launches until this build is done.")),
    }
    let targeted = Spec::of(&newest.json).unwrap_or_default().steps;
    let place = Place { instance: subject.identity.instance.as_ref(), runs_untargeted: Some(true) };
    let is_local = |job: &&Job| {
        targeted.iter().any(|step| {
            *job.name() == job_name(name, &step.name) && step.belongs(place) == Belonging::Here
        })
    };
    let jobs = site.jobs_of(name, Some(newest)).into_iter().filter(is_local);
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
    subject: &Subject,
    operator: &Operator,
    place: Place,
    hunts_strays: bool,
    route: Route,
    remarks: &mut Remarks,
) {
    let (site, cluster, object) = (subject.site, &subject.member.cluster, subject.object());
    let (is_forced, who) = (subject.inputs.options.force, operator.describe());
    match operator.schema {
        Some(schema) => checks::schema(subject, schema, route, remarks),
        None if is_forced || subject.spec.steps.iter().all(|step| step.targets().is_empty()) => {}
        None => remarks.refuse(Code::OperatorUnknown, &object, format!("The CRD on {cluster} is out of sight, so whether it keeps the steps' targeting is unknown; add --force to go ahead.")),
    }
    if let Some(gap) = site.gap_in::<Manager>() {
        remarks.unreached(
            cluster,
            &format!(
                "an operator owns the build, and {} are out of sight: {}",
                gap.what, gap.reason
            ),
        );
    }
    match subject.spec.robot() {
        None => remarks.refuse(
            Code::RobotMissing,
            &object,
            format!(
                "On {cluster}, the operator needs the label {TARGET_ROBOT}, which {} lacks.",
                object.name
            ),
        ),
        Some(robot) if site.get::<Robot>(robot).is_none() && site.gap_in::<Robot>().is_none() => {
            remarks.refuse(
                Code::RobotMissing,
                &object,
                format!(
                    "{cluster} has no Robot {robot}, so its operator would never start the build."
                ),
            );
        }
        Some(_) => {}
    }
    for step in &subject.spec.steps {
        if let Belonging::Unknown(why) = step.belongs(place) {
            let code = if step.targets().is_empty() {
                Code::OperatorUnknown
            } else {
                Code::InstanceUnknown
            };
            remarks.refuse(
                code,
                &object,
                format!("Whether step {} runs on {cluster} cannot be told: {why}.", step.name),
            );
        }
    }
    if hunts_strays {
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
            true => remarks.warn(
                Code::OperatorFaulty,
                &object,
                format!("{fault}. Strays are deleted as they appear, but may run for a moment."),
            ),
            false => remarks.refuse(
                Code::OperatorFaulty,
                &object,
                format!(
                    "{fault}; upgrade it, or add --force to have strays deleted as they appear."
                ),
            ),
        }
    }
    if operator.is_stopped {
        remarks.warn(Code::OperatorStopped, &object, format!("The operator on {cluster} is scaled to zero, so nothing runs there until it is back."));
    }
}
