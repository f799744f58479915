//! The next step where we create the Jobs, and keep the state.

use serde_json::Value;
use unstuck_core::Name;
use unstuck_core::mutation::{Change, Mutation};
use unstuck_core::objects::Object;

use super::follow::follow;
use super::{End, History, NextStep};
use crate::kinds::Job;
use crate::model::diagnosis::Diagnosis;
use crate::model::job::{self, Progress};
use crate::model::outcome::Outcome;
use crate::model::state::BuildState;
use crate::model::step::job_name;
use crate::model::view::NamespaceView;
use crate::model::{occupancy, storage};
use crate::plan::ClusterPlan;
use crate::plan::direct::write_scripts;

/// How many looks the Event gets that says how a Job ended. It can come after the Job is gone.
const LOOKS_FOR_EVENT: usize = 15;

impl ClusterPlan {
    pub(super) fn direct(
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
}
