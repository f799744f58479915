//! What keeps robolaunch's operator from running a build as the plan shows it.

use itertools::Itertools;
use unstuck_core::words;

use super::{PlanContext, checks};
use crate::kinds::{BuildManager, Robot};
use crate::model::build::TARGET_ROBOT;
use crate::model::operator::{self, Operator};
use crate::model::step::{Place, Step, Targeting};
use crate::report::{Code, Problems, Route};

pub(super) fn release(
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

/// For a plan in which the operator has to create the Jobs of the steps that are `due`.
pub(super) fn readiness(cx: &PlanContext, due: &[&Step], problems: &mut Problems) {
    let view = cx.view;
    let cluster = &cx.member.cluster;
    let Some(robot) = cx.spec.robot().filter(|_| !due.is_empty()) else { return };
    if view.get::<Robot>(robot).is_some_and(operator::awaits_workspaces) {
        problems.warn(Code::WorkspacesNotReady, &cx.object(), format!("On {cluster}, the workspaces of Robot {robot} are not ready, and its operator takes up no build until they are."));
    }
    // A Robot ends its launches by itself when it gets another build.
    let stored = view.get::<BuildManager>(cx.build());
    if stored.is_some_and(|manager| manager.label(TARGET_ROBOT) == Some(robot)) {
        for gap in operator::launch_requests(view.namespace).iter().filter_map(|it| view.gap(it)) {
            problems.gap(cluster, gap.with_consequence("an active one would hold the build up"));
        }
        let launches = operator::launches(robot, view);
        if let Some(first) = launches.first() {
            let names =
                words::and(launches.iter().map(|it| format!("{} {}", it.kind.name, it.name())));
            let verb = words::pluralize(launches.len(), "is", "are");
            problems.refuse(Code::LaunchActive, &first.reference(), format!("On {cluster}, {names} {verb} active, so the operator would not start step {}; give the build a new name, which has the Robot end its launches and run every step, or remove them first.", due[0].name));
        }
    }
    for step in due.iter().filter(|step| step.runs_script()) {
        let mangled = step.env.iter().filter(|variable| {
            let value = variable["value"].as_str().unwrap_or_default();
            let is_plain = |c: char| c.is_alphanumeric() || "-_./:,@%+=".contains(c);
            variable.get("valueFrom").is_some() || !value.chars().all(is_plain)
        });
        let names = mangled.filter_map(|variable| variable["name"].as_str()).join(", ");
        if !names.is_empty() {
            problems.warn(Code::StepMangled, &cx.object(), format!("The operator puts the env of the script of step {} on the command line unquoted, so {names} may arrive changed or empty; use a command.", step.name));
        }
    }
}
