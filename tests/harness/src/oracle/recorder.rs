//! Asks a real scheduler about generated clusters.
//!
//! Each cluster is dumped before any scheduler has seen it, so a dump holds no trace of the answer.
//! A new scheduler then starts and lists everything straight from etcd, which rules out stale
//! caches. A watch on the pod catches its first verdict, whatever later attempts write over it.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::extender::{Extender, REFUSAL};
use super::normalize::normalize;
use super::staging::{self, terminating};
use super::{Case, Expected, families, scores};
use crate::objects::{condition, name};
use crate::{ControlPlane, wait_until};

/// A control plane that is emptied after each case.
pub struct Recorder {
    plane: ControlPlane,
    fixtures: Vec<Value>,
    version: String,
}

impl Recorder {
    pub fn plane(&self) -> &ControlPlane {
        &self.plane
    }

    pub fn start() -> Result<Self> {
        let (plane, fixtures) = staging::start(&[])?;
        let version = plane.get("/version")?["gitVersion"].as_str().map(String::from);
        Ok(Self { version: version.context("the API server has no version")?, plane, fixtures })
    }

    /// Generates one cluster and records the verdict. The same arguments give the same case.
    pub fn record(&mut self, family: &str, seed: u64) -> Result<Case> {
        let name = format!("{family}-{seed}");
        let scenario = families::build(family, seed)?;
        let (flags, is_scored) = (scenario.scheduler_flags(), scenario.is_scored);
        let mut created = Vec::new();
        let outcome =
            staging::stage(&self.plane, scenario, &mut created).and_then(|()| match is_scored {
                true => self.score(&created[0]),
                false => self.schedule(&created, &flags),
            });
        let cleared = staging::clear(&self.plane, &created);
        let expected = outcome.with_context(|| format!("cannot record {name}"))?;
        cleared.with_context(|| format!("cannot clear up after {name}"))?;

        let mut items = [self.fixtures.clone(), created].concat();
        normalize(&mut items);
        let cluster = json!({"apiVersion": "v1", "kind": "List", "items": items});
        Ok(Case { name, scheduler: self.version.clone(), expected, cluster })
    }

    /// With no extender, whose error would end the attempt before the scores.
    fn score(&self, target: &Value) -> Result<Expected> {
        let mut states = self.plane.watch(target)?;
        let scheduler = self.plane.spawn_scheduler(json!({}), &[scores::LOG_FLAG.into()])?;
        let bound = states.next().context("the watch ended")??;
        let node = bound["spec"]["nodeName"].as_str().context("the pod was not bound")?;
        Ok(Expected::Scored { node: node.into(), scores: scores::parse(&scheduler.log())? })
    }

    fn schedule(&self, created: &[Value], flags: &[String]) -> Result<Expected> {
        let target = &created[0];
        let extender = Extender::start(target["metadata"]["uid"].clone())?;
        let mut states = self.plane.watch(target)?;
        let mut scheduler = self.plane.spawn_scheduler(extender.config(), flags)?;
        let first = states.next().context("the watch ended").and_then(|state| state);
        scheduler.check()?;
        let judged = first.context("the scheduler gave no verdict")?;
        let verdict = condition(&judged, "PodScheduled").context("the pod has no verdict")?;
        let message = verdict["message"].as_str().unwrap_or_default().to_owned();

        let heard = extender.take();
        let nominated = judged["status"]["nominatedNodeName"].as_str();
        let expected = match (verdict["reason"].as_str(), heard.candidates.zip(nominated)) {
            (Some("SchedulerError"), _) if message.contains(REFUSAL) => {
                Expected::Fits { feasible_nodes: heard.feasible.into_iter().collect() }
            }
            (Some("Unschedulable"), Some((candidates, node))) => {
                let victims = self.victims(created, &candidates[node])?;
                Expected::Preempts { node: node.to_owned(), victims }
            }
            (Some("Unschedulable"), None) => Expected::Unschedulable { message },
            (Some("SchedulerError"), _)
                if message.contains(r#""DynamicResources" filter plugin"#) =>
            {
                Expected::Unschedulable { message }
            }
            _ => bail!("the scheduler failed: {message}"),
        };
        self.check_nominees(target, &created[1..])?;
        Ok(expected)
    }

    /// Waits until the scheduler has deleted the candidate's pods, and returns their names.
    fn victims(&self, created: &[Value], candidate: &Value) -> Result<Vec<String>> {
        let chosen = candidate["Pods"].as_array().context("the node was no candidate")?;
        let mut names = Vec::new();
        for pod in created.iter().filter(|pod| !terminating(pod)) {
            if chosen.iter().any(|victim| victim["UID"] == pod["metadata"]["uid"]) {
                wait_until("a victim's deletion", || Ok(terminating(&self.plane.refresh(pod)?)))?;
                let namespace = pod["metadata"]["namespace"].as_str().unwrap_or_default();
                names.push(format!("{namespace}/{}", name(pod)));
            }
        }
        names.sort();
        Ok(names)
    }

    /// A nominee that can be attempted before the target must come out of that unchanged.
    fn check_nominees(&self, target: &Value, others: &[Value]) -> Result<()> {
        let priority = |pod: &Value| pod["spec"]["priority"].as_i64();
        let nomination = |pod: &Value| pod["status"].get("nominatedNodeName").cloned();
        for pod in others.iter().filter(|pod| priority(pod) >= priority(target)) {
            if let Some(node) = nomination(pod) {
                let kept = nomination(&self.plane.refresh(pod)?) == Some(node);
                ensure!(kept, "{} lost its nomination", name(pod));
            }
        }
        Ok(())
    }
}
