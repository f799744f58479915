//! Finds the bindings of the workloads that the user means.

use std::collections::HashSet;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::report::{Severity, Unchecked};
use unstuck_core::selector::Selector;
use unstuck_core::snapshot::{Needs, Request, Snapshot};

use super::gap_error;
use crate::kinds::{
    Binding, ClusterResourceBinding, CustomResourceDefinition, ResourceBinding, group,
};
use crate::report::{Code, Draft, Finding, Stage, Workload};

/// Built-in kinds with a short name, or with no namespace. For others, the bindings tell.
const NAMESPACED: &str = "Deployment:deploy StatefulSet:sts DaemonSet:ds ReplicaSet:rs Job: CronJob:cj Pod:po Service:svc ConfigMap:cm Secret: \
    ServiceAccount:sa PersistentVolumeClaim:pvc Ingress:ing HorizontalPodAutoscaler:hpa PodDisruptionBudget:pdb NetworkPolicy:netpol \
    ReplicationController:rc ResourceQuota:quota LimitRange:limits";
const CLUSTER_SCOPED: &str = "ClusterRole: ClusterRoleBinding: Namespace:ns PersistentVolume:pv StorageClass:sc PriorityClass:pc CustomResourceDefinition:crd";
/// Beyond this many names, one list costs less than a request for each.
const BY_NAME: usize = 10;

/// A workload as it was typed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// A kind, a plural or a short name.
    pub r#type: Name,
    pub group: Option<Name>,
    /// `None` is the namespace in scope.
    pub namespace: Option<Name>,
    pub name: Name,
}

#[derive(Clone)]
pub enum Selection {
    Named(Vec<Target>),
    /// With the workloads that have the labels, as far as they could be read.
    Labelled(Selector, HashSet<ObjectRef>),
    All,
}

#[derive(Clone)]
pub struct Scope {
    /// `None` is every namespace, and the cluster-scoped workloads too.
    pub namespace: Option<Name>,
    pub selection: Selection,
}

impl Target {
    /// Reads `TYPE/NAME...` or `TYPE NAME...`.
    pub fn parse(words: &[String]) -> Result<Vec<Self>, String> {
        let pairs = match words {
            [first, rest @ ..]
                if !rest.is_empty() && words.iter().all(|word| !word.contains('/')) =>
            {
                rest.iter().map(|name| (first.as_str(), name.as_str())).collect()
            }
            _ => words
                .iter()
                .map(|word| {
                    word.split_once('/')
                        .ok_or(format!("{word:?} needs a type and a name, such as deployment/web; --help lists the subcommands"))
                })
                .collect::<Result<Vec<_>, _>>()?,
        };
        let targets = pairs.into_iter().unique().map(|(r#type, name)| {
            if r#type.is_empty() || name.is_empty() || name.contains(['/', ',', '=', '\\', ' ']) {
                return Err(format!(
                    "{:?} is not a type and a name; give a namespace with -n",
                    format!("{type}/{name}")
                ));
            }
            let (resource, qualifier) = r#type
                .split_once('.')
                .map_or((r#type, None), |(resource, rest)| (resource, Some(rest)));
            let is_version = |word: &str| {
                word.strip_prefix('v')
                    .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
            };
            let group = qualifier.map(|rest| {
                rest.split_once('.')
                    .or(Some((rest, "")))
                    .filter(|(first, _)| is_version(first))
                    .map_or(rest, |(_, group)| group)
                    .into()
            });
            Ok(Self { r#type: resource.into(), group, namespace: None, name: name.into() })
        });
        targets.collect()
    }

    pub fn from_workload(workload: &ObjectRef) -> Self {
        Self {
            r#type: workload.kind.clone(),
            group: None,
            namespace: Some(workload.namespace.clone()),
            name: workload.name.clone(),
        }
    }

    fn names_kind(&self, kind: &str) -> bool {
        let word = self.r#type.to_lowercase();
        let kind = kind.to_lowercase();
        let plurals =
            [format!("{kind}s"), format!("{kind}es"), format!("{}ies", kind.trim_end_matches('y'))];
        word == kind || plurals.contains(&word)
    }

    /// Its kind and whether that has namespaces, where that needs no lookup.
    fn built_in(&self) -> Option<(&'static str, bool)> {
        let table = [(NAMESPACED, true), (CLUSTER_SCOPED, false)].into_iter().flat_map(
            |(kinds, namespaced)| {
                kinds
                    .split_whitespace()
                    .filter_map(move |entry| Some((entry.split_once(':')?, namespaced)))
            },
        );
        table
            .into_iter()
            .find(|((kind, short), _)| self.names_kind(kind) || self.r#type == *short)
            .map(|((kind, _), namespaced)| (kind, namespaced))
    }

    pub fn means(&self, kind: &str, snapshot: &Snapshot) -> bool {
        let mut defined =
            snapshot.all::<CustomResourceDefinition>().map(|definition| &definition.spec.names);
        self.names_kind(kind)
            || self.built_in().is_some_and(|(own, _)| own == kind)
            || defined.any(|names| {
                names.kind == kind
                    && (names.plural == self.r#type || names.short_names.contains(&self.r#type))
            })
    }
}

impl Scope {
    fn lists(&self) -> Vec<Request> {
        let cluster_scoped =
            self.namespace.is_none().then(|| Request::list::<ClusterResourceBinding>(None));
        [Request::list::<ResourceBinding>(self.namespace.as_ref())]
            .into_iter()
            .chain(cluster_scoped)
            .collect()
    }

    fn requests(&self, target: &Target, by_name: bool) -> Vec<Request> {
        let namespace = target.namespace.as_ref().or(self.namespace.as_ref());
        let namespaced = Request::list::<ResourceBinding>(namespace);
        let cluster_scoped = Request::list::<ClusterResourceBinding>(None);
        let narrowed = |request: Request, kind| {
            if by_name {
                request.with_name(&Binding::name_for(kind, &target.name))
            } else {
                request
            }
        };
        match target.built_in() {
            Some((kind, false)) => vec![narrowed(cluster_scoped, kind)],
            _ if namespace.is_some_and(|name| name.is_empty()) => vec![cluster_scoped],
            Some((kind, true)) => vec![narrowed(namespaced, kind)],
            None => vec![namespaced, cluster_scoped],
        }
    }

    /// The lists to begin with.
    pub fn needs(&self) -> Vec<Request> {
        match &self.selection {
            Selection::Named(targets) => targets
                .iter()
                .flat_map(|target| self.requests(target, targets.len() <= BY_NAME))
                .collect(),
            _ => self.lists(),
        }
    }

    pub fn place(&self) -> String {
        self.namespace
            .as_ref()
            .map_or("in any namespace".into(), |name| format!("in namespace {name}"))
    }

    pub fn has(&self, namespace: &Name) -> bool {
        self.namespace.as_ref().is_none_or(|own| own == namespace)
    }

    pub fn bindings<'s>(
        &self,
        snapshot: &'s Snapshot,
        draft: &mut Draft,
    ) -> Result<Vec<&'s Binding>, Needs> {
        snapshot.require(&self.needs())?;
        let in_scope =
            Binding::all(snapshot).filter(|binding| self.has(&binding.metadata.namespace));
        let is_scope_empty =
            !Binding::all(snapshot).any(|binding| self.has(&binding.metadata.namespace));
        let found = match &self.selection {
            Selection::Named(targets) => return self.named(targets, snapshot, draft),
            Selection::All => in_scope.collect_vec(),
            Selection::Labelled(selector, workloads) => {
                // A binding lacks its workload's labels, but has those of its policy.
                let is_own = |binding: &Binding| {
                    selector.0.iter().all(|rule| binding.metadata.labels.get(&rule.key).is_some())
                        && selector.matches(&binding.metadata.labels)
                };
                in_scope
                    .filter(|binding| workloads.contains(&binding.workload()) || is_own(binding))
                    .collect()
            }
        };
        for (position, gap) in self
            .lists()
            .iter()
            .enumerate()
            .filter_map(|(position, request)| Some((position, snapshot.gap(request)?)))
        {
            if position == 0 && (snapshot.context.is_some() || is_scope_empty) {
                draft.failures.push(gap_error(&gap.what, &gap));
            }
            draft.unchecked.push(gap.with_consequence("workloads may be missing here"));
        }
        Ok(found)
    }

    fn named<'s>(
        &self,
        targets: &[Target],
        snapshot: &'s Snapshot,
        draft: &mut Draft,
    ) -> Result<Vec<&'s Binding>, Needs> {
        let by_name =
            Binding::all(snapshot).into_group_map_by(|binding| &binding.spec.resource.name);
        let mut found = Vec::new();
        for target in targets {
            let namespace = target.namespace.as_ref().or(self.namespace.as_ref());
            let is_there = |binding: &&&Binding| {
                binding.metadata.namespace.is_empty()
                    || namespace.is_none_or(|name| *name == binding.metadata.namespace)
            };
            let same_name = by_name
                .get(&target.name)
                .into_iter()
                .flatten()
                .filter(is_there)
                .copied()
                .collect_vec();
            if target.built_in().is_none()
                && !same_name.is_empty()
                && !same_name.iter().any(|binding| target.names_kind(&binding.spec.resource.kind))
            {
                snapshot.require([&Request::list::<CustomResourceDefinition>(None)])?;
            }
            let of_kind = same_name
                .into_iter()
                .filter(|binding| target.means(&binding.spec.resource.kind, snapshot));
            // Equal kinds of two groups get one binding name, so the binding may be the other's.
            let (own, foreign): (Vec<_>, Vec<_>) = of_kind.partition(|binding| {
                target.group.as_ref().is_none_or(|own| {
                    group(&binding.spec.resource.api_version).starts_with(own.as_str())
                        && own.is_empty() == group(&binding.spec.resource.api_version).is_empty()
                })
            });
            if own.is_empty() {
                let (kind, is_namespaced) = target.built_in().unwrap_or((&target.r#type, true));
                let object = ObjectRef {
                    kind: kind.into(),
                    namespace: if is_namespaced {
                        namespace.cloned().unwrap_or_default()
                    } else {
                        Name::default()
                    },
                    name: target.name.clone(),
                };
                let gap = self
                    .requests(target, targets.len() <= BY_NAME)
                    .first()
                    .and_then(|request| snapshot.gap(request));
                missing(&object, foreign.first().copied(), gap, draft);
            }
            found.extend(own);
        }
        Ok(found.into_iter().unique_by(|binding| binding.workload()).collect())
    }
}

fn missing(
    object: &ObjectRef,
    foreign: Option<&Binding>,
    gap: Option<Unchecked>,
    draft: &mut Draft,
) {
    if let Some(gap) = gap {
        draft.failures.push(gap_error(&format!("binding of {object}"), &gap));
        draft.unchecked.push(gap);
        return;
    }
    let why = foreign.map_or(
        "check its name and namespace, and that a policy propagates it".into(),
        |binding| format!("the one of that name is for {}", binding.spec.resource.api_version),
    );
    let kind = if object.namespace.is_empty() {
        ClusterResourceBinding::KIND
    } else {
        ResourceBinding::KIND
    };
    draft.findings.push(Finding::new(
        Code::BindingNotFound,
        Severity::Error,
        object.clone(),
        format!("{object} has no {}: {why}.", kind.name),
    ));
    draft.failures.push(format!("{object} has no binding; check its name and -n"));
    draft.body.workloads.push(Workload::new(object, Stage::NotFound));
}
