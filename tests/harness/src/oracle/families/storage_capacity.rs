//! Delayed claims that need provisioning, where a driver may publish how much room it has.

use serde_json::{Value, json};

use super::storage::{API, DELAYED, DRIVER, SELECTED_NODE, claim, class, csi, mount, pin, volume};
use crate::objects::{Edit, HOST, ZONE, item};
use crate::oracle::dice::Dice;
use crate::oracle::scenario::{Scenario, ZONES, one_of};

const SIZES: [&str; 4] = ["5Gi", "10Gi", "10G", "20Gi"];

pub(super) fn provisioning(s: &mut Scenario, d: &Dice) {
    if d.chance(92) {
        let spec = json!({"spec": {"storageCapacity": d.chance(92)}});
        s.others.push(item(API, "CSIDriver", "", DRIVER).with(spec));
    }
    for name in ["thin", "thick"] {
        let mut class = class(name, DRIVER, DELAYED);
        if d.chance(30) {
            let zones = d.sample(&ZONES, 2).into_iter();
            class["allowedTopologies"] = zones.map(|zone| topology(d, zone)).collect();
        }
        s.others.push(class);
    }
    let nodes = s.node_names();
    for (index, size) in d.sample(&SIZES[..3], d.pick(&[1, 1, 2])).into_iter().enumerate() {
        let name = format!("fresh-{index}");
        let mut claim =
            claim(&name, if index == 0 { "thin" } else { d.pick(&["thin", "thick"]) }, size);
        if d.chance(20) {
            claim["metadata"]["annotations"][SELECTED_NODE] = json!(d.pick(&nodes));
        }
        s.others.push(claim);
        mount(&mut s.target, &name);
    }
    for index in 0..d.between(1, 5) {
        let namespace = d.pick(&["infra", "shop"]);
        let room = item(API, "CSIStorageCapacity", namespace, &format!("room-{index}"));
        s.others.push(room.with(capacity(d, &nodes)));
    }
    if d.chance(20) {
        let mut spare = volume("spare", "thin", "50Gi", csi(DRIVER, "spare"));
        pin(&mut spare, one_of(HOST, &[&d.pick(&nodes)]));
        s.others.push(spare);
    }
}

fn topology(d: &Dice, zone: &str) -> Value {
    let mut all = json!([{"key": ZONE, "values": [zone]}]);
    if d.chance(40) {
        all.push(json!({"key": "disk", "values": ["ssd"]}));
    }
    json!({"matchLabelExpressions": all})
}

fn capacity(d: &Dice, nodes: &[String]) -> Value {
    let topology = match d.between(1, 10) {
        1 => Value::Null,
        2 => json!({}),
        3 | 4 => json!({"matchExpressions": [one_of(ZONE, &d.sample(&ZONES, 2))]}),
        _ => json!({"matchLabels": {HOST: d.pick(nodes)}}),
    };
    json!({
        "storageClassName": d.pick(&["thin", "thin", "thin", "thick"]),
        "nodeTopology": topology,
        "capacity": d.chance(85).then(|| d.pick(&SIZES)),
        "maximumVolumeSize": d.chance(40).then(|| d.pick(&["1Gi", "5Gi", "10G", "20Gi"])),
    })
}
