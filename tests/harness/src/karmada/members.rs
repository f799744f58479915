//! Member clusters that apply whatever they are given, and in which every replica is ready.

use anyhow::Result;
use serde_json::{Value, json};

use super::{clock, items, put_status, set_condition};
use crate::Api;

pub(super) fn report(api: &Api, binding: &Value) -> Result<()> {
    let targets = items(&binding["spec"]["clusters"]);
    let members = targets.iter().map(|target| {
        let mut member =
            json!({"clusterName": target["name"], "applied": true, "health": "Healthy"});
        if let Some(count) = target["replicas"].as_u64() {
            member["status"] =
                json!({"replicas": count, "readyReplicas": count, "availableReplicas": count});
        }
        member
    });
    let (status, reason) = match targets {
        [] => ("False", "FullyAppliedFailed"),
        _ => ("True", "FullyAppliedSuccess"),
    };
    let mut new = binding.clone();
    new["status"]["aggregatedStatus"] = members.collect();
    let applied =
        json!({"type": "FullyApplied", "status": status, "reason": reason, "message": ""});
    set_condition(&mut new, applied, &clock::stamp(clock::now()));
    if new != *binding {
        put_status(api, &new)?;
    }
    Ok(())
}
