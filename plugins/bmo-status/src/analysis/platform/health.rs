//! Whether a workload is up, still starting, or down. The last two differ by how long it has lasted.

use std::time::Duration;

use jiff::Timestamp;
use unstuck_core::objects::Condition;

use crate::discovery::App;
use crate::fleet::Fleet;
use crate::kinds::pod::{ContainerStatus, Pod};
use crate::sanitize::sanitize;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HealthState {
    Up,
    Starting,
    Down,
}

pub struct Health {
    pub state: HealthState,
    /// Completes a sentence that begins with the workload.
    pub why: String,
    pub since: Option<Timestamp>,
}

pub fn check(fleet: &Fleet, app: &App, start_up: Duration) -> Health {
    let status = &app.workload.status;
    let metadata = &app.workload.metadata;
    let by_age = |began| {
        if fleet.has_lasted(began, start_up) { HealthState::Down } else { HealthState::Starting }
    };
    let available = Condition::find(&status.conditions, "Available");
    let changed = available.and_then(|condition| condition.last_transition_time);
    if app.workload.spec.replicas == Some(0) {
        let since =
            if available.is_some_and(|condition| !condition.is_true()) { changed } else { None };
        return Health { state: HealthState::Down, why: "is scaled to 0".into(), since };
    }
    let Some(pod) = app.pods.first() else {
        if status.ready_replicas.max(status.available_replicas).max(status.number_ready) > 0 {
            return Health {
                state: HealthState::Up,
                why: "has a Ready pod".into(),
                since: changed,
            };
        }
        let since = changed.or(metadata.created);
        let lack = if app.are_pods_known { "has no pod" } else { "has no Ready pod" };
        return match Condition::find(&status.conditions, "ReplicaFailure").filter(|it| it.is_true())
        {
            Some(failure) => Health {
                state: HealthState::Down,
                why: format!("{lack}: {}", sanitize(&failure.message)),
                since,
            },
            None => Health { state: by_age(since), why: lack.into(), since },
        };
    };
    let since = pod.condition("Ready").and_then(|ready| ready.last_transition_time).or(pod.began());
    let (state, why) = match fault(pod) {
        _ if pod.is_ready() => (HealthState::Up, "is Ready".into()),
        Some(fault) => (HealthState::Down, fault),
        None if pod.metadata.is_terminating() => {
            (by_age(pod.metadata.deletion), "is terminating".into())
        }
        None => {
            let waiting = pod.containers().find(|container| !container.ready);
            let why = waiting
                .map_or("is not Ready".into(), |it| format!("waits for container {}", it.name));
            // A container that has been restarted gets its time again, unless that keeps happening.
            let restarted =
                waiting.filter(|it| it.restart_count > 0).and_then(ContainerStatus::started);
            let is_looping = fleet.has_lasted(since, start_up * 3);
            (if is_looping { HealthState::Down } else { by_age(restarted.or(pod.began())) }, why)
        }
    };
    Health { state, why: format!("has the pod {}, which {why}", pod.metadata.name), since }
}

/// What no amount of waiting will cure.
fn fault(pod: &Pod) -> Option<String> {
    if let Some(refusal) = pod.condition("PodScheduled").filter(|it| it.reason == "Unschedulable") {
        return Some(format!("cannot be scheduled: {}", sanitize(&refusal.message)));
    }
    let failing = pod.containers().filter(|container| !container.ready).find_map(|container| {
        let name = &container.name;
        let state = &container.state;
        // A reboot of the node ends a container too, with another reason.
        let has_crashed = container
            .last_state
            .terminated
            .as_ref()
            .is_some_and(|exit| matches!(&*exit.reason, "Error" | "OOMKilled"));
        let is_passing =
            |reason: &str| matches!(reason, "" | "ContainerCreating" | "PodInitializing");
        let exit = state.terminated.as_ref().or(container.last_state.terminated.as_ref());
        let exit = exit.filter(|exit| exit.exit_code != 0);
        let exit = exit.map(|exit| {
            format!("exit code {} ({})", exit.exit_code, exit.reason).replace(" ()", "")
        });
        match (state.waiting.as_ref().filter(|waiting| !is_passing(&waiting.reason)), exit) {
            (Some(waiting), Some(exit)) => {
                Some(format!("has container {name} in {} after {exit}", waiting.reason))
            }
            (Some(waiting), None) => {
                let said = format!(
                    "has container {name} in {}: {}",
                    waiting.reason,
                    sanitize(&waiting.message)
                );
                Some(said.trim_end_matches(": ").to_owned())
            }
            (None, Some(exit)) if state.terminated.is_some() => {
                Some(format!("lost container {name} with {exit}"))
            }
            _ if container.restart_count > 2 && has_crashed => {
                Some(format!("has restarted container {name} {} times", container.restart_count))
            }
            _ => None,
        }
    });
    failing.or_else(|| (pod.status.phase == "Failed").then(|| "has failed".into()))
}
