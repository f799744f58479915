//! One scene for each cause that the objects alone can show, and near misses that must show none.

mod access;
mod holds;
mod installation;
mod platform;
mod subscriptions;

use serde_json::{Value, json};
use unstuck_harness::metal3::objects::*;
use unstuck_harness::objects::Edit;

use super::stage::upstream;

pub use self::{
    access::access, holds::holds, installation::installation, platform::platform,
    subscriptions::subscriptions,
};

pub const PAUSED: &str = "baremetalhost.metal3.io/paused";
pub const DETACHED: &str = "baremetalhost.metal3.io/detached";
pub const HOST_FINALIZER: &str = "baremetalhost.metal3.io";
pub const REFUSED_LOGIN: &str = "Failed to get power state for node 5f1. Error: Redfish exception occurred. Error: HTTP GET https://198.51.100.1/redfish/v1/Systems/1 returned code 401. Base.1.0.GeneralError: Incorrect username or password";
pub const NO_ROUTE: &str = "Failed to get power state for node 5f1. Error: Redfish connection failed for node 5f1: Unable to connect to https://198.51.100.1/redfish/v1/. Error: HTTPSConnectionPool(host='198.51.100.1', port=443): Max retries exceeded with url: /redfish/v1/ (Caused by NewConnectionError('Failed to establish a new connection: [Errno 113] No route to host'))";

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

const POWER: &str = "disruptive";
const WIPE: &str = "destructive";
const NONE: [&str; 2] = ["", ""];
