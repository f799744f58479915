//! The words for a node that lacks devices.

use unstuck_core::words::{self, pluralize};
use unstuck_scheduler::devices::{Obstacle, PoolFault, Shortage};

use crate::report::Code;

/// The predicate of a sentence about `nodes` nodes.
pub fn shared(shortage: &Shortage, nodes: usize) -> String {
    let has = pluralize(nodes, "has", "have");
    let class = &shortage.choice.class.metadata.name;
    match &shortage.obstacle {
        Obstacle::NoDevice => format!("{has} no device of class {class}"),
        Obstacle::Selector(_) => {
            format!("{has} no device of class {class} that its selector takes")
        }
        Obstacle::TooFew => {
            format!("{has} fewer than {} suitable devices of class {class} in all", shortage.needed)
        }
        Obstacle::TooSmall => {
            format!("{has} too few devices of class {class} with the capacity that it asks for")
        }
        Obstacle::Unsupported => {
            format!("{has} devices of class {class} that need a feature gate which is off")
        }
        Obstacle::Pool(_, PoolFault::Incomplete { .. }) => {
            format!("{has} devices of class {class} in a pool that is incomplete")
        }
        Obstacle::Pool(..) => format!("{has} devices of class {class} in a pool that is invalid"),
        Obstacle::Taint(taint) => format!("{has} devices of class {class} with the taint {taint}"),
        Obstacle::Constraint(attribute) => {
            format!("{has} no set of devices that meets its constraint on {attribute}")
        }
        Obstacle::Together => format!("{has} too few devices for all its requests at once"),
        Obstacle::Taken => format!("{has} too few free devices of class {class}"),
    }
}

/// The evidence against one node.
pub fn detail(shortage: &Shortage) -> String {
    let Shortage { needed, suitable, free, .. } = shortage;
    let class = &shortage.choice.class.metadata.name;
    let devices = format!("{} of class {class}", words::count(*suitable, "suitable device"));
    match &shortage.obstacle {
        Obstacle::Taken if free < needed => format!("{free} of {devices} free, {needed} needed"),
        Obstacle::Taken => {
            format!("{free} of {devices} free, which do not serve all its requests and constraints")
        }
        Obstacle::TooFew => format!("has {devices}, {needed} needed"),
        Obstacle::Pool(pool, fault) => format!("its device pool {pool} {}", pool_fault(fault)),
        _ => shared(shortage, 1),
    }
}

/// Follows a pool's name.
pub fn pool_fault(fault: &PoolFault) -> String {
    match fault {
        PoolFault::Incomplete { found, declared } => {
            format!("has {} and declares {declared}", words::count(*found, "ResourceSlice"))
        }
        PoolFault::Invalid(why) => format!("is invalid ({why})"),
    }
}

pub fn code(obstacle: &Obstacle) -> Code {
    match obstacle {
        Obstacle::NoDevice | Obstacle::TooFew | Obstacle::Taken => Code::DevicesExhausted,
        Obstacle::Selector(_) => Code::DeviceSelectorMismatch,
        Obstacle::Pool(..) => Code::DevicePoolUnusable,
        Obstacle::Taint(_) => Code::DeviceTainted,
        Obstacle::TooSmall
        | Obstacle::Unsupported
        | Obstacle::Constraint(_)
        | Obstacle::Together => Code::DeviceRequestUnmet,
    }
}
