//! Pods whose status disagrees with their spec, as during an in-place resize.

use serde_json::{Value, json};

use crate::objects::{Edit, container};
use crate::oracle::dice::Dice;
use crate::oracle::scenario::{Scenario, offer, request};

const CPU: [&str; 5] = ["500m", "1", "1500m", "2", "2500m"];
const MEMORY: [&str; 3] = ["512Mi", "1Gi", "3Gi"];

pub(super) fn resizes(s: &mut Scenario, d: &Dice) {
    for (index, node) in s.node_names().iter().enumerate() {
        offer(&mut s.nodes[index], "cpu", "4");
        offer(&mut s.nodes[index], "memory", "4Gi");
        in_progress(s.run(d, node), d);
    }
    request(&mut s.target, "cpu", d.pick(&["2", "2", "2500m", "3"]));
    request(&mut s.target, "memory", d.pick(&["64Mi", "64Mi", "2Gi"]));
    if d.chance(15) {
        // The incoming pod's own status never counts.
        s.target["status"]["containerStatuses"] =
            json!([status("app").with(json!({"resources": {"requests": {"cpu": "3900m"}}}))]);
    }
}

/// Gives a pod requests, and container statuses that report other amounts.
pub(super) fn in_progress(pod: &mut Value, d: &Dice) {
    request(pod, "cpu", d.pick(&CPU));
    request(pod, "memory", d.pick(&MEMORY));
    let amounts = || match d.chance(60) {
        true => json!({"cpu": d.pick(&CPU)}),
        false => json!({"cpu": d.pick(&CPU), "memory": d.pick(&MEMORY)}),
    };
    let mut app = status("app");
    match d.between(1, 10) {
        1 | 2 => {}
        3 => app["resources"] = json!({}),
        _ => app["resources"]["requests"] = amounts(),
    }
    if d.chance(65) {
        app["allocatedResources"] = amounts();
    }
    pod["status"]["containerStatuses"] = json!([app]);

    if d.chance(35) {
        let mut init = container("helper", &[("cpu", "100m")]);
        if d.chance(60) {
            init["restartPolicy"] = json!("Always");
        }
        pod["spec"]["initContainers"].push(init);
        let actual = json!({"resources": {"requests": {"cpu": d.pick(&["500m", "3"])}}});
        pod["status"]["initContainerStatuses"] = json!([status("helper").with(actual)]);
    }
    if d.chance(55) {
        let reason = d.pick(&["Infeasible", "Infeasible", "Deferred"]);
        if d.chance(60) {
            request(pod, "cpu", "3500m");
        }
        pod["status"]["conditions"] =
            json!([{"type": "PodResizePending", "status": "True", "reason": reason}]);
    }
}

fn status(name: &str) -> Value {
    json!({"name": name, "image": "example.com/app:1"})
}
