//! Workloads that fill the nodes, and that a remedy or a drain can harm.

use serde_json::{Value, json};

use super::workloads::Story;
use crate::objects::{self, Edit, HOST, item};
use crate::oracle::rng::Rng;
use crate::oracle::scenario::{app_selector, require};

/// Millicores of one node.
const NODE: usize = 4000;

/// Fills about `percent` of the nodes with pods of mixed kinds, sizes and priorities.
pub(super) fn fill(s: &mut Story, rng: &Rng, percent: usize) {
    let mut left = s.nodes.len() * NODE * percent / 100;
    let mut on_node = vec![0; s.nodes.len()];
    for index in 0.. {
        let (cpu, replicas) = (rng.pick(&[400, 700, 1000, 1300, 1600]), rng.pick(&[1, 1, 2, 2, 3]));
        let kind = rng.pick(&["Deployment", "Deployment", "StatefulSet", "Job", "Job", "Pod"]);
        let replicas = if kind == "Pod" { 1 } else { replicas.min(left / cpu) };
        if left < cpu {
            return;
        }
        left -= cpu * replicas;
        let app = format!("{}-{index}", kind.to_lowercase());
        let mut workload = s.workload(kind, &app, &format!("{cpu}m"));
        vary(&mut workload["spec"]["template"], &app, rng);
        let node = rng.between(0, on_node.len() - 1);
        s.setting.push(match kind {
            "Job" => job(workload, replicas, rng),
            "Pod" if on_node[node] + cpu > NODE => continue,
            "Pod" => {
                on_node[node] += cpu;
                let pod = item("v1", "Pod", &s.namespace, &app);
                pod.with(workload["spec"]["template"].take()).with(json!({
                    "metadata": {"generateName": "bare-"},
                    "spec": {"nodeName": s.nodes[node]},
                }))
            }
            _ => workload.with(json!({"spec": {"replicas": replicas}})),
        });
        if rng.chance(40) {
            // `maxUnavailable` needs an owner with a scale.
            let spec = match kind {
                "Job" | "Pod" => json!({"minAvailable": rng.between(replicas - 1, replicas)}),
                _ => json!({"maxUnavailable": rng.pick(&[0, 1, 1])}),
            };
            let spec = spec.with(json!({"selector": app_selector(&app)}));
            let budget = item("policy/v1", "PodDisruptionBudget", &s.namespace, &app);
            s.setting.push(budget.with(json!({"spec": spec})));
        }
    }
}

fn vary(template: &mut Value, app: &str, rng: &Rng) {
    template["spec"]["priorityClassName"] = json!(rng.pick(&["", "", "", "low", "low", "mid"]));
    if rng.chance(15) {
        let mount = json!({"volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}]});
        template["spec"]["containers"][0].merge(mount);
        template["spec"]["volumes"] = json!([{"name": "scratch", "emptyDir": {}}]);
    }
    if rng.chance(10) {
        template["metadata"]["annotations"] = json!({"karpenter.sh/do-not-disrupt": "true"});
    }
    if rng.chance(10) {
        let one_each = json!([{"topologyKey": HOST, "labelSelector": app_selector(app)}]);
        require(template, "podAntiAffinity", one_each);
    }
}

fn job(mut workload: Value, parallelism: usize, rng: &Rng) -> Value {
    let on_disruption = |action| {
        let rule = json!({"action": action, "onPodConditions": [{"type": "DisruptionTarget"}]});
        json!({"podFailurePolicy": {"rules": [rule]}})
    };
    let spec = json!({
        "parallelism": parallelism,
        "backoffLimit": rng.pick(&[0, 0, 1, 6]),
        "template": workload["spec"]["template"].take(),
    });
    let policy =
        rng.pick(&[json!({}), json!({}), on_disruption("Ignore"), on_disruption("FailJob")]);
    let spec = spec.with(policy).with(json!({"template": {"spec": {"restartPolicy": "Never"}}}));
    let namespace = workload["metadata"]["namespace"].as_str().unwrap_or_default();
    item("batch/v1", "Job", namespace, objects::name(&workload)).with(json!({"spec": spec}))
}
