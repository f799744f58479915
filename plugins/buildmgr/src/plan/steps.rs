//! Goes through an instance's steps in order, matching each with what has run.

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::Handle;

use super::PlanContext;
use super::diff::{self, Diff};
use crate::kinds::{ConfigMap, Job};
use crate::model::diagnosis::Diagnosis;
use crate::model::job::{JobBuilder, Progress, fingerprint};
use crate::model::outcome::{self, Outcome};
use crate::model::state::Record;
use crate::model::step::{Step, job_name, scripts_name};
use crate::report::{Action, Planned};

pub(super) struct StepPlanner<'a> {
    cx: &'a PlanContext<'a>,
    builder: JobBuilder<'a>,
    history: &'a [Record],
    /// Why nothing in the history counts any more.
    loss: Option<String>,
    /// How much of the history has been matched or passed over.
    passed: usize,
    /// The first step that has to run afresh, which all later ones follow.
    after: Option<&'a Name>,
    run: u64,
    pub records: Vec<Record>,
    pub to_delete: Vec<Handle>,
    pub creations: Vec<Mutation>,
    /// A step that may or may not have finished.
    pub unknown: Option<&'a Name>,
}

impl<'a> StepPlanner<'a> {
    pub fn new(
        cx: &'a PlanContext<'a>,
        history: &'a [Record],
        run: u64,
        loss: Option<String>,
    ) -> Self {
        let builder = JobBuilder {
            namespace: cx.view.namespace,
            build: cx.build(),
            labels: &cx.spec.labels,
            settings: &cx.settings,
            steps: &cx.spec.steps,
            deadline: cx.inputs.options.step_timeout,
        };
        Self {
            cx,
            builder,
            history,
            loss,
            passed: 0,
            after: None,
            run,
            records: Vec::new(),
            to_delete: Vec::new(),
            creations: Vec::new(),
            unknown: None,
        }
    }

    pub fn remove(&mut self, step: &Name, job: &Job, why: String) -> Planned {
        self.to_delete.push(job.handle());
        row(self.builder.build, step, Action::Delete, why)
    }

    pub fn step(&mut self, step: &'a Step, job: Option<&Job>) -> Planned {
        let (mut record, afresh) = self.record(step);
        let decision = match afresh {
            Some(reason) => Err(reason),
            None => self.resume(step, &mut record, job),
        };
        let planned = match decision {
            Ok(reason) => row(self.builder.build, &step.name, Action::Keep, reason.into()),
            Err(reason) => {
                self.creations.push(self.builder.job(step, &record));
                self.to_delete.extend(job.map(|job| job.handle()));
                let diff = job.map(|job| self.cx.diff(step, || self.diff(step, job)));
                let Diff { shown, saved } = diff.unwrap_or_default();
                let action = if job.is_some() { Action::Replace } else { Action::Create };
                Planned {
                    diff: shown,
                    saved_diff: saved,
                    ..row(self.builder.build, &step.name, action, reason)
                }
            }
        };
        self.records.push(record);
        planned
    }

    /// The step's record from the history, or a new one with the reason.
    fn record(&mut self, step: &'a Step) -> (Record, Option<String>) {
        let saved = self.cx.inputs.options.fingerprints.get(&self.cx.key(step)).cloned();
        let fingerprint = saved.unwrap_or_else(|| fingerprint(step, self.builder.settings));
        let earlier = self.history.iter().find_position(|record| record.step == step.name);
        let reason = match (earlier, self.after, &self.loss) {
            (Some(_), None, Some(loss)) => loss.clone(),
            (Some((_, record)), ..) if record.fingerprint != fingerprint => "it has changed".into(),
            (None, ..) if self.history.is_empty() => "it has not run".into(),
            (None, ..) => "it is new".into(),
            _ if self.cx.is_rerun(step) => "--rerun names it".into(),
            (_, Some(first), _) => format!("it follows {first}, which runs afresh"),
            (Some((position, _)), ..) if position < self.passed => {
                "it has moved to a later place".into()
            }
            (Some((position, record)), ..) => {
                self.passed = position + 1;
                return (record.clone(), None);
            }
        };
        self.after.get_or_insert(&step.name);
        let earlier =
            outcome::earlier_jobs(&job_name(self.builder.build, &step.name), self.cx.view);
        let step = step.name.clone();
        (Record { step, fingerprint, run: self.run, earlier, ..Record::default() }, Some(reason))
    }

    /// Why a step that is on record needs no new Job, or else why it does.
    fn resume(
        &mut self,
        step: &'a Step,
        record: &mut Record,
        job: Option<&Job>,
    ) -> Result<&'static str, String> {
        let view = self.cx.view;
        let job = job.filter(|job| record.is_run_by(job));
        let is_current =
            self.history.iter().find(|it| !it.done).is_some_and(|it| it.step == step.name);
        let is_assumed = self.cx.inputs.options.assume_done.contains(&step.name);
        let finished = match job.map(|job| (job, job.progress())) {
            Some(_) if record.done => "it has finished",
            None if record.done => "it has finished, and its Job was cleaned up",
            Some((_, Progress::Succeeded)) => "it has finished",
            Some((job, Progress::Failed(why))) => {
                return Err(format!(
                    "it is retried: {}",
                    job.diagnose(view).map_or(why, |it| it.why)
                ));
            }
            Some((_, Progress::Stopped)) if is_assumed => "--assume-done names it",
            Some((_, Progress::Stopped)) => return Err("it was stopped".into()),
            Some((job, Progress::Running)) if job.diagnose(view).is_some() => {
                return Ok("its Job is waiting to start");
            }
            Some((_, Progress::Running)) => return Ok("it is running"),
            None if !is_current => return Err("it is still to run".into()),
            None => match record.outcome(&job_name(self.builder.build, &step.name), view) {
                Outcome::NotStarted => return Err("it is still to run".into()),
                Outcome::Failed => {
                    return Err(format!("it is retried: {}", Diagnosis::cleaned_up().why));
                }
                Outcome::Unfinished => return Err("its Job is gone, and had not succeeded".into()),
                Outcome::Succeeded => "it has finished, and its Job was cleaned up",
                Outcome::Unknown if is_assumed => "--assume-done names it",
                Outcome::Unknown => {
                    self.unknown = Some(&step.name);
                    return Ok("whether it has finished is unknown");
                }
            },
        };
        record.finish();
        Ok(finished)
    }

    fn diff(&self, step: &Step, job: &Job) -> Diff {
        let map = self.cx.view.get::<ConfigMap>(&scripts_name(self.builder.build));
        let old_script = map.filter(|_| job.runs_script(&step.name));
        let old_script = old_script.and_then(|map| map.json["data"][step.name.as_str()].as_str());
        diff::between(
            (&job.json["spec"]["template"]["spec"], old_script.unwrap_or_default()),
            (&self.builder.pod_spec(step), if step.runs_script() { &step.script } else { "" }),
        )
    }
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
