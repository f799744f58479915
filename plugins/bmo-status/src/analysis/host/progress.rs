//! Hosts that wait: for a slot, or for longer than their state should take.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use unstuck_core::objects::ObjectRef;
use unstuck_core::{duration, words};

use super::HostContext;
use crate::analysis::cause::{Cause, Fact, Installed, Stage, Step};
use crate::analysis::installation::ObservedInstallation;
use crate::fleet::{Fleet, minutes};
use crate::kinds::host::{BareMetalHost, PendingMove, State};
use crate::report::Code;

/// Beyond Ironic's own timeouts, after which a working operator would have recorded an error.
pub(super) fn longest(state: State) -> Option<Duration> {
    match state {
        State::Registering | State::PoweringOff | State::Deleting => Some(minutes(15)),
        State::Inspecting => Some(minutes(45)),
        State::Provisioning | State::Preparing | State::Deprovisioning | State::Other => {
            Some(minutes(120))
        }
        _ => None,
    }
}

/// Since when it has got nowhere, if for longer than `limit`. A node that keeps changing while the
/// status does not may be in a loop, and gets twice as long.
pub(super) fn idle_since(cx: &HostContext, limit: Duration) -> Option<Timestamp> {
    let host = cx.host;
    // Retries within a state keep its first start, and each of them moves lastUpdated.
    let own = host.entered_state().max(host.status.last_updated).max(host.metadata.deletion);
    let moved = own.max(cx.node.and_then(|node| node.provision_updated_at));
    let mut times = [(moved, limit), (own, limit * 2)].into_iter();
    times.find(|(since, limit)| cx.fleet.has_lasted(*since, *limit))?.0
}

pub(super) fn examine(cx: &mut HostContext) {
    let (host, path) = (cx.host, &cx.path);
    if cx.blocker().is_some() || host.status.operational_status == "delayed" {
        return;
    }
    let is_servicing = host.status.operational_status == "servicing";
    let (state, longest) = match is_servicing {
        true => ("servicing", longest(State::Preparing)),
        false => (&*host.status.provisioning.state, longest(host.state())),
    };
    let stalled = |message| cx.host_cause(Code::HostStalled, Stage::Consequence, message);
    let asked = host.status.last_updated.max(host.edited).max(host.entered_state());
    let cause = if let Some((longest, since)) =
        longest.and_then(|it| Some((it, idle_since(cx, it)?)))
    {
        let step = cx.node.and_then(|node| node.step()).map(|step| {
            format!("Its step {step} is in progress, and a reboot could damage what that changes.")
        });
        stalled(format!(
            "{path} has been {state} for longer than that takes, and no cause was found."
        ))
        .fact(format!("Its status has not changed for over {}.", duration::human(longest)))
        .facts(cx.node.map(|node| {
            Fact::from_ironic(format!("Ironic's node is in {}.", node.provision_state))
        }))
        .facts(step)
        .since(Some(since))
    } else if let Some(PendingMove { why, is_removal }) = host.pending_move()
        && cx.fleet.has_lasted(asked, minutes(15))
    {
        let is_dated = host.edited.is_some() && !is_removal;
        let doubt =
            if is_dated { "and no cause was found" } else { "unless it was edited just now" };
        stalled(format!("{path} should have left {state}, {doubt}."))
            .fact(format!("It {why}, and its status has not changed for over 15m."))
            .since(asked.filter(|_| is_dated))
            .error_if(is_dated)
    } else {
        return;
    };
    cx.causes
        .add(cause.next("Find what holds it, and clear that. Naming the host shows its timeline."));
}

/// One cause for all the hosts that wait for a slot. `is_blocked` says whether a host has an error.
pub fn capacity(
    fleet: &Fleet,
    installation: &ObservedInstallation,
    hosts: &[&Arc<BareMetalHost>],
    is_blocked: impl Fn(&ObjectRef) -> bool,
) -> Option<Cause> {
    let is_delayed = |host: &BareMetalHost| host.status.operational_status == "delayed";
    let delayed = hosts.iter().filter(|host| is_delayed(host)).collect_vec();
    let since = delayed.iter().map(|host| host.status.last_updated).min()?;
    let holders = fleet.inputs.snapshot.all::<BareMetalHost>().filter(|host| {
        let is_busy = matches!(
            host.state(),
            State::Inspecting | State::Preparing | State::Provisioning | State::Deprovisioning
        );
        is_busy
            && !is_delayed(host)
            && !host.spec.bmc.address.contains("-virtualmedia")
            && installation.found.is_none_or(|found| found.watches(host.namespace()))
    });
    let holders = holders
        .map(|host| ObjectRef::to(&**host))
        .sorted_by_key(|host| !is_blocked(host))
        .collect_vec();
    let stuck = holders.iter().filter(|host| is_blocked(host)).count();
    let names =
        words::truncated_list(&holders.iter().map(ObjectRef::path).collect_vec(), holders.len(), 5);
    let limit = installation
        .found
        .and_then(|found| found.provisioning_limit)
        .map(|limit| format!("The operator's PROVISIONING_LIMIT is {limit}."));
    let cause = Cause::new(Code::NoCapacity, Stage::Admission, installation.operator(), "Hosts are delayed, because the operator's slots for booting from the network are all taken.")
        .facts(limit)
        .facts((!holders.is_empty()).then(|| format!("The slots are held by {names}, of which {stuck} {} stuck.", words::pluralize(stuck, "is", "are"))))
        .error_if(stuck > 0 || fleet.has_lasted(since, minutes(30)))
        .since(since)
        .step(Step::new("Unblock the hosts that hold the slots, wait for them, or raise PROVISIONING_LIMIT.").editing(Installed::ProvisioningLimit));
    Some(Cause { holds: delayed.iter().map(|host| ObjectRef::to(&****host)).collect(), ..cause })
}
