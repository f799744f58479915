//! The nodes that a pod's selector, tolerations and bound volumes leave open, whatever runs on them.

use unstuck_core::objects::Toleration;
use unstuck_core::selector::Labels;

use crate::objects::NodeSelector;

/// All that decides them, so that pods with the same rules share the result.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct FixedRules {
    pub selector: Labels,
    pub affinity: Option<NodeSelector>,
    pub tolerations: Vec<Toleration>,
    pub of_volumes: Vec<NodeSelector>,
}

pub struct OpenNodes {
    /// For each node in name order.
    pub is_open: Vec<bool>,
    pub is_any: bool,
}
