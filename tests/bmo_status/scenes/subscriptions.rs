//! Event subscriptions.

use serde_json::{Value, json};
use unstuck_harness::metal3::objects::*;
use unstuck_harness::objects::Edit;

use super::{NONE, POWER, REFUSED_LOGIN, Scene, scene, spec, status};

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
