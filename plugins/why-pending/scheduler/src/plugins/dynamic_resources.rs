//! DynamicResources, as far as counting decides it.
//!
//! Allocation is a search with CEL selectors, which is not modelled. A node is refused only if it
//! has too few free devices whatever those selectors say, so a pass proves nothing.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use serde_json::Value;
use unstuck_core::Name;
use unstuck_core::objects::Object;
use unstuck_core::snapshot::Snapshot;

use super::{Cluster, PreFilterResult, Reason, filter_if};
use crate::NodeInfo;
use crate::objects::{ClaimReference, DeviceClass, Pod, ResourceClaim, ResourceSlice};

pub(super) fn pre_filter<'a>(pod: &'a Pod, cluster: &'a Cluster<'a>) -> PreFilterResult<'a> {
    let snapshot = cluster.snapshot;
    let claims = device_claims(pod)
        .into_iter()
        .filter_map(|(_, name)| snapshot.get::<ResourceClaim>(pod.namespace(), &name?));
    let requests = claims
        .unique_by(|claim| &claim.metadata.name)
        .flat_map(|claim| claim.open_requests())
        .collect_vec();
    for request in &requests {
        for choice in request.exactly.iter().chain(&request.first_available) {
            let class = choice.device_class_name.clone();
            if !class.is_empty()
                && snapshot.covers(DeviceClass::KIND, None)
                && snapshot.named::<DeviceClass>(&class).is_none()
            {
                let path = [&request.name, &choice.name]
                    .into_iter()
                    .filter(|part| !part.is_empty())
                    .join("/");
                return Err(Reason::DeviceClassMissing { request: path.into(), class });
            }
        }
    }
    let exclusive = requests
        .iter()
        .filter_map(|request| request.exactly.as_ref())
        .filter(|choice| !choice.admin_access);
    let wanted = exclusive
        .into_grouping_map_by(|choice| &choice.device_class_name)
        .fold(0, |sum, _, choice| sum + choice.count.unwrap_or(1));
    let wanted = wanted.into_iter().sorted().collect_vec();
    if wanted.is_empty() || !snapshot.covers(ResourceSlice::KIND, None) {
        return Ok(None);
    }
    let taken = allocated(snapshot);
    let slices = snapshot.all::<ResourceSlice>().map(AsRef::as_ref);
    let by_node = slices.into_group_map_by(|slice: &&ResourceSlice| slice.spec.node_name.as_str());
    filter_if(true, move |node| {
        wanted.iter().find_map(|&(class, needed)| {
            let driver = snapshot.named::<DeviceClass>(class).and_then(|class| class.driver());
            let slices = slices_on(node.info, &by_node)
                .filter(|slice| driver.is_none_or(|driver| slice.spec.driver == driver));
            let mut published = 0;
            let mut free = 0_usize;
            for (spec, device) in slices
                .flat_map(|slice| slice.spec.devices.iter().map(|device| (&slice.spec, device)))
            {
                let is_taken = taken.contains(&(&spec.driver, &spec.pool.name, &device.name));
                published += 1;
                free = if device.allow_multiple_allocations.is_some() {
                    usize::MAX
                } else {
                    free.saturating_add(usize::from(!is_taken))
                };
            }
            (free < needed).then(|| Reason::Devices {
                class: class.clone(),
                driver: driver.map(Name::from),
                needed,
                free,
                published,
            })
        })
    })
}

/// Each of a pod's device claims, with the name of its ResourceClaim once it has one.
pub fn device_claims(pod: &Pod) -> Vec<(&ClaimReference, Option<Name>)> {
    let claims = &pod.spec.resource_claims;
    let whole: Value = if claims.is_empty() {
        Value::Null
    } else {
        pod.whole().and_then(Result::ok).unwrap_or_default()
    };
    let named = claims.iter().filter_map(|claim| {
        if !claim.resource_claim_name.is_empty() {
            return Some((claim, Some(claim.resource_claim_name.clone())));
        }
        let mut made = whole["status"]["resourceClaimStatuses"].as_array().into_iter().flatten();
        match made.find(|status| status["name"] == claim.name.as_str()) {
            // A status without a name says that no claim is needed.
            Some(status) => Some((claim, Some(status["resourceClaimName"].as_str()?.into()))),
            None => Some((claim, None)),
        }
    });
    named.collect()
}

fn slices_on<'a>(
    node: &'a NodeInfo,
    by_node: &'a HashMap<&str, Vec<&ResourceSlice>>,
) -> impl Iterator<Item = &'a ResourceSlice> {
    let slices = ["", node.name()].into_iter().filter_map(|name| by_node.get(name)).flatten();
    slices.copied().filter(|ResourceSlice { spec, .. }| {
        spec.node_selector
            .as_ref()
            .is_none_or(|selector| selector.matches(Some(node.name()), node.labels()))
    })
}

fn allocated(snapshot: &Snapshot) -> HashSet<(&Name, &Name, &Name)> {
    let allocations =
        snapshot.all::<ResourceClaim>().filter_map(|claim| claim.status.allocation.as_ref());
    let results = allocations
        .flat_map(|allocation| &allocation.devices.results)
        .filter(|result| !result.admin_access);
    results.map(|result| (&result.driver, &result.pool, &result.device)).collect()
}
