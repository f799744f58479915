//! A Machine for which no host passes the provider's tests.

use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::report::{Risk, Severity};
use unstuck_core::snapshot::Request;
use unstuck_core::words;

use super::{MachineContext, releasing};
use crate::analysis::cause::{Cause, Fact, Stage, Step};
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
    let add = || {
        releasing(format!(
            "Add a host to namespace {}, or ask for fewer Machines.",
            demand.namespace
        ))
    };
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
    [format!("| {}", words::count(choice.hosts, "host"))].into_iter().chain(steps).collect()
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
    if host.spec.consumer_ref.is_some()
        || host.state().is_in_use()
        || host.is_deleted()
        || host.spec.externally_provisioned
    {
        return None;
    }
    let (object, path) = (ObjectRef::to(host), path(host));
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
