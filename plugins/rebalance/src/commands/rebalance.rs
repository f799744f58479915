//! A rebalance: show the plan, ask, and take the workloads through it batch by batch.

use std::time::Duration;

use itertools::Itertools;
use unstuck_cli::exit::Outcome;
use unstuck_core::report::Severity;
use unstuck_core::{Name, duration, words};

use super::batch::Batch;
use super::expiry::ManagedTtl;
use super::{Fallible, Session};
use crate::analysis::preview::{self, EarlierRun, Preview, Runnable};
use crate::analysis::selection::{Scope, Selection, Target};
use crate::cli::Wait;
use crate::kinds::Entry;
use crate::report::{Code, Draft, Stage};
use crate::scheduler;

pub fn run(session: &Session) -> Fallible<Outcome> {
    let cli = session.cli;
    let selected = session.select(&cli.workloads)?;
    let ttl = cli.ttl.or(if cli.direct { None } else { selected.ttl });
    let Preview { mut draft, runnable, .. } = session.analyse(|snapshot| {
        preview::analyse(snapshot, &selected.scope, &session.limits(), &session.kubectl)
    })?;
    draft.unchecked.extend(selected.unchecked);
    draft.failures.extend(selected.failures);
    if runnable.is_empty() {
        return session.conclude(draft, None);
    }
    let mut batches = batches(session, runnable, ttl);
    if let Some(name) = cli
        .name
        .as_ref()
        .filter(|name| batches.iter().any(|batch| batch.name == **name && batch.earlier.is_none()))
        && session.rebalancer(name)?.is_some()
    {
        return Err(format!("the rebalancer {name} exists, and one never acts twice; choose another --name, or leave it out").into());
    }
    let mut writes = batches.iter().flat_map(|batch| describe(session, batch)).collect_vec();
    if batches.len() > 1 {
        writes.push(format!(
            "These go in {} batches, each once the one before is healthy.",
            batches.len()
        ));
    }
    if !session.is_confirmed(&draft, &writes)? {
        return session.declined(draft);
    }

    let shown = draft.clone();
    let mut managed = Vec::new();
    session.source.catch_interrupts();
    let count = batches.len();
    let mut outcome = Ok(true);
    for (position, batch) in batches.iter_mut().enumerate() {
        batch.until = if position + 1 < count { Wait::Healthy } else { cli.wait };
        outcome = run_batch(session, batch, &mut draft);
        managed.extend(batch.managed.take());
        if !matches!(outcome, Ok(true)) {
            session.report_leftovers(batch, &mut draft);
            break;
        }
    }
    // Bad news must not wait for a TTL.
    let stay = matches!(outcome, Ok(true)) && cli.wait != Wait::None;
    if stay && managed.iter().any(ManagedTtl::is_short) {
        let results = draft.body.workloads.iter().map(|workload| workload.result);
        let counts = results.sorted().dedup_with_count();
        let counts = counts.map(|(count, stage)| format!("{count} {}", stage.word()));
        session.progress(format!("The rebalance is over: {}.", words::and(counts)));
    }
    draft.failures.extend(outcome.err().map(|error| error.to_string()));
    session.await_expiry(&managed, stay, &mut draft);
    let waiting =
        draft.body.workloads.iter().filter(|workload| workload.result == Stage::Planned).count();
    let untouched = (waiting > 0).then(|| {
        format!(
            "{} {} not touched.",
            words::count(waiting, "workload"),
            words::pluralize(waiting, "was", "were")
        )
    });
    draft.body.closing = untouched
        .into_iter()
        .chain(managed.iter().filter_map(|one| ManagedTtl::expiry_message(one, &draft)))
        .join(" ");
    session.conclude(draft, Some(&shown))
}

/// What an earlier run has begun comes first, since it is under way.
fn batches(session: &Session, runnable: Vec<Runnable>, ttl: Option<Duration>) -> Vec<Batch> {
    let (adopted, fresh): (Vec<_>, Vec<_>) =
        runnable.into_iter().partition(|it| it.earlier.is_some());
    let adopted =
        adopted.into_iter().filter_map(|it| Some((it.earlier?, it.entry))).into_group_map();
    let adopted = adopted.into_iter().sorted_by_key(|(earlier, _)| earlier.clone());
    let adopted = adopted.map(|(earlier, entries)| match earlier.clone() {
        EarlierRun::Rebalancer(name) => Batch::new(name, entries, Some(earlier), ttl),
        EarlierRun::Trigger => Batch::new("".into(), entries, Some(earlier), None),
    });
    let fresh =
        fresh.chunks(session.cli.max_parallel as usize).enumerate().map(|(position, own)| {
            let name = match &session.cli.name {
                Some(name) if position == 0 => name.clone(),
                Some(name) => format!("{name}-{}", position + 1).into(),
                None => name_for(own),
            };
            let mut batch =
                Batch::new(name, own.iter().map(|it| it.entry.clone()).collect(), None, ttl);
            batch.failbacks =
                own.iter().filter(|it| it.failback).map(|it| it.entry.workload()).collect();
            batch
        });
    adopted.chain(fresh).collect()
}

/// Two runs at once get the same, so that the API server lets only one create it.
fn name_for(workloads: &[Runnable]) -> Name {
    let first = workloads.iter().map(|it| &it.entry.name).min().map_or("", |name| name);
    let stem =
        first.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' });
    let stem: String = stem.take(32).collect();
    let states = workloads.iter().map(|it| &it.state).sorted().join(" ");
    format!("{}-{:08x}", stem.trim_matches('-'), scheduler::fnv1a(&states))
        .trim_start_matches('-')
        .into()
}

fn describe(session: &Session, batch: &Batch) -> Vec<String> {
    let workloads = words::and(batch.entries.iter().map(Entry::workload));
    let ttl = batch.ttl.map_or(String::new(), |ttl| {
        format!(
            ", with a TTL of {} and one edit after it finishes that makes the TTL hold",
            duration::human(ttl)
        )
    });
    let failbacks = batch.failbacks.iter().map(|it| {
        format!("patch the status of the binding of {it}, to name its first affinity group")
    });
    let writes = match batch.earlier {
        Some(EarlierRun::Trigger) => vec![format!("nothing for {workloads}, which is followed")],
        Some(EarlierRun::Rebalancer(_)) => vec![format!(
            "follow WorkloadRebalancer {} and mark it as seen through{ttl}",
            batch.name
        )],
        None if session.cli.direct => batch
            .entries
            .iter()
            .map(|entry| format!("patch the binding of {}, to set its trigger", entry.workload()))
            .collect(),
        None => vec![format!("create WorkloadRebalancer {} for {workloads}{ttl}", batch.name)],
    };
    failbacks.chain(writes).collect()
}

/// Says whether the next batch may follow.
fn run_batch(session: &Session, batch: &mut Batch, draft: &mut Draft) -> Fallible<bool> {
    if batch.earlier.is_none() && !is_still_safe(session, batch, draft)? {
        return Ok(false);
    }
    session.start(batch)?;
    if session.executor.is_dry_run() { Ok(true) } else { session.follow(batch, draft) }
}

/// Time has passed, earlier batches have taken room, and another run may have begun.
fn is_still_safe(session: &Session, batch: &mut Batch, draft: &mut Draft) -> Fallible<bool> {
    let scope = Scope {
        namespace: None,
        selection: Selection::Named(
            batch.entries.iter().map(|entry| Target::from_workload(&entry.workload())).collect(),
        ),
    };
    let Preview { draft: mut now, runnable, .. } = session.analyse(|snapshot| {
        preview::analyse(snapshot, &scope, &session.limits(), &session.kubectl)
    })?;
    match runnable.iter().map(|it| &it.earlier).all_equal_value() {
        Ok(None) | Err(None) => {}
        Ok(Some(earlier)) => {
            session.progress("Another run has just begun this rebalance, so that one is followed.");
            if let EarlierRun::Rebalancer(name) = earlier {
                batch.name = name.clone();
            }
            (batch.earlier, batch.failbacks) = (Some(earlier.clone()), Vec::new());
        }
        Err(Some(_)) => now.failures.push(
            "another run has just begun on some of these workloads; run the command again".into(),
        ),
    }
    for workload in now.body.workloads {
        let old = draft.body.workloads.iter_mut().find(|old| old.object() == workload.object());
        old.into_iter().for_each(|old| *old = workload.clone());
    }
    let is_safe = now.failures.is_empty()
        && now.findings.iter().all(|finding| finding.severity != Severity::Error);
    let new_findings = now
        .findings
        .into_iter()
        .filter(|finding| {
            finding.code != Code::TtlExpired
                && !draft.findings.iter().any(|old| {
                    (old.code, &old.object, old.severity)
                        == (finding.code, &finding.object, finding.severity)
                })
        })
        .collect_vec();
    draft.findings.extend(new_findings);
    draft.failures.extend(now.failures);
    Ok(is_safe)
}
