//! Why a Machine has no Node, or is not deleted.

mod no_host;
mod node;
mod prerequisites;

use std::collections::HashMap;
use std::time::Duration;

use itertools::Itertools;
use unstuck_core::inputs::Lookup;
use unstuck_core::objects::{Condition, ObjectRef};
use unstuck_core::report::{Risk, Severity};

use super::cause::{Cause, Fact, Stage, Step};
use crate::fleet::{Fleet, minutes};
use crate::kinds::host::{BareMetalHost, DETACHED, State};
use crate::machines::host_choice::{Choice, Demand, Outcome};
use crate::machines::{Machine, Provider};
use crate::report::{Code, FunnelStep};
use crate::sanitize::sanitize;

/// For a step that takes a working controller seconds.
const PATIENCE: Duration = minutes(5);
const LONGEST_DRAIN: Duration = minutes(30);
const INSTALLS: &str =
    "The provider then has the Machine's image written over the disks of its host.";

pub type Funnels = HashMap<ObjectRef, Vec<FunnelStep>>;

struct MachineContext<'a> {
    fleet: &'a Fleet<'a>,
    machine: &'a Machine<'a>,
    object: ObjectRef,
}

impl MachineContext<'_> {
    fn cause(&self, code: Code, stage: Stage, message: String) -> Cause {
        Cause::new(code, stage, self.object.clone(), message)
    }

    /// A wait is information until it has lasted.
    fn wait(&self, cause: Cause, limit: Duration) -> Cause {
        let has_lasted = self.fleet.has_lasted(cause.since, limit);
        cause.severity(if has_lasted { Severity::Error } else { Severity::Info })
    }

    fn describe(&self) -> String {
        self.fleet.kubectl().on("describe", &self.machine.qualified(), &[])
    }
}

/// A step after which a host is provisioned.
fn releasing(summary: impl Into<String>) -> Step {
    Step::new(summary).risk(Risk::Destructive).note(INSTALLS)
}

/// The conditions of these types that are False, as evidence.
fn unmet(owner: &ObjectRef, conditions: &[Condition], types: &[&str]) -> Vec<Fact> {
    let unmet = conditions.iter().filter(|it| it.status == "False" && types.contains(&&*it.r#type));
    let fact = |it: &Condition| {
        let said = sanitize(&it.message);
        let end = if said.is_empty() { "." } else { "" };
        Fact::from(format!("The {} condition of {owner} is False ({}){end}", it.r#type, it.reason))
            .quoting(&said)
    };
    unmet.map(fact).collect()
}

/// Adds the causes of Machines to those of the hosts, and each Machine to the causes of its host.
pub fn examine(fleet: &Fleet, causes: &mut Vec<Cause>) -> Funnels {
    let waiting = fleet.machines.iter().filter(|it| it.is_waiting() || it.host.is_some());
    let waiting = waiting.sorted_by_key(|it| it.metadata.created).collect_vec();
    if waiting.is_empty() {
        return Funnels::new();
    }
    let blocking =
        causes.iter().enumerate().filter(|(_, it)| it.is_error() || it.code.is_starting());
    let by_host = blocking
        .flat_map(|(index, it)| it.holds.iter().map(move |held| (held.clone(), index)))
        .into_group_map();
    let mut choices = HashMap::<Demand, (ObjectRef, Choice)>::new();
    let mut funnels = Funnels::new();
    let mut queues = HashMap::<Demand, Vec<ObjectRef>>::new();
    for machine in waiting {
        let cx = MachineContext { fleet, machine, object: machine.reference() };
        let mut own = Vec::from_iter(failed(&cx));
        let given = machine.host.as_ref().map(|(namespace, name)| fleet.host(namespace, name));
        let mut host = given.as_ref().and_then(|it| it.found()).map(|it| &**it);
        let is_lost = given.is_some_and(|it| it.is_missing())
            || host.is_some_and(|host| !machine.consumes(host));
        if is_lost && !machine.metadata.is_terminating() {
            own.push(host_missing(&cx, host.take()));
        }
        host.iter().for_each(|host| prerequisites::explain_pause(&cx, host, causes));
        let mut available = None;
        if machine.is_waiting() {
            own.extend(prerequisites::examine(&cx, host));
        }
        own.extend(host.and_then(|host| node::examine(&cx, host)));
        if let Some(demand) =
            Demand::of(machine).filter(|_| machine.needs_host() && no_host::are_hosts_known(&cx))
        {
            let choose = || (cx.object.clone(), demand.choose(fleet.inputs.snapshot));
            let (first, choice) = choices.entry(demand.clone()).or_insert_with(choose);
            let queue = queues.entry(demand.clone()).or_default();
            queue.push(cx.object.clone());
            available =
                if let Outcome::Available(host) = choice.outcome { Some(host) } else { None };
            let supply = choice.supply.len();
            if queue.len() > supply && available.or(choice.awaited()).is_some() {
                let object = queue[supply].clone();
                own.push(Cause { object, ..no_host::shortfall(&cx, &demand, choice) });
            } else {
                host = choice.awaited();
                let is_blocked = host.is_some_and(|it| by_host.contains_key(&ObjectRef::to(it)));
                let cause = no_host::examine(&cx, &demand, choice, is_blocked);
                own.extend(cause.map(|it| Cause { object: first.clone(), ..it }));
            }
            funnels.insert(cx.object.clone(), choice.funnel.clone());
        }
        // A deletion reaches the host only after the drain, when the provider removes its image.
        let is_draining = |host: &BareMetalHost| {
            machine.metadata.is_terminating() && host.state().is_in_use() && host.names_a_system()
        };
        let of_host = host
            .filter(|host| machine.is_waiting() && !is_draining(host))
            .and_then(|host| by_host.get(&ObjectRef::to(host)));
        for index in of_host.into_iter().flatten() {
            let cause = &mut causes[*index];
            cause.holds.push(cx.object.clone());
            for step in cause
                .steps
                .iter_mut()
                .filter(|it| machine.needs_host() && it.least_risk < Risk::Destructive)
            {
                step.least_risk = Risk::Destructive;
                step.notes.push("A Machine waits for the host, and once it is available has its image written over the disks.".into());
            }
        }
        if machine.is_waiting() && own.is_empty() && of_host.is_none() {
            own.extend(stalled(&cx, host, available));
        }
        causes
            .extend(own.into_iter().map(|cause| Cause { holds: vec![cx.object.clone()], ..cause }));
    }
    funnels
}

fn failed(cx: &MachineContext) -> Option<Cause> {
    let said = match cx.machine.provider {
        // That is how it says that no host is available, and it tries again.
        Provider::OpenShift(machine) if machine.status.error_reason == "InsufficientResources" => {
            ""
        }
        Provider::OpenShift(machine) => &machine.status.error_message,
        // The provider also records there what it goes on to try again.
        Provider::ClusterApi(machine, _) if cx.machine.phase == "Failed" => {
            &machine.status.failure_message
        }
        Provider::ClusterApi(..) => "",
    };
    if (said.is_empty() && cx.machine.phase != "Failed") || cx.machine.metadata.is_terminating() {
        return None;
    }
    let step = Step::new("Correct what that names. A Machine in the phase Failed is not tried again, so it must then be replaced.")
        .risk(Risk::Destructive)
        .note("Deleting a Machine drains its Node, and erases the disks of its host.");
    let cause =
        cx.cause(Code::MachineFailed, Stage::Association, format!("{} has failed.", cx.object));
    Some(
        cause
            .fact(Fact::from(format!("Its phase is {}", cx.machine.phase)).quoting(&sanitize(said)))
            .step(step),
    )
}

/// `found` is the host of that name, which is no longer this Machine's.
fn host_missing(cx: &MachineContext, found: Option<&BareMetalHost>) -> Cause {
    let host =
        cx.machine.host.iter().map(|(namespace, name)| format!("{namespace}/{name}")).join("");
    let fate = match found.map(|it| &it.spec.consumer_ref) {
        None => "does not exist".into(),
        Some(None) => "has no consumerRef any more".into(),
        Some(Some(other)) => format!("now belongs to {} {}", other.kind, other.name),
    };
    let step = Step::new("If the host was lost in a move, restore it with its status. Otherwise delete the Machine, so that another takes its place.")
        .risk(Risk::Destructive)
        .note("Deleting a Machine drains its Node. A host that is created again without its status is provisioned again.");
    cx.cause(
        Code::MachineHostMissing,
        Stage::Association,
        format!("{} was given the host {host}, which {fate}.", cx.object),
    )
    .fact("The annotation metal3.io/BareMetalHost names it.")
    .step(step)
}

fn stalled(
    cx: &MachineContext,
    host: Option<&BareMetalHost>,
    available: Option<&BareMetalHost>,
) -> Option<Cause> {
    let machine = cx.machine;
    let is_deleted = machine.metadata.is_terminating();
    let metal3 = match machine.provider {
        Provider::ClusterApi(_, None) if !is_deleted => return None,
        Provider::ClusterApi(_, own) => own,
        Provider::OpenShift(_) => None,
    };
    // A host that is on its way has rules of its own.
    let is_moving =
        |host: &BareMetalHost| !host.state().is_steady() || host.pending_move().is_some();
    let is_unknown =
        machine.host.as_ref().map_or(available.is_none() && !is_deleted, |(namespace, name)| {
            matches!(cx.fleet.host(namespace, name), Lookup::Unknown)
        });
    let since = machine
        .waiting_since()
        .max(host.or(available).and_then(|it| it.status.last_updated.max(it.edited)));
    let limit = if is_deleted { LONGEST_DRAIN } else { PATIENCE };
    if is_unknown || host.is_some_and(is_moving) || !cx.fleet.has_lasted(since, limit) {
        return None;
    }
    let (message, step) = match (available, host) {
        _ if is_deleted => (
            format!("The deletion of {} does not finish, and no host holds it up.", cx.object),
            Step::new(
                "Clear what its conditions name, such as a pod that cannot be drained or a hook.",
            )
            .risk(Risk::Destructive)
            .notes(
                host.filter(|it| it.state() == State::Provisioned)
                    .map(|_| "The deletion then erases the disks of its host."),
            ),
        ),
        (Some(host), _) => (
            format!(
                "{} has been given no host, although {} is available.",
                cx.object,
                ObjectRef::to(host).path()
            ),
            releasing("Check that the provider's controller runs, and read its log."),
        ),
        (_, Some(host)) if host.is_detached() => (
            format!(
                "The host of {} is detached, so the operator installs nothing on it.",
                cx.object
            ),
            releasing(format!(
                "Ask whoever detached it, and then remove its annotation {DETACHED}."
            )),
        ),
        _ => (
            format!("{} has a host, and has given it no system to install.", cx.object),
            releasing("Check that the provider's controller runs, and read its log."),
        ),
    };
    let deleting = Condition::find(machine.conditions, "Deleting").filter(|it| it.is_true());
    let of_provider = metal3.map(|own| {
        unmet(
            &ObjectRef::to(own),
            &own.status.conditions,
            &["AssociateBMH", "AssociateBareMetalHost", "AssociateMetal3MachineMetaData"],
        )
    });
    let cause = cx
        .cause(Code::MachineStalled, Stage::Consequence, message)
        .facts(deleting.map(|it| {
            Fact::from(format!("Its Deleting condition has the reason {}", it.reason))
                .quoting(&sanitize(&it.message))
        }))
        .facts(unmet(
            &cx.object,
            machine.conditions,
            &[
                "DrainingSucceeded",
                "Drained",
                "Drainable",
                "Terminable",
                "VolumeDetachSucceeded",
                "PreDrainDeleteHookSucceeded",
                "PreTerminateDeleteHookSucceeded",
            ],
        ))
        .facts(of_provider.into_iter().flatten());
    Some(cause.since(since).step(step.command(cx.describe())))
}
