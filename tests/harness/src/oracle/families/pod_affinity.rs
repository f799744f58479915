//! Affinity and anti-affinity between pods.

use serde_json::{Value, json};

use crate::objects::{Edit, HOST, ZONE};
use crate::oracle::dice::Dice;
use crate::oracle::scenario::{APPS, Scenario, app_selector, one_of, require};

pub(super) fn terms(s: &mut Scenario, d: &Dice) {
    for node in s.node_names() {
        for _ in 0..d.between(0, 3) {
            let pod = s.run(d, &node);
            if d.chance(20) {
                require(pod, "podAntiAffinity", json!([term(d, "web")]));
            }
        }
    }
    let terms = |count| (0..count).map(|_| term(d, d.pick(&APPS))).collect();
    if d.chance(60) {
        require(&mut s.target, "podAffinity", terms(d.pick(&[1, 1, 2])));
    }
    if d.chance(70) {
        require(&mut s.target, "podAntiAffinity", terms(d.between(1, 2)));
    }
}

fn term(d: &Dice, app: &str) -> Value {
    let selector =
        d.pick(&[app_selector(app), json!({"matchExpressions": [one_of("app", &[app, "batch"])]})]);
    let scope = match d.between(1, 8) {
        1 => json!({"namespaces": ["infra"]}),
        2 => json!({"namespaceSelector": {}}),
        3 => json!({"namespaceSelector": {"matchLabels": {"team": "platform"}}}),
        4 => json!({"matchLabelKeys": ["rev"]}),
        5 => json!({"mismatchLabelKeys": ["rev"]}),
        _ => json!({}),
    };
    json!({"topologyKey": d.pick(&[HOST, HOST, ZONE]), "labelSelector": selector}).with(scope)
}
