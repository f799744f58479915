//! When each cluster of an apply may start a step, given how the others have ended.

use super::ClusterPlan;

/// How a cluster's part of an apply has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Done,
    /// A step failed or could not start, or the server refused a write.
    Failed,
    /// The cluster stayed out of reach.
    Lost,
    /// Time ran out, or someone stopped or changed the build, or deleted its Job.
    Unfinished,
    /// It was not let go on.
    Held,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Go,
    /// An earlier wave is under way.
    Wait,
    /// Because of the cluster at this position.
    Held(usize),
}

struct Entry {
    wave: usize,
    is_canary: bool,
    ending: Option<Ending>,
}

/// Clusters go by their position in the plan.
pub struct Rollout {
    entries: Vec<Entry>,
    keep_going: bool,
}

impl Rollout {
    /// A cluster that is in no wave has at most its state to write, and does so last.
    pub fn new(parts: &[ClusterPlan], keep_going: bool) -> Self {
        let entry = |part: &ClusterPlan| Entry {
            wave: part.shown.wave.unwrap_or(usize::MAX),
            is_canary: part.shown.canary,
            ending: None,
        };
        Self { entries: parts.iter().map(entry).collect(), keep_going }
    }

    pub fn end(&mut self, index: usize, ending: Ending) {
        self.entries[index].ending = Some(ending);
    }

    pub fn is_over(&self) -> bool {
        self.entries.iter().all(|entry| entry.ending.is_some())
    }

    pub fn turn(&self, index: usize) -> Turn {
        let is_earlier = |other: &Entry| other.wave < self.entries[index].wave;
        let holder = self.entries.iter().position(|other| match other.ending {
            Some(Ending::Failed | Ending::Unfinished) if !self.keep_going => true,
            Some(Ending::Failed | Ending::Lost) => other.is_canary && is_earlier(other),
            Some(Ending::Unfinished) => is_earlier(other),
            Some(Ending::Done | Ending::Held) | None => false,
        });
        let is_early = self.entries.iter().any(|it| is_earlier(it) && it.ending.is_none());
        holder.map_or(if is_early { Turn::Wait } else { Turn::Go }, Turn::Held)
    }
}
