//! Delayed claims against existing volumes, each of which differs from a match in one respect.

use serde_json::{Value, json};

use super::storage::{
    BETA_CLASS, Bound, DELAYED, DRIVER, NO_PROVISIONER, SELECTED_NODE, claim, class, csi, mount,
    pin, volume,
};
use crate::objects::{Edit, HOST};
use crate::oracle::NAMESPACE;
use crate::oracle::rng::Rng;
use crate::oracle::scenario::{Scenario, one_of, terminate};

pub(super) fn matches(s: &mut Scenario, rng: &Rng) {
    s.others.push(class("static", NO_PROVISIONER, DELAYED));
    s.others.push(class("fast", DRIVER, "Immediate"));
    let nodes = s.node_names();
    let claims = rng.pick(&[1, 1, 2]);
    for (name, size) in [("first", "10Gi"), ("second", "8Gi")].into_iter().take(claims) {
        s.others.push(claim(name, "static", size).with(demand(rng, &nodes)));
        mount(&mut s.target, name);
    }
    // Sizes are distinct: among equal volumes the scheduler takes whichever it meets first.
    let mut sizes = 10..;
    for node in &nodes {
        for size in sizes.by_ref().take(rng.between(claims, claims + 1)) {
            let name = format!("disk-{size}");
            let mut disk = volume(&name, "static", &format!("{size}Gi"), csi(DRIVER, &name));
            disk["metadata"]["labels"]["tier"] = json!(rng.pick(&["gold", "gold", "iron"]));
            pin(&mut disk, one_of(HOST, &[node]));
            vary(&mut disk, rng, size);
            s.others.push(disk);
        }
    }
    if rng.chance(30) {
        let size = rng.pick(&["50Gi", "50Gi", "50Gi", "2Gi"]);
        let mut reserved = volume("reserved", "static", size, csi(DRIVER, "reserved"));
        pin(&mut reserved, one_of(HOST, &[&rng.pick(&nodes)]));
        vary(&mut reserved, rng, 50);
        let uid = rng.chance(20).then_some("uid-of-an-earlier-claim");
        reserved["spec"]["claimRef"] = json!({"namespace": NAMESPACE, "name": "first", "uid": uid});
        s.others.push(reserved);
    }
    if rng.chance(20) {
        let mut bound = Bound::new("data");
        pin(&mut bound.volume, one_of(HOST, &[&rng.pick(&nodes)]));
        bound.add_to(s);
        mount(&mut s.target, "data");
    }
}

/// What a claim asks for beyond its size.
fn demand(rng: &Rng, nodes: &[String]) -> Value {
    match rng.between(1, 12) {
        1 | 2 => json!({"spec": {"selector": {"matchLabels": {"tier": "gold"}}}}),
        3 => json!({"spec": {"volumeMode": "Block"}}),
        4 => json!({"spec": {"accessModes": ["ReadWriteOnce", "ReadOnlyMany"]}}),
        5 => json!({"spec": {"volumeAttributesClassName": "silver"}}),
        6 => json!({
            "metadata": {"annotations": {BETA_CLASS: "static"}},
            "spec": {"storageClassName": null},
        }),
        7 => json!({"metadata": {"annotations": {SELECTED_NODE: rng.pick(nodes)}}}),
        _ => json!({}),
    }
}

fn vary(disk: &mut Value, rng: &Rng, size: usize) {
    let spec = &mut disk["spec"];
    match rng.between(1, 18) {
        1 => spec["capacity"]["storage"] = json!(format!("{}Mi", 9000 + size)),
        2 | 3 => spec["volumeMode"] = json!("Block"),
        4 | 5 => spec["accessModes"] = json!(["ReadWriteOnce", "ReadOnlyMany"]),
        6 => spec["accessModes"] = json!(["ReadWriteMany"]),
        7 => spec["volumeAttributesClassName"] = json!("silver"),
        8 => spec["claimRef"] = json!({"namespace": "infra", "name": "first"}),
        9 => {
            let field = json!({"matchFields": [one_of("metadata.name", &["node-0"])]});
            spec["nodeAffinity"]["required"]["nodeSelectorTerms"] = json!([field]);
        }
        10 => {
            let (field, annotation) = rng.pick(&[("fast", "static"), ("static", "fast")]);
            spec["storageClassName"] = json!(field);
            disk["metadata"]["annotations"][BETA_CLASS] = json!(annotation);
        }
        11 | 12 => disk["status"]["phase"] = json!(rng.pick(&["Released", "Pending"])),
        13 => terminate(disk),
        _ => {}
    }
}
