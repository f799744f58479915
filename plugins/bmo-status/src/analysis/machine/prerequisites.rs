//! What Cluster API's provider waits for before it gives a host a system.

use unstuck_core::Name;
use unstuck_core::inputs::Lookup;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::{Risk, Severity};

use super::{MachineContext, PATIENCE, releasing, unmet};
use crate::analysis::cause::{Cause, Fact, Stage, Step};
use crate::fleet::minutes;
use crate::kinds::cluster_api::{
    Cluster, Machine, Metal3Data, Metal3DataClaim, Metal3DataTemplate, Metal3Machine,
};
use crate::kinds::host::{BareMetalHost, PAUSED};
use crate::machines::Provider;
use crate::report::Code;
use crate::sanitize::sanitize;

const STAGE: Stage = Stage::Association;

pub(super) fn examine(cx: &MachineContext, host: Option<&BareMetalHost>) -> Vec<Cause> {
    let Provider::ClusterApi(machine, own) = cx.machine.provider else { return Vec::new() };
    let namespace = &machine.metadata.namespace;
    let cluster = cx.fleet.needed::<Cluster>(
        namespace,
        &machine.spec.cluster_name,
        "a paused or unready one was not ruled out",
    );
    let found = cluster.found().map(|it| &**it);
    let mut causes = Vec::from_iter(paused(machine, own, found));
    if machine.metadata.is_terminating() || host.is_some_and(|it| it.names_a_system()) {
        return causes;
    }
    causes.extend(cluster_not_ready(cx, machine, &cluster));
    if found.is_none_or(Cluster::has_infrastructure) {
        causes.extend(bootstrap(cx, machine, found));
    }
    match own {
        Some(own) => causes.extend(data(cx, own, host)),
        None => causes.extend(without_metal3_machine(cx, machine)),
    }
    causes
}

/// The provider pauses the hosts of a paused Cluster, and would put the annotation back.
pub(super) fn explain_pause(cx: &MachineContext, host: &BareMetalHost, causes: &mut [Cause]) {
    let Provider::ClusterApi(machine, own) = cx.machine.provider else { return };
    if host.annotation(PAUSED) != Some("metal3.io/capm3") {
        return;
    }
    let name = &machine.spec.cluster_name;
    let cluster =
        cx.fleet.needed::<Cluster>(&cx.object.namespace, name, "a paused one was not ruled out");
    let Some(mut pause) = paused(machine, own, cluster.found().map(|it| &**it)) else { return };
    let object = ObjectRef::to(host);
    let Some(cause) =
        causes.iter_mut().find(|it| it.code == Code::HostPaused && it.object == object)
    else {
        return;
    };
    cause.evidence.push(
        format!(
            "{} is paused, and the provider puts the annotation back while it is.",
            pause.object
        )
        .into(),
    );
    for step in &mut pause.steps {
        step.summary = format!("Ask whoever paused {}, and then unpause that.", pause.object);
        step.notes.extend(cause.steps.iter().flat_map(|it| it.notes.clone()));
    }
    cause.steps = pause.steps;
}

fn beside(cx: &MachineContext, kind: &str, name: &Name) -> ObjectRef {
    ObjectRef { kind: kind.into(), namespace: cx.object.namespace.clone(), name: name.clone() }
}

fn paused(
    machine: &Machine,
    own: Option<&Metal3Machine>,
    cluster: Option<&Cluster>,
) -> Option<Cause> {
    const MARK: &str = "It has the annotation cluster.x-k8s.io/paused.";
    let (object, fact) = match (cluster, own) {
        (Some(cluster), _) if cluster.spec.paused => {
            (ObjectRef::to(cluster), "Its spec.paused is true.")
        }
        (Some(cluster), _) if cluster.metadata.annotations.paused.is_some() => {
            (ObjectRef::to(cluster), MARK)
        }
        (_, Some(own)) if own.metadata.annotations.paused.is_some() => (ObjectRef::to(own), MARK),
        _ if machine.metadata.annotations.paused.is_some() => (ObjectRef::to(machine), MARK),
        _ => return None,
    };
    let step = Step::new("Ask whoever paused it, and then unpause it.")
        .risk(Risk::Destructive)
        .note("clusterctl move pauses a Cluster. Never unpause it in both management clusters.")
        .note("Each Machine that waits is then provisioned or deleted, which overwrites or erases the disks of its host.");
    let message = format!("{object} is paused, so Cluster API does nothing about it.");
    Some(Cause::new(Code::MachinePaused, STAGE, object, message).fact(fact).step(step))
}

fn cluster_not_ready(
    cx: &MachineContext,
    machine: &Machine,
    cluster: &Lookup<Cluster>,
) -> Option<Cause> {
    let object = beside(cx, "Cluster", &machine.spec.cluster_name);
    let cause = |message| Cause::new(Code::ClusterNotReady, STAGE, object.clone(), message);
    let cause = match cluster {
        Lookup::Missing => cause(format!("{object} does not exist, so its Machines get no host."))
            .since(machine.metadata.created)
            .step(releasing("Create it, or correct spec.clusterName.")),
        Lookup::Found(cluster) if !cluster.has_infrastructure() => cause(format!(
            "The infrastructure of {object} is not ready, so its Machines get no host."
        ))
        .facts(unmet(&object, &cluster.status.conditions, &["InfrastructureReady"]))
        .since(cluster.metadata.created)
        .step(releasing("Check that its Metal3Cluster exists and has a controlPlaneEndpoint.")),
        _ => return None,
    };
    Some(cx.wait(cause, PATIENCE))
}

fn bootstrap(cx: &MachineContext, machine: &Machine, cluster: Option<&Cluster>) -> Option<Cause> {
    let bootstrap = &machine.spec.bootstrap;
    if !bootstrap.data_secret_name.is_empty() {
        return None;
    }
    // The first Machine of the control plane gets its data at once, and all others once that is up.
    let namespace = &machine.metadata.namespace;
    let mut others = cx.fleet.inputs.snapshot.in_namespace::<Machine>(namespace);
    let first = others.find(|it| {
        it.spec.cluster_name == machine.spec.cluster_name
            && it.is_of_control_plane()
            && !it.spec.bootstrap.data_secret_name.is_empty()
    });
    if let Some(cluster) = cluster
        .filter(|it| !it.has_control_plane() && (first.is_some() || !machine.is_of_control_plane()))
    {
        let object = ObjectRef::to(cluster);
        let message =
            format!("Machines get no bootstrap data until the control plane of {object} is up.");
        let look = first.map(|it| {
            cx.fleet.kubectl().plugin(
                "bmo-status",
                &[&format!("machine/{}", it.metadata.name)],
                namespace,
                &[],
            )
        });
        let step = look
            .into_iter()
            .fold(releasing("Get the first Machine of the control plane running."), Step::command);
        let cause = Cause::new(Code::BootstrapDataWaiting, STAGE, object, message)
            .since(machine.metadata.created)
            .step(step);
        return Some(cx.wait(cause, minutes(60)));
    }
    let config = beside(cx, &bootstrap.config_ref.kind, &bootstrap.config_ref.name);
    let step = match config.name.is_empty() {
        true => releasing("Set spec.bootstrap.configRef or spec.bootstrap.dataSecretName."),
        false => {
            releasing(format!("See what {config} waits for, and check that its controller runs."))
                .command(cx.fleet.kubectl().on("describe", &config, &[]))
        }
    };
    let cause = cx
        .cause(
            Code::BootstrapDataWaiting,
            STAGE,
            format!("{} has no bootstrap data, and gets no host until it has.", cx.object),
        )
        .fact("Its spec.bootstrap.dataSecretName is not set.")
        .facts(unmet(
            &cx.object,
            cx.machine.conditions,
            &["BootstrapReady", "BootstrapConfigReady"],
        ))
        .since(machine.metadata.created.max(cluster.and_then(Cluster::ready_since)));
    Some(cx.wait(cause.step(step), PATIENCE))
}

fn without_metal3_machine(cx: &MachineContext, machine: &Machine) -> Option<Cause> {
    let name = &machine.spec.infrastructure_ref.name;
    let is_missing = cx
        .fleet
        .needed::<Metal3Machine>(
            &cx.object.namespace,
            name,
            "Machines were not followed to their hosts",
        )
        .is_missing();
    let message = format!(
        "{}, which {} names, does not exist.",
        beside(cx, "Metal3Machine", name),
        cx.object
    );
    let step = releasing("Create it, or delete the Machine so that another takes its place.");
    is_missing.then(|| {
        cx.wait(
            cx.cause(Code::MachineStalled, STAGE, message)
                .since(machine.metadata.created)
                .step(step),
            PATIENCE,
        )
    })
}

/// The provider claims the data once it has a host, and gives the host its image once that is rendered.
fn data(cx: &MachineContext, own: &Metal3Machine, host: Option<&BareMetalHost>) -> Option<Cause> {
    const SO: &str = "the wait for a Machine's data was not checked";
    let (fleet, namespace) = (cx.fleet, &own.metadata.namespace);
    let template = own.spec.data_template.as_ref().filter(|it| !it.name.is_empty())?;
    let home = if template.namespace.is_empty() { namespace } else { &template.namespace };
    if fleet.needed::<Metal3DataTemplate>(home, &template.name, SO).is_missing() {
        let object = ObjectRef {
            namespace: home.clone(),
            ..beside(cx, "Metal3DataTemplate", &template.name)
        };
        let message =
            format!("{object} does not exist, so no metadata or network data is rendered.");
        let cause = Cause::new(Code::Metal3DataWaiting, STAGE, object, message)
            .fact(format!("{} names it in spec.dataTemplate.", ObjectRef::to(own)));
        return Some(cause.since(own.metadata.created).step(releasing("Create it.")));
    }
    host?;
    let claim = fleet.needed::<Metal3DataClaim>(namespace, &own.metadata.name, SO).found()?;
    let name = &claim.status.rendered_data.name;
    let rendered = if name.is_empty() {
        Lookup::Missing
    } else {
        fleet.needed::<Metal3Data>(namespace, name, SO)
    };
    let (object, error, step) = match rendered {
        Lookup::Found(data) if !data.status.ready => (
            ObjectRef::to(&**data),
            &data.status.error_message,
            "Check that each IP pool of its template exists and has an address left, and that the host has each interface that the template names.",
        ),
        Lookup::Missing => (
            ObjectRef::to(&**claim),
            &claim.status.error_message,
            "Read the log of the provider's controller, which creates a Metal3Data for each claim.",
        ),
        _ => return None,
    };
    let message = format!("{object} is not ready, so the host of {} gets no image.", cx.object);
    let cause = Cause::new(Code::Metal3DataWaiting, STAGE, object, message)
        .facts(
            (!error.is_empty())
                .then(|| Fact::from("Its status has the error").quoting(&sanitize(error))),
        )
        .since(claim.metadata.created)
        .step(releasing(step));
    Some(if error.is_empty() { cx.wait(cause, PATIENCE) } else { cause.severity(Severity::Error) })
}
