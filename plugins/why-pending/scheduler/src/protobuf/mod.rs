//! Kubernetes' protobuf encoding, for the kinds that a large cluster has most of.
//!
//! A [`schema`] gives the JSON name of each field that we use, and [`decode`] feeds those to the
//! same serde types that read JSON. All other fields are skipped by their length, unread.

mod de;
pub(crate) mod schema;

pub(crate) use self::de::decode;
