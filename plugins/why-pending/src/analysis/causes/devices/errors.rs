//! An error in the allocation of devices, which keeps a pod off every node, good ones too.

use itertools::Itertools;
use unstuck_core::report::Risk;
use unstuck_core::snapshot::Snapshot;
use unstuck_core::{Name, words};
use unstuck_scheduler::devices::AllocationError;
use unstuck_scheduler::objects::{Pod, ResourceSlice};

use super::selectors::quoted;
use super::sources::Source;
use crate::analysis::node_fit::devices::pool_fault;
use crate::report::{Advice, Code, Command, RemedyKind, RootCause};

/// How many of the names that devices publish are listed.
const NAMES: usize = 8;

pub fn aborted(error: &AllocationError, node: &Name, pod: &Pod, snapshot: &Snapshot) -> RootCause {
    let find =
        |claim: &str| Source::of(&claim.rsplit('/').next().unwrap_or(claim).into(), pod, snapshot);
    let source =
        |claim: &str| find(claim).map_or("its extended resources".into(), |it| it.to_string());
    let change = |claim: &str, summary: String| {
        let Some(source) = find(claim) else {
            return Advice::new(RemedyKind::FixDeviceClaim, pod.name(), Risk::Review, summary);
        };
        let target = source.to_string();
        let advice = |summary| {
            Advice::new(
                RemedyKind::FixDeviceClaim,
                target.rsplit(' ').next().unwrap_or_default(),
                Risk::Review,
                summary,
            )
        };
        source.renewal().map_or_else(|| advice(summary).with_note(Source::CANNOT_BE_EDITED), advice)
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
            let guard =
                format!("In {owner}, {}.", cure_for_key(key, selector.expression(), snapshot));
            let advice = match class {
                Some(class) => Advice::new(RemedyKind::DeviceClass, class, Risk::Review, guard),
                None => change(claim, guard),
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
                change(claim, summary),
            )
        }
        AllocationError::TooManyDevices { claim, count } => {
            let source = source(claim);
            let title =
                format!("{count} devices are asked for in {source}, and a claim can have 32");
            let split =
                if find(claim).is_some() { ", or split them over several claims" } else { "" };
            (
                title.clone(),
                title,
                change(claim, format!("Ask for fewer devices in {source}{split}.")),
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

/// `has()` only helps if some devices do publish the key, and in the domain that is read.
fn cure_for_key(key: &Name, expression: &str, snapshot: &Snapshot) -> String {
    let published = snapshot.all::<ResourceSlice>().flat_map(|slice| {
        let names = slice.spec.devices.iter().flat_map(|it| {
            it.attributes
                .iter()
                .map(|(name, _)| name)
                .chain(it.capacity.iter().map(|(name, _)| name))
        });
        names.map(|name| name.split_once('/').unwrap_or((&slice.spec.driver, name)))
    });
    let published = published.unique().sorted().collect_vec();
    let domains =
        published.iter().filter(|(_, name)| name == key).map(|(domain, _)| domain).collect_vec();
    if domains.iter().any(|domain| expression.contains(**domain)) {
        return format!("test for {key} with has() before the selector reads it");
    }
    if !domains.is_empty() {
        return format!("correct the domain: devices publish {key} under {}", words::and(domains));
    }
    let own = published.iter().filter(|(domain, _)| expression.contains(domain));
    match own.map(|(_, name)| name).collect_vec() {
        names if names.is_empty() => {
            format!("correct the name and the domain: no device publishes {key}")
        }
        names => format!(
            "correct the name: no device has {key}, and they publish {}",
            words::truncated_list(&names, names.len(), NAMES)
        ),
    }
}
