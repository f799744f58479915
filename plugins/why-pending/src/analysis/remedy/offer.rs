//! Turns a proposal that helps into a remedy: its words, its risk, and its writes.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Map, Value, json};
use unstuck_common::{
    objects::{Node, Object, Pod},
    output::words,
    report::{Remedy, Risk},
    source::Handle,
};

use super::{
    edit::{self, Edit},
    evict, patch,
    proof::{self, Proof},
    situation::{Home, Proposal, Situation},
    storage::Supplies,
    strategy::Strategy,
};
use crate::{
    analysis::{
        gitops, owners,
        simulation::{self, Taste, trial::Outcome},
    },
    kinds::{Deployment, StatefulSet, Workload},
    plan::{Plan, Step},
    scheduler::same,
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
        let mut plan = plan(proposal, situation)?;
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
        notes.extend(consequences(proposal, &plan, restarts, situation));
        notes.extend(delay(proposal, &outcome, restarts, situation));
        let mut more = Map::new();
        more.insert("landsOn".into(), json!(outcome.lands_on.iter().take(NODES).collect_vec()));
        more.insert(
            "preempts".into(),
            json!(outcome.victims.iter().map(ToString::to_string).collect_vec()),
        );
        more.extend(proposal.add.as_ref().map(|nodes| ("newNodes".into(), nodes.describe())));
        more.extend(supplies(proposal, situation).describe());
        let stops_a_pod = restarts > 0 || !proposal.evict.is_empty() || !outcome.victims.is_empty();
        let remedy = Remedy {
            id: id(proposal, situation),
            summary: summary(proposal, situation),
            risk: if stops_a_pod { Risk::Disruptive } else { Risk::Safe },
            verified: outcome.doubt.is_none() && plan.refusal.is_none() && !is_out_of_reach,
            commands: plan.steps.iter().map(|step| command(step, situation)).collect(),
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
    evict::delay(&pod, gone.filter(|other| other.is_bound()), lookout.snapshot)
}

fn command(step: &Step, situation: &Situation) -> String {
    let is_own = |handle: &Handle| {
        situation.pods.iter().any(|pod| Handle::new(Pod::KIND, &pod.metadata) == *handle)
    };
    match step {
        // A StatefulSet that manages its pods in parallel may have deleted it already.
        Step::Evict(pod) if is_own(pod) && situation.home.workload().is_some() => {
            situation.kubectl.on("delete", pod, &["--ignore-not-found"])
        }
        _ => situation.kubectl.step(step),
    }
}

fn supplies<'a>(proposal: &'a Proposal, situation: &'a Situation) -> Supplies<'a> {
    Supplies::new(&proposal.supplies, situation.cluster.snapshot)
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
        .or_else(|| supplies(proposal, situation).id())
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
        supplies(proposal, situation).summary(),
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
    notes.extend(supplies(proposal, situation).notes());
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

/// `None` means that an edit has nothing to take hold of, as when a webhook adds the field.
fn plan(proposal: &Proposal, situation: &Situation) -> Option<Plan> {
    let mut plan =
        Plan { refusal: evict::refusal(&proposal.evict, situation.lookout), ..Plan::default() };
    plan.steps.extend(proposal.classes.iter().cloned().map(Step::CreateClass));
    for info in proposal.uncordon.iter().filter_map(|name| situation.cluster.node(name)) {
        let [patch, undo] =
            [false, true].map(|cordoned| json!({"spec": {"unschedulable": cordoned}}));
        plan.steps.push(Step::Patch {
            object: Handle::new(Node::KIND, &info.node.metadata),
            patch,
            undo: Some(undo),
        });
    }
    plan.steps.extend(supplies(proposal, situation).steps());
    let only_tolerates = proposal.edits.iter().all(|edit| matches!(edit, Edit::Tolerate(_)));
    match &situation.home {
        _ if proposal.edits.is_empty() && proposal.strategy.is_none() => {}
        Home::Template(workload) => in_template(workload, proposal, situation, &mut plan)?,
        Home::Manifest(_) => return Some(Plan::default()),
        Home::Elsewhere(_) if !only_tolerates => return Some(Plan::default()),
        Home::Pod | Home::Elsewhere(_) => {
            let before = situation.spec()?;
            let after = applied(&proposal.edits, &before)?;
            let (handle, patch) = (
                |pod: &Pod| Handle::new(Pod::KIND, &pod.metadata),
                json!({"spec": patch::strategic(&before, &after)}),
            );
            let is_bare = matches!(situation.home, Home::Pod);

            match only_tolerates {
                true => {
                    let pods = &situation.pods[..if is_bare { 1 } else { situation.pods.len() }];
                    plan.steps.extend(pods.iter().map(|pod| Step::Patch {
                        object: handle(pod),
                        patch: patch.clone(),
                        undo: None,
                    }));
                }
                false => plan.steps.push(Step::Recreate {
                    pod: handle(situation.pod()),
                    change: patch::for_recreating(&before, after),
                }),
            }
        }
    }
    plan.steps.extend(
        proposal.evict.iter().map(|pod| Step::Evict(Handle::new(Pod::KIND, &pod.metadata))),
    );
    Some(plan)
}

fn applied(edits: &[Edit], spec: &Value) -> Option<Value> {
    let mut spec = spec.clone();
    edits.iter().all(|edit| edit.apply(&mut spec)).then_some(spec)
}

fn in_template(
    workload: &Workload,
    proposal: &Proposal,
    situation: &Situation,
    plan: &mut Plan,
) -> Option<()> {
    let (mut patch, mut undo) = (json!({}), json!({}));
    if !proposal.edits.is_empty() {
        let before = workload.template().spec();
        let after = applied(&proposal.edits, &before)?;
        patch["spec"]["template"]["spec"] = patch::strategic(&before, &after);
        undo["spec"]["template"]["spec"] = patch::strategic(&after, &before);
    }
    if let Some((field, new, old)) = proposal.strategy.map(|strategy| strategy.patch(workload)) {
        (patch["spec"][field], undo["spec"][field]) = (new, old);
    }
    plan.for_git = Some((workload.handle(), patch.clone()));
    let others = owners::pods_of(workload, situation.lookout)
        .into_iter()
        .filter(|pod| pod.is_bound() && !same(pod, situation.pod()));
    plan.replaced_by =
        Some((workload.handle(), others.map(|pod| pod.metadata.uid.clone()).collect()));
    plan.steps.push(Step::Patch { object: workload.handle(), patch, undo: Some(undo) });
    // These controllers leave a Pending pod as it is.
    let is_left = workload.is::<StatefulSet>()
        || workload.kind.name == "ReplicaSet"
        || workload.spec.strategy.r#type == "OnDelete";
    if is_left && !situation.is_supposed {
        plan.steps.extend(
            situation.pods.iter().map(|pod| Step::Evict(Handle::new(Pod::KIND, &pod.metadata))),
        );
    }
    // Below its partition, a StatefulSet goes on creating pods from the old template.
    (workload.spec.strategy.rolling_update.partition == 0).then_some(())
}
