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
use unstuck_scheduler::Release;
use unstuck_scheduler::objects::Pod;

use crate::kinds::{Application, CONTROLLERS, HelmRelease, Kustomization};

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
    pub release: Option<Release>,
    /// Whether lists of nodes are complete, rather than cut to their first names.
    pub every_node: bool,
    pub kubectl: Kubectl,
    /// With `-f`, by workload. There are none without a cluster to ask.
    pub dry_runs: HashMap<ObjectRef, DryRun>,
    /// With `-f`, the workloads that are known to have the same pod template already.
    pub unchanged: HashSet<ObjectRef>,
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
}

#[derive(Clone)]
pub enum NodeChoice {
    Named(Name),
    Labelled(Selector),
}

impl NodeChoice {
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
    pub kind: Kind,
    pub name: Name,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.kind.name.to_lowercase(), self.name.as_str())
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
        let (kind, name) = match word.split_once('/') {
            Some((kind, name)) => (kind_named(kind).ok_or_else(|| unknown_type(kind, name))?, name),
            None => (default, word.as_str()),
        };
        if !is_plain(name) {
            return Err(format!("{name:?} is not the name of a {}", kind.name.to_lowercase()));
        }
        Ok(Target { kind, name: name.into() })
    });
    targets.process_results(|targets| targets.unique().collect())
}

/// Takes kubectl's spellings: `deploy`, `Deployment`, `deployments.apps`, `deployments.v1.apps`.
pub fn kind_named(word: &str) -> Option<Kind> {
    let word = word.to_ascii_lowercase();
    let (resource, group) = word.split_once('.').unwrap_or((&word, ""));
    let (kind, _) = nameable().find(|(kind, short)| {
        (resource == *short || resource == kind.plural || resource.eq_ignore_ascii_case(kind.name))
            && (group.is_empty()
                || group.trim_start_matches(kind.version).trim_start_matches('.') == kind.group)
    })?;
    Some(kind)
}

fn unknown_type(word: &str, name: &str) -> String {
    let known = nameable().map(|(kind, _)| kind.name.to_lowercase()).join(", ");
    format!("{word:?} is not one of {known}; for a pod in that namespace, use `-n {word} {name}`")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> Result<String, String> {
        let words = line.split_whitespace().map(String::from).collect_vec();
        Ok(parse_targets(&words)?
            .iter()
            .map(|target| format!("{}/{}", target.kind.name, target.name))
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
        assert!(parsed("shop/web").unwrap_err().ends_with("use `-n shop web`"));
        assert!(parsed("pod/a,b").unwrap_err().contains("not the name of a pod"));
        assert!(parsed("jobs.example.com/a").is_err());
    }
}
