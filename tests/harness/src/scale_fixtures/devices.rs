//! The shape with devices. Each node has 8, of which one is free, and each Pending pod needs 2.

use anyhow::Result;
use serde_json::{Value, json};

use super::model::{Model, Numbers, uid};
use super::{LargeCluster, PODS_PER_NODE, Store, plain};
use crate::ControlPlane;
use crate::objects::{Edit, item, requirement};

const API: &str = "resource.k8s.io/v1";
const DRIVER: &str = "gpu.example.com";
const DEVICES: usize = 8;

fn slice() -> Value {
    let device = |index: usize| {
        json!({
            "name": format!("gpu-{index:05}"),
            "attributes": {
                "model": {"string": "NVIDIA L40S"},
                "uuid": {"string": format!("GPU-qqnod-{index}")},
                "index": {"int": index},
                "firmware": {"version": "580.65.6"},
            },
            "capacity": {"memory": {"value": "48Gi"}},
        })
    };
    item(API, "ResourceSlice", "", "node-qqnod-gpu").with(json!({
        "metadata": {"uid": uid(3, "00000", "qqnod")},
        "spec": {
            "driver": DRIVER,
            "nodeName": "node-qqnod",
            "pool": {"name": "node-qqnod", "generation": 1, "resourceSliceCount": 1},
            "devices": (0..DEVICES).map(device).collect::<Value>(),
        },
    }))
}

/// A claim, and the part of a pod's spec that names it.
fn claim(name: &str, exactly: Value) -> (Value, Value) {
    let request =
        json!({"name": "gpu", "exactly": exactly.with(json!({"deviceClassName": "gpu"}))});
    let claim = item(API, "ResourceClaim", "shop", name).with(json!({
        "metadata": {"uid": uid(4, "qqnod", "qqpod")},
        "spec": {"devices": {"requests": [request]}},
    }));
    (claim, json!({"resourceClaims": [{"name": "gpu", "resourceClaimName": name}]}))
}

pub(super) fn load(crowd: &LargeCluster, plane: &ControlPlane, store: &mut Store) -> Result<()> {
    let is_gpu = json!({"cel": {"expression": format!("device.driver == '{DRIVER}'")}});
    plane.create(
        &item(API, "DeviceClass", "", "gpu").with(json!({"spec": {"selectors": [is_gpu]}})),
    )?;

    let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    let running = |spec: Value| {
        let pod =
            plain::pod("app-qqnod-qqpod", "400m", spec.with(json!({"nodeName": "node-qqnod"})));
        Model::new(plane, &pod.with(json!({"status": status})))
    };
    let (held, holds) = claim("held-qqnod-qqpod", json!({}));
    let result =
        json!({"request": "gpu", "driver": DRIVER, "pool": "node-qqnod", "device": "gpu-qqpod"});
    let here = json!({"matchFields": [requirement("metadata.name", "In", &["node-qqnod"])]});
    let held = held.with(json!({"status": {
        "allocation": {"devices": {"results": [result]}, "nodeSelector": {"nodeSelectorTerms": [here]}},
        "reservedFor": [{"resource": "pods", "name": "app-qqnod-qqpod", "uid": uid(2, "qqnod", "qqpod")}],
    }}));
    let of_node = [Model::new(plane, &plain::node(25))?, Model::new(plane, &slice())?];
    let with_device = [running(holds)?, Model::new(plane, &held)?];
    let without = [running(json!({}))?];
    for node in 0..crowd.nodes {
        of_node.iter().try_for_each(|it| it.copy(Numbers { node, ..Numbers::default() }, store))?;
        for pod in 0..PODS_PER_NODE {
            let numbers = Numbers { node, pod, app: (node + pod * 7) % 400, ..Numbers::default() };
            let models = if pod < DEVICES - 1 { &with_device[..] } else { &without };
            models.iter().try_for_each(|it| it.copy(numbers, store))?;
        }
    }

    let expression = format!(
        "device.attributes['{DRIVER}'].model in ['NVIDIA L40S', 'model-qqapp'] && \
         device.capacity['{DRIVER}'].memory.compareTo(quantity('40Gi')) >= 0"
    );
    let selectors = json!([{"cel": {"expression": expression}}]);
    let (wanted, wants) = claim("wanted-qqpod", json!({"count": 2, "selectors": selectors}));
    let waiting =
        [Model::new(plane, &wanted)?, Model::new(plane, &plain::pod("waiting-qqpod", "1", wants))?];
    (0..crowd.pending).try_for_each(|pod| {
        let numbers = Numbers { node: crowd.nodes, pod, app: pod % 20, ..Numbers::default() };
        waiting.iter().try_for_each(|it| it.copy(numbers, store))
    })
}
