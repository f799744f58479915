//! Full nodes, priorities and disruption budgets.

use serde_json::{Value, json};

use crate::objects::{Edit, item};
use crate::oracle::NAMESPACE;
use crate::oracle::dice::Dice;
use crate::oracle::scenario::{APPS, Scenario, app_selector, offer, request};

/// Fills the nodes and ranks every pod, so that only preemption can help.
pub(super) fn crowd(s: &mut Scenario, d: &Dice) {
    fill(s, d);
    let ranks = ["", "low", "mid", "mid", "mid", "high", "high", "polite-high"];
    rank(s, d, &["", "low", "mid", "mid", "high", "high"], &ranks);
    for app in d.sample(&APPS, d.between(0, 3)) {
        s.others.push(budget(NAMESPACE, app, app_selector(app), d.pick(&[0, 0, 1])));
    }
}

/// Leaves no node the CPU that the target asks for.
pub(super) fn fill(s: &mut Scenario, d: &Dice) {
    let loads: [&[u32]; 5] =
        [&[1800, 1700], &[1200, 1200, 1100], &[500, 900, 1000, 1100], &[3300], &[400, 2000, 700]];
    for (index, node) in s.node_names().iter().enumerate() {
        offer(&mut s.nodes[index], "cpu", "3600m");
        for cpu in d.pick(&loads) {
            request(s.run(d, node), "cpu", &format!("{cpu}m"));
        }
    }
    request(&mut s.target, "cpu", d.pick(&["600m", "1", "2", "2500m"]));
}

/// Draws a priority class for each bound pod and for the target. The empty name is no class.
pub(super) fn rank(s: &mut Scenario, d: &Dice, of_pods: &[&str], of_target: &[&str]) {
    for pod in &mut s.pods {
        pod["spec"]["priorityClassName"] = json!(d.pick(of_pods));
    }
    s.spec()["priorityClassName"] = json!(d.pick(of_target));
}

fn budget(namespace: &str, name: &str, selector: Value, allowed: usize) -> Value {
    item("policy/v1", "PodDisruptionBudget", namespace, name).with(json!({
        "spec": {"minAvailable": 1, "selector": selector},
        "status": {
            "disruptionsAllowed": allowed,
            "currentHealthy": 1 + allowed,
            "desiredHealthy": 1,
            "expectedPods": 1 + allowed,
        },
    }))
}
