//! A model of kube-scheduler's default profile: which nodes a pod passes, and whom it preempts.
//!
//! It does no I/O. Scoring is not modelled, so it never says which of several nodes is chosen.
//! What the snapshot does not cover rules out no node: a refusal is sound on partial input, while
//! a pass is only as good as the coverage.

mod by_topology;
mod cluster;
mod cycle;
mod decision;
mod features;
mod index;
pub mod message;
mod node_info;
mod node_view;
mod nodes;
pub mod objects;
pub mod plugins;
mod preemption;
mod protobuf;
mod reason;
mod release;
mod request;
mod room;
mod spread_cache;

pub use self::{
    cluster::{Cluster, Supply, SupplyKind},
    cycle::SchedulingCycle,
    decision::{Decision, Placement, Refusal},
    features::Features,
    node_info::{NodeInfo, PodInfo},
    node_view::NodeView,
    nodes::Nodes,
    objects::same,
    preemption::{Candidate, LEAST_SAMPLE, NoPreemption, NodeObstacle, Preemption, importance},
    reason::{ClaimFault, MessageCache, NoVolumeCause, Plugin, Reason},
    release::Release,
    request::Resources,
};

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
