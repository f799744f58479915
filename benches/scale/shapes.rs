//! Dumps of clusters whose analysis could grow faster than they do. Each node runs ten pods.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::{self, Edit, HOST, ZONE, container, item, requirement};

#[derive(Clone, Copy, PartialEq)]
pub enum Dump {
    /// Half full, with a budget for each Deployment.
    Plain,
    /// The same, with each Deployment spread over the zones.
    Spread,
    /// Full. For every two nodes, a Pending pod of higher priority and a size of its own.
    Preempt,
    /// Full. For each node, an identical pod of higher priority that is nominated to it.
    Nominated,
    /// Eight local volumes on each node. For every two nodes, a Pending pod whose claim is too large for them.
    Volumes,
    /// Full. For each node, five Jobs with one Pending pod each.
    Jobs,
}

fn pod_spec(cpu: &str) -> Value {
    json!({"containers": [container("app", &[("cpu", cpu), ("memory", "256Mi")])]})
}

fn owned_by(owner: &Value) -> Value {
    let reference = json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": objects::name(owner), "controller": true});
    json!({"metadata": {"ownerReferences": [reference]}})
}

fn pending(name: &str, spec: Value) -> Value {
    item("v1", "Pod", "batch", name).with(json!({"spec": spec, "status": {"phase": "Pending"}}))
}

fn workload(kind: &str, namespace: &str, app: &str, replicas: usize, spec: &Value) -> Value {
    let template = json!({"metadata": {"labels": {"app": app}}, "spec": spec});
    item("apps/v1", kind, namespace, app).with(json!({
        "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": app}}, "template": template},
        "status": {"replicas": replicas},
    }))
}

/// A Deployment with a replica for each node, of which no two share one.
pub fn write_manifest(path: &Path, nodes: usize) -> Result<()> {
    let term = json!({"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": "new"}}});
    let apart = json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}});
    let mut manifest =
        workload("Deployment", "team-0", "new", nodes, &pod_spec("100m").with(apart));
    manifest["status"].take();
    Ok(std::fs::write(path, manifest.to_string())?)
}

impl Dump {
    pub fn write(self, path: &Path, nodes: usize) -> Result<()> {
        let mut file = BufWriter::new(File::create(path)?);
        let mut put = |object: Value| writeln!(file, "{object}");
        for index in 0..nodes {
            let node = objects::node(&format!("node-{index}"), "16", "64Gi");
            put(node.with(json!({"metadata": {"labels": {ZONE: format!("zone-{}", index % 3)}}})))?;
        }
        let replicas = if self == Self::Spread { 9 } else { 10 };
        for index in 0..nodes * 10 / replicas {
            self.app(index, replicas, nodes).into_iter().try_for_each(&mut put)?;
        }
        (0..nodes).flat_map(|index| self.extras(index)).try_for_each(put)?;
        Ok(file.flush()?)
    }

    fn app(self, index: usize, replicas: usize, nodes: usize) -> Vec<Value> {
        let (app, namespace) = (format!("app-{index}"), format!("team-{}", index % 20));
        let selector = json!({"matchLabels": {"app": app}});
        let is_full = matches!(self, Self::Preempt | Self::Nominated | Self::Jobs);
        let mut spec = pod_spec(if is_full { "1500m" } else { "800m" });
        if self == Self::Spread {
            spec["topologySpreadConstraints"] = json!([{"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}]);
        }
        let deployment = workload("Deployment", &namespace, &app, replicas, &spec);
        let set =
            workload("ReplicaSet", &namespace, &app, replicas, &spec).with(owned_by(&deployment));
        let budget = item("policy/v1", "PodDisruptionBudget", &namespace, &app).with(json!({
            "spec": {"maxUnavailable": 1, "selector": selector},
            "status": {"disruptionsAllowed": 1, "currentHealthy": replicas, "desiredHealthy": replicas - 1},
        }));
        let pods = (0..replicas).map(|serial| {
            let node = format!("node-{}", (index * replicas + serial) % nodes);
            item("v1", "Pod", &namespace, &format!("{app}-{serial}")).with(owned_by(&set)).with(json!({
                "metadata": {"labels": {"app": app}},
                "spec": spec.clone().with(json!({"nodeName": node})),
                "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
            }))
        });
        pods.chain([deployment, set.clone(), budget]).collect()
    }

    /// What the shape has for the node of this index.
    fn extras(self, index: usize) -> Vec<Value> {
        let (name, is_even) = (format!("waiting-{index}"), index.is_multiple_of(2));
        let important = |cpu: &str| pending(&name, pod_spec(cpu).with(json!({"priority": 100})));
        match self {
            Self::Preempt if is_even => vec![important(&format!("{}m", 2000 + index / 2))],
            Self::Nominated => vec![
                important("2")
                    .with(json!({"status": {"nominatedNodeName": format!("node-{index}")}})),
            ],
            Self::Volumes => volumes(index, is_even.then_some(&name)),
            Self::Jobs => {
                let spec = pod_spec("2").with(json!({"restartPolicy": "Never"}));
                let each = (0..5).flat_map(|serial| {
                    let name = format!("{name}-{serial}");
                    let job = item("batch/v1", "Job", "batch", &name).with(
                        json!({"spec": {"template": {"spec": spec}}, "status": {"active": 1}}),
                    );
                    [pending(&name, spec.clone()).with(owned_by(&job)), job]
                });
                each.collect()
            }
            _ => Vec::new(),
        }
    }
}

fn volumes(index: usize, waiting: Option<&String>) -> Vec<Value> {
    let shared = json!({"spec": {"storageClassName": "local", "accessModes": ["ReadWriteOnce"]}});
    let here = json!({"matchExpressions": [requirement(HOST, "In", &[&format!("node-{index}")])]});
    let disks = (0..8).map(|disk| {
        item("v1", "PersistentVolume", "", &format!("disk-{index}-{disk}")).with(shared.clone()).with(json!({
            "spec": {"capacity": {"storage": "100Gi"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [here]}}},
            "status": {"phase": "Available"},
        }))
    });
    let class = (index == 0).then(|| {
        let fields = json!({"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"});
        item("storage.k8s.io/v1", "StorageClass", "", "local").with(fields)
    });
    let waiting = waiting.into_iter().flat_map(|name| {
        let size = json!({"spec": {"resources": {"requests": {"storage": "200Gi"}}}});
        let volumes =
            json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]});
        [
            item("v1", "PersistentVolumeClaim", "batch", name).with(shared.clone()).with(size),
            pending(name, pod_spec("100m").with(volumes)),
        ]
    });
    disks.chain(class).chain(waiting).collect()
}
