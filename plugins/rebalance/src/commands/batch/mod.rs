//! The workloads that are rebalanced together.

mod failback;
mod follow;
mod leftovers;
mod start;

use std::collections::BTreeMap;
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use unstuck_core::Name;
use unstuck_core::objects::ObjectRef;
use unstuck_core::snapshot::Snapshot;

use super::expiry::ManagedTtl;
use super::{Fallible, Session};
use crate::analysis::fleet::Fleet;
use crate::analysis::preview::EarlierRun;
use crate::cli::Wait;
use crate::kinds::{Before, Binding, Entry};

pub struct Batch {
    /// Of its rebalancer.
    pub name: Name,
    pub entries: Vec<Entry>,
    pub earlier: Option<EarlierRun>,
    pub ttl: Option<Duration>,
    pub until: Wait,
    pub managed: Option<ManagedTtl>,
    /// The workloads whose bindings have to be pointed at their first affinity group.
    pub failbacks: Vec<ObjectRef>,
    /// Those that have been, each with the command that undoes it.
    pointed: BTreeMap<ObjectRef, String>,
    has_rebalancer: bool,
    /// For each workload that has been asked for: how it stood, and the time of its trigger.
    started: BTreeMap<ObjectRef, (Before, Timestamp)>,
}

impl Batch {
    pub fn new(
        name: Name,
        entries: Vec<Entry>,
        earlier: Option<EarlierRun>,
        ttl: Option<Duration>,
    ) -> Self {
        Self {
            name,
            entries,
            earlier,
            ttl,
            until: Wait::Scheduled,
            managed: None,
            failbacks: Vec::new(),
            pointed: BTreeMap::new(),
            has_rebalancer: false,
            started: BTreeMap::new(),
        }
    }
}

fn binding<'s>(workload: &ObjectRef, snapshot: &'s Snapshot) -> Fallible<&'s Binding> {
    Ok(Binding::find(workload, snapshot).ok_or_else(|| {
        format!(
            "the binding of {workload} is gone; check that the workload and its policy still exist"
        )
    })?)
}

impl Session<'_> {
    /// The Clusters, as far as they may be listed.
    fn members(&self) -> Fallible<Snapshot> {
        let request = Fleet::request_for_clusters();
        Ok(self.source.run(async |connection| {
            unstuck_client::fetch::gather(connection, None, |snapshot| snapshot.require([&request]))
                .await
        })?)
    }

    fn bindings(&self, entries: &[Entry]) -> Fallible<Snapshot> {
        self.fetch(
            &entries.iter().map(|entry| Binding::request_for(&entry.workload())).collect_vec(),
        )
    }
}
