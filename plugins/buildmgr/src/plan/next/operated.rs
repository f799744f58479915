//! The next step where the operator creates the Jobs.

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::Object;

use super::follow::follow;
use super::{End, History, NextStep};
use crate::kinds::{BuildManager, ConfigMap};
use crate::model::build::Spec;
use crate::model::job::Progress;
use crate::model::operator::Operator;
use crate::model::revision::Applied;
use crate::model::step::{self, Place, Targeting, job_name, scripts_name};
use crate::model::view::NamespaceView;
use crate::plan::ClusterPlan;
use crate::plan::operated::is_up_to_date;
use crate::report::{Action, Route};

impl ClusterPlan {
    pub(super) fn operated(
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
