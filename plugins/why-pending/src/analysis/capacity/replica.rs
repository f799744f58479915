//! The pod that a workload's controller would create next, and the claims made with it.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};
use unstuck_core::objects::{DecodeContext, Object};
use unstuck_core::snapshot::Request;
use unstuck_core::{Name, words};

use unstuck_scheduler::objects::{Pod, PodSpec, Volume};

use crate::analysis::simulation::admission::{self, Denial};
use crate::analysis::what_if::controller_labels;
use crate::analysis::{Context, claims, coverage, owners, simulation, verdict};
use crate::kinds::{PersistentVolumeClaim, Workload};
use crate::report::Code;

pub struct Replica {
    /// It lacks the volumes of `new_claims`.
    pub pod: Pod,
    pub new_claims: Vec<PersistentVolumeClaim>,
    /// The workload's pods that are neither finished nor on their way out.
    pub siblings: Vec<Arc<Pod>>,
    /// For each next ordinal that has its claims already, the names of those.
    pub retained: Vec<Vec<Name>>,
    /// Whether no pod shows what webhooks add to the template.
    pub is_from_template: bool,
    /// Whether a container of its newest pod requests other amounts than the template gives it.
    pub is_resized: bool,
}

impl Replica {
    /// It asks for all that the pod's placement depends on.
    pub fn of(workload: &Workload, context: &Context) -> Result<Self, Denial> {
        let unknown = |why: String| Denial { code: Code::VerdictUnknown, why };
        if !owners::has_template(workload, context) {
            return Err(unknown("its pod template was not read".into()));
        }
        let spec = workload.template().spec();
        if let Some(node) = spec["nodeName"].as_str().filter(|node| !node.is_empty()) {
            return Err(unknown(format!(
                "its template names the node {node}, and so bypasses the scheduler"
            )));
        }
        let templates = claim_templates(workload, &spec);
        let admitted = from_template(workload, spec, context)?;
        let siblings = owners::pods_of(workload, context);
        let running = newest(workload, &siblings, context);
        let is_held_back = workload.has_ordinals()
            && workload.spec.strategy.rolling_update.partition > workload.desired();
        let is_earlier = |pod: &Arc<Pod>| {
            owners::revision(pod).is_some_and(|it| *it != workload.status.update_revision)
        };
        if is_held_back && (siblings.is_empty() || siblings.iter().any(is_earlier)) {
            return Err(unknown("its partition may give new pods an earlier template".into()));
        }
        // While it is paused, it scales the pods that it has.
        let (mut pod, is_resized) = match running {
            Some(pod) if workload.spec.paused => grown_to(pod, None, admitted.name()),
            Some(pod) => grown_to(pod, Some(&admitted), admitted.name()),
            None if workload.spec.paused => {
                return Err(unknown(
                    "it is paused, and no pod shows which template it scales".into(),
                ));
            }
            None => (admitted, false),
        };
        let own = workload
            .spec
            .volume_claim_templates
            .iter()
            .filter_map(|it| it["metadata"]["name"].as_str());
        let own = own
            .map(|volume| format!("{volume}-{}", running.map_or("", |pod| pod.name())))
            .collect_vec();
        Arc::make_mut(&mut pod.spec).volumes.retain(|volume| match volume {
            Volume::Claim(claim) => !own.iter().any(|it| it == claim),
            Volume::Ephemeral(_) => false,
            Volume::Disk(_) => true,
        });
        if !pod.spec.scheduling_gates.is_empty() {
            return Err(unknown("its pods start with a scheduling gate".into()));
        }

        let namespace = &workload.metadata.namespace;
        let new_claims =
            templates.into_iter().map(|template| new_claim(&template, namespace, context));
        let new_claims: Vec<_> = new_claims
            .collect::<Option<_>>()
            .ok_or_else(|| unknown("a template of its claims cannot be read".into()))?;
        verdict::prepare(&pod, context);
        let mut coverage = coverage::check(&pod, context);
        coverage::check_new_claims(&new_claims, &mut coverage, context);
        coverage.gaps.iter().for_each(|gap| context.inputs.add_gap(gap.clone()));
        if !coverage.is_complete() {
            return Err(unknown(words::and(coverage.fatal_gap.iter().chain(&coverage.doubts))));
        }
        Ok(Self {
            pod,
            new_claims,
            retained: retained(workload, &siblings, context),
            is_from_template: running.is_none(),
            is_resized,
            siblings,
        })
    }
}

fn from_template(workload: &Workload, spec: Value, context: &Context) -> Result<Pod, Denial> {
    let owner = &workload.metadata.name;
    let name = format!("{owner}{}0", simulation::REPLACEMENT_INFIX);
    let own = workload.template().labels.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    let mut labels: Value = own.collect();
    controller_labels(workload, owner, &name).for_each(|(key, value)| labels[key] = value.into());
    let metadata =
        json!({"name": name, "namespace": workload.metadata.namespace, "labels": labels});
    admission::admit_anew(&metadata, spec, context)
}

/// A pod of the present template, which has all that admission adds.
fn newest<'p>(
    workload: &Workload,
    pods: &'p [Arc<Pod>],
    context: &Context,
) -> Option<&'p Arc<Pod>> {
    let revision = &workload.status.update_revision;
    let is_current = |pod: &&Arc<Pod>| match owners::revision(pod) {
        Some(own) if !revision.is_empty() => own == revision,
        _ => owners::is_current(pod, context),
    };
    pods.iter().sorted_by_key(|pod| std::cmp::Reverse(pod.metadata.created)).find(is_current)
}

/// The pod's successor, which requests no less than the template. It also says whether the two differ.
fn grown_to(pod: &Pod, template: Option<&Pod>, name: &Name) -> (Pod, bool) {
    let mut next = simulation::replacement(pod, 0);
    next.metadata.name = name.clone();
    let Some(template) = template else { return (next, false) };
    let (mut spec, mut differs) = (PodSpec::clone(&next.spec), false);
    let containers =
        spec.containers.iter_mut().chain(&mut spec.init_containers).filter_map(|own| {
            let stated = template.spec.all_containers().find(|it| it.name == own.name)?;
            Some((&mut own.resources, &stated.resources))
        });
    for (own, stated) in containers.chain([(&mut spec.resources, &template.spec.resources)]) {
        differs |= own.requests != stated.requests;
        own.requests.raise_to(&stated.requests);
        own.limits.raise_to(&stated.limits);
    }
    if differs {
        next.spec = Arc::new(spec);
    }
    (next, differs)
}

fn claim_templates(workload: &Workload, spec: &Value) -> Vec<Value> {
    let volumes = spec["volumes"].as_array().into_iter().flatten();
    let ephemeral = volumes.filter_map(|volume| volume.pointer("/ephemeral/volumeClaimTemplate"));
    workload.spec.volume_claim_templates.iter().chain(ephemeral).cloned().collect()
}

fn new_claim(
    template: &Value,
    namespace: &Name,
    context: &Context,
) -> Option<PersistentVolumeClaim> {
    let metadata = json!({"name": "new", "namespace": namespace, "annotations": template["metadata"]["annotations"]});
    let json = json!({"metadata": metadata, "spec": template["spec"]}).to_string();
    let mut claim = PersistentVolumeClaim::decode(&json, &mut DecodeContext::default()).ok()?;
    claim.spec.storage_class_name =
        claim.spec.storage_class_name.or_else(|| claims::default_class(context.snapshot));
    Some(claim)
}

/// A StatefulSet that was scaled down keeps the claims of its former pods, and so does one that lacks a pod.
fn retained(workload: &Workload, pods: &[Arc<Pod>], context: &Context) -> Vec<Vec<Name>> {
    let (namespace, name) = (&workload.metadata.namespace, &workload.metadata.name);
    let volumes = workload
        .spec
        .volume_claim_templates
        .iter()
        .filter_map(|it| it["metadata"]["name"].as_str());
    if volumes.clone().next().is_none() {
        return Vec::new();
    }
    context.inputs.require(
        &Request::list::<PersistentVolumeClaim>(Some(namespace)),
        "no earlier replica was assumed to have left its claims",
    );
    let start = workload.spec.ordinals["start"].as_u64().unwrap_or(0);
    let end = start.saturating_add(workload.desired() as u64);
    let claims_of = |ordinal| {
        let names = volumes.clone().map(|volume| Name::from(format!("{volume}-{name}-{ordinal}")));
        names
            .filter(|claim| {
                context.snapshot.get::<PersistentVolumeClaim>(namespace, claim).is_some()
            })
            .collect_vec()
    };
    let present: HashSet<_> = pods.iter().map(|pod| pod.name().as_str()).collect();
    let missing = (start..end).filter(|ordinal| !present.contains(&*format!("{name}-{ordinal}")));
    let each = missing.chain(end..u64::MAX).map(claims_of);
    each.take_while(|claims| !claims.is_empty()).collect()
}
