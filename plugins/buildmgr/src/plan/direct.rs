//! The plan for a cluster in which we create the Jobs ourselves.

use itertools::Itertools;
use serde_json::{Value, json};
use unstuck_core::Name;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::{Handle, Object};

use super::diff::{self, Diff};
use super::{ClusterPlan, Mode, PlanContext, checks, recorded_members};
use crate::kinds::{ConfigMap, Job};
use crate::model::job::{JobBuilder, Progress, fingerprint};
use crate::model::mutations;
use crate::model::operator::Schema;
use crate::model::robot::JobSettings;
use crate::model::state::{self, BuildState, Record, Targeted};
use crate::model::step::{self, Place, Step, Targeting, job_name, scripts_name};
use crate::model::view::NamespaceView;
use crate::report::{Action, Code, Planned, Problems, Route};

pub(super) fn plan(cx: &PlanContext, problems: &mut Problems) -> ClusterPlan {
    let view = cx.view;
    let build = cx.build();
    let steps = &cx.spec.steps;
    let place = Place { instance: cx.identity.instance.as_ref(), runs_untargeted: Some(true) };
    let local = steps.iter().filter(|step| step.belongs(place) == Targeting::Here).collect_vec();
    let settings = JobSettings::new(
        cx.identity.robot.as_ref(),
        cx.identity.image.as_deref().unwrap_or_default(),
        view,
    );
    check(cx, &local, &settings, place, problems);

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
    let builder = JobBuilder {
        namespace: view.namespace,
        build,
        labels: &cx.spec.labels,
        settings: &settings,
        deadline: cx.inputs.options.step_timeout,
    };
    let mut planner = StepPlanner {
        cx,
        builder,
        history: &history,
        passed: 0,
        after: None,
        run: revision + 1,
        records: Vec::new(),
        to_delete: Vec::new(),
        creations: Vec::new(),
    };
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

    let StepPlanner { records, to_delete, creations, .. } = planner;
    let mut state = BuildState { revision, records, ..header(cx) };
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
    let scripts = (!local.is_empty())
        .then(|| step::scripts(local.iter().copied().filter(|step| step.runs_script())));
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

pub(super) fn row(build: &str, step: &Name, action: Action, reason: String) -> Planned {
    Planned {
        name: step.clone(),
        job: job_name(build, step),
        action,
        reason,
        diff: Vec::new(),
        saved_diff: Vec::new(),
    }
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

/// A state ConfigMap with all but its records.
fn header(cx: &PlanContext) -> BuildState {
    let inputs = cx.inputs;
    let cluster = &cx.member.cluster;
    let mut members = recorded_members(inputs.build, inputs.members);
    // A plain BuildManager has no placement, so leaving a --member out takes nothing away.
    let is_left = |name: &Name| {
        inputs.members.iter().any(|member| member.cluster == *name && member.seen.is_ok())
            && !inputs.placed.clusters.contains(name)
    };
    let old_names = inputs
        .members
        .iter()
        .filter_map(|member| {
            Some(
                NamespaceView { snapshot: member.seen.as_ref().ok()?, ..cx.view }
                    .state(cx.build())
                    .ok()??
                    .1
                    .cluster,
            )
        })
        .collect_vec();
    members.retain(|name, _| {
        !is_left(name) && (inputs.placed.clusters.contains(name) || !old_names.contains(name))
    });
    for member in
        inputs.members.iter().filter(|member| inputs.placed.clusters.contains(&member.cluster))
    {
        members.entry(member.cluster.clone()).or_insert_with(|| member.context.clone());
    }
    let steps = cx
        .spec
        .steps
        .iter()
        .map(|step| Targeted { name: step.name.clone(), instances: step.targets() })
        .collect();
    let instance = cx.identity.instance.clone();
    let image = cx.identity.image.clone();
    BuildState {
        cluster: cluster.clone(),
        instance,
        image,
        members,
        labels: cx.spec.labels.clone(),
        steps,
        ..BuildState::default()
    }
}

fn check(
    cx: &PlanContext,
    local: &[&Step],
    settings: &JobSettings,
    place: Place,
    problems: &mut Problems,
) {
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
    if view.is_missing() {
        problems.refuse(
            Code::NamespaceMissing,
            &object,
            format!("{cluster} has no namespace {}; create it first.", view.namespace),
        );
    }
    if local.len() > 1 && settings.volumes.is_empty() {
        problems.warn(Code::NoSharedVolume, &object, format!("No Robot gives {cluster} a volume, so each step starts from the image and sees nothing of the steps before it."));
    }
}

/// Goes through an instance's steps in order, matching each with what has run.
struct StepPlanner<'a> {
    cx: &'a PlanContext<'a>,
    builder: JobBuilder<'a>,
    history: &'a [Record],
    /// How much of the history has been matched or passed over.
    passed: usize,
    /// The first step that has to run afresh, which all later ones follow.
    after: Option<&'a Name>,
    run: u64,
    records: Vec<Record>,
    to_delete: Vec<Handle>,
    creations: Vec<Mutation>,
}

impl<'a> StepPlanner<'a> {
    fn remove(&mut self, step: &Name, job: &Job, why: String) -> Planned {
        self.to_delete.push(job.handle());
        row(self.builder.build, step, Action::Delete, why)
    }

    fn step(&mut self, step: &'a Step, job: Option<&Job>) -> Planned {
        let saved = self.cx.inputs.options.fingerprints.get(&self.cx.key(step)).cloned();
        let fingerprint = saved.unwrap_or_else(|| fingerprint(step, self.builder.settings));
        let earlier = self.history.iter().find_position(|record| record.step == step.name);
        let afresh = match (earlier, self.after) {
            (Some((_, record)), _) if record.fingerprint != fingerprint => {
                Some("it has changed".to_owned())
            }
            (None, _) => {
                Some(if self.history.is_empty() { "it has not run" } else { "it is new" }.into())
            }
            _ if self.cx.is_rerun(step) => Some("--rerun names it".into()),
            (_, Some(first)) => Some(format!("it follows {first}, which runs afresh")),
            (Some((position, _)), None) => {
                (position < self.passed).then(|| "it has moved to a later place".into())
            }
        };
        let (mut record, reason) = match (earlier, afresh) {
            (Some((position, record)), None) => {
                self.passed = position + 1;
                (record.clone(), None)
            }
            (_, reason) => {
                self.after.get_or_insert(&step.name);
                (
                    Record { step: step.name.clone(), fingerprint, run: self.run, done: false },
                    reason,
                )
            }
        };
        let progress = job.filter(|job| record.is_run_by(job)).map(Job::progress);
        record.done |= progress == Some(Progress::Succeeded);
        let outcome = match (reason, progress) {
            (Some(reason), _) => Err(reason),
            (_, None) if record.done => Ok("it has finished, and its Job was cleaned up"),
            _ if record.done => Ok("it has finished"),
            (_, Some(Progress::Failed(why))) => Err(format!("it is retried: {why}")),
            (_, Some(Progress::Stopped)) => Err("it was stopped".into()),
            (_, Some(_)) => Ok("it is running"),
            (_, None) => Err("it is still to run".into()),
        };
        let planned = match outcome {
            Ok(reason) => row(self.builder.build, &step.name, Action::Keep, reason.into()),
            Err(reason) => {
                self.creations.push(self.builder.job(step, &record));
                self.to_delete.extend(job.map(|job| job.handle()));
                let diff = job.map(|job| self.cx.diff(step, || self.diff(step, job)));
                let Diff { shown, saved } = diff.unwrap_or_default();
                Planned {
                    diff: shown,
                    saved_diff: saved,
                    ..row(
                        self.builder.build,
                        &step.name,
                        if job.is_some() { Action::Replace } else { Action::Create },
                        reason,
                    )
                }
            }
        };
        self.records.push(record);
        planned
    }

    fn diff(&self, step: &Step, job: &Job) -> Diff {
        let map = self.cx.view.get::<ConfigMap>(&scripts_name(self.builder.build));
        let old_script =
            map.and_then(|map| map.json["data"][step.name.as_str()].as_str()).unwrap_or_default();
        diff::between(
            (&job.json["spec"]["template"]["spec"], old_script),
            (&self.builder.pod_spec(step), if step.runs_script() { &step.script } else { "" }),
        )
    }
}
