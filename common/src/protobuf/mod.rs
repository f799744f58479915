//! Kubernetes' protobuf encoding, for the kinds that a large cluster has most of.
//!
//! A [`schema`] gives the JSON name of each field that we use, and [`decode`] feeds those to the
//! same serde types that read JSON. All other fields are skipped by their length, unread.

mod de;
mod envelope;
pub(crate) mod schema;
mod specs;
#[cfg(test)]
mod tests;
mod wire;

pub(crate) use self::{
    de::decode,
    envelope::{Batch, ListReader, is_protobuf, status_message},
    specs::Specs,
};
