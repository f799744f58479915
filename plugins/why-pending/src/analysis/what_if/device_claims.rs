//! The ResourceClaims and templates among manifests that the API server would refuse.

use itertools::Itertools;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Severity;
use unstuck_core::snapshot::{Request, Snapshot};
use unstuck_scheduler::objects::ResourceClaimSpec;

use crate::analysis::simulation::quota;
use crate::analysis::{Context, FindingBuilder};
use crate::kinds::{ResourceClaim, ResourceClaimTemplate, ResourceQuota};
use crate::report::Code;

pub fn request_inputs(manifests: &Snapshot, context: &Context) {
    for claim in manifests.all::<ResourceClaim>() {
        let namespace = Some(&claim.metadata.namespace);
        context.inputs.request(&Request::list::<ResourceClaim>(namespace));
        context.inputs.request(&Request::list::<ResourceQuota>(namespace));
    }
    for template in manifests.all::<ResourceClaimTemplate>() {
        context
            .inputs
            .request(&Request::list::<ResourceClaimTemplate>(Some(&template.metadata.namespace)));
    }
}

pub fn refused(manifests: &Snapshot, live: &Snapshot, context: &Context) -> Vec<FindingBuilder> {
    let refusal = |object: ObjectRef, code, why: &str| {
        let message = format!("{object} would be refused: {why}.");
        FindingBuilder::new(object, code, Severity::Error, message)
    };
    let edited = |object, old: &ResourceClaimSpec, new| {
        let why = "its spec cannot be changed, so give it a new name or delete it first";
        // A snapshot of an earlier release has no requests.
        (!old.devices.requests.is_empty() && !old.asks_the_same(new))
            .then(|| refusal(object, Code::AdmissionDenied, why))
    };
    let templates = manifests.all::<ResourceClaimTemplate>().filter_map(|new| {
        let old = live.get::<ResourceClaimTemplate>(&new.metadata.namespace, &new.metadata.name)?;
        edited(ObjectRef::to(new.as_ref()), &old.spec.spec, &new.spec.spec)
    });
    let mut created = Vec::<&ResourceClaim>::new();
    let claims = manifests.all::<ResourceClaim>().filter_map(|new| {
        let (object, namespace) = (ObjectRef::to(new.as_ref()), &new.metadata.namespace);
        if let Some(old) = live.get::<ResourceClaim>(namespace, &new.metadata.name) {
            return edited(object, &old.spec, &new.spec);
        }
        created.push(new);
        let own = created.iter().filter(|it| it.metadata.namespace == *namespace);
        let denial = quota::check_device_claims(
            &own.map(|it| &it.spec).collect_vec(),
            namespace,
            live,
            context,
        )
        .err()?;
        created.pop();
        Some(refusal(object, denial.code, &denial.why))
    });
    templates.chain(claims).collect()
}
