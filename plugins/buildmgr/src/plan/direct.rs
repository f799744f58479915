//! The plan for a cluster in which we create the Jobs ourselves.

use itertools::Itertools;
use serde_json::{Value, json};
use unstuck_core::Name;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::{Handle, Object};

use super::diff::{self, Diff};
use super::{Part, Subject, Way, checks, recorded_members};
use crate::kinds::{ConfigMap, Job};
use crate::model::job::{Order, Progress, fingerprint};
use crate::model::ledger::{self, Ledger, Record, Targeted};
use crate::model::mutations;
use crate::model::operator::Schema;
use crate::model::robot::Setting;
use crate::model::site::Site;
use crate::model::step::{self, Belonging, Place, Step, job_name, scripts_name};
use crate::report::{Action, Code, Planned, Remarks, Route};

pub(super) fn plan(subject: &Subject, remarks: &mut Remarks) -> Part {
    let (site, build, steps) = (subject.site, subject.build(), &subject.spec.steps);
    let place = Place { instance: subject.identity.instance.as_ref(), runs_untargeted: Some(true) };
    let local = steps.iter().filter(|step| step.belongs(place) == Belonging::Here).collect_vec();
    let setting = Setting::new(
        subject.identity.robot.as_ref(),
        subject.identity.image.as_deref().unwrap_or_default(),
        site,
    );
    check(subject, &local, &setting, place, remarks);

    let jobs = site.jobs_of(build, None);
    let job_of =
        |step: &Step| jobs.iter().copied().find(|job| *job.name() == job_name(build, &step.name));
    let history = subject.ledger.as_ref().map_or_else(
        || local.iter().filter_map(|step| Record::of(&step.name, job_of(step)?)).collect(),
        |ledger| ledger.records.clone(),
    );
    let revision = history
        .iter()
        .map(|record| record.run)
        .chain(subject.ledger.as_ref().map(|ledger| ledger.revision))
        .max()
        .unwrap_or(0);
    let order = Order {
        namespace: site.namespace,
        build,
        labels: &subject.spec.labels,
        setting: &setting,
        deadline: subject.inputs.options.step_timeout,
    };
    let mut walk = Walk {
        subject,
        order,
        history: &history,
        passed: 0,
        after: None,
        run: revision + 1,
        records: Vec::new(),
        doomed: Vec::new(),
        creations: Vec::new(),
    };
    let mut rows = steps
        .iter()
        .map(|step| match (step.belongs(place), job_of(step)) {
            (Belonging::Here, job) => walk.step(step, job),
            (Belonging::Elsewhere(why), Some(job)) => walk.remove(&step.name, job, why),
            (Belonging::Elsewhere(reason), None) => row(build, &step.name, Action::Skip, reason),
            (Belonging::Unknown(reason), _) => row(build, &step.name, Action::Skip, reason.into()),
        })
        .collect_vec();
    let removed = jobs
        .iter()
        .filter(|job| !steps.iter().any(|step| *job.name() == job_name(build, &step.name)));
    rows.extend(
        removed.map(|job| walk.remove(&job.step(build), job, "it is no longer a step".into())),
    );

    let Walk { records, doomed, creations, .. } = walk;
    let mut ledger = Ledger { revision, records, ..header(subject) };
    if subject.ledger.as_ref().is_none_or(|old| !old.agrees_with(&ledger)) {
        ledger.revision += 1;
    }
    // The last step's Job goes first, so that an interruption leaves no gap.
    let mut writes = doomed.into_iter().rev().map(Mutation::delete).collect_vec();
    let map = site.get::<ConfigMap>(&scripts_name(build));
    if local.is_empty() {
        writes.extend(
            map.filter(|map| ledger::is_marked(map, build))
                .map(|map| Mutation::delete(map.handle())),
        );
        if subject.ledger.is_none() && (ledger.members.len() <= 1 || site.is_missing()) {
            return subject.part(Route::Direct, rows, writes, Way::Removal);
        }
    }
    if subject.ledger.as_ref() != Some(&ledger) {
        writes.push(ledger.write(
            site.get::<ConfigMap>(&ledger::name(build)).filter(|_| subject.ledger.is_some()),
            site.namespace,
            build,
        ));
    }
    let scripts = (!local.is_empty())
        .then(|| step::scripts(local.iter().copied().filter(|step| step.runs_script())));
    writes.extend(scripts.as_ref().and_then(|scripts| write_scripts(scripts, site, build)));
    writes.extend(creations);
    subject.part(
        Route::Direct,
        rows,
        writes,
        Way::Direct { base: subject.ledger.clone().map(Box::new), ledger, scripts },
    )
}

/// A cluster that the build is no longer placed on.
pub(super) fn leaving(subject: &Subject) -> Part {
    let (site, build) = (subject.site, subject.build());
    let jobs = site.jobs_of(build, None);
    let rows = jobs.iter().map(|job| {
        row(build, &job.step(build), Action::Delete, "the build is no longer placed here".into())
    });
    let maps = [scripts_name(build), ledger::name(build)]
        .into_iter()
        .filter_map(|name| site.get::<ConfigMap>(&name))
        .filter(|map| ledger::is_marked(map, build));
    let doomed = jobs.iter().map(|job| job.handle()).chain(maps.map(|map| map.handle()));
    subject.part(
        Route::Direct,
        rows.collect(),
        doomed.map(Mutation::delete).collect(),
        Way::Removal,
    )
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
pub(super) fn write_scripts(data: &Value, site: Site, build: &Name) -> Option<Mutation> {
    match site.get::<ConfigMap>(&scripts_name(build)) {
        Some(map) => {
            (!map.holds(data)).then(|| mutations::compare_and_swap(map, "/data", data.clone()))
        }
        None => Some(mutations::create(
            Handle::planned(ConfigMap::KIND, site.namespace, &scripts_name(build)),
            json!({"metadata": {"labels": ledger::marks(build)}, "data": data}),
        )),
    }
}

/// A ledger with all but its records.
fn header(subject: &Subject) -> Ledger {
    let (inputs, cluster) = (subject.inputs, &subject.member.cluster);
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
                Site { snapshot: member.seen.as_ref().ok()?, ..subject.site }
                    .ledger(subject.build())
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
    let steps = subject
        .spec
        .steps
        .iter()
        .map(|step| Targeted { name: step.name.clone(), instances: step.targets() })
        .collect();
    let (instance, image) = (subject.identity.instance.clone(), subject.identity.image.clone());
    Ledger {
        cluster: cluster.clone(),
        instance,
        image,
        members,
        labels: subject.spec.labels.clone(),
        steps,
        ..Ledger::default()
    }
}

fn check(
    subject: &Subject,
    local: &[&Step],
    setting: &Setting,
    place: Place,
    remarks: &mut Remarks,
) {
    let (cluster, object, site) = (&subject.member.cluster, subject.object(), subject.site);
    let is_offline = subject.inputs.options.offline;
    checks::collisions(subject, local, None, false, remarks);
    if let Some(schema) = Schema::installed(site) {
        checks::schema(subject, schema, Route::Direct, remarks);
    }
    if subject.spec.steps.iter().any(|step| matches!(step.belongs(place), Belonging::Unknown(_))) {
        remarks.refuse(Code::InstanceUnknown, &object, format!("No Robot says which instance {cluster} is, and its name proves nothing; give --instance {cluster}=NAME."));
    }
    let untargeted = subject
        .spec
        .steps
        .iter()
        .filter(|step| step.targets().is_empty())
        .map(|step| &step.name)
        .collect_vec();
    if !untargeted.is_empty() {
        let names = untargeted.iter().join(", ");
        remarks.warn(Code::StepUntargeted, &object, format!("No instance is named for {names}. Here that means every cluster, but operators from v0.2.5-alpha.9 on would run such a step nowhere."));
    }
    if local.is_empty() || is_offline {
        return;
    }
    if subject.identity.image.is_none() {
        remarks.refuse(
            Code::ImageUnknown,
            &object,
            format!("No Robot on {cluster} has an image in its status; give --image."),
        );
    }
    if site.is_missing() {
        remarks.refuse(
            Code::NamespaceMissing,
            &object,
            format!("{cluster} has no namespace {}; create it first.", site.namespace),
        );
    }
    if local.len() > 1 && setting.volumes.is_empty() {
        remarks.warn(Code::NoSharedVolume, &object, format!("No Robot gives {cluster} a volume, so each step starts from the image and sees nothing of the steps before it."));
    }
}

/// Goes through an instance's steps in order, matching each with what has run.
struct Walk<'a> {
    subject: &'a Subject<'a>,
    order: Order<'a>,
    history: &'a [Record],
    /// How much of the history has been matched or passed over.
    passed: usize,
    /// The first step that has to run afresh, which all later ones follow.
    after: Option<&'a Name>,
    run: u64,
    records: Vec<Record>,
    doomed: Vec<Handle>,
    creations: Vec<Mutation>,
}

impl<'a> Walk<'a> {
    fn remove(&mut self, step: &Name, job: &Job, why: String) -> Planned {
        self.doomed.push(job.handle());
        row(self.order.build, step, Action::Delete, why)
    }

    fn step(&mut self, step: &'a Step, job: Option<&Job>) -> Planned {
        let saved = self.subject.inputs.options.fingerprints.get(&self.subject.key(step)).cloned();
        let fingerprint = saved.unwrap_or_else(|| fingerprint(step, self.order.setting));
        let earlier = self.history.iter().find_position(|record| record.step == step.name);
        let afresh = match (earlier, self.after) {
            (Some((_, record)), _) if record.fingerprint != fingerprint => {
                Some("it has changed".to_owned())
            }
            (None, _) => {
                Some(if self.history.is_empty() { "it has not run" } else { "it is new" }.into())
            }
            _ if self.subject.is_rerun(step) => Some("--rerun names it".into()),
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
            Ok(reason) => row(self.order.build, &step.name, Action::Keep, reason.into()),
            Err(reason) => {
                self.creations.push(self.order.job(step, &record));
                self.doomed.extend(job.map(|job| job.handle()));
                let diff = job.map(|job| self.subject.diff(step, || self.diff(step, job)));
                let Diff { shown, saved } = diff.unwrap_or_default();
                Planned {
                    diff: shown,
                    saved_diff: saved,
                    ..row(
                        self.order.build,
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
        let map = self.subject.site.get::<ConfigMap>(&scripts_name(self.order.build));
        let old_script =
            map.and_then(|map| map.json["data"][step.name.as_str()].as_str()).unwrap_or_default();
        diff::between(
            (&job.json["spec"]["template"]["spec"], old_script),
            (&self.order.pod_spec(step), if step.runs_script() { &step.script } else { "" }),
        )
    }
}
