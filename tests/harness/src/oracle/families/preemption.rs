//! Full nodes, priorities and disruption budgets.

use serde_json::{Value, json};

use crate::objects::{Edit, item, name, requirement};
use crate::oracle::NAMESPACE;
use crate::oracle::rng::Rng;
use crate::oracle::scenario::{APPS, Scenario, app_selector, offer, request, terminate};

/// Fills the nodes and ranks every pod, so that only preemption can help.
pub(super) fn crowd(s: &mut Scenario, rng: &Rng) {
    fill(s, rng);
    let ranks = ["", "low", "mid", "mid", "mid", "high", "high", "polite-high"];
    rank(s, rng, &["", "low", "mid", "mid", "high", "high"], &ranks);
    for app in rng.sample(&APPS, rng.between(0, 3)) {
        s.others.push(budget(NAMESPACE, app, app_selector(app), rng.pick(&[0, 0, 1])));
    }
}

/// Crowds one cluster in five, for rules that preemption cannot cure but must respect.
pub(super) fn sometimes_crowd(s: &mut Scenario, rng: &Rng) {
    if rng.chance(20) {
        crowd(s, rng);
    }
}

/// Ranks the pods of half the clusters, for rules that preemption can cure.
pub(super) fn sometimes_rank(s: &mut Scenario, rng: &Rng) {
    if rng.chance(50) {
        rank(s, rng, &["", "low", "low", "mid", "high"], &["mid", "mid", "high"]);
    }
}

/// Overlapping budgets, and the pods and selectors that preemption leaves out of its count.
pub(super) fn budgets(s: &mut Scenario, rng: &Rng) {
    fill(s, rng);
    rank(s, rng, &["", "low", "low", "low", "mid"], &["low", "mid", "high", "high"]);
    for pod in &mut s.pods {
        match rng.between(1, 12) {
            1 | 2 => pod["metadata"]["labels"] = Value::Null,
            3 => terminate(pod),
            _ => {}
        }
    }
    for index in 0..rng.between(2, 5) {
        let selector = match rng.between(1, 10) {
            1 => Value::Null,
            2 | 3 => json!({}),
            4..=6 => json!({"matchExpressions": [requirement("app", "NotIn", &[rng.pick(&APPS)])]}),
            7 | 8 => json!({"matchLabels": {"rev": rng.pick(&["a", "b"])}}),
            _ => app_selector(rng.pick(&APPS)),
        };
        let namespace = rng.pick(&[NAMESPACE, NAMESPACE, "infra"]);
        let allowed = rng.pick(&[0, 0, 0, 1, 1, 2]);
        let mut budget = budget(namespace, &format!("budget-{index}"), selector, allowed);
        if rng.chance(50) {
            for pod in s.pods.iter().filter(|_| rng.chance(35)) {
                budget["status"]["disruptedPods"][name(pod)] = json!("2026-08-21T00:00:00Z");
            }
        }
        s.others.push(budget);
    }
    if rng.chance(8) {
        offer(&mut s.nodes[0], "cpu", "6");
    }
}

/// Leaves no node the CPU that the target asks for.
pub(super) fn fill(s: &mut Scenario, rng: &Rng) {
    let loads: [&[u32]; 5] =
        [&[1800, 1700], &[1200, 1200, 1100], &[500, 900, 1000, 1100], &[3300], &[400, 2000, 700]];
    for (index, node) in s.node_names().iter().enumerate() {
        offer(&mut s.nodes[index], "cpu", "3600m");
        for cpu in rng.pick(&loads) {
            request(s.run(rng, node), "cpu", &format!("{cpu}m"));
        }
    }
    request(&mut s.target, "cpu", rng.pick(&["600m", "1", "2", "2500m"]));
}

/// Draws a priority class for each bound pod and for the target. The empty name is no class.
pub(super) fn rank(s: &mut Scenario, rng: &Rng, of_pods: &[&str], of_target: &[&str]) {
    for pod in &mut s.pods {
        pod["spec"]["priorityClassName"] = json!(rng.pick(of_pods));
    }
    s.spec()["priorityClassName"] = json!(rng.pick(of_target));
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
