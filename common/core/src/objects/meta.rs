//! What all kinds have: metadata, owners and conditions.

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use super::{DecodeContext, DecodeError, Kind};
use crate::selector::Labels;
use crate::{Name, redact};

/// An object's metadata. `A` is a struct of the annotations to keep, and `F` holds the finalizers.
/// By default neither is kept.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta<A: Default = Ignored, F: Default = Ignored> {
    pub name: Name,
    pub namespace: Name,
    pub uid: Name,
    pub resource_version: Name,
    pub generation: i64,
    pub labels: Labels,
    pub annotations: A,
    pub finalizers: F,
    #[serde(rename = "ownerReferences")]
    pub owners: Box<[Owner]>,
    #[serde(rename = "creationTimestamp")]
    pub created: Option<Timestamp>,
    /// When the grace period ends, for an object that is being deleted.
    #[serde(rename = "deletionTimestamp")]
    pub deletion: Option<Timestamp>,
}

impl<A: Default, F: Default> Meta<A, F> {
    pub fn controller(&self) -> Option<&Owner> {
        self.owners.iter().find(|owner| owner.controller)
    }

    pub fn is_terminating(&self) -> bool {
        self.deletion.is_some()
    }

    /// Requires a name, and gives the object the namespace that the API server would.
    pub fn apply_defaults(
        &mut self,
        kind: &Kind,
        context: &DecodeContext,
    ) -> Result<(), DecodeError> {
        if self.name.is_empty() {
            return Err(DecodeError("metadata.name is missing".into()));
        }
        if !kind.namespaced {
            self.namespace = Name::default();
        } else if self.namespace.is_empty() {
            self.namespace =
                context.default_namespace.clone().unwrap_or(Name::new_static("default"));
        }
        redact::note_names([&self.name, &self.namespace]);
        Ok(())
    }
}

/// Reads any value and keeps nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ignored;

impl<'de> Deserialize<'de> for Ignored {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Self)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    pub api_version: Name,
    pub kind: Name,
    pub name: Name,
    pub uid: Name,
    pub controller: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub r#type: Name,
    pub status: Name,
    pub reason: Name,
    pub message: String,
    pub last_transition_time: Option<Timestamp>,
    pub last_heartbeat_time: Option<Timestamp>,
}

impl Condition {
    pub fn find<'a>(conditions: &'a [Self], r#type: &str) -> Option<&'a Self> {
        conditions.iter().find(|condition| condition.r#type == r#type)
    }

    pub fn is_true(&self) -> bool {
        self.status == "True"
    }

    pub fn newest(conditions: &[Self]) -> Option<Timestamp> {
        conditions.iter().filter_map(|c| c.last_transition_time.max(c.last_heartbeat_time)).max()
    }
}
