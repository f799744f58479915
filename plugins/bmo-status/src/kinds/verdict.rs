//! The conditions of Metal3's smaller kinds.

use jiff::Timestamp;
use serde::Deserialize;
use unstuck_core::Name;

/// A condition that says which generation it is about.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Verdict {
    pub r#type: Name,
    pub status: Name,
    pub reason: Name,
    pub message: String,
    pub observed_generation: i64,
    pub last_transition_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
pub struct Verdicts(Vec<Verdict>);

impl Verdicts {
    pub fn get(&self, r#type: &str) -> Option<&Verdict> {
        self.0.iter().find(|verdict| verdict.r#type == r#type)
    }

    /// The condition, if it has this status.
    pub fn with(&self, r#type: &str, status: &str) -> Option<&Verdict> {
        self.get(r#type).filter(|verdict| verdict.status == status)
    }

    pub(super) fn newest(&self) -> Option<Timestamp> {
        self.0.iter().filter_map(|verdict| verdict.last_transition_time).max()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Conditions {
    pub conditions: Verdicts,
}
