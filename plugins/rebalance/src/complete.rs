//! Which names Tab offers where.

use unstuck_cli::completion::{Candidate, CommandLine, Completions};
use unstuck_core::Name;
use unstuck_core::objects::Object;
use unstuck_core::snapshot::Request;

use crate::analysis::selection::Target;
use crate::kinds::{
    Binding, Cluster, ClusterResourceBinding, CustomResourceDefinition, ResourceBinding,
    WorkloadRebalancer,
};

pub fn offer(argument: &str, line: &CommandLine) -> Completions {
    match (argument, line.subcommand()) {
        ("targets", _) => workloads(line),
        ("name", Some("status" | "ttl")) => {
            let typed = line.partial().split_inclusive('/').next().filter(|it| it.ends_with('/'));
            let prefix = typed.filter(|it| it.to_lowercase().starts_with("workloadrebalancer"));
            line.target().names(WorkloadRebalancer::KIND, prefix.unwrap_or_default())
        }
        ("without_cluster", _) => line.target().names(Cluster::KIND, ""),
        ("karmada_version", _) => {
            Completions::new((10..=19).map(|minor| Candidate::new(format!("v1.{minor}"))))
        }
        _ => Completions::default(),
    }
}

/// Those that have a binding, as `TYPE/NAME`, or by their names after a `TYPE`.
fn workloads(line: &CommandLine) -> Completions {
    let before = line.operands().first().filter(|word| !word.contains('/'));
    let (word, prefix) = match (before, line.partial().split_once('/')) {
        (Some(word), _) => (Some(word.as_str()), String::new()),
        (None, Some((word, _))) => (Some(word), format!("{word}/")),
        (None, None) => (None, String::new()),
    };
    let wanted = match word.map(|word| Target::parse(&[format!("{word}/any")])).transpose() {
        Ok(targets) => targets.and_then(|mut targets| targets.pop()),
        Err(_) => return Completions::default(),
    };
    let has_type = wanted.is_some();
    // A cluster-scoped workload can be named from any namespace.
    let lists = move |namespace: Option<&Name>| {
        let scoped = (has_type || namespace.is_none())
            .then(|| Request::list::<ClusterResourceBinding>(None));
        scoped.into_iter().chain([Request::list::<ResourceBinding>(namespace)]).collect()
    };
    let kinds =
        vec![ResourceBinding::KIND, ClusterResourceBinding::KIND, CustomResourceDefinition::KIND];
    line.target().lists(kinds, lists, move |snapshot, namespace| {
        let in_scope = Binding::all(snapshot).map(Binding::workload).filter(|workload| {
            namespace.is_none_or(|own| *own == workload.namespace)
                || (has_type && workload.namespace.is_empty())
        });
        let words = in_scope.filter_map(|workload| match &wanted {
            Some(wanted) => {
                wanted.means(&workload.kind, snapshot).then(|| format!("{prefix}{}", workload.name))
            }
            None => Some(format!("{}/{}", workload.kind.to_lowercase(), workload.name)),
        });
        words.map(Candidate::new).collect()
    })
}
