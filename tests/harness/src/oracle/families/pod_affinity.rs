//! Affinity and anti-affinity between pods.

use serde_json::{Value, json};

use crate::objects::{Edit, HOST, ZONE, requirement};
use crate::oracle::NAMESPACE;
use crate::oracle::rng::Rng;
use crate::oracle::scenario::{APPS, Scenario, app_selector, one_of, require, terminate};

pub(super) fn terms(s: &mut Scenario, rng: &Rng) {
    for node in s.node_names() {
        for _ in 0..rng.between(0, 3) {
            let pod = s.run(rng, &node);
            if rng.chance(20) {
                require(pod, "podAntiAffinity", json!([term(rng, "web")]));
            }
        }
    }
    let terms = |count| (0..count).map(|_| term(rng, rng.pick(&APPS))).collect();
    if rng.chance(60) {
        require(&mut s.target, "podAffinity", terms(rng.pick(&[1, 1, 2])));
    }
    if rng.chance(70) {
        require(&mut s.target, "podAntiAffinity", terms(rng.between(1, 2)));
    }
}

fn term(rng: &Rng, app: &str) -> Value {
    let selector = rng
        .pick(&[app_selector(app), json!({"matchExpressions": [one_of("app", &[app, "batch"])]})]);
    let scope = match rng.between(1, 8) {
        1 => json!({"namespaces": ["infra"]}),
        2 => json!({"namespaceSelector": {}}),
        3 => json!({"namespaceSelector": {"matchLabels": {"team": "platform"}}}),
        4 => json!({"matchLabelKeys": ["rev"]}),
        5 => json!({"mismatchLabelKeys": ["rev"]}),
        _ => json!({}),
    };
    json!({"topologyKey": rng.pick(&[HOST, HOST, ZONE]), "labelSelector": selector}).with(scope)
}

/// Odd selectors for pods and namespaces, on the target's terms and on those of running pods.
pub(super) fn corners(s: &mut Scenario, rng: &Rng) {
    let side = rng.pick(&["podAffinity", "podAntiAffinity", "existing"]);
    for node in s.node_names() {
        for _ in 0..rng.between(1, 2) {
            let pod = s.run_app(
                rng,
                &node,
                rng.pick(&[NAMESPACE, "infra"]),
                rng.pick(&["db", "db", "web"]),
            );
            if side == "existing" {
                require(pod, "podAntiAffinity", json!([odd_term(rng, "web")]));
            }
            match rng.between(1, 10) {
                1 => terminate(pod),
                2 => pod["metadata"]["labels"] = Value::Null,
                _ => {}
            }
        }
    }
    if side != "existing" {
        let terms = (0..rng.pick(&[1, 1, 2])).map(|_| odd_term(rng, "db")).collect();
        require(&mut s.target, side, terms);
    }
}

fn odd_term(rng: &Rng, app: &str) -> Value {
    let selector = match rng.between(1, 10) {
        1 => Value::Null,
        2 | 3 => json!({}),
        4 => json!({"matchExpressions": [requirement("app", "NotIn", &["cache"])]}),
        _ => app_selector(app),
    };
    let teams =
        |operator, values| json!({"matchExpressions": [requirement("team", operator, values)]});
    let scope = match rng.between(1, 10) {
        1 | 2 => json!({"namespaceSelector": teams("NotIn", &["retail"])}),
        3 | 4 => json!({"namespaceSelector": teams("NotIn", &["platform"])}),
        5 => json!({"namespaceSelector": teams("DoesNotExist", &[])}),
        6 => json!({"namespaceSelector": teams("Exists", &[])}),
        7 => json!({"namespaceSelector": teams("In", &["nobody"])}),
        8 => json!({"namespaceSelector": teams("In", &["platform"]), "namespaces": [NAMESPACE]}),
        _ => json!({}),
    };
    json!({"topologyKey": rng.pick(&[HOST, HOST, HOST, ZONE]), "labelSelector": selector})
        .with(scope)
}

/// A target that wants to be near its own kind, of which there may be none yet.
pub(super) fn first_of_group(s: &mut Scenario, rng: &Rng) {
    for node in s.node_names() {
        if rng.chance(35) {
            s.run_app(rng, &node, rng.pick(&[NAMESPACE, NAMESPACE, NAMESPACE, "infra"]), "web");
        }
    }
    let term = |_| {
        let mut term = json!({"topologyKey": rng.pick(&[HOST, ZONE, ZONE, "pool"])});
        term["labelSelector"] = match rng.between(1, 10) {
            1 => app_selector("db"),
            2 | 3 => json!({"matchLabels": {"rev": "b"}}),
            _ => app_selector("web"),
        };
        if rng.chance(12) {
            term["namespaces"] = json!(["infra"]);
        }
        term
    };
    require(&mut s.target, "podAffinity", (0..rng.between(1, 2)).map(term).collect());
}
