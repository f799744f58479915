//! Hosts and what belongs to them, as the operator would leave them.

use serde_json::{Value, json};

use crate::objects::{Edit, item};

/// The time at which staged statuses are looked at, with `--now`. It is so far ahead that
/// whatever a server stamps with the real time is long past by then.
pub const NOW: &str = "2090-01-01T12:00:00Z";
pub const LONG_AGO: &str = "2090-01-01T06:00:00Z";
pub const JUST_NOW: &str = "2090-01-01T11:59:00Z";
pub const BMC_PASSWORD: &str = "canary-of-the-bmc";
pub const IMAGE: &str = "http://192.0.2.2:6180/images/node.qcow2";

pub fn metal3(kind: &str, namespace: &str, name: &str) -> Value {
    item("metal3.io/v1alpha1", kind, namespace, name)
}

/// One that no operator has seen. Its Secret is `<name>-bmc`.
pub fn new_host(namespace: &str, name: &str) -> Value {
    let [_, a, b, c] = format!("{namespace}/{name}")
        .bytes()
        .fold(0_u32, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()))
        .to_be_bytes();
    metal3("BareMetalHost", namespace, name).with(json!({"spec": {
        "online": true,
        "bootMACAddress": format!("02:00:00:{a:02x}:{b:02x}:{c:02x}"),
        "bmc": {"address": "redfish://198.51.100.1/redfish/v1/Systems/1", "credentialsName": format!("{name}-bmc")},
    }}))
}

/// One that the operator has seen, but that has never got past the readiness check.
pub fn unready_host(namespace: &str, name: &str) -> Value {
    new_host(namespace, name).with(json!({"metadata": {"finalizers": ["baremetalhost.metal3.io"]}}))
}

/// One with no error that got into its state just now. From provisioning on, it has an image.
pub fn host(namespace: &str, name: &str, state: &str) -> Value {
    let is_registered = state != "registering";
    let mut host = unready_host(namespace, name).with(json!({"status": {
        "errorCount": 0,
        "errorMessage": "",
        "operationalStatus": "OK",
        "poweredOn": true,
        "provisioningFailCount": 0,
        "lastUpdated": JUST_NOW,
        "provisioning": {"state": state, "ID": if is_registered { format!("id-of-{name}") } else { String::new() }},
    }}));
    if !matches!(state, "registering" | "inspecting") {
        let disk = json!({"name": "/dev/sda", "sizeBytes": 480_103_981_056_u64, "model": "Fast Disk 9", "hctl": "0:0:0:0"});
        host.merge(json!({"status": {"hardware": {"storage": [disk]}}}));
    }
    if matches!(state, "provisioning" | "provisioned") {
        host.merge(json!({"spec": {"image": image()}}));
    }
    if state == "provisioned" {
        host.merge(json!({"status": {"provisioning": {"image": image()}}}));
    }
    host
}

pub fn image() -> Value {
    json!({"url": IMAGE, "checksum": "0123abcd"})
}

/// What to merge into a host for a recorded failure.
pub fn failure(error_type: &str, count: u32, message: &str) -> Value {
    json!({"status": {"operationalStatus": "error", "errorType": error_type, "errorCount": count, "errorMessage": message}})
}

pub fn annotation(key: &str, value: &str) -> Value {
    json!({"metadata": {"annotations": {key: value}}})
}

/// What to merge into an object that is being deleted.
pub fn deletion(finalizer: &str) -> Value {
    json!({"metadata": {"deletionTimestamp": LONG_AGO, "finalizers": [finalizer]}})
}

pub fn secret(namespace: &str, name: &str, values: Value) -> Value {
    item("v1", "Secret", namespace, name).with(json!({"stringData": values}))
}

pub fn bmc_secret(namespace: &str, host: &str) -> Value {
    secret(namespace, &format!("{host}-bmc"), json!({"username": "root", "password": BMC_PASSWORD}))
}

pub fn subscription(namespace: &str, name: &str, host: &str) -> Value {
    let spec = json!({"hostName": host, "destination": "https://192.0.2.9/events"});
    metal3("BMCEventSubscription", namespace, name).with(json!({"spec": spec}))
}

pub fn condition(of_type: &str, status: &str, reason: &str, message: &str) -> Value {
    json!({"type": of_type, "status": status, "reason": reason, "message": message, "observedGeneration": 1, "lastTransitionTime": LONG_AGO})
}
