//! Pods that get their nodes together or not at all. That one of them fits proves nothing.

mod group;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::report::Risk;
use unstuck_core::{Name, words};
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::{Cluster, Resources};

use self::group::Gang;
use crate::analysis::context::Context;
use crate::analysis::membership::Membership;
use crate::analysis::remedy::{self, Candidate, EditTarget, Scenario};
use crate::analysis::scale_up::Outlook;
use crate::analysis::simulation::{self, Key, ScoringStrategy, key};
use crate::analysis::{FindingBuilder, coverage, equivalence, health, verdict};
use crate::query::Query;
use crate::report::{
    Advice, Code, Diagnosis, PodEntry, RemedyKind, RootCause, ScaleUpAnswer, Verdict,
};

type Outlooks<'p> = HashMap<Key<'p>, Arc<Outlook>>;

/// A gang for which the nodes have too little room.
pub struct Shortfall<'s> {
    members: Vec<Arc<Pod>>,
    needed: usize,
    /// With as many members placed as fit.
    cluster: Cluster<'s>,
    /// As many of the others as the gang needs. Never empty.
    stuck: Vec<Arc<Pod>>,
    sentence: String,
}

/// Puts the cause of each gang that is held up into the entries of its pods.
pub fn diagnose<'s>(
    pods: &[Arc<Pod>],
    entries: &mut [PodEntry],
    outlooks: &Outlooks,
    cluster: &Cluster<'s>,
    context: &Context<'s>,
) -> Vec<Shortfall<'s>> {
    let models =
        pods.iter().filter(|pod| pod.awaits_scheduler()).unique_by(|pod| equivalence::class(pod));
    let namespaces: HashSet<_> =
        models.filter_map(|pod| Some(Membership::of(pod)?.namespace)).collect();
    if namespaces.is_empty() {
        return Vec::new();
    }
    let mut gangs = BTreeMap::<_, Vec<_>>::new();
    for pod in health::live_pods(context, |pod| namespaces.contains(pod.namespace())) {
        if let Some(member) = Membership::of(pod) {
            gangs.entry(member).or_default().push(pod);
        }
    }
    let places: HashMap<_, _> = pods.iter().map(|pod| key(pod)).zip(0..).collect();
    let mut shortfalls = Vec::new();
    for (member, pending) in gangs {
        let unbound = pending.iter().filter(|pod| pod.awaits_scheduler());
        let in_scope: Vec<usize> =
            unbound.filter_map(|pod| places.get(&key(pod)).copied()).collect();
        if in_scope.is_empty() {
            continue;
        }
        let root = match Gang::find(&member, &pending, context) {
            Err(missing) => Some(*missing),
            Ok(None) => None,
            Ok(Some(gang)) => gang
                .held_by_queue(context)
                .or_else(|| gang.incomplete(&member, context))
                .or_else(|| {
                    let shortfall = place(&gang, cluster, context)?;
                    let root = shortfall.cause(&gang, &member, outlooks, context);
                    shortfalls.push(shortfall);
                    root
                }),
        };
        if let Some(root) = root.map(Arc::new) {
            in_scope.into_iter().for_each(|index| set_cause(&mut entries[index], &root));
        }
    }
    shortfalls
}

fn set_cause(entry: &mut PodEntry, root: &Arc<RootCause>) {
    let verdict = match entry.diagnosis.verdict {
        Verdict::Fits | Verdict::Preempts => Verdict::Unschedulable,
        other => other,
    };
    let lead = if root.code == Code::GangDoesNotFit {
        "is unschedulable"
    } else {
        "is not being scheduled"
    };
    entry.difference = None;
    entry.diagnosis = Arc::new(Diagnosis {
        verdict,
        code: root.code,
        cause: format!("{lead}: {}", root.clause),
        stuck: root.code != Code::Queued,
        root: Some(root.clone()),
        reasons: entry.diagnosis.reasons.clone(),
        predicted_message: entry.diagnosis.predicted_message.clone(),
        ..Diagnosis::default()
    });
}

/// `None` if there is room for enough of them, or that cannot be told.
fn place<'s>(gang: &Gang, cluster: &Cluster<'s>, context: &Context) -> Option<Shortfall<'s>> {
    let needed = gang.needed();
    let is_unknown = |pod: &Arc<Pod>| {
        !pod.awaits_scheduler() || coverage::check(pod, context).fatal_gap.is_some()
    };
    let mut models = gang.waiting.iter().unique_by(|pod| &pod.spec);
    if needed < 2 || gang.waiting.len() < needed || models.any(is_unknown) {
        return None;
    }
    let size = |pod: &&Arc<Pod>| {
        let requests = Resources::requested_by(&pod.spec, cluster.features);
        let devices = requests.iter().filter(|(name, _)| name.contains('/')).map(|(_, it)| it);
        Reverse((devices.fold(0, i64::saturating_add), requests.get("cpu"), requests.get("memory")))
    };
    let largest_first = gang.waiting.iter().sorted_by_cached_key(size).collect_vec();
    let smallest_first = largest_first.iter().rev().copied().collect_vec();
    let mut best: Option<(usize, Cluster, Vec<Arc<Pod>>)> = None;
    for (order, scoring) in
        [&largest_first, &smallest_first].into_iter().cartesian_product(ScoringStrategy::BOTH)
    {
        let mut after = cluster.clone();
        let mut stuck: Vec<Arc<Pod>> = Vec::new();
        for pod in order {
            let mut waiting = Pod::clone(pod);
            Arc::make_mut(&mut waiting.spec).preemption_policy = "Never".into();
            let is_like_last = stuck.last().is_some_and(|last| last.spec == pod.spec);
            if is_like_last || simulation::place(&waiting, &mut after, scoring).is_none() {
                stuck.push(Arc::clone(pod));
            }
        }
        let fit = order.len() - stuck.len();
        if fit >= needed {
            return None;
        }
        if best.as_ref().is_none_or(|(most, ..)| fit > *most) {
            best = Some((fit, after, stuck));
        }
    }
    let (fit, cluster, mut stuck) = best?;
    stuck.truncate(needed - fit);
    let more = if gang.placed > 0 { " more" } else { "" };
    let fits = words::pluralize(fit, "fits", "fit");
    let sentence = format!("{} needs {needed}{more} at once, and {fit} {fits}", gang.title);
    Some(Shortfall { members: gang.waiting.clone(), needed, cluster, stuck, sentence })
}

impl<'s> Shortfall<'s> {
    /// `None` if no member fits for a reason other than room, since each then has that as its cause.
    fn cause(
        &self,
        gang: &Gang,
        member: &Membership,
        outlooks: &Outlooks,
        context: &Context,
    ) -> Option<RootCause> {
        let next = verdict::diagnose(&self.stuck[0], &self.cluster, context, false);
        let lacks_room = matches!(
            next.code,
            Code::InsufficientResources | Code::Fragmentation | Code::PodSlotsExhausted
        );
        let has_pool_cause = || {
            outlooks
                .get(&key(&self.stuck[0]))
                .is_some_and(|it| it.cause.is_some() && it.entry.answer != ScaleUpAnswer::Coming)
        };
        if self.stuck.len() == self.needed && (!lacks_room || has_pool_cause()) {
            return None;
        }
        // An autoscaler sees only the members that the scheduler has refused.
        let refused = self
            .members
            .iter()
            .filter(|pod| pod.refusal.as_ref().is_some_and(|it| it.reason == "Unschedulable"));
        let (coming, other): (Vec<_>, Vec<_>) = refused
            .filter_map(|pod| outlooks.get(&key(pod)))
            .partition(|it| it.entry.answer == ScaleUpAnswer::Coming);
        if coming.len() >= self.stuck.len() {
            return Some(
                coming[0]
                    .cause
                    .clone()?
                    .with_facts([format!("{}.", words::capitalize(&self.sentence))]),
            );
        }
        let lead = if self.stuck.len() < self.needed { "With those placed, " } else { "Pod " };
        let why =
            if next.verdict == Verdict::Unschedulable { next.cause.split_once(": ") } else { None };
        let why = why.map(|(_, why)| format!("{lead}{} has no node: {why}.", self.stuck[0].name()));
        let field = gang.field;
        let summary = format!(
            "Make room for {}, or lower the {field} if the job can run with fewer.",
            words::count(self.stuck.len(), "more pod")
        );
        let advice = Advice::new(
            RemedyKind::FixGang,
            format!("{}/{}", member.namespace, member.name),
            Risk::Review,
            summary,
        )
        .with_command(member.describe());
        let of_autoscaler =
            other.iter().find_map(|it| it.cause.as_ref()).map(|it| it.advice.clone());
        Some(
            RootCause::new(Code::GangDoesNotFit, &self.sentence)
                .with_facts(
                    [format!(
                        "Its {field} is {}, so none starts until that many can.",
                        gang.minimum
                    )]
                    .into_iter()
                    .chain(why),
                )
                .with_advice(of_autoscaler.into_iter().flatten().chain([advice])),
        )
    }

    /// New nodes for the members that have no room, if those are alike.
    fn more_nodes(
        &self,
        outlook: Option<&Outlook>,
        query: &Query,
        context: &Context<'s>,
    ) -> Option<Candidate> {
        if !self.stuck.iter().map(|pod| &pod.spec).all_equal() {
            return None;
        }
        // Another scheduler's rules put every count in doubt, so the nodes are counted by the default ones.
        let by_default_rules = |pod: &Arc<Pod>| {
            let mut pod = Pod::clone(pod);
            Arc::make_mut(&mut pod.spec).scheduler_name = Name::default();
            pod.refusal = None;
            Arc::new(pod)
        };
        let stuck = self.stuck.iter().map(by_default_rules).collect_vec();
        let members: HashSet<_> = self.members.iter().map(|pod| key(pod)).collect();
        let mut waiting = simulation::waiting(context.snapshot);
        waiting.retain(|pod| !members.contains(&key(pod)));
        let scenario = Scenario {
            pods: &stuck,
            cluster: &self.cluster,
            waiting: &waiting,
            deadlock: None,
            outlook,
            edit_target: EditTarget::for_pod(&self.stuck[0], context),
            is_hypothetical: false,
            kubectl: &query.kubectl,
            context,
        };
        let mut nodes = remedy::more_nodes(&scenario).filter(|it| it.remedy.verified)?;
        nodes.remedy.verified = self.stuck[0].spec.uses_default_scheduler();
        Some(nodes)
    }
}

/// Adds what holds for the whole gang to the findings about its pods, once those have their remedies.
pub fn add_to_findings<'s>(
    shortfalls: &[Shortfall<'s>],
    builders: &mut [FindingBuilder],
    query: &Query,
    context: &Context<'s>,
) {
    let by_member: HashMap<_, _> =
        shortfalls.iter().flat_map(|it| it.members.iter().map(move |pod| (key(pod), it))).collect();
    for builder in builders {
        let Some(shortfall) = builder.pods.first().and_then(|pod| by_member.get(&key(pod))) else {
            continue;
        };
        if builder.finding.code == Code::GangDoesNotFit {
            let nodes = shortfall.more_nodes(builder.outlook.as_deref(), query, context);
            remedy::attach(nodes.into_iter().collect(), builder);
        } else if shortfall.stuck.len() == shortfall.needed {
            builder.finding.detail.facts.push(format!("Its {}.", shortfall.sentence));
            // Stopping a pod is in vain unless the whole gang then starts.
            builder.finding.remedies.retain(|it| it.verified || it.detail.impact.is_empty());
            if remedy::siblings(builder).len() < shortfall.needed {
                for remedy in builder.finding.remedies.iter_mut().filter(|it| it.verified) {
                    remedy.verified = false;
                    remedy
                        .notes
                        .push("It was not simulated for the gang's other pods.".to_owned().into());
                }
            }
        }
    }
}
