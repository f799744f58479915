//! Holds what was announced against what happened.

use anyhow::{Result, ensure};
use serde_json::Value;
use unstuck_harness::objects::name;
use unstuck_harness::oracle::History;

use super::text;
use crate::run::each;

/// `impact` is that of a remedy or of a drain.
pub fn check(impact: &Value, history: &History) -> Result<()> {
    for pod in &history.stopped {
        let is_it = |entry: &&Value| {
            entry["name"] == name(pod) && entry["namespace"] == pod["metadata"]["namespace"]
        };
        let entry = each(impact).find(is_it);
        ensure!(entry.is_some(), "{} was stopped unannounced", name(pod));
        let has_data = each(&pod["spec"]["volumes"]).any(|volume| volume["emptyDir"].is_object());
        ensure!(
            entry.is_some_and(|entry| entry["losesData"] == true) || !has_data,
            "{} lost its emptyDir unannounced",
            name(pod)
        );
    }
    for budget in &history.exceeded {
        let announces =
            |it: &Value| it["budget"]["name"] == **budget && it["budget"]["exceeded"] == true;
        ensure!(each(impact).any(announces), "the budget {budget} was exceeded unannounced");
    }
    for (workload, ready) in &history.ready {
        let entries: Vec<_> =
            each(impact).filter(|it| it["workload"]["name"] == **workload).collect();
        let Some(fewest) = entries.iter().filter_map(|it| it["readyAfter"].as_u64()).min() else {
            continue;
        };
        ensure!(ready.fewest as u64 >= fewest, "{workload} fell below {fewest} ready: {ready:?}");
        // A replaced pod's successors are as many as the workload wants, which can be fewer.
        let all_return = entries.iter().all(|it| it["returns"] == "yes" && it["how"] != "replaced");
        ensure!(
            !all_return || ready.after >= ready.before,
            "{workload} did not come back: {ready:?}"
        );
    }
    for job in &history.failed_jobs {
        let announces =
            |it: &Value| it["workload"]["name"] == **job && text(&it["returns"]) != "yes";
        ensure!(each(impact).any(announces), "the Job {job} failed unannounced");
    }
    Ok(())
}

/// Whether work or data was lost for good.
pub fn is_destructive(history: &History) -> bool {
    let is_loss = |pod: &Value| {
        pod["metadata"]["ownerReferences"].is_null()
            || each(&pod["spec"]["volumes"]).any(|volume| volume["emptyDir"].is_object())
    };
    !history.failed_jobs.is_empty() || history.stopped.iter().any(is_loss)
}
