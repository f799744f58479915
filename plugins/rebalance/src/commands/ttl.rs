//! `ttl`: sets the TTL of a rebalancer, and makes it hold.

use std::time::{Duration, Instant};

use unstuck_cli::exit::Outcome;
use unstuck_core::objects::Object;
use unstuck_core::snapshot::Request;
use unstuck_core::{Name, duration};

use super::expiry::ManagedTtl;
use super::{Fallible, POLL, Session};
use crate::analysis::lifetime;
use crate::analysis::status::CONTROLLER_TIMEOUT;
use crate::cli::Wait;
use crate::kinds::WorkloadRebalancer;
use crate::report::Draft;

pub fn run(session: &Session, name: &Name, ttl: Duration) -> Fallible<Outcome> {
    session.rebalancers(&Request::list::<WorkloadRebalancer>(None).with_name(name))?;
    let rebalancer = session.rebalancer(name)?.ok_or_else(|| {
        format!("rebalancer {name:?} not found; `kubectl rebalance status` lists them")
    })?;
    let mut draft = Draft::default();
    draft.body.rebalancers.push(lifetime::status(&rebalancer, Some(session.source.server_time())));
    let write = format!(
        "patch {} {name}, so that it is deleted {} after the edit or its finish, whichever is later",
        WorkloadRebalancer::KIND.name,
        duration::human(ttl)
    );
    // One that is overdue has lost its timer, whatever was done to arm it.
    let mut managed = ManagedTtl::new(&rebalancer, ttl, None);
    managed.is_armed &= !lifetime::is_overdue(&rebalancer, session.source.server_time());
    if managed.is_armed {
        session.progress(format!("{name} has that TTL, and it is armed, so nothing is written."));
        session.executor.approve_without_asking();
    } else if !session.is_confirmed(&draft, &[write])? {
        return session.declined(draft);
    }
    let shown = (!managed.is_armed).then(|| draft.clone());
    session.source.catch_interrupts();
    let armed = arm(session, rebalancer, &mut managed);
    if !session.executor.is_dry_run() {
        session.await_expiry(
            std::slice::from_ref(&managed),
            armed.is_ok() && session.cli.wait != Wait::None,
            &mut draft,
        );
        draft.body.closing = managed.expiry_message(&draft).unwrap_or_default();
    }
    draft.failures.extend(armed.err().map(|error| error.to_string()));
    session.conclude(draft, shown.as_ref())
}

/// One that has not finished gets its TTL now, and the edit that arms it once it has.
fn arm(
    session: &Session,
    mut rebalancer: WorkloadRebalancer,
    managed: &mut ManagedTtl,
) -> Fallible<()> {
    let began = Instant::now();
    while !session.update_ttl_and_note(&rebalancer, Some(managed), false)?
        && !session.executor.is_dry_run()
    {
        let timeout = if rebalancer.is_observed() {
            session.cli.input.wait_timeout()
        } else {
            session.cli.input.wait_timeout().min(CONTROLLER_TIMEOUT.unsigned_abs())
        };
        if began.elapsed() > timeout {
            let why = if rebalancer.is_observed() {
                "is still retrying"
            } else {
                "has had no answer from a controller"
            };
            return Err(format!(
                "the TTL is set, but {} {why}, and a TTL counts from the finish; run this again once it has finished",
                rebalancer.name()
            )
            .into());
        }
        session.source.pause(POLL)?;
        let Some(now) = session.rebalancer(&managed.object.name)? else { break };
        rebalancer = now;
    }
    Ok(())
}
