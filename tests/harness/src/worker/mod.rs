//! A node whose stand-in kubelet takes pods to their end, and serves their logs.
//!
//! Only a pod with the image [`REAL_IMAGE`] has its command run, as a plain process in a temporary
//! folder. Any other is recorded and succeeds, so a manifest from elsewhere never runs here.

mod container;
mod logs;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, thread};

use anyhow::Result;
use serde_json::{Value, json};

use crate::objects::{self, Edit, location, name};
use crate::{Api, ControlPlane, kubelet};

pub const REAL_IMAGE: &str = "example.com/really-runs:1";

/// The Job controller counts its pause between attempts from a pod's end, so this spares the pause.
const LONG_AGO: &str = "2020-01-01T00:00:00Z";

/// One pod that the node has taken on.
#[derive(Clone, Debug)]
pub struct Start {
    pub pod: Value,
    /// Whether another pod of its namespace was running at the time.
    pub overlapped: bool,
    pub has_ended: bool,
}

#[derive(Clone)]
pub struct Worker {
    api: Api,
    folder: PathBuf,
    starts: Arc<Mutex<Vec<Start>>>,
}

impl Worker {
    /// Registers the node `worker`, which works for as long as the plane runs.
    pub fn start(plane: &ControlPlane, labels: Value) -> Result<Self> {
        let folder = plane.folder().join("worker");
        let worker = Self { api: Api::clone(plane), folder, starts: Arc::default() };
        let port = logs::serve(worker.clone())?;
        plane.create(&objects::node("worker", "64", "64Gi").with(json!({
            "metadata": {"labels": labels},
            "status": {
                "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
                "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
            },
        })))?;
        let watcher = worker.clone();
        thread::spawn(move || watcher.watch());
        Ok(worker)
    }

    /// A folder that a namespace's commands know as `$SCRATCH`, to signal to a test and back.
    pub fn scratch(&self, namespace: &str) -> PathBuf {
        self.folder.join(namespace).join("scratch")
    }

    /// The folder behind a PersistentVolumeClaim.
    pub fn claim(&self, namespace: &str, claim: &str) -> PathBuf {
        self.folder.join(namespace).join("claims").join(claim)
    }

    /// A namespace's pods, in the order in which they started.
    pub fn starts(&self, namespace: &str) -> Vec<Start> {
        let all = self.lock();
        all.iter().filter(|start| namespace_of(&start.pod) == namespace).cloned().collect()
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Start>> {
        self.starts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn root(&self, namespace: &str, pod: &str) -> PathBuf {
        self.folder.join(namespace).join("pods").join(pod)
    }

    fn watch(&self) {
        let mut doomed: HashMap<String, Arc<AtomicBool>> = HashMap::new();
        while let Ok(events) = self.api.events("/api/v1/pods") {
            for event in events.filter(|event| event["object"]["spec"]["nodeName"] == "worker") {
                let pod = &event["object"];
                let is_doomed =
                    event["type"] == "DELETED" || pod["metadata"]["deletionTimestamp"].is_string();
                let flag = doomed.entry(pod["metadata"]["uid"].to_string()).or_insert_with(|| {
                    let flag = Arc::new(AtomicBool::new(is_doomed));
                    let (worker, pod, seen) = (self.clone(), pod.clone(), flag.clone());
                    // It fails only if the pod is gone.
                    thread::spawn(move || worker.tend(&pod, &seen));
                    flag
                });
                flag.store(is_doomed, Ordering::SeqCst);
                let has_ended =
                    matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
                if is_doomed && has_ended {
                    let _ = self.api.delete_now(&location(pod));
                }
            }
        }
        doomed.values().for_each(|flag| flag.store(true, Ordering::SeqCst));
    }

    fn tend(&self, pod: &Value, is_doomed: &AtomicBool) -> Result<()> {
        let container = &pod["spec"]["containers"][0];
        let root = self.root(namespace_of(pod), name(pod));
        fs::create_dir_all(&root)?;
        fs::write(root.join("log"), "")?;
        let is_doomed = || is_doomed.load(Ordering::SeqCst);
        let mut code = container::KILLED;
        while !is_doomed() {
            match container::prepare(self, pod, &root) {
                Ok(command) => {
                    kubelet::run(&self.api, pod, LONG_AGO, "10.0.0.1")?;
                    let index = self.note(pod);
                    code = match container["image"] == REAL_IMAGE {
                        true => container::run(command, is_doomed)?,
                        false => 0,
                    };
                    self.lock()[index].has_ended = true;
                    break;
                }
                Err(error) => {
                    let (name, why) = (container::text(&container["name"]), error.to_string());
                    kubelet::hold(&self.api, pod, name, "CreateContainerConfigError", &why)?;
                    thread::sleep(container::POLL * 10);
                }
            }
        }
        fs::write(root.join("ended"), "")?;
        let end = json!({"exitCode": code, "startedAt": LONG_AGO, "finishedAt": LONG_AGO});
        let status = json!({
            "phase": if code == 0 { "Succeeded" } else { "Failed" },
            "conditions": [{"type": "Ready", "status": "False"}],
            "containerStatuses": [{
                "name": container["name"],
                "image": container["image"],
                "state": {"terminated": end},
            }],
        });
        self.api.patch_status(pod, &status).map(drop)
    }

    fn note(&self, pod: &Value) -> usize {
        let mut starts = self.lock();
        let overlapped = starts
            .iter()
            .any(|other| !other.has_ended && namespace_of(&other.pod) == namespace_of(pod));
        starts.push(Start { pod: pod.clone(), overlapped, has_ended: false });
        starts.len() - 1
    }
}

fn namespace_of(pod: &Value) -> &str {
    container::text(&pod["metadata"]["namespace"])
}
