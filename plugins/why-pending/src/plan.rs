//! What applying a remedy would write. The analysis makes plans, and only `act` carries them out.

use serde_json::{Value, json};
use unstuck_common::{Name, objects::Object, output::shell, source::Handle};

use crate::kinds::PriorityClass;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// That of its remedy.
    pub id: String,
    /// In order. With none, the remedy is beyond what kubectl can do.
    pub steps: Vec<Step>,
    /// Whether `--fix --yes` may choose it.
    pub is_automatic: bool,
    /// Why the API server would refuse it.
    pub refusal: Option<String>,
    /// The strategic merge patch that makes it last, and its target.
    pub for_git: Option<(Handle, Value)>,
    /// What to add to a pod template that no workload holds, and where.
    pub for_workers: Option<String>,
    /// The workload that replaces the pod, with the uids of its pods that have a node already.
    pub replaced_by: Option<(Handle, Vec<Name>)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    CreateClass(Class),
    /// Strategic merge patches. A toleration on a pod cannot be taken back.
    Patch {
        object: Handle,
        patch: Value,
        undo: Option<Value>,
    },
    /// Deletes a Pending pod that has no controller, and creates it again with a change.
    Recreate {
        pod: Handle,
        change: json_patch::Patch,
    },
    Evict(Handle),
}

impl Step {
    pub fn object(&self) -> Handle {
        match self {
            Self::CreateClass(class) => class.handle(),
            Self::Patch { object, .. }
            | Self::Recreate { pod: object, .. }
            | Self::Evict(object) => object.clone(),
        }
    }

    pub fn verb(&self) -> &'static str {
        match self {
            Self::CreateClass(_) => "create",
            Self::Patch { .. } => "patch",
            Self::Recreate { .. } => "delete and create again",
            Self::Evict(_) => "evict",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Class {
    pub name: Name,
    pub value: i32,
    pub preempts: bool,
}

impl Class {
    pub fn policy(&self) -> &'static str {
        if self.preempts { "PreemptLowerPriority" } else { "Never" }
    }

    pub fn handle(&self) -> Handle {
        Handle {
            kind: PriorityClass::KIND,
            namespace: Name::default(),
            name: self.name.clone(),
            uid: Name::default(),
        }
    }

    pub fn manifest(&self) -> Value {
        let kind = PriorityClass::KIND;
        json!({"apiVersion": kind.api_version(), "kind": kind.name, "metadata": {"name": self.name}, "value": self.value, "preemptionPolicy": self.policy()})
    }
}

/// Writes kubectl commands that reach the cluster that was read.
#[derive(Clone, Default)]
pub struct Kubectl {
    pub flags: Vec<String>,
}

impl Kubectl {
    pub fn plain(&self, words: &[&str]) -> String {
        shell::command(
            ["kubectl"]
                .into_iter()
                .chain(self.flags.iter().map(String::as_str))
                .chain(words.iter().copied()),
        )
    }

    pub fn on(&self, verb: &str, object: &Handle, rest: &[&str]) -> String {
        let kind = object.kind.name.to_lowercase();
        let scope: &[&str] = if object.kind.namespaced { &["-n", &object.namespace] } else { &[] };
        // Only a dump can have a name that kubectl would take for a flag.
        let joined = format!("{kind}/{}", object.name);
        let named: &[&str] =
            if object.name.starts_with('-') { &[&joined] } else { &[&kind, &object.name] };
        self.plain(&[&[verb], named, scope, rest].concat())
    }

    pub fn patch(&self, object: &Handle, patch: &Value) -> String {
        match patch["spec"]["unschedulable"].as_bool() {
            Some(cordons) => {
                let kind = if object.name.starts_with('-') { "node/" } else { "" };
                let node = format!("{kind}{}", object.name);
                self.plain(&[if cordons { "cordon" } else { "uncordon" }, &node])
            }
            None => self.on("patch", object, &["-p", &patch.to_string()]),
        }
    }

    pub fn step(&self, step: &Step) -> String {
        match step {
            Step::CreateClass(class) => {
                let (value, policy) = (
                    format!("--value={}", class.value),
                    format!("--preemption-policy={}", class.policy()),
                );
                let flags = [value.as_str(), &policy];
                self.on("create", &class.handle(), &flags[..if class.preempts { 1 } else { 2 }])
            }
            Step::Patch { object, patch, .. } => self.patch(object, patch),
            Step::Recreate { pod, change } => {
                let edit = shell::command([
                    "kubectl",
                    "patch",
                    "--local",
                    "-f",
                    "-",
                    "-o",
                    "json",
                    "--type=json",
                    "-p",
                    &change.to_string(),
                ]);
                format!(
                    "{} | {edit} | {}",
                    self.on("get", pod, &["-o", "json"]),
                    self.plain(&["replace", "--force", "-f", "-"])
                )
            }
            // kubectl has no verb for one eviction.
            Step::Evict(pod) => self.on("delete", pod, &[]),
        }
    }
}
