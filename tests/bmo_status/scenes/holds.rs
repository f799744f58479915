//! Hosts that are paused, held off or being deleted.

use serde_json::json;
use unstuck_harness::metal3::layouts::OPERATOR;
use unstuck_harness::metal3::objects::*;
use unstuck_harness::objects::Edit;

use super::{
    DETACHED, HOST_FINALIZER, NONE, PAUSED, POWER, REFUSED_LOGIN, Scene, WIPE, old, scene, spec,
    status, with_host,
};
use crate::bmo_status::stage::the;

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
