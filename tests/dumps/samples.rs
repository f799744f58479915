//! A dump for each plugin, and a folder in which to run the plugin on it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use unstuck_harness::objects::{Edit, item};
use unstuck_harness::robolaunch::{CLOUD_INSTANCE, ROBOTS, TARGET_ROBOT, owned_by};

use crate::run::{Ran, Run, each, in_repository, plugin_folder};

/// Stands for a credential.
pub const CANARY: &str = "canary7f3a";
/// The pod of the step that failed in [`build`].
pub const FAILED_POD: &str = "nav-compile-x7k2p";

pub struct Sample {
    pub plugin: &'static str,
    /// The command that reports on the dump, with something stuck.
    pub command: &'static str,
    pub objects: Vec<Value>,
    folder: TempDir,
}

pub fn all() -> Vec<Sample> {
    vec![incident(), fleet(), build(), hosts()]
}

pub fn incident() -> Sample {
    Sample::new("why-pending", "", example("why-pending/jenkins-deadlock.yaml"))
}

pub fn fleet() -> Sample {
    Sample::new("rebalance", "plan", example("rebalance/fleet.yaml"))
}

pub fn hosts() -> Sample {
    Sample::new("bmo-status", "", example("bmo-status/user-data-secret-missing.yaml"))
}

/// The operator has run a step, which failed, and a step of another instance.
pub fn build() -> Sample {
    let object = |api_version, kind, name: &str| {
        let metadata =
            json!({"uid": format!("uid-{name}"), "creationTimestamp": "2026-08-23T12:00:00Z"});
        item(api_version, kind, "robots", name).with(json!({"metadata": metadata}))
    };
    let step = |name, instance| json!({"name": name, "workspace": "ws", "instances": [instance], "command": "make"});
    let manager = object(ROBOTS, "BuildManager", "nav").with(json!({
        "metadata": {"labels": {TARGET_ROBOT: "rover"}},
        "spec": {"steps": [step("compile", "cloud-1"), step("flash", "arm-1")]},
        "status": {"active": true, "phase": "Failed"},
    }));
    let job = |step: &str, end| {
        let container = json!({"name": step, "command": ["/bin/bash", "-c", "cd ws && make"]});
        object("batch/v1", "Job", &format!("nav-{step}")).with(owned_by(&manager)).with(json!({
            "spec": {"template": {"spec": {"containers": [container]}}},
            "status": {"conditions": [{"type": end, "status": "True", "reason": "BackoffLimitExceeded"}]},
        }))
    };
    let (failed, stray) = (job("compile", "Failed"), job("flash", "Complete"));
    let pod = object("v1", "Pod", FAILED_POD)
        .with(owned_by(&failed))
        .with(json!({"spec": failed["spec"]["template"]["spec"], "status": {"phase": "Failed"}}));
    let robot = object(ROBOTS, "Robot", "rover")
        .with(json!({"metadata": {"labels": {CLOUD_INSTANCE: "cloud-1"}}}));
    let scripts = object("v1", "ConfigMap", "nav-scripts").with(owned_by(&manager));
    Sample::new("buildmgr", "status", vec![manager, robot, scripts, failed, stray, pod])
}

fn example(name: &str) -> Vec<Value> {
    let text = fs::read_to_string(in_repository("examples").join(name)).expect("it is there");
    let documents = text.split("\n---\n").map(serde_yaml::from_str::<Value>);
    let objects = documents.map(|document| document.expect("it is YAML")).flat_map(|document| {
        if document["kind"] == "List" {
            each(&document["items"]).cloned().collect()
        } else {
            vec![document]
        }
    });
    objects.collect()
}

/// As `kubectl get` prints it, with the list's kind after the items.
pub fn list(objects: &[Value]) -> Value {
    json!({"apiVersion": "v1", "items": objects, "kind": "List", "metadata": {"resourceVersion": ""}})
}

pub fn yaml(value: &Value) -> String {
    serde_yaml::to_string(value).expect("JSON is YAML")
}

impl Sample {
    pub fn new(plugin: &'static str, command: &'static str, objects: Vec<Value>) -> Self {
        Self { plugin, command, objects, folder: TempDir::new().expect("there is room") }
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    pub fn write(&self, file: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(file);
        fs::create_dir_all(path.parent().expect("it is in a folder")).expect("there is room");
        fs::write(path, contents).expect("there is room");
    }

    /// A program that runs in the folder, with no kubeconfig.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("KUBECONFIG", self.path("none")).current_dir(self.path(""));
        command
    }

    pub fn executable(&self) -> PathBuf {
        plugin_folder().join(format!("kubectl-{}", self.plugin))
    }

    pub fn plugin(&self, args: &str) -> Command {
        let mut command = self.program(self.executable());
        command.args(args.split_whitespace());
        command
    }

    /// The sample's own command, with more arguments.
    pub fn run(&self, args: &str) -> Ran {
        self.plugin(&format!("{} {args}", self.command)).run()
    }

    /// The exit code and the report for a dump.
    pub fn report(&self, from: &str) -> (Option<i32>, Value) {
        let ran = self.run(&format!("-o json --from {from}"));
        (ran.code, ran.json())
    }

    /// The report for the objects as one plain list.
    pub fn reference(&self, flags: &str) -> (Option<i32>, Value) {
        self.write("reference.json", list(&self.objects).to_string());
        let report = self.report(&format!("reference.json {flags}"));
        assert!(each(&report.1["findings"]).next().is_some(), "{report:?}");
        report
    }
}
