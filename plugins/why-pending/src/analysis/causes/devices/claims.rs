//! A pod whose ResourceClaim cannot be made, or whose devices are not ready yet.

use itertools::Itertools;
use unstuck_core::words;
use unstuck_scheduler::Cluster;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::plugins::dynamic_resources::device_claims;

use crate::analysis::simulation::quota;
use crate::analysis::{Context, events};
use crate::kinds::{ResourceClaim, ResourceClaimTemplate};
use crate::report::{Code, Diagnosis, Verdict};

/// Until its claims exist, a pod stays out of the scheduler's queue and gets no message.
pub fn unusable_claim(pod: &Pod, context: &Context) -> Option<Diagnosis> {
    let (reference, _) = device_claims(pod).find(|(_, name)| name.is_none())?;
    let template = &reference.resource_claim_template_name;
    let spec = &context.snapshot.get::<ResourceClaimTemplate>(pod.namespace(), template)?.spec.spec;
    let exists =
        context.snapshot.get::<Pod>(pod.namespace(), pod.name()).is_some_and(|it| !it.is_bound());
    let by_quota = exists.then(|| {
        quota::check_device_claims(&[spec], pod.namespace(), context.snapshot, context).err()
    });
    let why = by_quota.flatten().map(|denial| denial.why).or_else(|| {
        let events = events::about_pod(pod, context);
        let failure = events.iter().find(|event| event.reason == "FailedResourceClaimCreation")?;
        Some(failure.message.quote().to_string())
    })?;
    Some(Diagnosis {
        verdict: Verdict::Unschedulable,
        code: Code::DeviceClaimMissing,
        cause: format!(
            "is unschedulable: no ResourceClaim could be made from the template {template}: {why}"
        ),
        stuck: true,
        ..Diagnosis::default()
    })
}

/// For a pod that fits. The scheduler binds it only once the driver reports its devices as ready.
pub fn awaiting_binding(pod: &Pod, fits: Diagnosis, cluster: &Cluster) -> Diagnosis {
    let claims = device_claims(pod)
        .filter_map(|(_, name)| cluster.snapshot.get::<ResourceClaim>(pod.namespace(), name?));
    let mut devices =
        claims.flat_map(|claim| claim.results().iter().map(move |device| (claim, device)));
    let unmet = devices.find_map(|(claim, device)| {
        let conditions =
            device.binding_conditions.iter().filter(|it| !claim.is_true(device, it)).collect_vec();
        (!conditions.is_empty()).then_some((claim, device, conditions))
    });
    let Some((claim, device, conditions)) =
        unmet.filter(|_| cluster.features.dra_device_binding_conditions)
    else {
        return fits;
    };
    let cause = format!(
        "has its devices, and waits for driver {} to report the binding {} {} of device {}",
        device.driver,
        words::pluralize(conditions.len(), "condition", "conditions"),
        words::and(conditions),
        device.device
    );
    let fact = format!(
        "The driver writes that into the status of ResourceClaim {}. After 10 minutes the scheduler gives the devices back, and tries again.",
        claim.metadata.name
    );
    Diagnosis { code: Code::AwaitingDevice, cause, facts: vec![fact], ..fits }
}
