//! Topology spread constraints.

use serde_json::{Value, json};

use crate::objects::{Edit, HOST, ZONE, requirement};
use crate::oracle::NAMESPACE;
use crate::oracle::rng::Rng;
use crate::oracle::scenario::{Scenario, app_selector, terminate};

const MOSTLY_WEB: [&str; 4] = ["web", "web", "web", "db"];

pub(super) fn constraints(s: &mut Scenario, rng: &Rng) {
    for (index, node) in s.node_names().iter().enumerate() {
        for _ in 0..rng.pick(&[0, 0, 1, 2, 3]) {
            let namespace = rng.pick(&[NAMESPACE, NAMESPACE, "infra"]);
            let pod = s.run_app(rng, node, namespace, rng.pick(&MOSTLY_WEB));
            if rng.chance(10) {
                terminate(pod);
            }
        }
        if rng.chance(30) {
            dedicate(&mut s.nodes[index]);
        }
    }
    if rng.chance(35) {
        s.spec()["nodeSelector"] = json!({"disk": "ssd"});
    }
    for key in rng.sample(&[ZONE, HOST, "pool"], rng.pick(&[1, 2, 2])) {
        let mut constraint = constraint(key, rng.pick(&[1, 1, 1, 2]));
        constraint["labelSelector"] = app_selector(rng.pick(&MOSTLY_WEB));
        let options = [
            json!({"minDomains": rng.between(3, 4)}),
            json!({"nodeAffinityPolicy": rng.pick(&["Honor", "Ignore"])}),
            json!({"nodeTaintsPolicy": rng.pick(&["Honor", "Ignore"])}),
            json!({"matchLabelKeys": ["rev"]}),
        ];
        for option in options.into_iter().filter(|_| rng.chance(30)) {
            constraint.merge(option);
        }
        s.spec()["topologySpreadConstraints"].push(constraint);
    }
}

/// A hard constraint with no selector.
pub(super) fn constraint(key: &str, skew: usize) -> Value {
    json!({"topologyKey": key, "maxSkew": skew, "whenUnsatisfiable": "DoNotSchedule"})
}

/// Closes a node to the target. By default it still forms a domain.
fn dedicate(node: &mut Value) {
    node["spec"]["taints"] = json!([{"key": "dedicated", "value": "db", "effect": "NoSchedule"}]);
}

/// Odd selectors, soft constraints beside hard ones, and many terminating pods.
pub(super) fn corners(s: &mut Scenario, rng: &Rng) {
    // A closed, empty node holds the minimum at zero, so that every counted pod matters.
    let closed = rng.chance(70);
    if closed {
        dedicate(&mut s.nodes[0]);
    }
    for node in &s.node_names()[usize::from(closed)..] {
        for _ in 0..rng.between(1, 4) {
            let pod = s.run_app(rng, node, NAMESPACE, rng.pick(&MOSTLY_WEB));
            if rng.chance(30) {
                terminate(pod);
            }
        }
    }
    let selector = || match rng.between(1, 10) {
        1 => Value::Null,
        2 | 3 => json!({}),
        4 => json!({"matchExpressions": [requirement("app", "NotIn", &["web"])]}),
        5 => json!({"matchExpressions": [requirement("app", "Exists", &[])]}),
        _ => app_selector("web"),
    };
    let mut all = Vec::new();
    for key in rng.sample(&[HOST, ZONE], rng.pick(&[1, 1, 2])) {
        let mut hard = constraint(key, rng.pick(&[1, 1, 2]));
        hard["labelSelector"] = selector();
        if hard["labelSelector"].is_object() && rng.chance(20) {
            hard["matchLabelKeys"] = json!([rng.pick(&["rev", "absent"])]);
        }
        all.push(hard);
    }
    if rng.chance(45) {
        let soft = json!({"whenUnsatisfiable": "ScheduleAnyway", "labelSelector": selector()});
        let soft = constraint(rng.pick(&[HOST, "pool", "rack"]), 1).with(soft);
        all.insert(rng.between(0, all.len()), soft);
    }
    s.spec()["topologySpreadConstraints"] = json!(all);
}
