//! Kubeconfigs that lead to a control plane by some way of a test's choosing.

use std::fs;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use unstuck_harness::ControlPlane;
use unstuck_harness::objects::Edit;

use crate::run::plugin_folder;

/// Each way is a context's name, the plane, and the URL that leads to it. The first is current,
/// and each has the administrator's token.
pub fn with_contexts(namespace: &str, ways: &[(&str, &ControlPlane, &str)]) -> Value {
    let mut config = json!({"apiVersion": "v1", "kind": "Config", "current-context": ways[0].0});
    for (name, plane, url) in ways {
        let cluster = json!({"server": url, "certificate-authority": plane.ca_file()});
        let context = json!({"cluster": name, "user": name, "namespace": namespace});
        config["clusters"].push(json!({"name": name, "cluster": cluster}));
        config["users"].push(json!({"name": name, "user": {"token": plane.admin_token()}}));
        config["contexts"].push(json!({"name": name, "context": context}));
    }
    config
}

pub fn file(config: &Value) -> Result<NamedTempFile> {
    let file = NamedTempFile::new()?;
    fs::write(&file, config.to_string())?;
    Ok(file)
}

/// A line such as `rebalance plan`, without kubectl, which takes longer to start than most runs.
pub fn direct(plane: &ControlPlane, line: &str) -> Command {
    let mut words = line.split_whitespace();
    let program = plugin_folder().join(format!("kubectl-{}", words.next().unwrap_or_default()));
    let mut command = plane.command(program, &[plugin_folder()]);
    command.args(words);
    command
}
