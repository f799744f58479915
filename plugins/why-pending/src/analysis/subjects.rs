//! Finds the Pending pods that the question is about.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_common::{
    Name,
    objects::{Meta, Object, Owner, Phase, Pod},
    report::{Finding, ObjectRef, Severity, Unchecked},
    snapshot::{Kind, Request, Snapshot},
};

use super::sight::Lookout;
use crate::{
    kinds::{CronJob, DaemonSet, Deployment, Job, ReplicaSet, StatefulSet},
    query::{Query, Target},
};

#[derive(Default)]
pub(super) struct Subjects {
    /// Sorted by namespace and name.
    pub pods: Vec<Arc<Pod>>,
    /// One finding for each named object that has nothing Pending.
    pub notes: Vec<Finding>,
    pub failures: Vec<String>,
    pub unchecked: Vec<Unchecked>,
    /// What to say if nothing is Pending.
    pub all_clear: String,
}

impl Subjects {
    pub(super) fn find(query: &Query, lookout: &mut Lookout) -> Self {
        let mut subjects = Self::default();
        if query.targets.is_empty() {
            subjects.pods = subjects.pending(query, lookout);
            subjects.all_clear = all_clear(query, lookout.snapshot, &subjects.unchecked);
        }
        for target in &query.targets {
            if target.kind == Pod::KIND {
                subjects.add_pod(target, query, lookout);
            } else {
                subjects.add_workload(target, query, lookout);
            }
        }
        subjects.pods.retain(|pod| query.selector.matches(&pod.metadata.labels));
        subjects.pods.sort_by(|one, other| one.key().cmp(&other.key()));
        subjects.pods.dedup_by(|one, other| Arc::ptr_eq(one, other));
        subjects.failures = subjects.failures.into_iter().unique().collect();
        subjects
    }

    fn pending(&mut self, query: &Query, lookout: &mut Lookout) -> Vec<Arc<Pod>> {
        let request = Request::list::<Pod>(query.namespace.as_ref());
        let request =
            request.with_fields("status.phase=Pending").with_labels(query.selector.to_string());
        let in_scope = lookout
            .snapshot
            .all::<Pod>()
            .filter(|pod| is_in_scope(&pod.metadata, query))
            .collect_vec();
        if let Some(gap) = lookout.ask(request) {
            if in_scope.is_empty() {
                self.failures.push(format!("cannot see the pods {}: {}", scope(query), gap.reason));
            }
            self.unchecked
                .push(gap.so("other pods may be Pending, and node usage is a lower bound"));
        }
        in_scope.into_iter().filter(|pod| pod.phase == Phase::Pending).cloned().collect()
    }

    fn add_pod(&mut self, target: &Target, query: &Query, lookout: &mut Lookout) {
        let snapshot = lookout.snapshot;
        for namespace in self.locate(target, query, lookout) {
            let Some(pod) = snapshot.get::<Pod>(&namespace, &target.name) else { continue };
            if pod.phase == Phase::Pending {
                self.pods.push(pod.clone());
                continue;
            }
            let place = if pod.is_bound() { format!(" on {}", pod.node) } else { String::new() };
            let message = format!("{pod} is not Pending: it is {:?}{place}.", pod.phase);
            self.notes.push(Finding::new(
                "not-pending",
                Severity::Info,
                ObjectRef::to(pod.as_ref()),
                message,
            ));
        }
    }

    fn add_workload(&mut self, target: &Target, query: &Query, lookout: &mut Lookout) {
        let snapshot = lookout.snapshot;
        for namespace in self.locate(target, query, lookout) {
            let between = [(Deployment::KIND, ReplicaSet::KIND), (CronJob::KIND, Job::KIND)];
            let between = between.into_iter().find(|(kind, _)| *kind == target.kind);
            let gap = between
                .and_then(|(_, kind)| lookout.ask(Request::list_kind(kind, Some(&namespace))));
            let pending = self
                .pending(query, lookout)
                .into_iter()
                .filter(|pod| *pod.namespace() == namespace);
            let owned = pending
                .filter(|pod| owners(pod, snapshot).any(|owner| is(owner, target)))
                .collect_vec();
            let object =
                ObjectRef { kind: target.kind.name.into(), namespace, name: target.name.clone() };
            if let Some(gap) = gap {
                self.failures.push(format!(
                    "cannot tell which pods belong to {target}: {}: {}",
                    gap.what, gap.reason
                ));
                self.unchecked.push(gap);
            } else if owned.is_empty() && self.failures.is_empty() {
                let message = format!("{object} has no Pending pod.");
                self.notes.push(Finding::new("not-pending", Severity::Info, object, message));
            }
            self.pods.extend(owned);
        }
    }

    /// The namespaces in scope that hold the target. If none does, that is a failure.
    fn locate(&mut self, target: &Target, query: &Query, lookout: &mut Lookout) -> Vec<Name> {
        let request = Request::list_kind(target.kind, query.namespace.as_ref());
        let gap = lookout.ask(request.with_fields(format!("metadata.name={}", target.name)));
        let named = metadata(target.kind, lookout.snapshot).filter(|meta| meta.name == target.name);
        let found = named
            .filter(|meta| is_in_scope(meta, query))
            .map(|meta| meta.namespace.clone())
            .collect_vec();
        if found.is_empty() {
            self.failures.push(match &gap {
                Some(gap) => format!("cannot see {target} {}: {}", scope(query), gap.reason),
                None => format!("{target} not found {}", scope(query)),
            });
            self.unchecked.extend(gap);
        }
        found
    }
}

fn is_in_scope(metadata: &Meta, query: &Query) -> bool {
    query.namespace.as_ref().is_none_or(|namespace| *namespace == metadata.namespace)
}

fn scope(query: &Query) -> String {
    query
        .namespace
        .as_ref()
        .map_or("in any namespace".into(), |namespace| format!("in namespace {namespace}"))
}

fn all_clear(query: &Query, snapshot: &Snapshot, gaps: &[Unchecked]) -> String {
    let matching =
        if query.selector.is_empty() { String::new() } else { format!(" with {}", query.selector) };
    match &snapshot.context {
        Some(context) => format!("No pod{matching} is Pending {} of {context}.", scope(query)),
        None if query.namespace.is_none() || !gaps.is_empty() => {
            format!("No pod{matching} in the dump is Pending.")
        }
        None => format!("No pod{matching} is Pending {} of the dump.", scope(query)),
    }
}

fn metadata(kind: Kind, snapshot: &Snapshot) -> Box<dyn Iterator<Item = &Meta> + '_> {
    macro_rules! among {
        ($($type:ty),*) => {$(
            if kind == <$type>::KIND {
                return Box::new(snapshot.all::<$type>().map(|object| &object.metadata));
            }
        )*};
    }
    among!(Pod, Deployment, ReplicaSet, StatefulSet, DaemonSet, Job, CronJob);
    Box::new(std::iter::empty())
}

/// The pod's controller, and that one's.
fn owners<'a>(pod: &'a Pod, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a Owner> {
    let first = pod.metadata.controller();
    let second = first.and_then(|owner| match owner.kind.as_str() {
        "ReplicaSet" => {
            snapshot.get::<ReplicaSet>(pod.namespace(), &owner.name)?.metadata.controller()
        }
        "Job" => snapshot.get::<Job>(pod.namespace(), &owner.name)?.metadata.controller(),
        _ => None,
    });
    first.into_iter().chain(second)
}

fn is(owner: &Owner, target: &Target) -> bool {
    owner.kind == target.kind.name && owner.name == target.name
}
