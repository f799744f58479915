//! Topology spread constraints.

use serde_json::{Value, json};

use crate::objects::{Edit, HOST, ZONE, requirement};
use crate::oracle::NAMESPACE;
use crate::oracle::dice::Dice;
use crate::oracle::scenario::{Scenario, app_selector, terminate};

const MOSTLY_WEB: [&str; 4] = ["web", "web", "web", "db"];

pub(super) fn constraints(s: &mut Scenario, d: &Dice) {
    for (index, node) in s.node_names().iter().enumerate() {
        for _ in 0..d.pick(&[0, 0, 1, 2, 3]) {
            let namespace = d.pick(&[NAMESPACE, NAMESPACE, "infra"]);
            let pod = s.run_app(d, node, namespace, d.pick(&MOSTLY_WEB));
            if d.chance(10) {
                terminate(pod);
            }
        }
        if d.chance(30) {
            dedicate(&mut s.nodes[index]);
        }
    }
    if d.chance(35) {
        s.spec()["nodeSelector"] = json!({"disk": "ssd"});
    }
    for key in d.sample(&[ZONE, HOST, "pool"], d.pick(&[1, 2, 2])) {
        let mut constraint = constraint(key, d.pick(&[1, 1, 1, 2]));
        constraint["labelSelector"] = app_selector(d.pick(&MOSTLY_WEB));
        let options = [
            json!({"minDomains": d.between(3, 4)}),
            json!({"nodeAffinityPolicy": d.pick(&["Honor", "Ignore"])}),
            json!({"nodeTaintsPolicy": d.pick(&["Honor", "Ignore"])}),
            json!({"matchLabelKeys": ["rev"]}),
        ];
        for option in options.into_iter().filter(|_| d.chance(30)) {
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
pub(super) fn corners(s: &mut Scenario, d: &Dice) {
    // A closed, empty node holds the minimum at zero, so that every counted pod matters.
    let closed = d.chance(70);
    if closed {
        dedicate(&mut s.nodes[0]);
    }
    for node in &s.node_names()[usize::from(closed)..] {
        for _ in 0..d.between(1, 4) {
            let pod = s.run_app(d, node, NAMESPACE, d.pick(&MOSTLY_WEB));
            if d.chance(30) {
                terminate(pod);
            }
        }
    }
    let selector = || match d.between(1, 10) {
        1 => Value::Null,
        2 | 3 => json!({}),
        4 => json!({"matchExpressions": [requirement("app", "NotIn", &["web"])]}),
        5 => json!({"matchExpressions": [requirement("app", "Exists", &[])]}),
        _ => app_selector("web"),
    };
    let mut all = Vec::new();
    for key in d.sample(&[HOST, ZONE], d.pick(&[1, 1, 2])) {
        let mut hard = constraint(key, d.pick(&[1, 1, 2]));
        hard["labelSelector"] = selector();
        if hard["labelSelector"].is_object() && d.chance(20) {
            hard["matchLabelKeys"] = json!([d.pick(&["rev", "absent"])]);
        }
        all.push(hard);
    }
    if d.chance(45) {
        let soft = json!({"whenUnsatisfiable": "ScheduleAnyway", "labelSelector": selector()});
        let soft = constraint(d.pick(&[HOST, "pool", "rack"]), 1).with(soft);
        all.insert(d.between(0, all.len()), soft);
    }
    s.spec()["topologySpreadConstraints"] = json!(all);
}
