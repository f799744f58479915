//! How a step differs from what the operator's Job of it runs.

use serde_json::Value;

use super::diff::{self, Diff, Outline};
use crate::kinds::{ConfigMap, Job, items};
use crate::model::step::{Directory, Step};

/// The operator's own variables follow the step's, and this one comes first.
const FIRST_OWN: &str = "WORKSPACES_PATH";

pub(super) fn edits(step: &Step, job: &Job, map: Option<&ConfigMap>) -> Diff {
    // The command is `GRANTS; cd DIRECTORY && BODY`.
    let (lead, body) = job.command().split_once(" && ").unwrap_or(("", job.command()));
    let directory = match step.directory() {
        Ok(Directory::Workspace(name)) => format!("${FIRST_OWN}/{name}"),
        Ok(Directory::Path(path)) => path.into(),
        Err(_) => String::new(),
    };
    let old_directory = lead.strip_prefix("cd ").or(lead.split_once("; cd ").map(|(_, it)| it));
    let script = map.and_then(|map| map.json["data"][step.name.as_str()].as_str());
    let old_body = match (job.runs_script(&step.name), script) {
        (true, Some(script)) => script,
        // With its ConfigMap gone, what a script was cannot be told.
        (true, None) if step.runs_script() => step.body(),
        _ => body,
    };
    let env: Vec<Value> = items(&job.container()["env"]).cloned().collect();
    let own = env.iter().rposition(|variable| variable["name"] == FIRST_OWN);
    diff::of_steps(
        Outline {
            directory: old_directory.unwrap_or(&directory),
            env: &env[..own.unwrap_or(env.len())],
            body: old_body,
        },
        Outline { directory: &directory, env: &step.env, body: step.body() },
    )
}
