//! Host ports.

use serde_json::{Value, json};

use crate::objects::{Edit, container};
use crate::oracle::rng::Rng;
use crate::oracle::scenario::Scenario;

pub(super) fn ports(s: &mut Scenario, rng: &Rng) {
    for node in s.node_names() {
        if rng.chance(90) {
            expose(&mut s.run(rng, &node)["spec"], rng);
        }
    }
    expose(s.spec(), rng);
}

/// Claims host port 8080 in one of the ways that a pod can.
pub(super) fn expose(spec: &mut Value, rng: &Rng) {
    let protocol = if rng.chance(12) { "UDP" } else { "TCP" };
    let mut port = json!({"containerPort": 8080, "protocol": protocol});
    if rng.chance(15) {
        spec["hostNetwork"] = json!(true);
    } else {
        port["hostPort"] = json!(8080);
        if rng.chance(35) {
            port["hostIP"] = json!(rng.pick(&["0.0.0.0", "127.0.0.1", "127.0.0.2"]));
        }
    }
    if rng.chance(15) {
        let mut listener = container("listener", &[("cpu", "10m")]).with(json!({"ports": [port]}));
        if rng.chance(70) {
            listener["restartPolicy"] = json!("Always");
        }
        spec["initContainers"].push(listener);
    } else {
        spec["containers"][0]["ports"] = json!([port]);
    }
}
