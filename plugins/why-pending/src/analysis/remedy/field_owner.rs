//! Who sets the field that a remedy changes, where a patch of the workload would miss or be reverted.

use itertools::Itertools;
use serde_json::{Value, json};
use unstuck_core::objects::ObjectRef;
use unstuck_scheduler::objects::Pod;

use super::edit::Edit;
use super::proposal::Proposal;
use super::scenario::{EditTarget, Scenario};
use crate::analysis::gitops;
use crate::analysis::simulation::admission;
use crate::kinds::{PriorityClass, RuntimeClass, Workload};

#[derive(Clone, PartialEq)]
pub enum FieldOwner {
    VerticalPodAutoscaler(ObjectRef),
    /// The pod has a value that its template lacks. With `is_sure`, the template has not changed since.
    Admission {
        is_sure: bool,
    },
    RuntimeClass(String),
    /// By the name that it gives itself in a label.
    Operator(String),
    /// The release, if it is named.
    Helm(Option<String>),
    /// An Argo CD Application that undoes an edit at once.
    SelfHealing(ObjectRef),
}

/// The changes of one proposal have to be made in several places.
pub struct SeveralOwners;

impl FieldOwner {
    /// `None` means that the change belongs where [`Scenario::target`] says.
    pub fn find(proposal: &Proposal, scenario: &Scenario) -> Result<Option<Self>, SeveralOwners> {
        let of_workload = scenario.workload().and_then(|it| of_workload(&it, scenario));
        let of_edits = proposal.edits.iter().map(|edit| of_edit(edit, scenario));
        let mut all =
            of_edits.chain(proposal.strategy.map(|_| None)).map(|it| it.or(of_workload.clone()));
        all.all_equal_value()
            .or_else(|differing| differing.map_or(Ok(None), |_| Err(SeveralOwners)))
    }

    /// Whether it hands the change on to the workload's template, where it was simulated.
    pub fn is_transparent(&self) -> bool {
        matches!(self, Self::Helm(_) | Self::SelfHealing(_))
    }

    /// Follows "in".
    pub fn place(&self, target: &ObjectRef) -> String {
        match self {
            Self::VerticalPodAutoscaler(autoscaler) => autoscaler.to_string(),
            Self::Admission { .. } => {
                format!("the webhook or policy that changes the pods of {target}")
            }
            Self::RuntimeClass(name) => format!("RuntimeClass {name}"),
            Self::Operator(name) => format!("the settings from which {name} makes {target}"),
            Self::Helm(Some(release)) => {
                format!("the values of Helm release {release} for {target}")
            }
            Self::Helm(None) => format!("the Helm values for {target}"),
            Self::SelfHealing(application) => format!("the source of {application} for {target}"),
        }
    }

    /// A clause that says why there is no command.
    pub fn why_no_patch(&self) -> String {
        match self {
            Self::VerticalPodAutoscaler(_) => "the VerticalPodAutoscaler sets that request on each new pod, whatever the template says, up to the maxAllowed of its resourcePolicy".into(),
            Self::Admission { is_sure: true } => "the template does not have that value, so a mutating webhook or policy set it, and a patch of the template would miss".into(),
            Self::Admission { .. } => "the template does not have that value, so a mutating webhook or policy set it, or the template has been corrected already and the pod has to be replaced".into(),
            Self::RuntimeClass(_) => "the RuntimeClass adds that to each pod, so a patch of the template would miss".into(),
            Self::Operator(name) => format!("{name} would revert a patch"),
            Self::Helm(_) => "Helm would revert a patch at its next upgrade".into(),
            Self::SelfHealing(_) => "Argo CD would revert a patch at once".into(),
        }
    }
}

/// The autoscaler that has changed the pod's requests, by the annotation that it leaves.
pub fn vertical_autoscaler(pod: &Pod) -> Option<ObjectRef> {
    let whole = pod.whole::<Value>()?.ok()?;
    let updates = whole["metadata"]["annotations"]["vpaUpdates"].as_str()?;
    let (name, changes) = updates.strip_prefix("Pod resources updated by ")?.split_once(':')?;
    changes.contains("request").then(|| ObjectRef {
        kind: "VerticalPodAutoscaler".into(),
        namespace: pod.namespace().clone(),
        name: name.into(),
    })
}

fn of_edit(edit: &Edit, scenario: &Scenario) -> Option<FieldOwner> {
    let pod = scenario.pod();
    let context = scenario.context;
    if let Edit::Resize(resize) = edit
        && !resize.is_extended()
        && let Some(autoscaler) = vertical_autoscaler(pod)
    {
        return Some(FieldOwner::VerticalPodAutoscaler(autoscaler));
    }
    let EditTarget::Template(workload) = &scenario.edit_target else { return None };
    let mut template = workload.template().spec();
    let admitted = |template| {
        let metadata = json!({"name": pod.name(), "namespace": pod.namespace()});
        admission::admit_anew(&metadata, template, context).ok()
    };
    let is_from_template = match edit {
        Edit::Tolerate(_) => true,
        Edit::Resize(resize) => {
            admitted(template).is_none_or(|own| resize.starts_from(&own.spec, is_defaulted(pod)))
        }
        Edit::Priority(_) => {
            let own = &pod.spec.priority_class_name;
            let class = template["priorityClassName"].as_str();
            let is_default =
                || context.snapshot.named::<PriorityClass>(own).is_none_or(|it| it.global_default);
            class.filter(|it| !it.is_empty()).map_or_else(is_default, |class| class == own)
        }
        _ => edit.apply(&mut template),
    };
    let is_from_runtime = || {
        let (Edit::Relabel { rule, .. } | Edit::DropRequirement(rule)) = edit else { return None };
        let class = context.snapshot.named::<RuntimeClass>(&pod.spec.runtime_class_name)?;
        class.scheduling.node_selector.get(&rule.key)?;
        Some(FieldOwner::RuntimeClass(pod.spec.runtime_class_name.to_string()))
    };
    let is_sure = workload.uses_replica_sets();
    (!is_from_template).then(|| is_from_runtime().unwrap_or(FieldOwner::Admission { is_sure }))
}

/// Whether a LimitRange has filled in requests.
fn is_defaulted(pod: &Pod) -> bool {
    let whole = pod.whole::<Value>().and_then(Result::ok).unwrap_or_default();
    whole["metadata"]["annotations"]["kubernetes.io/limit-ranger"].is_string()
}

fn of_workload(workload: &Workload, scenario: &Scenario) -> Option<FieldOwner> {
    let metadata = workload.metadata;
    let label = |key: &str| metadata.labels.get(key).map(ToString::to_string);
    let manager = label("app.kubernetes.io/managed-by").unwrap_or_default();
    let release = Some(metadata.annotations.helm_release.to_string()).filter(|it| !it.is_empty());
    let release = release.or_else(|| label("helm.toolkit.fluxcd.io/name"));
    if manager.to_ascii_lowercase().contains("operator") {
        Some(FieldOwner::Operator(manager))
    } else if label("addonmanager.kubernetes.io/mode").is_some_and(|mode| mode == "Reconcile") {
        Some(FieldOwner::Operator("the add-on manager".into()))
    } else if release.is_some() || manager.eq_ignore_ascii_case("helm") {
        Some(FieldOwner::Helm(release.or_else(|| label("app.kubernetes.io/instance"))))
    } else {
        gitops::self_healing(workload, scenario.context).map(FieldOwner::SelfHealing)
    }
}
