//! What lies behind "cannot allocate all claims" on the nearest nodes.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::words;
use unstuck_scheduler::devices::{Obstacle, Shortage, Standing};
use unstuck_scheduler::objects::ResourceSlice;
use unstuck_scheduler::plugins::dynamic_resources::examine;
use unstuck_scheduler::{Reason, SchedulingCycle};

use super::selectors;
use super::sources::Source;
use crate::analysis::causes::Cause;
use crate::analysis::node_fit::ranking::Ranking;
use crate::report::Code;

/// How many holders are named.
const HOLDERS: usize = 3;

/// That of the nearest node, if devices are what keeps the pod off it.
pub(super) fn nearest_shortage<'r>(ranking: &'r Ranking) -> Option<&'r Shortage> {
    ranking.deciding().find_map(|(_, reason)| match reason {
        Reason::Devices(shortage) => Some(shortage.as_ref()),
        _ => None,
    })
}

/// A driver that publishes nothing, or a selector that no device passes.
pub fn behind_shortage(ranking: &Ranking, cycle: &SchedulingCycle) -> Option<Cause> {
    let Shortage { claim, choice, obstacle, .. } = nearest_shortage(ranking)?;
    let class = &choice.class.metadata.name;
    let examined = || {
        let nodes = ranking.nodes(ranking.contenders());
        nodes.flat_map(|(node, _)| examine(choice, node, cycle.cluster)).collect_vec()
    };
    match obstacle {
        Obstacle::NoDevice => {
            let driver = choice.class.driver();
            let slices = cycle.cluster.snapshot.all::<ResourceSlice>();
            let mut own =
                slices.filter(|it| driver.is_none_or(|driver| it.spec.driver == driver)).peekable();
            if own.peek().is_none() {
                let who = driver
                    .map_or("no driver has published a ResourceSlice".into(), |driver| {
                        format!("its driver {driver} has published no ResourceSlice")
                    });
                let clause = format!(
                    "it needs a device of class {class}, and {who}; check that the driver runs"
                );
                return Some((Code::DeviceDriverMissing, clause));
            }
            // The driver's devices may be on nodes that the pod cannot use, and be of the class.
            let is_of_class = |info| {
                examine(choice, info, cycle.cluster)
                    .iter()
                    .any(|it| it.standing != Standing::OtherClass)
            };
            if driver.is_none() || cycle.cluster.nodes().iter().any(|info| is_of_class(info)) {
                return None;
            }
            let all = examined();
            let devices =
                all.iter().filter(|it| Some(it.device.slice.spec.driver.as_str()) == driver);
            devices.clone().next()?;
            let expression =
                choice.class.spec.selectors.iter().map(|it| it.expression()).join(" && ");
            let mismatch = selectors::against(&expression, devices.map(|it| it.device.device()));
            Some((Code::DeviceSelectorMismatch, format!("DeviceClass {class} {mismatch}")))
        }
        Obstacle::Selector(_) => {
            let all =
                cycle.cluster.nodes().iter().flat_map(|node| examine(choice, node, cycle.cluster));
            let all = all.filter(|it| it.standing != Standing::OtherClass).collect_vec();
            // The selectors are not at fault if a device anywhere passes them.
            let indexes: Option<Vec<_>> = all.iter().map(|it| it.standing.rejected_by()).collect();
            let index = indexes?.into_iter().max()?;
            let rejected = all.iter().filter(|it| it.standing == Standing::Rejected(index));
            let expression = choice.spec.selectors[index].expression();
            let mismatch = selectors::against(expression, rejected.map(|it| it.device.device()));
            let source = Source::of(&claim.name, cycle.pod, cycle.cluster.snapshot)?;
            Some((
                Code::DeviceSelectorMismatch,
                format!("the selector of request {} in {source} {mismatch}", choice.path()),
            ))
        }
        _ => None,
    }
}

/// Who has the devices that would suit the pod on the nearest nodes.
pub fn holders(ranking: &Ranking, cycle: &SchedulingCycle) -> Option<String> {
    let choice = &nearest_shortage(ranking)?.choice;
    let devices = ranking
        .nodes(ranking.contenders())
        .flat_map(|(node, _)| examine(choice, node, cycle.cluster));
    let holdings =
        devices.flat_map(|it| it.holders.into_iter().unique_by(Arc::as_ptr)).collect_vec();
    // A claim stands for its consumers where none of them was found.
    let held = holdings.iter().flat_map(|holding| {
        let pods = holding.pods.iter().map(|pod| (&holding.namespace, pod.name(), false));
        pods.chain(holding.pods.is_empty().then_some((&holding.namespace, &holding.claim, true)))
    });
    let counts = held.counts();
    let largest = counts
        .iter()
        .k_smallest_by_key(HOLDERS + 1, |(holder, count)| (Reverse(**count), **holder));
    let each = largest.map(|((namespace, name, is_claim), count)| match count {
        _ if *is_claim => {
            format!("ResourceClaim {namespace}/{name}, with no pod that could be found")
        }
        1 => format!("{namespace}/{name}"),
        _ => format!("{namespace}/{name} ({count})"),
    });
    let all = each.collect_vec();
    all.first()?;
    Some(format!(
        "The devices that suit it are held by {}.",
        words::truncated_list(&all, counts.len(), HOLDERS)
    ))
}
