//! The operator and Ironic.

use serde_json::{Value, json};
use unstuck_harness::metal3::layouts::OPERATOR;
use unstuck_harness::metal3::objects::*;
use unstuck_harness::objects::{Edit, item};

use super::{POWER, Scene, WIPE, scene, spec};
use crate::bmo_status::stage::the;

fn waiting(pod: &mut Value, reason: &str) {
    pod["status"]["conditions"][0]["status"] = json!("False");
    let container = &mut pod["status"]["containerStatuses"][0];
    (container["ready"], container["state"]) =
        (json!(false), json!({"waiting": {"reason": reason}}));
}

pub fn platform() -> Vec<Scene> {
    let spare =
        |namespace: &str, objects: &mut Vec<Value>| objects.push(host(namespace, "x", "available"));
    let pod = || format!("{OPERATOR}-0");
    vec![
        scene(&["operator-down"], [POWER, "CrashLoopBackOff"], move |namespace, objects| {
            waiting(the(objects, "Pod", &pod()), "CrashLoopBackOff");
            objects.push(new_host(namespace, "x"));
        }),
        scene(&["operator-down"], [POWER, "scaled to 0"], move |namespace, objects| {
            the(objects, "Deployment", OPERATOR)["spec"]["replicas"] = json!(0);
            spare(namespace, objects);
        }),
        scene(&["operator-down"], [POWER, "last renewed"], move |namespace, objects| {
            let lease = spec(
                json!({"renewTime": "2090-01-01T11:00:00.000000Z", "leaseDurationSeconds": 15}),
            );
            objects.push(
                item("coordination.k8s.io/v1", "Lease", namespace, "baremetal-operator")
                    .with(lease),
            );
            spare(namespace, objects);
        }),
        scene(
            &["operator-down"],
            [POWER, "neither a finalizer nor a status"],
            |namespace, objects| objects.push(new_host(namespace, "x")),
        ),
        scene(
            &["ironic-unreachable"],
            [POWER, "waits for container ironic"],
            move |namespace, objects| {
                waiting(the(objects, "Pod", "ironic-0"), "ContainerCreating");
                objects.push(unready_host(namespace, "x"));
            },
        ),
        scene(&["ironic-unreachable"], [POWER, "does not exist"], move |namespace, objects| {
            the(objects, "ConfigMap", "ironic-settings")["data"]["IRONIC_ENDPOINT"] =
                json!(format!("http://typo.{namespace}.svc:6385"));
            spare(namespace, objects);
        }),
        scene(
            &["ironic-unauthorized"],
            [POWER, "no line for the user"],
            move |namespace, objects| {
                the(objects, "Secret", "ironic-credentials")["stringData"]["username"] =
                    json!("somebody-else");
                spare(namespace, objects);
            },
        ),
        scene(&["ironic-unauthorized"], [WIPE, "mounts no login"], move |namespace, objects| {
            the(objects, "Deployment", OPERATOR)["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] =
                json!([]);
            objects.push(host(namespace, "x", "provisioning"));
        }),
        scene(
            &["provisioner-not-ready"],
            [POWER, "finalizer but no status"],
            |namespace, objects| objects.push(unready_host(namespace, "x")),
        ),
    ]
}
