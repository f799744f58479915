//! `status`: shows the rebalancers and what came of them, once or as they change.

use itertools::Itertools;
use unstuck_cli::exit::Outcome;
use unstuck_cli::output;
use unstuck_core::Name;

use super::read::lacks_karmada;
use super::{Fallible, Session};
use crate::analysis::status;
use crate::report::Draft;

pub fn run(session: &Session, name: Option<&Name>, watch: bool) -> Fallible<Outcome> {
    let namespace = session.source.namespace(&session.cli.scope);
    if session.cli.scope.selector.as_ref().is_some_and(|labels| !labels.is_empty()) {
        session.cli.output.eprintln(
            output::Style::Warning,
            "-l does not narrow `status`; `gc -l … --dry-run` shows what gc would delete.",
        );
    }
    if !watch {
        return session.conclude(
            session.analyse(|snapshot| {
                status::analyse(snapshot, name, namespace.as_ref(), &session.kubectl)
            })?,
            None,
        );
    }

    let analysis = |snapshot: &_| {
        Ok((
            status::analyse(snapshot, name, namespace.as_ref(), &session.kubectl)?,
            lacks_karmada(snapshot),
        ))
    };
    let last = session.source.watch_for_user(analysis, |last, (now, lacks_karmada)| {
        if *lacks_karmada {
            return Err(session.not_karmada().into());
        }
        session.source.save()?;
        // A rebalancer that was named and then goes has simply come to its end.
        let is_over = !now.failures.is_empty();
        if let Some(name) = name
            && is_over
            && last.is_some()
        {
            now.failures = Vec::new();
            now.body.closing = format!("The rebalancer {name} is gone.");
        }
        Ok(print_changes(session, last.map(|(last, _)| last), now)? && !is_over)
    })?;
    Ok(last.map_or(Outcome::default(), |(last, _)| Outcome {
        stuck: last.report().fails(session.cli.output.strict),
        failures: last.failures,
        ..Outcome::default()
    }))
}

/// Prints the report if more than a countdown has changed, and says whether anyone still reads.
fn print_changes(session: &Session, last: Option<&Draft>, now: &Draft) -> Fallible<bool> {
    let summary = |draft: &Draft| {
        let rebalancers = draft
            .body
            .rebalancers
            .iter()
            .map(|status| (&status.name, status.state, status.expires_at))
            .collect_vec();
        format!("{rebalancers:?} {:?} {:?}", draft.body.workloads, draft.findings)
    };
    if last.is_some_and(|last| summary(last) == summary(now)) {
        return Ok(true);
    }
    let flags = &session.cli.output;
    let text = output::frame(&now.report(), flags, last.is_none())?;
    Ok(output::write(&text, flags.color)?)
}
