//! One scene for each cause that the objects alone can show, and near misses that must show none.

use serde_json::{Value, json};
use unstuck_harness::{
    metal3::{layouts::OPERATOR, objects::*},
    objects::{Edit, item},
};

use super::stage::{the, upstream};

pub const PAUSED: &str = "baremetalhost.metal3.io/paused";
pub const DETACHED: &str = "baremetalhost.metal3.io/detached";
pub const HOST_FINALIZER: &str = "baremetalhost.metal3.io";
pub const REFUSED_LOGIN: &str = "Failed to get power state for node 5f1. Error: Redfish exception occurred. Error: HTTP GET https://198.51.100.1/redfish/v1/Systems/1 returned code 401.";

type InNamespace = dyn Fn(&str) -> Vec<Value> + Sync;

pub struct Scene {
    pub objects: Box<InNamespace>,
    /// The causes of the host or subscription `x`, in order.
    pub causes: &'static [&'static str],
    /// The risk of the first cause's first remedy, and a phrase in its finding.
    pub expected: [&'static str; 2],
}

/// `change` gets the upstream layout, and a Secret for each of the hosts `x` and `y`.
fn scene(
    causes: &'static [&'static str],
    expected: [&'static str; 2],
    change: impl Fn(&str, &mut Vec<Value>) + Sync + 'static,
) -> Scene {
    let objects = move |namespace: &str| {
        let mut objects = upstream(namespace, ["x", "y"].map(|name| bmc_secret(namespace, name)));
        change(namespace, &mut objects);
        objects
    };
    Scene { objects: Box::new(objects), causes, expected }
}

/// The host `x` in a state, with `changes` merged into it.
fn with_host<const N: usize>(
    causes: &'static [&'static str],
    expected: [&'static str; 2],
    state: &'static str,
    changes: [Value; N],
) -> Scene {
    scene(causes, expected, move |namespace, objects| {
        objects.push(changes.iter().cloned().fold(host(namespace, "x", state), Edit::with));
    })
}

/// The host `x` in a state, and an object of another kind that has its name.
fn beside(
    causes: &'static [&'static str],
    expected: [&'static str; 2],
    (state, change): (&'static str, Value),
    kind: &'static str,
    body: Value,
) -> Scene {
    scene(causes, expected, move |namespace, objects| {
        objects.extend([
            host(namespace, "x", state).with(change.clone()),
            metal3(kind, namespace, "x").with(body.clone()),
        ]);
    })
}

fn spec(spec: Value) -> Value {
    json!({"spec": spec})
}

fn status(status: Value) -> Value {
    json!({"status": status})
}

fn old() -> Value {
    status(json!({"lastUpdated": LONG_AGO}))
}

fn waiting(pod: &mut Value, reason: &str) {
    pod["status"]["conditions"][0]["status"] = json!("False");
    let container = &mut pod["status"]["containerStatuses"][0];
    (container["ready"], container["state"]) =
        (json!(false), json!({"waiting": {"reason": reason}}));
}

const POWER: &str = "disruptive";
const WIPE: &str = "destructive";
const NONE: [&str; 2] = ["", ""];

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

pub fn access() -> Vec<Scene> {
    let bmc = |address: &str| spec(json!({"bmc": {"address": address}}));
    let registration = |message| failure("registration error", 1, message);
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
            [registration(
                "Failed to get power state for node 5f1. Error: x509: unknown authority",
            )],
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

pub fn holds() -> Vec<Scene> {
    let (paused, deleted) = (|| annotation(PAUSED, "false"), || deletion(HOST_FINALIZER));
    let off = || status(json!({"poweredOn": false}));
    let backoff = |kind| failure(kind, 9, REFUSED_LOGIN);
    let detached =
        |value| annotation(DETACHED, value).with(status(json!({"operationalStatus": "detached"})));
    vec![
        with_host(&["host-paused"], [POWER, "even false"], "provisioned", [paused()]),
        with_host(
            &["host-paused"],
            [WIPE, "DO NOT UNPAUSE"],
            "provisioned",
            [paused(), spec(json!({"image": {"url": "http://192.0.2.2/other"}}))],
        ),
        with_host(
            &["host-paused", "deletion-blocked"],
            [WIPE, "DO NOT UNPAUSE"],
            "provisioned",
            [paused(), deleted()],
        ),
        scene(
            &["host-paused", "status-lost"],
            [WIPE, "DO NOT UNPAUSE"],
            move |namespace, objects| {
                objects.push(
                    new_host(namespace, "x").with(paused()).with(spec(json!({"image": image()}))),
                )
            },
        ),
        scene(&["host-paused"], [POWER, "only enforce spec.online"], move |namespace, objects| {
            let saved = annotation(
                "baremetalhost.metal3.io/status",
                &host(namespace, "x", "provisioned")["status"].to_string(),
            );
            objects.push(
                new_host(namespace, "x")
                    .with(paused())
                    .with(saved)
                    .with(spec(json!({"image": image()}))),
            );
        }),
        scene(
            &["operator-down", "status-lost"],
            [WIPE, "write the system"],
            |namespace, objects| {
                the(objects, "Deployment", OPERATOR)["spec"]["replicas"] = json!(0);
                objects.push(
                    new_host(namespace, "x")
                        .with(spec(json!({"image": image(), "consumerRef": {"name": "m"}}))),
                );
            },
        ),
        with_host(&[], NONE, "powering off before delete", [deleted()]),
        with_host(
            &["host-stalled"],
            [WIPE, "should have left"],
            "available",
            [old(), spec(json!({"image": image()}))],
        ),
        with_host(
            &["host-stalled"],
            [POWER, "servicing"],
            "provisioned",
            [old(), status(json!({"operationalStatus": "servicing"}))],
        ),
        with_host(
            &["failure-loop"],
            [POWER, "failed 6 times"],
            "provisioned",
            [status(json!({"errorCount": 6}))],
        ),
        with_host(&[], NONE, "provisioned", [old(), status(json!({"errorCount": 6}))]),
        with_host(
            &["host-held-off"],
            [POWER, "fencing"],
            "provisioned",
            [annotation("reboot.metal3.io/remediation", ""), off()],
        ),
        with_host(&[], NONE, "available", [annotation("reboot.metal3.io/remediation", "")]),
        with_host(
            &["deletion-delayed"],
            [POWER, "Do not remove the annotation"],
            "provisioned",
            [detached(r#"{"deleteAction":"delay"}"#), deleted()],
        ),
        with_host(&[], NONE, "provisioned", [detached(r#"{"deleteAction":"delay"}"#)]),
        with_host(
            &["deletion-blocked"],
            [POWER, "example.com/backup"],
            "available",
            [deletion("example.com/backup")],
        ),
        with_host(
            &["bmc-unauthorized", "retry-backoff"],
            [POWER, "9 failures"],
            "provisioned",
            [backoff("registration error")],
        ),
        scene(&["no-capacity"], [POWER, "/y, of which 1 is stuck"], |namespace, objects| {
            let holder = host(namespace, "y", "inspecting").with(failure(
                "inspection error",
                1,
                "timeout reached while inspecting the node",
            ));
            objects.extend([
                host(namespace, "x", "inspecting")
                    .with(status(json!({"operationalStatus": "delayed"}))),
                holder,
            ]);
        }),
        with_host(&["host-stalled"], [POWER, "no cause was found"], "inspecting", [old()]),
        with_host(
            &["failure-loop"],
            [POWER, "failed 4 times"],
            "inspecting",
            [status(json!({"errorCount": 4}))],
        ),
    ]
}

pub fn installation() -> Vec<Scene> {
    let wanted = || spec(json!({"image": image()}));
    let failed = |message| failure("provisioning error", 1, message);
    let hints = |hints| spec(json!({"rootDeviceHints": hints}));
    let firmware = |valid, change| {
        status(json!({"settings": {}, "conditions": [condition("Valid", valid, "ConfigurationError", "Invalid BIOS setting"), condition("ChangeDetected", change, "Success", "")]})).with(spec(json!({"settings": {}})))
    };
    let ramdisk = |condition| {
        spec(json!({"architecture": "x86_64"}))
            .with(status(json!({"architecture": "x86_64", "conditions": [condition]})))
    };
    let same = || json!({});
    vec![
        with_host(
            &["ramdisk-silent"],
            [POWER, "spec.bootMode is UEFI"],
            "inspecting",
            [failure("inspection error", 1, "timeout reached while inspecting the node")],
        ),
        with_host(
            &["host-offline"],
            [WIPE, "spec.online"],
            "available",
            [wanted(), spec(json!({"online": false}))],
        ),
        with_host(
            &["data-secret-missing"],
            [WIPE, "/cloud-init, which spec.userData"],
            "provisioning",
            [spec(json!({"userData": {"name": "cloud-init"}}))],
        ),
        with_host(
            &["data-secret-missing"],
            [WIPE, "spec.metaData"],
            "inspecting",
            [wanted(), spec(json!({"metaData": {"name": "meta"}}))],
        ),
        with_host(
            &["data-secret-unusable"],
            [WIPE, "neither the key userData"],
            "provisioning",
            [spec(json!({"userData": {"name": "y-bmc"}}))],
        ),
        with_host(&[], NONE, "provisioning", [spec(json!({"networkData": {"name": "y-bmc"}}))]),
        with_host(&[], NONE, "provisioned", [spec(json!({"userData": {"name": "long-gone"}}))]),
        with_host(
            &["image-checksum-missing"],
            [WIPE, "spec.image.checksum"],
            "provisioning",
            [spec(json!({"image": {"checksum": ""}})), failed("Missing 'image_source' parameter")],
        ),
        with_host(
            &[],
            NONE,
            "provisioning",
            [spec(json!({"image": {"checksum": "", "format": "live-iso"}}))],
        ),
        with_host(
            &["image-unusable"],
            [WIPE, "does not match spec.image.checksum"],
            "deprovisioning",
            [wanted(), failed("Image provisioning failed: Error verifying image checksum")],
        ),
        with_host(
            &["image-unusable"],
            [WIPE, "cannot fetch spec.image.url"],
            "deprovisioning",
            [
                wanted(),
                failed(
                    "Image provisioning failed (url: u, checksum: c): Validation of image href u failed, reason: Got HTTP code 404",
                ),
            ],
        ),
        with_host(
            &["image-unusable"],
            [POWER, "DO NOT change"],
            "provisioned",
            [failure(
                "provisioned registration error",
                1,
                &format!("Host adoption failed: Validation of image href {IMAGE} failed"),
            )],
        ),
        with_host(
            &["provisioning-failed"],
            [WIPE, "ipa.kernel"],
            "deprovisioning",
            [
                wanted(),
                failed(
                    "Image provisioning failed: Validation of image href http://192.0.2.2/ipa.kernel failed",
                ),
            ],
        ),
        with_host(
            &["provisioning-failed"],
            [WIPE, "InsertMedia"],
            "deprovisioning",
            [
                wanted(),
                failed(
                    "HTTP POST https://198.51.100.1/redfish/v1/VirtualMedia.InsertMedia: the share's certificate is bad",
                ),
            ],
        ),
        with_host(
            &["preparation-failed"],
            [WIPE, "bios.exe"],
            "preparing",
            [
                wanted(),
                failure(
                    "preparation error",
                    1,
                    "Failed to download firmware http://192.0.2.2/bios.exe: checksum mismatch",
                ),
            ],
        ),
        with_host(
            &["bmc-unauthorized"],
            [WIPE, "x-bmc"],
            "deprovisioning",
            [failure("provisioning error", 1, &format!("Cleaning failed: {REFUSED_LOGIN}"))],
        ),
        with_host(
            &["root-device-not-found"],
            [WIPE, "/dev/sdb"],
            "available",
            [
                spec(json!({"customDeploy": {"method": "install_coreos"}})),
                hints(json!({"deviceName": "/dev/sdb"})),
            ],
        ),
        beside(
            &["firmware-not-observed"],
            [WIPE, "never taken in"],
            ("preparing", status(json!({"lastUpdated": "2090-01-01T11:30:00Z"}))),
            "HostFirmwareSettings",
            spec(json!({"settings": {"Turbo": "on"}})),
        ),
        with_host(
            &["provisioning-retries-exhausted"],
            [WIPE, "given up"],
            "available",
            [
                wanted(),
                failure(
                    "provisioning error",
                    6,
                    "provisioning failed 5 times, retry limit (5) reached; change image",
                ),
            ],
        ),
        with_host(
            &["root-device-not-found"],
            [WIPE, "minSizeGigabytes 448"],
            "provisioning",
            [hints(json!({"minSizeGigabytes": 448}))],
        ),
        with_host(
            &[],
            NONE,
            "provisioning",
            [hints(json!({"minSizeGigabytes": 447, "model": "Disk 9", "rotational": false}))],
        ),
        with_host(
            &["root-device-not-found"],
            [WIPE, "the default asks for deviceName /dev/sda"],
            "provisioning",
            [status(json!({"hardware": {"storage": [{"name": "/dev/nvme0n1"}]}}))],
        ),
        with_host(
            &["root-device-not-found"],
            [WIPE, "profile dell-raid asks for hctl 0:2:0:0"],
            "provisioning",
            [spec(json!({"hardwareProfile": "dell-raid"}))],
        ),
        with_host(
            &["cleaning-failed"],
            [WIPE, "automatedCleaningMode"],
            "deprovisioning",
            [failed("Cleaning failed: Agent returned error for clean step")],
        ),
        beside(
            &["preprovisioning-image-not-ready"],
            [POWER, "ImageBuildInvalid"],
            ("inspecting", same()),
            "PreprovisioningImage",
            ramdisk(condition("Error", "True", "ImageBuildInvalid", "bad nmstate")),
        ),
        beside(
            &[],
            NONE,
            ("inspecting", same()),
            "PreprovisioningImage",
            ramdisk(condition("Ready", "True", "ImageSuccess", "")),
        ),
        beside(
            &["firmware-invalid"],
            [WIPE, "Invalid BIOS setting"],
            ("preparing", same()),
            "HostFirmwareSettings",
            firmware("False", "True"),
        ),
        beside(
            &["firmware-invalid"],
            [POWER, "HostFirmwareComponents"],
            ("provisioned", same()),
            "HostFirmwareComponents",
            firmware("False", "True").with(spec(json!({"updates": []}))),
        ),
        beside(
            &["firmware-not-observed"],
            [WIPE, "generation 2"],
            ("preparing", old()),
            "HostFirmwareSettings",
            firmware("True", "False").with(json!({"metadata": {"generation": 2}})),
        ),
        beside(
            &["firmware-change-waiting"],
            [POWER, "HostUpdatePolicy"],
            ("provisioned", same()),
            "HostFirmwareSettings",
            firmware("True", "True"),
        ),
        beside(
            &["data-image-failed"],
            [POWER, "3 times"],
            ("provisioned", status(json!({"poweredOn": false}))),
            "DataImage",
            spec(json!({"url": IMAGE}))
                .with(status(json!({"error": {"count": 3, "message": "404"}}))),
        ),
    ]
}

pub fn subscriptions() -> Vec<Scene> {
    let of_y = |causes, expected, change: Value| {
        scene(causes, expected, move |namespace, objects| {
            objects.extend([
                host(namespace, "y", "provisioned"),
                subscription(namespace, "x", "y").with(change.clone()),
            ])
        })
    };
    let error = |text| status(json!({"error": text}));
    vec![
        of_y(
            &["subscription-host-missing"],
            ["safe", "/typo, which does not exist"],
            spec(json!({"hostName": "typo"})),
        ),
        of_y(
            &["subscription-host-missing"],
            ["safe", "remove-finalizer:"],
            spec(json!({"hostName": "gone"})).with(deletion("bmceventsubscription.metal3.io")),
        ),
        of_y(
            &["subscription-secret-missing"],
            ["safe", "/headers"],
            spec(json!({"httpHeadersRef": {"name": "headers"}})),
        ),
        of_y(
            &["subscription-failed"],
            ["safe", "Only the operator's log"],
            error("failed to create a subscription"),
        ),
        of_y(
            &["subscription-stalled"],
            ["safe", "no status.subscriptionID"],
            error("baremetal host \"\""),
        ),
        of_y(
            &[],
            NONE,
            error("failed to create a subscription").with(status(json!({"subscriptionID": "7"}))),
        ),
        scene(&["bmc-unauthorized"], [POWER, "BMCEventSubscription"], |namespace, objects| {
            objects.extend([
                host(namespace, "y", "registering").with(failure(
                    "registration error",
                    1,
                    REFUSED_LOGIN,
                )),
                subscription(namespace, "x", "y"),
            ]);
        }),
    ]
}
