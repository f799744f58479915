//! From a snapshot to a report, without I/O.

mod dangers;
pub mod lifetime;
pub mod preview;
pub mod progress;
pub mod selection;
pub mod status;

use unstuck_common::{output::Kubectl, report::ObjectRef};

/// One of our own commands, such as `rebalance cancel`, for a workload.
pub fn command_for(
    kubectl: &Kubectl,
    command: &str,
    workload: &ObjectRef,
    rest: &[&str],
) -> String {
    let target = format!("{}/{}", workload.kind.to_lowercase(), workload.name);
    kubectl.plugin(command, &[&target], &workload.namespace, rest)
}
