//! A shared control plane, and what one scenario sees of it.

use std::fs;
use std::ops::Deref;

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::{self, Edit, item, name};
use unstuck_harness::relay::Relay;
use unstuck_harness::robolaunch::{self, ROBOTS};
use unstuck_harness::worker::{REAL_IMAGE, Worker};
use unstuck_harness::{ControlPlane, audit, wait_until};

use super::tenancy;

pub struct Plane {
    plane: ControlPlane,
    worker: Worker,
}

impl Plane {
    pub fn start(instance: &str) -> Result<Self> {
        let mut plane = ControlPlane::builder().audit().start_shared()?;
        robolaunch::install(&plane)?;
        let controllers = ["job", "garbagecollector", "clusterrole-aggregation"];
        plane.start_controllers(&controllers.map(String::from))?;
        Ok(Self { worker: Worker::start(&plane, tenancy(instance))?, plane })
    }

    pub fn enter(&'static self, namespace: &'static str) -> Result<Cluster> {
        self.plane.create(&objects::namespace(namespace))?;
        fs::create_dir_all(self.worker.scratch(namespace))?;
        let link = Relay::to(&self.plane)?;
        Ok(Cluster { plane: &self.plane, worker: &self.worker, namespace, link })
    }
}

pub struct Cluster {
    pub(super) plane: &'static ControlPlane,
    pub worker: &'static Worker,
    namespace: &'static str,
    /// The plugin's way to the API server.
    pub link: Relay,
}

impl Deref for Cluster {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        self.plane
    }
}

impl Cluster {
    /// Creates an object in the scenario's namespace.
    pub fn add(&self, object: Value) -> Result<Value> {
        self.create(&object.with(json!({"metadata": {"namespace": self.namespace}})))
    }

    /// A Robot with one bound volume for its workspaces, which holds the workspace `ws`.
    pub fn add_robot(&self, robot: &str, instance: &str) -> Result<Value> {
        let (claim, volume) = (format!("{robot}-workspace"), format!("{}-{robot}", self.namespace));
        let (size, modes) = (json!({"storage": "1Gi"}), ["ReadWriteOnce"]);
        self.create(&item("v1", "PersistentVolume", "", &volume).with(
            json!({"spec": {"capacity": size, "accessModes": modes, "hostPath": {"path": "/unused"}}}),
        ))?;
        self.add(item("v1", "PersistentVolumeClaim", "", &claim).with(json!({
            "metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
            "spec": {"accessModes": modes, "resources": {"requests": size}, "volumeName": volume},
        })))?;
        fs::create_dir_all(self.worker.claim(self.namespace, &claim).join("ws"))?;
        let kept = json!({"path": "/robot/workspaces", "status": {"reference": {"name": claim}}});
        self.add(item(ROBOTS, "Robot", "", robot).with(json!({
            "metadata": {"labels": tenancy(instance)},
            "spec": {
                "robot": {"rmwImplementation": "rmw_test"},
                "workspaceManagerTemplate": {"workspacesPath": "/robot/workspaces"},
                "additionalConfigs": {"FLEET": {"configType": "Env", "value": "north yard"}},
            },
            "status": {"image": REAL_IMAGE, "uid": 1000, "persistentDirs": [kept],
                "workspaceManagerStatus": {"status": {"phase": "Ready"}}},
        })))
    }

    pub fn job_path(&self, job: &str) -> String {
        format!("/apis/batch/v1/namespaces/{}/jobs/{job}", self.namespace)
    }

    /// The names of the objects of a kind, in one line.
    pub fn names(&self, api_version: &str, kind: &str) -> String {
        let all = robolaunch::all(self, api_version, kind, self.namespace).expect("a list");
        all.iter().map(name).collect::<Vec<_>>().join(" ")
    }

    pub fn jobs(&self) -> String {
        self.names("batch/v1", "Job")
    }

    /// The step of each pod so far, in order. One that began beside another has a `+` before it.
    pub fn ran(&self) -> String {
        let starts = self.worker.starts(self.namespace).into_iter().map(|start| {
            let step = start.pod["spec"]["containers"][0]["name"].as_str().unwrap_or_default();
            format!("{}{step}", if start.overlapped { "+" } else { "" })
        });
        starts.collect::<Vec<_>>().join(" ")
    }

    pub fn until_ran(&self, steps: &str) -> Result<()> {
        wait_until(&format!("{steps} to run"), || Ok(self.ran() == steps))
    }

    pub fn until_idle(&self) -> Result<()> {
        let is_idle = || self.worker.starts(self.namespace).iter().all(|start| start.has_ended);
        wait_until("every pod to end", || Ok(is_idle()))
    }

    pub fn until_job_is(&self, job: &str, condition: &str) -> Result<()> {
        wait_until(&format!("{job} to be {condition}"), || {
            let found = self.find(&self.job_path(job))?;
            Ok(found.is_some_and(|job| objects::condition(&job, condition).is_some()))
        })
    }

    /// Lets the steps that run [`GATE`](super::GATE) end.
    pub fn open_gate(&self) -> Result<()> {
        Ok(fs::write(self.worker.scratch(self.namespace).join("open"), "")?)
    }

    /// Every write that the plugin has tried, by the audit log.
    pub fn attempts(&self) -> Vec<audit::Write> {
        audit::writes(self, self.namespace, "kubectl-buildmgr").expect("an audit log")
    }

    /// Those of them that changed a Job.
    pub fn job_writes(&self) -> Vec<String> {
        let done = self.attempts().into_iter().filter(|write| write.took_effect);
        let of_jobs = done.filter(|write| write.resource == "jobs");
        of_jobs.map(|write| format!("{} {}", write.verb, write.name)).collect()
    }
}
