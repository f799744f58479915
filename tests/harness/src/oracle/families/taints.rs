//! Taints, cordons and tolerations.

use serde_json::json;

use crate::objects::Edit;
use crate::oracle::dice::Dice;
use crate::oracle::scenario::Scenario;

const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";

pub(super) fn taints(s: &mut Scenario, d: &Dice) {
    let known = [
        ("dedicated", "gpu"),
        ("dedicated", "db"),
        (CONTROL_PLANE, ""),
        ("node.kubernetes.io/disk-pressure", ""),
    ];
    for node in &mut s.nodes {
        let mut chosen = d.sample(&known, d.pick(&[1, 1, 1, 2, 0]));
        chosen.dedup_by_key(|(key, _)| *key);
        for (key, value) in chosen {
            let effect = d.pick(&["NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule"]);
            node["spec"]["taints"].push(json!({"key": key, "value": value, "effect": effect}));
        }
        if d.chance(20) {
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
    s.spec()["tolerations"] = json!(d.sample(&tolerations, d.between(0, 2)));
}
