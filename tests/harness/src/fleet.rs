//! Kubelets that work in the background: they start each pod that gets a node, and stop each that
//! is deleted.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::objects::location;
use crate::{Api, kubelet};

const POLL: Duration = Duration::from_millis(100);

/// They work until this is dropped.
pub struct Fleet {
    running: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Fleet {
    pub fn start(api: &Api) -> Self {
        let (api, (stop, stopped)) = (api.clone(), mpsc::channel());
        let thread = thread::spawn(move || {
            let mut started = 0;
            while stopped.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                for pod in api.list("/api/v1/pods").unwrap_or_default() {
                    // A pod can go at any moment, and the next round makes up for a failure.
                    if pod["metadata"]["deletionTimestamp"].is_string() {
                        let same = serde_json::json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}});
                        api.call("DELETE", &location(&pod), Some(&same)).ok();
                    } else if pod["spec"]["nodeName"].is_string()
                        && pod["status"]["phase"] == "Pending"
                    {
                        started += 1;
                        let (since, ip) = (
                            pod["metadata"]["creationTimestamp"].as_str(),
                            format!("198.51.100.{}", started % 250 + 1),
                        );
                        kubelet::run(&api, &pod, since.unwrap_or_default(), &ip).ok();
                    }
                }
            }
        });
        Self { running: Some((stop, thread)) }
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}
