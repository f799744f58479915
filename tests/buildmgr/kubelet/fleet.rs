//! One scenario's namespace on both nodes, each with the Robot `rover` and its volume.

use std::cell::Cell;
use std::fs::{self, Permissions};
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::{self, Edit, item, location};
use unstuck_harness::real_node::{IMAGE, RealNode};
use unstuck_harness::relay::Relay;
use unstuck_harness::robolaunch::{self, ROBOTS};
use unstuck_harness::{wait_for, wait_until};

use crate::buildmgr::lab::{self, ARM, CLOUD, Shell, tenancy};

/// A command that ends when the scenario opens the gate. A shell that is process 1 ignores SIGTERM.
pub const GATE: &str = "trap 'exit 143' TERM; until [ -e open ]; do sleep 0.2; done";

/// A step that adds its name to the file `ran`, and then runs the command.
pub fn step(name: &str, instance: &str, command: &str) -> Value {
    lab::step(name, instance, &format!("echo {name} >>ran\n{command}"))
}

pub struct Fleet<'a> {
    pub cloud: Robot<'a>,
    pub arm: Robot<'a>,
    shell: Shell<'a>,
}

impl<'a> Deref for Fleet<'a> {
    type Target = Shell<'a>;

    fn deref(&self) -> &Shell<'a> {
        &self.shell
    }
}

impl<'a> Fleet<'a> {
    pub fn new(namespace: &'static str, cloud: &'a RealNode, arm: &'a RealNode) -> Result<Self> {
        let (cloud, arm) = (Robot::new(cloud, namespace, CLOUD)?, Robot::new(arm, namespace, ARM)?);
        let shell = Shell::new(namespace, [(cloud.node, &cloud.link), (arm.node, &arm.link)])?;
        Ok(Self { cloud, arm, shell })
    }

    pub fn ran(&self) -> [String; 2] {
        [self.cloud.ran(), self.arm.ran()]
    }

    /// Gives the first JSON report of `status` that has a finding of this code.
    pub fn until_status_has(&self, code: &str) -> Result<Value> {
        wait_for(code, || {
            let report = self.run("status -o json").json();
            Ok(lab::codes(&report).contains(&code).then_some(report))
        })
    }
}

pub struct Robot<'a> {
    pub node: &'a RealNode,
    /// The plugin's way to the API server.
    pub link: Relay,
    namespace: &'static str,
    instance: &'static str,
    /// How many volumes it has had before this one.
    replaced: Cell<usize>,
}

impl<'a> Robot<'a> {
    fn new(node: &'a RealNode, namespace: &'static str, instance: &'static str) -> Result<Self> {
        node.create(&objects::namespace(namespace))?;
        let robot =
            Self { node, link: Relay::to(node)?, namespace, instance, replaced: Cell::new(0) };
        robot.create()?;
        Ok(robot)
    }

    fn volume(&self) -> String {
        format!("{}-{}", self.namespace, self.replaced.get())
    }

    fn workspace(&self) -> PathBuf {
        self.node.folder().join("volumes").join(self.volume()).join("ws")
    }

    fn objects(&self) -> [Value; 2] {
        let storage = json!({"requests": {"storage": "1Gi"}});
        let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": storage, "volumeName": self.volume()});
        [
            item("v1", "PersistentVolumeClaim", self.namespace, "rover-workspace")
                .with(json!({"spec": claim})),
            self.object().with(
                json!({"metadata": {"labels": tenancy(self.instance)}, "status": {"image": IMAGE}}),
            ),
        ]
    }

    fn create(&self) -> Result<()> {
        fs::create_dir_all(self.workspace())?;
        // The node's root is another user out here.
        fs::set_permissions(self.workspace(), Permissions::from_mode(0o777))?;
        self.node.create(&item("v1", "PersistentVolume", "", &self.volume()).with(
            json!({"spec": {
                "capacity": {"storage": "1Gi"},
                "accessModes": ["ReadWriteOnce"],
                "hostPath": {"path": self.workspace().parent()},
            }}),
        ))?;
        let [claim, robot] = self.objects();
        self.node.create(&robot)?;
        let claim = self.node.create(&claim)?;
        wait_until("the claim", || Ok(self.node.refresh(&claim)?["status"]["phase"] == "Bound"))
    }

    /// Deletes the Robot and its claim, and creates both again, with an empty volume.
    pub fn create_again(&self) -> Result<()> {
        for path in self.objects().iter().map(location) {
            self.node.patch(&path, &json!({"metadata": {"finalizers": null}}))?;
            self.node.delete(&path)?;
        }
        self.replaced.set(self.replaced.get() + 1);
        self.create()
    }

    pub fn object(&self) -> Value {
        item(ROBOTS, "Robot", self.namespace, "rover")
    }

    pub fn add(&self, object: Value) -> Result<Value> {
        self.node.create(&object.with(json!({"metadata": {"namespace": self.namespace}})))
    }

    pub fn all(&self, api_version: &str, kind: &str) -> Result<Vec<Value>> {
        robolaunch::all(self.node, api_version, kind, self.namespace)
    }

    /// The steps that have begun on its volume, in order.
    pub fn ran(&self) -> String {
        let text = fs::read_to_string(self.workspace().join("ran")).unwrap_or_default();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub fn until_ran(&self, steps: &str) -> Result<()> {
        wait_until(&format!("{steps} to run"), || Ok(self.ran() == steps))
    }

    pub fn open_gate(&self) -> Result<()> {
        Ok(fs::write(self.workspace().join("open"), "")?)
    }

    /// Waits until each Job has an Event with this reason, and deletes them all, as a TTL would.
    pub fn clean_up_jobs(&self, reason: &str) -> Result<()> {
        wait_until("the Jobs to end", || {
            let events = self.all("v1", "Event")?;
            let has_event = |job: &Value| {
                let mut own = events
                    .iter()
                    .filter(|it| it["involvedObject"]["uid"] == job["metadata"]["uid"]);
                own.any(|event| event["reason"] == reason)
            };
            Ok(self.all("batch/v1", "Job")?.iter().all(has_event))
        })?;
        self.delete_all("batch/v1", "Job")
    }

    pub fn delete_all(&self, api_version: &str, kind: &str) -> Result<()> {
        let all = objects::collection(&item(api_version, kind, self.namespace, ""));
        self.node.delete(&format!("{all}?propagationPolicy=Background")).map(drop)
    }
}
