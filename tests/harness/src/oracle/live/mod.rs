//! Generated clusters that keep running, so that a test can try a way out of them.

mod bystanders;
mod history;
mod progress;
mod scalable;
mod scene;
mod stand_ins;
mod supplies;
mod workloads;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{NAMESPACE, families, staging};
use crate::objects::{self, collection, location, name};
use crate::{ControlPlane, wait_until};

pub use self::{
    history::{History, Ready, Start},
    scene::{Finish, Scene},
    workloads::{BYSTANDERS, DRAINS, SCALABLE, WORKLOADS},
};

const CONTROLLERS: [&str; 8] = [
    "deployment",
    "replicaset",
    "statefulset",
    "daemonset",
    "job",
    "disruption",
    "resourcequota",
    "resourceclaim-controller",
];

/// What a scene can leave in its namespace, owners first.
const LEFT_BEHIND: [(&str, &str); 7] = [
    ("batch/v1", "Job"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "DaemonSet"),
    ("apps/v1", "ReplicaSet"),
    ("policy/v1", "PodDisruptionBudget"),
    ("v1", "Pod"),
];

/// A control plane that holds one [`Scene`] at a time. Each scene has a scheduler of its own, which
/// starts once the nodes are there and so has nothing stale in its caches.
pub struct LiveCluster {
    plane: ControlPlane,
    fixtures: Vec<Value>,
    has_workloads: bool,
    scenes: usize,
}

impl LiveCluster {
    /// For the [`FAMILIES`](super::FAMILIES), whose statuses other controllers would write over.
    /// This one frees the devices of a pod that is gone.
    pub fn of_pods() -> Result<Self> {
        Self::start(&["resourceclaim-controller"], false)
    }

    /// For the [`WORKLOADS`], the [`BYSTANDERS`], the [`DRAINS`] and the [`SCALABLE`] ones.
    pub fn of_workloads() -> Result<Self> {
        Self::start(&CONTROLLERS, true)
    }

    fn start(controllers: &[&str], has_workloads: bool) -> Result<Self> {
        let (plane, fixtures) = staging::start(controllers)?;
        Ok(Self { plane, fixtures, has_workloads, scenes: 0 })
    }

    pub fn plane(&self) -> &ControlPlane {
        &self.plane
    }

    /// Stages a seed, lets it come to rest, hands it to `act`, and clears it away.
    pub fn play<T>(
        &mut self,
        family: &str,
        seed: u64,
        act: impl FnOnce(&mut Scene) -> Result<T>,
    ) -> Result<T> {
        self.scenes += 1;
        // Controllers remember a workload by its name, so no name is used twice.
        let namespace = match self.has_workloads {
            true => format!("{NAMESPACE}-{}", self.scenes),
            false => NAMESPACE.to_owned(),
        };
        let mut created = Vec::new();
        let scene = match self.has_workloads {
            true => Scene::of_workload(&self.plane, workloads::build(family, seed, &namespace)?),
            false => {
                let scenario = families::build(family, seed)?;
                let flags = scenario.scheduler_flags();
                staging::stage(&self.plane, scenario, &mut created)
                    .and_then(|()| Scene::of_pod(&self.plane, &created[0], flags))
            }
        };
        let outcome = scene.context("cannot stage it").and_then(|mut scene| act(&mut scene));
        self.clear(&namespace, &created).context("cannot clear up")?;
        outcome
    }

    fn clear(&self, namespace: &str, created: &[Value]) -> Result<()> {
        let plane = &self.plane;
        staging::clear(plane, created)?;
        if self.has_workloads {
            // A terminating namespace refuses the pods that a controller still wants to create.
            plane.delete(&location(&objects::namespace(namespace)))?;
            let probe = objects::pod(namespace, "probe", &[]);
            let path = format!("{}?dryRun=All", collection(&probe));
            wait_until("the namespace to close", || {
                let answer = plane.call("POST", &path, Some(&probe));
                Ok(answer.is_err_and(|error| format!("{error:#}").contains("being terminated")))
            })?;
            for (version, kind) in LEFT_BEHIND {
                let path = collection(&objects::item(version, kind, namespace, ""));
                let options = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"});
                plane.call("DELETE", &path, Some(&options))?;
            }
            // The Job controller has finalizers to remove.
            wait_until("the pods to be gone", || Ok(plane.list(&collection(&probe))?.is_empty()))?;
        }
        for path in supplies::COLLECTIONS {
            plane.delete_now(path)?;
        }
        for class in plane.list("/apis/scheduling.k8s.io/v1/priorityclasses")? {
            let is_fixture = self.fixtures.iter().any(|fixture| name(fixture) == name(&class));
            if !is_fixture && !name(&class).starts_with("system-") {
                plane.delete(&location(&class))?;
            }
        }
        Ok(())
    }
}
