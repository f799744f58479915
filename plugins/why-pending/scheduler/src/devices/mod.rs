//! The allocation of devices to claims, as the scheduler's structured allocator does it.
//!
//! The `inventory` has what drivers publish, and `allocations` who holds it. For one request on one
//! node, `standing` says what keeps each device from serving. The `search` then chooses among the
//! devices that are left, and `shortage` explains a search that fails.

mod allocations;
mod capacity;
mod cel;
mod cel_inputs;
mod cel_library;
mod inventory;
mod layered;
mod pool;
mod search;
mod selection;
mod shortage;
mod standing;
mod wanted;

pub use self::{
    allocations::Holding,
    inventory::Published,
    pool::PoolFault,
    search::{AllocationError, Interruption},
    shortage::{Obstacle, Shortage},
    standing::Standing,
    wanted::{CLAIM_LIMIT, Choice, Wanted},
};
pub(crate) use self::{
    allocations::{Allocations, Usage},
    inventory::Inventory,
    pool::Pool,
    search::{Pick, Search},
    standing::Site,
};
