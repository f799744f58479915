//! The Events that the operator records.

use jiff::Timestamp;
use k8s_openapi::api::core::v1 as core;
use serde::Deserialize;
use unstuck_core::objects::{Kind, Message, Meta};
use unstuck_core::{Name, object};

use super::host::Reference;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    pub metadata: Meta,
    pub involved_object: Reference,
    pub reason: Name,
    pub message: Message,
    last_timestamp: Option<Timestamp>,
}

object!(Event => Kind::built_in::<Self, core::Event>(), |event| event.time());

impl Event {
    pub fn time(&self) -> Option<Timestamp> {
        self.last_timestamp.or(self.metadata.created)
    }

    /// The operator gives every Event the type `Normal`, so only the reason tells.
    pub fn is_failure(&self) -> bool {
        self.reason.ends_with("Error") || self.reason == "ValidationFailed"
    }
}
