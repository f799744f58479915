//! A step's Job: how we make one, and how far one has got.

use std::collections::BTreeMap;
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::{Condition, Handle, Object};
use unstuck_core::{Name, redact};

use super::robot::{self, Access, JobSettings, SETTINGS};
use super::state::{self, Record};
use super::step::{Directory, Step, job_name, scripts_name};
use super::{federation, mutations};
use crate::kinds::{Job, items, without_nulls};

const SCRIPTS: &str = "/etc/custom";

/// The counters mislead between two attempts and after the last, so this goes by conditions.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Running,
    Succeeded,
    /// With the reason.
    Failed(String),
    Stopped,
}

impl Job {
    pub fn progress(&self) -> Progress {
        if self.condition("Complete").is_some() {
            return Progress::Succeeded;
        }
        match self.failure_condition() {
            Some(failure) => Progress::Failed(match failure.reason.as_str() {
                "BackoffLimitExceeded" => "every attempt failed".into(),
                "DeadlineExceeded" => "it ran out of time".into(),
                _ => redact::text(if failure.message.is_empty() {
                    &failure.reason
                } else {
                    &failure.message
                }),
            }),
            None if self.json["spec"]["suspend"] == true => Progress::Stopped,
            None => Progress::Running,
        }
    }

    fn failure_condition(&self) -> Option<Condition> {
        self.condition("Failed").or_else(|| self.condition("FailureTarget"))
    }

    /// The name of its step, given that it is this build's.
    pub fn step(&self, build: &str) -> Name {
        self.name()
            .strip_prefix(build)
            .and_then(|rest| rest.strip_prefix('-'))
            .unwrap_or(self.name())
            .into()
    }

    pub fn container(&self) -> &Value {
        &self.json["spec"]["template"]["spec"]["containers"][0]
    }

    /// What it gives the shell.
    pub fn command(&self) -> &str {
        items(&self.container()["command"]).last().and_then(Value::as_str).unwrap_or_default()
    }

    pub fn runs_script(&self, step: &str) -> bool {
        self.command().ends_with(&format!("/scripts/{step}"))
    }

    pub fn time(&self, field: &str) -> Option<Timestamp> {
        self.json["status"][field].as_str()?.parse().ok()
    }

    pub fn ran_out_of_time(&self) -> bool {
        self.failure_condition().is_some_and(|failure| failure.reason == "DeadlineExceeded")
    }

    /// The claims that its pods mount.
    pub fn claims(&self) -> Vec<Name> {
        claims_in(&self.json)
    }

    /// Which attempt a running Job is at, unless it is the first.
    pub fn attempt(&self) -> Option<String> {
        let failed = self.json["status"]["failed"].as_u64().filter(|failed| *failed > 0)?;
        Some(format!("attempt {}", failed + 1))
    }

    /// Suspending ends its pods. Unlike a deletion, it is not undone by the operator.
    pub fn halt(&self) -> Mutation {
        mutations::compare_and_swap(self, "/spec/suspend", true.into())
    }
}

pub fn claims_in(job: &Value) -> Vec<Name> {
    items(&job["spec"]["template"]["spec"]["volumes"]).filter_map(robot::claim_of).collect()
}

/// Everything that decides what a step does. It is stored in clusters, so it must never change for
/// the same inputs, whatever becomes of the Job that is made from them.
pub fn fingerprint(step: &Step, settings: &JobSettings) -> String {
    digest(&json!([step.directory().ok(), step.runs_script(), step.body(), step.env, settings]))
}

pub fn digest(inputs: &Value) -> String {
    Sha256::digest(inputs.to_string()).iter().take(16).map(|byte| format!("{byte:02x}")).collect()
}

pub struct JobBuilder<'a> {
    pub namespace: &'a Name,
    pub build: &'a Name,
    pub labels: &'a BTreeMap<Name, Name>,
    pub settings: &'a JobSettings,
    /// Every step of the build. Each Job mounts all their scripts, as the operator's do.
    pub steps: &'a [Step],
    pub deadline: Option<Duration>,
}

impl JobBuilder<'_> {
    pub fn job(&self, step: &Step, record: &Record) -> Mutation {
        let mut labels = self.labels.clone();
        labels.remove(federation::MANAGED);
        labels.extend(state::marks(self.build));
        let annotations =
            json!({state::FINGERPRINT: record.fingerprint, state::RUN: record.run.to_string()});
        let spec = json!({
            "backoffLimit": 1,
            // A second attempt must not start beside a first that is still terminating.
            "podReplacementPolicy": "Failed",
            "activeDeadlineSeconds": self.deadline.map(|deadline| deadline.as_secs().max(1)),
            "template": {"metadata": {"labels": state::marks(self.build)}, "spec": self.pod_spec(step)},
        });
        let object = Handle::planned(Job::KIND, self.namespace, &job_name(self.build, &step.name));
        mutations::create(
            object,
            without_nulls(
                &json!({"metadata": {"labels": labels, "annotations": annotations}, "spec": spec}),
            ),
        )
    }

    pub fn pod_spec(&self, step: &Step) -> Value {
        let settings = self.settings;
        let item = |step: &Step| json!({"key": step.name, "path": format!("scripts/{}", step.name), "mode": 0o777});
        let items =
            self.steps.iter().filter(|step| !step.script.is_empty()).map(item).collect_vec();
        let script = (!items.is_empty()).then(|| {
            // An edit may remove another step's script between two attempts of this one.
            let map = json!({"name": scripts_name(self.build), "items": items, "optional": true});
            (json!({"name": "config-volume", "configMap": map}), SCRIPTS.to_owned())
        });
        let volumes = script.iter().chain(&settings.volumes).collect_vec();
        let variable = |name: &str, value: &str| json!({"name": name, "value": value});
        let workspace = match step.directory() {
            Ok(Directory::Workspace(name)) => {
                Some(variable("WORKSPACE", &format!("{}/{name}", settings.workspaces)))
            }
            _ => None,
        };
        let given = [variable("WORKSPACES_PATH", &settings.workspaces)]
            .into_iter()
            .chain(settings.env.iter().map(|(name, value)| variable(name, value)));
        let container = json!({
            "name": step.name,
            "image": settings.image,
            "imagePullPolicy": "IfNotPresent",
            "command": ["/bin/bash", "-c", self.command(step)],
            "env": step.env.iter().cloned().chain(given).chain(workspace).collect_vec(),
            "securityContext": settings.access.security_context,
            "volumeMounts": volumes.iter().map(|(volume, path)| json!({"name": volume["name"], "mountPath": path})).collect_vec(),
        });
        json!({"restartPolicy": "Never", "nodeSelector": settings.node_selector, "containers": [container], "volumes": volumes.iter().map(|(volume, _)| volume).collect_vec()})
    }

    /// A script gets its env from the container, so no value ever passes through the shell.
    fn command(&self, step: &Step) -> String {
        let Access { paths, has_settings, .. } = &self.settings.access;
        let grant = |path: &str| format!("sudo setfacl -R -m u:robolaunch:rwx {}", path_word(path));
        let mut lines = paths.iter().map(|path| grant(path)).collect_vec();
        lines.extend(has_settings.then(|| format!("[ ! -d {SETTINGS} ] || {}", grant(SETTINGS))));
        let directory = match step.directory() {
            Ok(Directory::Path(path)) => path_word(path),
            Ok(Directory::Workspace(name)) => {
                let directory = format!("\"$WORKSPACES_PATH\"/{}", path_word(name));
                lines.extend(
                    (!self.settings.keeps_workspaces()).then(|| format!("mkdir -p {directory}")),
                );
                directory
            }
            Err(_) => ".".into(),
        };
        // With `&&`, only the first line of the step would depend on it.
        lines.push(format!("cd {directory} || exit"));
        lines.push(if step.runs_script() {
            format!("{SCRIPTS}/scripts/{}", step.name)
        } else {
            step.command.clone()
        });
        lines.join("\n")
    }
}

/// A path as one word of the shell. As under the operator, its variables and a leading `~` expand.
fn path_word(path: &str) -> String {
    if path == "~" {
        return path.into();
    }
    if let Some(rest) = path.strip_prefix("~/") {
        return format!("~/{}", path_word(rest));
    }
    if !path.contains('$') {
        return unstuck_core::shell::command([path]);
    }
    format!("\"{}\"", path.replace('\\', "\\\\").replace('"', "\\\"").replace('`', "\\`"))
}
