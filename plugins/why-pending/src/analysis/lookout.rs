//! An analysis's view of the snapshot: what it has asked for, what it could not see, and how much
//! searching it may still do.

use std::{
    cell::{Cell, OnceCell, RefCell},
    cmp::Reverse,
    collections::HashSet,
};

use itertools::Itertools;
use unstuck_common::{
    Name,
    objects::Object,
    report::Unchecked,
    snapshot::{Needs, Request, Snapshot},
    source::Handle,
};

use super::sight::Residents;
use crate::kinds::Event;

/// How many checks of a pod against a node the search for remedies may make in one report.
const EFFORT: usize = 2_000_000;

pub struct Lookout<'s> {
    pub snapshot: &'s Snapshot,
    requests: RefCell<HashSet<Request>>,
    gaps: RefCell<HashSet<Unchecked>>,
    effort: Cell<usize>,
    residents: OnceCell<Residents<'s>>,
}

impl<'s> Lookout<'s> {
    pub fn new(snapshot: &'s Snapshot) -> Self {
        Self {
            snapshot,
            requests: RefCell::default(),
            gaps: RefCell::default(),
            effort: Cell::new(EFFORT),
            residents: OnceCell::new(),
        }
    }

    /// Notes that a list is needed, and says why its objects are out of sight, if they are.
    pub fn ask(&self, request: Request) -> Option<Unchecked> {
        let gap = self.snapshot.gap(&request);
        self.requests.borrow_mut().insert(request);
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
        self.gaps.borrow_mut().insert(gap);
    }

    /// Stops the analysis until the lists asked for so far have been fetched.
    pub fn wait(&self) -> Result<(), Needs> {
        self.snapshot.require(self.requests.borrow().iter())
    }

    /// Charges a search for `checks`, or says that the bound is reached.
    pub fn afford(&self, checks: usize) -> bool {
        let left = self.effort.get().checked_sub(checks.max(1));
        self.effort.set(left.unwrap_or(0));
        if left.is_none() {
            let reason =
                "the search reached its bound; name one pod or workload to see more".into();
            self.note(Unchecked { what: "Remedies".into(), reason });
        }
        left.is_some()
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
        self.gaps.borrow().iter().cloned().collect()
    }
}

/// A dump that was edited or written by hand may lack uids.
pub fn same_uid(one: &str, other: &str) -> bool {
    one.is_empty() || other.is_empty() || one == other
}
