//! A folder to run commands in, with a kubeconfig for the contexts `cloud` and `arm`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::TempDir;
use unstuck_harness::ControlPlane;
use unstuck_harness::relay::Relay;

use super::{APPLY, SECRET};
use crate::run::{Ran, plugin_folder};
use crate::running::Running;

pub struct Shell<'a> {
    planes: [&'a ControlPlane; 2],
    folder: TempDir,
}

impl<'a> Shell<'a> {
    /// The first cluster is `cloud`, and the current context.
    pub fn new(namespace: &str, clusters: [(&'a ControlPlane, &Relay); 2]) -> Result<Self> {
        let shell = Self { planes: clusters.map(|(plane, _)| plane), folder: TempDir::new()? };
        let mut config = json!({"apiVersion": "v1", "kind": "Config", "current-context": "cloud"});
        let entries = ["cloud", "arm"].into_iter().zip(clusters).map(|(name, (plane, link))| {
            let cluster = json!({"server": link.url, "certificate-authority": plane.ca_file()});
            let context = json!({"cluster": name, "user": name, "namespace": namespace});
            json!({
                "clusters": {"name": name, "cluster": cluster},
                "users": {"name": name, "user": {"token": plane.admin_token()}},
                "contexts": {"name": name, "context": context},
            })
        });
        let entries: Vec<_> = entries.collect();
        for list in ["clusters", "users", "contexts"] {
            config[list] = entries.iter().map(|entry| entry[list].clone()).collect();
        }
        shell.write("kubeconfig", &config)?;
        Ok(shell)
    }

    /// In the folder that commands run in.
    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    pub fn write(&self, file: &str, contents: &Value) -> Result<()> {
        Ok(fs::write(self.path(file), contents.to_string())?)
    }

    /// Writes `build.json`.
    pub fn describe(&self, build: &Value) -> Result<()> {
        self.write("build.json", build)
    }

    pub fn kubectl(&self, args: &str) -> Command {
        let mut command = self.planes[0].kubectl_with_plugins(plugin_folder());
        command.env("KUBECONFIG", self.path("kubeconfig")).current_dir(self.folder.path());
        command.args(args.split_whitespace());
        command
    }

    pub fn start(&self, args: &str) -> Running {
        let secrets = [SECRET, self.planes[0].admin_token(), self.planes[1].admin_token()];
        Running::start(self.kubectl(&format!("buildmgr {args}")), &secrets)
    }

    pub fn run(&self, args: &str) -> Ran {
        self.start(args).end()
    }

    /// Applies `build.json`, which must succeed, and gives the report.
    #[track_caller]
    pub fn apply(&self, flags: &str) -> Value {
        self.run(&format!("{APPLY} -o json {flags}")).exits(0).json()
    }

    /// Runs a command with `--save`, and checks that the file gives the same report.
    #[track_caller]
    pub fn replayed(&self, args: &str) -> Ran {
        crate::run::run_and_replay(|| self.kubectl(&format!("buildmgr {args}")), "")
    }
}
