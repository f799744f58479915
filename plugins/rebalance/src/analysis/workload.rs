//! One workload: where it is, where it could go, and how much of it stays up.

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::kubectl::Kubectl;

use super::fleet::Fleet;
use super::hold::Hold;
use crate::kinds::{Binding, Placement};
use crate::report::{Stage, Workload};
use crate::scheduler::{Occasion, Outcome, Prediction, Question, Release};

#[derive(Clone)]
pub struct Limits {
    pub release: Option<Release>,
    /// In percent.
    pub min_available: u64,
    pub force: bool,
    pub direct: bool,
    pub failback: bool,
}

/// One workload under examination.
pub(super) struct Assessment<'a> {
    pub binding: &'a Binding,
    pub before: Placement,
    /// `None` if the Clusters could not be listed, or it has no policy.
    pub prediction: Option<Prediction>,
    /// The placement that each outcome leaves, where that is known, and then those of later passes.
    pub placements: Vec<Placement>,
    /// How many of those are a first pass's.
    of_first_pass: usize,
    question: Option<Question<'a>>,
    pub fleet: &'a Fleet<'a>,
    pub limits: &'a Limits,
    pub kubectl: &'a Kubectl,
}

/// How much of a workload stays up while it moves, by its weight in [`Assessment::weight`].
#[derive(Clone, Copy)]
pub(super) struct Availability {
    pub total: u64,
    pub now: u64,
    pub lowest: u64,
}

impl Availability {
    pub fn percent(self) -> u64 {
        (self.lowest * 100).checked_div(self.total).unwrap_or(100)
    }
}

impl<'a> Assessment<'a> {
    pub fn new(
        binding: &'a Binding,
        occasion: Occasion,
        fleet: &'a Fleet<'a>,
        limits: &'a Limits,
        kubectl: &'a Kubectl,
    ) -> Self {
        let question = fleet.question(binding, occasion);
        let prediction = question.map(|it| it.predict());
        let before = binding.placement();
        let placements =
            prediction.iter().flat_map(|prediction| &prediction.outcomes).filter_map(|outcome| {
                match outcome {
                    Outcome::Placed(placement) => Some(placement.clone()),
                    Outcome::NoClusterFit(_) => Some(Placement::new()),
                    Outcome::Fails(_) => Some(before.clone()),
                    Outcome::Unpredictable(_) => None,
                }
            });
        let first = placements.unique().collect_vec();
        let of_first_pass = first.len();
        let later = prediction.iter().flat_map(|it| &it.sequences).flatten().cloned();
        let placements = first.into_iter().chain(later).unique().collect();
        Self {
            binding,
            before,
            prediction,
            placements,
            of_first_pass,
            question,
            fleet,
            limits,
            kubectl,
        }
    }

    pub fn outcomes(&self) -> &[Outcome] {
        self.prediction.as_ref().map_or(&[], |prediction| &prediction.outcomes)
    }

    pub fn is_unpredictable(&self) -> bool {
        self.prediction.is_none()
            || self.outcomes().iter().any(|outcome| matches!(outcome, Outcome::Unpredictable(_)))
    }

    pub fn may_move(&self) -> bool {
        self.placements.iter().any(|placement| *placement != self.before)
    }

    /// Whether every outcome moves it. A tie that may leave it where it is is no drift.
    pub fn has_drifted(&self) -> bool {
        self.of_first_pass > 0 && !self.placements[..self.of_first_pass].contains(&self.before)
    }

    /// What keeps it where it is, if every outcome does.
    pub fn hold(&self) -> Option<(Hold, String)> {
        let question = self
            .question
            .filter(|_| matches!(self.outcomes(), [Outcome::Placed(_)]) && !self.may_move())?;
        let attempt = question.attempt();
        let hold = Hold::of(&question, &attempt);
        Some((hold, hold.clause(&question, &attempt)))
    }

    /// An object with no replicas counts once for each cluster.
    fn weight(&self, placement: &Placement, cluster: &Name) -> u64 {
        let is_whole = self.before.values().all(|count| *count == 0);
        placement.get(cluster).map_or(0, |count| if is_whole { 1 } else { (*count).into() })
    }

    /// What a placement takes off each cluster.
    pub fn losses(&self, placement: &'a Placement) -> impl Iterator<Item = (&Name, u64)> {
        let each = self.before.keys().map(move |cluster| {
            (
                cluster,
                self.weight(&self.before, cluster).saturating_sub(self.weight(placement, cluster)),
            )
        });
        each.filter(|(_, lost)| *lost > 0)
    }

    /// The old replicas go at once, so only those that are ready and stay where they are count,
    /// and only in clusters that are ready.
    pub fn availability(&self) -> Option<Availability> {
        let ready = || self.before.keys().filter(|cluster| !self.fleet.is_unready(cluster));
        // A replica that one pass stops is not ready again when the next gives it back.
        let kept = |sequence: &[Placement]| {
            ready()
                .map(|cluster| {
                    let weights = sequence.iter().map(|placement| self.weight(placement, cluster));
                    weights
                        .chain(self.binding.ready_on(cluster))
                        .fold(self.weight(&self.before, cluster), u64::min)
                })
                .sum()
        };
        let sequences = &self.prediction.as_ref().filter(|_| !self.is_unpredictable())?.sequences;
        let all = self.placements.chunks(1).chain(sequences.iter().map(Vec::as_slice));
        let lowest = all.map(kept).min()?;
        Some(Availability {
            total: self.before.keys().map(|cluster| self.weight(&self.before, cluster)).sum(),
            now: kept(&[]),
            lowest,
        })
    }

    pub fn workload(&self) -> Workload {
        let predicted = if self.is_unpredictable() { None } else { self.placements.first() };
        Workload {
            before: Some(self.before.clone()),
            predicted: predicted.cloned(),
            alternatives: if self.placements.len() > 1 {
                self.placements.clone()
            } else {
                Vec::new()
            },
            moves: predicted.map(|placement| self.losses(placement).map(|(_, lost)| lost).sum()),
            lowest_availability: self.availability().map(Availability::percent),
            notes: self.notes(),
            ..Workload::new(&self.binding.workload(), Stage::Planned)
        }
    }

    fn notes(&self) -> Vec<String> {
        let Some(prediction) = &self.prediction else { return Vec::new() };
        let mut notes = Vec::new();
        notes.extend(self.hold().map(|(_, clause)| format!("Nothing would move: {clause}.")));
        if !prediction.outcomes.iter().any(|outcome| matches!(outcome, Outcome::NoClusterFit(_))) {
            notes.extend(
                prediction.filtered.iter().map(|(cluster, why)| format!("{cluster} {why}.")),
            );
        }
        let deciders = [
            (
                prediction.depends_on_release,
                "the release of Karmada, which --karmada-version gives",
            ),
            (prediction.has_ties, "how the scheduler breaks a tie"),
            (
                self.placements.len() > self.of_first_pass,
                "whether one trigger gives more than one pass, as it often does",
            ),
        ];
        let deciders = deciders
            .iter()
            .filter(|(decides, _)| *decides && self.placements.len() > 1)
            .map(|(_, what)| what)
            .join(", and on ");
        notes.extend((!deciders.is_empty()).then(|| format!("The outcome depends on {deciders}.")));
        notes.extend(prediction.is_estimate.then(|| "This is an estimate: free room changes, and a scheduler estimator may find less of it.".into()));
        notes
    }
}
