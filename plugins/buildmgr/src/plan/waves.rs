//! Which clusters a plan takes, and in what order.

use std::convert::Infallible;
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use unstuck_core::{Name, words};
use wildmatch::WildMatch;

use super::{ClusterPlan, Mode, Options, Plan};
use crate::model::step;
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
        self.max_parallel.is_some() || self.has_canaries()
    }

    fn has_canaries(&self) -> bool {
        self.canary.iter().any(|it| *it != Canary::Count(0))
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
    // A failure holds the others back for as long as it lasts, and not only in the apply that saw it.
    let running = || plan.parts.iter().filter(|part| part.runs_steps());
    let failed =
        running().filter(|part| part.retries).map(|part| &part.shown.cluster).collect_vec();
    let retries_first = !options.keep_going
        && plan.on_host.is_none()
        && (1..running().count()).contains(&failed.len());
    if retries_first {
        let message = format!(
            "A step has failed on {}, so the other clusters wait until the build has finished there, unless you add --keep-going.",
            step::list(&failed)
        );
        problems.note(Code::FailedGoesFirst, &plan.build, message);
    } else if !options.has_waves() {
        return;
    }
    // A name that fits no part may be the instance of any cluster that was not read.
    let is_unmatched = |pattern| {
        !plan.parts.iter().any(|part| part.is_called(pattern))
            && !plan.unreached.iter().any(|name| matches(pattern, name))
    };
    let unmatched = options.named_canaries().find(|pattern| is_unmatched(pattern));
    let is_named = |name: &&Name| options.named_canaries().any(|pattern| matches(pattern, name));
    refuse_without(plan, &plan.unreached.iter().filter(is_named).collect_vec(), problems);
    if let Some(pattern) = unmatched.filter(|_| !plan.unreached.is_empty()) {
        let message = format!(
            "--canary {pattern:?} matches no cluster that could be planned, and may mean {}; check the name, or wait.",
            step::list(&plan.unreached)
        );
        problems.refuse(Code::CanaryUnreached, &plan.build, message);
    }
    let counts = options.canary.iter().filter_map(|canary| match canary {
        Canary::Count(count) => Some(*count),
        Canary::Named(_) => None,
    });
    let is_retried = |part: &ClusterPlan| retries_first && part.retries;
    let retried = plan.parts.iter().filter(|part| is_retried(part)).count();
    let mut left = counts.max().unwrap_or(0).saturating_sub(retried);
    for part in plan.parts.iter_mut().filter(|part| part.has_work()) {
        let is_named = is_retried(part) || options.named_canaries().any(|it| part.is_called(it));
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
    if options.has_canaries() && !problems.has_errors() {
        warn_of_untried_steps(plan, options, problems);
    }
}

/// A canary proves only the steps that it has.
fn warn_of_untried_steps(plan: &Plan, options: &Options, problems: &mut Problems) {
    let is_canary = |part: &&ClusterPlan| {
        part.shown.canary || options.named_canaries().any(|pattern| part.is_called(pattern))
    };
    let of_canaries = || plan.parts.iter().filter(is_canary).flat_map(|part| &part.shown.steps);
    let is_tried = |name: &Name| {
        of_canaries()
            .any(|it| it.name == *name && !matches!(it.action, Action::Skip | Action::Delete))
    };
    let due = plan.parts.iter().flat_map(|part| &part.shown.steps).filter(|it| it.action.creates());
    // A step that is for one cluster alone can have no other as its canary.
    let untried =
        due.map(|step| &step.name).duplicates().filter(|name| !is_tried(name)).collect_vec();
    if !untried.is_empty() {
        let message = format!(
            "No canary runs {}, which several clusters do; name one of those with --canary.",
            step::list(&untried)
        );
        problems.warn(Code::StepWithoutCanary, &plan.build, message);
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
