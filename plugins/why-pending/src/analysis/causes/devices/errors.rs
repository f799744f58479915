//! An error in the allocation of devices, which keeps a pod off every node, good ones too.

use unstuck_core::Name;
use unstuck_core::report::Risk;
use unstuck_scheduler::devices::AllocationError;
use unstuck_scheduler::objects::Pod;

use super::selectors::quoted;
use super::shortage::source_of;
use crate::analysis::node_fit::devices::pool_fault;
use crate::report::{Advice, Code, Command, RemedyKind, RootCause};

pub fn aborted(error: &AllocationError, node: &Name, pod: &Pod) -> RootCause {
    let source = |claim: &str| {
        let name = claim.rsplit('/').next().unwrap_or(claim);
        source_of(&name.into(), pod).unwrap_or("its extended resources".into())
    };
    let change = |target: &str, summary: String| {
        let name = target.rsplit(' ').next().unwrap_or(target);
        Advice::new(RemedyKind::FixDeviceClaim, name, Risk::Review, summary)
            .with_note("The spec of a claim or of its template cannot be edited, so create it anew, and then the pod.")
    };
    let inspect = |driver: &str| {
        let summary = format!(
            "Find out why driver {driver} does not finish publishing its pool; read its log on {node}."
        );
        let selector = format!("--field-selector=spec.driver={driver}");
        Advice::inspect(driver, summary, Command::plain(&["get", "resourceslices", &selector]))
    };
    let (title, clause, advice) = match error {
        AllocationError::MissingKey { claim, class, selector, device, key, .. } => {
            let owner =
                class.as_ref().map_or_else(|| source(claim), |it| format!("DeviceClass {it}"));
            let guard = format!(
                "In {owner}, test for {key} with has() before the selector reads it, or correct the name."
            );
            let advice = match class {
                Some(class) => Advice::new(RemedyKind::DeviceClass, class, Risk::Review, guard),
                None => change(&owner, guard),
            };
            let clause = format!(
                "the selector {} of {owner} reads {key}, which device {device} lacks",
                quoted(selector.expression())
            );
            (format!("a selector of {owner} reads {key}, which a device lacks"), clause, advice)
        }
        AllocationError::AllOfUnusablePool { claim, request, pool, fault } => {
            let clause = format!(
                "request {request} of {} asks for all devices, and pool {pool} {}",
                source(claim),
                pool_fault(fault)
            );
            (
                format!("device pool {pool} is unusable"),
                clause,
                inspect(pool.split('/').next().unwrap_or(pool)),
            )
        }
        AllocationError::InvalidPool { driver, pool, why } => {
            let title = format!("device pool {driver}/{pool} is invalid");
            (title.clone(), format!("{title}: {why}"), inspect(driver))
        }
        AllocationError::AllAgainstConstraint { claim, request, device, attribute } => {
            let source = source(claim);
            let clause = format!(
                "request {request} of {source} asks for all devices, and {device} breaks its constraint on {attribute}"
            );
            let summary = format!(
                "In {source}, ask for a count of devices, or select only those that agree in {attribute}."
            );
            (
                format!("{source} asks for all devices, against its constraint"),
                clause,
                change(&source, summary),
            )
        }
        AllocationError::TooManyDevices { claim, count } => {
            let source = source(claim);
            let title =
                format!("{count} devices are asked for in {source}, and a claim can have 32");
            (
                title.clone(),
                title,
                change(
                    &source,
                    format!(
                        "Ask for fewer devices in {source}, or split them over several claims."
                    ),
                ),
            )
        }
    };
    let fact = format!(
        "An error on one node, here {node}, ends the scheduler's whole attempt, even if other nodes would do."
    );
    RootCause::new(Code::DeviceAllocationError, title)
        .with_clause(clause)
        .with_variant(pod.namespace().to_string())
        .with_facts([fact])
        .with_advice([advice])
}
