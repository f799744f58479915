//! One real API server with a little of everything that can be named.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::karmada::{self, objects as fleet};
use unstuck_harness::objects::{self, Edit, item};
use unstuck_harness::{ControlPlane, metal3, robolaunch};

use super::Reply;
use crate::run::{in_repository, plugin_folder};

pub struct Stage {
    pub plane: ControlPlane,
    /// Its contexts are `local`, `shop`, which has that namespace, and `guest`, which has no rights.
    pub kubeconfig: PathBuf,
}

pub static STAGE: LazyLock<Stage> = LazyLock::new(|| Stage::start().expect("the stage is set"));

impl Stage {
    fn start() -> Result<Self> {
        let plane = ControlPlane::builder().scheduler(false).start_shared()?;
        karmada::install(&plane)?;
        metal3::install(&plane)?;
        robolaunch::install(&plane)?;
        for object in cast() {
            plane.create(&object)?;
        }
        let cluster = json!({"server": plane.server(), "certificate-authority": plane.ca_file()});
        let context = |name, user, namespace| json!({"name": name, "context": {"cluster": "real", "user": user, "namespace": namespace}});
        let config = json!({
            "current-context": "local",
            "clusters": [{"name": "real", "cluster": cluster}],
            "users": [
                {"name": "admin", "user": {"token": plane.admin_token()}},
                {"name": "nobody", "user": {"token": plane.limited_token()}},
            ],
            "contexts": [
                context("local", "admin", ""),
                context("shop", "admin", "shop"),
                context("guest", "nobody", ""),
            ],
        });
        let kubeconfig = plane.folder().join("tab.kubeconfig");
        fs::write(&kubeconfig, config.to_string())?;
        Ok(Self { plane, kubeconfig })
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = self.plane.command(program, &[plugin_folder()]);
        command.env("KUBECONFIG", &self.kubeconfig).current_dir(in_repository(""));
        command
    }

    #[track_caller]
    pub fn ask(&self, line: &str) -> Reply {
        Reply::from_command(self.command("kubectl").arg("__complete").args(line.split(' ')))
    }
}

fn cast() -> Vec<Value> {
    let bound = |workload: Value| fleet::binding(&workload, fleet::dynamic(&["a"]), &[("a", 1)]);
    let step =
        |name| json!({"name": name, "workspace": "w", "command": "true", "instances": ["rover"]});
    let record = json!({"version": 1, "members": {"edge": "shop"}, "steps": [step("fetch")]});
    let template = json!({
        "metadata": {"labels": {"app": "web"}},
        "spec": {"containers": [objects::container("app", &[])]},
    });
    vec![
        objects::namespace("shop"),
        objects::namespace("metal"),
        objects::node("node-a", "1", "1Gi")
            .with(json!({"metadata": {"labels": {"topology.kubernetes.io/zone": "east"}}})),
        objects::node("node-b", "1", "1Gi"),
        objects::pod("default", "lonely", &[]),
        objects::pod("shop", "waiting-1", &[]),
        objects::pod("shop", "waiting-2", &[]),
        objects::pod("shop", "working", &[])
            .with(json!({"spec": {"nodeName": "node-a"}, "status": {"phase": "Running"}})),
        item("apps/v1", "Deployment", "shop", "web").with(
            json!({"spec": {"selector": {"matchLabels": {"app": "web"}}, "template": template}}),
        ),
        metal3::objects::host("metal", "alder", "available"),
        metal3::objects::host("shop", "birch", "available"),
        bound(fleet::deployment("shop", "web")),
        bound(fleet::deployment("default", "api")),
        bound(fleet::workload("apps/v1", "StatefulSet", "shop", "db")),
        bound(fleet::workload("rbac.authorization.k8s.io/v1", "ClusterRole", "", "system:reader")),
        fleet::rebalancer("nightly", &[fleet::deployment("shop", "web")], None),
        item(robolaunch::ROBOTS, "BuildManager", "shop", "nav")
            .with(json!({"spec": {"steps": [step("compile"), step("install")]}})),
        // A build that buildmgr runs itself has only this record.
        item("v1", "ConfigMap", "shop", "direct.unstuck").with(json!({
            "metadata": {"labels": {"buildmgr.unstuck.dev/build": "direct"}},
            "data": {"state.json": record.to_string()},
        })),
    ]
}
