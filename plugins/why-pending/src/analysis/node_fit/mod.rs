//! How near each node comes to taking a pod, and the words for what it lacks.
pub mod devices;
pub mod figures;
pub mod names;
pub mod phrases;
pub mod ranking;
pub mod taints;
