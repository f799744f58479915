//! What makes a plan refuse, or warn, before anything is written.

use itertools::Itertools;
use unstuck_core::kubectl::Kubectl;
use unstuck_core::objects::Object;
use unstuck_core::{Name, words};

use super::names::{self, is_dns_label};
use super::{ClusterPlan, Mode, Options, Plan, PlanContext, PlanInputs};
use crate::kinds::{BuildManager, ConfigMap, DynamicObject, Job, Robot};
use crate::model::build::{Build, Spec};
use crate::model::operator::Schema;
use crate::model::state;
use crate::model::step::{self, Directory, Step, job_name, scripts_name};
use crate::report::{Action, Code, Problems, Route};

/// A Job's name becomes the value of a pod label.
const LONGEST_NAME: usize = 63;
const FIELDS: [&str; 8] =
    ["name", "workspace", "scope", "command", "script", "env", "instances", "selector"];
const ROBOT_JOBS: [&str; 3] = ["loader", "ws-cloner", "ws-cleanup"];

/// Follows a sentence, if one of `known` is near the word.
fn did_you_mean<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let distances = known.into_iter().map(|known| {
        (strsim::damerau_levenshtein(&word.to_lowercase(), &known.to_lowercase()), known)
    });
    let nearest = distances.filter(|(distance, _)| *distance <= (word.len() / 3).max(1)).min();
    nearest.map_or(String::new(), |(_, known)| format!(" Did you mean {known}?"))
}

/// What is wrong with the steps, wherever they run.
pub(super) fn steps(build: &Build, spec: &Spec, problems: &mut Problems) {
    let object = build.object.reference();
    names::spec(build, spec, problems);
    let build = build.name();
    if spec.steps.is_empty() {
        problems.refuse(
            Code::StepEmpty,
            &object,
            format!("{build} has no steps; to remove a build, use `kubectl buildmgr delete`."),
        );
    }
    for name in
        spec.steps.iter().map(|step| &step.name).duplicates().filter(|name| !name.is_empty())
    {
        problems.refuse(
            Code::StepDuplicate,
            &object,
            format!("{build} has more than one step named {name}, and they would share one Job."),
        );
    }
    for (index, step) in spec.steps.iter().enumerate() {
        let name = &step.name;
        let job = job_name(build, &step.name);
        let mut refuse = |code, message| problems.refuse(code, &object, message);
        if name.is_empty() {
            refuse(Code::NameInvalid, format!("Step {} of {build} has no name.", index + 1));
            continue;
        }
        if !is_dns_label(name) && name.len() <= LONGEST_NAME {
            refuse(
                Code::NameInvalid,
                format!(
                    "The step name {name:?} names a container too, so it takes only lower-case letters, digits and inner dashes."
                ),
            );
        } else if job.len() > LONGEST_NAME {
            let length = job.len();
            let excess = words::count(job.len() - LONGEST_NAME, "character");
            refuse(
                Code::NameTooLong,
                format!(
                    "The Job name {job} has {length} characters, and {LONGEST_NAME} is the limit; shorten the build's name ({}) or the step's ({}) by {excess}.",
                    build.len(),
                    name.len()
                ),
            );
        }
        if step.body().trim().is_empty() {
            refuse(Code::StepEmpty, format!("Step {name} has neither a command nor a script."));
        }
        if let Err(fault) = step.directory() {
            refuse(Code::StepInvalid, format!("Step {name} {fault}."));
        }
        if let Ok(Directory::Workspace(place) | Directory::Path(place)) = step.directory()
            && place.contains(['<', '>'])
        {
            refuse(
                Code::StepInvalid,
                format!("Step {name} runs in {place:?}, which looks like a placeholder."),
            );
        }
        for field in step.unknown.keys() {
            refuse(
                Code::StepInvalid,
                format!(
                    "Step {name} has the field {field:?}, which no operator knows.{}",
                    did_you_mean(field, FIELDS)
                ),
            );
        }
        if let Some(position) = step.env.iter().position(|variable| {
            !variable["name"].is_string()
                || variable.get("value").is_some_and(|value| !value.is_string())
        }) {
            refuse(
                Code::StepInvalid,
                format!(
                    "In step {name}, env[{position}] needs a name, and its value must be a quoted string."
                ),
            );
        }
        if step
            .selected()
            .is_some_and(|selected| step.instances.iter().any(|instance| instance != selected))
        {
            refuse(
                Code::StepInvalid,
                format!(
                    "Step {name} has both `selector` and `instances`, and they disagree; keep one."
                ),
            );
        }
        if !step.command.is_empty() && !step.script.is_empty() {
            problems.warn(
                Code::ScriptIgnored,
                &object,
                format!("Step {name} has a command, so its script never runs."),
            );
        }
    }
}

/// The steps that a CRD would reject, or store without their targeting.
pub(super) fn schema(cx: &PlanContext, schema: Schema, route: Route, problems: &mut Problems) {
    let cluster = &cx.member.cluster;
    let object = cx.object();
    let failing = |fails: &dyn Fn(&Step) -> bool| {
        Some(cx.spec.steps.iter().filter(|step| fails(step)).map(|step| &step.name).join(", "))
            .filter(|names| !names.is_empty())
    };
    let (unknown, known) = if schema == Schema::Selector {
        ("instances", "selector")
    } else {
        ("selector", "instances")
    };
    let is_pruned = |step: &Step| {
        if schema == Schema::Selector {
            !step.instances.is_empty() && step.selected().is_none()
        } else {
            step.selected().is_some() && step.instances.is_empty()
        }
    };
    if let Some(names) = failing(&is_pruned) {
        let loss = format!(
            "The CRD on {cluster} has no `{unknown}`, and would silently drop the targeting of {names}; use `{known}`"
        );
        match route {
            Route::Direct => problems.warn(
                Code::TargetingPruned,
                &object,
                format!("{loss} before an operator runs this build."),
            ),
            _ => problems.refuse(Code::TargetingPruned, &object, format!("{loss}.")),
        }
    }
    let required = if schema == Schema::Scope { "scope" } else { "workspace" };
    let lacks = |step: &Step| {
        if schema == Schema::Scope { step.scope.is_none() } else { step.workspace.is_empty() }
    };
    if let Some(names) = failing(&lacks)
        && route != Route::Direct
    {
        problems.refuse(
            Code::SchemaMismatch,
            &object,
            format!("The CRD on {cluster} requires `{required}`, which is missing from {names}."),
        );
    }
}

/// Names that something else has taken, or will. `manager` is the build's own, if it has one.
pub(super) fn collisions(
    cx: &PlanContext,
    local: &[&Step],
    manager: Option<&DynamicObject>,
    is_operated: bool,
    problems: &mut Problems,
) {
    let view = cx.view;
    let build = cx.build();
    let cluster = &cx.member.cluster;
    let object = cx.object();
    let is_own = |other: &DynamicObject| {
        if is_operated {
            manager.is_some_and(|manager| other.is_owned_by(manager))
        } else {
            state::is_marked(other, build)
        }
    };
    let whose =
        |other: &DynamicObject| match (other.label(state::BUILD), other.metadata.controller()) {
            (Some(other), _) if other == build => format!(
                "is from a run without the operator; remove that with `{}`",
                Kubectl::default().plugin("buildmgr delete", &[build], view.namespace, &[])
            ),
            (Some(other), _) => format!("belongs to the build {other}"),
            (None, Some(owner)) => format!("belongs to {} {}", owner.kind, owner.name),
            (None, None) => "is not this build's".into(),
        };
    let of_managers = view
        .all::<BuildManager>()
        .filter_map(|other| Some((other.name().clone(), Spec::parse(&other.json).ok()?.steps)));
    let others = view.all::<ConfigMap>().filter_map(|map| map.label(state::BUILD)).unique();
    let of_states =
        others.filter_map(|other| Some((other.clone(), view.state(other).ok()??.1.steps())));
    let builds = of_managers.chain(of_states).filter(|(other, _)| other != build);
    let promised = builds.flat_map(|(other, steps)| {
        steps.into_iter().map(move |step| {
            (job_name(&other, &step.name), format!("step {} of the build {other}", step.name))
        })
    });
    let of_robots = view.all::<Robot>().flat_map(|robot| {
        ROBOT_JOBS.map(|suffix| (job_name(robot.name(), suffix), format!("Robot {}", robot.name())))
    });
    let promised: Vec<(Name, String)> = promised.chain(of_robots).collect();
    for step in local {
        let name = job_name(build, &step.name);
        let existing = view
            .get::<Job>(&name)
            .filter(|job| !is_own(job))
            .map(|job| format!("exists on {cluster}, and {}", whose(job)));
        let clash = existing.or_else(|| {
            promised
                .iter()
                .find(|(taken, _)| *taken == name)
                .map(|(_, whom)| format!("is also that of {whom} on {cluster}"))
        });
        if let Some(clash) = clash {
            problems.refuse(
                Code::NameCollision,
                &object,
                format!("The Job {name} of step {} {clash}.", step.name),
            );
        }
    }
    if let Some(map) =
        view.get::<ConfigMap>(&scripts_name(build)).filter(|map| !is_own(map) && !local.is_empty())
    {
        problems.refuse(
            Code::NameCollision,
            &object,
            format!(
                "{} {} exists on {cluster}, and {}.",
                ConfigMap::KIND.name,
                map.name(),
                whose(map)
            ),
        );
    }
}

pub(super) fn federation(inputs: &PlanInputs, problems: &mut Problems) {
    if inputs.placed.lacks_namespace {
        let message = format!(
            "The host has no FederatedNamespace {}, so KubeFed would place the build nowhere.",
            inputs.build.namespace()
        );
        problems.refuse(Code::NamespaceNotFederated, &inputs.build.object.reference(), message);
    }
}

/// What shows only across all clusters.
pub(super) fn whole(
    inputs: &PlanInputs,
    contexts: &[PlanContext],
    parts: &[ClusterPlan],
    problems: &mut Problems,
) {
    let build = inputs.build;
    let object = inputs.build.object.reference();
    for (one, other) in inputs
        .members
        .iter()
        .tuple_combinations()
        .filter(|(one, other)| !one.server.is_empty() && one.server == other.server)
    {
        problems.refuse(Code::MemberDuplicate, &object, format!("{} and {} are the same server, so the steps of one would run on the other; check --member.", one.cluster, other.cluster));
    }
    if inputs.placed.clusters.is_empty() {
        problems.warn(
            Code::StepRunsNowhere,
            &object,
            format!("{} is placed on no cluster, so no step runs.", build.name()),
        );
        let template = build.manager_in("").ok().and_then(|manager| Spec::parse(&manager).ok());
        template.iter().for_each(|spec| steps(build, spec, problems));
    }
    let known = contexts
        .iter()
        .filter(|cx| inputs.placed.clusters.contains(&cx.member.cluster))
        .filter_map(|cx| cx.identity.instance.as_deref())
        .unique()
        .collect_vec();
    // A cluster that was not read, or whose instance is unknown, may be the one that is meant.
    let is_all_known = !known.is_empty()
        && contexts.len() == inputs.members.len()
        && inputs.placed.clusters.iter().all(|cluster| inputs.options.takes(cluster))
        && contexts.iter().all(|cx| cx.identity.instance.is_some());
    let runs = |step: &Step| {
        parts.iter().flat_map(|part| &part.shown.steps).any(|planned| {
            planned.name == step.name && !matches!(planned.action, Action::Skip | Action::Delete)
        })
    };
    if is_all_known {
        for step in contexts.iter().flat_map(|cx| &cx.spec.steps).unique_by(|step| &step.name) {
            let targets = step.targets();
            let hint = targets
                .iter()
                .filter(|target| !known.contains(&target.as_str()))
                .map(|target| (target, did_you_mean(target, known.iter().copied())))
                .find(|(_, hint)| !hint.is_empty());
            let clusters = format!(
                "the {} {}",
                words::pluralize(known.len(), "instance is", "instances are"),
                words::truncated_list(&known, known.len(), 6)
            );
            match hint {
            _ if !runs(step) && targets.is_empty() => problems.warn(Code::StepRunsNowhere, &object, format!("Step {} runs nowhere: it names no instance, and this operator skips such a step.", step.name)),
            _ if !runs(step) => problems.warn(Code::StepRunsNowhere, &object, format!("Step {} runs nowhere: it is for {}, and {clusters}.{}", step.name, step::list(&targets), hint.map(|(_, hint)| hint).unwrap_or_default())),
            Some((target, hint)) if build.is_federated() => problems.warn(Code::InstanceUnmatched, &object, format!("Step {} names {target}, which no cluster is.{hint}", step.name)),
            _ => {}
        }
        }
    }
}

/// What shows only across all builds.
pub fn together(plans: &[Plan], options: &Options, problems: &mut Problems) {
    one_build_for_each_robot(plans, problems);
    let parts = plans.iter().flat_map(|plan| plan.parts.iter().map(move |part| (plan, part)));
    let steps = parts
        .flat_map(|(plan, part)| part.shown.steps.iter().map(move |step| (plan, part, step)))
        .collect_vec();
    let running =
        steps.iter().filter(|(.., step)| !matches!(step.action, Action::Skip | Action::Delete));
    let by_job = running
        .into_group_map_by(|(_, part, step)| (&part.shown.cluster, &part.namespace, &step.job));
    for ((cluster, _, job), claims) in by_job.into_iter().sorted_by_key(|(key, _)| *key) {
        if let Some(((one, ..), (other, ..))) =
            claims.iter().tuple_windows().find(|((one, ..), (other, ..))| one.build != other.build)
        {
            problems.refuse(
                Code::NameCollision,
                &one.build,
                format!("{} and {} both make the Job {job} on {cluster}.", one.build, other.build),
            );
        }
    }
    let rerun = options.rerun.iter().map(|name| ("--rerun", name));
    let named = rerun.chain(options.assume_done.iter().map(|name| ("--assume-done", name)));
    for (flag, name) in named.filter(|(_, name)| {
        !steps.is_empty() && !steps.iter().any(|(.., step)| step.name == **name)
    }) {
        let hint = did_you_mean(name, steps.iter().map(|(.., step)| step.name.as_str()));
        problems.refuse(
            Code::StepUnknown,
            &plans[0].build,
            format!("{flag} names {name}, which is no step.{hint}"),
        );
    }
}

/// The operator runs only a Robot's newest build, and deletes the Jobs of the others.
fn one_build_for_each_robot(plans: &[Plan], problems: &mut Problems) {
    let operated = plans.iter().flat_map(|plan| {
        plan.parts.iter().filter_map(move |part| match &part.mode {
            Mode::Operated { spec, .. } => {
                Some(((&part.shown.cluster, &part.namespace, spec.robot()?), &plan.build))
            }
            _ => None,
        })
    });
    for ((cluster, _, robot), builds) in
        operated.into_group_map().into_iter().sorted_by_key(|(key, _)| *key)
    {
        if let [first, _, ..] = builds[..] {
            let names = words::and(builds.iter().map(|build| &build.name));
            problems.refuse(Code::BuildSuperseded, first, format!("On {cluster}, {names} are for the one Robot {robot}, and its operator keeps only the newest; put their steps into one build."));
        }
    }
}
