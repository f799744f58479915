//! Turns a proposal that helps into a remedy: its impact, its risk, and its place in the order.

use std::fmt::Display;
use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::report::{Note, Risk};
use unstuck_scheduler::objects::Pod;

use super::edit::Edit;
use super::field_owner::FieldOwner;
use super::proposal::{Proof, Proposal};
use super::scenario::{EditTarget, Scenario};
use super::strategy::Strategy;
use super::wording::{consequences, delay, id, placement_note, summary};
use super::{evict, proof, suitability, writes};
use crate::analysis::impact::Impact;
use crate::analysis::simulation::quota;
use crate::plan::{Plan, Step};
use crate::report::{How, Remedy, RemedyDetail, RemedyKind, Returns, ScaleUpAnswer};

/// Nodes named in `landsOn`.
const NODES: usize = 20;

pub struct Candidate {
    pub remedy: Remedy,
    pub kind: RemedyKind,
    pub rank: Rank,
    /// How large a change it is, which orders remedies of one rank.
    pub cost: usize,
    pub impact: Impact,
    pub contenders: Vec<Arc<Pod>>,
}

/// The order in which an operator would try remedies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    UndoesCause,
    AddsRoom,
    /// It undoes the cause if that is the cordon.
    Uncordons,
    /// The pods that it evicts all come back.
    MovesPods,
    /// It changes what the author asked for, or takes the room that another pod needs.
    LastResort,
}

impl Candidate {
    pub fn from_proposal(proposal: &Proposal, scenario: &Scenario) -> Option<Self> {
        let (proposal, proof) = Self::prove(proposal, scenario)?;
        Self::new(&proposal, proof, scenario)
    }

    /// With a looser strategy as well, if the workload's own would not see the edit through.
    pub fn prove(proposal: &Proposal, scenario: &Scenario) -> Option<(Proposal, Proof)> {
        let mut best = proof::simulate(proposal, scenario).map(|proof| (proposal.clone(), proof));
        let may_loosen = !proposal.edits.is_empty()
            && proposal.strategy.is_none()
            && best.as_ref().is_none_or(|(_, proof)| proof.stalls);
        if let Some(workload) = scenario.workload()
            && may_loosen
        {
            let mut looser = Strategy::looser_than(&workload, scenario.context)
                .into_iter()
                .map(|strategy| Proposal { strategy: Some(strategy), ..proposal.clone() });
            best = looser
                .find_map(|proposal| {
                    proof::simulate(&proposal, scenario)
                        .filter(|proof| proof.outcome.doubt.is_none())
                        .map(|proof| (proposal, proof))
                })
                .or(best);
        }
        best
    }

    /// `None` means that it is nothing to offer.
    pub fn new(proposal: &Proposal, proof: Proof, scenario: &Scenario) -> Option<Self> {
        let Proof { outcome, pods, .. } = proof;
        let cluster = scenario.cluster;
        let target = scenario.target();
        let mut nodes = outcome.lands_on.iter().filter_map(|name| cluster.node(name));
        if proposal.edits.iter().any(Edit::opens_nodes)
            && nodes.any(suitability::is_other_platform(scenario.pod(), cluster))
        {
            return None;
        }
        // The pod's rules are not at fault if a pool meets them.
        let is_blocked = scenario
            .outlook
            .is_some_and(|it| it.cause.is_some() && it.entry.answer != ScaleUpAnswer::Never);
        if is_blocked && proposal.edits.iter().any(Edit::opens_nodes) {
            return None;
        }
        let owner = FieldOwner::find(proposal, scenario).ok()?;
        let mut plan = match &owner {
            Some(owner) if !owner.is_transparent() => Plan::default(),
            _ => writes::plan(proposal, scenario)?,
        };
        if plan.steps.iter().any(|step| matches!(step, Step::Recreate { .. }))
            && let Err(denial) = quota::check(&pods[..1], &scenario.pods[..1], scenario.context)
        {
            plan.refusal = Some(format!(
                "The pod would be deleted, and could not be created again: {}",
                denial.why
            ));
            plan.steps.clear();
        }
        let impact = proof::impact(proposal, &pods, scenario);
        let is_change = !proposal.edits.is_empty() || proposal.strategy.is_some();
        let is_out_of_reach = is_change
            && plan.steps.is_empty()
            && plan.refusal.is_none()
            && !matches!(scenario.edit_target, EditTarget::Manifest(_));

        let mut doubts = Vec::from_iter(if !is_out_of_reach || owner.is_none() {
            outcome.doubt.clone()
        } else {
            None
        });
        doubts.extend(proposal.add.as_ref().and_then(|nodes| nodes.doubt(scenario)));
        doubts.extend(plan.refusal.iter().map(|refusal| format!("{refusal}.")));
        if is_out_of_reach && owner.is_none() {
            doubts.push(format!("The change has to be made in {target}, and how that replaces its pods was not simulated."));
        }
        if outcome.doubt.is_none() && !scenario.context.has_budget(cluster) {
            doubts.push(
                "The simulation was cut short, so it may stop more pods than are listed.".into(),
            );
        }
        let exceeded = impact.exceeded_budgets();
        let verified = doubts.is_empty() && !is_out_of_reach && exceeded.is_none();
        // The API server holds an eviction to a budget. Nothing holds a preemption or a rollout to one.
        let unchecked = if is_change || (plan.refusal.is_none() && !proposal.evict.is_empty()) {
            exceeded
        } else {
            None
        };
        let withheld = owner.as_ref().map(FieldOwner::why_no_patch).or(unchecked);
        let printed = if withheld.is_none() { &plan.steps[..] } else { &[] };
        let commands = printed.iter().map(|step| writes::command(step, scenario)).collect_vec();

        let mut notes = vec![placement_note(proposal, &outcome, scenario)];
        notes.extend(doubts);
        notes.extend(withheld.iter().map(|why| format!("No command is given, as {why}.")));
        notes.extend(consequences(proposal, &outcome, &plan, scenario));
        notes.extend(delay(proposal, &impact, scenario));
        let place = owner.map_or(target.to_string(), |owner| owner.place(&target));
        let is_asked_for = is_change || !proposal.uncordon.is_empty();
        let lasting = proposal.evict.is_empty()
            && proposal.uncordon.is_empty()
            && (plan.for_git.is_some() || plan.steps.is_empty());
        plan.refusal = plan.refusal.or(withheld);
        // Its writes would be of no use alone.
        if proposal.needs_hardware() {
            plan.steps.clear();
        }
        let (kind, id_target) = id(proposal, scenario);
        let remedy = Remedy {
            id: kind.id(id_target),
            summary: summary(proposal, &place, scenario),
            risk: impact.risk().max(if is_asked_for { Risk::Review } else { Risk::Safe }),
            verified,
            commands,
            lasting,
            notes: notes.into_iter().map(Note::from).collect(),
            detail: RemedyDetail {
                impact: impact.entries(),
                impact_summary: impact.summary(),
                lands_on: Some(outcome.lands_on.into_iter().take(NODES).collect()),
                new_nodes: proposal.add.as_ref().map(|nodes| nodes.entry()),
                new_storage: proposal.storage(scenario).new_storage(),
                new_volumes: proposal.storage(scenario).new_volumes(),
                preempts: Some(impact.by(How::Preempted).map(|it| it.pod.to_string()).collect()),
                plan,
                fix_command: None,
            },
        };
        Some(Self {
            remedy,
            kind,
            rank: rank(proposal, &impact),
            cost: cost(proposal, &impact),
            impact,
            contenders: outcome.contenders,
        })
    }

    pub fn plan(&self) -> &Plan {
        &self.remedy.detail.plan
    }

    pub fn set_id(&mut self, kind: RemedyKind, target: impl Display) {
        self.kind = kind;
        self.remedy.id = kind.id(target);
    }

    /// A remedy that cannot be simulated.
    pub fn advice(kind: RemedyKind, target: impl Display, summary: String) -> Self {
        let remedy = Remedy { lasting: true, ..Remedy::new(kind.id(target), summary, Risk::Safe) };
        Self {
            remedy,
            kind,
            rank: Rank::UndoesCause,
            cost: 1,
            impact: Impact::default(),
            contenders: Vec::new(),
        }
    }
}

fn rank(proposal: &Proposal, impact: &Impact) -> Rank {
    let Proposal { edits, evict, uncordon, .. } = proposal;
    let all_return = || {
        impact.stopped.iter().all(|it| {
            it.recovery.returns() == Returns::Yes
                && !it.is_destructive()
                && !it.availability.is_outage()
                && it.protection().is_none()
        })
    };
    if !edits.iter().all(Edit::is_correction) {
        Rank::LastResort
    } else if !evict.is_empty() {
        if all_return() { Rank::MovesPods } else { Rank::LastResort }
    } else if !uncordon.is_empty() {
        Rank::Uncordons
    } else if proposal.needs_hardware() {
        Rank::AddsRoom
    } else {
        Rank::UndoesCause
    }
}

fn cost(proposal: &Proposal, impact: &Impact) -> usize {
    let losses =
        impact.stopped.iter().filter(|it| it.how != How::Replaced).take(evict::MAX_EVICTIONS);
    let losses = losses.map(|stopped| if stopped.is_destructive() { 4 } else { 1 });
    let evictions = if proposal.evict.is_empty() { 0 } else { 6 };
    let outage = 4 * usize::from(impact.stopped.iter().any(|it| it.availability.is_outage()));
    let others = 2 * proposal.uncordon.len()
        + 2 * usize::from(proposal.strategy.is_some())
        + proposal.classes.len()
        + 3 * proposal.supplies.len()
        + proposal.add.as_ref().map_or(0, |nodes| nodes.cost());
    proposal.edits.iter().map(Edit::cost).chain(losses).sum::<usize>() + evictions + outage + others
}

/// The first that is verified, or else the first.
pub fn first_verified(candidates: impl Iterator<Item = Candidate>) -> Option<Candidate> {
    let mut fallback = None;
    for candidate in candidates {
        if candidate.remedy.verified {
            return Some(candidate);
        }
        fallback.get_or_insert(candidate);
    }
    fallback
}
