//! `explain`: says why workloads are where they are, or nowhere.

use unstuck_cli::exit::Outcome;

use super::{Fallible, Session};
use crate::analysis::explain;
use crate::cli::Workloads;

pub fn run(session: &Session, given: &Workloads) -> Fallible<Outcome> {
    let selected = session.select(given)?;
    let mut draft = session.analyse(|snapshot| {
        explain::analyse(snapshot, &selected.scope, session.cli.karmada_version, &session.kubectl)
    })?;
    draft.unchecked.extend(selected.unchecked);
    draft.failures.extend(selected.failures);
    session.conclude(draft, None)
}
