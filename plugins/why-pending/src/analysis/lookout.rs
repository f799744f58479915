//! An analysis's view of the snapshot: what it has asked for, what it could not see, and how much
//! searching it may still do.

use std::{
    cmp::Reverse,
    sync::{
        Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use foldhash::HashSet;
use itertools::Itertools;
use unstuck_core::{
    Name,
    objects::{Handle, Object},
    report::Unchecked,
    snapshot::{Needs, Request, Snapshot},
};
use unstuck_scheduler::objects::Pod;

use super::sight::Residents;
use crate::{kinds::Event, scheduler::Cluster};

/// How many checks of a pod against a node the search for remedies may make in one report. A large
/// cluster takes longer to read, and gets more: so many for each of its pods.
const EFFORT: usize = 16_000_000;
const EFFORT_PER_POD: usize = 200;
/// From how many namespaces on a kind is read in one list, rather than in one for each.
const MANY_NAMESPACES: usize = 16;

pub struct Lookout<'s> {
    pub snapshot: &'s Snapshot,
    requests: Mutex<HashSet<Request>>,
    gaps: Mutex<HashSet<Unchecked>>,
    spent: AtomicUsize,
    residents: OnceLock<Residents<'s>>,
}

fn locked<T>(set: &Mutex<T>) -> MutexGuard<'_, T> {
    set.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'s> Lookout<'s> {
    pub fn new(snapshot: &'s Snapshot) -> Self {
        let (requests, gaps, spent, residents) = Default::default();
        Self { snapshot, requests, gaps, spent, residents }
    }

    /// Asks for the lists that `walk` does, and keeps nothing else of it. What is asked for early is
    /// fetched beside the pods, and spares the costly part of the analysis another round.
    pub fn ask_ahead(&self, walk: impl FnOnce(&Lookout<'s>)) {
        if self.snapshot.context.is_some() {
            let scout = Self::new(self.snapshot);
            walk(&scout);
            locked(&self.requests).extend(locked(&scout.requests).drain());
        }
    }

    /// Notes that a list is needed, and says why its objects are out of sight, if they are.
    pub fn ask(&self, request: Request) -> Option<Unchecked> {
        let gap = self.snapshot.gap(&request);
        locked(&self.requests).insert(request);
        gap
    }

    pub fn ask_all<T: Object>(&self) -> Option<Unchecked> {
        self.ask(Request::list::<T>(None))
    }

    /// Asks for a kind and says whether it is in sight. If not, the report gives the `consequence`.
    pub fn sees<T: Object>(&self, namespace: Option<&Name>, consequence: &str) -> bool {
        let gap = self.ask(Request::list::<T>(namespace));
        gap.map(|gap| self.note(gap.so(consequence))).is_none()
    }

    /// Asks for a kind whose absence from a dump is no reason to withhold an answer.
    pub fn assume_none<T: Object>(&self, namespace: Option<&Name>) {
        self.sees::<T>(namespace, "none was assumed");
    }

    pub fn note(&self, gap: Unchecked) {
        locked(&self.gaps).insert(gap);
    }

    /// Stops the analysis until the lists asked for so far have been fetched.
    pub fn wait(&self) -> Result<(), Needs> {
        let requests = locked(&self.requests);
        let everywhere = |request: &Request| Request { namespace: None, ..request.clone() };
        let spread = requests.iter().filter(|request| request.covers).counts_by(everywhere);
        let widened = requests.iter().map(|request| match everywhere(request) {
            wide if spread.get(&wide) >= Some(&MANY_NAMESPACES)
                && !self.snapshot.refused(&wide) =>
            {
                wide
            }
            _ => request.clone(),
        });
        self.snapshot.require(&widened.collect_vec())
    }

    /// How many checks the searches for remedies have left between them.
    pub fn effort(&self) -> usize {
        let all = EFFORT.max(EFFORT_PER_POD * self.snapshot.count::<Pod>());
        all.saturating_sub(self.spent.load(Relaxed))
    }

    pub fn spend(&self, checks: usize) {
        self.spent.fetch_add(checks, Relaxed);
    }

    /// Whether a search on this cluster may go on. If not, the report says so.
    pub fn affords(&self, cluster: &Cluster) -> bool {
        if cluster.is_exhausted() {
            let reason =
                "the search reached its bound, which all findings share; one that you name has it alone".into();
            self.note(Unchecked { what: "Remedies".into(), reason });
        }
        !cluster.is_exhausted()
    }

    /// The events about an object, the newest first.
    pub fn events(&self, object: &Handle) -> Vec<&'s Event> {
        self.ask(Request::list::<Event>(Some(&object.namespace)));
        let about = self.snapshot.in_namespace::<Event>(&object.namespace).filter(|event| {
            let subject = &event.involved_object;
            subject.name == object.name
                && subject.kind == object.kind.name
                && same_uid(&subject.uid, &object.uid)
        });
        about.map(AsRef::as_ref).sorted_by_key(|event| Reverse(event.last_seen())).collect()
    }

    pub fn residents(&self) -> &Residents<'s> {
        self.residents.get_or_init(|| Residents::of(self.snapshot))
    }

    pub fn gaps(&self) -> Vec<Unchecked> {
        locked(&self.gaps).iter().cloned().collect()
    }
}

/// A dump that was edited or written by hand may lack uids.
pub fn same_uid(one: &str, other: &str) -> bool {
    one.is_empty() || other.is_empty() || one == other
}
