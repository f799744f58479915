//! Node selectors and required node affinity.

use serde_json::{Value, json};

use crate::objects::{ZONE, requirement};
use crate::oracle::dice::Dice;
use crate::oracle::scenario::{Scenario, ZONES, one_of, require};

pub(super) fn labels(s: &mut Scenario, d: &Dice) {
    if d.chance(50) {
        s.spec()["nodeSelector"] = d.pick(&[
            json!({"disk": "ssd"}),
            json!({"pool": "general"}),
            json!({ZONE: "zone-a", "disk": "hdd"}),
        ]);
    }
    if d.chance(85) {
        let terms: Value = (0..d.pick(&[1, 1, 2])).map(|_| term(d)).collect();
        require(&mut s.target, "nodeAffinity", json!({"nodeSelectorTerms": terms}));
    }
}

fn term(d: &Dice) -> Value {
    if d.chance(25) {
        json!({"matchFields": [field(d, 7)]})
    } else if d.chance(95) {
        json!({"matchExpressions": (0..d.between(1, 3)).map(|_| expression(d)).collect::<Value>()})
    } else {
        json!({})
    }
}

/// A requirement on the name of a node with an index up to `last`.
fn field(d: &Dice, last: usize) -> Value {
    let node = format!("node-{}", d.between(0, last));
    requirement("metadata.name", d.pick(&["In", "In", "In", "NotIn"]), &[&node])
}

fn expression(d: &Dice) -> Value {
    d.pick(&[
        one_of("disk", &[d.pick(&["ssd", "SSD", "nvme"])]),
        one_of(ZONE, &d.sample(&ZONES, 2)),
        requirement("pool", "NotIn", &["spot"]),
        requirement("pool", d.pick(&["Exists", "DoesNotExist"]), &[]),
        requirement("generation", d.pick(&["Gt", "Lt"]), &[d.pick(&["4", "5"])]),
    ])
}

/// Terms on the node's name, which narrow the nodes before any filter runs, or contradict.
pub(super) fn fields(s: &mut Scenario, d: &Dice) {
    let last = s.nodes.len();
    let term = |_| {
        let fields: Value = (0..d.pick(&[1, 1, 2, 2, 3])).map(|_| field(d, last)).collect();
        match d.between(1, 12) {
            1 => json!({"matchExpressions": [expression(d)]}),
            2..=4 => json!({"matchFields": fields, "matchExpressions": [expression(d)]}),
            _ => json!({"matchFields": fields}),
        }
    };
    let terms: Value = (0..d.pick(&[1, 1, 2, 3])).map(term).collect();
    require(&mut s.target, "nodeAffinity", json!({"nodeSelectorTerms": terms}));
    for node in s.nodes.iter_mut().filter(|_| d.chance(20)) {
        node["spec"]["unschedulable"] = json!(true);
    }
}
