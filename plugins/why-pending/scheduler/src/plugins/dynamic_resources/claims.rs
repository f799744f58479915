//! The claims that a pod needs: those that it names, and the one for its extended resources.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Object;

use crate::devices::{Choice, Holding, Wanted};
use crate::objects::{
    ClaimReference, DeviceChoice, DeviceClass, Pod, ResourceClaim, ResourceClaimSpec,
    ResourceClaimTemplate,
};
use crate::{Cluster, DeviceClaimFault, Features, NodeInfo, Reason, Resources};

/// How many consumers a claim can be reserved for.
const RESERVATIONS: usize = 256;
/// How long the scheduler waits for a device's binding conditions.
const BINDING_TIMEOUT_SECONDS: u64 = 600;
/// What the scheduler calls the claim for extended resources until it has created it.
const EXTENDED: &str = "<extended-resources>";

pub(super) struct Claim<'a> {
    pub wanted: Arc<Wanted>,
    pub holding: Option<&'a Arc<Holding>>,
    /// Whether its devices have failed their binding conditions, so that it serves on no node.
    pub has_failed: bool,
}

pub(super) struct Claims<'a> {
    pub named: Vec<Claim<'a>>,
    /// Each extended resource of the pod that a class serves, as a request.
    extended: Vec<(Name, Arc<Choice>)>,
    namespace: &'a Name,
}

/// Each of a pod's device claims, with the name of its ResourceClaim once it has one.
pub fn device_claims(pod: &Pod) -> impl Iterator<Item = (&ClaimReference, Option<&Name>)> {
    pod.spec.resource_claims.iter().filter_map(|claim| {
        if !claim.resource_claim_name.is_empty() {
            return Some((claim, Some(&claim.resource_claim_name)));
        }
        match pod.claim_statuses.iter().find(|status| status.name == claim.name) {
            // A status without a name says that no claim is needed.
            Some(status) => Some((claim, Some(status.resource_claim_name.as_ref()?))),
            None => Some((claim, None)),
        }
    })
}

/// The class that serves an extended resource on the nodes that have none of it.
pub fn serving_class<'s>(resource: &str, cluster: &Cluster<'s>) -> Option<&'s Arc<DeviceClass>> {
    let features = cluster.features;
    let is_on = features.dra_extended_resource && features.dynamic_resource_allocation;
    DeviceClass::serving(resource, cluster.snapshot).filter(|_| is_on)
}

/// Whether the node offers none of an extended resource, so that a class may serve it there.
pub fn is_left_to_class(resource: &str, node: &NodeInfo, features: Features) -> bool {
    node.allocatable.get(resource) == 0
        && (features.serves_zero_allocatable || !node.allocatable.lists(resource))
}

/// Whether devices can be allocated for the pod, on some nodes or on all.
pub fn uses_devices(pod: &Pod, cluster: &Cluster) -> bool {
    let requests = || pod.spec.all_containers().flat_map(|it| it.resources.requests.iter());
    cluster.features.dynamic_resource_allocation
        && (device_claims(pod).next().is_some()
            || requests()
                .any(|(name, amount)| amount.units() > 0 && serving_class(name, cluster).is_some()))
}

impl<'a> Claims<'a> {
    /// `None` if the pod needs no device, or the snapshot lacks what it would take to tell.
    pub fn of(pod: &'a Pod, cluster: &'a Cluster<'a>) -> Result<Option<Self>, Reason> {
        if !uses_devices(pod, cluster) {
            return Ok(None);
        }
        let mut named = Vec::<Claim>::new();
        for (reference, name) in device_claims(pod) {
            let Some(claim) = Claim::new(reference, name, pod, cluster)? else { return Ok(None) };
            if !named.iter().any(|it| it.wanted.exists && Some(&it.wanted.name) == name) {
                named.push(claim);
            }
        }
        let requests = Resources::requested_by(&pod.spec, cluster.features);
        let extended = requests.iter().filter_map(|(resource, count)| {
            let class = serving_class(resource, cluster)?;
            let device_class_name = class.metadata.name.clone();
            let spec = DeviceChoice {
                device_class_name,
                count: count.try_into().ok(),
                ..Default::default()
            };
            Some((
                resource.clone(),
                Arc::new(Choice::new(resource, spec, class, cluster.inventory())),
            ))
        });
        Ok(Some(Self { named, extended: extended.collect(), namespace: pod.namespace() }))
    }

    /// The claim for the extended resources that a node does not offer itself.
    pub fn extended_on(&self, node: &NodeInfo, features: Features) -> Option<Arc<Wanted>> {
        let lacking =
            self.extended.iter().filter(|(resource, _)| is_left_to_class(resource, node, features));
        let requests = lacking.map(|(_, choice)| vec![choice.clone()]).collect_vec();
        (!requests.is_empty()).then(|| {
            let (namespace, name) = (self.namespace.clone(), Name::new_static(EXTENDED));
            Arc::new(Wanted { namespace, name, exists: false, requests, constraints: Vec::new() })
        })
    }

    pub fn may_fail(&self) -> bool {
        self.named.iter().any(|claim| claim.holding.is_none() && claim.wanted.may_fail())
            || self.extended.iter().any(|(_, choice)| choice.may_fail())
    }
}

impl<'a> Claim<'a> {
    fn new(
        reference: &ClaimReference,
        name: Option<&Name>,
        pod: &Pod,
        cluster: &'a Cluster<'a>,
    ) -> Result<Option<Self>, Reason> {
        let (snapshot, namespace) = (cluster.snapshot, pod.namespace());
        let template = &reference.resource_claim_template_name;
        let refuse = |fault| Reason::DeviceClaim { claim: name.unwrap_or(template).clone(), fault };
        let existing = name.and_then(|name| snapshot.get::<ResourceClaim>(namespace, name));
        let spec: &ResourceClaimSpec = match (existing, name) {
            (Some(claim), _) if claim.metadata.is_terminating() => {
                return Err(refuse(DeviceClaimFault::Deleting));
            }
            (Some(claim), _) => &claim.spec,
            (None, Some(_)) if snapshot.covers(ResourceClaim::KIND, Some(namespace)) => {
                return Err(refuse(DeviceClaimFault::Missing));
            }
            (None, Some(_)) => return Ok(None),
            (None, None) => match snapshot.get::<ResourceClaimTemplate>(namespace, template) {
                Some(template) => &template.spec.spec,
                None if snapshot.covers(ResourceClaimTemplate::KIND, Some(namespace)) => {
                    return Err(refuse(DeviceClaimFault::TemplateMissing));
                }
                None => return Ok(None),
            },
        };

        let holding = name.and_then(|name| cluster.allocations().get(namespace, name));
        if holding.is_some_and(|it| it.consumers_beside(pod) >= RESERVATIONS) {
            return Err(refuse(DeviceClaimFault::FullyReserved));
        }
        let class = |name: &Name| snapshot.named::<DeviceClass>(name);
        let requests = match Wanted::prepare(&spec.devices.requests, class, cluster.inventory()) {
            Ok(requests) => requests,
            Err(_) if holding.is_some() => Vec::new(),
            Err(_) if !snapshot.covers(DeviceClass::KIND, None) => return Ok(None),
            Err((request, class)) => return Err(Reason::DeviceClassMissing { request, class }),
        };
        let wanted = Wanted {
            namespace: namespace.clone(),
            name: name.unwrap_or(template).clone(),
            exists: existing.is_some(),
            requests,
            constraints: spec.devices.constraints.clone(),
        };
        let has_failed = holding.and(existing).is_some_and(|it| binding_has_failed(it, cluster));
        Ok(Some(Self { wanted: Arc::new(wanted), holding, has_failed }))
    }
}

fn binding_has_failed(claim: &ResourceClaim, cluster: &Cluster) -> bool {
    let since = claim.status.allocation.as_ref().and_then(|it| it.allocation_timestamp);
    let age = cluster.snapshot.clock.zip(since).map(|(clock, since)| clock.since(since));
    let is_overdue = age.is_some_and(|age| age.as_secs() > BINDING_TIMEOUT_SECONDS);
    cluster.features.dra_device_binding_conditions
        && claim.results().iter().any(|device| {
            device.binding_failure_conditions.iter().any(|it| claim.is_true(device, it))
                || (is_overdue
                    && !device.binding_conditions.iter().all(|it| claim.is_true(device, it)))
        })
}
