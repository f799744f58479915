//! A model of kube-scheduler's default profile: which nodes a pod passes, which of them it prefers,
//! which devices it gets, and whom it preempts. It does no I/O.
//!
//! What the snapshot does not cover rules out no node: a refusal is sound on partial input, while
//! a pass is only as good as the coverage.

mod by_topology;
mod cluster;
mod cycle;
mod decision;
pub mod devices;
mod feature_gates;
mod features;
mod memo;
pub mod message;
mod node_info;
mod node_rules;
mod node_view;
mod nodes;
pub mod objects;
pub mod plugins;
mod pod_index;
mod preemption;
mod protobuf;
mod reason;
mod release;
mod request;
mod room;
mod scoring;
mod storage_index;
mod tally;

pub use self::{
    cluster::{Cluster, OwnerSelector, Supply, SupplyKind},
    cycle::SchedulingCycle,
    decision::{Decision, Placement, Refusal},
    feature_gates::FeatureGate,
    features::Features,
    node_info::{NodeInfo, PodInfo},
    node_view::NodeView,
    nodes::Nodes,
    objects::same,
    preemption::{Candidate, LEAST_SAMPLE, NoPreemption, NodeObstacle, Preemption, importance},
    reason::{ClaimFault, DeviceClaimFault, MessageCache, NoVolumeCause, Plugin, Reason},
    release::Release,
    request::Resources,
    scoring::{Scores, ScoringStrategy, Selection, sample_size},
};

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
