//! Disks and claims that two pods cannot use at once.

use serde_json::{Value, json};

use super::nominees::nominate;
use super::storage::{Bound, claim, mount};
use crate::objects::Edit;
use crate::oracle::NAMESPACE;
use crate::oracle::dice::Dice;
use crate::oracle::scenario::{APPS, Scenario, terminate};

/// Disks named in the pod itself.
pub(super) fn inline(s: &mut Scenario, d: &Dice) {
    let kinds = ["gcePersistentDisk", "awsElasticBlockStore", "iscsi", "rbd", "rbd"];
    let kind = d.pick(&kinds);
    for node in s.node_names() {
        for _ in 0..d.pick(&[1, 1, 2]) {
            let disk = disk(d, if d.chance(90) { kind } else { d.pick(&kinds) });
            s.run(d, &node)["spec"]["volumes"].push(disk);
        }
    }
    s.spec()["volumes"].push(disk(d, kind));
}

fn disk(d: &Dice, kind: &str) -> Value {
    let id = if d.chance(90) { "shared" } else { "other" };
    let source = match kind {
        "gcePersistentDisk" => json!({"pdName": id}),
        "awsElasticBlockStore" => json!({"volumeID": format!("vol-{id}")}),
        "iscsi" => json!({
            "iqn": format!("iqn.2026-01.com.example:{id}"),
            "targetPortal": d.pick(&["192.0.2.1:3260", "192.0.2.2:3260"]),
            "lun": d.between(0, 1),
        }),
        _ => json!({
            "image": id,
            "pool": if d.chance(85) { "rbd" } else { "cold" },
            "monitors": d.sample(&["192.0.2.1", "192.0.2.2", "192.0.2.3"], d.between(1, 2)),
        }),
    };
    json!({"name": "disk", kind: source.with(json!({"readOnly": d.chance(50)}))})
}

/// ReadWriteOncePod claims, and pods that use them or only seem to.
pub(super) fn exclusive(s: &mut Scenario, d: &Dice) {
    let nodes = s.node_names();
    for name in ["single", "only"].into_iter().take(d.pick(&[1, 1, 2])) {
        let mode = if d.chance(90) { "ReadWriteOncePod" } else { "ReadWriteOnce" };
        Bound::new(name).access(mode).add_to(s);
        mount(&mut s.target, name);
        for _ in 0..d.pick(&[0, 1, 1, 1, 1, 2]) {
            let user = s.run_app(d, &d.pick(&nodes), NAMESPACE, d.pick(&APPS));
            mount(user, name);
            match d.between(1, 8) {
                1 => user["status"]["phase"] = json!("Succeeded"),
                2 => terminate(user),
                _ => {}
            }
        }
        if d.chance(50) {
            let namesake = claim(name, "fast", "10Gi");
            s.others.push(namesake.with(json!({"metadata": {"namespace": "infra"}})));
            mount(s.run_app(d, &d.pick(&nodes), "infra", d.pick(&APPS)), name);
        }
        if d.chance(15) {
            mount(nominate(s, d, &d.pick(&nodes)), name);
        }
    }
}
