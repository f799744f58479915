//! The features of devices that 1.36 turns on, and that 1.34 has behind gates.
//!
//! 1.34 allocates nothing for a class's implicit resource name, and tests the capacity of the wrong
//! device where a pool has several. Neither is generated.

use serde_json::{Value, json};

use super::devices::{GPU, class, gpu, hold, publish, want};
use crate::objects::{Edit, container};
use crate::oracle::rng::Rng;
use crate::oracle::scenario::{Scenario, offer};

const RESOURCE: &str = "example.com/gpu";
const UNHEALTHY: &str = "example.com/unhealthy";

pub(super) fn features(s: &mut Scenario, rng: &Rng) {
    s.others.push(class("gpu", &format!("device.driver == '{GPU}'")));
    rng.pick(&[extended_resource, extended_resource, taints, shared_capacity])(s, rng);
}

fn extended_resource(s: &mut Scenario, rng: &Rng) {
    s.feature_gates.push("DRAExtendedResource");
    s.others[0]["spec"]["extendedResourceName"] = json!(RESOURCE);
    for (index, node) in s.node_names().iter().enumerate() {
        if index > 0 && rng.chance(40) {
            offer(&mut s.nodes[index], RESOURCE, rng.pick(&["0", "1", "2"]));
            continue;
        }
        let own = some_held(s, rng, node);
        publish(s, GPU, node, own);
    }
    let limits = || json!({"resources": {"limits": {RESOURCE: rng.pick(&["1", "1", "2", "3"])}}});
    s.spec()["containers"][0].merge(limits());
    if rng.chance(25) {
        s.spec()["containers"].push(container("second", &[]).with(limits()));
    }
}

fn taints(s: &mut Scenario, rng: &Rng) {
    s.feature_gates.push("DRADeviceTaints");
    for node in s.node_names() {
        let mut own = some_held(s, rng, &node);
        for device in own.iter_mut().filter(|_| rng.chance(75)) {
            let (value, effect) =
                (rng.pick(&["ecc", "heat"]), rng.pick(&["NoSchedule", "NoExecute"]));
            device["taints"] = json!([{"key": UNHEALTHY, "value": value, "effect": effect}]);
        }
        publish(s, GPU, &node, own);
    }
    let tolerations = rng.pick(&[
        json!([]),
        json!([]),
        json!([{"key": UNHEALTHY, "operator": "Exists", "effect": "NoSchedule"}]),
        json!([{"key": UNHEALTHY, "value": "heat"}]),
    ]);
    ask(s, json!({"count": rng.pick(&[1, 1, 2]), "tolerations": tolerations}));
}

fn shared_capacity(s: &mut Scenario, rng: &Rng) {
    s.feature_gates.push("DRAConsumableCapacity");
    for node in s.node_names() {
        let mut device = gpu(rng, 0).with(json!({"allowMultipleAllocations": true}));
        device["capacity"]["memory"]["requestPolicy"] = rng.pick(&[
            Value::Null,
            json!({"default": "8Gi", "validRange": {"min": "8Gi", "step": "8Gi"}}),
            json!({"default": "4Gi", "validValues": ["4Gi", "12Gi"]}),
        ]);
        if rng.chance(70) {
            let share = format!("00000000-0000-4000-9000-{:012}", s.others.len());
            let consumed = json!({"memory": rng.pick(&["8Gi", "16Gi"])});
            hold(s, rng, &node, &device)["status"]["allocation"]["devices"]["results"][0]
                .merge(json!({"shareID": share, "consumedCapacity": consumed}));
        }
        publish(s, GPU, &node, vec![device]);
    }
    let memory = rng.pick(&["3Gi", "9Gi", "25Gi", "33Gi", "65Gi"]);
    let capacity = json!({"capacity": {"requests": {"memory": memory}}});
    ask(s, if rng.chance(85) { capacity } else { json!({}) });
}

/// One or two devices, of which pods on the node may hold some.
fn some_held(s: &mut Scenario, rng: &Rng, node: &str) -> Vec<Value> {
    let own: Vec<_> = (0..rng.between(1, 2)).map(|index| gpu(rng, index)).collect();
    for device in own.iter().filter(|_| rng.chance(30)) {
        hold(s, rng, node, device);
    }
    own
}

fn ask(s: &mut Scenario, more: Value) {
    let exactly = json!({"deviceClassName": "gpu"}).with(more);
    want(s, "wanted", json!({"requests": [{"name": "gpu", "exactly": exactly}]}));
}
