//! Groups the devices of a class by the first test that each fails, for the request that is short.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use unstuck_core::words::pluralize;
use unstuck_scheduler::SchedulingCycle;
use unstuck_scheduler::devices::{Choice, Obstacle, Standing};
use unstuck_scheduler::plugins::dynamic_resources::examine;

use super::selectors::quoted;
use super::shortage::nearest_shortage;
use crate::analysis::node_fit::devices::pool_fault;
use crate::analysis::node_fit::ranking::Ranking;
use crate::report::{DeviceFunnel, DeviceLoss, DeviceRule, DeviceStep};
use unstuck_scheduler::Plugin;

/// How many devices a loss names.
const NAMED: usize = 20;

pub fn funnel(ranking: &Ranking, cycle: &SchedulingCycle) -> Option<DeviceFunnel> {
    let shortage = nearest_shortage(ranking)?;
    let choice = &shortage.choice;
    // A device that several nodes reach counts once, where it comes furthest.
    let examined = ranking.nodes(&ranking.all).flat_map(|(node, fit)| {
        let is_usable = fit.reasons.iter().all(|it| it.plugin() == Plugin::DynamicResources);
        examine(choice, node, cycle.cluster).into_iter().map(move |it| (it, is_usable))
    });
    let of_class = examined.filter(|(it, _)| it.standing != Standing::OtherClass);
    let all = of_class
        .sorted_by_key(|(_, is_usable)| !is_usable)
        .unique_by(|(it, _)| it.device.identity())
        .collect_vec();
    all.first()?;

    let mut by_rule = BTreeMap::<_, Vec<_>>::new();
    for (it, is_usable) in &all {
        let rule = rule(&it.standing).or((!is_usable).then_some(DeviceRule::Nodes));
        rule.into_iter().for_each(|rule| by_rule.entry(rule).or_default().push(it));
    }
    let decisive = match shortage.obstacle {
        Obstacle::Selector(_) => Some(DeviceRule::Selectors),
        Obstacle::Pool(..) => Some(DeviceRule::Pools),
        Obstacle::Unsupported => Some(DeviceRule::Features),
        Obstacle::Taint(_) => Some(DeviceRule::Taints),
        Obstacle::TooSmall => Some(DeviceRule::Capacity),
        Obstacle::Taken => Some(DeviceRule::Claims),
        Obstacle::NoDevice | Obstacle::TooFew | Obstacle::Constraint(_) | Obstacle::Together => {
            None
        }
    };
    let mut left = all.len();
    let steps = by_rule.into_iter().map(|(rule, devices)| {
        left -= devices.len();
        let groups = devices.into_iter().into_group_map_by(|it| &it.standing).into_iter();
        let lost = groups.map(|(standing, devices)| DeviceLoss {
            why: why(standing, choice, devices.len()),
            count: devices.len(),
            devices: devices.iter().take(NAMED).map(|it| it.device.to_string()).collect(),
        });
        let lost = lost.sorted_by_key(|loss| (Reverse(loss.count), loss.why.clone())).collect();
        DeviceStep { rule, left, decisive: Some(rule) == decisive, lost }
    });
    let steps = steps.collect();
    Some(DeviceFunnel {
        request: choice.path(),
        class: choice.class.metadata.name.clone(),
        needed: shortage.needed,
        devices: all.len(),
        steps,
    })
}

fn rule(standing: &Standing) -> Option<DeviceRule> {
    Some(match standing {
        Standing::OtherClass | Standing::Rejected(_) | Standing::SelectorFailed => {
            DeviceRule::Selectors
        }
        Standing::Unusable(_) => DeviceRule::Pools,
        Standing::Unsupported => DeviceRule::Features,
        Standing::Tainted(_) => DeviceRule::Taints,
        Standing::TooSmall => DeviceRule::Capacity,
        Standing::Taken | Standing::CountersTaken => DeviceRule::Claims,
        Standing::Free => return None,
    })
}

/// Follows a number of devices.
fn why(standing: &Standing, choice: &Choice, count: usize) -> String {
    let form = |one, many| pluralize(count, one, many);
    match standing {
        Standing::Rejected(index) => {
            format!(
                "{} {}",
                form("fails", "fail"),
                quoted(choice.spec.selectors[*index].expression())
            )
        }
        Standing::OtherClass | Standing::SelectorFailed => "cannot be tested by a selector".into(),
        Standing::Unusable(fault) => {
            format!("{} in a pool that {}", form("is", "are"), pool_fault(fault))
        }
        Standing::Unsupported => format!("{} a feature gate that is off", form("needs", "need")),
        Standing::Tainted(taint) => format!("{} the taint {taint}", form("has", "have")),
        Standing::TooSmall => {
            let amounts = choice
                .spec
                .capacity
                .requests
                .iter()
                .map(|(name, amount)| format!("{amount} {name}"));
            format!("cannot give {}", amounts.format(" and "))
        }
        Standing::Taken => format!("{} allocated", form("is", "are")),
        Standing::CountersTaken => {
            format!("{} counters with devices that are allocated", form("shares", "share"))
        }
        Standing::Free => format!("{} free, on nodes that fail other rules", form("is", "are")),
    }
}
