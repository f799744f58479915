//! What a pod's annotations say about stopping it, and its containers' statuses about its health.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer};
use unstuck_core::Name;
use unstuck_core::objects::{Ignored, Requirements, ResourceList};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct PodAnnotations {
    /// It can also hold a duration, which is taken not to have passed.
    #[serde(rename = "karpenter.sh/do-not-disrupt", deserialize_with = "flag")]
    do_not_disrupt: Option<bool>,
    /// Its name before Karpenter 0.32.
    #[serde(rename = "karpenter.sh/do-not-evict", deserialize_with = "flag")]
    do_not_evict: Option<bool>,
    #[serde(rename = "cluster-autoscaler.kubernetes.io/safe-to-evict", deserialize_with = "flag")]
    safe_to_evict: Option<bool>,
}

impl PodAnnotations {
    /// The annotation by which the pod's owner has asked that it be left running.
    pub fn protection(self) -> Option<&'static str> {
        match self {
            Self { do_not_disrupt: Some(true), .. } | Self { do_not_evict: Some(true), .. } => {
                Some("do-not-disrupt")
            }
            Self { safe_to_evict: Some(false), .. } => Some("safe-to-evict: false"),
            _ => None,
        }
    }
}

/// A dump that was written by hand may leave the value unquoted.
fn flag<'de, D: Deserializer<'de>>(from: D) -> Result<Option<bool>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Flag<'a> {
        Plain(bool),
        Quoted(#[serde(borrow)] Cow<'a, str>),
        Other(Ignored),
    }
    Ok(match Flag::deserialize(from)? {
        Flag::Plain(value) => Some(value),
        Flag::Quoted(text) => Some(!text.eq_ignore_ascii_case("false")),
        Flag::Other(_) => None,
    })
}

/// What is wrong with a pod's containers, going by its own status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Health {
    /// The status shows nothing wrong.
    #[default]
    Fine,
    /// It runs, and its `Ready` condition is not true.
    Unready,
    /// A container has failed, and is not running again yet.
    Failing,
    /// It has not got past its init containers.
    Initializing,
    /// The kubelet cannot pull an image or create a container.
    CannotStart,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ContainerStatus {
    pub name: Name,
    pub resources: Option<Requirements>,
    pub allocated_resources: ResourceList,
    state: State,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    waiting: Option<Waiting>,
    terminated: Option<Terminated>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Waiting {
    reason: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Terminated {
    exit_code: i64,
}

impl ContainerStatus {
    fn waits_for(&self) -> &str {
        self.state.waiting.as_ref().map_or("", |waiting| &waiting.reason)
    }

    pub(super) fn is_failing(&self) -> bool {
        self.waits_for() == "CrashLoopBackOff"
            || self.state.terminated.as_ref().is_some_and(|end| end.exit_code != 0)
    }

    pub(super) fn cannot_start(&self) -> bool {
        let reason = self.waits_for();
        reason.contains("Image") || reason.starts_with("CreateContainer")
    }

    pub(super) fn is_done(&self) -> bool {
        self.state.terminated.is_some() && !self.is_failing()
    }
}
