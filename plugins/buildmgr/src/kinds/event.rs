//! The Events of Jobs and their pods, which outlive both.

use jiff::Timestamp;
use k8s_openapi::api::core::v1 as core;
use serde::Deserialize;
use unstuck_core::objects::{Kind, Message, Meta};
use unstuck_core::snapshot::Request;
use unstuck_core::{Name, object};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    pub metadata: Meta,
    pub involved_object: Subject,
    pub reason: Name,
    pub message: Message,
    r#type: Name,
    last_timestamp: Option<Timestamp>,
}
object!(Event, core::Event);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Subject {
    pub kind: Name,
    pub name: Name,
    pub uid: Name,
}

impl Event {
    pub fn of_kind(namespace: &Name, kind: Kind) -> Request {
        Request::list::<Self>(Some(namespace))
            .with_fields(format!("involvedObject.kind={}", kind.name))
    }

    pub fn about(namespace: &Name, name: &Name) -> Request {
        Request::list::<Self>(Some(namespace)).with_fields(format!("involvedObject.name={name}"))
    }

    pub fn time(&self) -> Option<Timestamp> {
        self.last_timestamp.or(self.metadata.created)
    }

    pub fn is_warning(&self) -> bool {
        self.r#type == "Warning"
    }
}
