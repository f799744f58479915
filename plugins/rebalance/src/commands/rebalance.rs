//! A rebalance: show the plan, ask, and take the workloads through it batch by batch.

use std::time::Duration;

use itertools::Itertools;
use unstuck_cli::exit::Outcome;
use unstuck_core::report::Severity;
use unstuck_core::{duration, words};

use super::batch::Batch;
use super::expiry::ManagedTtl;
use super::{Fallible, Session};
use crate::analysis::preview::{self, EarlierRun, Preview};
use crate::analysis::selection::{Scope, Selection, Target};
use crate::cli::Wait;
use crate::kinds::Entry;
use crate::report::{Code, Draft, Stage};

pub fn run(session: &Session) -> Fallible<Outcome> {
    let cli = session.cli;
    let selected = session.select(&cli.workloads)?;
    let ttl = cli.ttl.or(if cli.direct { None } else { selected.ttl });
    let Preview { mut draft, runnable } = session.analyse(|snapshot| {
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
fn batches(
    session: &Session,
    runnable: Vec<(Entry, Option<EarlierRun>)>,
    ttl: Option<Duration>,
) -> Vec<Batch> {
    let (adopted, fresh): (Vec<_>, Vec<_>) =
        runnable.into_iter().partition(|(_, adopted)| adopted.is_some());
    let adopted = adopted
        .into_iter()
        .filter_map(|(entry, name)| Some((name?, entry)))
        .into_group_map()
        .into_iter()
        .sorted_by_key(|(name, _)| name.clone());
    let stamp = session.source.server_time().strftime("%m%d-%H%M%S").to_string();
    let fresh = fresh.into_iter().map(|(entry, _)| entry).collect_vec();
    let fresh =
        fresh.chunks(session.cli.max_parallel as usize).enumerate().map(|(position, entries)| {
            let stem: String = entries[0]
                .name
                .to_lowercase()
                .chars()
                .map(|c| if c.is_ascii_alphanumeric() { c } else { '-' })
                .take(32)
                .collect();
            // Two runs within one second get different names, by their process ids.
            let name = session.cli.name.clone().unwrap_or_else(|| {
                format!("{}-{stamp}-{:x}", stem.trim_matches('-'), std::process::id() & 0xfff)
                    .trim_start_matches('-')
                    .into()
            });
            Batch::new(
                if position == 0 { name } else { format!("{name}-{}", position + 1).into() },
                entries.to_vec(),
                None,
                ttl,
            )
        });
    let adopted = adopted.map(|(earlier, entries)| match earlier.clone() {
        EarlierRun::Rebalancer(name) => Batch::new(name, entries, Some(earlier), ttl),
        EarlierRun::Trigger => Batch::new("".into(), entries, Some(earlier), None),
    });
    adopted.chain(fresh).collect()
}

fn describe(session: &Session, batch: &Batch) -> Vec<String> {
    let workloads = words::and(batch.entries.iter().map(Entry::workload));
    let ttl = batch.ttl.map_or(String::new(), |ttl| {
        format!(
            ", with a TTL of {} and one edit after it finishes that makes the TTL hold",
            duration::human(ttl)
        )
    });
    match batch.earlier {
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
    }
}

/// Says whether the next batch may follow.
fn run_batch(session: &Session, batch: &mut Batch, draft: &mut Draft) -> Fallible<bool> {
    if batch.earlier.is_none() && !is_still_safe(session, batch, draft)? {
        return Ok(false);
    }
    session.start(batch)?;
    if session.executor.is_dry_run() { Ok(true) } else { session.follow(batch, draft) }
}

/// Time has passed, and earlier batches have taken room.
fn is_still_safe(session: &Session, batch: &Batch, draft: &mut Draft) -> Fallible<bool> {
    let scope = Scope {
        namespace: None,
        selection: Selection::Named(
            batch.entries.iter().map(|entry| Target::from_workload(&entry.workload())).collect(),
        ),
    };
    let now = session
        .analyse(|snapshot| {
            preview::analyse(snapshot, &scope, &session.limits(), &session.kubectl)
        })?
        .draft;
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
