//! The scheduler to imitate: its release, and its feature gates.

use unstuck_core::snapshot::Snapshot;
use unstuck_scheduler::objects::{Node, Pod};
use unstuck_scheduler::{Features, Release};

use crate::query::StatedScheduler;

pub struct Imitation {
    /// The cluster's own, if anything states it.
    pub actual: Option<Release>,
    pub release: Release,
    pub features: Features,
}

impl Imitation {
    pub fn new(stated: &StatedScheduler, snapshot: &Snapshot) -> Self {
        // A kubelet is never newer than the control plane, so the newest is the best guess.
        let of_nodes =
            || snapshot.all::<Node>().filter_map(|it| it.kubelet_version.parse().ok()).max();
        let of_server = || snapshot.server_version.as_ref()?.parse().ok();
        let actual = stated.release.or_else(of_server).or_else(of_nodes);
        let release = actual.map_or(Release::DEFAULT, Release::nearest_known);
        let messages =
            snapshot.all::<Pod>().filter_map(|pod| Some(pod.refusal.as_ref()?.message.as_str()));
        let features = release.with_observed_messages(messages).features();
        Self { actual, release, features: features.with_gates(&stated.gates, snapshot) }
    }

    /// The cluster's release, if it is one that the model does not know.
    pub fn unmodelled(&self) -> Option<Release> {
        self.actual.filter(|actual| *actual != self.release)
    }
}
