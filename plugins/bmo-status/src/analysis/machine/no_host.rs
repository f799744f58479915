//! A Machine for which no host passes the provider's tests.

use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::report::{Risk, Severity};
use unstuck_core::snapshot::Request;
use unstuck_core::words;

use super::{MachineContext, releasing};
use crate::analysis::cause::{Cause, Fact, Stage, Step};
use crate::kinds::cluster_api::Metal3Machine;
use crate::kinds::host::BareMetalHost;
use crate::machines::host_choice::{Choice, Demand, NODE_REUSE, Outcome};
use crate::report::{Code, HostTest};
use crate::sanitize::sanitize;

pub(super) fn are_hosts_known(cx: &MachineContext) -> bool {
    let (inputs, namespace) = (cx.fleet.inputs, Some(&cx.object.namespace));
    inputs.snapshot.covers(BareMetalHost::KIND, namespace)
        || inputs.require(
            &Request::list::<BareMetalHost>(cx.fleet.scope),
            "whether one is available for a Machine is not known",
        )
}

/// For a Machine that comes after as many others as there are hosts for them.
pub(super) fn shortfall(cx: &MachineContext, demand: &Demand, choice: &Choice) -> Cause {
    let supply = choice.supply.iter().map(|host| path(host)).collect::<Vec<_>>();
    let message = format!(
        "More Machines wait for a host than the {} that can become available for them.",
        words::count(supply.len(), "host")
    );
    cx.cause(Code::NoAvailableHost, Stage::Association, message)
        .fact(format!("They can get only {}.", words::truncated_list(&supply, supply.len(), 3)))
        .fact("The newest Machines are listed, but the provider may serve them in any order.")
        .facts(funnel(choice))
        .since(cx.machine.metadata.created)
        .step(add_host(demand))
}

fn add_host(demand: &Demand) -> Step {
    releasing(format!("Add a host to namespace {}, or ask for fewer Machines.", demand.namespace))
}

/// `is_blocked` says whether the host that it waits for has a cause of its own.
pub(super) fn examine(
    cx: &MachineContext,
    demand: &Demand,
    choice: &Choice,
    is_blocked: bool,
) -> Option<Cause> {
    let cause = |message: String| {
        cx.cause(Code::NoAvailableHost, Stage::Association, message)
            .since(cx.machine.metadata.created)
    };
    let object = &cx.object;
    if let Err(part) = &demand.selector {
        let step = releasing(
            "Correct hostSelector in its template. The operators are in, notin, exists, !, =, ==, !=, gt and lt.",
        );
        return Some(
            cause(format!(
                "{object} gets no host, since its provider cannot use `{part}` in its hostSelector."
            ))
            .step(step),
        );
    }
    let none = format!("No host is available for {object}");
    let add = || add_host(demand);
    let cause = match &choice.outcome {
        Outcome::Available(_) => return None,
        Outcome::NoHost => return Some(cause(format!("{none}: there is none.")).step(add())),
        Outcome::Reused(host) => cause(format!(
            "{object} waits for {}, which is kept for it and is {}, and takes no other host.",
            path(host),
            state(host)
        ))
        .fact(format!("That host has the label {NODE_REUSE}.")),
        Outcome::NearestMiss(host, failed) => {
            let faults = words::and(failed.iter().map(|test| fault(*test, host, demand)));
            let cause =
                cause(format!("{none}. The nearest miss is {}, which {faults}.", path(host)));
            let error =
                failed.contains(&HostTest::Errors).then(|| sanitize(&host.status.error_message));
            cause.facts(
                error.filter(|_| !is_blocked).map(|it| Fact::from("Its error is").quoting(&it)),
            )
        }
    };
    let cause = cause.facts(funnel(choice));
    Some(match (choice.awaited(), &choice.outcome) {
        (Some(host), _) if is_blocked || host.status.has_failed() || host.is_paused() => {
            let look =
                cx.fleet.kubectl().plugin("bmo-status", &[host.name()], host.namespace(), &[]);
            cause.step(releasing(format!("Clear what holds up {}.", path(host))).command(look))
        }
        (Some(host), _) => cause
            .severity(Severity::Info)
            .step(Step::new(format!("Wait until {} is available.", path(host))).risk(Risk::Safe)),
        (None, Outcome::NearestMiss(host, failed)) => {
            cure(cx, host, failed, demand).into_iter().chain([add()]).fold(cause, Cause::step)
        }
        (None, Outcome::Reused(host)) => cause.step(
            releasing(format!(
                "{} is in use. If it is not to be given back, remove its label.",
                path(host)
            ))
            .command(cx.fleet.kubectl().on(
                "label",
                &ObjectRef::to(*host),
                &[&format!("{NODE_REUSE}-")],
            )),
        ),
        _ => cause,
    })
}

fn path(host: &BareMetalHost) -> String {
    ObjectRef::to(host).path()
}

fn state(host: &BareMetalHost) -> &str {
    if host.status.provisioning.state.is_empty() { "new" } else { &host.status.provisioning.state }
}

fn funnel(choice: &Choice) -> Vec<String> {
    let digits = choice.hosts.to_string().len();
    let steps = choice
        .funnel
        .iter()
        .map(|step| format!("| {:>digits$} left after {}", step.left, step.test.in_words()));
    let all =
        (!choice.funnel.is_empty()).then(|| format!("| {}", words::count(choice.hosts, "host")));
    all.into_iter().chain(steps).collect()
}

/// It follows "which".
fn fault(test: HostTest, host: &BareMetalHost, demand: &Demand) -> String {
    let labels = &host.metadata.labels;
    match test {
        HostTest::Namespace => "is in another namespace".into(),
        HostTest::HostSelector => {
            let unmet =
                demand.selector.iter().flat_map(|it| &it.0).filter(|it| !it.matches(labels));
            let unmet = unmet.map(|it| {
                labels.get(&it.key).map_or(it.to_string(), |has| format!("{it} (it has {has})"))
            });
            format!("does not match {}", words::and(unmet))
        }
        HostTest::ConsumerRef => host
            .spec
            .consumer_ref
            .iter()
            .map(|it| format!("is taken by {} {}", it.kind, it.name))
            .collect(),
        HostTest::NodeReuse => {
            format!("is kept for {}", labels.get(NODE_REUSE).map_or("another", |it| it))
        }
        HostTest::Deletion => "is being deleted".into(),
        HostTest::Errors => "has an error".into(),
        HostTest::Paused => "is paused".into(),
        HostTest::Unhealthy => "is marked unhealthy".into(),
        HostTest::ExternallyProvisioned => "has spec.externallyProvisioned".into(),
        HostTest::State => format!("is {}", state(host)),
    }
}

/// Nothing is offered that takes a host which is in use.
fn cure(
    cx: &MachineContext,
    host: &BareMetalHost,
    failed: &[HostTest],
    demand: &Demand,
) -> Option<Step> {
    if host.awaits_system()
        || host.state().is_in_use()
        || host.is_deleted()
        || host.spec.externally_provisioned
    {
        return None;
    }
    let (object, path) = (ObjectRef::to(host), path(host));
    if let Some(consumer) = &host.spec.consumer_ref {
        let snapshot = cx.fleet.inputs.snapshot;
        let is_gone = consumer.kind == Metal3Machine::KIND.name
            && snapshot.covers(Metal3Machine::KIND, Some(&consumer.namespace))
            && snapshot.get::<Metal3Machine>(&consumer.namespace, &consumer.name).is_none();
        // The provider has a Cluster hold a host that is kept for reuse.
        return match host.metadata.labels.get(NODE_REUSE) {
            Some(_) if consumer.kind == "Cluster" => Some(releasing(format!(
                "If nothing is to get {path} back, remove its spec.consumerRef and its label {NODE_REUSE}."
            ))),
            _ => is_gone.then(|| releasing(format!(
                "Metal3Machine {} does not exist. Unless a move is under way, remove spec.consumerRef from {path}.",
                consumer.name
            ))),
        };
    }
    let remove = |verb, key: &str| cx.fleet.kubectl().on(verb, &object, &[&format!("{key}-")]);
    Some(
        match failed
            .iter()
            .find(|it| !matches!(it, HostTest::Errors | HostTest::Paused | HostTest::State))?
        {
            HostTest::Namespace => releasing(format!(
                "If {path} is meant for it, move that host to namespace {}.",
                demand.namespace
            )),
            HostTest::HostSelector => releasing(format!(
                "If {path} is meant for it, correct that host's labels. Otherwise correct hostSelector in the Machine's template."
            )),
            HostTest::NodeReuse => {
                releasing(format!("If nothing is to get {path} back, remove its label."))
                    .command(remove("label", NODE_REUSE))
            }
            _ => releasing(format!("Once {path} is repaired, remove its annotation."))
                .command(remove("annotate", host.unhealthy_mark()?)),
        },
    )
}
