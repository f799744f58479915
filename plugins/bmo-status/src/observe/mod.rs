//! Reads Ironic, the logs and the values of Secrets, from a cluster or from a dump.

mod dumped;
mod live;

pub use self::{dumped::DumpedLogs, live::Observer};

/// Whether a line of Ironic's own log tells why it does not serve.
fn is_error_line(line: &str) -> bool {
    ["to be configured on an interface", " ERROR ", " CRITICAL ", "FATAL"]
        .iter()
        .any(|sign| line.contains(sign))
}
