//! Taints, cordons and tolerations.

use serde_json::json;

use crate::objects::Edit;
use crate::oracle::rng::Rng;
use crate::oracle::scenario::Scenario;

const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";

pub(super) fn taints(s: &mut Scenario, rng: &Rng) {
    let known = [
        ("dedicated", "gpu"),
        ("dedicated", "db"),
        (CONTROL_PLANE, ""),
        ("node.kubernetes.io/disk-pressure", ""),
    ];
    for node in &mut s.nodes {
        let mut chosen = rng.sample(&known, rng.pick(&[1, 1, 1, 2, 0]));
        chosen.dedup_by_key(|(key, _)| *key);
        for (key, value) in chosen {
            let effect = rng.pick(&["NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule"]);
            node["spec"]["taints"].push(json!({"key": key, "value": value, "effect": effect}));
        }
        if rng.chance(20) {
            node["spec"]["unschedulable"] = json!(true);
        }
    }
    let tolerations = [
        json!({"key": "dedicated", "value": "gpu", "effect": "NoSchedule"}),
        json!({"key": "dedicated", "operator": "Exists", "effect": "NoExecute"}),
        json!({"key": "dedicated", "value": "db"}),
        json!({"key": CONTROL_PLANE, "operator": "Equal", "value": "true"}),
        json!({"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}),
        json!({"operator": "Exists", "effect": "NoExecute"}),
    ];
    s.spec()["tolerations"] = json!(rng.sample(&tolerations, rng.between(0, 2)));
}
