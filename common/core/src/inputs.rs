//! Tracks what an analysis reads from a snapshot: the lists that it asks for, and those that are
//! missing. The same analysis thereby drives both fetching and the report's `unchecked`.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use itertools::Itertools;

use crate::Name;
use crate::objects::Object;
use crate::report::Unchecked;
use crate::snapshot::{Needs, Request, Snapshot};

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Whether a kind that the server does not serve counts as empty, rather than as a gap.
    pub unserved_is_empty: bool,
    /// From how many namespaces on a kind is read in one list, rather than in one for each.
    pub all_namespaces_from: Option<usize>,
}

pub enum Lookup<'s, T> {
    Found(&'s Arc<T>),
    Missing,
    /// Its list is forbidden, or missing from the dump.
    Unknown,
}

impl<'s, T> Lookup<'s, T> {
    pub fn new(object: Option<&'s Arc<T>>, is_covered: bool) -> Self {
        object.map_or(if is_covered { Self::Missing } else { Self::Unknown }, Self::Found)
    }

    pub fn found(&self) -> Option<&'s Arc<T>> {
        if let Self::Found(object) = self { Some(object) } else { None }
    }

    pub fn is_missing(&self) -> bool {
        matches!(self, Self::Missing)
    }
}

pub struct Inputs<'s> {
    pub snapshot: &'s Snapshot,
    options: Options,
    /// Each list that was asked for, and why the snapshot lacks it, if it does.
    requests: Mutex<HashMap<Request, Option<Unchecked>>>,
    gaps: Mutex<BTreeSet<Unchecked>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'s> Inputs<'s> {
    pub fn new(snapshot: &'s Snapshot, options: Options) -> Self {
        Self { snapshot, options, requests: Mutex::default(), gaps: Mutex::default() }
    }

    /// Asks for a list. If the snapshot lacks it, this says why, and reports nothing.
    pub fn request(&self, request: &Request) -> Option<Unchecked> {
        if let Some(known) = lock(&self.requests).get(request) {
            return known.clone();
        }
        let is_empty = self.options.unserved_is_empty && self.snapshot.is_unserved(request.kind);
        let gap = if is_empty { None } else { self.snapshot.gap(request) };
        lock(&self.requests).insert(request.clone(), gap.clone());
        gap
    }

    /// As [`Self::request`], for a kind in all namespaces.
    pub fn request_all<T: Object>(&self) -> Option<Unchecked> {
        self.request(&Request::list::<T>(None))
    }

    /// Asks for a list that the answer can do without, and says whether the snapshot has it.
    pub fn is_available(&self, request: &Request) -> bool {
        self.request(request).is_none()
    }

    /// Asks for a list, and says whether the snapshot has it. If not, the report names the gap and
    /// its `consequence`.
    pub fn require(&self, request: &Request, consequence: &str) -> bool {
        let Some(gap) = self.request(request) else { return true };
        self.add_gap(gap.with_consequence(consequence));
        false
    }

    /// As [`Self::require`], for a kind in one namespace or in all.
    pub fn require_kind<T: Object>(&self, namespace: Option<&Name>, consequence: &str) -> bool {
        self.require(&Request::list::<T>(namespace), consequence)
    }

    /// Asks for a kind whose absence from a dump is no reason to withhold an answer.
    pub fn assume_none<T: Object>(&self, namespace: Option<&Name>) {
        self.require_kind::<T>(namespace, "none was assumed");
    }

    /// Asks for one object by its name, which works with the right to get it alone.
    pub fn get<T: Object>(
        &self,
        namespace: &Name,
        name: &Name,
        consequence: &str,
    ) -> Lookup<'s, T> {
        let object = self.snapshot.get(namespace, name);
        let request = Request::named::<T>(Some(namespace), name);
        let is_covered =
            self.is_available(&request) || object.is_some() || self.require(&request, consequence);
        Lookup::new(object, is_covered)
    }

    /// Asks for a list whose absence from a dump is no gap. A server's refusal is one.
    pub fn require_if_live(&self, request: &Request, consequence: &str) {
        if !self.is_available(request) && self.snapshot.refused(request) {
            self.require(request, consequence);
        }
    }

    pub fn add_gap(&self, gap: Unchecked) {
        lock(&self.gaps).insert(gap);
    }

    pub fn cannot_check(&self, what: impl Into<String>, reason: impl Into<String>) {
        self.add_gap(Unchecked { what: what.into(), reason: reason.into() });
    }

    /// Asks for the lists that `other` has asked for, without taking over its gaps.
    pub fn add_requests_of(&self, other: &Self) {
        lock(&self.requests).extend(lock(&other.requests).drain());
    }

    /// Stops the analysis until the lists asked for so far have been fetched.
    pub fn require_fetched(&self) -> Result<(), Needs> {
        let requests = lock(&self.requests);
        let Some(threshold) = self.options.all_namespaces_from else {
            return self.snapshot.require(requests.keys());
        };
        let in_all_namespaces = |request: &Request| Request { namespace: None, ..request.clone() };
        let counts = requests.keys().filter(|request| request.covers).counts_by(in_all_namespaces);
        let widened = requests.keys().map(|request| {
            let wide = in_all_namespaces(request);
            let is_common = counts.get(&wide).is_some_and(|count| *count >= threshold);
            if is_common && !self.snapshot.refused(&wide) { wide } else { request.clone() }
        });
        self.snapshot.require(&widened.collect_vec())
    }

    pub fn gaps(&self) -> Vec<Unchecked> {
        lock(&self.gaps).iter().cloned().collect()
    }
}
