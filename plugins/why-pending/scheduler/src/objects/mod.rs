//! The compact objects that the scheduler reads.

mod affinity;
mod node;
mod pod;
mod pod_spec;
mod pod_state;
#[cfg(test)]
mod protobuf_tests;
mod spec_cache;
mod volume;

pub use self::{
    affinity::{Affinity, NodeSelector, NodeSelectorTerm, PodAffinityTerm, SpreadConstraint},
    node::Node,
    pod::{Phase, Pod, Resized},
    pod_spec::{ClaimReference, ConfigReference, Container, HostPort, PodSpec},
    pod_state::{Health, PodAnnotations},
    volume::{Disk, DiskFields, EmptyDir, Volume, Volumes},
};
