//! Host ports.

use serde_json::{Value, json};

use crate::objects::{Edit, container};
use crate::oracle::dice::Dice;
use crate::oracle::scenario::Scenario;

pub(super) fn ports(s: &mut Scenario, d: &Dice) {
    for node in s.node_names() {
        if d.chance(90) {
            expose(&mut s.run(d, &node)["spec"], d);
        }
    }
    expose(s.spec(), d);
}

/// Claims host port 8080 in one of the ways that a pod can.
pub(super) fn expose(spec: &mut Value, d: &Dice) {
    let protocol = if d.chance(12) { "UDP" } else { "TCP" };
    let mut port = json!({"containerPort": 8080, "protocol": protocol});
    if d.chance(15) {
        spec["hostNetwork"] = json!(true);
    } else {
        port["hostPort"] = json!(8080);
        if d.chance(35) {
            port["hostIP"] = json!(d.pick(&["0.0.0.0", "127.0.0.1", "127.0.0.2"]));
        }
    }
    if d.chance(15) {
        let mut listener = container("listener", &[("cpu", "10m")]).with(json!({"ports": [port]}));
        if d.chance(70) {
            listener["restartPolicy"] = json!("Always");
        }
        spec["initContainers"].push(listener);
    } else {
        spec["containers"][0]["ports"] = json!([port]);
    }
}
