//! The question that the user asks, checked and ready for analysis.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use unstuck_core::Name;
use unstuck_core::kubectl::Kubectl;
use unstuck_core::name::is_plain;
use unstuck_core::objects::{Kind, Meta, Object, ObjectRef};
use unstuck_core::selector::Selector;
use unstuck_core::snapshot::Snapshot;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::{FeatureGate, Release};

use crate::kinds::{self, Application, CONTROLLERS, CustomResource, HelmRelease, Kustomization};

/// The kinds that can be named, each with kubectl's short name.
pub fn nameable() -> impl Iterator<Item = (Kind, &'static str)> {
    let workloads = CONTROLLERS.iter().filter_map(|it| Some((it.kind, it.short_name?)));
    let gitops =
        [(Kustomization::KIND, "ks"), (HelmRelease::KIND, "hr"), (Application::KIND, "app")];
    [(Pod::KIND, "po")].into_iter().chain(workloads).chain(gitops)
}

#[derive(Default)]
pub struct Query {
    pub question: Question,
    /// `None` is every namespace.
    pub namespace: Option<Name>,
    /// The one that `-n` gave, for questions that otherwise span the cluster.
    pub given_namespace: Option<Name>,
    pub selector: Selector,
    /// With none, every Pending pod in scope.
    pub targets: Vec<Target>,
    pub scheduler: StatedScheduler,
    /// Whether lists of nodes are complete, rather than cut to their first names.
    pub every_node: bool,
    pub kubectl: Kubectl,
    /// With `-f`, by workload. There are none without a cluster to ask.
    pub dry_runs: HashMap<ObjectRef, DryRun>,
    /// With `-f`, the workloads that are known to have the same pod template already.
    pub unchanged: HashSet<ObjectRef>,
    /// By the prefix of a target. `None` for a dump, which has no discovery.
    pub types: Option<BTreeMap<Name, DiscoveredType>>,
}

/// What the user has said of the scheduler.
#[derive(Clone, Default)]
pub struct StatedScheduler {
    pub release: Option<Release>,
    pub gates: Vec<FeatureGate>,
}

impl Query {
    /// What to keep of a dump. Other custom resources matter only as the owners of a named one's pods.
    pub fn kinds(&self) -> Vec<Kind> {
        let names_owner = self.targets.iter().any(|target| target.kind.is_none());
        kinds::ALL.iter().copied().chain(names_owner.then_some(CustomResource::KIND)).collect()
    }
}

/// The API server's answer to a dry run of a workload's pod. Saved snapshots store it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "camelCase")]
pub enum DryRun {
    /// With the labels and the fields for scheduling that the pod has after admission.
    Admitted { labels: BTreeMap<Name, Name>, spec: Value },
    /// Validation, a webhook or a policy refused the pod.
    Refused { message: String },
    /// The request did not reach admission, as when the user may not create pods.
    Failed { reason: String },
    /// The pod needs something that the manifests have yet to create.
    Premature { reason: String },
}

#[derive(Default)]
pub enum Question {
    /// Why are pods Pending?
    #[default]
    Pending,
    /// Would these objects schedule?
    Manifests(Box<Snapshot>),
    /// What would get stuck on its next restart?
    Audit,
    /// What would a drain strand?
    Without(Vec<NodeChoice>),
    /// How much more fits?
    Capacity(CapacityOptions),
}

pub struct CapacityOptions {
    /// The node label whose values are the pools, in place of the usual ones.
    pub group_by: Option<Name>,
    /// The nodes that are supposed to be lost.
    pub without: Vec<NodeChoice>,
}

#[derive(Clone)]
pub enum NodeChoice {
    Named(Name),
    Labelled(Selector),
}

impl NodeChoice {
    pub fn selector(&self) -> Option<&Selector> {
        match self {
            Self::Named(_) => None,
            Self::Labelled(selector) => Some(selector),
        }
    }

    pub fn matches(&self, node: &Meta) -> bool {
        match self {
            Self::Named(name) => node.name == *name,
            Self::Labelled(selector) => selector.matches(&node.labels),
        }
    }
}

/// A word that could be a node's name is one. All else is a label selector.
impl FromStr for NodeChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.strip_prefix("node/").unwrap_or(text);
        if name.trim().is_empty() {
            return Err(
                "give a node's name, or a label selector such as topology.kubernetes.io/zone=a"
                    .into(),
            );
        }
        if is_plain(name) {
            return Ok(Self::Named(name.into()));
        }
        text.parse().map(Self::Labelled).map_err(|error| format!("{error}"))
    }
}

impl fmt::Display for NodeChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => name.fmt(f),
            Self::Labelled(selector) => selector.fmt(f),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// `None` for a type that is not built in. Discovery, or the owners in a dump, say what it is.
    pub kind: Option<Kind>,
    pub name: Name,
    /// The type as it was given. If no such object exists, it is the namespace of a pod.
    pub prefix: Option<Name>,
}

impl Target {
    pub fn new(kind: Kind, name: &Name) -> Self {
        Self { kind: Some(kind), name: name.clone(), prefix: None }
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.kind == Some(kind)
    }

    fn type_name(&self) -> String {
        self.kind
            .map(|kind| kind.name)
            .or(self.prefix.as_deref())
            .unwrap_or_default()
            .to_lowercase()
    }

    /// As it can be given on the command line.
    pub fn argument(&self) -> String {
        match &self.prefix {
            Some(prefix) => format!("{prefix}/{}", self.name),
            None if self.is(Pod::KIND) => self.name.to_string(),
            None => format!("{}/{}", self.type_name(), self.name),
        }
    }
}

/// What the server's discovery says of a type that was named. Saved snapshots store it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DiscoveredType {
    pub api_version: String,
    pub kind: String,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.type_name(), self.name.as_str())
    }
}

/// Reads `POD...`, `TYPE/NAME...` or `TYPE NAME...`.
pub fn parse_targets(words: &[String]) -> Result<Vec<Target>, String> {
    let (default, words) = match words {
        [only] if matches!(only.as_str(), "pods" | "pod" | "po") => (Pod::KIND, &[][..]),
        [first, rest @ ..] if rest.first().is_some_and(|name| !name.contains('/')) => {
            kind_named(first).map_or((Pod::KIND, words), |kind| (kind, rest))
        }
        _ => (Pod::KIND, words),
    };
    let targets = words.iter().map(|word| {
        let target = match word.split_once('/') {
            Some((prefix, _)) if !is_plain(prefix) => {
                return Err(format!("{prefix:?} is neither a type nor a namespace"));
            }
            Some((prefix, name)) => {
                Target { kind: kind_named(prefix), name: name.into(), prefix: Some(prefix.into()) }
            }
            None => Target::new(default, &word.into()),
        };
        if !is_plain(&target.name) {
            return Err(format!(
                "{:?} is not the name of a {}",
                target.name.as_str(),
                target.type_name()
            ));
        }
        Ok(target)
    });
    targets.process_results(|targets| targets.unique().collect())
}

pub fn kind_named(word: &str) -> Option<Kind> {
    let (kind, _) = nameable().find(|(kind, short)| {
        is_spelling(word, &kind.api_version(), &[kind.name, kind.plural, short])
    })?;
    Some(kind)
}

/// Takes kubectl's spellings of one of the `names`: `deploy`, `Deployment`, `deployments.apps`,
/// `deployments.v1.apps`.
pub fn is_spelling(word: &str, api_version: &str, names: &[&str]) -> bool {
    let word = word.to_ascii_lowercase();
    let (resource, qualifier) = word.split_once('.').unwrap_or((&word, ""));
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    names.iter().any(|name| resource.eq_ignore_ascii_case(name))
        && (qualifier.is_empty()
            || qualifier == group
            || qualifier.trim_start_matches(version).trim_start_matches('.') == group)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> Result<String, String> {
        let words = line.split_whitespace().map(String::from).collect_vec();
        Ok(parse_targets(&words)?
            .iter()
            .map(|target| format!("{}/{}", target.kind.map_or("?", |kind| kind.name), target.name))
            .join(" "))
    }

    #[test]
    fn reads_the_forms_that_kubectl_does() {
        for (line, expected) in [
            ("", ""),
            ("pods", ""),
            ("po", ""),
            ("ks/apps", "Kustomization/apps"),
            ("web db web", "Pod/web Pod/db"),
            ("job", "Pod/job"),
            ("deploy web db", "Deployment/web Deployment/db"),
            (
                "po/a statefulsets.v1.apps/b CronJob.batch/c d",
                "Pod/a StatefulSet/b CronJob/c Pod/d",
            ),
        ] {
            assert_eq!(parsed(line).unwrap(), expected);
        }
        assert_eq!(parsed("shop/web").unwrap(), "?/web");
        assert!(parsed("a,b/web").unwrap_err().contains("neither a type nor a namespace"));
        assert!(parsed("pod/a,b").unwrap_err().contains("not the name of a pod"));
        assert_eq!(parsed("jobs.example.com/a").unwrap(), "?/a");
    }
}
