//! Node selectors and required node affinity.

use serde_json::{Value, json};

use crate::objects::{ZONE, requirement};
use crate::oracle::rng::Rng;
use crate::oracle::scenario::{Scenario, ZONES, one_of, require};

pub(super) fn labels(s: &mut Scenario, rng: &Rng) {
    if rng.chance(50) {
        s.spec()["nodeSelector"] = rng.pick(&[
            json!({"disk": "ssd"}),
            json!({"pool": "general"}),
            json!({ZONE: "zone-a", "disk": "hdd"}),
        ]);
    }
    if rng.chance(85) {
        let terms: Value = (0..rng.pick(&[1, 1, 2])).map(|_| term(rng)).collect();
        require(&mut s.target, "nodeAffinity", json!({"nodeSelectorTerms": terms}));
    }
}

fn term(rng: &Rng) -> Value {
    if rng.chance(25) {
        json!({"matchFields": [field(rng, 7)]})
    } else if rng.chance(95) {
        json!({"matchExpressions": (0..rng.between(1, 3)).map(|_| expression(rng)).collect::<Value>()})
    } else {
        json!({})
    }
}

/// A requirement on the name of a node with an index up to `last`.
fn field(rng: &Rng, last: usize) -> Value {
    let node = format!("node-{}", rng.between(0, last));
    requirement("metadata.name", rng.pick(&["In", "In", "In", "NotIn"]), &[&node])
}

fn expression(rng: &Rng) -> Value {
    rng.pick(&[
        one_of("disk", &[rng.pick(&["ssd", "SSD", "nvme"])]),
        one_of(ZONE, &rng.sample(&ZONES, 2)),
        requirement("pool", "NotIn", &["spot"]),
        requirement("pool", rng.pick(&["Exists", "DoesNotExist"]), &[]),
        requirement("generation", rng.pick(&["Gt", "Lt"]), &[rng.pick(&["4", "5"])]),
    ])
}

/// Terms on the node's name, which narrow the nodes before any filter runs, or contradict.
pub(super) fn fields(s: &mut Scenario, rng: &Rng) {
    let last = s.nodes.len();
    let term = |_| {
        let fields: Value = (0..rng.pick(&[1, 1, 2, 2, 3])).map(|_| field(rng, last)).collect();
        match rng.between(1, 12) {
            1 => json!({"matchExpressions": [expression(rng)]}),
            2..=4 => json!({"matchFields": fields, "matchExpressions": [expression(rng)]}),
            _ => json!({"matchFields": fields}),
        }
    };
    let terms: Value = (0..rng.pick(&[1, 1, 2, 3])).map(term).collect();
    require(&mut s.target, "nodeAffinity", json!({"nodeSelectorTerms": terms}));
    for node in s.nodes.iter_mut().filter(|_| rng.chance(20)) {
        node["spec"]["unschedulable"] = json!(true);
    }
}
