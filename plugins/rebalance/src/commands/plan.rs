//! `plan`: predicts a rebalance.

use unstuck_cli::exit::Outcome;

use super::{Fallible, Session};
use crate::analysis::preview;
use crate::cli::Workloads;

pub fn run(session: &Session, given: &Workloads) -> Fallible<Outcome> {
    let chosen = session.choose(given)?;
    let mut draft = session
        .analyse(|snapshot| {
            preview::of(snapshot, &chosen.scope, &session.limits(), &session.kubectl)
        })?
        .draft;
    draft.unchecked.extend(chosen.unchecked);
    draft.failures.extend(chosen.failures);
    session.conclude(draft, None)
}
