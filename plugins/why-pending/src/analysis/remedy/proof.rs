//! Plays a proposal through: who is replaced, who competes, and whether every pod gets its node.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_common::{
    Name,
    objects::{Pod, Volume},
    output::words,
};

use super::{
    drift, evict,
    situation::{Home, Proposal, Situation},
};
use crate::{
    analysis::{
        owners,
        simulation::{
            self, Taste, quota,
            rollout::Rollout,
            trial::{self, Outcome, Rivalry},
        },
        verdict::observed,
    },
    kinds::{DaemonSet, Deployment, Pace, StatefulSet, Workload},
    scheduler::{Cluster, same},
};

/// How many ways of choosing the first old pods to stop are tried.
const CHOICES: usize = 8;
/// How many replicas that do not exist yet are played through.
const FOLLOWERS: usize = 200;

pub struct Proof {
    pub outcome: Outcome,
    /// Running pods of the workload that the change restarts.
    pub restarts: usize,
    /// Whether the doubt is that the rollout would stop half way.
    pub stalls: bool,
}

/// `None` means that the proposal does not help.
pub fn of(proposal: &Proposal, situation: &Situation) -> Option<Proof> {
    let Situation { lookout, home, .. } = situation;
    let cluster = situation.changed(proposal);
    let edited = situation.edited(&proposal.edits)?.ok()?;
    let is_edited = !proposal.edits.is_empty();
    let count = if is_edited && matches!(home, Home::Pod) { 1 } else { situation.pods.len() };
    let replaced = &situation.pods[..count];
    let mut pods = replaced
        .iter()
        .map(|pod| if is_edited { Arc::new(successor(pod, &edited)) } else { pod.clone() })
        .collect_vec();
    // Breaking a deadlock is worth it even if the rest of the workload lacks room afterwards.
    let is_rescue = situation.deadlock.is_some() && !proposal.evict.is_empty() && !is_edited;
    if !is_rescue {
        pods.extend(followers(&pods[0], situation));
    }
    let is_rival =
        |pod: &&Arc<Pod>| !replaced.iter().chain(&proposal.evict).any(|other| same(other, pod));
    let mut rivals = situation.waiting.iter().filter(is_rival).cloned().collect_vec();
    rivals.extend(
        proposal
            .evict
            .iter()
            .filter(|pod| evict::comes_back(pod))
            .map(|pod| Arc::new(simulation::replacement(pod, 0))),
    );

    let rolls = |workload: &Workload| {
        let is_left = |pod: &Arc<Pod>| pod.is_bound() && is_outdated(pod, situation);
        is_edited
            || proposal.strategy.is_some()
            || (!situation.is_supposed
                && !is_rescue
                && owners::pods_of(workload, lookout).iter().any(is_left))
    };
    let rolling = home.workload().filter(rolls);
    let mut proof = match rolling {
        Some(workload) => rolled_out(
            &workload,
            proposal,
            pods.clone(),
            &cluster.without(replaced),
            rivals,
            situation,
        )?,
        None => {
            let cluster = if is_edited { cluster.without(replaced) } else { cluster };
            Proof {
                outcome: trial::run(&pods, &cluster, &rivals, lookout)?,
                restarts: 0,
                stalls: false,
            }
        }
    };
    if is_edited && !situation.is_supposed {
        // A Deployment that surges has the old pod and the new one at once.
        let surges =
            home.workload().is_some_and(|workload| pace(&workload, proposal).unavailable == 0);
        let denial =
            quota::check(&pods[..1], if surges { &[] } else { &replaced[..1] }, lookout).err();
        proof.outcome.doubt = denial
            .map(|denial| format!("The new pod would be refused: {}.", denial.why))
            .or(proof.outcome.doubt)
            .or_else(|| {
                let (field, target) = (drift::field(situation)?, situation.target());
                Some(format!("The pod differs from the template of {target} in its {field}, so its replacement may too. If the template has been corrected already, delete the pod."))
            });
    }
    let creating = rolling.or(home.workload().filter(|_| pods.len() > count));
    proof.outcome.doubt = (proof.outcome.doubt)
        .or_else(|| beyond_quota(&creating?, &pods[0], proposal, situation))
        .or_else(|| beyond_the_model(situation));
    Some(proof)
}

/// Whether a quota refuses the last of the pods that the workload has yet to create.
fn beyond_quota(
    workload: &Workload,
    pod: &Arc<Pod>,
    proposal: &Proposal,
    situation: &Situation,
) -> Option<String> {
    if situation.is_supposed {
        return None;
    }
    let mut gone = owners::pods_of(workload, situation.lookout);
    let is_old = |pod: &Arc<Pod>| {
        pod.is_bound() && (!proposal.edits.is_empty() || is_outdated(pod, situation))
    };
    if let Some(last) =
        gone.iter().position(is_old).filter(|_| pace(workload, proposal).unavailable == 0)
    {
        gone.swap_remove(last);
    }
    let denial =
        quota::check(&vec![pod.clone(); workload.desired()], &gone, situation.lookout).err()?;
    Some(format!("{} could not create all its pods: {}.", workload.reference(), denial.why))
}

/// The replicas that a StatefulSet creates only once the pod before them is ready. The claims that
/// it makes for them do not exist yet, and are taken to follow their pods.
fn followers(first: &Pod, situation: &Situation) -> Vec<Arc<Pod>> {
    let set =
        situation.home.workload().filter(|set| set.is::<StatefulSet>() && !situation.is_supposed);
    let Some(set) = set else { return Vec::new() };
    let is_own = |volume: &Volume| {
        matches!(volume, Volume::Claim(name) if name.ends_with(&format!("-{}", first.name())))
            || matches!(volume, Volume::Ephemeral(_))
    };
    let mut next = simulation::replacement(first, 0);
    if first.spec.volumes.iter().any(is_own) {
        Arc::make_mut(&mut next.spec).volumes.retain(|volume| !is_own(volume));
    }
    let missing = owners::pods_of(&set, situation.lookout).len()..set.desired();
    let each = missing.take(FOLLOWERS).map(|serial| {
        next.metadata.name = format!("{}-next-{serial}", set.metadata.name).into();
        Arc::new(next.clone())
    });
    each.collect()
}

/// Whether a pod of the workload is of another revision than the one that waits.
fn is_outdated(pod: &Pod, situation: &Situation) -> bool {
    let revision = |pod: &Pod| pod.metadata.labels.get("controller-revision-hash").cloned();
    !owners::is_current(pod, situation.lookout) || revision(pod) != revision(situation.pod())
}

fn beyond_the_model(situation: &Situation) -> Option<String> {
    let sight = situation.lookout.survey(situation.pod());
    let foreign = observed::unmodelled(situation.pod())
        .map(|reasons| format!("the scheduler also reports {reasons}, which is not modelled"));
    let doubts = sight.blind.into_iter().chain(sight.doubts).chain(foreign).collect_vec();
    (!doubts.is_empty()).then(|| format!("It cannot be verified, as {}.", words::and(doubts)))
}

/// The pod in `pod`'s place, with the spec of its edited sibling.
fn successor(pod: &Pod, edited: &Pod) -> Pod {
    let mut next = simulation::replacement(pod, 0);
    let mut spec = edited.spec.as_ref().clone();
    spec.volumes.clone_from(&pod.spec.volumes);
    if pod.is_node_bound() {
        spec.affinity.node.clone_from(&pod.spec.affinity.node);
    }
    next.spec = Arc::new(spec);
    if pod.metadata.controller().is_some() { simulation::revised(next) } else { next }
}

fn pace(workload: &Workload, proposal: &Proposal) -> Pace {
    proposal
        .strategy
        .map_or(workload.pace(workload.desired()), |strategy| strategy.pace(workload.desired()))
}

fn rolled_out(
    workload: &Workload,
    proposal: &Proposal,
    pods: Vec<Arc<Pod>>,
    cluster: &Cluster,
    mut rivals: Vec<Arc<Pod>>,
    situation: &Situation,
) -> Option<Proof> {
    let (lookout, pace) = (situation.lookout, pace(workload, proposal));
    let is_counted = |pod: &Arc<Pod>| {
        !pod.is_bound()
            || cluster
                .node(&pod.node)
                .is_some_and(|info| info.pods.iter().any(|resident| same(&resident.pod, pod)))
    };
    let own = owners::pods_of(workload, lookout).into_iter().filter(is_counted).collect_vec();
    rivals.retain(|rival| !own.iter().any(|pod| same(pod, rival)) || !workload.is::<Deployment>());
    // Without an edit, the rollout that is under way goes on.
    let is_under_way = proposal.edits.is_empty() && !situation.is_supposed;
    let (done, old): (Vec<_>, Vec<_>) = own.into_iter().partition(|pod| {
        is_under_way && workload.is::<Deployment>() && owners::is_current(pod, lookout)
    });
    let running = old.iter().filter(|pod| pod.is_bound()).cloned().collect_vec();

    let (new, first_gone) = if workload.is::<Deployment>() {
        let wanted = workload
            .desired()
            .saturating_sub(done.iter().filter(|pod| pod.is_bound()).count())
            .max(1);
        let more =
            (pods.len()..wanted).map(|serial| Arc::new(simulation::replacement(&pods[0], serial)));
        let stopped = running.len().saturating_sub(wanted.saturating_sub(pace.unavailable));
        (pods.iter().cloned().chain(more).take(wanted).collect_vec(), choices(&running, stopped))
    } else {
        let rolls = (workload.is::<StatefulSet>() || workload.is::<DaemonSet>())
            && workload.spec.strategy.r#type != "OnDelete";
        let nodes = crate::scheduler::plugins::node_affinity::named_nodes(&pods[0].spec)
            .unwrap_or_default();
        let (beside, others): (Vec<_>, Vec<_>) = running
            .iter()
            .cloned()
            .partition(|pod| pod.is_node_bound() && nodes.contains(&pod.node));
        let next = others
            .iter()
            .filter(|pod| rolls && (!is_under_way || is_outdated(pod, situation)))
            .map(|pod| Arc::new(successor(pod, &pods[0])));
        (
            pods.iter().cloned().chain(next).collect_vec(),
            vec![if pace.surge == 0 { beside } else { Vec::new() }],
        )
    };
    let is_one_step = if workload.is::<Deployment>() {
        first_gone[0].len() == running.len()
    } else {
        new.len() == pods.len()
    };
    let first = if is_one_step {
        &new[..]
    } else if workload.is::<Deployment>() {
        &new[..1]
    } else {
        &pods[..]
    };
    let outcomes = first_gone
        .iter()
        .map(|gone| trial::run(first, &cluster.without(gone), &rivals, lookout))
        .collect_vec();
    let has_failure = outcomes.iter().any(Option::is_none);
    let mut outcomes =
        outcomes.into_iter().flatten().sorted_by_key(|outcome| outcome.doubt.is_none());
    let mut outcome = outcomes.next()?;
    let elsewhere: Vec<Name> = outcomes.flat_map(|other| other.lands_on).collect();
    outcome.lands_on = outcome.lands_on.into_iter().chain(elsewhere).unique().collect();

    let restarts = if workload.is::<Deployment>() {
        running.len()
    } else {
        new.len() - pods.len() + first_gone[0].len()
    };
    let mut stalls = has_failure;
    if !is_one_step && !stalls {
        let rivalry = Rivalry::of(&new[..1], &cluster.without(&running), &rivals, lookout);
        let crowded = rivalry.ballast(cluster, lookout).filter(|_| {
            !rivalry.is_entangled && lookout.afford(2 * new.len() * cluster.nodes().len())
        });
        let rollout = Rollout { old, new, pace };
        stalls = crowded.is_none_or(|crowded| {
            Taste::BOTH.iter().any(|taste| !rollout.run(&crowded, *taste).stuck.is_empty())
        });
    }
    if stalls {
        outcome.doubt.get_or_insert_with(|| {
            format!(
                "The rollout of {} could stall before every pod is replaced.",
                workload.reference()
            )
        });
    }
    let is_its_doing = !proposal.edits.is_empty() || proposal.strategy.is_some();
    Some(Proof { outcome, restarts: if is_its_doing { restarts } else { 0 }, stalls })
}

/// Ways in which a controller might pick `count` of the pods. There is at least one.
fn choices(pods: &[Arc<Pod>], count: usize) -> Vec<Vec<Arc<Pod>>> {
    let ways = if count == 0 || count >= pods.len() { 1 } else { pods.len().min(CHOICES) };
    (0..ways)
        .map(|way| {
            pods.iter()
                .cycle()
                .skip(way * pods.len() / ways)
                .take(count.min(pods.len()))
                .cloned()
                .collect()
        })
        .collect()
}
