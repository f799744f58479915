//! Makes a TTL hold.
//!
//! Most controllers from 1.10.0 to 1.12.1 start no timer when a rebalancer first finishes. Any later
//! edit of its spec makes them start one, so we repeat a workload entry, which changes no meaning.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use unstuck_cli::executor::WriteError;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::{Risk, Severity};
use unstuck_core::{Name, duration};

use super::read::decoded;
use super::{Fallible, POLL, Session};
use crate::analysis::lifetime::{self, GRACE};
use crate::analysis::status::CONTROLLER_TIMEOUT;
use crate::kinds::{NOTE, WorkloadRebalancer};
use crate::report::{Code, Draft, Finding, RebalancerEntry, State};
use crate::scheduler::Release;

/// Up to this TTL, a command stays until the rebalancer is gone.
const SHORT: Duration = Duration::from_secs(120);

/// A rebalancer whose TTL this plugin enforces.
pub struct ManagedTtl {
    pub object: ObjectRef,
    uid: Name,
    ttl: Duration,
    pub is_armed: bool,
    /// The generation that our edit gave it, and when.
    edited: Option<(i64, Timestamp)>,
}

impl ManagedTtl {
    pub fn new(rebalancer: &WorkloadRebalancer, ttl: Duration, release: Option<Release>) -> Self {
        let has_it = rebalancer.ttl().is_some_and(|own| own.unsigned_abs() == ttl);
        let is_armed = has_it
            && (release.is_some_and(Release::keeps_ttl)
                || rebalancer.note().map_or(rebalancer.has_repeat(), |note| note.is_armed));
        Self {
            object: ObjectRef::to(rebalancer),
            uid: rebalancer.metadata.uid.clone(),
            ttl,
            is_armed,
            edited: None,
        }
    }

    pub fn is_short(&self) -> bool {
        self.ttl <= SHORT
    }

    /// For one that outlives the command: when it goes, and by whom.
    pub fn expiry_message(&self, draft: &Draft) -> Option<String> {
        let status = draft.body.rebalancers.iter().find(|status| {
            status.name == self.object.name && status.state != State::Deleted && self.is_armed
        })?;
        let when = status.expires_at.map_or(
            format!("{} after its controller sees the edit", duration::human(self.ttl)),
            |at| format!("at {at}"),
        );
        Some(format!(
            "{} expires {when}. Karmada's controller then deletes it; if that is down, `kubectl rebalance gc` does.",
            status.name
        ))
    }
}

impl Session<'_> {
    /// Sets and arms the TTL, and records that the run `is_over`, all in one patch where it can.
    /// Says whether nothing is left to do.
    pub(super) fn update_ttl_and_note(
        &self,
        rebalancer: &WorkloadRebalancer,
        managed: Option<&mut ManagedTtl>,
        is_over: bool,
    ) -> Fallible<bool> {
        let managed = managed.filter(|managed| !managed.is_armed);
        let is_finished = rebalancer.finished().is_some();
        let mut operations = Vec::new();
        let old = rebalancer.note();
        let mut note = rebalancer.note().unwrap_or_default();
        if let Some(managed) = &managed {
            let seconds = managed.ttl.as_secs() as i64;
            let is_new = rebalancer.spec.ttl_seconds_after_finished != Some(seconds);
            if is_new {
                operations.push(
                    json!({"op": "add", "path": "/spec/ttlSecondsAfterFinished", "value": seconds}),
                );
            }
            // A new TTL is edit enough. Where there is no note, the repeat also tells a rerun so.
            if is_finished && (!is_new || (old.is_none() && !rebalancer.has_repeat())) {
                operations.push(
                    json!({"op": "copy", "from": "/spec/workloads/0", "path": "/spec/workloads/-"}),
                );
            }
            note.is_armed = is_finished;
        }
        let is_done = managed.is_none() || is_finished;
        note.is_confirmed |= is_over && is_done;
        let edits_spec = !operations.is_empty();
        if old.as_ref().is_some_and(|old| *old != note) {
            operations.push(json!({"op": "add", "path": format!("/metadata/annotations/{}", NOTE.replace('/', "~1")), "value": note.text()}));
        }
        if operations.is_empty() {
            return Ok(is_done);
        }
        operations.insert(0, json!({"op": "test", "path": "/metadata/generation", "value": rebalancer.metadata.generation}));
        let object = rebalancer.handle();
        let patch = Mutation::json_patch(object.clone(), operations);
        let answer = match self.apply_if_unchanged(&patch) {
            // The note only spares a rerun some work, so a refusal is not worth failing for.
            // Ctrl-C is no refusal, and must stop the batches that follow.
            Err(error) if managed.is_none() && error.code().is_some() => {
                self.progress(format!(
                    "Warning: cannot record on {} that this run has ended: {error}",
                    object.name
                ));
                return Ok(true);
            }
            // This patch may be the run's last, after which a rerun would be a new rebalance.
            Err(error @ WriteError::Unconfirmed(_)) => {
                let has_landed = |json: &Value| {
                    decoded(json).is_ok_and(|now| {
                        now.metadata.uid == object.uid
                            && now.note() == old.as_ref().map(|_| note.clone())
                            && (!edits_spec
                                || now.metadata.generation > rebalancer.metadata.generation)
                    })
                };
                let now =
                    self.source.get(&object).ok().flatten().filter(has_landed).ok_or(error)?;
                self.executor.record(self.context(), &patch);
                Some(now)
            }
            answer => answer?,
        };
        let Some(answer) = answer else { return Ok(false) };
        if let Some(managed) = managed
            && is_finished
            && !self.executor.is_dry_run()
        {
            managed.is_armed = true;
            managed.edited =
                Some((decoded(&answer)?.metadata.generation, self.source.server_time()));
        }
        Ok(is_done)
    }

    /// Reports on each rebalancer, and with `stay`, waits for a short TTL to expire and deletes it.
    pub(super) fn await_expiry(&self, all: &[ManagedTtl], mut stay: bool, draft: &mut Draft) {
        for managed in all {
            let name = &managed.object.name;
            let old = draft
                .body
                .rebalancers
                .iter()
                .position(|status| status.name == *name)
                .map(|index| draft.body.rebalancers.remove(index));
            let mut status = old.unwrap_or(RebalancerEntry {
                name: name.clone(),
                finish_time: None,
                expires_at: None,
                state: State::Unanswered,
                seconds_left: None,
            });
            if let Err(error) = self.await_deletion(
                managed,
                stay && managed.is_armed && managed.is_short(),
                &mut status,
            ) {
                draft.failures.push(error.to_string());
                stay = false;
            }
            if !managed.is_armed && status.state != State::Deleted {
                let message = format!(
                    "The TTL of {name} is not armed yet, so a faulty controller would never delete it."
                );
                let seconds = managed.ttl.as_secs().to_string();
                let command = self.kubectl.plugin("rebalance ttl", &[name, &seconds], "", &[]);
                draft.findings.push(
                    Finding::new(
                        Code::TtlNotArmed,
                        Severity::Warning,
                        managed.object.clone(),
                        message,
                    )
                    .with_command(
                        format!("ttl:{name}"),
                        "Arm the TTL.",
                        Risk::Safe,
                        command,
                    ),
                );
            }
            draft.body.rebalancers.push(status);
        }
    }

    fn await_deletion(
        &self,
        managed: &ManagedTtl,
        stay: bool,
        status: &mut RebalancerEntry,
    ) -> Fallible<()> {
        let name = &managed.object.name;
        let began = Instant::now();
        let mut has_printed = false;
        loop {
            let Some(rebalancer) =
                self.rebalancer(name)?.filter(|rebalancer| rebalancer.metadata.uid == managed.uid)
            else {
                status.state = State::Deleted;
                status.seconds_left = None;
                return Ok(());
            };
            let now = self.source.server_time();
            *status = lifetime::status(&rebalancer, Some(now));
            // With the controller down, our own edit is never seen. It had finished before that.
            let ours = managed.edited.filter(|(generation, _)| {
                *generation == rebalancer.metadata.generation && !rebalancer.is_observed()
            });
            let expiry = rebalancer.expiry().or_else(|| {
                ours?
                    .1
                    .checked_add(SignedDuration::try_from(managed.ttl).ok()? + CONTROLLER_TIMEOUT)
                    .ok()
            });
            let is_unchanged =
                rebalancer.ttl().is_some_and(|ttl| ttl.unsigned_abs() == managed.ttl);
            let awaited = if stay && is_unchanged { expiry } else { None };
            match awaited.map(|expiry| now.duration_since(expiry)) {
                Some(overdue) if overdue >= GRACE => {
                    if self.delete(&rebalancer)? {
                        self.progress(format!(
                            "No controller deleted {name}, so it was deleted from here."
                        ));
                        status.state = State::Deleted;
                        status.seconds_left = None;
                        return Ok(());
                    }
                }
                Some(_)
                    if self.cli.input.timeout.is_some()
                        && began.elapsed() > self.cli.input.wait_timeout() =>
                {
                    return Err(format!("--timeout ended before the TTL of {name} did; `kubectl rebalance gc` deletes it later, if no controller does").into());
                }
                Some(_)
                    if !has_printed
                        && (ours.is_none()
                            || began.elapsed() > CONTROLLER_TIMEOUT.unsigned_abs()) =>
                {
                    let prospect = match ours {
                        None => "Its timer runs without us, so Ctrl-C is safe.",
                        Some(_) => {
                            "No controller has seen the edit, so Ctrl-C may leave it behind."
                        }
                    };
                    self.progress(format!(
                        "Staying until {name} is deleted, {} after it finished. {prospect}",
                        duration::human(managed.ttl)
                    ));
                    has_printed = true;
                }
                Some(_) => {}
                // The edit moves the finish, so the expiry is known once the controller has seen it.
                None if ours.is_some() && began.elapsed() < CONTROLLER_TIMEOUT.unsigned_abs() => {}
                None => return Ok(()),
            }
            self.source.pause(POLL * 2)?;
        }
    }
}
