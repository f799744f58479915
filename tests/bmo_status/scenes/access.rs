//! BMCs, their Secrets, and registration.

use serde_json::{Value, json};
use unstuck_harness::metal3::layouts::OPERATOR;
use unstuck_harness::metal3::objects::*;
use unstuck_harness::objects::Edit;

use super::{NO_ROUTE, NONE, POWER, REFUSED_LOGIN, Scene, WIPE, scene, spec, status, with_host};
use crate::bmo_status::stage::the;

pub fn access() -> Vec<Scene> {
    let bmc = |address: &str| spec(json!({"bmc": {"address": address}}));
    let registration = |message: &str| failure("registration error", 1, message);
    let handshake = |error: &str| {
        let start = NO_ROUTE.split("(Caused by").next().unwrap_or_default();
        registration(&format!("{start}(Caused by SSLError({error}))"))
    };
    let conflict = |namespace: &str| {
        failure(
            "registration error",
            1,
            &format!("MAC address 02:00:00:00:00:01 conflicts with existing node {namespace}~y"),
        )
    };
    vec![
        scene(&["bmc-details-missing"], [POWER, "spec.bmc.address"], |namespace, objects| {
            let mut host = host(namespace, "x", "unmanaged");
            host["spec"] = json!({"online": true});
            objects.push(host);
        }),
        with_host(
            &["bmc-secret-missing"],
            [POWER, "/typo does not exist"],
            "registering",
            [spec(json!({"bmc": {"credentialsName": "typo"}}))],
        ),
        scene(&["bmc-secret-incomplete"], [POWER, "an empty password"], |namespace, objects| {
            the(objects, "Secret", "x-bmc")["stringData"]["password"] = json!(" \n");
            objects.push(host(namespace, "x", "registering"));
        }),
        with_host(
            &["status-outdated"],
            ["", "out of date"],
            "registering",
            [failure(
                "registration error",
                400,
                "BMC CredentialsName secret doesn't exist The BMC secret a/x-bmc does not exist",
            )],
        ),
        scene(&["bmc-secret-shared"], [POWER, "controlled by the host y"], |namespace, objects| {
            the(objects, "Deployment", OPERATOR)["spec"]["template"]["spec"]["containers"][0]["image"] =
                json!("baremetal-operator:v0.1.1");
            let owner = json!({"apiVersion": "metal3.io/v1alpha1", "kind": "BareMetalHost", "name": "y", "uid": "1", "controller": true});
            the(objects, "Secret", "x-bmc")["metadata"]["ownerReferences"] = json!([owner]);
            objects
                .extend([host(namespace, "x", "registering"), host(namespace, "y", "available")]);
        }),
        with_host(
            &["bmc-unauthorized"],
            [POWER, "x-bmc"],
            "registering",
            [registration(REFUSED_LOGIN)],
        ),
        with_host(
            &["bmc-certificate-untrusted"],
            [POWER, "disableCertificateVerification"],
            "registering",
            [handshake(
                "SSLCertVerificationError(1, '[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed: self-signed certificate')",
            )],
        ),
        with_host(
            &["bmc-address-invalid"],
            [POWER, "+http"],
            "registering",
            [handshake("SSLError(1, '[SSL: WRONG_VERSION_NUMBER] wrong version number')")],
        ),
        with_host(
            &["bmc-address-invalid"],
            [POWER, "/redfish/v1/Systems"],
            "registering",
            [registration(
                "Failed to get power state for node 5f1. Error: Redfish exception occurred. Error: Resource https://198.51.100.1/redfish/v1/Systems/1 not found",
            )],
        ),
        with_host(
            &["bmc-unreachable"],
            [POWER, "No route to host"],
            "registering",
            [registration(NO_ROUTE)],
        ),
        with_host(
            &["bmc-unreachable"],
            [POWER, "ipmi://***@198.51.100.1"],
            "registering",
            [
                bmc(&format!("ipmi://root:{BMC_PASSWORD}@198.51.100.1")),
                registration(
                    "Failed to get power state for node 5f1. Error: IPMI call failed: power status.",
                ),
            ],
        ),
        with_host(
            &["bmc-address-invalid"],
            [POWER, "no scheme redfsh"],
            "registering",
            [bmc("redfsh://198.51.100.1")],
        ),
        with_host(
            &["bmc-address-invalid"],
            [POWER, "no longer has the scheme irmc"],
            "registering",
            [bmc("irmc://198.51.100.1")],
        ),
        with_host(
            &["boot-mode-unsupported"],
            [POWER, "spec.bootMode"],
            "registering",
            [bmc("198.51.100.1:623"), spec(json!({"bootMode": "UEFISecureBoot"}))],
        ),
        scene(&["boot-mac-missing"], [POWER, "spec.bootMACAddress"], |namespace, objects| {
            objects.push(without_mac(host(namespace, "x", "registering")))
        }),
        scene(&[], NONE, move |namespace, objects| {
            objects.push(without_mac(
                host(namespace, "x", "registering")
                    .with(bmc("redfish-virtualmedia+https://198.51.100.1")),
            ))
        }),
        scene(&["mac-conflict"], [WIPE, "/y already uses"], |namespace, objects| {
            let first = host(namespace, "y", "provisioned");
            let mac = first["spec"]["bootMACAddress"].as_str().unwrap_or_default().to_uppercase();
            objects.extend([
                host(namespace, "x", "registering").with(spec(json!({"bootMACAddress": mac}))),
                first,
            ]);
        }),
        scene(&["ironic-node-orphaned"], [POWER, "no longer exists"], move |namespace, objects| {
            objects.push(host(namespace, "x", "registering").with(conflict(namespace)))
        }),
        scene(&["mac-conflict-false"], [POWER, "alone"], move |namespace, objects| {
            objects.extend([
                without_mac(
                    host(namespace, "x", "registering")
                        .with(bmc("198.51.100.1"))
                        .with(conflict(namespace)),
                ),
                host(namespace, "y", "provisioned"),
            ]);
        }),
        with_host(
            &["ironic-node-fault"],
            [POWER, "power failure"],
            "provisioned",
            [status(json!({"conditions": [condition("Manageable", "False", "PowerFailure", "")]}))],
        ),
        with_host(
            &["registration-failed"],
            [POWER, "something new"],
            "registering",
            [registration("something new")],
        ),
    ]
}

fn without_mac(mut host: Value) -> Value {
    host["spec"].as_object_mut().map(|spec| spec.remove("bootMACAddress"));
    host
}
