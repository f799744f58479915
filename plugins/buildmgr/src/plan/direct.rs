//! The plan for a cluster in which we create the Jobs ourselves.

use itertools::Itertools;
use serde_json::{Value, json};
use unstuck_core::Name;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::{Handle, Object};

use super::steps::{StepPlanner, row};
use super::{ClusterPlan, Mode, PlanContext, Stamp, checks};
use crate::hint;
use crate::kinds::{ConfigMap, PersistentVolumeClaim, Robot};
use crate::model::mutations;
use crate::model::operator::Schema;
use crate::model::state::{self, BuildState, Record, Targeted};
use crate::model::step::{self, Place, Step, Targeting, job_name, scripts_name};
use crate::model::storage::Storage;
use crate::model::view::NamespaceView;
use crate::report::{Action, Code, Problems, Route};

pub(super) fn plan(cx: &PlanContext, stamp: &Stamp, problems: &mut Problems) -> ClusterPlan {
    let view = cx.view;
    let build = cx.build();
    let steps = &cx.spec.steps;
    let place = Place { instance: cx.identity.instance.as_ref(), runs_untargeted: Some(true) };
    let local = steps.iter().filter(|step| step.belongs(place) == Targeting::Here).collect_vec();
    check(cx, &local, place, problems);

    let jobs = view.jobs_of(build, None);
    let job_of =
        |step: &Step| jobs.iter().copied().find(|job| *job.name() == job_name(build, &step.name));
    let history = cx.state.as_ref().map_or_else(
        || local.iter().filter_map(|step| Record::from_job(&step.name, job_of(step)?)).collect(),
        |state| state.records.clone(),
    );
    let revision = history
        .iter()
        .map(|record| record.run)
        .chain(cx.state.as_ref().map(|state| state.revision))
        .max()
        .unwrap_or(0);
    let ran_on = cx.state.as_ref().map(|state| state.ran_on.clone()).unwrap_or_default();
    let storage = cx.storage();
    let mut planner =
        StepPlanner::new(cx, &history, revision + 1, storage.loss(&ran_on, &jobs, view));
    let mut rows = steps
        .iter()
        .map(|step| match (step.belongs(place), job_of(step)) {
            (Targeting::Here, job) => planner.step(step, job),
            (Targeting::Elsewhere(why), Some(job)) => planner.remove(&step.name, job, why),
            (Targeting::Elsewhere(reason), None) => row(build, &step.name, Action::Skip, reason),
            (Targeting::Unknown(reason), _) => row(build, &step.name, Action::Skip, reason.into()),
        })
        .collect_vec();
    let removed = jobs
        .iter()
        .filter(|job| !steps.iter().any(|step| *job.name() == job_name(build, &step.name)));
    rows.extend(
        removed.map(|job| planner.remove(&job.step(build), job, "it is no longer a step".into())),
    );

    let StepPlanner { records, to_delete, creations, unknown, .. } = planner;
    if let Some(step) = unknown {
        let message = hint::outcome_unknown(&cx.member.cluster, step);
        problems.refuse(Code::StepOutcomeUnknown, &cx.object(), message);
    }
    let own = cx.state.as_ref().and_then(|state| state.applied.as_ref());
    let applied = stamp.revision.map(|new| own.filter(|own| own.is_same(new)).unwrap_or(new));
    let mut state = BuildState {
        revision,
        applied: applied.cloned(),
        ran_on: if applied.is_some() { storage.uids(&ran_on) } else { ran_on },
        members: stamp.members.clone(),
        records,
        ..header(cx)
    };
    if cx.state.as_ref().is_none_or(|old| !old.agrees_with(&state)) {
        state.revision += 1;
    }
    // The last step's Job goes first, so that an interruption leaves no gap.
    let mut writes = to_delete.into_iter().rev().map(Mutation::delete).collect_vec();
    let map = view.get::<ConfigMap>(&scripts_name(build));
    if local.is_empty() {
        writes.extend(
            map.filter(|map| state::is_marked(map, build))
                .map(|map| Mutation::delete(map.handle())),
        );
        if cx.state.is_none() && (state.members.len() <= 1 || view.is_missing()) {
            return cx.part(Route::Direct, rows, writes, Mode::Removal);
        }
    }
    if cx.state.as_ref() != Some(&state) {
        writes.push(state.write(
            if cx.state.is_some() { view.get::<ConfigMap>(&state::name(build)) } else { None },
            view.namespace,
            build,
        ));
    }
    // Only a Job reads them, so they wait for a change.
    let is_settled = writes.is_empty() && state.current().is_none();
    let scripts = (!local.is_empty() && !is_settled).then(|| step::scripts(steps));
    writes.extend(scripts.as_ref().and_then(|scripts| write_scripts(scripts, view, build)));
    writes.extend(creations);
    cx.part(
        Route::Direct,
        rows,
        writes,
        Mode::Direct { base: cx.state.clone().map(Box::new), state, scripts },
    )
}

/// A cluster that the build is no longer placed on.
pub(super) fn leaving(cx: &PlanContext) -> ClusterPlan {
    let view = cx.view;
    let build = cx.build();
    let jobs = view.jobs_of(build, None);
    let rows = jobs.iter().map(|job| {
        row(build, &job.step(build), Action::Delete, "the build is no longer placed here".into())
    });
    let maps = [scripts_name(build), state::name(build)]
        .into_iter()
        .filter_map(|name| view.get::<ConfigMap>(&name))
        .filter(|map| state::is_marked(map, build));
    let to_delete = jobs.iter().map(|job| job.handle()).chain(maps.map(|map| map.handle()));
    cx.part(Route::Direct, rows.collect(), to_delete.map(Mutation::delete).collect(), Mode::Removal)
}

/// The write that makes the scripts ConfigMap hold this data, if it does not yet.
pub(super) fn write_scripts(data: &Value, view: NamespaceView, build: &Name) -> Option<Mutation> {
    match view.get::<ConfigMap>(&scripts_name(build)) {
        Some(map) => {
            (!map.holds(data)).then(|| mutations::compare_and_swap(map, "/data", data.clone()))
        }
        None => Some(mutations::create(
            Handle::planned(ConfigMap::KIND, view.namespace, &scripts_name(build)),
            json!({"metadata": {"labels": state::marks(build)}, "data": data}),
        )),
    }
}

/// What a state ConfigMap says of the cluster and the manifest.
fn header(cx: &PlanContext) -> BuildState {
    let steps = cx
        .spec
        .steps
        .iter()
        .map(|step| Targeted { name: step.name.clone(), instances: step.targets() })
        .collect();
    let instance = cx.identity.instance.clone();
    let image = cx.identity.image.clone();
    BuildState {
        cluster: cx.member.cluster.clone(),
        instance,
        image,
        labels: cx.spec.labels.clone(),
        steps,
        ..BuildState::default()
    }
}

fn check(cx: &PlanContext, local: &[&Step], place: Place, problems: &mut Problems) {
    let cluster = &cx.member.cluster;
    let object = cx.object();
    let view = cx.view;
    let is_offline = cx.inputs.options.offline;
    checks::collisions(cx, local, None, false, problems);
    if let Some(schema) = Schema::installed(view) {
        checks::schema(cx, schema, Route::Direct, problems);
    }
    if cx.spec.steps.iter().any(|step| matches!(step.belongs(place), Targeting::Unknown(_))) {
        problems.refuse(Code::InstanceUnknown, &object, format!("No Robot says which instance {cluster} is, and its name proves nothing; give --instance {cluster}=NAME."));
    }
    let untargeted = cx
        .spec
        .steps
        .iter()
        .filter(|step| step.targets().is_empty())
        .map(|step| &step.name)
        .collect_vec();
    if !untargeted.is_empty() {
        let names = untargeted.iter().join(", ");
        problems.warn(Code::StepUntargeted, &object, format!("No instance is named for {names}. Here that means every cluster, but operators from v0.2.5-alpha.9 on would run such a step nowhere."));
    }
    if local.is_empty() || is_offline {
        return;
    }
    if cx.identity.image.is_none() {
        problems.refuse(
            Code::ImageUnknown,
            &object,
            format!("No Robot on {cluster} has an image in its status; give --image."),
        );
    }
    let ran_on = cx.state.as_ref().map(|state| Storage::recorded(&state.ran_on, view));
    let lacking = [
        (Robot::KIND, cx.identity.robot.is_none()),
        (PersistentVolumeClaim::KIND, cx.settings.volumes.is_empty()),
    ];
    for (kind, _) in lacking.into_iter().filter(|(_, lacks)| *lacks && !cx.inputs.options.force) {
        if let Some(name) = ran_on.as_ref().and_then(|it| it.missing(kind).next()) {
            problems.refuse(Code::RobotMissing, &object, format!("On {cluster}, the build ran on {} {name}, which is gone; restore it, or add --force to run the steps without.", kind.name));
        }
    }
    if view.is_missing() {
        problems.refuse(
            Code::NamespaceMissing,
            &object,
            format!("{cluster} has no namespace {}; create it first.", view.namespace),
        );
    }
    if local.len() > 1 && cx.settings.volumes.is_empty() {
        problems.warn(Code::NoSharedVolume, &object, format!("No Robot gives {cluster} a volume, so each step starts from the image and sees nothing of the steps before it."));
    }
}
