//! The API server's own record of who wrote what.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};

use crate::process::Sandbox;
use crate::{ControlPlane, wait_for};

const LOG: &str = "audit.log";
const WRITES: [&str; 5] = ["create", "update", "patch", "delete", "deletecollection"];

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
    let karmada =
        ["apps", "work", "cluster"].map(|own| json!({"group": format!("{own}.karmada.io")}));
    let rules = json!([
        {"level": "RequestResponse", "verbs": ["update"], "resources": [karmada[0]]},
        {"level": "Metadata", "verbs": WRITES},
        {"level": "Metadata", "resources": karmada, "omitStages": ["RequestReceived"]},
    ]);
    let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules});
    let policy = sandbox.write("audit-policy.json", policy.to_string())?;
    Ok([
        format!("--audit-policy-file={}", policy.display()),
        format!("--audit-log-path={}", sandbox.path().join(LOG).display()),
    ])
}

/// The events whose JSON holds a text. Every write has two, as it begins and as it ends. A read has
/// the second, if it is of one of Karmada's kinds.
fn events(plane: &ControlPlane, text: &str) -> Result<Vec<Value>> {
    let log = fs::read_to_string(plane.folder().join(LOG))?;
    let lines = log.lines().filter(|line| line.contains(text));
    Ok(lines.filter_map(|line| serde_json::from_str(line).ok()).collect())
}

/// The record of each answered request whose JSON holds a text, and that is a write or is for one
/// of Karmada's kinds. That of an update to a rebalancer has the `responseObject`.
pub fn requests(plane: &ControlPlane, text: &str) -> Result<Vec<Value>> {
    let mut all = events(plane, text)?;
    all.retain(|event| event["stage"] != "RequestReceived");
    Ok(all)
}

/// The writes to a namespace by clients whose user agent holds `agent`, in order.
pub fn writes(plane: &ControlPlane, namespace: &str, agent: &str) -> Result<Vec<Write>> {
    // A client can have its answer before the server has logged it.
    wait_for("the audit log to catch up", || {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (begun, ended): (Vec<_>, Vec<_>) = events(plane, agent)?
            .into_iter()
            .filter(|event| WRITES.iter().any(|verb| event["verb"] == *verb))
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
