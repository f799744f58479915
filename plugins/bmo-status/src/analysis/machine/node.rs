//! A host that is provisioned, and whose Node has not joined or is gone.

use std::time::Duration;

use itertools::Itertools;
use unstuck_core::objects::{Condition, ObjectRef};
use unstuck_core::report::Risk;
use unstuck_core::snapshot::Request;
use unstuck_core::{Name, words};

use super::{MachineContext, unmet};
use crate::analysis::cause::{Cause, Stage, Step};
use crate::fleet::{format_time, minutes};
use crate::kinds::host::BareMetalHost;
use crate::kinds::openshift::{CertificateSigningRequest, Purpose};
use crate::machines::Provider;
use crate::report::Code;

/// A large server boots in ten minutes, and OpenShift boots it twice.
const LONGEST_JOIN: Duration = minutes(30);
/// The approver answers within seconds.
const LONGEST_APPROVAL: Duration = minutes(2);

pub(super) fn examine(cx: &MachineContext, host: &BareMetalHost) -> Option<Cause> {
    if !host.state().is_in_use()
        || host.pending_move().is_some()
        || cx.machine.metadata.is_terminating()
    {
        return None;
    }
    if !cx.machine.node.is_empty() {
        return match cx.machine.provider {
            Provider::ClusterApi(..) => gone(cx, host),
            Provider::OpenShift(_) => certificate(cx, host).ok(),
        };
    }
    let path = ObjectRef::to(host).path();
    let message = format!("{path} is provisioned, and no Node has joined for {}.", cx.object);
    let cause = cx
        .cause(Code::NodeMissing, Stage::Node, message)
        .since(host.entered_state().max(cx.machine.metadata.created));
    let cause = cause.facts((!host.status.powered_on).then_some(powered_off(host)));
    let cause = match cx.machine.provider {
        Provider::ClusterApi(_, own) => cause
            .facts(own.into_iter().flat_map(|own| unmet(&ObjectRef::to(own), &own.status.conditions, &["KubernetesNodeReady", "AssociateMetal3MachineMetaData"])))
            .facts(unmet(&cx.object, cx.machine.conditions, &["NodeHealthy"]))
            .fact("The workload cluster was not read.")
            .step(Step::new("On the server's console, read the logs of cloud-init and the kubelet, and check that it reaches the cluster's API.").risk(Risk::Safe))
            .step(Step::new(format!("If the workload cluster has the Node, give it the label metal3.io/uuid={}, by which the provider finds it.", host.metadata.uid)).risk(Risk::Review)),
        Provider::OpenShift(_) => match certificate(cx, host) {
            Ok(cause) => return Some(cause),
            Err(others) => cause
                .facts(others)
                .step(Step::new("On the server's console, check that it has fetched its Ignition config, and reaches the cluster's API.").risk(Risk::Safe)),
        },
    };
    Some(cx.wait(cause, LONGEST_JOIN))
}

fn powered_off(host: &BareMetalHost) -> &'static str {
    if host.spec.online {
        "The host is powered off."
    } else {
        "The host is powered off, since its spec.online is false."
    }
}

fn gone(cx: &MachineContext, host: &BareMetalHost) -> Option<Cause> {
    let health = Condition::find(cx.machine.conditions, "NodeHealthy").filter(|it| {
        it.status == "False" && ["NodeDeleted", "NodeNotFound"].contains(&&*it.reason)
    })?;
    let message = format!("The Node {} of {} no longer exists.", cx.machine.node, cx.object);
    let cause = cx
        .cause(Code::NodeMissing, Stage::Node, message)
        .facts(unmet(&cx.object, cx.machine.conditions, &["NodeHealthy"]))
        .facts((!host.status.powered_on).then_some(powered_off(host)))
        .since(health.last_transition_time)
        .step(Step::new("Unless a remediation is under way, restart the server's kubelet, which registers the Node again.").risk(Risk::Review));
    Some(cx.wait(cause, LONGEST_JOIN))
}

/// If its kubelet has no pending request, this fails with a fact about those of no known Machine.
fn certificate(cx: &MachineContext, host: &BareMetalHost) -> Result<Cause, Option<String>> {
    let inputs = cx.fleet.inputs;
    let all = Request::list::<CertificateSigningRequest>(None);
    if !inputs.is_available(&all) && (cx.machine.node.is_empty() || inputs.snapshot.refused(&all)) {
        inputs.require(&all, "one that waits for approval was not ruled out");
    }
    // An older one is of the system that the host had before.
    let begun = cx.machine.metadata.created.max(host.status.operation_history.provision.start);
    let requests = || {
        let all = inputs.snapshot.all::<CertificateSigningRequest>();
        all.filter(|it| it.purpose().is_some() && it.metadata.created >= begun)
    };
    let is_overtaken = |node: &Name, old: &CertificateSigningRequest| {
        requests().any(|it| {
            !it.is_pending()
                && it.purpose() == old.purpose()
                && it.metadata.created >= old.metadata.created
                && it.node().as_ref() == Some(node)
        })
    };
    let pending = requests().filter(|it| it.is_pending()).filter_map(|it| Some((it.node()?, it)));
    let addresses = || cx.machine.addresses.iter().map(|it| &it.address);
    let names = addresses()
        .chain([cx.machine.node])
        .chain(host.status.hardware.as_ref().map(|it| &it.hostname))
        .collect_vec();
    let (mut own, mut others): (Vec<_>, Vec<_>) =
        pending.partition(|(node, _)| names.contains(&node));
    own.retain(|(node, it)| !is_overtaken(node, it));
    others.retain(|(_, it)| it.purpose() == Some(Purpose::Bootstrap));
    let Some((node, newest)) = own.iter().max_by_key(|(_, it)| it.metadata.created) else {
        let others = others.into_iter().map(|(node, _)| node).unique().collect_vec();
        return Err((!others.is_empty()).then(|| {
            format!("Certificate requests are pending for {}. If one is this server's, its host name is not among the Machine's addresses, so it is never approved.", words::truncated_list(&others, others.len(), 3))
        }));
    };
    let name = &newest.metadata.name;
    let since = own.iter().filter_map(|(_, it)| it.metadata.created).min();
    let (lack, next, grant) = match newest.purpose() {
        Some(Purpose::Serving) => ("serve logs or exec as", "", "pose as that Node's kubelet"),
        _ => (
            "join as",
            " A second one follows, for its serving certificate.",
            "join the cluster as that Node",
        ),
    };
    let step = Step::new(format!("Check that the request is this server's, and approve it.{next}"))
        .risk(Risk::Review)
        .note(format!("Approving lets whoever made the request {grant}."))
        .command(cx.fleet.kubectl().plain(&["describe", "csr", name]))
        .command(cx.fleet.kubectl().plain(&["certificate", "approve", name]));
    let cause = cx
        .cause(Code::CertificateRequestPending, Stage::Node, format!("The kubelet of {} cannot {lack} {node} until its certificate request is approved.", cx.object))
        .fact(format!("CertificateSigningRequest {name} is pending, and was made at {}.", newest.metadata.created.map(format_time).unwrap_or_default()))
        .fact("The log of machine-approver, in openshift-cluster-machine-approver, says why it has not approved it.");
    Ok(cx.wait(cause.since(since).step(step), LONGEST_APPROVAL))
}
