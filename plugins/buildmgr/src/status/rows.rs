//! How each step of a build stands in one cluster.

use itertools::Itertools;
use unstuck_core::Name;

use crate::kinds::Job;
use crate::model::diagnosis::{Cause, Diagnosis};
use crate::model::job::Progress;
use crate::model::outcome::Outcome;
use crate::model::state::BuildState;
use crate::model::step::{Place, Step, Targeting, job_name};
use crate::model::view::NamespaceView;
use crate::report::State;

pub struct Row<'s> {
    pub step: Name,
    pub job: Option<&'s Job>,
    pub state: State,
    pub reason: String,
    /// For a step that has failed or cannot start.
    pub diagnosis: Option<Diagnosis>,
    /// For the step that is due, if its Job is gone.
    pub outcome: Option<Outcome>,
}

pub(super) struct Observer<'a, 's> {
    pub view: NamespaceView<'s>,
    pub build: &'s Name,
    pub jobs: &'a [&'s Job],
    /// Where we run the build ourselves.
    pub state: Option<&'a BuildState>,
    pub place: Place<'a>,
    /// Why the work of the finished steps is gone.
    pub loss: Option<&'a str>,
}

impl<'s> Observer<'_, 's> {
    /// One for each step, and then for each Job of a step that was removed.
    pub fn rows(&self, steps: &[Step]) -> Vec<Row<'s>> {
        let is_step =
            |job: &Job| steps.iter().any(|it| *job.name() == job_name(self.build, &it.name));
        let removed = self.jobs.iter().filter(|job| !is_step(job)).map(|job| Row {
            step: job.step(self.build),
            job: Some(job),
            state: State::Removed,
            reason: "it is no longer a step".into(),
            diagnosis: None,
            outcome: None,
        });
        steps
            .iter()
            .unique_by(|step| &step.name)
            .map(|step| self.row(step))
            .chain(removed)
            .collect()
    }

    fn row(&self, step: &Step) -> Row<'s> {
        let name = job_name(self.build, &step.name);
        let job = self.jobs.iter().copied().find(|job| *job.name() == name);
        let records = self.state.map_or(&[][..], |state| &state.records);
        let record = records.iter().find(|record| record.step == step.name);
        let targeting = step.belongs(self.place);
        let current = job.filter(|job| {
            record.is_none_or(|it| it.is_run_by(job))
                && !matches!(targeting, Targeting::Elsewhere(_))
        });
        let diagnosis = current.and_then(|job| job.diagnose(self.view));
        let has_gap = self.view.gap_in::<Job>().is_some();
        let due = self.state.and_then(BuildState::due).filter(|it| it.step == step.name);
        let outcome = due.filter(|_| current.is_none() && !has_gap);
        let outcome = outcome.map(|record| record.outcome(&name, self.view));
        let cleaned_up = || (outcome == Some(Outcome::Failed)).then(Diagnosis::cleaned_up);
        let diagnosis = diagnosis.or_else(cleaned_up);
        let is_done = record.is_some_and(|it| it.done) || outcome == Some(Outcome::Succeeded);
        let (state, reason) = match (targeting, current) {
            (Targeting::Elsewhere(why), _) if job.is_some() => (State::Stray, why),
            (Targeting::Elsewhere(why), _) => (State::Skipped, why),
            (_, Some(job)) if is_done && job.progress() == Progress::Stopped => {
                (State::Succeeded, "it was stopped, and then assumed done".into())
            }
            (_, Some(job)) => of_job(job, diagnosis.as_ref()),
            _ if is_done && has_gap => (State::Succeeded, String::new()),
            _ if is_done => (State::Succeeded, "its Job was cleaned up".into()),
            (Targeting::Unknown(why), None) => (State::Unknown, why.into()),
            _ if has_gap => (State::Unknown, "the Jobs could not be listed".into()),
            _ if outcome == Some(Outcome::Unknown) => (State::Unknown, "its Job is gone".into()),
            _ if outcome == Some(Outcome::Failed) => (State::Failed, Diagnosis::cleaned_up().why),
            _ => (State::Waiting, String::new()),
        };
        let (state, reason) = match self.loss {
            Some(loss) if state == State::Succeeded => (State::Waiting, loss.into()),
            _ => (state, reason),
        };
        Row { step: step.name.clone(), job, state, reason, diagnosis, outcome }
    }
}

fn of_job(job: &Job, diagnosis: Option<&Diagnosis>) -> (State, String) {
    let state = match (job.progress(), diagnosis.map(|it| it.cause)) {
        (Progress::Running, Some(_)) => State::Blocked,
        (Progress::Running, None) => return (State::Running, job.attempt().unwrap_or_default()),
        (Progress::Succeeded, _) => State::Succeeded,
        (Progress::Stopped, _) | (_, Some(Cause::Interrupted)) => State::Stopped,
        (Progress::Failed(_), _) => State::Failed,
    };
    (state, diagnosis.map(|it| it.why.clone()).unwrap_or_default())
}
