//! Asks Ironic what the operator asks it, and what it knows of each node. It only ever sends GET.

mod answers;
mod client;
mod port_forward;
mod probe;
mod tls;

pub use self::{
    answers::{Node, Probe, Readiness, Route},
    probe::{Interest, probe},
};
