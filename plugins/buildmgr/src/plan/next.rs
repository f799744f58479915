//! What `apply` does next in one cluster, given the plan and the cluster as it is now.
//!
//! It keeps almost no state, so an apply that was cut off, or a second one beside it, arrives at the
//! same steps. A Job's name makes its creation happen once, and the state ConfigMap's compare-and-swap lets
//! only one of two different plans go on.

use std::collections::HashSet;

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::Value;
use unstuck_core::Name;
use unstuck_core::mutation::{Change, Mutation};
use unstuck_core::objects::{Handle, Object};
use unstuck_core::report::Verb;
use unstuck_core::snapshot::{Needs, Request};

use super::direct::write_scripts;
use super::operated::is_up_to_date;
use super::{ClusterPlan, Mode};
use crate::kinds::{BuildManager, ConfigMap, Job, Pod};
use crate::model::build::Spec;
use crate::model::diagnosis::{Cause, Diagnosis};
use crate::model::job::{self, Progress};
use crate::model::operator::Operator;
use crate::model::outcome::{self, Outcome};
use crate::model::revision::Applied;
use crate::model::state::{self, BuildState};
use crate::model::step::{self, Place, Targeting, job_name, scripts_name};
use crate::model::view::{self, NamespaceView};
use crate::model::{occupancy, storage};
use crate::report::{Action, Route};

/// How many looks the Event gets that says how a Job ended. It can come after the Job is gone.
const LOOKS_FOR_EVENT: usize = 15;

#[derive(Debug, PartialEq)]
pub enum NextStep {
    Write(Mutation),
    /// A step's Job is at work, which takes as long as it takes.
    Follow {
        job: Name,
        text: String,
        /// Why it cannot start.
        obstacle: Option<Diagnosis>,
    },
    /// For something that should happen soon.
    Wait(String),
    End(End),
}

#[derive(Clone, Debug, PartialEq)]
pub enum End {
    Done,
    Failed {
        job: Name,
        diagnosis: Diagnosis,
    },
    Stopped,
    /// Someone else has changed the build. The text says how.
    Outdated(String),
}

/// What one apply has seen so far.
#[derive(Default)]
pub struct History {
    has_claimed: bool,
    /// Jobs that existed, and so must not be created again.
    seen: HashSet<Name>,
    /// Jobs whose creation it has asked for.
    created: HashSet<Name>,
    /// Replaced Jobs that an operator has run again to their end.
    redone: HashSet<Name>,
    /// The last look at a Job that was running. Its pod may be gone by the time that it fails.
    last: Option<Attempt>,
    looks_for_event: usize,
}

struct Attempt {
    job: Name,
    /// The uid and the creation time of its pod.
    pod: (Name, Option<Timestamp>),
    obstacle: Option<Diagnosis>,
}

impl ClusterPlan {
    /// The lists without which [`Self::next`] would take a Job that exists for one to create.
    pub fn essentials(&self) -> Vec<Request> {
        let namespace = Some(&self.namespace);
        match self.mode {
            Mode::Operated { .. } => vec![
                Request::list::<Job>(namespace),
                Request::named::<BuildManager>(namespace, &self.build),
                Request::named::<ConfigMap>(namespace, &scripts_name(&self.build)),
            ],
            _ => vec![
                Request::list::<Job>(namespace).with_labels(state::BUILD.into()),
                view::states(namespace),
            ],
        }
    }

    /// All that it reads.
    pub fn needs(&self, view: NamespaceView) -> Result<(), Needs> {
        let earlier = if let Mode::Direct { base: Some(base), .. } = &self.mode {
            base.records.iter().map(|record| job_name(&self.build, &record.step)).collect()
        } else {
            Vec::new()
        };
        let jobs = || self.shown.steps.iter().map(|step| &step.job);
        let pods = view::pods_of_jobs(&self.namespace, jobs().chain(&earlier));
        view.snapshot.require(self.essentials().iter().chain(&pods))?;
        let found = jobs().filter_map(|name| view.get::<Job>(name));
        let mut more = found.flat_map(|job| job.needs(view)).collect_vec();
        if let Ok(Some((_, state))) = view.state(&self.build)
            && let Some(index) = state.current()
            && view.get::<Job>(&job_name(&self.build, &state.records[index].step)).is_none()
        {
            more.push(outcome::needs(&self.namespace));
            more.extend(
                storage::needs(&self.namespace).into_iter().filter(|_| !state.ran_on.is_empty()),
            );
        }
        view.snapshot.require(&more)
    }

    /// Whether it has to be looked at again after it is done, while other clusters are not.
    pub fn deletes_strays(&self) -> bool {
        matches!(self.mode, Mode::Operated { deletes_strays: true, .. })
    }

    pub fn next(&self, view: NamespaceView, history: &mut History) -> NextStep {
        match &self.mode {
            Mode::Removal => self.removal(view).unwrap_or(NextStep::End(End::Done)),
            Mode::Direct { base, state, scripts } => {
                self.direct(base.as_deref(), state, scripts.as_ref(), view, history)
            }
            Mode::Operated { spec, operator, applied, .. } => {
                self.operated(spec, operator, applied.as_ref(), view, history)
            }
        }
    }

    /// The planned deletions, and then the pods that they leave behind.
    fn removal(&self, view: NamespaceView) -> Option<NextStep> {
        let planned = self.writes.iter().filter(|write| write.verb() == Verb::Delete).collect_vec();
        for write in &planned {
            let name = &write.object.name;
            let uid = &write.object.uid;
            let found = if write.object.kind == Job::KIND {
                view.get::<Job>(name).map(|job| &job.metadata)
            } else {
                view.get::<ConfigMap>(name).map(|map| &map.metadata)
            };
            match found.filter(|metadata| metadata.uid == *uid) {
                Some(metadata) if metadata.is_terminating() => {
                    return Some(NextStep::Wait(format!("{name} to be deleted")));
                }
                Some(_) => return Some(NextStep::Write((*write).clone())),
                None => {}
            }
        }
        let orphan = view.all::<Pod>().filter(|pod| !pod.is_finished()).find(|pod| {
            let Some(owner) = pod.metadata.controller() else { return false };
            let is_ours = pod.metadata.labels.get(state::BUILD) == Some(&self.build)
                || planned.iter().any(|write| write.object.uid == owner.uid);
            is_ours && view.get::<Job>(&owner.name).is_none_or(|job| job.metadata.uid != owner.uid)
        })?;
        // The garbage collector deletes it. Jobs and pods are not read at one instant, so only the
        // pod of a Job that the plan deletes is certain to be an orphan.
        let is_certain = planned.iter().any(|write| {
            orphan.metadata.controller().is_some_and(|owner| owner.uid == write.object.uid)
        });
        Some(match is_certain && !orphan.metadata.is_terminating() {
            true => NextStep::Write(Mutation::delete(Handle::new(Pod::KIND, &orphan.metadata))),
            false => NextStep::Wait(format!("the earlier pod {} to end", orphan.name())),
        })
    }

    fn direct(
        &self,
        base: Option<&BuildState>,
        target: &BuildState,
        scripts: Option<&Value>,
        view: NamespaceView,
        history: &mut History,
    ) -> NextStep {
        let (map, current) = match view.state(&self.build) {
            Ok(found) => found.unzip(),
            Err(why) => return NextStep::End(End::Outdated(why)),
        };
        let is_claimed = current.as_ref().is_some_and(|current| current.agrees_with(target));
        history.has_claimed |= is_claimed;
        if !is_claimed
            && (history.has_claimed
                || current.as_ref().map(|state| state.revision) != base.map(|state| state.revision))
        {
            return self.roll_back(current.as_ref(), view, history);
        }
        if let Some(removal) = self.removal(view) {
            return removal;
        }
        let store =
            |state: &BuildState| NextStep::Write(state.write(map, &self.namespace, &self.build));
        let mut current = match current {
            Some(current) if is_claimed => current,
            _ => return store(target),
        };
        if let Some(write) = scripts.and_then(|scripts| write_scripts(scripts, view, &self.build)) {
            return NextStep::Write(write);
        }
        let Some(index) = current.current() else { return NextStep::End(End::Done) };
        let count = current.records.len();
        let record = &mut current.records[index];
        let name = job_name(&self.build, &record.step);
        let planned = &target.records[index];
        if planned.done {
            record.finish();
            return store(&current);
        }
        // A Job that is being deleted may have ended first.
        let Some(job) = view.get::<Job>(&name).filter(|job| !job.metadata.is_terminating()) else {
            let has_run =
                history.seen.contains(&name) || (record.job.is_some() && record.job != planned.job);
            match record.outcome(&name, view) {
                Outcome::Succeeded => record.finish(),
                Outcome::Failed if has_run && !record.has_failed => record.has_failed = true,
                Outcome::Failed if has_run => {
                    let diagnosis = Diagnosis::cleaned_up();
                    return NextStep::End(End::Failed { job: name, diagnosis });
                }
                _ => return self.start(name, has_run, target, view, history),
            }
            return store(&current);
        };
        if !record.is_run_by(job) {
            return NextStep::End(End::Outdated(format!(
                "the Job {name} is not the one that the plan calls for"
            )));
        }
        if history.seen.insert(name) {
            history.looks_for_event = 0;
        }
        // With these on record, a later apply knows what became of a Job that is gone.
        if record.job.as_ref() != Some(&job.metadata.uid) {
            (record.job, record.has_failed) = (Some(job.metadata.uid.clone()), false);
            return store(&current);
        }
        match follow(job, index, count, &self.build, view, history) {
            None => record.finish(),
            Some(NextStep::End(End::Failed { .. })) if !record.has_failed => {
                record.has_failed = true;
            }
            Some(next) => return next,
        }
        store(&current)
    }

    /// For the step that is due, and has no Job.
    fn start(
        &self,
        name: Name,
        has_run: bool,
        target: &BuildState,
        view: NamespaceView,
        history: &mut History,
    ) -> NextStep {
        let creation = self.writes.iter().find_map(|write| match &write.change {
            Change::Create(job) if write.object.kind == Job::KIND && write.object.name == name => {
                Some((write, job::claims_in(job)))
            }
            _ => None,
        });
        let Some((creation, claims)) = creation.filter(|_| !has_run) else {
            history.looks_for_event += 1;
            return match history.looks_for_event > LOOKS_FOR_EVENT {
                true => NextStep::End(End::Outdated(format!(
                    "the Job {name} was deleted before it was seen to finish"
                ))),
                false => NextStep::Wait(format!("the Event that says how {name} ended")),
            };
        };
        if let Some(loss) = storage::loss(&target.ran_on, view) {
            return NextStep::End(End::Outdated(loss));
        }
        let own = view.jobs_of(&self.build, None);
        if let Some(other) = own.iter().find(|job| job.progress() == Progress::Running) {
            return NextStep::Wait(format!("{} of another apply to end", other.name()));
        }
        if let Some(other) = occupancy::occupants(&self.build, &claims, view).first() {
            return NextStep::Wait(format!(
                "the build {} to leave the volume {}",
                other.build, other.claim
            ));
        }
        history.created.insert(name);
        NextStep::Write(creation.clone())
    }

    /// Takes back a Job that was created in the instant that someone else took over.
    fn roll_back(
        &self,
        current: Option<&BuildState>,
        view: NamespaceView,
        history: &History,
    ) -> NextStep {
        // `delete` first empties the state ConfigMap, and removes it last.
        let current = current.filter(|state| !state.steps.is_empty());
        let is_stopped = current.is_some_and(|state| state.stopped);
        let is_wanted = |job: &Job| {
            current.is_some_and(|state| state.records.iter().any(|record| record.is_run_by(job)))
        };
        let late = view.all::<Job>().find(|job| {
            history.created.contains(job.name())
                && job.progress() == Progress::Running
                && !job.metadata.is_terminating()
                && (is_stopped || !is_wanted(job))
        });
        match late {
            Some(job) if is_stopped => NextStep::Write(job.halt()),
            Some(job) => NextStep::Write(Mutation::delete(job.handle())),
            None if is_stopped => NextStep::End(End::Stopped),
            None if current.is_none() => {
                NextStep::End(End::Outdated("the build was deleted".into()))
            }
            None => NextStep::End(End::Outdated("another apply has changed the build".into())),
        }
    }

    fn operated(
        &self,
        spec: &Spec,
        operator: &Operator,
        applied: Option<&Applied>,
        view: NamespaceView,
        history: &mut History,
    ) -> NextStep {
        let stored = view.get::<BuildManager>(&self.build);
        let Some(manager) = stored.filter(|manager| is_up_to_date(manager, spec, applied)) else {
            return match self.writes.iter().find(|write| write.object.kind == BuildManager::KIND) {
                Some(write) => NextStep::Write(write.clone()),
                None if self.shown.route == Route::Kubefed => {
                    NextStep::Wait("KubeFed to bring the BuildManager up to date".into())
                }
                None => {
                    NextStep::End(End::Outdated("its BuildManager was changed or deleted".into()))
                }
            };
        };
        let renewal = self.writes.iter().find(|write| write.object.kind == ConfigMap::KIND);
        let scripts = step::scripts(&spec.steps);
        let is_stale = view.get::<ConfigMap>(&scripts_name(&self.build)).is_some_and(|map| {
            renewal.is_some_and(|write| write.object.uid == map.metadata.uid)
                && !map.holds(&scripts)
        });
        if let Some(write) = renewal
            && is_stale
        {
            return NextStep::Write(write.clone());
        }
        if let Some(removal) = self.removal(view) {
            return removal;
        }
        let jobs = view.jobs_of(&self.build, Some(manager));
        let job_of = |name: &Name| {
            jobs.iter().find(|job| job.name() == name && !job.metadata.is_terminating())
        };
        let place = Place {
            instance: self.shown.instance.as_ref(),
            runs_untargeted: operator.runs_untargeted(),
        };
        let mut foreign =
            spec.steps.iter().filter(|step| matches!(step.belongs(place), Targeting::Elsewhere(_)));
        if let Some(stray) = foreign.find_map(|step| job_of(&job_name(&self.build, &step.name)))
            && self.deletes_strays()
        {
            return NextStep::Write(Mutation::delete(stray.handle()));
        }
        let local = self
            .shown
            .steps
            .iter()
            .filter(|step| !matches!(step.action, Action::Skip | Action::Delete))
            .collect_vec();
        // Between getting a new step and losing the Jobs to rerun, the operator sees that step as due.
        let mut is_early = false;
        for step in &local {
            match (step.action, job_of(&step.job)) {
                (Action::Create, Some(job)) if is_early => {
                    return NextStep::Write(Mutation::delete(job.handle()));
                }
                (Action::Replace, Some(job)) if job.progress() == Progress::Succeeded => {
                    history.redone.insert(step.job.clone());
                }
                (Action::Replace, _) => is_early |= !history.redone.contains(&step.job),
                _ => {}
            }
        }
        let pending = local.iter().enumerate().find_map(|(index, step)| match job_of(&step.job) {
            Some(job) => follow(job, index, local.len(), &self.build, view, history),
            None => Some(NextStep::Wait(format!(
                "{}{} to create {}",
                operator.describe(),
                if operator.is_stopped { "," } else { "" },
                step.job
            ))),
        });
        // A stray appears as the operator takes the build up.
        let is_taken_up =
            manager.json["status"]["active"] == true || !self.deletes_strays() || !local.is_empty();
        pending.unwrap_or(if is_taken_up {
            NextStep::End(End::Done)
        } else {
            NextStep::Wait("the operator to take the build up".into())
        })
    }
}

/// `None` once it has succeeded.
fn follow(
    job: &Job,
    index: usize,
    count: usize,
    build: &str,
    view: NamespaceView,
    history: &mut History,
) -> Option<NextStep> {
    let diagnosis = job.diagnose(view);
    Some(match job.progress() {
        Progress::Succeeded => return None,
        Progress::Stopped => NextStep::End(End::Stopped),
        Progress::Failed(why) => {
            let last = history.last.as_ref().filter(|last| last.job == job.metadata.uid);
            let diagnosis = last.and_then(|last| last.explain(job, view)).or(diagnosis);
            let diagnosis = diagnosis.unwrap_or_else(|| Diagnosis::new(Cause::Failed, &why));
            NextStep::End(End::Failed { job: job.name().clone(), diagnosis })
        }
        Progress::Running => {
            if let Some(Pod { metadata, .. }) =
                job.active_pod(view).filter(|it| !it.metadata.is_terminating())
            {
                let pod = (metadata.uid.clone(), metadata.created);
                let job = job.metadata.uid.clone();
                history.last = Some(Attempt { job, pod, obstacle: diagnosis.clone() });
            }
            let obstacle = diagnosis.as_ref().map(|it| format!("cannot start: {}", it.why));
            let detail = obstacle.or(job.attempt()).map_or(String::new(), |it| format!(" ({it})"));
            NextStep::Follow {
                job: job.name().clone(),
                text: format!("step {} of {count}: {}{detail}", index + 1, job.step(build)),
                obstacle: diagnosis,
            }
        }
    })
}

impl Attempt {
    /// Why its Job has failed, where that was not the step's doing.
    fn explain(&self, job: &Job, view: NamespaceView) -> Option<Diagnosis> {
        let (uid, created) = &self.pod;
        if job.ran_out_of_time() {
            return self.obstacle.clone().map(Diagnosis::timed_out);
        }
        let is_kept = view.pods_of(job).iter().any(|pod| {
            !pod.metadata.is_terminating()
                && (pod.metadata.uid == *uid || pod.metadata.created > *created)
        });
        (!is_kept).then(Diagnosis::deleted)
    }
}
