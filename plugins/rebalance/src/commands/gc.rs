//! `gc`: deletes the rebalancers whose time has run out.

use std::time::Duration;

use itertools::Itertools;
use unstuck_cli::exit::Outcome;
use unstuck_core::objects::Object;
use unstuck_core::snapshot::Request;
use unstuck_core::words;

use super::{Fallible, Session};
use crate::analysis::{gap_error, lifetime};
use crate::kinds::WorkloadRebalancer;
use crate::report::{Draft, State};

pub fn run(session: &Session, older_than: Option<Duration>) -> Fallible<Outcome> {
    let selector = session.cli.scope.selector.clone().unwrap_or_default();
    let all = Request::list::<WorkloadRebalancer>(None);
    let snapshot = session.rebalancers(&all)?;
    if let Some(gap) = snapshot.gap(&all)
        && !snapshot.is_unserved(all.kind)
    {
        return Err(gap_error(&gap.what, &gap).into());
    }
    // `--now` is for reading, and must not make anything expire early.
    let now = session.source.server_time();
    let given = session.cli.scope.given_namespace();
    let garbage = snapshot
        .all::<WorkloadRebalancer>()
        .filter(|rebalancer| {
            lifetime::is_garbage(rebalancer, now, older_than)
                && selector.matches(&rebalancer.metadata.labels)
                && given.is_none_or(|name| {
                    rebalancer.spec.workloads.iter().all(|entry| entry.namespace == *name)
                })
        })
        .collect_vec();
    let mut draft = Draft::default();
    draft.body.deleted = Some(Vec::new());
    draft.body.rebalancers =
        garbage.iter().map(|rebalancer| lifetime::status(rebalancer, Some(now))).collect();
    if garbage.is_empty() {
        let within = given.map_or(String::new(), |name| format!(" for namespace {name}"));
        draft.body.closing =
            format!("No rebalancer{within} has expired (context {}).", session.context());
        return session.conclude(draft, None);
    }
    if !session.is_confirmed(
        &draft,
        &[format!("delete {}", words::count(garbage.len(), WorkloadRebalancer::KIND.name))],
    )? {
        return session.declined(draft);
    }
    let shown = draft.clone();
    let mut deleted = Vec::new();
    let mut spared = Vec::new();
    for (rebalancer, status) in garbage.iter().zip(&mut draft.body.rebalancers) {
        match session.delete(rebalancer) {
            Ok(true) if session.executor.is_dry_run() => {}
            Ok(true) => {
                status.state = State::Deleted;
                deleted.push(status.name.clone());
            }
            Ok(false) => spared.push(status.name.clone()),
            Err(error) => {
                draft.failures.push(format!("cannot delete {}: {error}", status.name));
                break;
            }
        }
    }
    let left = if spared.is_empty() {
        String::new()
    } else {
        format!(
            " {} changed or went meanwhile, and {} left alone.",
            words::and(&spared),
            words::pluralize(spared.len(), "was", "were")
        )
    };
    draft.body.closing = format!("Deleted {}.{left}", words::count(deleted.len(), "rebalancer"));
    draft.body.deleted = Some(deleted);
    session.conclude(draft, Some(&shown))
}
