//! The compact pod. A cluster can have 150,000, so replicas share their labels and spec.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1 as api;
use serde::Deserialize;
use unstuck_core::Name;
use unstuck_core::objects::{
    Condition, DecodeContext, DecodeError, FromProtobuf, Kind, Meta, Object, Requirements,
    ResourceList, from_json,
};

use super::pod_state::ContainerStatus;
use super::spec_cache::Specs;
use super::{Health, Held, HeldByContainer, PodAnnotations, PodSpec};
use crate::protobuf::{self, schema};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Phase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
    Unknown,
}

#[derive(Clone, Default, PartialEq)]
pub struct Pod {
    pub metadata: Meta<PodAnnotations>,
    /// The spec without its `nodeName`, which is [`Self::node`].
    pub spec: Arc<PodSpec>,
    pub node: Name,
    pub nominated_node: Name,
    pub phase: Phase,
    pub ready: bool,
    pub health: Health,
    pub started: Option<Timestamp>,
    /// When `PodScheduled` last changed: for a bound pod, when it got its node.
    pub scheduled: Option<Timestamp>,
    /// Whether the scheduler chose this pod as a victim of preemption.
    pub preempted: bool,
    /// What its kubelet says that it holds, unless that is known to be what its spec asks for.
    pub held: Option<Arc<Held>>,
    /// The ResourceClaims that were made for it from templates.
    pub claim_statuses: Box<[ClaimStatus]>,
    /// The `PodScheduled` condition, while it is not true.
    pub refusal: Option<Box<Condition>>,
    /// For a Failed pod, `status.reason` and `status.message`.
    pub failure: Option<Box<(Name, String)>>,
    last_event: Option<Timestamp>,
    whole: RawJson,
}

/// A Pending pod's JSON. It can hold credentials, so nothing prints it.
#[derive(Clone, Default)]
struct RawJson(Option<Arc<str>>);

/// Pods are compared by their compact fields, since the same JSON can be spelled in many ways.
impl PartialEq for RawJson {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimStatus {
    pub name: Name,
    /// With none, the pod needs no claim after all.
    pub resource_claim_name: Option<Name>,
}

impl Pod {
    pub fn namespace(&self) -> &Name {
        &self.metadata.namespace
    }

    pub fn name(&self) -> &Name {
        &self.metadata.name
    }

    pub fn priority(&self) -> i32 {
        self.spec.priority
    }

    pub fn is_bound(&self) -> bool {
        !self.node.is_empty()
    }

    /// Whether its controller is of this kind.
    pub fn is_owned_by(&self, kind: &str) -> bool {
        self.metadata.controller().is_some_and(|owner| owner.kind == kind)
    }

    /// Whether it belongs to its node, as a DaemonSet's pod and a static pod do.
    pub fn is_node_bound(&self) -> bool {
        self.is_owned_by("DaemonSet") || self.is_owned_by("Node")
    }

    /// Whether the scheduler has a decision to make about it.
    pub fn awaits_scheduler(&self) -> bool {
        self.phase == Phase::Pending
            && !self.is_bound()
            && !self.metadata.is_terminating()
            && self.spec.scheduling_gates.is_empty()
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.phase, Phase::Succeeded | Phase::Failed)
    }

    /// Decodes any view of a Pending pod's full object. Other pods are not kept whole.
    pub fn whole<T: serde::de::DeserializeOwned>(&self) -> Option<Result<T, DecodeError>> {
        self.whole.0.as_deref().map(from_json)
    }
}

/// `namespace/name`.
impl fmt::Display for Pod {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace(), self.name())
    }
}

impl fmt::Debug for Pod {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pod({self})")
    }
}

#[derive(Deserialize)]
struct Wire {
    #[serde(default)]
    metadata: Meta<PodAnnotations>,
    spec: PodSpec,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WithoutSpec {
    metadata: Meta<PodAnnotations>,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: Option<Phase>,
    reason: Name,
    message: String,
    conditions: Vec<Condition>,
    nominated_node_name: Name,
    start_time: Option<Timestamp>,
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
    resource_claim_statuses: Vec<ClaimStatus>,
    allocated_resources: ResourceList,
    resources: Option<Requirements>,
}

impl Status {
    fn containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.container_statuses.iter().chain(&self.init_container_statuses)
    }

    fn health(&self, phase: Phase, spec: &PodSpec) -> Health {
        let is_false =
            |r#type| Condition::find(&self.conditions, r#type).is_some_and(|it| !it.is_true());
        let is_initializing = || {
            let mut statuses = self.init_container_statuses.iter();
            statuses.any(|status| {
                let is_sidecar = spec.running_containers().any(|it| it.name == status.name);
                !is_sidecar && !status.is_done()
            })
        };
        if self.containers().any(ContainerStatus::is_failing) {
            Health::Failing
        } else if self.containers().any(ContainerStatus::cannot_start) {
            Health::CannotStart
        } else if phase == Phase::Pending && (is_false("Initialized") || is_initializing()) {
            Health::Initializing
        } else if phase == Phase::Running && is_false("Ready") {
            Health::Unready
        } else {
            Health::Fine
        }
    }
}

impl Pod {
    fn new(
        WithoutSpec { mut metadata, status }: WithoutSpec,
        (spec, node): (Arc<PodSpec>, Name),
        json: Option<&str>,
        context: &mut DecodeContext,
    ) -> Result<Self, DecodeError> {
        metadata.apply_defaults(&Self::KIND, context)?;
        metadata.labels = context.with_interner(|specs: &mut Specs| specs.labels(metadata.labels));

        let phase =
            status.phase.unwrap_or(if node.is_empty() { Phase::Pending } else { Phase::Unknown });
        let condition = |r#type| Condition::find(&status.conditions, r#type);
        let scheduled = condition("PodScheduled");
        Ok(Self {
            metadata,
            node,
            phase,
            ready: condition("Ready").is_some_and(Condition::is_true),
            health: status.health(phase, &spec),
            started: status.start_time,
            scheduled: scheduled.and_then(|condition| condition.last_transition_time),
            preempted: condition("DisruptionTarget")
                .is_some_and(|target| target.is_true() && target.reason == "PreemptionByScheduler"),
            held: held(&spec, &status)
                .map(|held| context.with_interner(|specs: &mut Specs| specs.held(held))),
            claim_statuses: status.resource_claim_statuses.into(),
            refusal: scheduled.filter(|condition| !condition.is_true()).cloned().map(Box::new),
            last_event: Condition::newest(&status.conditions).max(status.start_time),
            whole: RawJson(if phase == Phase::Pending { json.map(Arc::from) } else { None }),
            spec,
            nominated_node: status.nominated_node_name,
            failure: (phase == Phase::Failed).then(|| Box::new((status.reason, status.message))),
        })
    }
}

impl Object for Pod {
    const KIND: Kind = Kind::built_in::<Self, api::Pod>();
    const FIELDS: unstuck_core::objects::fields::Filter =
        unstuck_core::objects::fields::read_by::<Wire>;
    const PROTOBUF: Option<FromProtobuf<Self>> = Some(|message, context| {
        let spec = context.with_interner(|specs: &mut Specs| specs.decode_spec(message))?;
        Self::new(protobuf::decode(message, schema::POD)?, spec, None, context)
    });

    fn decode(json: &str, context: &mut DecodeContext) -> Result<Self, DecodeError> {
        let Wire { metadata, mut spec, status } = from_json(json)?;
        let node = std::mem::take(&mut spec.node_name);
        let spec = context.with_interner(|specs: &mut Specs| specs.spec(&spec));
        Self::new(WithoutSpec { metadata, status }, (spec, node), Some(json), context)
    }

    /// Such a list may leave out the finished pods, and come from a cache that is a moment behind.
    fn outlives_list(&self, version: &str) -> bool {
        let number = |version: &str| version.parse::<u64>().ok();
        self.is_finished() || number(&self.metadata.resource_version) > number(version)
    }

    fn is_partial(&self) -> bool {
        self.phase == Phase::Pending && self.whole.0.is_none()
    }

    fn completes(&self, partial: &Self) -> bool {
        self == partial && !self.is_partial()
    }

    fn key(&self) -> (&Name, &Name) {
        (self.namespace(), self.name())
    }

    fn last_event(&self) -> Option<Timestamp> {
        self.last_event
    }
}

fn held(spec: &PodSpec, status: &Status) -> Option<Held> {
    let is_infeasible = Condition::find(&status.conditions, "PodResizePending")
        .is_some_and(|pending| pending.reason == "Infeasible");
    let containers = status.containers().filter_map(|status| {
        let wanted = &spec.all_containers().find(|it| it.name == status.name)?.resources.requests;
        let allocated = &status.allocated_resources;
        let actual = status.resources.as_ref().map(|it| &it.requests);
        let differs =
            (!allocated.is_empty() && allocated != wanted) || actual.is_some_and(|it| it != wanted);
        (differs || is_infeasible).then(|| HeldByContainer {
            name: status.name.clone(),
            allocated: allocated.clone(),
            actual: actual.cloned(),
        })
    });
    let containers: Vec<_> = containers.collect();
    let actual = status.resources.as_ref().map(|it| it.requests.clone());
    (!containers.is_empty() || actual.is_some()).then(|| Held {
        is_infeasible,
        containers,
        allocated: status.allocated_resources.clone(),
        actual,
    })
}

/// Whether the two have one namespace and name.
pub fn same(one: &Pod, other: &Pod) -> bool {
    one.name() == other.name() && one.namespace() == other.namespace()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use itertools::Itertools;
    use unstuck_core::snapshot::{List, Request, Snapshot};

    use super::*;

    fn replica(name: &str, phase: &str) -> String {
        json!({
            "metadata": {"name": name, "labels": {"app": "web"}, "creationTimestamp": null},
            "spec": {
                "nodeName": format!("node-of-{name}"),
                "tolerations": null,
                "containers": [{"name": "app", "env": [{"name": "TOKEN", "value": "canary"}]}],
                "volumes": [{"name": format!("kube-api-access-{name}"), "projected": {}}],
            },
            "status": {"phase": phase},
        })
        .to_string()
    }

    #[test]
    fn replicas_share_one_spec_and_only_pending_pods_stay_whole() {
        let mut context = DecodeContext::default();
        let running = Pod::decode(&replica("a", "Running"), &mut context).unwrap();
        let pending = Pod::decode(&replica("b", "Pending"), &mut context).unwrap();
        assert!(Arc::ptr_eq(&running.spec, &pending.spec));
        assert_eq!(
            (running.to_string().as_str(), running.node.as_str()),
            ("default/a", "node-of-a")
        );
        assert!(running.whole::<Value>().is_none());
        assert_eq!(pending.whole::<Value>().unwrap().unwrap()["metadata"]["name"], "b");
        assert!(!format!("{pending:?} {:?}", pending.spec).contains("canary"));
    }

    #[test]
    fn a_bad_field_is_named_without_its_value() {
        let json = replica("a", "Running").replace("\"canary\"", "987654");
        let error = Pod::decode(&json, &mut DecodeContext::default()).unwrap_err().to_string();
        assert_eq!(error, "spec.containers[0].env[0].value: expected a string, found a number");
    }

    #[test]
    fn a_pod_that_is_deleted_between_two_lists_is_gone() {
        let list = |pods: &[(&str, &str, &str, &str)]| {
            let mut table = unstuck_core::objects::Table::new(Pod::KIND);
            for (namespace, name, phase, version) in pods {
                let metadata =
                    json!({"namespace": namespace, "name": name, "resourceVersion": version});
                table
                    .insert(
                        &json!({"metadata": metadata, "spec": {}, "status": {"phase": phase}})
                            .to_string(),
                    )
                    .unwrap();
            }
            Ok(List { table, version: "10".into() })
        };
        let mut snapshot = Snapshot::default();
        let earlier = [
            ("shop", "deleted", "Pending", "9"),
            ("shop", "failed", "Failed", "9"),
            ("shop", "newer", "Pending", "11"),
            ("vault", "elsewhere", "Pending", "9"),
        ];
        snapshot.answer(
            Request::list::<Pod>(None).with_fields("status.phase!=Running"),
            list(&earlier),
        );
        snapshot.answer(
            Request::list::<Pod>(Some(&"shop".into())),
            list(&[("shop", "web", "Running", "9")]),
        );
        assert_eq!(
            snapshot.all::<Pod>().join(" "),
            "shop/failed shop/newer shop/web vault/elsewhere"
        );
    }

    #[test]
    fn a_saved_pod_keeps_only_the_fields_that_are_decoded() {
        let pod = json!({
            "metadata": {"name": "a", "labels": {"app": "web"}, "annotations": {"a": "canary"}},
            "spec": {
                "tolerations": null,
                "containers": [{"name": "app", "workingDir": "canary"}],
                "volumes": [
                    {"name": "scratch", "ephemeral": {"volumeClaimTemplate": "canary"}},
                    {"name": "disk", "iscsi": {"iqn": "one", "initiatorName": "canary"}},
                ],
            },
            "future": "canary",
        });
        let expected = json!({
            "metadata": {"name": "a", "labels": {"app": "web"}, "annotations": {}},
            "spec": {
                "containers": [{"name": "app"}],
                "volumes": [
                    {"name": "scratch", "ephemeral": {}},
                    {"name": "disk", "iscsi": {"iqn": "one"}},
                ],
            },
        });
        assert_eq!((Pod::FIELDS)(&pod), Some(expected));
        assert_eq!((Pod::FIELDS)(&json!({"spec": {"containers": 1}})), None);
    }
}
