//! A model of kube-scheduler's default profile: which nodes a pod passes, and whom it preempts.
//!
//! It does no I/O. Scoring is not modelled, so it never says which of several nodes is chosen.
//! What the snapshot does not cover rules out no node: a refusal is sound on partial input, while
//! a pass is only as good as the coverage.

mod by_topology;
mod cluster;
mod cycle;
mod index;
pub mod message;
mod node_info;
mod node_view;
mod nodes;
pub mod plugins;
mod preemption;
mod reason;
mod release;
mod request;
mod room;

pub use self::{
    cluster::{Cluster, Supply, SupplyKind, same},
    cycle::{Cycle, Decision, Placement, Refusal},
    node_info::{NodeInfo, Resident},
    node_view::NodeView,
    nodes::Nodes,
    plugins::Plugin,
    preemption::{Candidate, LEAST_SAMPLE, NoPreemption, NodeObstacle, Preemption, importance},
    reason::{ClaimFault, NoVolumeCause, Phrasebook, Reason},
    release::Release,
    request::Resources,
};

#[cfg(test)]
mod tests;
