//! The WorkloadRebalancer controller, with and without its TTL fault.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde_json::{Value, json};

use super::{Behavior, clock, items, objects, put_status, text};
use crate::Api;
use crate::objects::location;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Controller {
    #[default]
    Fixed,
    /// Looks for `finishTime` in the copy that it read before writing one, and so starts no timer.
    Faulty,
    Absent,
}

/// What follows a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Nothing,
    Retry,
    /// Delete it at this time, or look again then if that is still to come.
    Expire(i64),
}

/// One pass: the status that it leaves, and what follows. `trigger` says whether an entry has a
/// binding, or gives `None` for any other error.
pub fn pass(
    rebalancer: &Value,
    controller: Controller,
    now: i64,
    mut trigger: impl FnMut(&Value) -> Option<bool>,
) -> (Value, Next) {
    let key = |workload: &Value| {
        ["apiVersion", "kind", "namespace", "name"].map(|field| text(&workload[field])).join(" ")
    };
    let old = &rebalancer["status"];
    let mut entries: BTreeMap<_, _> = items(&rebalancer["spec"]["workloads"])
        .iter()
        .map(|workload| (key(workload), json!({"workload": workload})))
        .collect();
    for entry in items(&old["observedWorkloads"]) {
        let key = key(&entry["workload"]);
        if entry["result"] == "Successful" || entries.contains_key(&key) {
            entries.insert(key, entry.clone());
        }
    }
    for entry in entries.values_mut().filter(|entry| entry["result"].is_null()) {
        match trigger(&entry["workload"]) {
            Some(true) => entry["result"] = json!("Successful"),
            Some(false) => {
                entry["result"] = json!("Failed");
                entry["reason"] = json!("ReferencedBindingNotFound");
            }
            None => {}
        }
    }
    let retries = entries.values().any(|entry| entry["result"].is_null());
    let mut status = old.clone();
    status["observedGeneration"] = rebalancer["metadata"]["generation"].clone();
    status["observedWorkloads"] = entries.into_values().collect();
    if retries {
        return (status, Next::Retry);
    }
    if status != *old {
        status["finishTime"] = json!(clock::stamp(now));
    }
    let tested = if controller == Controller::Faulty { old } else { &status };
    let ttl = rebalancer["spec"]["ttlSecondsAfterFinished"].as_i64();
    let expiry = clock::seconds(&tested["finishTime"]).zip(ttl).map(|(at, ttl)| at + ttl.max(0));
    (status, expiry.map_or(Next::Nothing, Next::Expire))
}

/// By uid: the generation of the last pass, and what follows it. Nothing else starts a pass.
#[derive(Default)]
pub(super) struct Queue(HashMap<String, (Value, Next)>);

impl Queue {
    pub(super) fn serve(
        &mut self,
        api: &Api,
        rebalancer: &Value,
        behavior: Behavior,
    ) -> Result<()> {
        let (metadata, now) = (&rebalancer["metadata"], clock::now());
        let uid = text(&metadata["uid"]);
        let is_due = self.0.get(uid).is_none_or(|(generation, next)| match next {
            _ if *generation != metadata["generation"] => true,
            Next::Nothing => false,
            Next::Retry => true,
            Next::Expire(at) => *at <= now,
        });
        if !is_due || behavior.controller == Controller::Absent {
            return Ok(());
        }
        let (status, next) = pass(rebalancer, behavior.controller, now, |workload| {
            let is_allowed = !behavior.bindings_locked;
            is_allowed.then(|| trigger(api, workload, &metadata["creationTimestamp"]).ok())?
        });
        if status != rebalancer["status"] {
            let mut new = rebalancer.clone();
            new["status"] = status;
            put_status(api, &new)?;
        }
        self.0.insert(uid.to_owned(), (metadata["generation"].clone(), next));
        if matches!(next, Next::Expire(at) if at <= now) {
            let same = json!({"preconditions": {"resourceVersion": metadata["resourceVersion"]}});
            api.call("DELETE", &location(rebalancer), Some(&same))?;
        }
        Ok(())
    }
}

fn trigger(api: &Api, workload: &Value, created: &Value) -> Result<bool> {
    let path = location(&objects::binding_of(workload));
    let Some(binding) = api.find(&path)? else { return Ok(false) };
    if text(&binding["spec"]["rescheduleTriggeredAt"]) < text(created) {
        api.patch(&path, &json!({"spec": {"rescheduleTriggeredAt": created}}))?;
    }
    Ok(true)
}
