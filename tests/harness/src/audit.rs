//! The API server's own record of who wrote what.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};

use crate::process::Sandbox;
use crate::{ControlPlane, wait_for};

const LOG: &str = "audit.log";

/// One attempt to write.
#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    pub verb: String,
    /// Such as `jobs`.
    pub resource: String,
    pub name: String,
    /// Whether it was accepted, and was no dry run.
    pub took_effect: bool,
}

pub(crate) fn flags(sandbox: &Sandbox) -> Result<[String; 2]> {
    let verbs = ["create", "update", "patch", "delete", "deletecollection"];
    let rules = json!([{"level": "Metadata", "verbs": verbs}]);
    let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules});
    let policy = sandbox.write("audit-policy.json", policy.to_string())?;
    Ok([
        format!("--audit-policy-file={}", policy.display()),
        format!("--audit-log-path={}", sandbox.path().join(LOG).display()),
    ])
}

/// The writes to a namespace by clients whose user agent holds `agent`, in order.
pub fn writes(plane: &ControlPlane, namespace: &str, agent: &str) -> Result<Vec<Write>> {
    // A client can have its answer before the server has logged it.
    wait_for("the audit log to catch up", || {
        let log = fs::read_to_string(plane.folder().join(LOG))?;
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (begun, ended): (Vec<_>, Vec<_>) = log
            .lines()
            .filter(|line| line.contains(agent))
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .filter(|event| event["objectRef"]["namespace"] == namespace)
            .filter(|event| text(&event["userAgent"]).contains(agent))
            .partition(|event| event["stage"] == "RequestReceived");
        let write = |event: &Value| Write {
            verb: text(&event["verb"]),
            resource: text(&event["objectRef"]["resource"]),
            name: text(&event["objectRef"]["name"]),
            took_effect: event["responseStatus"]["code"].as_u64().is_some_and(|code| code < 300)
                && !text(&event["requestURI"]).contains("dryRun"),
        };
        Ok((begun.len() == ended.len()).then(|| ended.iter().map(write).collect()))
    })
}
