//! Turns causes into findings, and labels each remedy with the risk of unblocking its hosts.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use serde_json::json;
use unstuck_core::kubectl::Kubectl;
use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::report::Risk;
use unstuck_core::words;

use super::cause::{Cause, Quoted, Stage, Step};
use super::unblock_risk::UnblockRisk;
use crate::kinds::host::BareMetalHost;
use crate::report::{Action, ActionKind, AppliedBy, Finding, Remedy, RemedyDetail};

/// A shared cause has a fact from each host, and a few show the pattern.
const MAX_FACTS: usize = 8;

/// Makes one of the causes that have the same code and object, and puts what holds up all first.
pub fn merge(causes: Vec<Cause>) -> Vec<Cause> {
    let mut merged = Vec::<Cause>::new();
    let mut places = HashMap::new();
    for cause in causes {
        match places.get(&(cause.code, cause.object.clone())) {
            Some(&place) => Cause::merge(&mut merged[place], cause),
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
    effects: &HashMap<ObjectRef, UnblockRisk>,
) -> Finding {
    let mut finding =
        Finding::new(cause.code, cause.severity, cause.object.clone(), cause.message.clone());
    finding.affects =
        cause.holds.iter().filter(|held| **held != cause.object).unique().cloned().collect();
    finding.evidence = evidence(cause);
    finding.detail.origins = cause.evidence.iter().map(|fact| fact.origin).unique().collect();
    finding.detail.since = cause.since;
    let mut by_effect = BTreeMap::<UnblockRisk, Vec<String>>::new();
    for (held, effect) in cause
        .holds
        .iter()
        .chain(&cause.other_hosts)
        .unique()
        .filter_map(|held| Some((held, effects.get(held)?)))
    {
        by_effect.entry(*effect).or_default().push(held.path());
    }
    finding.remedies =
        cause.steps.iter().map(|step| remedy(kubectl, cause, step, &by_effect)).collect();
    finding
}

fn evidence(cause: &Cause) -> Vec<String> {
    let (funnel, mut facts): (Vec<_>, Vec<_>) =
        cause.evidence.iter().unique().partition(|fact| fact.text.starts_with("| "));
    let rest = Some(facts.len().saturating_sub(MAX_FACTS)).filter(|rest| *rest > 1);
    facts.truncate(facts.len() - rest.unwrap_or(0));
    let mut quoted = Quoted::default();
    let lines = funnel.into_iter().chain(facts).map(|fact| match &fact.quote {
        Some(error) => quoted.line(&fact.text, error),
        None => fact.text.clone(),
    });
    lines.chain(rest.map(|rest| format!("There are {rest} more facts like these."))).collect()
}

fn remedy(
    kubectl: &Kubectl,
    cause: &Cause,
    step: &Step,
    by_effect: &BTreeMap<UnblockRisk, Vec<String>>,
) -> Remedy {
    let object = &cause.object;
    let typed = format!("{}/{}", object.kind.to_lowercase(), object.path());
    let id = match &step.action {
        Some(Action { kind, mutation, .. }) => {
            let written = &mutation.object;
            let target = if written.kind == BareMetalHost::KIND {
                written.reference().path()
            } else {
                typed
            };
            format!("{}:{target}", json!(kind).as_str().unwrap_or_default())
        }
        None => format!("{}:{typed}", cause.code),
    };
    let risk = by_effect.keys().map(|effect| effect.risk).fold(step.least_risk, Risk::max);
    // That nothing is pending is worth a line only where nothing else is.
    let worth_saying = by_effect.iter().rev().filter(|(effect, _)| {
        effect.risk > Risk::Safe || (by_effect.len() == 1 && risk < Risk::Destructive)
    });
    let kind = step.action.as_ref().map(|action| action.kind);
    let skips_cleaning = kind == Some(ActionKind::SkipCleaning);
    let consequences = worth_saying.map(|(effect, hosts)| {
        let action = if skips_cleaning { effect.without_cleaning() } else { effect.action };
        format!(
            "Once nothing blocks {}, the operator will {}.",
            words::truncated_list(hosts, hosts.len(), 3),
            action
        )
    });
    let applied_by = match (&step.action, risk) {
        (None, _) => AppliedBy::ByHand,
        (Some(_), Risk::Safe) => AppliedBy::Fix,
        (Some(_), _) => AppliedBy::Named,
    };
    let mut action = step.action.clone();
    if let Some(action) = &mut action
        && risk == Risk::Destructive
    {
        // Taking the write back would not bring back a disk.
        action.mutation.undo = None;
    }
    let risky_action = if risk == Risk::Safe { None } else { action.as_ref() };
    let fix_command = risky_action.map(|action| {
        let host = &action.mutation.object;
        kubectl.plugin("bmo-status", &[&host.name], &host.namespace, &["--fix", "--remedy", &id])
    });
    Remedy {
        id,
        summary: step.summary.clone(),
        risk,
        verified: false,
        commands: step.commands.clone(),
        lasting: kind != Some(ActionKind::Retry),
        notes: step.notes.iter().cloned().chain(consequences.map(Into::into)).collect(),
        detail: RemedyDetail { applied_by, fix_command, action },
    }
}
