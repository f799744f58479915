//! Whether a pod still stands for its workload's template.
//!
//! An edit is simulated on the pod and written to the template. That proves nothing if the template
//! has changed since, as a StatefulSet's can under a Pending pod, or if a webhook overrides it.

use serde_json::Value;
use unstuck_core::quantity::Quantity;

use super::scenario::Scenario;

const OF_POD: [&str; 6] = [
    "/nodeSelector",
    "/affinity/nodeAffinity",
    "/affinity/podAffinity",
    "/affinity/podAntiAffinity",
    "/topologySpreadConstraints",
    "/priorityClassName",
];

/// A scheduling field in which the template asks for something that the pod does not.
pub fn field(scenario: &Scenario) -> Option<&'static str> {
    let template = scenario.workload()?.template().spec();
    let spec = scenario.spec()?;
    let differs = |wanted: &Value, found: &Value, path: &str| {
        wanted
            .pointer(path)
            .is_some_and(|wanted| !holds(found.pointer(path).unwrap_or(&Value::Null), wanted))
    };
    // A DaemonSet replaces the node affinity of its pods.
    let is_kept =
        |path: &&str| !(scenario.pod().is_node_bound() && path.ends_with("/nodeAffinity"));
    let for_pod = OF_POD.into_iter().filter(is_kept).find(|path| differs(&template, &spec, path));
    let is_resized = ["containers", "initContainers"].iter().any(|list| {
        items(&template[list]).any(|wanted| {
            let found = items(&spec[list]).find(|found| found["name"] == wanted["name"]);
            differs(wanted, found.unwrap_or(&Value::Null), "/resources")
        })
    });
    for_pod.and_then(|path| path.rsplit('/').next()).or(is_resized.then_some("resources"))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Whether `found` has all of `wanted`. Admission may have added to it.
fn holds(found: &Value, wanted: &Value) -> bool {
    let amount = |value: &Value| serde_json::from_value::<Quantity>(value.clone()).ok();
    match wanted {
        Value::Object(fields) => fields.iter().all(|(key, value)| holds(&found[key], value)),
        Value::Array(list) => list.iter().all(|item| items(found).any(|own| holds(own, item))),
        _ if wanted.is_null() || wanted == "" => true,
        _ => found == wanted || amount(wanted).is_some_and(|wanted| amount(found) == Some(wanted)),
    }
}
