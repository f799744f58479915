//! The member clusters, and the releases that Karmada may be.

use std::collections::HashMap;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::report::Unchecked;
use unstuck_core::snapshot::{Request, Snapshot};

use crate::kinds::{Binding, Cluster, CustomResourceDefinition};
use crate::report::Draft;
use crate::scheduler::{Occasion, Question, Release};

const DEFINITION: &str = "resourcebindings.work.karmada.io";

/// Fields of a binding, each with the first minor release that has it.
const FIELDS: [(&str, u32); 6] = [
    ("spec.suspension", 11),
    ("spec.gracefulEvictionTasks.clustersBeforeFailover", 12),
    ("spec.suspension.scheduling", 13),
    ("spec.components", 15),
    ("spec.placement.workloadAffinity", 17),
    ("spec.placement.clusterAffinities.overflowAffinities", 18),
];
/// Minor versions of controller-gen, for releases whose fields are those of the one before.
const GENERATORS: [(u32, u32); 3] = [(17, 14), (19, 16), (21, 19)];

pub struct Fleet<'s> {
    pub clusters: Vec<&'s Cluster>,
    by_name: HashMap<&'s Name, &'s Cluster>,
    /// Why the Clusters are not known.
    pub gap: Option<Unchecked>,
    /// The likeliest first.
    pub releases: Vec<Release>,
    is_newer: bool,
}

impl<'s> Fleet<'s> {
    pub fn request_for_clusters() -> Request {
        Request::list::<Cluster>(None).or_gap()
    }

    pub fn needs(stated: Option<Release>) -> Vec<Request> {
        let definition = Request::named::<CustomResourceDefinition>(None, DEFINITION).or_gap();
        [Self::request_for_clusters()]
            .into_iter()
            .chain(stated.is_none().then_some(definition))
            .collect()
    }

    pub fn new(snapshot: &'s Snapshot, stated: Option<Release>) -> Self {
        let clusters = snapshot.all::<Cluster>().map(AsRef::as_ref).collect_vec();
        let definition = snapshot
            .named::<CustomResourceDefinition>(&DEFINITION.into())
            .filter(|it| it.declares("spec.placement"));
        let (releases, is_newer) = match (stated, definition) {
            (Some(stated), _) => (vec![stated], stated.minor() > Release::NEWEST.minor()),
            (None, Some(definition)) => by_definition(definition),
            (None, None) => (by_bindings(snapshot), false),
        };
        Self {
            by_name: clusters.iter().map(|it| (it.name(), *it)).collect(),
            gap: snapshot.gap(&Self::request_for_clusters()),
            clusters,
            releases,
            is_newer,
        }
    }

    pub fn get(&self, name: &Name) -> Option<&'s Cluster> {
        self.by_name.get(name).copied()
    }

    /// Whether it is known that there is no such cluster.
    pub fn lacks(&self, name: &Name) -> bool {
        self.gap.is_none() && self.get(name).is_none()
    }

    pub fn is_unready(&self, name: &Name) -> bool {
        self.get(name).is_some_and(|cluster| !cluster.is("Ready"))
    }

    /// `None` if the Clusters are not known, or the binding has no policy.
    pub fn question<'a>(
        &'a self,
        binding: &'a Binding,
        occasion: Occasion,
    ) -> Option<Question<'a>> {
        let policy = binding.spec.placement.as_ref().filter(|_| self.gap.is_none())?;
        Some(Question {
            binding,
            policy,
            clusters: &self.clusters,
            releases: &self.releases,
            occasion,
        })
    }

    /// Whether a trigger alone starts at the first affinity group.
    pub fn returns_to_first_group(&self) -> bool {
        self.releases.iter().all(|release| release.returns_to_first_term())
    }

    /// Notes the release in a report.
    pub fn describe(&self, draft: &mut Draft) {
        let minor = self.releases.iter().map(|it| it.minor()).all_equal_value();
        draft.body.karmada_version =
            minor.ok().filter(|_| !self.is_newer).map(|minor| format!("v1.{minor}"));
        draft.unchecked.extend(self.is_newer.then(|| Unchecked {
            what: "Karmada's release".into(),
            reason: format!(
                "it is newer than v1.{}, whose rules were used",
                Release::NEWEST.minor()
            ),
        }));
    }
}

/// The API server does not tell Karmada's release, and the CRD of bindings changes with each.
fn by_definition(definition: &CustomResourceDefinition) -> (Vec<Release>, bool) {
    let generator = definition.generator();
    let by_fields = FIELDS.iter().map(|(field, minor)| (*minor, Some(definition.declares(field))));
    let by_generator =
        GENERATORS.iter().map(|(first, minor)| (*minor, generator.map(|own| own >= *first)));
    let signs =
        by_fields.chain(by_generator).filter_map(|(minor, has)| Some((minor, has?))).collect_vec();
    let mut releases = Release::typical();
    releases.retain(|release| signs.iter().all(|(minor, has)| (release.minor() >= *minor) == *has));
    let is_newer = generator.is_some_and(|own| GENERATORS.iter().all(|(known, _)| own > *known));
    // A fork, or a build between two releases, may fit none.
    (if releases.is_empty() { Release::typical() } else { releases }, is_newer)
}

/// A field that any binding uses rules out the releases before it.
fn by_bindings(snapshot: &Snapshot) -> Vec<Release> {
    let first_with = |binding: &Binding| match &binding.spec.placement {
        Some(policy)
            if policy.cluster_affinities.iter().any(|it| !it.overflow_affinities.is_empty()) =>
        {
            18
        }
        Some(policy) if policy.workload_affinity.is_some() => 17,
        _ if !binding.spec.components.is_empty() => 15,
        _ if binding.spec.suspension.scheduling => 13,
        _ => 0,
    };
    let least = Binding::all(snapshot).map(first_with).max().unwrap_or(0);
    Release::typical().into_iter().filter(|release| release.minor() >= least).collect()
}
