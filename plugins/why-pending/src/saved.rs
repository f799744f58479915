//! What `--save` keeps beyond the fields that the types in `kinds` decode.

use itertools::Itertools;
use serde_json::{Value, json};
use unstuck_cli::source::{Error, Source};
use unstuck_core::objects::{DecodeContext, Kind, Object, fields};
use unstuck_core::redact;
use unstuck_dump::saved::{self, Masks, Policy};
use unstuck_scheduler::objects::{DiskFields, Pod, PodSpec};

use crate::kinds::{
    Addresses, AutoscalerStatus, ConfigMap, Event, GROUP_SIZE_ANNOTATION, NodePool,
    PersistentVolume, PersistentVolumeClaim, ProvisioningRequest, VolcanoGroup,
};
use crate::query::{Query, Question};

/// The annotations that are read from a Pending pod's JSON.
const ANNOTATIONS: [&str; 6] = [
    GROUP_SIZE_ANNOTATION,
    VolcanoGroup::POD_ANNOTATION,
    "kubernetes.io/limit-ranger",
    "vpaUpdates",
    ProvisioningRequest::POD_ANNOTATIONS[0],
    ProvisioningRequest::POD_ANNOTATIONS[1],
];
/// What admission and the remedies' patches read from the JSON of a pod's spec, or a template's.
const POD_SPEC: &str = "affinity hostNetwork resources tolerations topologySpreadConstraints \
    containers.ports containers.resources initContainers.ports initContainers.resources";
/// How a pod names one of Kubernetes' own pod groups.
const POD_GROUP: &str = "schedulingGroup.podGroupName workloadRef.name workloadRef.podGroup \
    workloadRef.podGroupReplicaKey";

/// What is read from the status of each container of a Pending pod.
const CONTAINER_STATUS: &str = "name image restartCount state.waiting.reason state.waiting.message \
    state.running.startedAt state.terminated.exitCode state.terminated.reason \
    lastState.terminated.exitCode lastState.terminated.reason lastState.terminated.startedAt \
    lastState.terminated.finishedAt started state.terminated.message state.terminated.startedAt \
    state.terminated.finishedAt lastState.terminated.message";
/// What is read from the spec of a pod that is bound and has not started, and from its containers.
const BOUND_SPEC: &str = "dnsPolicy imagePullSecrets volumes.name volumes.configMap volumes.secret \
    volumes.projected.sources.configMap volumes.projected.sources.secret";
const BOUND_CONTAINER: &str = "env.valueFrom.configMapKeyRef env.valueFrom.secretKeyRef \
    envFrom.configMapRef envFrom.secretRef startupProbe.httpGet.port startupProbe.tcpSocket.port \
    startupProbe.grpc.port startupProbe.initialDelaySeconds startupProbe.periodSeconds \
    startupProbe.failureThreshold";
/// Its type has a flattened field, and so reads them all.
const VOLUME_SPEC: &str = "accessModes capacity claimRef.name claimRef.namespace claimRef.uid \
    csi.driver csi.volumeHandle nodeAffinity storageClassName volumeAttributesClassName volumeMode";
/// Stands for an entry of a ConfigMap that declares a pod template.
const TEMPLATE: &str = "<PodTemplate>";

pub const POLICY: Policy = Policy {
    hosts: true,
    annotations: |key| ANNOTATIONS.contains(&key),
    // `config_map` has rewritten them.
    config: |_, _| true,
    messages: |_, holder| {
        let message = holder["message"].as_str().unwrap_or_default();
        holder["type"] == "PodScheduled" || message.starts_with("Pod was rejected")
    },
    adjust,
    ..Policy::STRICT
};

/// Writes the file, with the Events that the analysis used.
pub fn save(source: &Source) -> Result<(), Error> {
    source.save_only(|snapshot, kind, namespace, name| {
        kind != Event::KIND
            || snapshot.get::<Event>(namespace, name).is_some_and(|event| event.message.is_used())
    })
}

/// All of a query that decides which Events are used.
pub fn question(query: &Query) -> String {
    let mode = match query.question {
        Question::Pending => "pending",
        Question::Manifests(_) => "manifests",
        Question::Audit => "audit",
        Question::Capacity(_) => "capacity",
        Question::Without(_) => "drain",
    };
    let namespace = query.namespace.as_deref().unwrap_or("*");
    let targets = query.targets.iter().map(ToString::to_string).sorted().join(", ");
    format!("{mode}; namespace {namespace}; selector {}; {targets}", query.selector)
}

fn adjust(kind: Kind, original: &Value, kept: &mut Value, _: &mut Masks) {
    if kind == Pod::KIND {
        if original["status"]["phase"].as_str().is_none_or(|phase| phase == "Pending") {
            pending_pod(original, kept);
        }
    } else if kind == PersistentVolume::KIND {
        kept["spec"] = fields::read_by::<DiskFields>(&original["spec"]).unwrap_or(json!({}));
        fields::copy(VOLUME_SPEC, &original["spec"], &mut kept["spec"]);
        let error = kept.pointer_mut("/metadata/annotations/longhorn.io~1volume-scheduling-error");
        if let Some(Value::String(error)) = error {
            *error = redact::unrecorded(error);
        }
    } else if kind == ConfigMap::KIND {
        kept["data"] = config_map(original).unwrap_or_default();
    } else if kind != NodePool::KIND {
        // A NodePool has a `spec.template.spec` too, which is no pod's.
        workload(kept);
    }
}

/// Entries that decode to the same hosts and templates, and hold nothing else.
fn config_map(original: &Value) -> Option<Value> {
    let map = ConfigMap::decode(&original.to_string(), &mut DecodeContext::default()).ok()?;
    if let Some(status) = map.autoscaler_status {
        return Some(json!({"status": autoscaler_status(status.ok())}));
    }
    let hosts = map.addresses.iter().map(|(key, addresses)| match addresses {
        Addresses::Hosts(hosts) => (key, hosts.iter().map(saved::host_url).join(" ")),
        Addresses::Word(word) => (key, saved::host_word(word)),
    });
    let templates = map.template_keys.iter().map(|key| (key, TEMPLATE.to_owned()));
    let entries = templates.chain(hosts).into_group_map();
    Some(entries.into_iter().map(|(key, parts)| (key.as_str(), parts.join(" "))).sorted().collect())
}

/// What is read of it, with the cloud's errors as a report shows them.
fn autoscaler_status(status: Option<Box<AutoscalerStatus>>) -> String {
    let Some(mut status) = status else { return "(unreadable)".into() };
    for group in &mut status.node_groups {
        let error = &mut group.scale_up.backoff_info.error_message;
        *error = redact::unrecorded(error);
    }
    json!(status).to_string()
}

fn pending_pod(original: &Value, kept: &mut Value) {
    fields::copy(POD_SPEC, &original["spec"], &mut kept["spec"]);
    fields::copy("spec.containers.image", original, kept);
    fields::copy(POD_GROUP, &original["spec"], &mut kept["spec"]);
    for list in ["containerStatuses", "initContainerStatuses"] {
        if let Some(statuses) = kept.pointer_mut(&format!("/status/{list}")) {
            fields::copy(CONTAINER_STATUS, &original["status"][list], statuses);
        }
    }
    if original["spec"]["nodeName"].is_string() {
        bound_spec(&original["spec"], &mut kept["spec"]);
    }
}

/// Of hooks, host aliases and search domains, it matters only that there are some.
fn bound_spec(original: &Value, kept: &mut Value) {
    fields::copy(BOUND_SPEC, original, kept);
    for list in ["containers", "initContainers"] {
        let originals = original[list].as_array().into_iter().flatten();
        for (container, original) in items(kept.get_mut(list)).zip(originals) {
            fields::copy(BOUND_CONTAINER, original, container);
            if original["lifecycle"]["postStart"].is_object() {
                container["lifecycle"] = json!({"postStart": {}});
            }
        }
    }
    if original["hostAliases"].get(0).is_some() {
        kept["hostAliases"] = json!([{}]);
    }
    if original["dnsConfig"]["searches"].get(0).is_some() {
        kept["dnsConfig"] = json!({"searches": [redact::MASK]});
    }
}

/// A workload holds its templates as JSON, so they have come whole.
fn workload(kept: &mut Value) {
    for pointer in ["/spec/template/spec", "/spec/jobTemplate/spec/template/spec"] {
        if let Some(spec) = kept.pointer_mut(pointer) {
            *spec = template_spec(spec.take());
        }
    }
    for claim in items(kept.pointer_mut("/spec/volumeClaimTemplates")) {
        *claim = (PersistentVolumeClaim::FIELDS)(claim).unwrap_or(json!({}));
    }
}

/// The fields of a pod template's spec that may be saved.
pub fn template_spec(mut whole: Value) -> Value {
    for list in ["containers", "initContainers"] {
        for container in items(whole.get_mut(list)).filter_map(Value::as_object_mut) {
            container.retain(|field, _| !["env", "command", "args"].contains(&field.as_str()));
        }
    }
    let mut spec = fields::read_by::<PodSpec>(&whole).unwrap_or(json!({}));
    fields::copy(POD_SPEC, &whole, &mut spec);
    for (volume, whole) in items(spec.get_mut("volumes")).zip(items(whole.get_mut("volumes"))) {
        if let Some(claim) =
            (PersistentVolumeClaim::FIELDS)(&whole["ephemeral"]["volumeClaimTemplate"])
        {
            volume["ephemeral"]["volumeClaimTemplate"] = claim;
        }
    }
    spec
}

fn items(list: Option<&mut Value>) -> impl Iterator<Item = &mut Value> {
    list.and_then(Value::as_array_mut).into_iter().flatten()
}
