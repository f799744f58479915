//! The file that `--save` writes and `--from` replays.
//!
//! It is gzip around lines of JSON. The first is the [`Head`], and each further one is an object
//! with only the fields that a report needs. The objects of one cluster come before those of the next.

mod addresses;
mod filter;

mod masks;
mod messages;
mod policy;
mod recorder;
mod replay;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use unstuck_core::Name;
use unstuck_core::snapshot::state::SavedState;

pub use self::{
    addresses::{url as host_url, word as host_word},
    masks::Masks,
    policy::Policy,
    recorder::Recorder,
    replay::{Replay, answer},
};

/// How every version of the file starts, once it is unpacked.
pub(crate) const MAGIC: &str = "{\"unstuckSnapshot\":";
/// Goes up when a reader of the version before would misread a file.
/// Format 1 had every Event and every field that was not known to be secret, and is read as it is.
const VERSION: u64 = 2;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    unstuck_snapshot: u64,
    plugin: String,
    /// The release that wrote it, for people.
    #[serde(default)]
    release: String,
    #[serde(flatten)]
    origin: Origin,
    clusters: Vec<Cluster>,
    #[serde(default)]
    attachments: BTreeMap<String, Value>,
}

/// What the kubeconfig and the flags had added to the report.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Origin {
    /// The namespace in scope. `None` is all.
    pub namespace: Option<Name>,
    /// Those of printed commands.
    pub kubectl_flags: Vec<String>,
    /// What was asked, where the file has only the Events that the answer rests on.
    pub question: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Cluster {
    #[serde(flatten)]
    state: SavedState,
    /// How many lines it takes.
    objects: usize,
}

#[cfg(test)]
mod tests;
