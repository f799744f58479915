//! Decisions of the real scheduler, to test a model of it against.
//!
//! Each of the [`FAMILIES`] turns a seed into a small cluster that sits near some limit, with one
//! pending pod, `shop/target`. A [`Recorder`] asks a real scheduler about it, and the resulting
//! [`Case`] replays with no control plane. `examples/record.rs` writes a corpus, and [`load`]
//! reads one.
//!
//! A [`LiveCluster`] stages the same clusters, or one of the [`WORKLOADS`], and lets a test change
//! them while the scheduler runs.

mod case;
mod extender;
mod families;
mod live;
mod normalize;
mod recorder;
mod rng;
mod scenario;
mod scores;
mod staging;

pub use case::{Case, Expected, corpus, load, load_lines, older_corpus};
pub use families::{FAMILIES, first_minor};
pub use live::{
    BYSTANDERS, DRAINS, Finish, History, LiveCluster, Ready, SCALABLE, Scene, Start, WORKLOADS,
};
pub use recorder::Recorder;
pub use scores::Scores;

/// The namespace of the pod that every case is about.
pub const NAMESPACE: &str = "shop";
/// The name of the pod that every case is about.
pub const TARGET: &str = "target";
