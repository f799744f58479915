//! The workloads that are rebalanced together.

mod follow;
mod leave;
mod start;

use std::collections::BTreeMap;
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use unstuck_core::Name;
use unstuck_core::objects::ObjectRef;
use unstuck_core::snapshot::Snapshot;

use super::expiry::Expiring;
use super::{Fallible, Session};
use crate::analysis::preview::Earlier;
use crate::cli::Wait;
use crate::kinds::{Before, Binding, Entry};

pub struct Batch {
    /// Of its rebalancer.
    pub name: Name,
    pub entries: Vec<Entry>,
    pub earlier: Option<Earlier>,
    pub ttl: Option<Duration>,
    pub until: Wait,
    pub expiring: Option<Expiring>,
    has_rebalancer: bool,
    /// For each workload that has been asked for: how it stood, and the time of its trigger.
    started: BTreeMap<ObjectRef, (Before, Timestamp)>,
}

impl Batch {
    pub fn new(
        name: Name,
        entries: Vec<Entry>,
        earlier: Option<Earlier>,
        ttl: Option<Duration>,
    ) -> Self {
        Self {
            name,
            entries,
            earlier,
            ttl,
            until: Wait::Scheduled,
            expiring: None,
            has_rebalancer: false,
            started: BTreeMap::new(),
        }
    }
}

fn binding<'s>(workload: &ObjectRef, snapshot: &'s Snapshot) -> Fallible<&'s Binding> {
    Ok(Binding::of(workload, snapshot).ok_or_else(|| {
        format!(
            "the binding of {workload} is gone; check that the workload and its policy still exist"
        )
    })?)
}

impl Session<'_> {
    fn bindings(&self, entries: &[Entry]) -> Fallible<Snapshot> {
        self.look(
            &entries.iter().map(|entry| Binding::request_for(&entry.workload())).collect_vec(),
        )
    }
}
