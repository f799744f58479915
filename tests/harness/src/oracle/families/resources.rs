//! Requests against allocatable.

use serde_json::{Value, json};

use crate::objects::{Edit, container};
use crate::oracle::rng::Rng;
use crate::oracle::scenario::{Scenario, offer, request, terminate};

const GPU: &str = "example.com/gpu";
const HUGEPAGES: &str = "hugepages-2Mi";

pub(super) fn requests(s: &mut Scenario, rng: &Rng) {
    for (index, name) in s.node_names().iter().enumerate() {
        let node = &mut s.nodes[index];
        if rng.chance(15) {
            offer(node, "pods", rng.pick(&["1", "2"]));
        }
        let has_gpu = rng.chance(50);
        if has_gpu {
            offer(node, GPU, rng.pick(&["1", "2"]));
        }
        if rng.chance(40) {
            offer(node, HUGEPAGES, "256Mi");
        }
        for _ in 0..rng.between(1, 3) {
            let pod = s.run(rng, name);
            request(pod, "cpu", rng.pick(&["250m", "500m", "1"]));
            request(pod, "memory", rng.pick(&["512Mi", "1Gi", "1500M"]));
            complicate(&mut pod["spec"], rng);
            if has_gpu && rng.chance(40) {
                pod["spec"]["containers"][0]["resources"]["limits"] = json!({GPU: "1"});
            }
            if rng.chance(15) {
                pod["status"]["phase"] = json!(rng.pick(&["Succeeded", "Failed"]));
            } else if rng.chance(10) {
                terminate(pod);
            }
        }
    }
    request(&mut s.target, "cpu", rng.pick(&["0", "500m", "1", "1.6", "2100m"]));
    request(&mut s.target, "memory", rng.pick(&["256Mi", "2Gi", "3e9", "3.5Gi", "5G"]));
    if rng.chance(20) {
        request(&mut s.target, "ephemeral-storage", rng.pick(&["10Gi", "30Gi"]));
    }
    let limits = match rng.between(1, 5) {
        1 => json!({GPU: rng.pick(&["1", "2"])}),
        2 => json!({HUGEPAGES: "128Mi"}),
        _ => json!({}),
    };
    if limits.get(HUGEPAGES).is_none() {
        complicate(s.spec(), rng);
    }
    s.spec()["containers"][0]["resources"]["limits"] = limits;
}

/// The parts of a pod's request that people forget.
fn complicate(spec: &mut Value, rng: &Rng) {
    if rng.chance(30) {
        let requests = [("cpu", rng.pick(&["100m", "0.25"])), ("memory", "128Mi")];
        spec["containers"].push(container("proxy", &requests));
    }
    if rng.chance(45) {
        for index in 0..rng.between(1, 3) {
            let cpu = rng.pick(&["200m", "600m", "1500m"]);
            let memory = rng.pick(&["64Mi", "1Gi", "2.5Gi"]);
            let mut init = container(&format!("init-{index}"), &[("cpu", cpu), ("memory", memory)]);
            if rng.chance(50) {
                init["restartPolicy"] = json!("Always");
            }
            spec["initContainers"].push(init);
        }
    } else if rng.chance(20) {
        spec["resources"] = json!({"requests": {"cpu": "2800m"}});
    }
    if rng.chance(15) {
        spec["runtimeClassName"] = json!("sandboxed");
    }
}
