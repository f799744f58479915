//! Which clusters a plan takes, and in what order.

use std::convert::Infallible;
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use unstuck_core::{Name, words};
use wildmatch::WildMatch;

use super::{ClusterPlan, Mode, Options, Plan};
use crate::report::{Action, Code, Problems};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Canary {
    /// The first so many clusters that have work.
    Count(usize),
    /// The clusters that a name or pattern matches.
    Named(String),
}

impl FromStr for Canary {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(text.parse().map_or_else(|_| Self::Named(text.into()), Self::Count))
    }
}

pub fn matches(pattern: &str, name: &str) -> bool {
    WildMatch::new(pattern).matches(name)
}

impl Options {
    /// Whether `--on` leaves the cluster in.
    pub fn takes(&self, cluster: &str) -> bool {
        self.on.is_empty() || self.on.iter().any(|pattern| matches(pattern, cluster))
    }

    pub fn has_waves(&self) -> bool {
        self.max_parallel.is_some() || self.canary.iter().any(|it| *it != Canary::Count(0))
    }

    pub fn named_canaries(&self) -> impl Iterator<Item = &str> {
        self.canary.iter().filter_map(|canary| match canary {
            Canary::Named(pattern) => Some(pattern.as_str()),
            Canary::Count(_) => None,
        })
    }
}

impl ClusterPlan {
    /// Whether a step is to run there, or is running.
    pub fn runs_steps(&self) -> bool {
        let starts = self.shown.steps.iter().any(|step| step.action.creates());
        starts || self.is_running
    }

    pub fn has_work(&self) -> bool {
        self.runs_steps() || self.shown.steps.iter().any(|step| step.action == Action::Delete)
    }

    /// Whether `--canary` can mean it.
    pub fn is_called(&self, pattern: &str) -> bool {
        let shown = &self.shown;
        [&shown.cluster].into_iter().chain(&shown.instance).any(|name| matches(pattern, name))
    }
}

/// Puts the canaries first, and then the other clusters in the order of the placement. A cluster
/// with no work takes no place in a wave.
pub fn assign(plan: &mut Plan, options: &Options, problems: &mut Problems) {
    if plan.on_host.is_some() && (options.has_waves() || !options.on.is_empty()) {
        let message = format!(
            "KubeFed brings {} to all its clusters at once; leave out --on, --canary and --max-parallel, and widen its placement step by step.",
            plan.build.name
        );
        return problems.refuse(Code::RolloutUnsupported, &plan.build, message);
    }
    if !options.has_waves() {
        return;
    }
    // A name that fits no part may be the instance of any cluster that was not read.
    let is_unmatched = |pattern| {
        !plan.parts.iter().any(|part| part.is_called(pattern))
            && !plan.unreached.iter().any(|name| matches(pattern, name))
    };
    let is_named = |name: &&Name| {
        options.named_canaries().any(|pattern| matches(pattern, name) || is_unmatched(pattern))
    };
    refuse_without(plan, &plan.unreached.iter().filter(is_named).collect_vec(), problems);
    let counts = options.canary.iter().filter_map(|canary| match canary {
        Canary::Count(count) => Some(*count),
        Canary::Named(_) => None,
    });
    let mut left = counts.max().unwrap_or(0);
    for part in plan.parts.iter_mut().filter(|part| part.has_work()) {
        let is_named = options.named_canaries().any(|pattern| part.is_called(pattern));
        let is_counted = !is_named && left > 0 && part.runs_steps();
        left -= usize::from(is_counted);
        part.shown.canary = is_named || is_counted;
    }
    let size = options.max_parallel.map_or(usize::MAX, usize::from);
    let working = plan.parts.iter_mut().filter(|part| part.has_work());
    let (mut canaries, mut others): (Vec<_>, Vec<_>) = working.partition(|part| part.shown.canary);
    for (index, wave) in canaries.chunks_mut(size).chain(others.chunks_mut(size)).enumerate() {
        wave.iter_mut().for_each(|part| part.shown.wave = Some(index + 1));
    }
}

pub fn refuse_without(plan: &Plan, canaries: &[&Name], problems: &mut Problems) {
    if !canaries.is_empty() {
        let message = format!(
            "No cluster may go ahead of a canary, and {} could not be planned; wait, or name another canary.",
            words::truncated_list(canaries, canaries.len(), 4)
        );
        problems.refuse(Code::CanaryUnreached, &plan.build, message);
    }
}

/// We can hold back only the steps that we start.
pub fn note_operators(plan: &Plan, options: &Options, problems: &mut Problems) {
    let running = plan.parts.iter().filter(|part| part.runs_steps());
    let waves = running.into_group_map_by(|part| part.shown.wave);
    let is_operated = |part: &&ClusterPlan| matches!(part.mode, Mode::Operated { .. });
    if !options.keep_going
        && !problems.has_errors()
        && waves.values().any(|it| it.len() > 1 && it.iter().any(is_operated))
    {
        problems.note(
            Code::OperatorKeepsGoing,
            &plan.build,
            "Once an operator has the build, it starts each step by itself, even after a step has failed on another cluster.".into(),
        );
    }
}
