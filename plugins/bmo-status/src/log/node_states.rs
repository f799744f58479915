//! The states in which the operator has seen a host's node. The host's status has none of them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeStates {
    /// The last that was seen.
    pub state: String,
    pub seen: Option<Timestamp>,
    /// The last failure, until an operation is seen to succeed.
    pub failure: Option<NodeFailure>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeFailure {
    pub state: String,
    /// The state that was seen before it.
    pub from: String,
    /// When the first of `count` such failures in a row was seen.
    pub since: Timestamp,
    pub count: u32,
}

pub fn is_failed(state: &str) -> bool {
    state.ends_with(" failed") || state == "error"
}

/// Whether a node in this state waits for its ramdisk.
pub fn is_waiting(state: &str) -> bool {
    state.ends_with(" wait") || state == "wait call-back"
}

impl NodeStates {
    pub(super) fn note(&mut self, state: &str, time: Timestamp) {
        if self.seen > Some(time) {
            return;
        }
        self.seen = Some(time);
        if self.state == state {
            return;
        }
        let from = std::mem::replace(&mut self.state, state.into());
        // A retry leads through `manageable`, straight from the failure.
        let has_succeeded =
            matches!(state, "active" | "available") || (state == "manageable" && !is_failed(&from));
        if is_failed(state) {
            let earlier = self.failure.take().filter(|it| it.state == state);
            let (since, count) = earlier.map_or((time, 1), |it| (it.since, it.count + 1));
            self.failure = Some(NodeFailure { state: state.into(), from, since, count });
        } else if has_succeeded || state == "enroll" {
            self.failure = None;
        }
    }
}
