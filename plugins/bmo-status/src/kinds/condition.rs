//! The conditions of Metal3's smaller kinds.

use jiff::Timestamp;
use serde::Deserialize;
use unstuck_core::Name;

/// A condition that says which generation it is about.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ObservedCondition {
    pub r#type: Name,
    pub status: Name,
    pub reason: Name,
    pub message: String,
    pub observed_generation: i64,
    pub last_transition_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
pub struct ObservedConditions(Vec<ObservedCondition>);

impl ObservedConditions {
    pub fn get(&self, r#type: &str) -> Option<&ObservedCondition> {
        self.0.iter().find(|condition| condition.r#type == r#type)
    }

    /// The condition, if it has this status.
    pub fn with(&self, r#type: &str, status: &str) -> Option<&ObservedCondition> {
        self.get(r#type).filter(|condition| condition.status == status)
    }

    pub(super) fn newest(&self) -> Option<Timestamp> {
        self.0.iter().filter_map(|condition| condition.last_transition_time).max()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Conditions {
    pub conditions: ObservedConditions,
}
