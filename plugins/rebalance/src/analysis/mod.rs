//! From a snapshot to a report, without I/O.

mod checks;
pub mod explain;
pub mod fleet;
mod hold;
pub mod lifetime;
pub mod loss;
pub mod preview;
pub mod progress;
pub mod selection;
pub mod status;
pub mod workload;

use unstuck_core::kubectl::Kubectl;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Unchecked;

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

/// The failure for objects that could not be listed, with how to supply them.
pub fn gap_error(what: &str, gap: &Unchecked) -> String {
    let advice = match &gap.reason {
        reason if reason.starts_with("forbidden") => "; ask for the right to list them",
        reason if reason.contains("the dump") => {
            "; save all that is needed with `kubectl get clusters,resourcebindings,clusterresourcebindings,workloadrebalancers -A -o yaml`"
        }
        _ => "",
    };
    format!("cannot see the {what}: {}{advice}", gap.reason)
}
