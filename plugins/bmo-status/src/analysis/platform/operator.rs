//! Is there an operator, does it run, and does it look at these hosts?

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use unstuck_core::objects::{Lease, ObjectRef};
use unstuck_core::report::Severity;
use unstuck_core::snapshot::Request;
use unstuck_core::{Name, words};

use super::PlatformContext;
use super::health::{self, Health, HealthState};
use crate::analysis::cause::{Cause, Fact, Installed, Stage, Step};
use crate::analysis::installation::logged;
use crate::discovery::{Installation, Installations, Release};
use crate::fleet::{format_time, minutes};
use crate::kinds::definition::CustomResourceDefinition;
use crate::kinds::subscription::BmcEventSubscription;
use crate::log::{Subject, Topic};
use crate::report::Code;

const START_UP: Duration = minutes(5);
const LEASE: Name = Name::new_static("baremetal-operator");
const WEBHOOK: &str = "While it is down, its webhook refuses every change to a host.";

/// The fields of a BareMetalHost that came with a release.
const NEW_FIELDS: [(Release, &str, &str); 4] = [
    (Release(0, 10, 0), "spec", "disablePowerOff"),
    (Release(0, 12, 0), "spec", "inspectionMode"),
    (Release(0, 13, 0), "status", "conditions"),
    (Release(0, 14, 0), "status", "provisioningFailCount"),
];

pub(super) fn examine(
    platform: &mut PlatformContext,
    installations: &Installations,
) -> Option<Health> {
    let Some(found) = platform.installation.found else {
        absent(platform, installations);
        return None;
    };
    let fleet = platform.fleet;
    let operator = &found.operator;
    let mut health = health::check(fleet, operator, START_UP);
    if health.state == HealthState::Up {
        health = without_leader(platform, found).unwrap_or(health);
    }
    let state = format!("{} {}.", operator.reference, health.why);
    let cause = match health.state {
        HealthState::Up => return Some(health),
        HealthState::Starting => {
            let message = "The operator is still starting, and nothing is reconciled until it has.";
            Cause::new(Code::OperatorStarting, Stage::Operator, operator.reference.clone(), message)
                .severity(Severity::Info)
        }
        HealthState::Down => {
            let message = "The operator is down, so no host is reconciled.";
            let last_words = platform
                .installation
                .observed
                .log
                .iter()
                .map(|log| &log.last_words)
                .find(|words| !words.is_empty());
            let step = match operator.workload.spec.replicas {
                Some(0) => Step::new("Find out why it was stopped, and then scale it up.")
                    .editing(Installed::Other)
                    .command(fleet.kubectl().on("scale", &operator.reference, &["--replicas=1"])),
                _ => Step::new("Get its pod running.").command(fleet.kubectl().on(
                    "describe",
                    &operator.reference,
                    &[],
                )),
            };
            Cause::new(Code::OperatorDown, Stage::Operator, operator.reference.clone(), message)
                .facts(last_words.map(|words| format!("Its log's last error is: {words}")))
                .step(step.note(WEBHOOK))
        }
    };
    let mut cause = cause.since(health.since);
    cause.evidence.insert(0, state.into());
    platform.causes.add(cause);
    Some(health)
}

/// A pod that is Ready, but has not renewed the Lease, does no work.
fn without_leader(platform: &PlatformContext, found: &Installation) -> Option<Health> {
    let fleet = platform.fleet;
    let namespace = &found.operator.reference.namespace;
    if !found.elects_leader
        || !fleet.inputs.is_available(&Request::named::<Lease>(Some(namespace), &LEASE))
    {
        return None;
    }
    let lease = &fleet.inputs.snapshot.get::<Lease>(namespace, &LEASE)?.spec;
    let limit = minutes(2).max(Duration::from_secs(lease.lease_duration_seconds.into()) * 2);
    let started = found.operator.pods.first().and_then(|pod| pod.began());
    let renewed =
        lease.renew_time.filter(|renewed| fleet.has_lasted(Some(*renewed).max(started), limit))?;
    // A log that was saved after the dump shows the operator at work later than the Lease can.
    let active = platform.installation.observed.log.as_ref().and_then(|log| log.progress);
    let clock = fleet.inputs.snapshot.clock?;
    let since = renewed.max(active.unwrap_or(renewed));
    if clock.since(since) < limit {
        return None;
    }
    let why = format!(
        "has a Ready pod, but Lease {namespace}/{LEASE} was last renewed at {}",
        format_time(renewed)
    );
    Some(Health { state: HealthState::Down, why, since: Some(renewed) })
}

fn absent(platform: &mut PlatformContext, installations: &Installations) {
    let fleet = platform.fleet;
    if !installations.is_complete || platform.hosts.is_empty() {
        return;
    }
    fleet.inputs.is_available(&Request::named::<Lease>(None, &LEASE));
    let mut leases =
        fleet.inputs.snapshot.all::<Lease>().filter(|lease| lease.metadata.name == LEASE);
    let is_held = |lease: &&Arc<Lease>| {
        lease.spec.renew_time.is_some() && !fleet.has_lasted(lease.spec.renew_time, minutes(2))
    };
    if let Some(lease) = leases.find(is_held) {
        let why =
            format!("something holds {}, but no Deployment looks like it", ObjectRef::to(&**lease));
        return fleet.inputs.cannot_check("the operator", why);
    }
    let message = "There is no operator, so no host is reconciled.";
    platform.causes.add(
        Cause::new(Code::OperatorDown, Stage::Operator, platform.installation.operator(), message)
            .fact("No Deployment in any namespace has a container that runs baremetal-operator.")
            .next("Install the baremetal-operator, or check that this is the management cluster."),
    );
}

pub(super) fn check_scope(
    platform: &mut PlatformContext,
    installations: &Installations,
    subscriptions: &[&Arc<BmcEventSubscription>],
) {
    let Some((found, Some(watched))) =
        platform.installation.found.map(|found| (found, &found.watched))
    else {
        return;
    };
    let elsewhere = platform.hosts.iter().filter(|host| {
        !installations.is_complete && host.status.exists() && !found.watches(host.namespace())
    });
    for namespace in elsewhere.map(|host| host.namespace()).unique() {
        let why = format!(
            "{} does not watch it, and there may be another that could not be listed",
            found.operator.reference
        );
        platform.fleet.inputs.cannot_check(format!("the operator of namespace {namespace}"), why);
    }
    // An operator that could not be listed may be the one that gave a host its status.
    let hosts =
        platform.hosts.iter().filter(|host| installations.is_complete || !host.status.exists());
    let hosts = hosts.map(|host| {
        (ObjectRef::to(&***host), if host.status.exists() { None } else { host.metadata.created })
    });
    let waiting = subscriptions.iter().filter(|it| installations.is_complete && !it.is_working());
    let all = hosts.chain(waiting.map(|it| (ObjectRef::to(&***it), None)));
    for (held, since) in all.filter(|(held, _)| !found.watches(&held.namespace)) {
        let operator = &found.operator.reference;
        let name = held.namespace.clone();
        let message = format!("The operator does not watch namespace {name}.");
        let step = format!(
            "Add {name} to WATCH_NAMESPACE or --namespace of {operator}, or move the hosts."
        );
        let object = ObjectRef { kind: "Namespace".into(), namespace: Name::default(), name };
        let cause = Cause::new(Code::NamespaceNotWatched, Stage::Operator, object, message)
            .fact(format!("{operator} watches only {}.", words::and(watched)))
            .since(since)
            .step(Step::new(step).editing(Installed::WatchedNamespaces));
        platform.causes.add(Cause { holds: vec![held], ..cause });
    }
}

/// Hosts that an operator would long have touched, had it been working.
pub(super) fn check_untouched(platform: &mut PlatformContext, health: Option<&Health>) {
    let untouched = platform.blank_hosts(false);
    let has_just_come = health.is_some_and(|health| {
        health.state != HealthState::Down
            && !platform.fleet.has_lasted(health.since, START_UP)
            && health.since.is_some()
    });
    if untouched.is_empty() || has_just_come {
        return;
    }
    let names = untouched.iter().map(|host| ObjectRef::to(&***host)).collect_vec();
    let paths =
        words::truncated_list(&names.iter().map(ObjectRef::path).collect_vec(), names.len(), 3);
    let operator = platform.installation.operator();
    let mut step = Step::new("Get it working: check its log, its webhook and its permissions.");
    if platform.installation.found.is_some() {
        step = step.command(platform.fleet.kubectl().on("logs", &operator, &["--tail=100"]));
    }
    let cause = Cause::new(
        Code::OperatorDown,
        Stage::Operator,
        operator,
        "No operator is working on these hosts.",
    )
    .fact(format!("There is neither a finalizer nor a status on {paths}."))
    .since(untouched.iter().filter_map(|host| host.metadata.created).min())
    .step(step);
    let holds = if platform.causes.has(Code::OperatorDown) { Vec::new() } else { names };
    platform.causes.add(Cause { holds, ..cause });
}

pub(super) fn check_definitions(platform: &mut PlatformContext) {
    let fleet = platform.fleet;
    let installation = platform.installation;
    let name = Name::new_static("baremetalhosts.metal3.io");
    let request = Request::named::<CustomResourceDefinition>(None, &name);
    let mut facts = Vec::new();
    if let Some(release) = installation.release().filter(|release| *release >= NEW_FIELDS[0].0) {
        fleet.inputs.require_if_live(&request, "their age was not compared with the operator's");
        let definition = fleet.inputs.snapshot.named::<CustomResourceDefinition>(&name);
        let dropped = NEW_FIELDS.iter().filter(|(since, section, field)| {
            release >= *since
                && definition.is_some_and(|definition| definition.drops(section, field))
        });
        let dropped = dropped.map(|(_, section, field)| format!("{section}.{field}")).collect_vec();
        if !dropped.is_empty() {
            facts.push(format!(
                "CustomResourceDefinition {name} lacks {}, which the operator {release} has.",
                words::and(dropped)
            ));
        }
    }
    // A warning is logged once, so it is no news of a definition that is known to have the field.
    let is_fixed = |text: &str| {
        let definition = fleet.inputs.snapshot.named::<CustomResourceDefinition>(&name);
        NEW_FIELDS.iter().any(|(_, section, field)| {
            text.contains(&format!("\"{section}.{field}\""))
                && definition.is_some_and(|it| !it.drops(section, field))
        })
    };
    let traces = installation.traces(&Subject::default()).iter();
    let traces = traces.filter(|trace| {
        trace.topic == Topic::Schema && installation.is_current(trace) && !is_fixed(&trace.text)
    });
    let blocks = facts.iter().any(|fact| fact.contains("status."));
    let facts = facts.into_iter().map(Fact::from).chain(traces.map(logged)).collect_vec();
    if !facts.is_empty() {
        let object =
            ObjectRef { kind: "CustomResourceDefinition".into(), namespace: Name::default(), name };
        let message = "Metal3's CRDs are older than the operator, so fields that it writes vanish.";
        let cause = Cause::new(Code::CrdsOutdated, Stage::Operator, object, message)
            .facts(facts)
            .error_if(blocks);
        platform.causes.add(cause.next("Apply the CRDs of the operator's own release."));
    }
}
