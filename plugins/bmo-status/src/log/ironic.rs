//! Ironic's own log, which has the reason for a failure when the node does not.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::node_states::is_failed;
use crate::sanitize::{is_uuid, sanitize, words_of};

const MAX_NODES: usize = 10_000;
const MOVED: &str = "moved to provision state \"";

/// By each node's UUID, the last error since it began an operation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NodeErrors(pub BTreeMap<String, String>);

impl NodeErrors {
    pub fn add(&mut self, line: &str) {
        let state = line.split_once(MOVED).and_then(|(_, rest)| rest.split('"').next());
        if state.is_none() && !line.contains(" ERROR ") {
            return;
        }
        // The time, the module and the request come first.
        let message = line.split_once("-] ").map_or(line, |(_, message)| message);
        let Some(node) = words_of(message).find(|word| is_uuid(word)) else { return };
        match state {
            Some(state) if !is_failed(state) => drop(self.0.remove(node)),
            Some(_) if self.0.contains_key(node) => {}
            _ if self.0.len() >= MAX_NODES => {}
            _ => drop(self.0.insert(node.into(), sanitize(message))),
        }
    }
}

/// Whether a line tells why Ironic does not serve.
pub fn is_error_line(line: &str) -> bool {
    ["to be configured on an interface", " ERROR ", " CRITICAL ", "FATAL"]
        .iter()
        .any(|sign| line.contains(sign))
}
