//! Affinity and anti-affinity between pods.

use serde_json::{Value, json};

use crate::objects::{Edit, HOST, ZONE, requirement};
use crate::oracle::NAMESPACE;
use crate::oracle::dice::Dice;
use crate::oracle::scenario::{APPS, Scenario, app_selector, one_of, require, terminate};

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

/// Odd selectors for pods and namespaces, on the target's terms and on those of running pods.
pub(super) fn corners(s: &mut Scenario, d: &Dice) {
    let side = d.pick(&["podAffinity", "podAntiAffinity", "existing"]);
    for node in s.node_names() {
        for _ in 0..d.between(1, 2) {
            let pod =
                s.run_app(d, &node, d.pick(&[NAMESPACE, "infra"]), d.pick(&["db", "db", "web"]));
            if side == "existing" {
                require(pod, "podAntiAffinity", json!([odd_term(d, "web")]));
            }
            match d.between(1, 10) {
                1 => terminate(pod),
                2 => pod["metadata"]["labels"] = Value::Null,
                _ => {}
            }
        }
    }
    if side != "existing" {
        let terms = (0..d.pick(&[1, 1, 2])).map(|_| odd_term(d, "db")).collect();
        require(&mut s.target, side, terms);
    }
}

fn odd_term(d: &Dice, app: &str) -> Value {
    let selector = match d.between(1, 10) {
        1 => Value::Null,
        2 | 3 => json!({}),
        4 => json!({"matchExpressions": [requirement("app", "NotIn", &["cache"])]}),
        _ => app_selector(app),
    };
    let teams =
        |operator, values| json!({"matchExpressions": [requirement("team", operator, values)]});
    let scope = match d.between(1, 10) {
        1 | 2 => json!({"namespaceSelector": teams("NotIn", &["retail"])}),
        3 | 4 => json!({"namespaceSelector": teams("NotIn", &["platform"])}),
        5 => json!({"namespaceSelector": teams("DoesNotExist", &[])}),
        6 => json!({"namespaceSelector": teams("Exists", &[])}),
        7 => json!({"namespaceSelector": teams("In", &["nobody"])}),
        8 => json!({"namespaceSelector": teams("In", &["platform"]), "namespaces": [NAMESPACE]}),
        _ => json!({}),
    };
    json!({"topologyKey": d.pick(&[HOST, HOST, HOST, ZONE]), "labelSelector": selector}).with(scope)
}

/// A target that wants to be near its own kind, of which there may be none yet.
pub(super) fn first_of_group(s: &mut Scenario, d: &Dice) {
    for node in s.node_names() {
        if d.chance(35) {
            s.run_app(d, &node, d.pick(&[NAMESPACE, NAMESPACE, NAMESPACE, "infra"]), "web");
        }
    }
    let term = |_| {
        let mut term = json!({"topologyKey": d.pick(&[HOST, ZONE, ZONE, "pool"])});
        term["labelSelector"] = match d.between(1, 10) {
            1 => app_selector("db"),
            2 | 3 => json!({"matchLabels": {"rev": "b"}}),
            _ => app_selector("web"),
        };
        if d.chance(12) {
            term["namespaces"] = json!(["infra"]);
        }
        term
    };
    require(&mut s.target, "podAffinity", (0..d.between(1, 2)).map(term).collect());
}
