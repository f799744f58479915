//! Requests against allocatable.

use serde_json::{Value, json};

use crate::objects::{Edit, container};
use crate::oracle::dice::Dice;
use crate::oracle::scenario::{Scenario, offer, request, terminate};

const GPU: &str = "example.com/gpu";
const HUGEPAGES: &str = "hugepages-2Mi";

pub(super) fn requests(s: &mut Scenario, d: &Dice) {
    for (index, name) in s.node_names().iter().enumerate() {
        let node = &mut s.nodes[index];
        if d.chance(15) {
            offer(node, "pods", d.pick(&["1", "2"]));
        }
        let has_gpu = d.chance(50);
        if has_gpu {
            offer(node, GPU, d.pick(&["1", "2"]));
        }
        if d.chance(40) {
            offer(node, HUGEPAGES, "256Mi");
        }
        for _ in 0..d.between(1, 3) {
            let pod = s.run(d, name);
            request(pod, "cpu", d.pick(&["250m", "500m", "1"]));
            request(pod, "memory", d.pick(&["512Mi", "1Gi", "1500M"]));
            complicate(&mut pod["spec"], d);
            if has_gpu && d.chance(40) {
                pod["spec"]["containers"][0]["resources"]["limits"] = json!({GPU: "1"});
            }
            if d.chance(15) {
                pod["status"]["phase"] = json!(d.pick(&["Succeeded", "Failed"]));
            } else if d.chance(10) {
                terminate(pod);
            }
        }
    }
    request(&mut s.target, "cpu", d.pick(&["0", "500m", "1", "1.6", "2100m"]));
    request(&mut s.target, "memory", d.pick(&["256Mi", "2Gi", "3e9", "3.5Gi", "5G"]));
    if d.chance(20) {
        request(&mut s.target, "ephemeral-storage", d.pick(&["10Gi", "30Gi"]));
    }
    let limits = match d.between(1, 5) {
        1 => json!({GPU: d.pick(&["1", "2"])}),
        2 => json!({HUGEPAGES: "128Mi"}),
        _ => json!({}),
    };
    if limits.get(HUGEPAGES).is_none() {
        complicate(s.spec(), d);
    }
    s.spec()["containers"][0]["resources"]["limits"] = limits;
}

/// The parts of a pod's request that people forget.
fn complicate(spec: &mut Value, d: &Dice) {
    if d.chance(30) {
        let requests = [("cpu", d.pick(&["100m", "0.25"])), ("memory", "128Mi")];
        spec["containers"].push(container("proxy", &requests));
    }
    if d.chance(45) {
        for index in 0..d.between(1, 3) {
            let cpu = d.pick(&["200m", "600m", "1500m"]);
            let memory = d.pick(&["64Mi", "1Gi", "2.5Gi"]);
            let mut init = container(&format!("init-{index}"), &[("cpu", cpu), ("memory", memory)]);
            if d.chance(50) {
                init["restartPolicy"] = json!("Always");
            }
            spec["initContainers"].push(init);
        }
    } else if d.chance(20) {
        spec["resources"] = json!({"requests": {"cpu": "2800m"}});
    }
    if d.chance(15) {
        spec["runtimeClassName"] = json!("sandboxed");
    }
}
