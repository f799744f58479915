//! The compact objects that the scheduler reads.

mod affinity;
pub mod devices;
mod disruption_budget;
mod held;
mod image;
mod node;
mod pod;
mod pod_spec;
mod pod_state;
#[cfg(test)]
mod protobuf_tests;
mod spec_cache;
pub mod storage;
mod volume;

pub use self::{
    affinity::{
        Affinity, NodeSelector, NodeSelectorTerm, PodAffinityTerm, PreferredNodes,
        SpreadConstraint, TermEffect,
    },
    devices::*,
    disruption_budget::PodDisruptionBudget,
    held::{Held, HeldByContainer},
    image::{Image, Images},
    node::Node,
    pod::{ClaimStatus, Phase, Pod, same},
    pod_spec::{ClaimReference, ConfigReference, Container, HostPort, PodSpec},
    pod_state::{Health, PodAnnotations},
    storage::*,
    volume::{Disk, DiskFields, EmptyDir, Volume, Volumes},
};
