//! What every part of an analysis is given.

use std::sync::OnceLock;

use unstuck_core::inputs::{Inputs, Options};
use unstuck_core::snapshot::Snapshot;
use unstuck_scheduler::{Cluster, Release};

use super::bound_pods::BoundPods;
use super::search_budget::SearchBudget;

pub struct Context<'s> {
    pub snapshot: &'s Snapshot,
    pub inputs: Inputs<'s>,
    pub budget: SearchBudget,
    /// The release whose scheduler was imitated, once any pod has needed it.
    pub release: OnceLock<Release>,
    bound_pods: OnceLock<BoundPods<'s>>,
}

impl<'s> Context<'s> {
    pub fn new(snapshot: &'s Snapshot) -> Self {
        let options = Options { all_namespaces_from: Some(16), ..Options::default() };
        Self {
            snapshot,
            inputs: Inputs::new(snapshot, options),
            budget: SearchBudget::new(snapshot),
            release: OnceLock::new(),
            bound_pods: OnceLock::new(),
        }
    }

    /// Asks for the lists that `walk` does, and keeps nothing else of it. They are then fetched beside
    /// the pods, which spares the costly part of the analysis another round.
    pub fn prefetch(&self, walk: impl FnOnce(&Self)) {
        if self.snapshot.context.is_some() {
            let scratch = Self::new(self.snapshot);
            walk(&scratch);
            self.inputs.add_requests_of(&scratch.inputs);
        }
    }

    /// Whether a search on this cluster may go on. If not, the report says so.
    pub fn has_budget(&self, cluster: &Cluster) -> bool {
        if cluster.is_exhausted() {
            let reason = "the search reached its bound, which all findings share; one that you name has it alone";
            self.inputs.cannot_check("Remedies", reason);
        }
        !cluster.is_exhausted()
    }

    pub fn bound_pods(&self) -> &BoundPods<'s> {
        self.bound_pods.get_or_init(|| BoundPods::new(self.snapshot))
    }
}
