//! Kubernetes' protobuf encoding: the wire format, and the envelope around a list.

mod envelope;
pub mod wire;

pub use self::envelope::{Batch, ListReader, is_protobuf, status_message};
