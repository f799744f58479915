//! One namespace of one cluster, as a snapshot shows it.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::{Kind, Object};
use unstuck_core::report::Unchecked;
use unstuck_core::snapshot::{Request, Snapshot};

use super::revision::Applied;
use super::state::{self, BuildState};
use super::step::job_name;
use crate::kinds::{
    BuildManager, ConfigMap, CustomResourceDefinition, Deployment, DynamicObject, Job, Namespace,
    Pod,
};

pub const DEFINITION: &str = "buildmanagers.robot.roboscale.io";

/// A cluster that a command set out to read.
pub struct Member {
    pub cluster: Name,
    /// Empty where no cluster was contacted.
    pub context: String,
    pub server: String,
    pub seen: Result<Snapshot, Unreached>,
}

#[derive(Clone, Debug)]
pub struct Unreached {
    pub why: String,
    /// Whether the kubeconfig has no context for it.
    pub is_unknown: bool,
}

#[derive(Clone, Copy)]
pub struct NamespaceView<'s> {
    pub snapshot: &'s Snapshot,
    pub namespace: &'s Name,
}

/// Every cluster has Jobs and ConfigMaps. A server that knows neither is at a wrong address.
pub fn is_uninstalled(snapshot: &Snapshot, kind: Kind) -> bool {
    snapshot.is_unserved(kind) && kind != Job::KIND && kind != ConfigMap::KIND
}

pub fn states(namespace: Option<&Name>) -> Request {
    Request::list::<ConfigMap>(namespace).with_labels(state::BUILD.into())
}

/// The pods of the Jobs of these names.
pub fn pods_of_jobs<'a>(
    namespace: &Name,
    jobs: impl IntoIterator<Item = &'a Name>,
) -> Option<Request> {
    let names = jobs.into_iter().sorted().dedup().join(",");
    (!names.is_empty()).then(|| {
        Request::list::<Pod>(Some(namespace)).with_labels(format!("job-name in ({names})"))
    })
}

/// What tells whether an operator is installed, once its kind is known to be served.
pub fn about_operator(snapshot: &Snapshot) -> Vec<Request> {
    let requests = [
        Request::named::<CustomResourceDefinition>(None, DEFINITION),
        Request::list::<Deployment>(None),
    ];
    if snapshot.is_unserved(BuildManager::KIND) {
        Vec::new()
    } else {
        requests.into_iter().collect()
    }
}

impl<'s> NamespaceView<'s> {
    pub fn all<T: Object>(self) -> impl Iterator<Item = &'s T> + use<'s, T> {
        self.snapshot.in_namespace::<T>(self.namespace).map(Arc::as_ref)
    }

    pub fn get<T: Object>(self, name: &Name) -> Option<&'s T> {
        self.snapshot.get::<T>(self.namespace, name).map(Arc::as_ref)
    }

    /// Why a list is missing. A kind that is not installed is simply empty.
    pub fn gap(self, request: &Request) -> Option<Unchecked> {
        let everywhere = Request { namespace: None, ..request.clone() };
        if is_uninstalled(self.snapshot, request.kind) {
            return None;
        }
        let gap = self.snapshot.gap(request)?;
        let wider = self.snapshot.gap(&everywhere)?;
        Some(if self.snapshot.refused(&everywhere) { wider } else { gap })
    }

    pub fn gap_in<T: Object>(self) -> Option<Unchecked> {
        self.gap(&Request::list::<T>(Some(self.namespace)))
    }

    /// Whether the server has said that the namespace does not exist.
    pub fn is_missing(self) -> bool {
        let is_answered = self.snapshot.context.is_some()
            && self.snapshot.gap(&Request::named::<Namespace>(None, self.namespace)).is_none();
        is_answered && self.snapshot.named::<Namespace>(self.namespace).is_none()
    }

    pub fn state(self, build: &Name) -> Result<Option<(&'s ConfigMap, BuildState)>, String> {
        let map =
            self.get::<ConfigMap>(&state::name(build)).filter(|map| state::is_marked(map, build));
        map.map(|map| Ok((map, BuildState::read(map)?))).transpose()
    }

    /// Whether the step that is running, or is the next to run, has no Job.
    pub fn lacks_due_job(self, build: &Name, state: &BuildState) -> bool {
        state.due().is_some_and(|record| self.get::<Job>(&job_name(build, &record.step)).is_none())
    }

    /// From the build's state, or else from its BuildManager.
    pub fn applied(self, build: &Name) -> Option<Applied> {
        match self.state(build).ok()? {
            Some((_, state)) => Some(Applied::new(state.applied, state.cluster, state.members)),
            None => Applied::on(self.get::<BuildManager>(build)?),
        }
    }

    /// The Jobs that we made for the build, or that its BuildManager owns. A name proves nothing.
    pub fn jobs_of(self, build: &Name, manager: Option<&DynamicObject>) -> Vec<&'s Job> {
        self.all::<Job>()
            .filter(|job| {
                manager.map_or(state::is_marked(job, build), |manager| job.is_owned_by(manager))
            })
            .collect()
    }

    /// Those that we made, and then those of its BuildManager.
    pub fn all_jobs_of(self, build: &Name) -> Vec<&'s Job> {
        let mut jobs = self.jobs_of(build, None);
        if let Some(manager) = self.get::<BuildManager>(build) {
            jobs.extend(self.jobs_of(build, Some(manager)));
        }
        jobs
    }

    /// A Job's pods, the oldest first.
    pub fn pods_of(self, job: &Job) -> Vec<&'s Pod> {
        let own = self.all::<Pod>().filter(|pod| {
            pod.metadata.controller().is_some_and(|owner| {
                owner.kind == "Job" && owner.uid == job.metadata.uid && owner.name == *job.name()
            })
        });
        own.sorted_by_key(|pod| (pod.metadata.created, !pod.is_finished())).collect()
    }
}
