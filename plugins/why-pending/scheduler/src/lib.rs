//! A model of kube-scheduler's default profile: which nodes a pod passes, which of them it prefers,
//! which devices it gets, and whom it preempts. It does no I/O.
//!
//! What the snapshot does not cover rules out no node: a refusal is sound on partial input, while
//! a pass is only as good as the coverage.

mod budget_index;
mod by_labels;
mod cluster;
mod column;
mod cycle;
mod decision;
pub mod devices;
mod feature_gates;
mod features;
mod headroom;
mod lower_pods;
mod memo;
pub mod message;
mod node_classes;
mod node_info;
mod node_rules;
mod node_set;
mod node_view;
mod nodes;
pub mod objects;
mod open_nodes;
pub mod plugins;
mod pod_index;
mod preemption;
mod protobuf;
mod reason;
mod release;
mod request;
mod room;

mod scoring;
mod spare_nodes;
mod storage_index;
mod tally;
mod victims;

pub use self::{
    budget_index::BudgetIndex,
    cluster::{Cluster, OwnerSelector, Supply, SupplyKind},
    column::Column,
    cycle::SchedulingCycle,
    decision::{Decision, Placement, Refusal},
    feature_gates::FeatureGate,
    features::Features,
    headroom::{Headroom, Headrooms, Limit},
    node_classes::{NEAREST, NodeClass},
    node_info::{NodeInfo, PodInfo},
    node_set::{NodeSet, OnNodes},
    node_view::NodeView,
    nodes::Nodes,
    objects::same,
    preemption::{LEAST_SAMPLE, NoPreemption, Preemption},
    reason::{ClaimFault, DeviceClaimFault, MessageCache, NoVolumeCause, Plugin, Reason},
    release::Release,
    request::Resources,
    scoring::{Scores, ScoringStrategy, Selection, sample_size},
    victims::{Candidate, NodeObstacle, importance},
};

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
