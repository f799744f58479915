//! Disks and claims that two pods cannot use at once.

use serde_json::{Value, json};

use super::nominees::nominate;
use super::storage::{Bound, claim, mount};
use crate::objects::Edit;
use crate::oracle::NAMESPACE;
use crate::oracle::rng::Rng;
use crate::oracle::scenario::{APPS, Scenario, terminate};

/// Disks named in the pod itself.
pub(super) fn inline(s: &mut Scenario, rng: &Rng) {
    let kinds = ["gcePersistentDisk", "awsElasticBlockStore", "iscsi", "rbd", "rbd"];
    let kind = rng.pick(&kinds);
    for node in s.node_names() {
        for _ in 0..rng.pick(&[1, 1, 2]) {
            let disk = disk(rng, if rng.chance(90) { kind } else { rng.pick(&kinds) });
            s.run(rng, &node)["spec"]["volumes"].push(disk);
        }
    }
    s.spec()["volumes"].push(disk(rng, kind));
}

fn disk(rng: &Rng, kind: &str) -> Value {
    let id = if rng.chance(90) { "shared" } else { "other" };
    let source = match kind {
        "gcePersistentDisk" => json!({"pdName": id}),
        "awsElasticBlockStore" => json!({"volumeID": format!("vol-{id}")}),
        "iscsi" => json!({
            "iqn": format!("iqn.2026-01.com.example:{id}"),
            "targetPortal": rng.pick(&["192.0.2.1:3260", "192.0.2.2:3260"]),
            "lun": rng.between(0, 1),
        }),
        _ => json!({
            "image": id,
            "pool": if rng.chance(85) { "rbd" } else { "cold" },
            "monitors": rng.sample(&["192.0.2.1", "192.0.2.2", "192.0.2.3"], rng.between(1, 2)),
        }),
    };
    json!({"name": "disk", kind: source.with(json!({"readOnly": rng.chance(50)}))})
}

/// ReadWriteOncePod claims, and pods that use them or only seem to.
pub(super) fn exclusive(s: &mut Scenario, rng: &Rng) {
    let nodes = s.node_names();
    for name in ["single", "only"].into_iter().take(rng.pick(&[1, 1, 2])) {
        let mode = if rng.chance(90) { "ReadWriteOncePod" } else { "ReadWriteOnce" };
        Bound::new(name).access(mode).add_to(s);
        mount(&mut s.target, name);
        for _ in 0..rng.pick(&[0, 1, 1, 1, 1, 2]) {
            let user = s.run_app(rng, &rng.pick(&nodes), NAMESPACE, rng.pick(&APPS));
            mount(user, name);
            match rng.between(1, 8) {
                1 => user["status"]["phase"] = json!("Succeeded"),
                2 => terminate(user),
                _ => {}
            }
        }
        if rng.chance(50) {
            let namesake = claim(name, "fast", "10Gi");
            s.others.push(namesake.with(json!({"metadata": {"namespace": "infra"}})));
            mount(s.run_app(rng, &rng.pick(&nodes), "infra", rng.pick(&APPS)), name);
        }
        if rng.chance(15) {
            mount(nominate(s, rng, &rng.pick(&nodes)), name);
        }
    }
}
