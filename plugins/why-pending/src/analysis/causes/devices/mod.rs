//! Causes that lie in a pod's claims on devices, or in the devices that drivers publish.

mod claims;
mod errors;
mod funnel;
mod selectors;
mod shortage;
mod sources;

pub use self::{
    claims::{awaiting_binding, unusable_claim},
    errors::aborted,
    funnel::funnel,
    shortage::{behind_shortage, holders},
    sources::{Source, specs},
};
