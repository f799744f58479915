//! Dynamic resource allocation: claims on devices, and the devices that drivers publish.

mod claim;
mod class;
mod slice;

pub use self::{claim::*, class::*, slice::*};
