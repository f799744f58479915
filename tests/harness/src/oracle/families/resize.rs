//! Pods whose status disagrees with their spec, as during an in-place resize.

use serde_json::{Value, json};

use crate::objects::{Edit, container};
use crate::oracle::rng::Rng;
use crate::oracle::scenario::{Scenario, offer, request};

const CPU: [&str; 5] = ["500m", "1", "1500m", "2", "2500m"];
const MEMORY: [&str; 3] = ["512Mi", "1Gi", "3Gi"];

pub(super) fn resizes(s: &mut Scenario, rng: &Rng) {
    for (index, node) in s.node_names().iter().enumerate() {
        offer(&mut s.nodes[index], "cpu", "4");
        offer(&mut s.nodes[index], "memory", "4Gi");
        in_progress(s.run(rng, node), rng);
    }
    request(&mut s.target, "cpu", rng.pick(&["2", "2", "2500m", "3"]));
    request(&mut s.target, "memory", rng.pick(&["64Mi", "64Mi", "2Gi"]));
    if rng.chance(15) {
        // The incoming pod's own status never counts.
        s.target["status"]["containerStatuses"] =
            json!([status("app").with(json!({"resources": {"requests": {"cpu": "3900m"}}}))]);
    }
}

/// Gives a pod requests, and container statuses that report other amounts.
pub(super) fn in_progress(pod: &mut Value, rng: &Rng) {
    request(pod, "cpu", rng.pick(&CPU));
    request(pod, "memory", rng.pick(&MEMORY));
    let amounts = || match rng.chance(60) {
        true => json!({"cpu": rng.pick(&CPU)}),
        false => json!({"cpu": rng.pick(&CPU), "memory": rng.pick(&MEMORY)}),
    };
    let mut app = status("app");
    match rng.between(1, 10) {
        1 | 2 => {}
        3 => app["resources"] = json!({}),
        _ => app["resources"]["requests"] = amounts(),
    }
    if rng.chance(65) {
        app["allocatedResources"] = amounts();
    }
    pod["status"]["containerStatuses"] = json!([app]);

    if rng.chance(35) {
        let mut init = container("helper", &[("cpu", "100m")]);
        if rng.chance(60) {
            init["restartPolicy"] = json!("Always");
        }
        pod["spec"]["initContainers"].push(init);
        let actual = json!({"resources": {"requests": {"cpu": rng.pick(&["500m", "3"])}}});
        pod["status"]["initContainerStatuses"] = json!([status("helper").with(actual)]);
    }
    if rng.chance(55) {
        let reason = rng.pick(&["Infeasible", "Infeasible", "Deferred"]);
        if rng.chance(60) {
            request(pod, "cpu", "3500m");
        }
        pod["status"]["conditions"] =
            json!([{"type": "PodResizePending", "status": "True", "reason": reason}]);
    }
}

fn status(name: &str) -> Value {
    json!({"name": name, "image": "example.com/app:1"})
}
