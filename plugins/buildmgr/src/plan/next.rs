//! What `apply` does next in one cluster, given the plan and the cluster as it is now.
//!
//! It keeps almost no state, so an apply that was cut off, or a second one beside it, arrives at the
//! same steps. A Job's name makes its creation happen once, and the state ConfigMap's compare-and-swap lets
//! only one of two different plans go on.

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::Value;
use unstuck_core::Name;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::{Handle, Object};
use unstuck_core::report::Verb;
use unstuck_core::snapshot::Request;

use super::direct::write_scripts;
use super::{ClusterPlan, Mode};
use crate::kinds::{BuildManager, ConfigMap, Job, Pod};
use crate::model::build::Spec;
use crate::model::job::Progress;
use crate::model::operator::Operator;
use crate::model::state::{self, BuildState};
use crate::model::step::{self, Place, Targeting, job_name, scripts_name};
use crate::model::view::{self, NamespaceView};
use crate::report::{Action, Route};

#[derive(Debug, PartialEq)]
pub enum NextStep {
    Write(Mutation),
    /// A step's Job is at work, which takes as long as it takes.
    Follow {
        job: Name,
        text: String,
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
        why: String,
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
}

impl ClusterPlan {
    /// What [`Self::next`] has to see.
    pub fn needs(&self) -> Vec<Request> {
        let namespace = Some(&self.namespace);
        let mut requests = match self.mode {
            Mode::Operated { .. } => vec![
                Request::list::<Job>(namespace),
                Request::named::<BuildManager>(namespace, &self.build),
                Request::named::<ConfigMap>(namespace, &scripts_name(&self.build)),
            ],
            _ => [Job::KIND, ConfigMap::KIND]
                .map(|kind| {
                    Request::list_kind(kind, namespace).with_labels(format!(
                        "{}={}",
                        state::BUILD,
                        self.build
                    ))
                })
                .into(),
        };
        let earlier = if let Mode::Direct { base: Some(base), .. } = &self.mode {
            base.records.iter().map(|record| job_name(&self.build, &record.step)).collect()
        } else {
            Vec::new()
        };
        requests.extend(view::pods_of_jobs(
            &self.namespace,
            self.shown.steps.iter().map(|step| &step.job).chain(&earlier),
        ));
        requests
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
            Mode::Operated { spec, operator, .. } => self.operated(spec, operator, view, history),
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
        let Some(index) = current.records.iter().position(|record| !record.done) else {
            return NextStep::End(End::Done);
        };
        let name = job_name(&self.build, &current.records[index].step);
        let Some(job) = view.get::<Job>(&name) else {
            let creation = self.writes.iter().find(|write| {
                write.object.name == name
                    && write.object.kind == Job::KIND
                    && write.verb() != Verb::Delete
            });
            let other = view.all::<Job>().find(|job| job.progress() == Progress::Running);
            return match (if !history.seen.contains(&name) { creation } else { None }, other) {
                _ if target.records[index].done => store(target),
                (None, _) => NextStep::End(End::Outdated(format!(
                    "the Job {name} was deleted before it was seen to finish"
                ))),
                (Some(_), Some(other)) => {
                    NextStep::Wait(format!("{} of another apply to end", other.name()))
                }
                (Some(creation), None) => {
                    history.created.insert(name);
                    NextStep::Write(creation.clone())
                }
            };
        };
        if !current.records[index].is_run_by(job) {
            return NextStep::End(End::Outdated(format!(
                "the Job {name} is not the one that the plan calls for"
            )));
        }
        history.seen.insert(name);
        follow(job, index, current.records.len(), &self.build, view).unwrap_or_else(|| {
            current.records[index].done = true;
            store(&current)
        })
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
        view: NamespaceView,
        history: &mut History,
    ) -> NextStep {
        let stored = view.get::<BuildManager>(&self.build);
        let Some(manager) = stored.filter(|manager| spec.is_stored_in(manager)) else {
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
            Some(job) => follow(job, index, local.len(), &self.build, view),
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
) -> Option<NextStep> {
    Some(match job.progress() {
        Progress::Succeeded => return None,
        Progress::Failed(why) => NextStep::End(End::Failed { job: job.name().clone(), why }),
        Progress::Stopped => NextStep::End(End::Stopped),
        Progress::Running => {
            let status_detail = job
                .status_detail(view)
                .map_or(String::new(), |status_detail| format!(" ({status_detail})"));
            NextStep::Follow {
                job: job.name().clone(),
                text: format!("step {} of {count}: {}{status_detail}", index + 1, job.step(build)),
            }
        }
    })
}
