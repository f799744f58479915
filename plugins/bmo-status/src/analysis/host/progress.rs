//! Hosts that wait: for a slot, for their deletion, or for longer than their state should take.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use unstuck_core::objects::ObjectRef;
use unstuck_core::{duration, words};

use super::HostContext;
use crate::analysis::cause::{Cause, Fact, Stage, Step};
use crate::analysis::installation::ObservedInstallation;
use crate::fleet::{Fleet, format_time, minutes};
use crate::kinds::host::{BareMetalHost, FINALIZER, State};
use crate::report::Code;

/// Beyond Ironic's own timeouts, after which a working operator would have recorded an error.
fn longest(state: State) -> Option<Duration> {
    match state {
        State::Registering | State::PoweringOff | State::Deleting => Some(minutes(15)),
        State::Inspecting => Some(minutes(45)),
        State::Provisioning | State::Preparing | State::Deprovisioning => Some(minutes(120)),
        _ => None,
    }
}

pub(super) fn examine(cx: &mut HostContext) {
    let fleet = cx.fleet;
    let host = cx.host;
    let path = &cx.path;
    let blocker =
        cx.shared.into_iter().chain(cx.causes.first_error()).min_by_key(|cause| cause.stage);
    let is_explained = blocker.is_some() || host.status.operational_status == "delayed";
    // Retries within a state keep its first start, and each of them moves lastUpdated.
    let moved = host
        .entered_state()
        .max(host.status.last_updated)
        .max(cx.node.and_then(|node| node.provision_updated_at));
    if host.is_deleted() {
        let others =
            host.metadata.finalizers.iter().filter(|name| *name != FINALIZER).collect_vec();
        let limit = if host.has_finalizer() {
            longest(host.state()).unwrap_or(minutes(15))
        } else {
            minutes(5)
        };
        let why = match blocker {
            Some(cause) if cause.code == Code::DeletionDelayed => return,
            Some(cause) if host.has_finalizer() => format!("by {}", cause.code),
            _ if !fleet.has_lasted(
                host.metadata.deletion.max(if host.has_finalizer() { moved } else { None }),
                limit,
            ) =>
            {
                return;
            }
            _ if !host.has_finalizer() => format!("by the finalizer {}", words::and(&others)),
            _ => "for a reason that was not found".into(),
        };
        let step = Step::new(if is_explained { "Clear that cause." } else { "Read the log of the controller that owns the finalizer." })
            .note(format!("Never remove the finalizer {FINALIZER}: Ironic would keep a node that holds the MAC address and still switches the server's power."));
        let cause = cx.host_cause(
            Code::DeletionBlocked,
            Stage::Consequence,
            format!("The deletion of {path} is held up {why}."),
        );
        let asked = host.metadata.deletion.map(|time| {
            format!(
                "It was asked for at {}, and the finalizers are {}.",
                format_time(time),
                words::and(&host.metadata.finalizers)
            )
        });
        return cx.causes.add(cause.facts(asked).since(host.metadata.deletion).step(step));
    }
    if is_explained || host.is_detached() {
        return;
    }
    let is_servicing = host.status.operational_status == "servicing";
    let (state, longest) = match is_servicing {
        true => ("servicing", longest(State::Preparing)),
        false => (&*host.status.provisioning.state, longest(host.state())),
    };
    let stalled = |message| cx.host_cause(Code::HostStalled, Stage::Consequence, message);
    let cause = if let Some(longest) = longest.filter(|longest| fleet.has_lasted(moved, *longest)) {
        let step = cx.node.and_then(|node| node.step()).map(|step| {
            format!("Its step {step} is in progress, and a reboot could damage what that changes.")
        });
        stalled(format!(
            "{path} has been {state} for longer than that takes, and no cause was found."
        ))
        .fact(format!("Nothing has changed for over {}.", duration::human(longest)))
        .facts(cx.node.map(|node| {
            Fact::from_ironic(format!("Ironic's node is in {}.", node.provision_state))
        }))
        .facts(step)
        .since(moved)
    } else if let Some(why) = pending_move(host)
        && fleet.has_lasted(moved, minutes(15))
    {
        // Nothing records when the spec changed.
        stalled(format!(
            "{path} should have left the state {state}, unless it was edited just now."
        ))
        .fact(format!("It {why}, and its status has not changed for over 15m."))
        .error_if(false)
    } else {
        return;
    };
    cx.causes
        .add(cause.next("Find what holds it, and clear that. Naming the host shows its timeline."));
}

/// Why a host at rest ought to move.
fn pending_move(host: &BareMetalHost) -> Option<&'static str> {
    let has_bmc = !host.spec.bmc.address.is_empty() && !host.spec.bmc.credentials_name.is_empty();
    match host.state() {
        _ if host.status.operational_status == "detached" => {
            Some("no longer has the detached annotation")
        }
        State::Unmanaged if has_bmc => Some("has BMC details"),
        State::Available if host.awaits_system() && host.spec.online => {
            Some("is online and has a system to install")
        }
        State::Provisioned
            if host.has_outdated_system(&host.status)
                && !host.status.provisioning.image.url.is_empty() =>
        {
            Some("has another image than its spec asks for")
        }
        _ => None,
    }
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
        .next("Unblock the hosts that hold the slots, wait for them, or raise PROVISIONING_LIMIT.");
    Some(Cause { holds: delayed.iter().map(|host| ObjectRef::to(&****host)).collect(), ..cause })
}
