//! The kube-scheduler release to imitate, and how releases differ.

use std::{fmt, str::FromStr};

/// A release of Kubernetes 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    minor: u16,
    /// `LATEST_PATCH` where only the minor release is known.
    patch: u16,
    /// What the scheduler was seen to do, where its release does not tell.
    names_taints: Option<bool>,
}

const LATEST_PATCH: u16 = u16::MAX;

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a Kubernetes release such as 1.33 or v1.34.3")]
pub struct InvalidRelease(String);

impl Release {
    const OLDEST: Self = Self::new(31, 4);
    pub const NEWEST: Self = Self::new(34, LATEST_PATCH);

    const fn new(minor: u16, patch: u16) -> Self {
        Self { minor, patch, names_taints: None }
    }

    /// The nearest release that the model knows.
    pub fn nearest_known(self) -> Self {
        self.clamp(Self::OLDEST, Self::NEWEST)
    }

    /// The wording of taints changed in a patch release, and may have in patches that were never
    /// compared with the model. For those, one of the scheduler's own messages settles it.
    pub fn worded_like<'a>(self, mut messages: impl Iterator<Item = &'a str>) -> Self {
        let untested =
            matches!((self.minor, self.patch), (31 | 33, 5..) | (32, 4..) | (34, 2 | LATEST_PATCH));
        let seen = messages
            .find_map(|message| Some(message.split_once("untolerated taint")?.1.starts_with(" {")));
        Self { names_taints: seen.filter(|_| untested), ..self }
    }

    fn since(self, minor: u16) -> bool {
        self.minor >= minor
    }

    /// Later releases keep a taint's key and value out of the message.
    pub(super) fn names_taints(self) -> bool {
        self.names_taints.unwrap_or(self < Self::new(34, 2))
    }

    pub(super) fn counts_narrowed_nodes(self) -> bool {
        self.since(32)
    }

    pub(super) fn reads_limits_on_nodes(self) -> bool {
        !self.since(32)
    }

    pub(super) fn counts_volume_attachments(self) -> bool {
        self.since(32)
    }

    pub(super) fn sorts_victims(self) -> bool {
        self.since(32)
    }

    pub(super) fn has_new_volume_affinity_wording(self) -> bool {
        self.since(33)
    }

    pub(super) fn sees_resizes(self) -> bool {
        self.since(33)
    }

    pub(super) fn has_new_exclusive_claim_wording(self) -> bool {
        self.since(34)
    }

    pub(super) fn has_dynamic_resources(self) -> bool {
        self.since(34)
    }

    pub(super) fn sees_pod_level_requests(self) -> bool {
        self.since(34)
    }

    pub(super) fn sees_sidecar_ports(self) -> bool {
        self.since(34)
    }

    /// Whether preemption passes over a node that is smaller than the request.
    pub(super) fn skips_small_nodes(self) -> bool {
        self.since(34)
    }

    /// Whether the incoming pod's `namespaceSelector` is also tried on an empty label set.
    pub(super) fn overmatches_namespaces(self) -> bool {
        self.since(34)
    }
}

/// Reads `1.33`, `v1.34.3` and vendors' forms such as `v1.32.3-eks-bc803b4` or `v1.31.4+k3s1`.
impl FromStr for Release {
    type Err = InvalidRelease;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers =
            text.strip_prefix('v').unwrap_or(text).split(['-', '+']).next().unwrap_or_default();
        match numbers.split('.').map(str::parse).collect::<Result<Vec<u16>, _>>().as_deref() {
            Ok(&[1, minor]) => Ok(Self::new(minor, LATEST_PATCH)),
            Ok(&[1, minor, patch]) => Ok(Self::new(minor, patch)),
            _ => Err(InvalidRelease(text.to_owned())),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v1.{}", self.minor)?;
        if self.patch != LATEST_PATCH {
            write!(f, ".{}", self.patch)?;
        }
        Ok(())
    }
}
