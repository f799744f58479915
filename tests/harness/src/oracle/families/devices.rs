//! Nodes that publish devices, some of them held, and a target with claims for more.

use serde_json::{Value, json};

use crate::objects::{Edit, item, name};
use crate::oracle::NAMESPACE;
use crate::oracle::rng::Rng;
use crate::oracle::scenario::{Scenario, one_of, request};

pub(super) const API: &str = "resource.k8s.io/v1";
pub(super) const GPU: &str = "gpu.example.com";
const NIC: &str = "nic.example.com";
const NUMA: &str = "example.com/numa";

/// `$A` stands for the driver's attributes, and `$C` for its capacities.
const SELECTORS: [&str; 16] = [
    "$A.model == 'large'",
    "$A.model == 'Large'",
    "$A.model != 'large' && $A.index % 2 == 0",
    "['medium', 'large'].exists(it, it == $A.model)",
    "$A.model.endsWith('m') || $A.index > 0",
    "$A.model.substring(0, 1).matches('[lm]')",
    "!$C.memory.isLessThan(quantity('40Gi'))",
    "$C.memory.add(quantity('1Gi')).compareTo(quantity('17Gi')) == 0",
    "$A.firmware.compareTo(semver('2.9.0')) >= 0",
    "$A.firmware.major() == 2 ? $A.firmware.minor() < 10 : true",
    "has($A.ecc) ? $A.ecc : false",
    "$A.?ecc.hasValue()",
    "!('ecc' in $A)",
    "$A.ecc || $A.index >= 0",
    "cel.bind(numa, device.attributes['example.com'].numa, numa == 0)",
    "size(device.capacity['nobody.example.com']) == 0",
];

/// What 1.34 and later do with their default feature gates.
pub(super) fn claims(s: &mut Scenario, rng: &Rng) {
    let is_gpu = format!("device.driver == '{GPU}'");
    s.others.extend([
        class("gpu", &is_gpu),
        class("big-gpu", &format!("{is_gpu} && $C.memory.isGreaterThan(quantity('16Gi'))")),
        class("nic", &format!("device.driver == '{NIC}'")),
    ]);
    let mut held = Vec::new();
    for (index, node) in s.node_names().iter().enumerate() {
        if index > 0 && rng.chance(15) {
            continue;
        }
        let own: Vec<_> = (0..rng.pick(&[1, 2, 2, 4])).map(|index| gpu(rng, index)).collect();
        for device in own.iter().filter(|_| rng.chance(35)) {
            held.push(name(hold(s, rng, node, device)).to_owned());
        }
        publish_gpus(s, rng, node, own);
        if rng.chance(65) {
            let nic = json!({"name": "nic-0", "attributes": {NUMA: {"int": rng.between(0, 1)}}});
            publish(s, NIC, node, vec![nic]);
        }
    }
    if rng.chance(15) {
        let reach = match rng.chance(50) {
            true => json!({"allNodes": true}),
            false => {
                let term = json!({"matchExpressions": [one_of("disk", &["ssd"])]});
                json!({"nodeSelector": {"nodeSelectorTerms": [term]}})
            }
        };
        let spec = &mut publish(s, GPU, "fabric", vec![gpu(rng, 9)])["spec"];
        spec["nodeName"].take();
        spec.merge(reach);
    }
    if !held.is_empty() && rng.chance(15) {
        s.spec()["resourceClaims"] =
            json!([{"name": "joint", "resourceClaimName": rng.pick(&held)}]);
        request(&mut s.target, "cpu", rng.pick(&["100m", "3"]));
        if rng.chance(70) {
            return;
        }
    }
    let mut devices = json!({"requests": [match rng.chance(25) {
        true => json!({"name": "gpu", "firstAvailable": [
            choice(rng).with(json!({"name": "best"})),
            choice(rng).with(json!({"name": "next"})),
        ]}),
        false => json!({"name": "gpu", "exactly": choice(rng)}),
    }]});
    if rng.chance(30) {
        devices["requests"].push(json!({"name": "nic", "exactly": {"deviceClassName": "nic"}}));
    }
    if rng.chance(30) {
        devices["constraints"] = json!([match rng.chance(70) {
            true => json!({"matchAttribute": NUMA}),
            false => json!({"matchAttribute": format!("{GPU}/model"), "requests": ["gpu"]}),
        }]);
    }
    want(s, "wanted", devices);
    if rng.chance(15) {
        want(s, "more", json!({"requests": [{"name": "gpu", "exactly": choice(rng)}]}));
    }
}

/// Now and then the pool lacks a slice, or an older generation is still there.
fn publish_gpus(s: &mut Scenario, rng: &Rng, node: &str, devices: Vec<Value>) {
    publish(s, GPU, node, devices)["spec"]["pool"]["resourceSliceCount"] =
        json!(if rng.chance(10) { 2 } else { 1 });
    if rng.chance(15) {
        publish(s, GPU, node, vec![gpu(rng, 5), gpu(rng, 6)])["spec"]["pool"]["generation"] =
            json!(6);
    }
}

fn choice(rng: &Rng) -> Value {
    let mut choice = json!({"deviceClassName": rng.pick(&["gpu", "gpu", "big-gpu"])});
    match rng.chance(10) {
        true => choice["allocationMode"] = json!("All"),
        false => choice["count"] = json!(rng.pick(&[1, 1, 1, 2, 2, 3])),
    }
    if rng.chance(55) {
        choice["selectors"] = selector(if rng.chance(7) { "$A.ecc" } else { rng.pick(&SELECTORS) });
    }
    choice
}

fn selector(expression: &str) -> Value {
    let expression = expression
        .replace("$A", &format!("device.attributes['{GPU}']"))
        .replace("$C", &format!("device.capacity['{GPU}']"));
    json!([{"cel": {"expression": expression}}])
}

pub(super) fn class(name: &str, expression: &str) -> Value {
    item(API, "DeviceClass", "", name).with(json!({"spec": {"selectors": selector(expression)}}))
}

pub(super) fn gpu(rng: &Rng, index: usize) -> Value {
    let (model, memory) = rng.pick(&[("small", "16Gi"), ("medium", "40Gi"), ("large", "80Gi")]);
    let mut device = json!({
        "name": format!("gpu-{index}"),
        "attributes": {
            "model": {"string": model},
            "index": {"int": index},
            "firmware": {"version": rng.pick(&["1.4.2", "2.9.0", "2.10.0-rc.1"])},
            NUMA: {"int": rng.between(0, 1)},
        },
        "capacity": {"memory": {"value": memory}},
    });
    if rng.chance(50) {
        device["attributes"]["ecc"] = json!({"bool": rng.chance(70)});
    }
    device
}

/// Adds a slice that is the whole pool of a node, and has the node's name.
pub(super) fn publish<'s>(
    s: &'s mut Scenario,
    driver: &str,
    node: &str,
    devices: Vec<Value>,
) -> &'s mut Value {
    let slice = item(API, "ResourceSlice", "", &format!("{node}-slice-{}", s.others.len()));
    s.others.push_mut(slice.with(json!({"spec": {
        "driver": driver,
        "nodeName": node,
        "pool": {"name": node, "generation": 7, "resourceSliceCount": 1},
        "devices": devices,
    }})))
}

/// Gives the target a claim with these `spec.devices`.
pub(super) fn want(s: &mut Scenario, name: &str, devices: Value) {
    s.spec()["resourceClaims"].push(json!({"name": name, "resourceClaimName": name}));
    let claim = item(API, "ResourceClaim", NAMESPACE, name);
    s.others.push(claim.with(json!({"spec": {"devices": devices}})));
}

/// Adds a running pod, and returns the claim through which it has the device.
pub(super) fn hold<'s>(
    s: &'s mut Scenario,
    rng: &Rng,
    node: &str,
    device: &Value,
) -> &'s mut Value {
    let claim = format!("held-{}", s.others.len());
    let pod = s.run_app(rng, node, NAMESPACE, "batch");
    pod["spec"]["resourceClaims"] = json!([{"name": "gpu", "resourceClaimName": claim}]);
    let result = json!({"request": "gpu", "driver": GPU, "pool": node, "device": device["name"]});
    let here = json!({"matchFields": [one_of("metadata.name", &[node])]});
    let claim = item(API, "ResourceClaim", NAMESPACE, &claim).with(json!({
        "metadata": {"finalizers": ["resource.kubernetes.io/delete-protection"]},
        "spec": {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpu"}}]}},
        "status": {
            "allocation": {
                "devices": {"results": [result]},
                "nodeSelector": {"nodeSelectorTerms": [here]},
            },
            "reservedFor": [{"resource": "pods", "name": name(pod)}],
        },
    }));
    s.others.push_mut(claim)
}
