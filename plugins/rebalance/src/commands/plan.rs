//! `plan`: predicts a rebalance.

use unstuck_cli::exit::Outcome;

use super::{Fallible, Session};
use crate::analysis::preview;
use crate::cli::Workloads;

pub fn run(session: &Session, given: &Workloads) -> Fallible<Outcome> {
    let selected = session.select(given)?;
    let mut draft = session
        .analyse(|snapshot| {
            preview::analyse(snapshot, &selected.scope, &session.limits(), &session.kubectl)
        })?
        .draft;
    draft.unchecked.extend(selected.unchecked);
    draft.failures.extend(selected.failures);
    session.conclude(draft, None)
}
