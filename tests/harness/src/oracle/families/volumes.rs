//! The common ways in which a claim keeps a pod off nodes.

use serde_json::json;

use super::storage::{
    Bound, DELAYED, DRIVER, NO_PROVISIONER, claim, class, csi_node, mount, pin, volume,
};
use crate::objects::{Edit, HOST, ZONE};
use crate::oracle::NAMESPACE;
use crate::oracle::dice::Dice;
use crate::oracle::scenario::{APPS, Scenario, ZONES, one_of};

pub(super) fn claims(s: &mut Scenario, d: &Dice) {
    let zone = json!({"matchLabelExpressions": [{"key": ZONE, "values": [d.pick(&ZONES)]}]});
    s.others.extend([
        class("fast", DRIVER, "Immediate"),
        class("local", NO_PROVISIONER, DELAYED),
        class("zonal", DRIVER, DELAYED).with(json!({"allowedTopologies": [zone]})),
    ]);
    let common = ["pinned", "labelled", "local", "zonal", "limited"];
    let kinds = [&["missing", "immediate", "exclusive"][..], &common, &common].concat();
    let mut chosen = d.sample(&kinds, d.pick(&[1, 1, 2]));
    chosen.dedup();
    for kind in chosen {
        mount(&mut s.target, kind);
        match kind {
            "immediate" => s.others.push(claim(kind, "fast", "10Gi")),
            "zonal" => s.others.push(claim(kind, "zonal", "10Gi")),
            "exclusive" => {
                Bound::new(kind).access("ReadWriteOncePod").add_to(s);
                mount(s.run_app(d, &d.pick(&s.node_names()), NAMESPACE, d.pick(&APPS)), kind);
            }
            "pinned" => {
                let mut bound = Bound::new(kind);
                let host = one_of(HOST, &[d.pick(&["node-0", "node-1", "node-9"])]);
                pin(&mut bound.volume, d.pick(&[one_of(ZONE, &[d.pick(&ZONES)]), host]));
                bound.add_to(s);
            }
            "labelled" => {
                let mut bound = Bound::new(kind);
                let zones = d.pick(&["zone-a", "zone-b__zone-c", "zone-d"]);
                bound.volume["metadata"]["labels"] = json!({ZONE: zones});
                bound.add_to(s);
            }
            "local" => local(s, d),
            "limited" => limited(s, d),
            _ => {}
        }
    }
}

fn local(s: &mut Scenario, d: &Dice) {
    s.others.push(claim("local", "local", "10Gi"));
    if d.chance(33) {
        s.others.push(claim("scratch", "local", "10Gi"));
        mount(&mut s.target, "scratch");
    }
    for index in 0..d.pick(&[0, 2, 5]) {
        let source = json!({"local": {"path": format!("/mnt/{index}")}});
        let size = d.pick(&["5Gi", "10Gi", "50Gi"]);
        let mut disk = volume(&format!("local-{index}"), "local", size, source);
        pin(&mut disk, one_of(HOST, &[&d.pick(&s.node_names())]));
        s.others.push(disk);
    }
}

fn limited(s: &mut Scenario, d: &Dice) {
    Bound::new("limited").add_to(s);
    for node in s.node_names() {
        s.others.push(csi_node(&node, &[(DRIVER, Some(d.pick(&[1, 1, 2])))]));
        for index in 0..d.between(1, 2) {
            let name = format!("{node}-{index}");
            Bound::new(&name).add_to(s);
            mount(s.run_app(d, &node, NAMESPACE, d.pick(&APPS)), &name);
        }
    }
}
