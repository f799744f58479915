//! What the API server adds to a new pod, and what it refuses. Only the dry run of `-f` has
//! webhooks and policies.
//!
//! Admitting a pod that was admitted before changes nothing, so an edited one can pass through again.

use serde_json::{Value, json};
use unstuck_core::Name;
use unstuck_core::objects::{DecodeContext, Object, Requirements, ResourceList};
use unstuck_core::quantity::Quantity;
use unstuck_scheduler::objects::Pod;

use crate::analysis::Context;
use crate::kinds::{Limit, LimitRange, PriorityClass, RuntimeClass};
use crate::report::Code;

#[derive(Clone)]
pub struct Denial {
    pub code: Code,
    pub why: String,
}

/// `metadata` needs a name and a namespace.
pub fn admit(metadata: &Value, mut spec: Value, context: &Context) -> Result<Pod, Denial> {
    let namespace = Name::from(metadata["namespace"].as_str().unwrap_or_default());
    context.inputs.assume_none::<LimitRange>(Some(&namespace));
    let ranges: Vec<_> = context
        .snapshot
        .in_namespace::<LimitRange>(&namespace)
        .flat_map(|range| range.spec.limits.iter().map(|limit| (&range.metadata.name, limit)))
        .collect();
    let uses_host_network = spec["hostNetwork"] == true;
    for container in containers(&mut spec) {
        default_container(container, uses_host_network, &ranges);
    }
    default_pod_level(&mut spec);
    set_priority(&mut spec, context)?;
    set_runtime(&mut spec, context)?;
    merge_label_keys(&mut spec, &metadata["labels"]);
    for key in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        add_to(
            &mut spec["tolerations"],
            json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}),
        );
    }
    let json =
        json!({"metadata": metadata, "spec": spec, "status": {"phase": "Pending"}}).to_string();
    let pod = Pod::decode(&json, &mut DecodeContext::default())
        .map_err(|error| Denial { code: Code::AdmissionDenied, why: error.to_string() })?;
    if pod.spec.containers.is_empty() {
        return Err(Denial {
            code: Code::AdmissionDenied,
            why: "its pod spec has no containers; check the indentation".into(),
        });
    }
    validate(&pod, &ranges)?;
    Ok(pod)
}

/// The same for a template, whose priority comes from its class whatever number it states.
pub fn admit_anew(metadata: &Value, mut spec: Value, context: &Context) -> Result<Pod, Denial> {
    spec.as_object_mut().map(|fields| fields.remove("priority"));
    admit(metadata, spec, context)
}

/// The containers of a pod spec, init containers included.
pub fn containers(spec: &mut Value) -> impl Iterator<Item = &mut Value> {
    let lists = spec
        .as_object_mut()
        .into_iter()
        .flatten()
        .filter(|(key, _)| matches!(key.as_str(), "containers" | "initContainers"));
    lists
        .filter_map(|(_, list)| list.as_array_mut())
        .flatten()
        .filter(|container| container.is_object())
}

/// Appends to a list, which may not exist yet, unless the item is there.
pub fn add_to(list: &mut Value, item: Value) {
    match list.as_array_mut() {
        Some(items) if items.contains(&item) => {}
        Some(items) => items.push(item),
        None => *list = json!([item]),
    }
}

fn fill(resources: &mut Value, list: &str, name: &str, amount: Value) {
    if resources[list][name].is_null() {
        resources[list][name] = amount;
    }
}

fn limits_of(resources: &Value) -> serde_json::Map<String, Value> {
    resources["limits"].as_object().cloned().unwrap_or_default()
}

fn default_container(container: &mut Value, uses_host_network: bool, ranges: &[(&Name, &Limit)]) {
    for (name, limit) in limits_of(&container["resources"]) {
        fill(&mut container["resources"], "requests", &name, limit);
    }
    for (_, range) in ranges.iter().filter(|(_, range)| range.r#type == "Container") {
        // The server fills a LimitRange's own gaps in this order, which one in a manifest still has.
        let limits = [&range.default, &range.max].map(|amounts| ("limits", amounts));
        let requests = [&range.default_request, &range.default, &range.max, &range.min]
            .map(|amounts| ("requests", amounts));
        for (list, amounts) in limits.into_iter().chain(requests) {
            for (name, amount) in amounts.iter() {
                fill(&mut container["resources"], list, name, json!(amount.to_string()));
            }
        }
    }
    let ports = container.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten();
    for port in ports.filter(|port| uses_host_network && port.is_object()) {
        port["hostPort"] = port["containerPort"].clone();
    }
}

/// A pod-level limit becomes the request, unless a container has one.
fn default_pod_level(spec: &mut Value) {
    for (name, limit) in limits_of(&spec["resources"]) {
        if containers(spec).all(|container| container["resources"]["requests"][&name].is_null()) {
            fill(&mut spec["resources"], "requests", &name, limit);
        }
    }
}

fn missing(kind: &str, name: &str, is_seen: bool) -> Denial {
    match is_seen {
        true => {
            Denial { code: Code::ReferenceMissing, why: format!("{kind} {name} does not exist") }
        }
        false => {
            Denial { code: Code::VerdictUnknown, why: format!("{kind} {name} could not be read") }
        }
    }
}

fn set_priority(spec: &mut Value, context: &Context) -> Result<(), Denial> {
    if !spec["priority"].is_null() {
        return Ok(());
    }
    let snapshot = context.snapshot;
    let name = Name::from(spec["priorityClassName"].as_str().unwrap_or_default());
    let is_seen =
        context.inputs.require_kind::<PriorityClass>(None, "no default class was assumed");
    let class = match name.as_str() {
        "" => snapshot
            .all::<PriorityClass>()
            .filter(|class| class.global_default)
            .min_by_key(|class| class.value),
        _ => snapshot.named::<PriorityClass>(&name),
    };
    let (value, policy) = match (class, name.as_str()) {
        (Some(class), _) => {
            spec["priorityClassName"] = json!(class.metadata.name);
            (class.value, class.preemption_policy.clone())
        }
        (None, "") => (0, Name::default()),
        (None, "system-cluster-critical") => (2 * PriorityClass::HIGHEST, Name::default()),
        (None, "system-node-critical") => (2 * PriorityClass::HIGHEST + 1000, Name::default()),
        (None, _) => {
            let member =
                snapshot.all::<Pod>().find(|pod| !is_seen && pod.spec.priority_class_name == name);
            member
                .map(|pod| (pod.priority(), pod.spec.preemption_policy.clone()))
                .ok_or_else(|| missing("PriorityClass", &name, is_seen))?
        }
    };
    spec["priority"] = json!(value);
    if !policy.is_empty() && spec["preemptionPolicy"].is_null() {
        spec["preemptionPolicy"] = json!(policy);
    }
    Ok(())
}

fn set_runtime(spec: &mut Value, context: &Context) -> Result<(), Denial> {
    let Some(name) = spec["runtimeClassName"].as_str().map(Name::from) else { return Ok(()) };
    let is_seen =
        context.inputs.require_kind::<RuntimeClass>(None, "what they add to a pod is unknown");
    let class = context
        .snapshot
        .named::<RuntimeClass>(&name)
        .ok_or_else(|| missing("RuntimeClass", &name, is_seen))?;
    if class.overhead.pod_fixed.is_object() {
        spec["overhead"] = class.overhead.pod_fixed.clone();
    }
    for (key, value) in class.scheduling.node_selector.iter() {
        let own = &mut spec["nodeSelector"][key.as_str()];
        if own.as_str().is_some_and(|own| own != value) {
            return Err(Denial {
                code: Code::AdmissionDenied,
                why: format!("its nodeSelector and that of RuntimeClass {name} disagree on {key}"),
            });
        }
        *own = json!(value);
    }
    class
        .scheduling
        .tolerations
        .iter()
        .for_each(|toleration| add_to(&mut spec["tolerations"], toleration.clone()));
    Ok(())
}

fn merge_label_keys(spec: &mut Value, labels: &Value) {
    for kind in ["podAffinity", "podAntiAffinity"] {
        let terms = spec.pointer_mut(&format!(
            "/affinity/{kind}/requiredDuringSchedulingIgnoredDuringExecution"
        ));
        for term in terms
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .filter(|term| term["labelSelector"].is_object())
        {
            for (field, operator) in [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")] {
                let keys = term[field].as_array().cloned().unwrap_or_default();
                for (key, value) in
                    keys.iter().filter_map(|key| Some((key, labels.get(key.as_str()?)?)))
                {
                    add_to(
                        &mut term["labelSelector"]["matchExpressions"],
                        json!({"key": key, "operator": operator, "values": [value]}),
                    );
                }
            }
        }
    }
}

fn validate(pod: &Pod, ranges: &[(&Name, &Limit)]) -> Result<(), Denial> {
    let spec = &pod.spec;
    let own = spec.all_containers().map(|container| {
        ("Container", format!("container {}", container.name), container.resources.clone())
    });
    let whole = Requirements {
        requests: total(pod, |resources| &resources.requests),
        limits: total(pod, |resources| &resources.limits),
    };
    for (kind, subject, resources) in own.chain([("Pod", "the pod".to_owned(), whole)]) {
        let above = resources.requests.iter().find_map(|(name, request)| {
            Some((name, request, resources.limits.get(name).filter(|limit| *limit < request)?))
        });
        if let Some((name, request, limit)) = above
            && kind == "Container"
        {
            return Err(Denial {
                code: Code::AdmissionDenied,
                why: format!(
                    "{subject} requests {request} {name}, which is above its limit of {limit}"
                ),
            });
        }
        for (name, range) in ranges.iter().filter(|(_, range)| range.r#type == kind) {
            if let Some(breach) = breach(&resources, range) {
                return Err(Denial {
                    code: Code::LimitRangeViolated,
                    why: format!("LimitRange {name} allows {breach} for {subject}"),
                });
            }
        }
    }
    Ok(())
}

fn breach(Requirements { requests, limits }: &Requirements, range: &Limit) -> Option<String> {
    let below = range
        .min
        .iter()
        .find(|(name, least)| requests.get(name).is_none_or(|request| request < *least));
    let above = range.max.iter().find(|(name, most)| {
        limits.get(name).is_none_or(|limit| limit > *most)
            || requests.get(name).is_some_and(|request| request > *most)
    });
    let thousandths = |amount: Option<Quantity>| {
        amount.map(|amount| i128::from(amount.millis())).filter(|amount| *amount > 0)
    };
    let apart = range.max_limit_request_ratio.iter().find(|(name, ratio)| {
        thousandths(limits.get(name))
            .zip(thousandths(requests.get(name)))
            .is_none_or(|(limit, request)| limit * 1000 > request * i128::from(ratio.millis()))
    });
    (below.map(|(name, least)| format!("no {name} request below {least}")))
        .or_else(|| above.map(|(name, most)| format!("only a {name} limit of at most {most}")))
        .or_else(|| {
            apart.map(|(name, ratio)| {
                format!("only a {name} limit of at most {ratio} times the request")
            })
        })
}

/// The pod's requests or its limits, as a LimitRange and a quota count them.
pub fn total(pod: &Pod, list: impl Fn(&Requirements) -> &ResourceList) -> ResourceList {
    let mut sum = ResourceList::default();
    let mut start_up = ResourceList::default();
    for init in &pod.spec.init_containers {
        let mut need = sum.clone();
        need.add(list(&init.resources));
        start_up.raise_to(&need);
        if init.sidecar {
            sum = need;
        }
    }
    pod.spec.containers.iter().for_each(|container| sum.add(list(&container.resources)));
    sum.raise_to(&start_up);
    list(&pod.spec.resources).iter().for_each(|(name, amount)| sum.set(name, amount));
    sum
}
