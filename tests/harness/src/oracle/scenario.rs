//! The cluster that a family fills in, and the vocabulary that families share.

use serde_json::{Value, json};

use super::rng::Rng;
use super::{NAMESPACE, TARGET};
use crate::objects::{self, Edit, ZONE, item, name, requirement};

pub(super) const ZONES: [&str; 3] = ["zone-a", "zone-b", "zone-c"];
pub(super) const APPS: [&str; 4] = ["web", "cache", "db", "batch"];

/// In an owner reference, the recorder replaces this with the target's UID.
pub(super) const OWN_UID: &str = "uid-of-the-target";

/// Objects that every scenario shares. A `polite` class has its rank's value and never preempts.
pub(super) fn fixtures() -> Vec<Value> {
    let mut fixtures = Vec::new();
    for (name, team) in [(NAMESPACE, "retail"), ("infra", "platform")] {
        fixtures
            .push(objects::namespace(name).with(json!({"metadata": {"labels": {"team": team}}})));
    }
    for (rank, value) in [("low", 50), ("mid", 500), ("high", 5000)] {
        let class = |name| item("scheduling.k8s.io/v1", "PriorityClass", "", name);
        let polite = format!("polite-{rank}");
        fixtures.push(class(rank).with(json!({"value": value})));
        fixtures.push(class(&polite).with(json!({"value": value, "preemptionPolicy": "Never"})));
    }
    fixtures.push(item("node.k8s.io/v1", "RuntimeClass", "", "sandboxed").with(json!({
        "handler": "sandboxed",
        "overhead": {"podFixed": {"cpu": "250m", "memory": "120Mi"}},
    })));
    fixtures
}

pub(super) struct Scenario {
    pub(super) target: Value,
    pub(super) nodes: Vec<Value>,
    /// Everything that is neither a node nor a pod.
    pub(super) others: Vec<Value>,
    /// Pods that are bound to a node.
    pub(super) pods: Vec<Value>,
    /// Unbound pods besides the target. None may be able to schedule or to preempt.
    pub(super) nominees: Vec<Value>,
    /// Those that the scheduler needs besides its defaults.
    pub(super) feature_gates: Vec<&'static str>,
    /// Whether to record the scores, and not the nodes that pass.
    pub(super) is_scored: bool,
}

impl Scenario {
    /// From two to `most` empty nodes, and a small target that fits them all.
    pub(super) fn new(dice: &Rng, most: usize) -> Self {
        let target = objects::pod(NAMESPACE, TARGET, &[("cpu", "100m"), ("memory", "64Mi")])
            .with(json!({"metadata": {"labels": {"app": "web", "rev": "b"}}}));
        let nodes = (0..dice.between(2, most)).map(|index| node(dice, index)).collect();
        Self {
            target,
            nodes,
            others: Vec::new(),
            pods: Vec::new(),
            nominees: Vec::new(),
            feature_gates: Vec::new(),
            is_scored: false,
        }
    }

    pub(super) fn scheduler_flags(&self) -> Vec<String> {
        self.feature_gates.iter().map(|gate| format!("--feature-gates={gate}=true")).collect()
    }

    /// The target's spec.
    pub(super) fn spec(&mut self) -> &mut Value {
        &mut self.target["spec"]
    }

    pub(super) fn node_names(&self) -> Vec<String> {
        self.nodes.iter().map(|node| name(node).to_owned()).collect()
    }

    /// Adds a small running pod of any app, in any namespace.
    pub(super) fn run(&mut self, dice: &Rng, node: &str) -> &mut Value {
        self.run_app(dice, node, dice.pick(&[NAMESPACE, NAMESPACE, "infra"]), dice.pick(&APPS))
    }

    /// Adds a small running pod. Start times are distinct, so preemption has no ties.
    pub(super) fn run_app(
        &mut self,
        dice: &Rng,
        node: &str,
        namespace: &str,
        app: &str,
    ) -> &mut Value {
        let count = self.pods.len();
        let day = dice.between(1, 20);
        let started = format!("2026-08-{day:02}T{:02}:{:02}:00Z", count / 60, count % 60);
        let pod = objects::pod(namespace, &format!("{app}-{count}"), &[("cpu", "10m")]);
        self.pods.push(pod.with(json!({
            "metadata": {"labels": {"app": app, "rev": dice.pick(&["a", "b"])}},
            "spec": {"nodeName": node},
            "status": {"phase": "Running", "startTime": started},
        })));
        &mut self.pods[count]
    }
}

fn node(dice: &Rng, index: usize) -> Value {
    let (cpu, memory) = (dice.pick(&["2", "3600m", "4"]), dice.pick(&["4Gi", "7901156Ki", "8G"]));
    let mut node = objects::node(&format!("node-{index}"), cpu, memory);
    offer(&mut node, "ephemeral-storage", dice.pick(&["20Gi", "47233297124"]));
    let labels = &mut node["metadata"]["labels"];
    labels["disk"] = json!(dice.pick(&["ssd", "hdd"]));
    labels["generation"] = json!(dice.pick(&["3", "4", "5", "10"]));
    if dice.chance(90) {
        labels[ZONE] = json!(dice.pick(&ZONES));
    }
    if dice.chance(40) {
        labels["pool"] = json!(dice.pick(&["general", "spot"]));
    }
    node
}

/// Sets how much of a resource a node has.
pub(super) fn offer(node: &mut Value, resource: &str, amount: &str) {
    for field in ["capacity", "allocatable"] {
        node["status"][field][resource] = json!(amount);
    }
}

/// Sets a request of a pod's first container.
pub(super) fn request(pod: &mut Value, resource: &str, amount: &str) {
    pod["spec"]["containers"][0]["resources"]["requests"][resource] = json!(amount);
}

/// Sets the required part of `nodeAffinity`, `podAffinity` or `podAntiAffinity`.
pub(super) fn require(pod: &mut Value, kind: &str, required: Value) {
    pod["spec"]["affinity"][kind]["requiredDuringSchedulingIgnoredDuringExecution"] = required;
}

/// Has the recorder delete an object after creating it, in such a way that it stays terminating.
pub(super) fn terminate(object: &mut Value) {
    object["metadata"]["deletionTimestamp"] = json!(true);
    if object["kind"] != "Pod" {
        object["metadata"]["finalizers"] = json!(["example.com/hold"]);
    }
}

pub(super) fn one_of(key: &str, values: &[&str]) -> Value {
    requirement(key, "In", values)
}

/// A label selector for one app.
pub(super) fn app_selector(app: &str) -> Value {
    json!({"matchLabels": {"app": app}})
}
