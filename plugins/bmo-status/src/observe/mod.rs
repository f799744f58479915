//! Reads Ironic, the logs and the values of Secrets, from a cluster or from a dump.

mod dumped;
mod live;
mod node_errors;

pub use self::{dumped::DumpedLogs, live::Observer};
