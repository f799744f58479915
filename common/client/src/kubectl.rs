//! The kubectl that runs this plugin.

use std::process::Stdio;
use std::{env, fmt, io};

use serde::Deserialize;
use tokio::process::Command;

use crate::Error;

/// The fields of a version that `--match-server-version` compares.
#[derive(Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Version {
    git_version: String,
    git_commit: String,
    git_tree_state: String,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({:.12}, {})", self.git_version, self.git_commit, self.git_tree_state)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Versions {
    client_version: Version,
}

pub(crate) fn command() -> Command {
    // A recent kubectl tells its plugins where it is.
    let own = env::var_os("KUBECTL_PATH").filter(|path| !path.is_empty());
    let mut command = Command::new(own.unwrap_or("kubectl".into()));
    // The default flags in a kuberc could conflict with ours.
    command.env("KUBECTL_KUBERC", "false").stdin(Stdio::null());
    command
}

pub(crate) fn not_started(purpose: &str, error: &io::Error) -> Error {
    Error::Config(match error.kind() {
        io::ErrorKind::NotFound => format!("{purpose} needs kubectl, which is not on PATH"),
        _ => format!("{purpose} needs kubectl, which did not start: {error}"),
    })
}

pub(crate) async fn version() -> Result<Version, Error> {
    let purpose = "--match-server-version";
    let output = command().args(["version", "--client", "-o=json"]).kill_on_drop(true).output();
    let output = output.await.map_err(|error| not_started(purpose, &error))?;
    let versions: Versions = serde_json::from_slice(&output.stdout).map_err(|_| {
        Error::Config(format!("{purpose} needs kubectl's version, which it did not print"))
    })?;
    Ok(versions.client_version)
}
