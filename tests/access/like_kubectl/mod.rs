//! The real kubectl and each plugin get the same kubeconfig, and must agree on whether it works.

mod certificates;
mod files;
mod flags;
mod kuberc;
mod oidc;
mod redirects;

use std::fs;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::TempDir;
use unstuck_harness::{ControlPlane, karmada, metal3};

use crate::run::{Ran, Run, plugin_folder};

/// On an empty cluster that they can read, these all exit 0.
const KUBECTL: &str = "get pods";
const PLUGINS: [&str; 4] = ["why-pending", "buildmgr status", "rebalance status", "bmo-status"];

/// An API server with the kinds that the plugins need, and with several serving certificates.
struct Cluster {
    plane: ControlPlane,
    /// The keys and certificates of [`certificates::generate`].
    pki: TempDir,
}

impl Deref for Cluster {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.plane
    }
}

fn cluster() -> &'static Cluster {
    fn start() -> Result<Cluster> {
        let pki = TempDir::new()?;
        let flags = certificates::generate(pki.path())?;
        let builder = ControlPlane::builder().scheduler(false);
        let builder = flags.iter().fold(builder, |builder, flag| builder.apiserver_flag(flag));
        let plane = builder.start_shared()?;
        karmada::install(&plane)?;
        metal3::install(&plane)?;
        // The plane's folder goes when the process ends, and a static is never dropped.
        let kept = TempDir::new_in(plane.folder())?;
        Command::new("cp").arg("-r").arg(pki.path().join(".")).arg(kept.path()).run().exits(0);
        Ok(Cluster { plane, pki: kept })
    }
    static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| start().expect("the cluster starts"));
    &CLUSTER
}

/// A home folder with a kubeconfig, and the flags and variables that every command gets.
struct Login {
    home: TempDir,
    flags: String,
    variables: Vec<(&'static str, String)>,
}

impl Login {
    /// `overrides` replace fields of the cluster. A null removes one.
    fn new(overrides: Value, user: Value) -> Result<Self> {
        let mut server =
            json!({"server": cluster().server(), "certificate-authority": cluster().ca_file()});
        for (field, value) in overrides.as_object().into_iter().flatten() {
            server[field] = value.clone();
        }
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "me", "user": user}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "me"}}],
        });
        Self::with_file(config.to_string())
    }

    fn admin(overrides: Value) -> Result<Self> {
        Self::new(overrides, json!({"token": cluster().admin_token()}))
    }

    fn with_file(kubeconfig: impl AsRef<[u8]>) -> Result<Self> {
        let login = Self { home: TempDir::new()?, flags: String::new(), variables: Vec::new() };
        fs::create_dir(login.path(".kube"))?;
        fs::write(login.kubeconfig(), kubeconfig)?;
        Ok(login)
    }

    fn flags(self, flags: impl Into<String>) -> Self {
        Self { flags: flags.into(), ..self }
    }

    fn variable(mut self, name: &'static str, value: impl ToString) -> Self {
        self.variables.push((name, value.to_string()));
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    fn kubeconfig(&self) -> PathBuf {
        self.path(".kube/config")
    }

    /// `kubectl` with the line and the flags.
    fn command(&self, line: &str) -> Command {
        let mut command = cluster().kubectl_with_plugins(plugin_folder());
        command.env_remove("KUBECONFIG").env("HOME", self.home.path()).current_dir(&self.home);
        command.envs(self.variables.iter().cloned());
        command.args(line.split_whitespace()).args(self.flags.split_whitespace());
        command
    }

    fn run(&self, line: &str) -> Ran {
        self.command(line).run()
    }

    #[track_caller]
    fn works_for_all(&self) {
        self.run(KUBECTL).exits(0);
        self.works_for_plugins();
    }

    #[track_caller]
    fn works_for_plugins(&self) {
        for line in PLUGINS {
            self.run(line).exits(0);
        }
    }

    /// `phrase` is from the plugins' message.
    #[track_caller]
    fn fails_for_all(&self, phrase: &str) {
        self.run(KUBECTL).exits(1);
        self.fails_for_plugins(phrase);
    }

    #[track_caller]
    fn fails_for_plugins(&self, phrase: &str) {
        for line in PLUGINS {
            let ran = self.run(line).exits(1);
            assert!(ran.stderr.contains(phrase), "{line}: no {phrase:?} in {ran:?}");
        }
    }
}

/// A credential plugin's answer with the administrator's token.
fn exec_credential(api_version: &str) -> Value {
    let status = json!({"token": cluster().admin_token()});
    json!({"apiVersion": api_version, "kind": "ExecCredential", "status": status})
}

const EXEC_V1: &str = "client.authentication.k8s.io/v1";

/// A user whose credential plugin is `command`.
fn exec_user(command: &str, args: &[&str]) -> Value {
    json!({"exec": {"apiVersion": EXEC_V1, "command": command, "args": args, "interactiveMode": "Never"}})
}
