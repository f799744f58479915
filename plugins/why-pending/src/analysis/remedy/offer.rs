//! Turns a proposal that helps into a remedy: its words, its risk, and its cost.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Map, json};
use unstuck_common::{
    objects::Pod,
    output::words,
    report::{Remedy, Risk},
};

use super::{
    edit::{self, Edit},
    evict,
    proof::{self, Proof},
    situation::{Home, Proposal, Situation},
    strategy::Strategy,
    writes,
};
use crate::{
    analysis::{
        gitops, owners,
        simulation::{self, Taste, trial::Outcome},
    },
    kinds::Deployment,
    plan::{Plan, Step},
    scheduler::SupplyKind,
};

/// Nodes named in `landsOn`.
const NODES: usize = 20;

pub struct Offer {
    pub remedy: Remedy,
    pub plan: Plan,
    /// How large a change it is, which orders remedies of equal risk.
    pub cost: usize,
    pub victims: Vec<Arc<Pod>>,
    pub contenders: Vec<Arc<Pod>>,
}

impl Offer {
    /// With a looser strategy as well, if the workload's own would not see the edit through.
    pub fn of(proposal: &Proposal, situation: &Situation) -> Option<Self> {
        let mut best = proof::of(proposal, situation).map(|proof| (proposal.clone(), proof));
        let may_loosen = !proposal.edits.is_empty()
            && proposal.strategy.is_none()
            && best.as_ref().is_none_or(|(_, proof)| proof.stalls);
        if let Some(workload) = situation.home.workload().filter(|_| may_loosen) {
            let mut looser = Strategy::looser_than(&workload, situation.lookout)
                .into_iter()
                .map(|strategy| Proposal { strategy: Some(strategy), ..proposal.clone() });
            best = looser
                .find_map(|proposal| {
                    proof::of(&proposal, situation)
                        .filter(|proof| proof.outcome.doubt.is_none())
                        .map(|proof| (proposal, proof))
                })
                .or(best);
        }
        let (proposal, proof) = best?;
        Self::new(&proposal, proof, situation)
    }

    pub fn new(
        proposal: &Proposal,
        Proof { outcome, restarts, .. }: Proof,
        situation: &Situation,
    ) -> Option<Self> {
        let mut plan = writes::plan(proposal, situation)?;
        let is_change = !proposal.edits.is_empty() || proposal.strategy.is_some();
        let is_out_of_reach =
            is_change && plan.steps.is_empty() && !matches!(situation.home, Home::Manifest(_));
        let mut notes = vec![landing(&outcome, situation)];
        notes.extend(
            outcome
                .doubt
                .clone()
                .into_iter()
                .chain(plan.refusal.iter().map(|refusal| format!("{refusal}."))),
        );
        if is_out_of_reach {
            notes.push(format!("The change has to be made in {}, and how that replaces its pods was not simulated.", situation.target()));
        }
        if proposal.add.as_ref().is_some_and(|nodes| nodes.count > 1)
            && !outcome.contenders.is_empty()
        {
            let others = words::some(&outcome.contenders, outcome.contenders.len(), 2);
            notes.push(format!(
                "The number allows for {others}, which could take the new room first."
            ));
        }
        notes.extend(consequences(proposal, &plan, restarts, situation));
        notes.extend(delay(proposal, &outcome, restarts, situation));
        let mut more = Map::new();
        more.insert("landsOn".into(), json!(outcome.lands_on.iter().take(NODES).collect_vec()));
        more.insert(
            "preempts".into(),
            json!(outcome.victims.iter().map(ToString::to_string).collect_vec()),
        );
        more.extend(proposal.add.as_ref().map(|nodes| ("newNodes".into(), nodes.describe())));
        more.extend(proposal.storage(situation).describe());
        let stops_a_pod = restarts > 0 || !proposal.evict.is_empty() || !outcome.victims.is_empty();
        let remedy = Remedy {
            id: id(proposal, situation),
            summary: summary(proposal, situation),
            risk: if stops_a_pod { Risk::Disruptive } else { Risk::Safe },
            verified: outcome.doubt.is_none() && plan.refusal.is_none() && !is_out_of_reach,
            commands: plan.steps.iter().map(|step| writes::command(step, situation)).collect(),
            lasting: proposal.evict.is_empty()
                && proposal.uncordon.is_empty()
                && (plan.for_git.is_some() || plan.steps.is_empty()),
            notes,
            more,
        };
        // Its writes would be of no use alone.
        if proposal.needs_hardware() {
            plan.steps.clear();
        }
        Some(Self {
            remedy,
            plan,
            cost: cost(proposal, &outcome.victims),
            victims: outcome.victims,
            contenders: outcome.contenders,
        })
    }

    /// A remedy that cannot be simulated.
    pub fn advice(id: String, summary: String, commands: Vec<String>) -> Self {
        let remedy = Remedy {
            id,
            summary,
            risk: Risk::Safe,
            verified: false,
            commands,
            lasting: true,
            notes: Vec::new(),
            more: Map::new(),
        };
        Self { remedy, plan: Plan::default(), cost: 1, victims: Vec::new(), contenders: Vec::new() }
    }
}

fn delay(
    proposal: &Proposal,
    outcome: &Outcome,
    restarts: usize,
    situation: &Situation,
) -> Option<String> {
    let (pod, lookout) = (situation.edited(&proposal.edits)?.ok()?, situation.lookout);
    let rolled = situation.home.workload().filter(|_| restarts > 0);
    let replaced = rolled.map_or(Vec::new(), |workload| owners::pods_of(&workload, lookout));
    let gone = proposal.evict.iter().chain(&outcome.victims).chain(&replaced);
    let releases = proposal.supplies.iter().any(|supply| supply.kind == SupplyKind::Release);
    (releases || evict::go_unnoticed(&pod, gone.filter(|other| other.is_bound()), lookout.snapshot))
        .then(|| {
            "The scheduler can overlook this change, and then takes about 5 minutes to try again."
                .into()
        })
}

fn cost(proposal: &Proposal, victims: &[Arc<Pod>]) -> usize {
    let loss = |pod: &Arc<Pod>| if evict::is_expendable(pod) { 1 } else { 4 };
    let evictions = if proposal.evict.is_empty() { 0 } else { 6 };
    let others = 2 * proposal.uncordon.len()
        + 2 * usize::from(proposal.strategy.is_some())
        + proposal.classes.len()
        + 3 * proposal.supplies.len()
        + proposal.add.as_ref().map_or(0, |nodes| nodes.cost());
    proposal
        .edits
        .iter()
        .map(Edit::cost)
        .chain(proposal.evict.iter().chain(victims).map(loss))
        .sum::<usize>()
        + evictions
        + others
}

fn id(proposal: &Proposal, situation: &Situation) -> String {
    let target = situation.target().path();
    (proposal.evict.last().map(|pod| format!("evict:{pod}")))
        .or_else(|| proposal.edits.last().map(|edit| format!("{}:{target}", edit.tag())))
        .or_else(|| proposal.add.as_ref().map(|nodes| format!("add-nodes:{}", nodes.model())))
        .or_else(|| proposal.storage(situation).id())
        .or_else(|| proposal.uncordon.first().map(|node| format!("uncordon:{node}")))
        .unwrap_or_else(|| format!("strategy:{target}"))
}

fn summary(proposal: &Proposal, situation: &Situation) -> String {
    let changes = (!proposal.edits.is_empty())
        .then(|| edit::summary(&proposal.edits))
        .into_iter()
        .chain(proposal.strategy.map(Strategy::summary))
        .join(", and ");
    let clauses = [
        proposal.add.as_ref().map(|nodes| nodes.summary()),
        proposal.storage(situation).summary(),
        (!proposal.uncordon.is_empty())
            .then(|| format!("uncordon {}", words::and(&proposal.uncordon))),
        (!changes.is_empty()).then(|| format!("in {}, {changes}", situation.target())),
        (!proposal.evict.is_empty())
            .then(|| format!("evict {}", words::some(&proposal.evict, proposal.evict.len(), 3))),
    ];
    format!("{}.", words::capital(&clauses.into_iter().flatten().join("; ")))
}

fn landing(Outcome { lands_on, victims, .. }: &Outcome, situation: &Situation) -> String {
    let pod = if situation.pods.len() > 1 { "The first pod" } else { "The pod" };
    let names = words::some(lands_on, lands_on.len(), 3);
    match (&lands_on[..], &victims[..]) {
        ([node, ..], _) if victims.iter().any(|victim| victim.node != *node) => {
            format!(
                "{pod} then preempts {}, and lands on {node}.",
                words::some(victims, victims.len(), 3)
            )
        }
        ([node, others @ ..], [_, ..]) => {
            let tie = if others.is_empty() { "" } else { ", or equal pods on another node" };
            format!(
                "{pod} then preempts {} on {node}{tie}.",
                words::some(victims, victims.len(), 3)
            )
        }
        ([only], _) if only.starts_with('(') => format!("{pod} then lands on the new node."),
        ([first, ..], _)
            if first.starts_with('(') && lands_on.iter().all(|node| node.starts_with('(')) =>
        {
            format!("{pod} then lands on one of the new nodes.")
        }
        ([only], _) => format!("{pod} then lands on {only}."),
        _ => format!(
            "{pod} then lands on one of {names}; scoring, which is not modelled, decides which."
        ),
    }
}

fn consequences(
    proposal: &Proposal,
    plan: &Plan,
    restarts: usize,
    situation: &Situation,
) -> Vec<String> {
    let mut notes = proposal.edits.iter().filter_map(Edit::caution).unique().collect_vec();
    notes.extend(proposal.storage(situation).notes());
    if matches!(situation.home, Home::Pod) && !proposal.edits.is_empty() && situation.pods.len() > 1
    {
        notes
            .push("That changes this pod alone. Name each of the others to get its remedy.".into());
    }
    if !proposal.evict.is_empty() {
        notes.extend(evict::outranking(&proposal.evict, situation.pod()));
        let mut after = situation.changed(proposal);
        if let Some(Ok(pod)) = situation.edited(&proposal.edits) {
            simulation::place(&pod, &mut after, Taste::Pack);
        }
        notes.extend(evict::fates(&proposal.evict, &after, situation.lookout));
    }
    if !proposal.uncordon.is_empty() {
        notes.push(
            "Find out first why it was cordoned: a drain or an upgrade may be under way.".into(),
        );
    }
    if plan.steps.iter().any(|step| matches!(step, Step::Recreate { .. })) {
        notes.push(
            "That field of a pod cannot be changed, so the pod is deleted and created again."
                .into(),
        );
    }
    let Some(workload) = situation.home.workload().filter(|_| plan.for_git.is_some()) else {
        return notes;
    };
    if restarts > 0 {
        let is_outage = proposal.strategy.is_some_and(|strategy| {
            strategy.pace(workload.desired()).unavailable >= workload.desired()
        }) && workload.is::<Deployment>();
        let outage = if is_outage {
            " It is down until a new pod is ready, in this rollout and in each later one."
        } else {
            ""
        };
        notes.push(format!(
            "It replaces {} of {}.{outage}",
            words::count(restarts, "running pod"),
            workload.reference()
        ));
    }
    notes.extend(gitops::fate_of_edit(&workload, situation.lookout));
    notes
}
