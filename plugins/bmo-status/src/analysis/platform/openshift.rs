//! On OpenShift, the cluster-baremetal-operator generates the operator and Ironic from a Provisioning.

use unstuck_core::Name;
use unstuck_core::inputs::Lookup;
use unstuck_core::objects::{Condition, Object, ObjectRef};
use unstuck_core::snapshot::Request;

use super::PlatformContext;
use crate::analysis::cause::{Cause, Fact, Installed, Stage, Step};
use crate::discovery::Installation;
use crate::fleet::Fleet;
use crate::kinds::openshift::{ClusterOperator, Provisioning};
use crate::report::{Check, Code, Outcome};
use crate::sanitize::sanitize;

const PROVISIONING: Name = Name::new_static("provisioning-configuration");
const CLUSTER_OPERATOR: Name = Name::new_static("baremetal");
const GENERATOR: &str = "cluster-baremetal-operator";

pub(super) fn is_generated(found: &Installation) -> bool {
    let metadata = &found.operator.workload.metadata;
    metadata.name == "metal3-baremetal-operator"
        || metadata.controller().is_some_and(|it| it.kind == "Provisioning")
}

fn read<'a, T: Object>(fleet: &Fleet<'a>, name: &Name, is_expected: bool) -> Lookup<'a, T> {
    let (inputs, request) = (fleet.inputs, Request::named::<T>(None, name));
    if is_expected {
        inputs.require_if_live(&request, "what OpenShift installs Metal3 from was not checked");
    }
    Lookup::new(inputs.snapshot.named(name), inputs.is_available(&request))
}

pub(super) fn examine(platform: &mut PlatformContext) -> Option<Check> {
    let (fleet, found) = (platform.fleet, platform.installation.found);
    if found.is_some_and(|found| !is_generated(found)) {
        return None;
    }
    let status = read::<ClusterOperator>(fleet, &CLUSTER_OPERATOR, found.is_some()).found();
    if found.is_none() && status.is_none() {
        return None;
    }
    let provisioning = read::<Provisioning>(fleet, &PROVISIONING, true);
    let object =
        ObjectRef { kind: "Provisioning".into(), namespace: Name::default(), name: PROVISIONING };
    for cause in &mut platform.causes.0 {
        if cause.code == Code::OperatorDown && found.is_none() {
            cause.steps = vec![match provisioning.is_missing() {
                true => Step::new(format!(
                    "Create {object}, from which OpenShift generates the operator and Ironic."
                )),
                false => generator(
                    fleet,
                    format!(
                        "See why the {GENERATOR} has not generated the operator from {object}."
                    ),
                ),
            }];
        }
    }
    let is_down = platform.causes.first_error().is_some();
    platform.causes.0.extend(status.and_then(|it| degraded(fleet, it, &object, is_down)));
    let (result, detail) = match provisioning {
        _ if platform.causes.has(Code::ClusterOperatorDegraded) => {
            (Outcome::Failed, Code::ClusterOperatorDegraded.to_string())
        }
        Lookup::Found(it) if it.spec.provisioning_network.is_empty() => {
            (Outcome::Ok, PROVISIONING.into())
        }
        Lookup::Found(it) => {
            (Outcome::Ok, format!("the provisioning network is {}", it.spec.provisioning_network))
        }
        Lookup::Missing if found.is_none() => (Outcome::Failed, "there is none".into()),
        _ => return None,
    };
    Some(Check { name: "Provisioning", result, detail })
}

fn degraded(
    fleet: &Fleet,
    operator: &ClusterOperator,
    provisioning: &ObjectRef,
    is_down: bool,
) -> Option<Cause> {
    let signs = [
        ("Disabled", "True", "disabled"),
        ("Degraded", "True", "degraded"),
        ("Available", "False", "not available"),
    ];
    let conditions = &operator.status.conditions;
    let (condition, word) = signs.into_iter().find_map(|(kind, status, word)| {
        Some((Condition::find(conditions, kind).filter(|it| it.status == status)?, word))
    })?;
    let object = ObjectRef::to(operator);
    let step = match &*condition.reason {
        "InvalidConfiguration" => Step::new(format!("Correct what that names in {provisioning}."))
            .command(fleet.kubectl().on("edit", provisioning, &[])),
        _ => generator(fleet, format!("Read the log of the {GENERATOR}.")),
    };
    let fact = format!(
        "Its {} condition is {} ({})",
        condition.r#type, condition.status, condition.reason
    );
    let cause = Cause::new(
        Code::ClusterOperatorDegraded,
        if is_down { Stage::Operator } else { Stage::Consequence },
        object.clone(),
        format!("{object} is {word}, so the operator and Ironic may not follow {provisioning}."),
    )
    .fact(Fact::from(fact).quoting(&sanitize(&condition.message)))
    .since(condition.last_transition_time);
    Some(cause.error_if(is_down).step(step))
}

fn generator(fleet: &Fleet, summary: String) -> Step {
    let deployment = ObjectRef {
        kind: "Deployment".into(),
        namespace: "openshift-machine-api".into(),
        name: GENERATOR.into(),
    };
    Step::new(summary).command(fleet.kubectl().on(
        "logs",
        &deployment,
        &["-c", GENERATOR, "--tail=100"],
    ))
}

/// Replaces each step that would edit what is generated, since the edit would be undone.
pub fn redirect(fleet: &Fleet, found: Option<&Installation>, causes: &mut [Cause]) {
    if !found.is_some_and(is_generated) {
        return;
    }
    let object =
        ObjectRef { kind: "Provisioning".into(), namespace: Name::default(), name: PROVISIONING };
    let watches_all = fleet
        .inputs
        .snapshot
        .named::<Provisioning>(&PROVISIONING)
        .is_some_and(|it| it.spec.watch_all_namespaces);
    for step in causes.iter_mut().flat_map(|cause| &mut cause.steps) {
        let Step { summary, commands, .. } = match step.edits {
            None => continue,
            Some(Installed::WatchedNamespaces) if !watches_all => Step::new(format!("Set spec.watchAllNamespaces in {object}, which generates the operator's Deployment, or move the hosts."))
                .command(fleet.kubectl().on("patch", &object, &["--type=merge", "-p", r#"{"spec":{"watchAllNamespaces":true}}"#])),
            Some(Installed::ProvisioningLimit) => Step::new(format!("Unblock the hosts that hold the slots, or wait for them. {object} generates the operator's Deployment, and has no setting for the limit.")),
            Some(Installed::ProvisioningAddress) => Step::new(format!("Correct spec.provisioningIP or spec.provisioningInterface in {object}, which generates Ironic's Deployment."))
                .command(fleet.kubectl().on("edit", &object, &[])),
            Some(_) => generator(fleet, format!("Check {object}, and that the {GENERATOR} runs. It generates this from that Provisioning, and undoes any edit.")),
        };
        (step.summary, step.commands) = (summary, commands);
    }
}
