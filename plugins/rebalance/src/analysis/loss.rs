//! `plan --without-cluster`: where the workloads of a cluster go if it is drained or lost.

use std::collections::BTreeMap;

use itertools::Itertools;
use unstuck_core::kubectl::Kubectl;
use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::quantity::Quantity;
use unstuck_core::report::Severity;
use unstuck_core::snapshot::{Needs, Snapshot};
use unstuck_core::{Name, words};

use super::fleet::Fleet;
use super::selection::Scope;
use super::workload::{Assessment, Limits};
use super::{checks, gap_error};
use crate::kinds::{Binding, Cluster, Placement};
use crate::report::{Code, Draft, Finding, Workload};
use crate::scheduler::{Occasion, Outcome};

const PREMISE: &str = "Karmada moves nothing until a cluster is removed, or has a NoExecute taint while failover is on.";

pub fn analyse(
    snapshot: &Snapshot,
    lost: &[Name],
    scope: &Scope,
    limits: &Limits,
    kubectl: &Kubectl,
) -> Result<Draft, Needs> {
    snapshot.require(scope.needs().iter().chain(&Fleet::needs(limits.release)))?;
    let mut draft = Draft::default();
    let bindings = scope.bindings(snapshot, &mut draft)?;
    let mut fleet = Fleet::new(snapshot, limits.release);
    fleet.describe(&mut draft);
    draft.failures.extend(match &fleet.gap {
        Some(gap) => vec![gap_error(&gap.what, gap)],
        None => lost
            .iter()
            .filter(|name| fleet.get(name).is_none())
            .map(|name| format!("there is no cluster {name:?}; `kubectl get clusters` lists them"))
            .collect(),
    });
    if fleet.gap.is_some() || lost.iter().any(|name| fleet.get(name).is_none()) {
        return Ok(draft);
    }
    fleet.clusters.retain(|cluster| !lost.contains(cluster.name()));
    let without = format!("Without {}", words::and(lost));

    let affected =
        bindings.iter().filter(|it| it.spec.clusters.iter().any(|it| lost.contains(&it.name)));
    let mut gains = Gains::new();
    for binding in affected {
        let assessment = Assessment::new(binding, Occasion::Change, &fleet, limits, kubectl);
        let mut workload = assessment.workload();
        let finding = harm(&assessment, lost, &without, &mut workload);
        if let Some(after) = &workload.predicted {
            add_gains(binding, after, &mut gains);
        }
        draft.findings.extend(finding);
        draft.findings.extend(checks::after_loss(&assessment));
        draft.body.workloads.push(workload);
    }
    draft.findings.extend(
        gains.iter().filter_map(|(name, gains)| crowded(fleet.get(name)?, gains, &without)),
    );
    let stranded = draft.findings.iter().filter(|it| it.code == Code::Stranded).count();
    draft.body.closing = match draft.body.workloads.len() {
        0 if !draft.failures.is_empty() => String::new(),
        0 => format!(
            "{without}, nothing changes: {} checked {}.",
            words::count(bindings.len(), "workload"),
            scope.place()
        ),
        count => format!(
            "{without}, {} of {} would be placed again, and {stranded} stranded. {PREMISE}",
            count - stranded,
            words::count(count, "affected workload")
        ),
    };
    Ok(draft)
}

/// It also takes the lost clusters out of each placement that the scheduler would leave as it is.
fn harm(
    assessment: &Assessment,
    lost: &[Name],
    without: &str,
    workload: &mut Workload,
) -> Option<Finding> {
    let object = workload.object();
    let rest = |placement: &mut Placement| placement.retain(|name, _| !lost.contains(name));
    let mut kept = assessment.before.clone();
    rest(&mut kept);
    let ignored = checks::why_ignored(assessment.binding);
    if ignored.is_some() {
        (workload.predicted, workload.alternatives) = (Some(kept.clone()), Vec::new());
    }
    workload.predicted.iter_mut().chain(&mut workload.alternatives).for_each(rest);
    let failures = assessment.outcomes().iter().filter_map(|outcome| match outcome {
        Outcome::Placed(_) => None,
        Outcome::NoClusterFit(message) => Some(message.clone()),
        Outcome::Fails(failure) => Some(failure.to_string()),
        Outcome::Unpredictable(why) => Some((*why).into()),
    });
    let failures = failures.collect_vec();
    let finding = |code, severity, clause: String| {
        Finding::new(
            code,
            severity,
            object.clone(),
            format!("{without}, {object} {}.", clause.trim_end_matches('.')),
        )
    };
    let is_certain = ignored.is_some()
        || (failures.len() == assessment.outcomes().len() && !assessment.is_unpredictable());
    let Some(why) = ignored.map(|clause| format!("it {clause}")).or(failures.into_iter().next())
    else {
        let after = workload.predicted.as_ref()?;
        if !after.is_empty() && after.keys().all(|name| assessment.fleet.is_unready(name)) {
            let clause = format!(
                "would be stranded on {}: no cluster that it is left with is ready",
                words::and(after.keys())
            );
            workload.strand();
            return Some(finding(Code::Stranded, Severity::Error, clause));
        }
        let [had, has] = [&assessment.before, after]
            .map(|it| it.values().map(|count| u64::from(*count)).sum::<u64>());
        if had > has {
            workload.moves = workload.moves.map(|moves| moves.saturating_sub(had - has));
            workload.notes.push(format!(
                "It goes from {had} replicas to {has}, since no cluster takes the lost ones."
            ));
        }
        let clause = "has no ready replica until others start";
        return (workload.lowest_availability == Some(0))
            .then(|| finding(Code::AvailabilityLow, Severity::Warning, clause.into()));
    };
    workload.strand();
    let (severity, verb) =
        if is_certain { (Severity::Error, "would") } else { (Severity::Warning, "could") };
    let left = match kept.values().sum::<u32>() {
        _ if kept.is_empty() => "on no cluster".into(),
        0 => format!("on {}", words::and(kept.keys())),
        count => format!("with {}", words::count(count as usize, "replica")),
    };
    Some(finding(Code::Stranded, severity, format!("{verb} be stranded {left}: {why}")))
}

/// By cluster: the workloads that it gains replicas of, and what those request in thousandths.
type Gains = BTreeMap<Name, (Vec<ObjectRef>, BTreeMap<Name, i64>)>;

fn add_gains(binding: &Binding, after: &Placement, gains: &mut Gains) {
    let before = binding.placement();
    for (cluster, count) in after {
        let gain = i64::from(count.saturating_sub(before.get(cluster).copied().unwrap_or(0)));
        if gain > 0 {
            let (workloads, requests) = gains.entry(cluster.clone()).or_default();
            workloads.push(binding.workload());
            let own =
                binding.spec.replica_requirements.iter().flat_map(|it| it.resource_request.iter());
            for (resource, each) in
                own.map(|(name, each)| (name.clone(), each.millis())).chain([("pods".into(), 1000)])
            {
                let sum = requests.entry(resource).or_default();
                *sum = sum.saturating_add(each.saturating_mul(gain));
            }
        }
    }
}

/// The scheduler gives each workload the same free room, as a summary is seconds old.
fn crowded(
    cluster: &Cluster,
    (workloads, requests): &(Vec<ObjectRef>, BTreeMap<Name, i64>),
    without: &str,
) -> Option<Finding> {
    let summary = cluster.status.resource_summary.as_ref().filter(|_| workloads.len() > 1)?;
    let mut each = requests.iter().map(|(resource, sum)| {
        (resource, Quantity::from_millis(*sum), summary.free(resource).unwrap_or_default())
    });
    let (resource, needed, free) = each.find(|(_, needed, free)| needed > free)?;
    let message = format!(
        "{without}, {} together would need {needed} {resource} on {}, which has {free} free. Some of their pods would stay Pending.",
        words::count(workloads.len(), "workload"),
        cluster.name()
    );
    let object = ObjectRef {
        kind: Cluster::KIND.name.into(),
        namespace: Name::default(),
        name: cluster.name().clone(),
    };
    Some(Finding {
        affects: workloads.clone(),
        ..Finding::new(Code::TooLittleRoom, Severity::Error, object, message)
    })
}
