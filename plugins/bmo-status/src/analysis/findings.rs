//! Turns causes into findings, and labels each remedy with what it would release.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use serde_json::json;
use unstuck_core::{
    kubectl::Kubectl,
    objects::{Object, ObjectRef},
    report::{Finding, Remedy, Risk},
    words,
};

use super::{
    cause::{Action, Cause, Stage, Step},
    release::Release,
};
use crate::kinds::host::Host;

/// A shared cause has a fact from each host, and a few show the pattern.
const MOST_FACTS: usize = 8;

/// A remedy that `--fix` can apply.
#[derive(Clone)]
pub struct Repair {
    pub remedy: Remedy,
    pub action: Action,
}

/// Makes one of the causes that have the same code and object, and puts what holds up all first.
pub fn merge(causes: Vec<Cause>) -> Vec<Cause> {
    let (mut merged, mut places) = (Vec::<Cause>::new(), HashMap::new());
    for cause in causes {
        match places.get(&(cause.code, cause.object.clone())) {
            Some(&place) => Cause::absorb(&mut merged[place], cause),
            None => {
                places.insert((cause.code, cause.object.clone()), merged.len());
                merged.push(cause);
            }
        }
    }
    merged.sort_by_key(|cause| {
        (cause.severity, !matches!(cause.stage, Stage::Operator | Stage::Ironic), cause.stage)
    });
    merged
}

pub fn finding(
    kubectl: &Kubectl,
    cause: &Cause,
    releases: &HashMap<ObjectRef, Release>,
    repairs: &mut Vec<Repair>,
) -> Finding {
    let mut finding =
        Finding::new(cause.code, cause.severity, cause.object.clone(), cause.message.clone());
    finding.affects =
        cause.holds.iter().filter(|held| **held != cause.object).unique().cloned().collect();
    finding.evidence = cause.evidence.iter().unique().cloned().collect();
    if let rest @ 2.. = finding.evidence.len().saturating_sub(MOST_FACTS) {
        finding.evidence.truncate(MOST_FACTS);
        finding.evidence.push(format!("There are {rest} more facts like these."));
    }
    let mut released = BTreeMap::<Release, Vec<String>>::new();
    for (held, release) in cause
        .holds
        .iter()
        .chain(&cause.bystanders)
        .unique()
        .filter_map(|held| Some((held, releases.get(held)?)))
    {
        released.entry(*release).or_default().push(held.path());
    }
    for step in &cause.steps {
        let remedy = remedy(kubectl, cause, step, &released);
        // Taking the write back would not bring back a disk.
        let can_undo = remedy.risk < Risk::Destructive;
        let action = step
            .action
            .clone()
            .map(|action| Action { undo: action.undo.clone().filter(|_| can_undo), ..action });
        repairs.extend(action.map(|action| Repair { remedy: remedy.clone(), action }));
        finding.remedies.push(remedy);
    }
    finding
}

fn remedy(
    kubectl: &Kubectl,
    cause: &Cause,
    step: &Step,
    released: &BTreeMap<Release, Vec<String>>,
) -> Remedy {
    let object = &cause.object;
    let typed = format!("{}/{}", object.kind.to_lowercase(), object.path());
    let id = match &step.action {
        Some(Action { verb, object, .. }) if object.kind == Host::KIND => {
            format!("{verb}:{}", object.reference().path())
        }
        Some(Action { verb, .. }) => format!("{verb}:{typed}"),
        None => format!("{}:{typed}", cause.code),
    };
    let risk = released.keys().map(|release| release.risk).fold(step.least_risk, Risk::max);
    // That nothing is pending is worth a line only where nothing else is.
    let worth_saying = released.iter().rev().filter(|(release, _)| {
        release.risk > Risk::Safe || (released.len() == 1 && risk < Risk::Destructive)
    });
    let skips_cleaning = step.action.as_ref().is_some_and(|action| action.verb == "skip-cleaning");
    let consequences = worth_saying.map(|(release, hosts)| {
        let action = if skips_cleaning { release.without_cleaning() } else { release.action };
        format!(
            "Once nothing blocks {}, the operator will {}.",
            words::some(hosts, hosts.len(), 3),
            action
        )
    });
    let applied = match (&step.action, risk) {
        (None, _) => "by-hand",
        (Some(_), Risk::Safe) => "fix",
        (Some(_), _) => "named",
    };
    let guarded = step.action.as_ref().filter(|_| risk != Risk::Safe).map(|action| {
        let host = &action.object;
        kubectl.plugin("bmo-status", &[&host.name], &host.namespace, &["--fix", "--remedy", &id])
    });
    Remedy {
        id,
        summary: step.summary.clone(),
        risk,
        verified: false,
        commands: step.commands.clone(),
        lasting: step.action.as_ref().is_none_or(|action| action.verb != "retry"),
        notes: step.notes.iter().cloned().chain(consequences).map(Into::into).collect(),
        detail: [("appliedBy".into(), json!(applied)), ("fixCommand".into(), json!(guarded))]
            .into_iter()
            .collect(),
    }
}
