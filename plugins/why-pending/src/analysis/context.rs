//! What every part of an analysis is given.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use unstuck_core::inputs::{Inputs, Options};
use unstuck_core::snapshot::Snapshot;
use unstuck_core::{Name, duration};
use unstuck_scheduler::{BudgetIndex, Cluster, Release};

use super::bound_pods::BoundPods;
use super::daemons::Daemon;
use super::observed::GRACE_SECONDS;
use super::owned::Owned;
use super::queue_index::QueueIndex;
use super::release::Imitation;
use super::search_budget::SearchBudget;
use crate::kinds::{DaemonSet, Event};
use crate::query::StatedScheduler;

pub struct Context<'s> {
    pub snapshot: &'s Snapshot,
    pub inputs: Inputs<'s>,
    pub budget: SearchBudget,
    /// The release whose scheduler was imitated, once any pod has needed it.
    pub release: OnceLock<Release>,
    stated: StatedScheduler,
    imitation: OnceLock<Imitation>,
    bound_pods: OnceLock<BoundPods<'s>>,
    events: OnceLock<HashMap<(Name, Name), Vec<&'s Event>>>,
    daemons: OnceLock<Vec<Daemon<'s>>>,
    queues: OnceLock<QueueIndex<'s>>,
    owned: OnceLock<Owned<'s>>,
    budgets: OnceLock<BudgetIndex>,
}

impl<'s> Context<'s> {
    pub fn new(snapshot: &'s Snapshot) -> Self {
        let options = Options { all_namespaces_from: Some(16), ..Options::default() };
        Self {
            snapshot,
            inputs: Inputs::new(snapshot, options),
            budget: SearchBudget::new(snapshot),
            release: OnceLock::new(),
            stated: StatedScheduler::default(),
            imitation: OnceLock::new(),
            bound_pods: OnceLock::new(),
            events: OnceLock::new(),
            daemons: OnceLock::new(),
            queues: OnceLock::new(),
            owned: OnceLock::new(),
            budgets: OnceLock::new(),
        }
    }

    pub fn with_scheduler(self, stated: &StatedScheduler) -> Self {
        Self { stated: stated.clone(), ..self }
    }

    pub fn imitation(&self) -> &Imitation {
        self.imitation.get_or_init(|| Imitation::new(&self.stated, self.snapshot))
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

    /// How long ago that was.
    pub fn age(&self, then: Option<Timestamp>) -> Option<Duration> {
        Some(self.snapshot.clock?.since(then?))
    }

    /// The same in words that follow a verb, such as ` 5m ago`. Empty if it is not known.
    pub fn ago(&self, then: Option<Timestamp>) -> String {
        self.age(then).map_or(String::new(), |age| format!(" {} ago", duration::human(age)))
    }

    /// By the namespace and name of the object that they are about.
    pub fn events_by_subject(&self) -> &HashMap<(Name, Name), Vec<&'s Event>> {
        self.events.get_or_init(|| {
            let events = self.snapshot.all::<Event>().map(AsRef::as_ref);
            events.into_group_map_by(|it| {
                (it.metadata.namespace.clone(), it.involved_object.name.clone())
            })
        })
    }

    /// The DaemonSets of all namespaces. If they cannot be listed, the report says so.
    pub fn daemons(&self, consequence: &str) -> &[Daemon<'s>] {
        self.inputs.require_kind::<DaemonSet>(None, consequence);
        self.daemons.get_or_init(|| Daemon::all(self.snapshot))
    }

    pub fn owned(&self) -> &Owned<'s> {
        self.owned.get_or_init(|| Owned::new(self.snapshot))
    }

    pub fn disruption_budgets(&self) -> &BudgetIndex {
        self.budgets.get_or_init(|| BudgetIndex::new(self.snapshot))
    }

    pub fn queues(&self) -> &QueueIndex<'s> {
        self.queues.get_or_init(|| QueueIndex::new(self.snapshot))
    }

    /// Whether something that was made then has outlasted the time that controllers need to react.
    pub fn is_overdue(&self, created: Option<Timestamp>) -> bool {
        self.age(created).is_some_and(|age| age.as_secs() > GRACE_SECONDS)
    }

    pub fn bound_pods(&self) -> &BoundPods<'s> {
        self.bound_pods.get_or_init(|| BoundPods::new(self.snapshot))
    }
}
