//! Which of the nodes that pass a pod goes to.

use itertools::Itertools;
use unstuck_core::Name;

use crate::plugins::{SCORERS, ScorePlugin};
use crate::{NodeInfo, SchedulingCycle};

/// With fewer nodes than this, the scheduler looks at them all.
const LEAST_SCORED: usize = 100;

/// How a simulation chooses among the nodes that pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScoringStrategy {
    /// By the default profile's scores. Of nodes that tie, the first.
    Default,
    /// The same, but the last of those that tie.
    OtherTies,
    /// The fullest node. It stands for a profile that packs, which leaves no trace in the API.
    Packing,
}

impl ScoringStrategy {
    /// Those under which a proof has to hold.
    pub const BOTH: [Self; 2] = [Self::Default, Self::Packing];
}

pub struct Scores<'a> {
    pub nodes: Vec<&'a NodeInfo>,
    /// For each plugin that has something to say, the weighted score of each node.
    pub by_plugin: Vec<(ScorePlugin, Vec<i64>)>,
    pub totals: Vec<i64>,
}

impl Scores<'_> {
    /// The indexes of the nodes that tie for the best score.
    pub fn best(&self) -> Vec<usize> {
        (0..self.nodes.len()).max_set_by_key(|index| self.totals[*index])
    }
}

/// Where a simulation puts a pod.
pub struct Selection<'a> {
    pub node: Name,
    /// The nodes that were scored, in name order.
    pub feasible: Vec<&'a NodeInfo>,
    /// Those of them that tie for the best score.
    pub preferred: Vec<&'a NodeInfo>,
    /// Where in name order the search for the next pod begins.
    pub next_start: usize,
}

/// How many of the nodes that pass are scored, in a cluster of this many.
pub fn sample_size(nodes: usize) -> usize {
    let percentage = 50_usize.saturating_sub(nodes / 125).max(5);
    (nodes * percentage / 100).max(LEAST_SCORED)
}

impl<'a> SchedulingCycle<'a> {
    /// The default profile's scores for nodes that pass.
    pub fn score(&self, nodes: Vec<&'a NodeInfo>) -> Scores<'a> {
        self.cluster.spend(10 + 2 * nodes.len());
        let mut totals = vec![0; nodes.len()];
        let each = SCORERS.iter().filter_map(|(plugin, weight, score)| {
            let mut scores = score(self.pod, self.cluster, &nodes)?;
            for (score, total) in scores.iter_mut().zip(&mut totals) {
                *score *= weight;
                *total += *score;
            }
            Some((*plugin, scores))
        });
        Scores { by_plugin: each.collect(), totals, nodes }
    }

    /// Chooses among the least sample that the scheduler takes, going on where the last search stopped.
    pub fn select(&self, strategy: ScoringStrategy) -> Option<Selection<'a>> {
        let mut sample =
            self.feasible_from(self.cluster.next_start).take(LEAST_SCORED).collect_vec();
        let next_start = if sample.len() == LEAST_SCORED {
            sample.last()?.0 + 1
        } else {
            self.cluster.next_start
        };
        sample.sort_unstable_by_key(|(position, _)| *position);
        let feasible = sample.into_iter().map(|(_, info)| info.as_ref()).collect_vec();
        let preferred = match strategy {
            _ if feasible.len() <= 1 => feasible.clone(),
            ScoringStrategy::Packing => {
                feasible.iter().copied().max_set_by_key(|info| fullness(info))
            }
            ScoringStrategy::Default | ScoringStrategy::OtherTies => self
                .score(feasible.clone())
                .best()
                .into_iter()
                .map(|index| feasible[index])
                .collect(),
        };
        let node = if strategy == ScoringStrategy::OtherTies {
            preferred.last()
        } else {
            preferred.first()
        };
        Some(Selection { node: node?.name().clone(), feasible, preferred, next_start })
    }
}

fn fullness(info: &NodeInfo) -> i64 {
    let share = |used: i64, all: i64| used.saturating_mul(1000) / all.max(1);
    share(info.used.cpu, info.allocatable.cpu)
        .saturating_add(share(info.used.memory, info.allocatable.memory))
}
