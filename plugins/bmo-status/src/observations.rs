//! What was learnt outside the API's objects: from Ironic, from logs, and from inside Secrets.
//!
//! `--save` stores this, so a field may be added with a default, and none may change its meaning.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::credentials::Credentials;
use crate::discovery::Installation;
use crate::ironic::Probe;
use crate::log::Digest;
use crate::log::ironic::NodeErrors;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Observations(pub BTreeMap<String, Observed>);

impl Observations {
    /// What a URL or a log file tells while no operator is found goes under the empty key.
    pub fn key(installation: Option<&Installation>) -> String {
        installation.map(|found| found.operator.reference.path()).unwrap_or_default()
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Observed {
    pub probe: Probe,
    pub credentials: Credentials,
    pub log: Option<Digest>,
    /// Why the operator's log, or a part of it, is unknown.
    pub log_gap: String,
    /// The last line of Ironic's own log that tells of trouble.
    pub ironic_says: String,
    /// What Ironic's log has about the nodes that failed with no error text.
    pub node_errors: NodeErrors,
}
