//! One staged cluster, with its scheduler running.

use std::fs::{self, File};
use std::process::{Command, Output};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::history::{History, Start};
use super::stand_ins::StandIns;
use super::workloads::Story;
use super::{progress, supplies};
use crate::objects::{self, Edit, location, name};
use crate::oracle::NAMESPACE;
use crate::process::Process;
use crate::{ControlPlane, wait_for, wait_until, wait_within};

/// How long a pod waits for the scheduler to notice a change, before it is prompted.
const NOTICE: Duration = Duration::from_secs(5);
/// Each step of a rollout can need one.
const PROMPTS: usize = 4;

pub struct Finish {
    /// Where the subject went, if it is a pod.
    pub node: Option<String>,
    /// Whether the scheduler had to be made to try again.
    pub was_prompted: bool,
}

pub struct Scene<'p> {
    pub plane: &'p ControlPlane,
    /// The pod, the workload or the node that the scene is about.
    pub subject: Value,
    namespace: String,
    stand_ins: StandIns<'p>,
    scheduler: Option<Process>,
    scheduler_flags: Vec<String>,
}

impl<'p> Scene<'p> {
    fn new(
        plane: &'p ControlPlane,
        subject: &Value,
        namespace: &str,
        scheduler_flags: Vec<String>,
    ) -> Result<Self> {
        let stand_ins = StandIns::new(plane)?;
        let scheduler = plane.spawn_scheduler(json!({}), &scheduler_flags)?;
        Ok(Self {
            plane,
            subject: subject.clone(),
            namespace: namespace.into(),
            stand_ins,
            scheduler: Some(scheduler),
            scheduler_flags,
        })
    }

    pub(super) fn of_pod(
        plane: &'p ControlPlane,
        pod: &Value,
        scheduler_flags: Vec<String>,
    ) -> Result<Self> {
        let scene = Self::new(plane, pod, NAMESPACE, scheduler_flags)?;
        wait_until("a verdict", || Ok(progress::is_judged(&plane.refresh(pod)?)))?;
        Ok(scene)
    }

    pub(super) fn of_workload(plane: &'p ControlPlane, story: Story) -> Result<Self> {
        let subject = story.subject();
        for object in story.setting {
            plane.create(&object)?;
        }
        let mut scene = Self::new(plane, &subject, &story.namespace, Vec::new())?;
        scene.stand_ins.binds_claims = story.binds_claims;
        scene.rest()?;
        for object in story.acts {
            match plane.find(&location(&object))? {
                Some(_) => plane.patch(&location(&object), &object)?,
                None => plane.create(&object)?,
            };
            scene.rest()?;
        }
        scene.stand_ins.stops_slowly = story.stops_slowly;
        Ok(scene)
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// Waits until neither the scheduler nor a controller has anything left to do.
    pub fn rest(&self) -> Result<()> {
        let mut last = None;
        wait_until("the cluster to come to rest", || {
            self.stand_ins.tend()?;
            let state = progress::at_rest(self.plane, self.namespace())?;
            Ok(state.is_some() && std::mem::replace(&mut last, state.clone()) == state)
        })
        .with_context(|| self.waiting().unwrap_or_default())
    }

    /// The moment from which [`Self::since`] tells what happened.
    pub fn start(&self) -> Result<Start> {
        Start::now(self.plane)
    }

    /// Waits until the cluster is at rest, and the scheduler's queue is empty.
    pub fn since(&self, start: &Start) -> Result<History> {
        let last = wait_for("the scheduler to have nothing left to do", || {
            let (is_quiet, last) = self.unless_disturbed(|| self.pass_through_queue())?;
            Ok(is_quiet.then_some(last?))
        })?;
        start.until(&last, self.plane)
    }

    /// A pod that fits nowhere. Once it has been refused, so have all that were queued before it.
    fn pass_through_queue(&self) -> Result<Value> {
        let nowhere = json!({"spec": {"nodeSelector": {"no": "node"}}});
        let pod = self.plane.create(&objects::pod("infra", "last", &[]).with(nowhere))?;
        wait_until("a verdict", || Ok(progress::is_judged(&self.plane.refresh(&pod)?)))?;
        self.plane.delete_now(&location(&pod))?;
        Ok(pod)
    }

    /// Also tells whether the cluster was at rest all the while.
    fn unless_disturbed<T>(&self, act: impl FnOnce() -> T) -> Result<(bool, T)> {
        if self.subject["kind"] == "Pod" {
            return Ok((true, act()));
        }
        self.rest()?;
        let before = progress::at_rest(self.plane, self.namespace())?;
        let result = act();
        let after = progress::at_rest(self.plane, self.namespace())?;
        Ok((before.is_some() && before == after, result))
    }

    /// Runs a command that reads the cluster, again if the cluster moved under it.
    pub fn observe<T>(&self, mut read: impl FnMut() -> T) -> Result<T> {
        wait_for("an undisturbed reading", || {
            self.unless_disturbed(|| self.pass_through_queue())?.1?;
            let (is_quiet, reading) = self.unless_disturbed(&mut read)?;
            Ok(is_quiet.then_some(reading))
        })
    }

    /// Runs a command while the stand-ins work, since it may wait for a kubelet. Claims are bound
    /// from when it says that it has applied a remedy.
    pub fn run(&mut self, command: &mut Command) -> Result<Output> {
        let [stdout, stderr] = ["stdout", "stderr"].map(|file| self.plane.folder().join(file));
        let mut child =
            command.stdout(File::create(&stdout)?).stderr(File::create(&stderr)?).spawn()?;
        let status = wait_for("a command to end", || {
            self.stand_ins.binds_claims |= fs::read_to_string(&stderr)?.contains("Applied ");
            self.stand_ins.tend()?;
            Ok(child.try_wait()?)
        });
        let status = status.inspect_err(|_| drop(child.kill().and_then(|()| child.wait())))?;
        Ok(Output { status, stdout: fs::read(stdout)?, stderr: fs::read(stderr)? })
    }

    /// Does the part of a remedy that kubectl cannot: its `newNodes`, `newVolumes` and `newStorage`.
    pub fn supply(&self, remedy: &Value) -> Result<()> {
        supplies::create(self.plane, remedy)
    }

    /// Waits until the pod has a node, or until the workload has rolled out. With `only_on`, it waits
    /// for a DaemonSet's pod on that node alone.
    ///
    /// The scheduler overlooks some changes, and then tries a pod again only after five minutes. A
    /// restart brings that attempt forward.
    pub fn finish(&mut self, only_on: Option<&str>) -> Result<Finish> {
        self.stand_ins.binds_claims = true;
        let mut done = self.done_within(NOTICE, only_on);
        let was_prompted = done.is_err();
        for _ in 0..PROMPTS {
            if done.is_err() {
                self.scheduler = None;
                self.scheduler =
                    Some(self.plane.spawn_scheduler(json!({}), &self.scheduler_flags)?);
                done = self.done_within(3 * NOTICE, only_on);
            }
        }
        let done = done.with_context(|| self.waiting().unwrap_or_default())?;
        Ok(Finish { node: done["spec"]["nodeName"].as_str().map(String::from), was_prompted })
    }

    fn done_within(&self, deadline: Duration, only_on: Option<&str>) -> Result<Value> {
        wait_within(deadline, "the subject to be placed", || {
            self.stand_ins.tend()?;
            let Some(node) = only_on else {
                return Ok(Some(self.plane.refresh(&self.subject)?).filter(progress::is_done));
            };
            let (namespace, app) = (self.namespace(), name(&self.subject));
            let query = format!("labelSelector=app%3D{app}&fieldSelector=spec.nodeName%3D{node}");
            Ok(self.plane.list(&format!("/api/v1/namespaces/{namespace}/pods?{query}"))?.pop())
        })
    }

    /// The pods that have no node.
    pub fn unbound(&self) -> Result<Vec<Value>> {
        self.plane.list("/api/v1/pods?fieldSelector=spec.nodeName%3D")
    }

    /// Where each pod of the namespace is, or why it is nowhere.
    pub fn waiting(&self) -> Result<String> {
        let pods = self.plane.list(&format!("/api/v1/namespaces/{}/pods", self.namespace()))?;
        let line = |pod: &Value| {
            let message = objects::condition(pod, "PodScheduled").and_then(|c| c.get("message"));
            format!("\n    {}: {}", name(pod), message.unwrap_or(&pod["spec"]["nodeName"]))
        };
        Ok(pods.iter().map(line).collect())
    }
}
