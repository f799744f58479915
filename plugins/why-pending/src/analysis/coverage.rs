//! What a pod's verdict depends on, and how much of that the snapshot has.
//!
//! The same walk serves twice. While collecting, what it finds missing is fetched. In the report,
//! what is still missing is listed as unchecked and limits the verdict.

use itertools::Itertools;
use unstuck_core::objects::Object;
use unstuck_core::report::Unchecked;
use unstuck_core::snapshot::Request;
use unstuck_core::{Name, words};
use unstuck_scheduler::message;
use unstuck_scheduler::objects::{Node, Pod, PodAffinityTerm};
use unstuck_scheduler::plugins::claims_of;
use unstuck_scheduler::plugins::dynamic_resources::device_claims;

use super::Context;
use crate::kinds::{
    CsiDriver, CsiNode, DeviceClass, DeviceTaintRule, Namespace, PersistentVolume,
    PersistentVolumeClaim, PodDisruptionBudget, ResourceClaim, ResourceClaimTemplate,
    ResourceSlice, StorageCapacity, StorageClass, VolumeAttachment,
};

/// How far the model's decision about one pod can be trusted.
#[derive(Default)]
pub struct Coverage {
    pub gaps: Vec<Unchecked>,
    /// Why no verdict at all can be given.
    pub fatal_gap: Option<String>,
    /// Why a node that passes might still be refused. A refusal stands.
    pub doubts: Vec<String>,
    /// Matters only to the choice of victims.
    pub budgets: Option<Unchecked>,
}

impl Coverage {
    /// Whether a node that passes in the model would pass in the cluster.
    pub fn is_complete(&self) -> bool {
        self.fatal_gap.is_none() && self.doubts.is_empty()
    }

    fn doubt(&mut self, gap: Unchecked, consequence: &str, context: &Context) {
        self.doubts.push(unavailable(&gap.what, context));
        self.gaps.push(gap.with_consequence(consequence));
    }
}

/// Says that the snapshot lacks `what`, which is in the plural. `unchecked` has the reason.
pub fn unavailable(what: &str, context: &Context) -> String {
    match context.snapshot.context {
        Some(_) => format!("{what} could not be listed"),
        None => format!("{what} are missing from the dump"),
    }
}

/// The pods that take room. The ones that it leaves out never matter to the scheduler.
pub fn unfinished_pods(namespace: Option<&Name>) -> Request {
    Request::list::<Pod>(namespace)
        .with_fields("status.phase!=Succeeded,status.phase!=Failed")
        .covering()
}

pub fn check(pod: &Pod, context: &Context) -> Coverage {
    let mut coverage = Coverage::default();
    check_nodes_and_pods(pod, &mut coverage, context);
    check_namespaces(pod, &mut coverage, context);
    check_volumes(pod, &mut coverage, context);
    let can_preempt =
        context.bound_pods().lowest_priority.is_some_and(|lowest| lowest < pod.priority());
    if can_preempt && pod.spec.preemption_policy != "Never" {
        coverage.budgets = context
            .inputs
            .request_all::<PodDisruptionBudget>()
            .map(|gap| gap.with_consequence("no other budget was assumed to protect a victim"));
    }
    check_devices(pod, &mut coverage, context);
    if !pod.spec.uses_default_scheduler() {
        let name = &pod.spec.scheduler_name;
        coverage.doubts.push(format!(
            "it is left to the scheduler {name}, whose own rules were not evaluated"
        ));
        let reason = "its rules are unknown, so the default scheduler's were applied".to_owned();
        coverage.gaps.push(Unchecked { what: format!("Scheduler {name}"), reason });
    }
    coverage
}

fn check_nodes_and_pods(pod: &Pod, coverage: &mut Coverage, context: &Context) {
    if let Some(gap) = context.inputs.request_all::<Node>() {
        coverage.fatal_gap = Some(unavailable("the nodes", context));
        coverage.gaps.push(gap);
        if context.snapshot.refused(&Request::list::<Node>(None)) {
            return;
        }
    } else if context.snapshot.context.is_none() && !context.bound_pods().absent_nodes.is_empty() {
        let absent = &context.bound_pods().absent_nodes;
        let reason = format!(
            "pods in the dump run on {}, which it lacks",
            words::truncated_list(absent, absent.len(), 3)
        );
        coverage.gaps.push(
            Unchecked { what: "Nodes".into(), reason }
                .with_consequence("there may be more room than it shows"),
        );
        let counted =
            pod.refusal.as_ref().and_then(|refusal| message::node_count(&refusal.message));
        if counted.is_some_and(|counted| counted > context.snapshot.all::<Node>().count()) {
            coverage.fatal_gap = Some("the dump lacks some of the nodes".into());
        }
    }
    if let Some(gap) = context.inputs.request(&unfinished_pods(None)) {
        if context.snapshot.refused(&unfinished_pods(None)) {
            context.inputs.request(&unfinished_pods(Some(pod.namespace())));
        }
        coverage.doubts.push(unavailable("the pods of other namespaces", context));
        coverage.gaps.push(
            gap.with_consequence("other pods may be Pending, and node usage is a lower bound"),
        );
    } else if context.snapshot.pods_are_presumed
        && context.bound_pods().lowest_priority.is_none()
        && (pod.refusal.is_some()
            || context.snapshot.get::<Pod>(pod.namespace(), pod.name()).is_none())
    {
        let reason = "the dump has none that runs, as if only Pending pods were saved".into();
        coverage.doubts.push("the running pods are missing from the dump".into());
        coverage.gaps.push(
            Unchecked { what: "Pods".into(), reason }
                .with_consequence("node usage is a lower bound"),
        );
    }
}

fn check_namespaces(pod: &Pod, coverage: &mut Coverage, context: &Context) {
    let selects = |term: &PodAffinityTerm| term.selects_namespaces().is_some();
    let own = pod.spec.affinity.pod.iter().chain(&pod.spec.affinity.pod_anti).any(selects);
    let mut others = context
        .bound_pods()
        .selecting_namespaces
        .iter()
        .flat_map(|other| &other.spec.affinity.pod_anti);
    let aimed_at_it = others.any(|term| {
        selects(term)
            && term
                .label_selector
                .as_ref()
                .is_some_and(|selector| selector.matches(&pod.metadata.labels))
    });
    if !(own || aimed_at_it) {
        return;
    }
    let lacking = context.bound_pods().unlabelled_namespace;
    let lacking = lacking.map(|name| Unchecked {
        what: "Namespaces".into(),
        reason: format!("{name} is not among them"),
    });
    if let Some(gap) = context.inputs.request_all::<Namespace>().or(lacking) {
        coverage.doubt(gap, "rules with a namespaceSelector were not fully applied", context);
    }
}

fn check_devices(pod: &Pod, coverage: &mut Coverage, context: &Context) {
    let (snapshot, inputs) = (context.snapshot, &context.inputs);
    let requests =
        pod.spec.all_containers().flat_map(|container| container.resources.requests.iter());
    let extended =
        requests.map(|(name, _)| name).filter(|name| DeviceClass::could_serve(name)).collect_vec();
    if pod.spec.resource_claims.is_empty() {
        if extended.is_empty() || !context.imitation().features.dynamic_resource_allocation {
            return;
        }
        let gap = inputs.request_all::<DeviceClass>();
        if !context.imitation().features.dra_extended_resource {
            return;
        }
        if let Some(gap) = gap {
            // The scheduler reports a lack of it only on nodes where no class stands in.
            let is_confirmed = |name: &&Name| {
                pod.refusal
                    .as_ref()
                    .is_some_and(|it| it.message.contains(&format!("Insufficient {name}")))
            };
            let is_offered = |name: &&Name| {
                snapshot
                    .all::<Node>()
                    .any(|it| it.allocatable.get(name).is_some_and(|it| it.units() > 0))
            };
            if let Some(name) =
                extended.iter().find(|name| !is_confirmed(name) && !is_offered(name))
            {
                coverage.fatal_gap.get_or_insert(format!(
                    "no node offers {name}, and {}, of which one may serve it",
                    unavailable("the DeviceClasses", context)
                ));
            }
            return coverage
                .gaps
                .push(gap.with_consequence("none was assumed to serve an extended resource"));
        }
        if !extended.iter().any(|name| DeviceClass::serving(name, snapshot).is_some()) {
            return;
        }
    }

    if snapshot.refused(&Request::list::<ResourceClaim>(None)) {
        inputs.request(&Request::list::<ResourceClaim>(Some(pod.namespace())));
    }
    let mut gaps = vec![
        inputs.request_all::<ResourceClaim>(),
        inputs.request_all::<DeviceClass>(),
        inputs.request_all::<ResourceSlice>(),
    ];
    let from_templates = device_claims(pod)
        .filter(|(it, _)| !it.resource_claim_template_name.is_empty())
        .collect_vec();
    if !from_templates.is_empty() {
        // A pod that has its node is only asked about for the sake of its replacement.
        let lacks_template = from_templates.iter().any(|(reference, claim)| {
            let template = snapshot.get::<ResourceClaimTemplate>(
                pod.namespace(),
                &reference.resource_claim_template_name,
            );
            template.is_none() && (claim.is_none() || pod.is_bound())
        });
        gaps.push(
            inputs
                .request(&Request::list::<ResourceClaimTemplate>(Some(pod.namespace())))
                .filter(|_| lacks_template),
        );
    }
    for gap in gaps.into_iter().flatten() {
        coverage.doubt(gap, "devices were not fully checked", context);
    }
    let features = context.imitation().features;
    let rules =
        features.dra_device_taints.then(|| inputs.request_all::<DeviceTaintRule>()).flatten();
    let rules = rules.filter(|_| {
        features.dra_device_taint_rules && !snapshot.is_unserved(DeviceTaintRule::KIND)
    });
    coverage.gaps.extend(rules.map(|gap| gap.with_consequence("none was assumed")));
}

fn check_volumes(pod: &Pod, coverage: &mut Coverage, context: &Context) {
    if pod.spec.volumes.is_empty() {
        return;
    }
    let snapshot = context.snapshot;
    let names = claims_of(pod).map(|(name, _)| name).collect_vec();
    if !names.is_empty()
        && let Some(gap) =
            context.inputs.request(&Request::list::<PersistentVolumeClaim>(Some(pod.namespace())))
        && names
            .iter()
            .any(|name| snapshot.get::<PersistentVolumeClaim>(pod.namespace(), name).is_none())
    {
        let noun = words::pluralize(names.len(), "claim", "claims");

        coverage
            .fatal_gap
            .get_or_insert(format!("its {noun} {} could not be read", words::and(&names)));
        coverage.gaps.push(gap);
        return;
    }
    let claims = names
        .iter()
        .filter_map(|name| snapshot.get::<PersistentVolumeClaim>(pod.namespace(), name))
        .collect_vec();
    let needs_volumes =
        claims.iter().filter(|claim| depends_on_volumes(claim, coverage, context)).count() > 0;
    if needs_volumes && let Some(gap) = context.inputs.request_all::<PersistentVolume>() {
        coverage.doubt(gap, "where volumes are was not checked", context);
    }
    if names.is_empty() || claims.iter().any(|claim| claim.is_bound() || !claim.class().is_empty())
    {
        check_attach_limits(coverage, context);
    }
}

/// For claims that would be made with a pod, and so are not in the snapshot.
pub fn check_new_claims(
    claims: &[PersistentVolumeClaim],
    coverage: &mut Coverage,
    context: &Context,
) {
    if claims.is_empty() {
        return;
    }
    let gaps = [
        context.inputs.request_all::<StorageClass>(),
        context.inputs.request_all::<PersistentVolume>(),
    ];
    for gap in gaps.into_iter().flatten() {
        coverage.doubt(gap, "new claims were not checked", context);
    }
    for claim in claims {
        depends_on_volumes(claim, coverage, context);
    }
    check_attach_limits(coverage, context);
}

fn check_attach_limits(coverage: &mut Coverage, context: &Context) {
    let snapshot = context.snapshot;
    coverage.gaps.extend(
        context
            .inputs
            .request_all::<CsiNode>()
            .map(|gap| gap.with_consequence("no attach limits were assumed")),
    );
    if context.imitation().features.volume_limit_scaling {
        // A bound claim's driver is named by its volume.
        context.inputs.request_all::<PersistentVolume>();
        let gap = context.inputs.request_all::<CsiDriver>();
        coverage.gaps.extend(
            gap.map(|gap| gap.with_consequence("no node was ruled out for lack of a driver")),
        );
    }
    if snapshot.all::<CsiNode>().any(|node| node.has_limits()) {
        let counted = [
            PersistentVolumeClaim::KIND,
            PersistentVolume::KIND,
            StorageClass::KIND,
            VolumeAttachment::KIND,
        ];
        let gaps = counted
            .into_iter()
            .filter_map(|kind| context.inputs.request(&Request::list_kind(kind, None)));
        coverage.gaps.extend(
            gaps.map(|gap| gap.with_consequence("the count of attached volumes is a lower bound")),
        );
    }
}

/// Asks for the claim's StorageClass, and says whether the PersistentVolumes could decide anything.
fn depends_on_volumes(
    claim: &PersistentVolumeClaim,
    coverage: &mut Coverage,
    context: &Context,
) -> bool {
    if !claim.spec.volume_name.is_empty() || claim.class().is_empty() {
        return claim.is_bound();
    }
    if let Some(gap) = context.inputs.request_all::<StorageClass>() {
        coverage.doubt(gap, "unbound claims were not checked", context);
    }
    let snapshot = context.snapshot;
    let Some(class) =
        snapshot.named::<StorageClass>(claim.class()).filter(|class| class.waits_for_consumer())
    else {
        return false;
    };
    if !class.can_provision() {
        return true;
    }
    coverage.gaps.extend(
        context
            .inputs
            .request_all::<CsiDriver>()
            .map(|gap| gap.with_consequence("storage was assumed to have room")),
    );
    let publishes = snapshot
        .named::<CsiDriver>(&class.provisioner)
        .is_some_and(|driver| driver.spec.storage_capacity);
    if publishes && let Some(gap) = context.inputs.request_all::<StorageCapacity>() {
        coverage.doubt(gap, "free storage was not checked", context);
    }
    // Where a new volume can be made on every node, the existing ones change nothing.
    publishes || !class.allowed_topologies.is_empty()
}
