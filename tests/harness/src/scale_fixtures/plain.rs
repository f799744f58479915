//! The plain shape. Each node has 700m of CPU left, and each Pending pod needs 2020m.

use anyhow::Result;
use serde_json::{Value, json};

use super::model::{Model, Numbers, uid};
use super::{LargeCluster, PODS_PER_NODE, Store};
use crate::ControlPlane;
use crate::objects::{self, Edit, HOST, ZONE, container, item};

pub(super) fn node(images: usize) -> Value {
    let image = |index| {
        let name = format!("example.com/app-{index}@sha256:{index:064x}");
        json!({"names": [name], "sizeBytes": 100_000_000})
    };
    let labels = json!({HOST: "node-qqnod", ZONE: "zone-qqzon", "pool": "pool-qqpol"});
    objects::node("node-qqnod", "16", "64Gi").with(json!({
        "metadata": {"uid": uid(1, "00000", "qqnod"), "labels": labels},
        "status": {"images": (0..images).map(image).collect::<Value>()},
    }))
}

pub(super) fn pod(name: &str, cpu: &str, spec: Value) -> Value {
    let setting = |index| json!({"name": format!("SETTING_{index}"), "value": format!("value-{index}-of-app-qqapp")});
    let main = container("app", &[("cpu", cpu), ("memory", "1Gi")]).with(json!({
        "env": (0..12).map(setting).collect::<Value>(),
        "ports": [{"containerPort": 8080}],
        "readinessProbe": {"httpGet": {"path": "/healthz", "port": 8080}},
        "volumeMounts": [{"name": "config", "mountPath": "/etc/app"}],
    }));
    item("v1", "Pod", "shop", name).with(json!({
        "metadata": {"uid": uid(2, "qqnod", "qqpod"), "labels": {"app": "app-qqapp"}},
        "spec": spec.with(json!({
            "containers": [main, container("proxy", &[("cpu", "20m"), ("memory", "64Mi")])],
            "volumes": [{"name": "config", "configMap": {"name": "app-qqapp"}}],
        })),
    }))
}

pub(super) fn load(crowd: &LargeCluster, plane: &ControlPlane, store: &mut Store) -> Result<()> {
    let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    let running = pod("app-qqnod-qqpod", "490m", json!({"nodeName": "node-qqnod"}));
    let running = Model::new(plane, &running.with(json!({"status": status})))?;
    let machine = Model::new(plane, &node(25))?;
    let spread = json!({
        "topologyKey": ZONE,
        "maxSkew": 1,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": "app-qqapp"}},
    });
    let waiting = |spec| Model::new(plane, &pod("waiting-qqpod", "2", spec));
    let waiting = [
        waiting(json!({"nodeSelector": {"pool": "pool-qqapp"}}))?,
        waiting(json!({"topologySpreadConstraints": [spread]}))?,
    ];

    for node in 0..crowd.nodes {
        machine.copy(Numbers { node, ..Numbers::default() }, store)?;
        for pod in 0..PODS_PER_NODE {
            let app = (node + pod * 7) % 400;
            running.copy(Numbers { node, pod, app, ..Numbers::default() }, store)?;
        }
    }
    (0..crowd.pending).try_for_each(|pod| {
        let numbers = Numbers { node: crowd.nodes, pod, app: pod % 20, ..Numbers::default() };
        waiting[pod % 2].copy(numbers, store)
    })
}
