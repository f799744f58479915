//! Stand-ins for Karmada's scheduler, its WorkloadRebalancer controller and its member clusters.
//!
//! They follow Karmada's documented behaviour and share no code with the plugin. Each namespace
//! has a [`Behavior`] of its own, so that many scenarios can share one API server.

pub mod clock;
pub mod controller;
mod definitions;
mod members;
pub mod objects;
pub mod scheduler;

use std::collections::HashMap;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use crate::Api;

pub use self::{controller::Controller, definitions::install};

pub const BINDINGS: &str = "/apis/work.karmada.io/v1alpha2/resourcebindings";
pub const CLUSTER_BINDINGS: &str = "/apis/work.karmada.io/v1alpha2/clusterresourcebindings";
pub const CLUSTERS: &str = "/apis/cluster.karmada.io/v1alpha1/clusters";
pub const REBALANCERS: &str = "/apis/apps.karmada.io/v1alpha1/workloadrebalancers";

const POLL: Duration = Duration::from_millis(150);

/// How Karmada treats the workloads of one namespace. A rebalancer goes by its first workload.
#[derive(Clone, Copy, Debug, Default)]
pub struct Behavior {
    pub controller: Controller,
    /// The controller cannot write triggers, and retries.
    pub bindings_locked: bool,
    pub scheduler_paused: bool,
    /// The seconds by which the scheduler's clock is ahead of the API server's.
    pub scheduler_skew: i64,
    /// The members keep reporting what they last did.
    pub members_paused: bool,
    /// A pass that moves replicas is followed by another fresh one.
    pub second_pass: bool,
    /// Each member runs this many, as under an OverridePolicy, whatever it is assigned.
    pub overridden_replicas: Option<u64>,
}

type Conducts = HashMap<String, Behavior>;

/// The stand-ins work until this is dropped.
pub struct Karmada {
    conducts: Arc<Mutex<Conducts>>,
    running: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Karmada {
    /// Needs the kinds that [`install`] serves.
    pub fn start(api: &Api) -> Self {
        let (api, (stop, stopped)) = (api.clone(), mpsc::channel());
        let conducts = Arc::<Mutex<Conducts>>::default();
        let shared = Arc::clone(&conducts);
        let thread = thread::spawn(move || {
            let mut queue = controller::Queue::default();
            while stopped.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                // The next round makes up for a failure.
                round(&api, &shared, &mut queue).ok();
            }
        });
        Self { conducts, running: Some((stop, thread)) }
    }

    /// Holds for everything that is written after it returns.
    pub fn change(&self, namespace: &str, change: impl FnOnce(&mut Behavior)) {
        change(locked(&self.conducts).entry(namespace.to_owned()).or_default());
    }
}

impl Drop for Karmada {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}

fn round(api: &Api, conducts: &Mutex<Conducts>, queue: &mut controller::Queue) -> Result<()> {
    let behavior =
        |namespace: &Value| locked(conducts).get(text(namespace)).copied().unwrap_or_default();
    // The rebalancer's kind is missing where a test imitates a release before v1.10.
    for rebalancer in api.list(REBALANCERS).unwrap_or_default() {
        let behavior = behavior(&rebalancer["spec"]["workloads"][0]["namespace"]);
        queue.serve(api, &rebalancer, behavior).ok();
    }
    let bindings = [api.list(BINDINGS)?, api.list(CLUSTER_BINDINGS)?].concat();
    let clusters = api.list(CLUSTERS)?;
    for binding in bindings {
        let behavior = behavior(&binding["metadata"]["namespace"]);
        if !behavior.members_paused {
            members::report(api, &binding, &clusters, behavior.overridden_replicas).ok();
        }
        if !behavior.scheduler_paused {
            scheduler::serve(api, &binding, &clusters, behavior).ok();
        }
    }
    Ok(())
}

fn locked(conducts: &Mutex<Conducts>) -> MutexGuard<'_, Conducts> {
    conducts.lock().unwrap_or_else(PoisonError::into_inner)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Sets a condition. Its time moves only when its status flips.
fn set_condition(binding: &mut Value, mut new: Value, now: &str) {
    let mut all = items(&binding["status"]["conditions"]).to_vec();
    let old = all.iter().position(|old| old["type"] == new["type"]);
    let same = old.map(|index| &all[index]).filter(|old| old["status"] == new["status"]);
    new["lastTransitionTime"] = same.map_or(now.into(), |old| old["lastTransitionTime"].clone());
    match old {
        Some(index) => all[index] = new,
        None => all.push(new),
    }
    binding["status"]["conditions"] = all.into();
}

/// Replaces the status, unless the object has changed since it was read.
fn put_status(api: &Api, object: &Value) -> Result<Value> {
    api.call("PUT", &format!("{}/status", crate::objects::location(object)), Some(object))
}
