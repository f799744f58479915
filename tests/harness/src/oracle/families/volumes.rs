//! The common ways in which a claim keeps a pod off nodes.

use serde_json::json;

use super::storage::{
    Bound, DELAYED, DRIVER, NO_PROVISIONER, claim, class, csi_node, mount, pin, volume,
};
use crate::objects::{Edit, HOST, ZONE};
use crate::oracle::NAMESPACE;
use crate::oracle::rng::Rng;
use crate::oracle::scenario::{APPS, Scenario, ZONES, one_of};

pub(super) fn claims(s: &mut Scenario, rng: &Rng) {
    let zone = json!({"matchLabelExpressions": [{"key": ZONE, "values": [rng.pick(&ZONES)]}]});
    s.others.extend([
        class("fast", DRIVER, "Immediate"),
        class("local", NO_PROVISIONER, DELAYED),
        class("zonal", DRIVER, DELAYED).with(json!({"allowedTopologies": [zone]})),
    ]);
    let common = ["pinned", "labelled", "local", "zonal", "limited"];
    let kinds = [&["missing", "immediate", "exclusive"][..], &common, &common].concat();
    let mut chosen = rng.sample(&kinds, rng.pick(&[1, 1, 2]));
    chosen.dedup();
    for kind in chosen {
        mount(&mut s.target, kind);
        match kind {
            "immediate" => s.others.push(claim(kind, "fast", "10Gi")),
            "zonal" => s.others.push(claim(kind, "zonal", "10Gi")),
            "exclusive" => {
                Bound::new(kind).access("ReadWriteOncePod").add_to(s);
                mount(s.run_app(rng, &rng.pick(&s.node_names()), NAMESPACE, rng.pick(&APPS)), kind);
            }
            "pinned" => {
                let mut bound = Bound::new(kind);
                let host = one_of(HOST, &[rng.pick(&["node-0", "node-1", "node-9"])]);
                pin(&mut bound.volume, rng.pick(&[one_of(ZONE, &[rng.pick(&ZONES)]), host]));
                bound.add_to(s);
            }
            "labelled" => {
                let mut bound = Bound::new(kind);
                let zones = rng.pick(&["zone-a", "zone-b__zone-c", "zone-d"]);
                bound.volume["metadata"]["labels"] = json!({ZONE: zones});
                bound.add_to(s);
            }
            "local" => local(s, rng),
            "limited" => limited(s, rng),
            _ => {}
        }
    }
}

fn local(s: &mut Scenario, rng: &Rng) {
    s.others.push(claim("local", "local", "10Gi"));
    if rng.chance(33) {
        s.others.push(claim("scratch", "local", "10Gi"));
        mount(&mut s.target, "scratch");
    }
    for index in 0..rng.pick(&[0, 2, 5]) {
        let source = json!({"local": {"path": format!("/mnt/{index}")}});
        let size = rng.pick(&["5Gi", "10Gi", "50Gi"]);
        let mut disk = volume(&format!("local-{index}"), "local", size, source);
        pin(&mut disk, one_of(HOST, &[&rng.pick(&s.node_names())]));
        s.others.push(disk);
    }
}

fn limited(s: &mut Scenario, rng: &Rng) {
    Bound::new("limited").add_to(s);
    for node in s.node_names() {
        s.others.push(csi_node(&node, &[(DRIVER, Some(rng.pick(&[1, 1, 2])))]));
        for index in 0..rng.between(1, 2) {
            let name = format!("{node}-{index}");
            Bound::new(&name).add_to(s);
            mount(s.run_app(rng, &node, NAMESPACE, rng.pick(&APPS)), &name);
        }
    }
}
