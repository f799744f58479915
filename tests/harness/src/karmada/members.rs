//! Member clusters that apply whatever they are given, and in which every replica is ready.
//! One that is not ready keeps the status that it last had.

use anyhow::Result;
use serde_json::{Value, json};

use super::{clock, items, put_status, set_condition};
use crate::Api;

pub(super) fn report(
    api: &Api,
    binding: &Value,
    clusters: &[Value],
    overridden: Option<u64>,
) -> Result<()> {
    let targets = items(&binding["spec"]["clusters"]);
    let members = targets.iter().filter_map(|target| {
        let cluster = clusters.iter().find(|it| it["metadata"]["name"] == target["name"]);
        if cluster.is_some_and(|it| it["status"]["conditions"][0]["status"] == "False") {
            let old = items(&binding["status"]["aggregatedStatus"]);
            return old.iter().find(|it| it["clusterName"] == target["name"]).cloned();
        }
        let mut member =
            json!({"clusterName": target["name"], "applied": true, "health": "Healthy"});
        if let Some(count) = overridden.or(target["replicas"].as_u64()) {
            member["status"] =
                json!({"replicas": count, "readyReplicas": count, "availableReplicas": count});
        }
        Some(member)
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
