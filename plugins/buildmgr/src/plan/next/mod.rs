//! What `apply` does next in one cluster, given the plan and the cluster as it is now.
//!
//! It keeps almost no state, so an apply that was cut off, or a second one beside it, arrives at the
//! same steps. A Job's name makes its creation happen once, and the state ConfigMap's compare-and-swap lets
//! only one of two different plans go on.

mod direct;
mod follow;
mod operated;

use std::collections::HashSet;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::{Handle, Object};
use unstuck_core::report::Verb;
use unstuck_core::snapshot::{Needs, Request};

use self::follow::Attempt;
use super::{ClusterPlan, Mode};
use crate::kinds::{BuildManager, ConfigMap, Job, Pod};
use crate::model::diagnosis::Diagnosis;
use crate::model::step::{job_name, scripts_name};
use crate::model::view::{self, NamespaceView};
use crate::model::{outcome, state, storage};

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
            && view.lacks_due_job(&self.build, &state)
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
}
