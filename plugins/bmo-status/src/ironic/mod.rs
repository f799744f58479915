//! Asks Ironic what the operator asks it, and what it knows of each node. It only ever sends GET.

mod client;
mod port_forward;
mod probe;
mod responses;
mod tls;

pub use self::{
    probe::{ProbeOptions, probe},
    responses::{Node, Probe, Readiness, Route},
};
