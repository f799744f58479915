//! Finds the pods and workloads that the question is about.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::objects::{Kind, Object, ObjectRef, Owner};
use unstuck_core::report::Severity;
use unstuck_core::snapshot::{Needs, Request, Snapshot};
use unstuck_core::{Name, name, redact};
use unstuck_scheduler::objects::{Phase, Pod};

use super::causes::{lost_nodes, queue};
use super::named_owner::NamedOwner;
use super::{Context, FindingBuilder, gitops, missing_pods, owners};
use crate::kinds::{
    Application, CONTROLLERS, Controller, Flux, Job, Namespace, VolcanoJob, Workload,
};
use crate::query::{Query, Target};
use crate::report::{Code, LACKING_PODS, RootCause};

#[derive(Default)]
pub(super) struct Subjects<'s> {
    /// The Pending pods, sorted by namespace and name.
    pub pods: Vec<Arc<Pod>>,
    /// Pods that a kubelet turned away.
    pub rejected: Vec<Arc<Pod>>,
    /// Those that may lack pods.
    pub workloads: Vec<Workload<'s>>,
    /// Custom resources that have no pod, as a queue holds them.
    pub queued: Vec<(ObjectRef, RootCause)>,
    /// One for each named object that has nothing Pending.
    pub notes: Vec<FindingBuilder>,
    pub failures: Vec<String>,
    /// What to say if nothing is Pending.
    pub all_clear: String,
}

impl<'s> Subjects<'s> {
    pub(super) fn find(query: &Query, context: &Context<'s>) -> Result<Self, Needs> {
        let mut subjects = Self::default();
        if query.targets.is_empty() {
            subjects.add_scope(query, context)?;
        }
        for target in &query.targets {
            subjects.add_target(target, query, context)?;
        }
        context.inputs.require_fetched()?;
        for pods in [&mut subjects.pods, &mut subjects.rejected] {
            pods.sort_by(|one, other| one.key().cmp(&other.key()));
            pods.dedup_by(|one, other| Arc::ptr_eq(one, other));
        }
        Ok(subjects)
    }

    fn add_target(
        &mut self,
        target: &Target,
        query: &Query,
        context: &Context<'s>,
    ) -> Result<(), Needs> {
        let known = self.failures.len();
        match target.kind {
            Some(kind) if kind == Pod::KIND => {
                self.add_pod(target, query.namespace.as_ref(), context)
            }
            Some(kind) if Controller::for_kind(kind).is_some() => {
                self.add_workload(target, query, context)
            }
            Some(kind) => self.add_manager(target, kind, query, context),
            None => self.add_owner(target, query, context),
        }
        if target.is(Job::KIND)
            && self.failures.len() > known
            && self.add_volcano_job(&target.name, query, context)
        {
            self.failures.truncate(known);
        }
        // Reports spell a pod as NAMESPACE/NAME.
        let Some(namespace) =
            target.prefix.as_ref().filter(|it| self.failures.len() > known && name::is_valid(it))
        else {
            return Ok(());
        };
        context.inputs.require_fetched()?;
        context.inputs.request(&Request::named::<Pod>(Some(namespace), &target.name));
        if context.snapshot.get::<Pod>(namespace, &target.name).is_some() {
            self.failures.truncate(known);
            self.add_pod(&Target::new(Pod::KIND, &target.name), Some(namespace), context);
        }
        Ok(())
    }

    /// Its kind is `Job` too, and reports call it so. Says whether it has anything that waits.
    fn add_volcano_job(&mut self, name: &Name, query: &Query, context: &Context<'s>) -> bool {
        let namespace = query.namespace.as_ref();
        let is_it = |owner: &Owner| {
            owner.name == *name && VolcanoJob::KIND.is(&owner.api_version, &owner.kind)
        };
        let queued = queue::owners_without_pods(
            namespace,
            |it| it.name == *name || it.owners.iter().any(is_it),
            context,
        );
        let has_no_pod = !queued.is_empty();
        self.queued.extend(queued);
        let pods = self.not_running(namespace, query, context);
        self.add(pods.into_iter().filter(|pod| pod.metadata.owners.iter().any(is_it))) || has_no_pod
    }

    /// A custom resource, with all that it owns directly or through others.
    fn add_owner(&mut self, target: &Target, query: &Query, context: &Context<'s>) {
        let namespace = query.namespace.as_ref();
        let word = target.prefix.clone().unwrap_or_default();
        let Some(owner) = NamedOwner::new(&word, &target.name, namespace, query, context) else {
            let name = &target.name;
            return self.failures.push(format!(
                "{word:?} is no workload or custom type that the server has, and no namespace with a pod {name:?}"
            ));
        };
        let pods = self.not_running(namespace, query, context);
        let has_any = self.add(pods.into_iter().filter(|pod| owner.owns(&pod.metadata, context)));
        let mut workloads = workloads_in(namespace, query, context, LACKING_PODS);
        workloads.retain(|workload| owner.owns(workload.metadata, context));
        self.queued.extend(queue::owners_without_pods(
            namespace,
            |it| it.name == target.name || owner.owns(it, context),
            context,
        ));
        match owner.reference(context) {
            _ if has_any => {}
            Ok(object) if self.failures.is_empty() => {
                self.note(object.clone(), format!("{object} has no Pending pod."))
            }
            Ok(_) => {}
            Err(Some(gap)) => self.failures.push(format!(
                "cannot see {target} {}: {}",
                scope(namespace),
                gap.reason
            )),
            Err(None) => self.failures.push(format!(
                "{target} not found {}, nor a pod of that name in a namespace {word}",
                scope(namespace)
            )),
        }
        self.workloads.extend(workloads);
    }

    fn add_scope(&mut self, query: &Query, context: &Context<'s>) -> Result<(), Needs> {
        let snapshot = context.snapshot;
        let namespace = query.namespace.as_ref();
        let pods = self.not_running(namespace, query, context);
        self.add(pods);
        self.workloads = workloads_in(namespace, query, context, LACKING_PODS);
        self.queued =
            queue::owners_without_pods(namespace, |it| query.selector.matches(&it.labels), context);
        self.all_clear = all_clear(query, snapshot);
        context.inputs.require_fetched()?;

        let is_bare = |name: &&Name| {
            snapshot.in_namespace::<Pod>(name).next().is_none() && self.workloads.is_empty()
        };
        if let Some(name) = namespace.filter(is_bare) {
            let gap = context.inputs.request(&Request::list::<Namespace>(None).with_name(name));
            if gap.is_none()
                && snapshot.context.is_some()
                && snapshot.named::<Namespace>(name).is_none()
            {
                let object = ObjectRef {
                    kind: "Namespace".into(),
                    namespace: Name::default(),
                    name: name.clone(),
                };
                let message = format!("Namespace {name} does not exist{}.", place(snapshot));
                self.notes.push(FindingBuilder::new(
                    object,
                    Code::NamespaceNotFound,
                    Severity::Warning,
                    message,
                ));
            }
        }
        Ok(())
    }

    /// Takes those that are Pending or were rejected, and says whether there were any.
    fn add(&mut self, pods: impl IntoIterator<Item = &'s Arc<Pod>>) -> bool {
        let before = self.pods.len() + self.rejected.len();
        for pod in pods {
            if pod.phase == Phase::Pending {
                self.pods.push(pod.clone());
            } else if missing_pods::is_rejected(pod) {
                self.rejected.push(pod.clone());
            }
        }
        self.pods.len() + self.rejected.len() > before
    }

    fn not_running(
        &mut self,
        namespace: Option<&Name>,
        query: &Query,
        context: &Context<'s>,
    ) -> Vec<&'s Arc<Pod>> {
        let request = Request::list::<Pod>(namespace)
            .with_fields("status.phase!=Running,status.phase!=Succeeded");
        let in_scope = context
            .snapshot
            .all::<Pod>()
            .filter(|pod| namespace.is_none_or(|name| name == pod.namespace()))
            .collect_vec();
        if let Some(gap) = context.inputs.request(&request.with_labels(query.selector.to_string()))
        {
            if in_scope.is_empty() {
                let advice = advice(namespace, context.snapshot);
                self.failures.push(format!(
                    "cannot see the pods {}: {}{advice}",
                    scope(namespace),
                    gap.reason
                ));
            } else if let Some(reason) = context.snapshot.unreadable(Pod::KIND, namespace) {
                self.failures.push(format!("cannot see all pods {}: {reason}", scope(namespace)));
            }
            context.inputs.add_gap(
                gap.with_consequence("other pods may be Pending, and node usage is a lower bound"),
            );
        }
        let is_wanted = |pod: &&Arc<Pod>| {
            (pod.phase == Phase::Pending || missing_pods::is_rejected(pod))
                && query.selector.matches(&pod.metadata.labels)
        };
        in_scope.into_iter().filter(is_wanted).collect()
    }

    fn add_pod(&mut self, target: &Target, namespace: Option<&Name>, context: &Context<'s>) {
        for object in locate(target, namespace, context, &mut self.failures) {
            let Some(pod) = context.snapshot.get::<Pod>(&object.namespace, &object.name) else {
                continue;
            };
            if let Some(root) = lost_nodes::holding_terminating(pod, context) {
                let mut builder = FindingBuilder::new(
                    object,
                    root.code,
                    Severity::Error,
                    format!("{}.", root.clause),
                );
                builder.set_root(Arc::new(root));
                self.notes.push(builder);
            } else if !self.add([pod]) {
                let place =
                    if pod.is_bound() { format!(" on {}", pod.node) } else { String::new() };
                self.note(object, format!("{pod} is not Pending: it is {:?}{place}.", pod.phase));
            }
        }
    }

    fn add_workload(&mut self, target: &Target, query: &Query, context: &Context<'s>) {
        for object in locate(target, query.namespace.as_ref(), context, &mut self.failures) {
            let namespace = &object.namespace;
            let child =
                target.kind.and_then(Controller::for_kind).and_then(|controller| controller.child);
            let gap = child.and_then(|kind| {
                context.inputs.request(&Request::list_kind(kind, Some(namespace)))
            });
            let is_it = |workload: &Workload| workload.reference() == object;
            let pods = self.not_running(Some(namespace), query, context);
            let has_any = self.add(
                pods.into_iter()
                    .filter(|pod| owners::above(&pod.metadata, context).iter().any(is_it)),
            );
            let is_under = |workload: &Workload| {
                workload
                    .metadata
                    .controller()
                    .is_some_and(|owner| owner.kind == object.kind && owner.name == object.name)
            };
            self.workloads.extend(
                Workload::in_namespace(context.snapshot, namespace)
                    .filter(|workload| is_it(workload) || is_under(workload)),
            );
            if let Some(gap) = gap {
                self.failures.push(format!(
                    "cannot tell which pods belong to {target}: {}: {}",
                    gap.what, gap.reason
                ));
                context.inputs.add_gap(gap);
            } else if !has_any && self.failures.is_empty() {
                let why = match self.workloads.iter().find(|workload| is_it(workload)) {
                    Some(workload) if workload.spec.suspend => ": its spec.suspend is true",
                    Some(workload) if workload.spec.replicas == Some(0) => {
                        ": its spec.replicas is 0"
                    }
                    _ => "",
                };
                self.note(object.clone(), format!("{object} has no Pending pod{why}."));
            }
        }
    }

    /// Goes from a Flux object or an Application, through `dependsOn`, down to the pods.
    fn add_manager(&mut self, target: &Target, kind: Kind, query: &Query, context: &Context<'s>) {
        for object in locate(target, query.given_namespace.as_ref(), context, &mut self.failures) {
            if let Some(gap) = context.inputs.request(&Request::list_kind(kind, None)) {
                context.inputs.add_gap(
                    gap.with_consequence("its dependencies may not all have been followed"),
                );
            }
            let holding = gitops::holding_up(&object, context);
            let applies =
                |managers: Vec<ObjectRef>| managers.iter().any(|manager| holding.contains(manager));
            let holders = holding
                .iter()
                .filter_map(|object| Flux::get(context.snapshot, object))
                .collect_vec();
            let matters = |workload: &Workload| {
                let top = owners::above(workload.metadata, context).pop().unwrap_or(*workload);
                applies(gitops::managers(&top, context))
                    || holders.iter().any(|flux| gitops::checks(flux, &top))
            };
            let workloads = workloads_in(None, query, context, LACKING_PODS)
                .into_iter()
                .filter(matters)
                .collect_vec();
            let pods = self.not_running(None, query, context);
            let has_any =
                self.add(pods.into_iter().filter(|pod| match owners::top(pod, context) {
                    Some(workload) => matters(&workload),
                    None => applies(gitops::flux_managers(&pod.metadata.labels, context)),
                }));
            if !has_any
                && self.failures.is_empty()
                && missing_pods::workloads(&workloads, context).is_empty()
            {
                self.notes.push(unexplained(&object, &holding, context.snapshot));
            }
            self.workloads.extend(workloads);
        }
    }

    fn note(&mut self, object: ObjectRef, message: String) {
        self.notes.push(FindingBuilder::new(object, Code::NotPending, Severity::Info, message));
    }
}

/// The workloads in a namespace, or in all, whose own labels or whose pods' labels match.
pub(super) fn workloads_in<'s>(
    namespace: Option<&Name>,
    query: &Query,
    context: &Context<'s>,
    consequence: &str,
) -> Vec<Workload<'s>> {
    workloads_of(|_| true, namespace, query, context, consequence)
}

/// The same for some kinds.
pub(super) fn workloads_of<'s>(
    is_of_kind: fn(&Controller) -> bool,
    namespace: Option<&Name>,
    query: &Query,
    context: &Context<'s>,
    consequence: &str,
) -> Vec<Workload<'s>> {
    // A server forbids a kind before it looks whether it has it, so custom ones are read on a sign.
    let is_in_use = |controller: &Controller| {
        let is_its = |owner: &Owner| controller.kind.is(&owner.api_version, &owner.kind);
        !controller.kind.is_custom()
            || Workload::all(context.snapshot)
                .any(|it| it.metadata.controller().is_some_and(is_its))
    };
    for controller in CONTROLLERS.iter().filter(|it| {
        it.short_name.is_some() && !it.is_scheduled() && is_of_kind(it) && is_in_use(it)
    }) {
        if let Some(gap) = context.inputs.request(&Request::list_kind(controller.kind, namespace)) {
            context.inputs.add_gap(gap.with_consequence(consequence));
        }
    }
    let is_wanted = |workload: &Workload| {
        workload.short_name.is_some()
            && is_of_kind(workload)
            && namespace.is_none_or(|name| *name == workload.metadata.namespace)
            && [&workload.metadata.labels, &workload.template().labels]
                .iter()
                .any(|labels| query.selector.matches(labels))
    };
    Workload::all(context.snapshot).filter(is_wanted).collect()
}

/// The objects of the target's kind and name. If there is none, that is a failure.
pub(super) fn locate(
    target: &Target,
    namespace: Option<&Name>,
    context: &Context,
    failures: &mut Vec<String>,
) -> Vec<ObjectRef> {
    let Some(kind) = target.kind else { return Vec::new() };
    let request = Request::list_kind(kind, namespace);
    let gap = context.inputs.request(&request.with_name(&target.name));
    let found = named(kind, &target.name, context.snapshot)
        .filter(|object| namespace.is_none_or(|name| *name == object.namespace))
        .collect_vec();
    if found.is_empty() {
        failures.push(match &gap {
            Some(gap) => format!("cannot see {target} {}: {}", scope(namespace), gap.reason),
            None => {
                let advice = if namespace.is_some() { ", or give -n or -A" } else { "" };
                format!("{target} not found {}; check the name{advice}", scope(namespace))
            }
        });
        gap.into_iter().for_each(|gap| context.inputs.add_gap(gap));
    }
    found
}

fn named<'a>(
    kind: Kind,
    name: &'a Name,
    snapshot: &'a Snapshot,
) -> impl Iterator<Item = ObjectRef> + 'a {
    let pods = snapshot
        .all::<Pod>()
        .filter(move |pod| pod.name() == name)
        .map(|pod| ObjectRef::to(pod.as_ref()));
    let workloads = Workload::all(snapshot)
        .filter(move |workload| workload.metadata.name == *name)
        .map(|workload| workload.reference());
    let applications =
        snapshot.all::<Application>().map(|application| ObjectRef::to(application.as_ref()));
    let all = pods
        .chain(workloads)
        .chain(Flux::all(snapshot).map(|flux| flux.reference()))
        .chain(applications);
    all.filter(move |object| object.kind == kind.name && object.name == *name)
}

/// What to say of a manager that no pod holds up. `holding` ends with the deepest dependency.
fn unexplained(object: &ObjectRef, holding: &[ObjectRef], snapshot: &Snapshot) -> FindingBuilder {
    let deepest = holding.last().unwrap_or(object);
    let state = match Flux::get(snapshot, deepest) {
        Some(flux) if flux.is_ready() => None,
        Some(flux) => Some(flux.ready().map_or("reports nothing".into(), |ready| {
            format!("reports {}: {}", ready.reason, redact::text(&ready.message))
        })),
        None => (deepest != object).then(|| "is missing or could not be read".into()),
    };
    match state {
        None => FindingBuilder::new(
            object.clone(),
            Code::NotPending,
            Severity::Info,
            format!("{object} has no Pending pod."),
        ),
        Some(state) => {
            let subject = if deepest == object {
                "it".into()
            } else {
                format!("it waits for {deepest}, which")
            };
            let message = format!(
                "No Pending pod holds up {object}, but {subject} {}.",
                state.trim_end_matches('.')
            );
            FindingBuilder::new(object.clone(), Code::NotReady, Severity::Warning, message)
        }
    }
}

pub(super) fn scope(namespace: Option<&Name>) -> String {
    namespace.map_or("in any namespace".into(), |namespace| format!("in namespace {namespace}"))
}

/// Follows a sentence, to say where it holds.
pub(super) fn place(snapshot: &Snapshot) -> String {
    snapshot
        .context
        .as_ref()
        .map_or(" of the dump".into(), |context| format!(" (context {context})"))
}

fn advice(namespace: Option<&Name>, snapshot: &Snapshot) -> &'static str {
    match (&snapshot.context, namespace) {
        (None, _) => "; save them with `kubectl get pods,nodes -A -o yaml`",
        (Some(_), None) => "; try one namespace with -n",
        (Some(_), Some(_)) => "",
    }
}

fn all_clear(query: &Query, snapshot: &Snapshot) -> String {
    let matching =
        if query.selector.is_empty() { String::new() } else { format!(" with {}", query.selector) };
    let namespace = query.namespace.as_ref();
    match snapshot.context.is_none()
        && (namespace.is_none() || !snapshot.covers(Pod::KIND, namespace))
    {
        true => format!("No pod{matching} in the dump is Pending."),
        false => format!("No pod{matching} is Pending {}{}.", scope(namespace), place(snapshot)),
    }
}
