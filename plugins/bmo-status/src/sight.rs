//! The one way to look at a snapshot. It notes what each look needs and what it could not see, so
//! that the same analysis drives both fetching and `unchecked`.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use unstuck_core::{
    Name,
    objects::Object,
    report::Unchecked,
    snapshot::{Needs, Request, Snapshot},
};

use crate::kinds::secret::{DumpedSecret, Secret};

/// Helm's releases are large, and no host can use either type.
const USABLE_SECRETS: &str = "type!=helm.sh/release.v1,type!=kubernetes.io/service-account-token";

pub enum Lookup<'s, T> {
    Found(&'s Arc<T>),
    Missing,
    /// Out of sight, which is not the same as missing.
    Unknown,
}

impl<'s, T> Lookup<'s, T> {
    pub fn found(&self) -> Option<&'s Arc<T>> {
        match self {
            Self::Found(object) => Some(object),
            _ => None,
        }
    }

    pub fn is_missing(&self) -> bool {
        matches!(self, Self::Missing)
    }

    fn new(object: Option<&'s Arc<T>>, is_in_sight: bool) -> Self {
        object.map_or(if is_in_sight { Self::Missing } else { Self::Unknown }, Self::Found)
    }
}

pub struct Sight<'s> {
    pub snapshot: &'s Snapshot,
    /// Each list that was wanted, and why it is out of sight.
    wanted: RefCell<HashMap<Request, Option<Unchecked>>>,
    gaps: RefCell<BTreeSet<Unchecked>>,
}

impl<'s> Sight<'s> {
    pub fn new(snapshot: &'s Snapshot) -> Self {
        Self { snapshot, wanted: RefCell::default(), gaps: RefCell::default() }
    }

    /// Whether a list is in sight. If not, that is a gap with this `consequence`.
    pub fn need(&self, request: &Request, consequence: &str) -> bool {
        let gap = self.gap(request);
        gap.map(|gap| self.note(gap.so(consequence))).is_none()
    }

    /// As [`Self::need`], for a list that the answer can do without.
    pub fn want(&self, request: &Request) -> bool {
        self.gap(request).is_none()
    }

    fn gap(&self, request: &Request) -> Option<Unchecked> {
        let mut wanted = self.wanted.borrow_mut();
        if let Some(known) = wanted.get(request) {
            return known.clone();
        }
        // A kind that the server does not have has no objects.
        let gap = self.snapshot.gap(request).filter(|_| !self.snapshot.is_unserved(request.kind));
        wanted.insert(request.clone(), gap.clone());
        gap
    }

    pub fn note(&self, gap: Unchecked) {
        self.gaps.borrow_mut().insert(gap);
    }

    pub fn cannot_check(&self, what: impl Into<String>, reason: impl Into<String>) {
        self.note(Unchecked { what: what.into(), reason: reason.into() });
    }

    /// One object, asked for by its name. That works with the right to get it alone.
    pub fn named<T: Object>(
        &self,
        namespace: &Name,
        name: &Name,
        consequence: &str,
    ) -> Lookup<'s, T> {
        let (object, request) = (self.snapshot.get(namespace, name), by_name::<T>(namespace, name));
        let is_in_sight =
            self.want(&request) || object.is_some() || self.need(&request, consequence);
        Lookup::new(object, is_in_sight)
    }

    /// One of the objects of a list, which may be `scope`'s or every namespace's.
    pub fn listed<T: Object>(
        &self,
        scope: Option<&Name>,
        namespace: &Name,
        name: &Name,
    ) -> Lookup<'s, T> {
        let is_in_sight =
            self.want(&Request::list::<T>(scope)) || self.snapshot.covers(T::KIND, Some(namespace));
        Lookup::new(self.snapshot.get(namespace, name), is_in_sight)
    }

    /// A Secret from the list of its namespace, so that requests do not grow with the hosts.
    pub fn secret(&self, namespace: &Name, name: &Name, or_alone: bool) -> Lookup<'s, Secret> {
        let (all, secret) = (secrets_in(namespace), self.held_secret(namespace, name));
        let is_in_sight = self.want(&all)
            || (or_alone
                && self.snapshot.refused(&all)
                && self.want(&by_name::<Secret>(namespace, name)))
            || secret.is_some()
            || self.need(&all, "those that hosts name were not checked");
        Lookup::new(secret, is_in_sight)
    }

    pub fn named_secret(&self, namespace: &Name, name: &Name) -> Lookup<'s, Secret> {
        let is_in_sight = self.want(&by_name::<Secret>(namespace, name));
        Lookup::new(self.held_secret(namespace, name), is_in_sight)
    }

    fn held_secret(&self, namespace: &Name, name: &Name) -> Option<&'s Arc<Secret>> {
        let dumped = || Some(&self.snapshot.get::<DumpedSecret>(namespace, name)?.secret);
        self.snapshot.get(namespace, name).or_else(dumped)
    }

    pub fn secrets(&self) -> impl Iterator<Item = &'s Arc<Secret>> + use<'s> {
        let dumped = self.snapshot.all::<DumpedSecret>().map(|dumped| &dumped.secret);
        self.snapshot.all().chain(dumped)
    }

    /// Fails with the lists that a live cluster has yet to be asked for.
    pub fn needs(&self) -> Result<(), Needs> {
        self.snapshot.require(self.wanted.borrow().keys())
    }

    pub fn gaps(&self) -> Vec<Unchecked> {
        self.gaps.borrow().iter().cloned().collect()
    }
}

pub fn by_name<T: Object>(namespace: &Name, name: &Name) -> Request {
    let namespace = Some(namespace).filter(|namespace| !namespace.is_empty());
    Request::list::<T>(namespace).with_fields(format!("metadata.name={name}"))
}

pub fn secrets_in(namespace: &Name) -> Request {
    Request::list::<Secret>(Some(namespace)).with_fields(USABLE_SECRETS).covering()
}
