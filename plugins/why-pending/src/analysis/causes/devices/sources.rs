//! Where a pod's claims on devices are written.

use std::fmt;

use unstuck_core::Name;
use unstuck_core::snapshot::Snapshot;
use unstuck_scheduler::objects::{Pod, ResourceClaimSpec};
use unstuck_scheduler::plugins::dynamic_resources::device_claims;

use crate::kinds::{ResourceClaim, ResourceClaimTemplate};

pub enum Source {
    Claim(Name),
    Template(Name),
    /// A claim whose template has been replaced since.
    Outdated {
        claim: Name,
        template: Name,
    },
}

impl Source {
    pub const CANNOT_BE_EDITED: &str = "The spec of a claim or of its template cannot be edited, so create it anew, and then the pod.";

    /// `None` for the claim of an extended resource.
    pub fn of(claim: &Name, pod: &Pod, snapshot: &Snapshot) -> Option<Self> {
        let (reference, _) = device_claims(pod).find(|(reference, name)| {
            name.unwrap_or(&reference.resource_claim_template_name) == claim
        })?;
        let (claim, template) = (claim.clone(), reference.resource_claim_template_name.clone());
        let made = snapshot.get::<ResourceClaim>(pod.namespace(), &claim);
        let present = snapshot.get::<ResourceClaimTemplate>(pod.namespace(), &template);
        Some(match made.zip(present) {
            _ if template.is_empty() => Self::Claim(claim),
            Some((made, present)) if !made.spec.asks_the_same(&present.spec.spec) => {
                Self::Outdated { claim, template }
            }
            _ => Self::Template(template),
        })
    }

    /// What to do, if the fault may have been corrected already.
    pub fn renewal(&self) -> Option<String> {
        let Self::Outdated { template, .. } = self else { return None };
        Some(format!(
            "ResourceClaimTemplate {template} has changed since the pod's claim was made. Delete the pod, so that the next one gets a new claim."
        ))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Claim(claim) | Self::Outdated { claim, .. } => write!(f, "ResourceClaim {claim}"),
            Self::Template(template) => write!(f, "ResourceClaimTemplate {template}"),
        }
    }
}

/// The spec of each claim of the pod, or of its template if it is yet to be made.
pub fn specs<'s>(pod: &Pod, snapshot: &'s Snapshot) -> impl Iterator<Item = &'s ResourceClaimSpec> {
    device_claims(pod).filter_map(|(reference, name)| match name {
        Some(name) => Some(&snapshot.get::<ResourceClaim>(pod.namespace(), name)?.spec),
        None => {
            let template = &reference.resource_claim_template_name;
            Some(&snapshot.get::<ResourceClaimTemplate>(pod.namespace(), template)?.spec.spec)
        }
    })
}
