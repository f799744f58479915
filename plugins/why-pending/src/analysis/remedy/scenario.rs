//! What a remedy has to work with, and the changes that one can be made of.

use std::sync::Arc;

use serde_json::{Value, json};
use unstuck_core::kubectl::Kubectl;
use unstuck_core::objects::ObjectRef;
use unstuck_scheduler::Cluster;
use unstuck_scheduler::objects::Pod;

use super::edit::Edit;
use crate::analysis::deadlock::Deadlock;
use crate::analysis::scale_up::Outlook;
use crate::analysis::simulation::admission::{self, Denial};
use crate::analysis::{Context, owners};
use crate::kinds::Workload;

pub struct Scenario<'a, 's> {
    /// The pods to place, which are replicas of each other. Never empty.
    pub pods: &'a [Arc<Pod>],
    pub cluster: &'a Cluster<'s>,
    /// Every pod in the scheduler's queue.
    pub waiting: &'a [Arc<Pod>],
    pub deadlock: Option<&'a Deadlock>,
    /// Where an autoscaler supplies nodes, why it adds none.
    pub outlook: Option<&'a Outlook>,
    pub edit_target: EditTarget<'s>,
    /// Whether the state is only supposed, so that nothing in it can be evicted.
    pub is_hypothetical: bool,
    pub kubectl: &'a Kubectl,
    pub context: &'a Context<'s>,
}

/// Where a pod's spec is changed.
#[derive(Clone)]
pub enum EditTarget<'s> {
    /// It has no controller.
    Pod,
    Template(Workload<'s>),
    /// In a manifest that has not been applied.
    Manifest(ObjectRef),
    /// In an object that we cannot patch for it.
    Elsewhere(ObjectRef),
}

impl<'s> EditTarget<'s> {
    pub fn for_pod(pod: &Pod, context: &Context<'s>) -> Self {
        let Some(owner) = pod.metadata.controller() else { return Self::Pod };
        let top = owners::top(pod, context);
        // Some operators own what they make without calling themselves its controller.
        let owner = top
            .and_then(|top| top.metadata.controller().or(top.metadata.owners.first()))
            .or(top.is_none().then_some(owner));

        match (top, owner) {
            (_, Some(owner)) => Self::Elsewhere(ObjectRef::to_owner(owner, pod.namespace())),
            (Some(top), _) if let Some(holder) = top.template_holder() => Self::Elsewhere(holder),
            (Some(top), _)
                if !top.is_batch()
                    && !top.status.abort
                    && !top.spec.paused
                    && owners::is_current(pod, context) =>
            {
                Self::Template(top)
            }
            (top, _) => top.map_or(Self::Pod, |top| Self::Elsewhere(top.reference())),
        }
    }

    pub fn workload(&self) -> Option<Workload<'s>> {
        match self {
            Self::Template(workload) => Some(*workload),
            _ => None,
        }
    }
}

impl<'s> Scenario<'_, 's> {
    pub fn pod(&self) -> &Arc<Pod> {
        &self.pods[0]
    }

    /// The workload whose template an edit is made in.
    pub fn workload(&self) -> Option<Workload<'s>> {
        self.edit_target.workload()
    }

    /// Runs a search that gives up after about this many checks.
    pub(super) fn bounded<T>(&self, checks: usize, search: impl FnOnce(&Scenario) -> T) -> T {
        let cluster = self.cluster.limited_to(checks);
        let found =
            search(&Scenario { cluster: &cluster, edit_target: self.edit_target.clone(), ..*self });
        self.context.budget.end_search(cluster.spent());
        found
    }

    /// The object that an edit is made in.
    pub fn target(&self) -> ObjectRef {
        match &self.edit_target {
            EditTarget::Pod => ObjectRef::to(self.pod().as_ref()),
            EditTarget::Template(workload) => workload.reference(),
            EditTarget::Manifest(object) | EditTarget::Elsewhere(object) => object.clone(),
        }
    }

    /// The pod's spec as the API server has it.
    pub fn spec(&self) -> Option<Value> {
        let mut whole = self.pod().whole::<Value>()?.ok()?;
        Some(whole.get_mut("spec")?.take()).filter(Value::is_object)
    }

    /// The pod as it would be created after the edits.
    pub fn edited(&self, edits: &[Edit]) -> Option<Result<Pod, Denial>> {
        let mut pod = self.pod().as_ref().clone();
        if edits.iter().any(|edit| !matches!(edit, Edit::Priority(_))) {
            self.cluster.spend(1000);
            let mut spec = self.spec()?;
            if !edits.iter().all(|edit| matches!(edit, Edit::Priority(_)) || edit.apply(&mut spec))
            {
                return None;
            }
            spec["priority"] = json!(pod.priority());
            match admission::admit(
                &json!({"name": pod.name(), "namespace": pod.namespace()}),
                spec,
                self.context,
            ) {
                Ok(admitted) => pod.spec = admitted.spec,
                Err(denial) => return Some(Err(denial)),
            }
        }
        for edit in edits {
            if let Edit::Priority(class) = edit {
                let spec = Arc::make_mut(&mut pod.spec);
                spec.priority = class.value;
                spec.priority_class_name = class.name.clone();
                spec.preemption_policy = class.policy().into();
            }
        }
        Some(Ok(pod))
    }
}
