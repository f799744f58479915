//! Which version of a build's manifest a cluster has. One apply gives all its clusters the same.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use unstuck_core::Name;

use crate::kinds::BuildManager;

/// Holds an [`Applied`], on a BuildManager that we write.
pub const ANNOTATION: &str = "buildmgr.unstuck.dev/applied";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub number: u64,
    /// Of the manifest, but for its placement.
    pub digest: String,
    /// The last `--image` that was given for all clusters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// When it was first applied. Applies that reached different clusters can give one number twice,
    /// so this is what orders revisions.
    pub time: Timestamp,
}

impl Revision {
    /// The newest of those `stored` if it has this content, and else a new one.
    pub fn next(stored: &[Self], digest: String, image: Option<String>, now: Timestamp) -> Self {
        let Some(newest) = Self::newest(stored) else {
            return Self { number: 1, digest, image, time: now };
        };
        let number = stored.iter().map(|it| it.number).max().unwrap_or(0).saturating_add(1);
        let later = newest.time.saturating_add(SignedDuration::from_secs(1)).unwrap_or(now);
        let time = if now > newest.time { now } else { later };
        let next = Self { number, digest, image: image.or(newest.image.clone()), time };
        if next.has_content_of(newest) { newest.clone() } else { next }
    }

    pub fn newest(stored: &[Self]) -> Option<&Self> {
        stored.iter().max_by_key(|revision| revision.time)
    }

    pub fn has_content_of(&self, other: &Self) -> bool {
        (&self.digest, &self.image) == (&other.digest, &other.image)
    }

    /// Two applies of one manifest at once differ only in the time.
    pub fn is_same(&self, other: &Self) -> bool {
        self.number == other.number && self.has_content_of(other)
    }
}

/// What the last apply that reached a cluster has left there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Applied {
    version: u32,
    /// `None` in a state of format 1.
    pub revision: Option<Revision>,
    /// What that apply called this cluster.
    pub cluster: Name,
    /// Each cluster of the build, with the context by which it was first reached.
    pub members: BTreeMap<Name, String>,
}

impl Applied {
    pub fn new(revision: Option<Revision>, cluster: Name, members: BTreeMap<Name, String>) -> Self {
        Self { version: VERSION, revision, cluster, members }
    }

    pub fn on(manager: &BuildManager) -> Option<Self> {
        serde_json::from_str(manager.annotation(ANNOTATION)?).ok()
    }

    pub fn is_same(&self, other: &Self) -> bool {
        let both = self.revision.as_ref().zip(other.revision.as_ref());
        both.is_some_and(|(own, other)| own.is_same(other)) && self.members == other.members
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_annotation_in_format_1_opens_whole() {
        let text = include_str!("../../fixtures/applied-1.json");
        let applied: Applied = serde_json::from_str(text).unwrap();
        assert_eq!(serde_json::to_string(&applied).unwrap(), text.trim_end());
    }

    #[test]
    fn only_new_content_makes_a_revision_and_a_slow_clock_does_not_make_it_older() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let first = Revision::next(&[], "a".into(), Some("ros:1".into()), at(100));
        let stored = [first.clone()];
        assert_eq!(Revision::next(&stored, "a".into(), None, at(200)), first);
        assert_eq!(Revision::next(&stored, "a".into(), Some("ros:2".into()), at(200)).number, 2);

        let stored = [Revision::next(&stored, "b".into(), None, at(50)), first];
        assert_eq!(Revision::newest(&stored).map(|it| it.number), Some(2));
        assert_eq!(Revision::next(&stored, "a".into(), None, at(300)).number, 3);
    }
}
