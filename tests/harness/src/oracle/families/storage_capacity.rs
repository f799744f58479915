//! Delayed claims that need provisioning, where a driver may publish how much room it has.

use serde_json::{Value, json};

use super::storage::{API, DELAYED, DRIVER, SELECTED_NODE, claim, class, csi, mount, pin, volume};
use crate::objects::{Edit, HOST, ZONE, item};
use crate::oracle::rng::Rng;
use crate::oracle::scenario::{Scenario, ZONES, one_of};

const SIZES: [&str; 4] = ["5Gi", "10Gi", "10G", "20Gi"];

pub(super) fn provisioning(s: &mut Scenario, rng: &Rng) {
    if rng.chance(92) {
        let spec = json!({"spec": {"storageCapacity": rng.chance(92)}});
        s.others.push(item(API, "CSIDriver", "", DRIVER).with(spec));
    }
    for name in ["thin", "thick"] {
        let mut class = class(name, DRIVER, DELAYED);
        if rng.chance(30) {
            let zones = rng.sample(&ZONES, 2).into_iter();
            class["allowedTopologies"] = zones.map(|zone| topology(rng, zone)).collect();
        }
        s.others.push(class);
    }
    let nodes = s.node_names();
    for (index, size) in rng.sample(&SIZES[..3], rng.pick(&[1, 1, 2])).into_iter().enumerate() {
        let name = format!("fresh-{index}");
        let mut claim =
            claim(&name, if index == 0 { "thin" } else { rng.pick(&["thin", "thick"]) }, size);
        if rng.chance(20) {
            claim["metadata"]["annotations"][SELECTED_NODE] = json!(rng.pick(&nodes));
        }
        s.others.push(claim);
        mount(&mut s.target, &name);
    }
    for index in 0..rng.between(1, 5) {
        let namespace = rng.pick(&["infra", "shop"]);
        let room = item(API, "CSIStorageCapacity", namespace, &format!("room-{index}"));
        s.others.push(room.with(capacity(rng, &nodes)));
    }
    if rng.chance(20) {
        let mut spare = volume("spare", "thin", "50Gi", csi(DRIVER, "spare"));
        pin(&mut spare, one_of(HOST, &[&rng.pick(&nodes)]));
        s.others.push(spare);
    }
}

fn topology(rng: &Rng, zone: &str) -> Value {
    let mut all = json!([{"key": ZONE, "values": [zone]}]);
    if rng.chance(40) {
        all.push(json!({"key": "disk", "values": ["ssd"]}));
    }
    json!({"matchLabelExpressions": all})
}

fn capacity(rng: &Rng, nodes: &[String]) -> Value {
    let topology = match rng.between(1, 10) {
        1 => Value::Null,
        2 => json!({}),
        3 | 4 => json!({"matchExpressions": [one_of(ZONE, &rng.sample(&ZONES, 2))]}),
        _ => json!({"matchLabels": {HOST: rng.pick(nodes)}}),
    };
    json!({
        "storageClassName": rng.pick(&["thin", "thin", "thin", "thick"]),
        "nodeTopology": topology,
        "capacity": rng.chance(85).then(|| rng.pick(&SIZES)),
        "maximumVolumeSize": rng.chance(40).then(|| rng.pick(&["1Gi", "5Gi", "10G", "20Gi"])),
    })
}
