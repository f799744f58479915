//! Why a BMCEventSubscription is not created, or not deleted.

use unstuck_core::inputs::Lookup;
use unstuck_core::name;
use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::report::Risk;

use super::actions;
use super::cause::{Cause, Causes, Stage, Step};
use super::installation::{ObservedInstallation, logged};
use crate::fleet::{Fleet, minutes};
use crate::kinds::subscription::{BmcEventSubscription, SUBSCRIPTION_FINALIZER};
use crate::log::{Subject, Trace};
use crate::report::Code;
use crate::sanitize::sanitize;
use crate::secrets;

pub fn subject_of(subscription: &BmcEventSubscription) -> Subject {
    let (namespace, name) = subscription.key();
    Subject { is_subscription: true, namespace: namespace.clone(), name: name.clone() }
}

/// `is_held` says whether a cause of the operator, of Ironic or of its host already holds it up.
pub fn examine(
    fleet: &Fleet,
    installation: &ObservedInstallation,
    subscription: &BmcEventSubscription,
    is_held: bool,
) -> Causes {
    let metadata = &subscription.metadata;
    let object = ObjectRef::to(subscription);
    let mut causes = Causes::default();
    match fleet.host(&metadata.namespace, &subscription.spec.host_name) {
        Lookup::Missing => causes.add(host_missing(fleet, subscription)),
        Lookup::Unknown => fleet.inputs.cannot_check(
            format!("the host of {object}"),
            "the hosts of its namespace could not be listed",
        ),
        Lookup::Found(_) => {}
    }
    if !subscription.is_working() {
        causes.0.extend(if metadata.is_terminating() {
            None
        } else {
            headers(fleet, subscription)
        });
        if causes.0.is_empty() {
            causes.0.extend(never_created(fleet, subscription));
        }
        if causes.0.is_empty() {
            causes.0.extend(failure(fleet, installation, subscription, is_held));
        }
    }
    causes.0.iter_mut().for_each(|cause| cause.holds = vec![object.clone()]);
    causes
}

fn host_missing(fleet: &Fleet, subscription: &BmcEventSubscription) -> Cause {
    let metadata = &subscription.metadata;
    let object = ObjectRef::to(subscription);
    let host = format!("{}/{}", metadata.namespace, subscription.spec.host_name);
    let cause = |message| {
        Cause::new(Code::SubscriptionHostMissing, Stage::BmcDetails, object.clone(), message).fact(
            format!(
                "Its spec.hostName is {:?}, and there is no BareMetalHost {host}.",
                subscription.spec.host_name
            ),
        )
    };
    let release = actions::remove_finalizer(
        fleet.kubectl(),
        BmcEventSubscription::KIND,
        metadata,
        SUBSCRIPTION_FINALIZER,
    );
    match release {
Some(action) if metadata.is_terminating() => cause(format!("{object} cannot be deleted: its host is gone, so the operator never removes its finalizer."))
            .since(metadata.deletion)
            .step(Step::new(format!("Remove the finalizer {SUBSCRIPTION_FINALIZER}.")).risk(Risk::Safe).with_action(action).note("The BMC may keep sending events to the subscription's destination.")),
_ => cause(format!("{object} is for the host {host}, which does not exist."))
            .since(if subscription.status.id.is_empty() { metadata.created } else { None })
            .step(Step::new("Create the host, or delete the subscription and create it with the right spec.hostName, which cannot be edited.").risk(Risk::Safe)),
    }
}

/// The operator asks Ironic to delete it by its ID, and Ironic refuses an empty one.
fn never_created(fleet: &Fleet, subscription: &BmcEventSubscription) -> Option<Cause> {
    let metadata = &subscription.metadata;
    if !metadata.is_terminating() || !subscription.status.id.is_empty() {
        return None;
    }
    let object = ObjectRef::to(subscription);
    let action = actions::remove_finalizer(
        fleet.kubectl(),
        BmcEventSubscription::KIND,
        metadata,
        SUBSCRIPTION_FINALIZER,
    )?;
    let message = format!(
        "{object} cannot be deleted: it was never created on the BMC, so the operator's request to remove it always fails."
    );
    let step = Step::new(format!("Remove the finalizer {SUBSCRIPTION_FINALIZER}."))
        .risk(Risk::Safe)
        .with_action(action);
    let cause = Cause::new(Code::SubscriptionFailed, Stage::Provisioning, object, message);
    Some(cause.fact("It has no status.subscriptionID.").since(metadata.deletion).step(step))
}

fn refused_by_webhook(subscription: &BmcEventSubscription, trace: &Trace) -> Cause {
    let object = ObjectRef::to(subscription);
    let message = format!(
        "The operator's own webhook refuses its update of {object}, so the BMC is never asked."
    );
    let step = match subscription.spec.http_headers_ref {
        Some(_) => Step::new(format!(
            "Create it again without spec.httpHeadersRef, which the webhook takes for a change of the spec. To keep that, create it with the finalizer {SUBSCRIPTION_FINALIZER} already set."
        )),
        None => Step::new("Correct what the webhook names, and create the subscription again."),
    };
    Cause::new(Code::SubscriptionFailed, Stage::Admission, object, message)
        .fact(logged(trace))
        .step(step.risk(Risk::Review))
}

fn headers(fleet: &Fleet, subscription: &BmcEventSubscription) -> Option<Cause> {
    let object = ObjectRef::to(subscription);
    let reference = subscription.spec.http_headers_ref.as_ref()?;
    let namespace =
        if reference.namespace.is_empty() { &object.namespace } else { &reference.namespace };
    let secret = ObjectRef {
        kind: "Secret".into(),
        namespace: namespace.clone(),
        name: reference.name.clone(),
    };
    // One in another namespace is left to the operator's own error, since releases differ on it.
    let is_missing = *namespace == object.namespace
        && (!name::is_valid(&secret.name)
            || secrets::find(fleet.inputs, namespace, &secret.name, false).is_missing());
    is_missing.then(|| {
        Cause::new(
            Code::SubscriptionSecretMissing,
            Stage::Registration,
            secret.clone(),
            format!("{secret}, which has a subscription's HTTP headers, does not exist."),
        )
        .fact(format!("{object} names it in spec.httpHeadersRef."))
        .since(subscription.metadata.created)
        .step(Step::new(format!("Create {secret}.")).risk(Risk::Safe))
    })
}

fn failure(
    fleet: &Fleet,
    installation: &ObservedInstallation,
    subscription: &BmcEventSubscription,
    is_held: bool,
) -> Option<Cause> {
    let metadata = &subscription.metadata;
    let object = ObjectRef::to(subscription);
    let error = &subscription.status.error;
    let (verb, since) = if metadata.is_terminating() {
        ("delete", metadata.deletion)
    } else {
        ("create", metadata.created)
    };
    let traces =
        Vec::from_iter(installation.traces(&subject_of(subscription)).iter().filter(|trace| {
            installation.is_current(trace) && Some(trace.last) >= metadata.deletion
        }));
    // The error is never cleared, so one about a missing host or the other verb is an old one.
    let has_failed = error.contains(&format!("failed to {verb}"))
        || (verb == "create" && error.contains("HTTP headers"));
    let cause = if let Some(trace) = traces.iter().find(|it| it.text.contains("admission webhook"))
    {
        refused_by_webhook(subscription, trace)
    } else if has_failed || !traces.is_empty() {
        let placeholder = traces.is_empty().then(|| {
            "Only the operator's log has the reason, and it was not seen there.".to_owned()
        });
        Cause::new(Code::SubscriptionFailed, Stage::Provisioning, object.clone(), format!("The operator fails to {verb} {object} on the BMC."))
            .facts(has_failed.then(|| format!("Its status.error is: {}", sanitize(error))))
            .facts(traces.into_iter().map(logged))
            .facts(placeholder)
            .step(Step::new("Check that the host is registered, that its BMC speaks Redfish with events, and that it accepts the destination.").risk(Risk::Safe))
    } else if !is_held && fleet.has_lasted(since, minutes(15)) {
        Cause::new(
            Code::SubscriptionStalled,
            Stage::Consequence,
            object.clone(),
            format!("The operator has yet to {verb} {object}, and no cause was found."),
        )
        .fact(if verb == "create" {
            "It has no status.subscriptionID.".to_owned()
        } else {
            format!("It still has the finalizers {}.", metadata.finalizers.join(", "))
        })
        .step(Step::new("Look for its name in the operator's log.").risk(Risk::Safe))
    } else {
        return None;
    };
    Some(cause.since(since))
}
