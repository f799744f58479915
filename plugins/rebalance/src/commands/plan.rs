//! `plan`: predicts a rebalance, or the loss of clusters.

use unstuck_cli::exit::Outcome;

use super::{Fallible, Session};
use crate::analysis::{loss, preview};
use crate::cli::Plan;

pub fn run(session: &Session, plan: &Plan) -> Fallible<Outcome> {
    let selected = session.select(session.cli.given_workloads())?;
    let (scope, limits, kubectl) = (&selected.scope, &session.limits(), &session.kubectl);
    let (mut draft, has_drift) = session.analyse(|snapshot| match &plan.without_cluster[..] {
        [] => preview::analyse(snapshot, scope, limits, kubectl).map(|it| (it.draft, it.has_drift)),
        lost => Ok((loss::analyse(snapshot, lost, scope, limits, kubectl)?, false)),
    })?;
    draft.unchecked.extend(selected.unchecked);
    draft.failures.extend(selected.failures);
    Ok(Outcome { has_changes: plan.exit_code && has_drift, ..session.conclude(draft, None)? })
}
