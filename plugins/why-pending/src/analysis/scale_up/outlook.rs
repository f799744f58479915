//! Why no node comes for a pod: a pool that suits it is blocked, or none suits it.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use itertools::Itertools;
use unstuck_core::objects::Object;
use unstuck_core::{Name, words};
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::plugins::node_affinity;
use unstuck_scheduler::{Cluster, NodeInfo, Resources};

use super::assessment::{Assessment, NewNode, Obstacle, distance};
use super::autoscalers::Pool;
use super::growth::{Growth, can_use_new_node};
use super::history::{History, Said};
use super::node_groups::{self, provisioning_request};
use crate::analysis::health;
use crate::analysis::node_fit::ranking::Distance;
use crate::analysis::simulation::ScoringStrategy;
use crate::kinds::{Event, NodeClaim};
use crate::report::{
    Advice, Code, PoolLoss, PoolRule, PoolStep, RootCause, ScaleUpAnswer, ScaleUpEntry,
};

/// A working autoscaler takes up a pod well within this time.
const REACTION_TIME: Duration = Duration::from_secs(120);

/// For how many waiting pods a higher limit is worked out.
const PODS: usize = 500;

#[derive(Clone)]
pub struct Outlook {
    pub entry: ScaleUpEntry,
    /// `None` where the scheduler's own cause says more.
    pub cause: Option<RootCause>,
    /// What to add to the scheduler's cause in that case.
    pub facts: Vec<String>,
    /// Whether a node is coming, or may yet without anyone's help.
    pub may_get_node: bool,
    /// The nearest pool, and the node that it would add for a pod that suited it.
    pub nearest: Option<(String, NewNode)>,
    pub managed_nodes: Arc<HashSet<Name>>,
}

/// Gives the outlook of pods for which no node is on its way.
pub struct Outlooks<'a, 's> {
    growth: &'a Growth<'a, 's>,
    cluster: &'a Cluster<'a>,
    /// All the pods that a higher limit has to hold.
    waiting: &'a [Arc<Pod>],
    /// For each pool.
    higher_limits: Vec<OnceLock<Option<Advice>>>,
    managed_nodes: Arc<HashSet<Name>>,
}

impl<'a, 's> Outlooks<'a, 's> {
    pub fn new(
        growth: &'a Growth<'a, 's>,
        cluster: &'a Cluster<'a>,
        waiting: &'a [Arc<Pod>],
    ) -> Self {
        let higher_limits = vec![OnceLock::new(); growth.added.len()];
        Self { growth, cluster, waiting, higher_limits, managed_nodes: growth.managed_nodes() }
    }

    pub(super) fn outlook(
        &self,
        answer: ScaleUpAnswer,
        pool: Option<Name>,
        cause: Option<RootCause>,
    ) -> Outlook {
        Outlook {
            entry: ScaleUpEntry { answer, pool, funnel: Vec::new() },
            cause,
            facts: Vec::new(),
            may_get_node: answer == ScaleUpAnswer::Coming,
            nearest: None,
            managed_nodes: self.managed_nodes.clone(),
        }
    }

    /// For a pod that a simulation could not place, even with new nodes.
    pub fn of_hypothetical(&self, pod: &Pod) -> Option<Outlook> {
        let mut outlook = self.by_pools(pod, &History::default())?;
        if outlook.entry.answer == ScaleUpAnswer::Unknown {
            // A pool whose nodes are known has been tried.
            outlook.may_get_node = outlook.nearest.is_none();
            outlook.cause = None;
        }
        Some(outlook)
    }

    /// `None` if nothing supplies nodes for it.
    pub(super) fn of_pending(&self, pod: &Pod, history: &History) -> Option<Outlook> {
        let context = self.growth.context;
        let Some(request) = provisioning_request::named_by(pod) else {
            return self.by_pools(pod, history).or_else(|| self.by_events(pod, history));
        };
        let cause = provisioning_request::state(&request, pod, context);
        let answer = match cause.as_ref().map(|cause| cause.code) {
            Some(Code::NodeComing) => ScaleUpAnswer::Coming,
            Some(_) => ScaleUpAnswer::Blocked,
            None => ScaleUpAnswer::Unknown,
        };
        Some(self.outlook(answer, None, cause))
    }

    fn by_events(&self, pod: &Pod, history: &History) -> Option<Outlook> {
        let Growth { autoscalers, context, .. } = self.growth;
        if !can_use_new_node(pod, context) {
            return None;
        }
        if let Some(cause) = &autoscalers.cluster_autoscaler.halted {
            return Some(self.outlook(ScaleUpAnswer::Blocked, None, Some(cause.clone())));
        }
        let requests = Resources::requested_by(&pod.spec, self.cluster.features);
        let suits = |info: &Arc<NodeInfo>| {
            is_meant_for(pod, info)
                && requests.iter().all(|(name, amount)| amount <= info.allocatable.get(name))
        };
        if history.0.iter().any(|entry| !entry.said.is_karpenter()) {
            context.inputs.require(
                &node_groups::status_request(),
                "the node groups are known only from events",
            );
        }
        if let Some((group, obstacle)) =
            node_groups::from_events(history, self.cluster.nodes().iter().any(suits), context)
        {
            return Some(self.outlook(answer_for(&obstacle), group, Some(obstacle.cause)));
        }
        let last = history.0.first()?;
        let may_get_node = last.is_recent && !last.said.is_refusal();
        let doubt = may_get_node
            .then(|| "An event alone does not show that a node is still on its way.".into());
        let facts = [last.sentence(context)].into_iter().chain(doubt).collect();
        Some(Outlook { facts, may_get_node, ..self.outlook(ScaleUpAnswer::Unknown, None, None) })
    }

    fn by_pools(&self, pod: &Pod, history: &History) -> Option<Outlook> {
        let Growth { autoscalers, context, .. } = self.growth;
        if !self.growth.has_pools() || !can_use_new_node(pod, context) {
            return None;
        }
        let assessments = self.growth.assess(pod, history, self.cluster);
        let waited = context.age(pod.scheduled.or(pod.metadata.created));
        let is_overdue = history.is_refused() || waited.is_some_and(|age| age > REACTION_TIME);
        // If no node has come in time, a pool that looks open is not, and a blocked one explains more.
        let index = assessments
            .iter()
            .position_min_by_key(|it| (it.distance(), it.is_blocked() != is_overdue))?;
        let (pool, nearest) = (autoscalers.pools().nth(index)?, &assessments[index]);
        let obstacle = nearest.main_obstacle();
        let answer = obstacle.map_or(ScaleUpAnswer::Unknown, answer_for);
        let mut outlook = self.outlook(answer, Some(pool.name().clone()), None);
        outlook.entry.funnel = funnel(autoscalers.pools().zip(&assessments), obstacle);
        outlook.may_get_node = !is_overdue
            && assessments
                .iter()
                .any(|it| it.obstacles.is_empty() && it.uncertainty <= distance::TAINT);
        if !nearest.is_blocked() {
            outlook.nearest = nearest.node.clone().map(|node| (pool.title().to_owned(), node));
        }
        let hides_claims =
            matches!(pool, Pool::Karpenter(..)) && !context.snapshot.covers(NodeClaim::KIND, None);
        let is_nominated = history.currently(Said::Nominated).is_some();
        match obstacle {
            // The pod's own NodeClaim may be what fills the pool.
            _ if hides_claims
                && obstacle.is_none_or(|it| is_nominated && it.rule == PoolRule::Limits) =>
            {
                outlook.entry.answer = ScaleUpAnswer::Unknown;
                outlook.may_get_node |= is_nominated;
                outlook.facts.push(format!("{} suits the pod, and whether a node is on its way is unknown without its NodeClaims.", pool.title()));
                outlook.facts.extend(history.current().map(|entry| entry.sentence(context)));
            }
            None if nearest.uncertainty > 0 => {
                outlook.facts.push(format!("What the nodes of {} would be like is not in the API, so it may add one for the pod.", pool.title()));
                outlook.facts.extend(history.current().map(|entry| entry.sentence(context)));
            }
            None => outlook.cause = Some(self.not_started(pod, pool, history, is_overdue)),
            // The scheduler's cause is the one to act on, as the pod is not meant for new nodes.
            Some(obstacle)
                if answer == ScaleUpAnswer::Never && self.is_for_other_nodes(pod, obstacle) =>
            {
                outlook
                    .facts
                    .push(format!("No autoscaler adds a node for it: {}.", obstacle.cause.clause));
            }
            Some(obstacle) => outlook.cause = Some(self.cause(obstacle, nearest, index, pool)),
        }
        if let Some(cause) = &mut outlook.cause
            && answer == ScaleUpAnswer::Blocked
            && nearest.uncertainty > 1
        {
            cause
                .facts
                .push(format!("The API does not show whether {} suits the pod.", pool.title()));
        }
        Some(outlook)
    }

    /// Whether it asks for nodes that exist outside every pool, or to be near another pod.
    fn is_for_other_nodes(&self, pod: &Pod, obstacle: &Obstacle) -> bool {
        let managed = &self.managed_nodes;
        let suits =
            |info: &Arc<NodeInfo>| !managed.contains(info.name()) && is_meant_for(pod, info);
        match obstacle.rule {
            PoolRule::Requirements => {
                obstacle.distance >= distance::LABEL && self.cluster.nodes().iter().any(suits)
            }
            PoolRule::PodRules => !pod.spec.affinity.pod.is_empty(),
            _ => false,
        }
    }

    fn cause(
        &self,
        obstacle: &Obstacle,
        assessment: &Assessment,
        index: usize,
        pool: Pool,
    ) -> RootCause {
        let mut cause = obstacle.cause.clone();
        if matches!(cause.code, Code::PoolLimitReached | Code::GroupAtMaximum) {
            cause.advice.extend(
                self.higher_limits[index].get_or_init(|| self.higher_limit(index, pool)).clone(),
            );
        }
        let others = assessment.obstacles.iter().filter(|other| !std::ptr::eq(*other, obstacle));
        cause.with_facts(others.take(2).map(|other| format!("Also, {}.", other.cause.clause)))
    }

    fn higher_limit(&self, index: usize, pool: Pool) -> Option<Advice> {
        let mut growth = self.growth.without_limits_on(index);
        let mut cluster = self.cluster.clone();
        let placed = self
            .waiting
            .iter()
            .take(PODS)
            .filter_map(|pod| growth.place(pod, &mut cluster, ScoringStrategy::Packing));
        let placed = placed.collect_vec();
        let helped = placed
            .iter()
            .filter(|it| growth.entry(it).is_some_and(|it| it.pool.as_ref() == Some(pool.name())))
            .count();
        let added = &growth.added[index];
        let advice = pool.raise_limit(added, &cluster, growth.context)?;
        let more = added.len() - self.growth.added[index].len();
        let cost = "The limit probably caps the cost, and the cloud has to have the machines.";
        Some(match more {
            0 => advice.with_note(cost),
            _ => advice.with_note(format!(
                "That allows {} for {}. {cost}",
                words::count(more, "more node"),
                words::count(helped, "waiting pod")
            )),
        })
    }

    fn not_started(&self, pod: &Pod, pool: Pool, history: &History, is_overdue: bool) -> RootCause {
        let context = self.growth.context;
        let (autoscaler, pods) = pool.autoscaler();
        let title = format!("{} has not started a node", pool.title());
        let yet = if is_overdue { "" } else { " yet" };
        let clause = format!(
            "{} seems able to take it, and {autoscaler} has started no node for it{yet}",
            pool.title()
        );
        let fact = match history.0.first() {
            Some(entry) => entry.sentence(context),
            None if is_overdue && !context.snapshot.covers(Event::KIND, Some(pod.namespace())) => {
                "The pod's events could not be read.".into()
            }
            None if is_overdue => {
                format!("{} has written no event on the pod.", words::capitalize(autoscaler))
            }
            None => {
                "An autoscaler usually takes up a pod within a minute. --watch follows it.".into()
            }
        };
        let suspect = (is_overdue && matches!(pool, Pool::Group(..)))
            .then(|| "It can stop at its --max-nodes-total without an event.".into());
        let advice = if is_overdue { pods.first() } else { None };
        let advice = advice.map(|pod| health::read_log(pod, "why it adds no node"));
        RootCause::new(Code::ScaleUpNotStarted, title)
            .with_clause(clause)
            .with_facts([fact].into_iter().chain(pool.long_scale_up(context).or(suspect)))
            .with_advice(advice)
    }
}

/// By the node's labels and its lasting taints.
fn is_meant_for(pod: &Pod, info: &NodeInfo) -> bool {
    let repels =
        |taint| Distance::from_taint(taint) != Distance::Unavailable && !pod.spec.tolerates(taint);
    node_affinity::matches(&pod.spec, info) && !info.node.taints.iter().any(repels)
}

fn answer_for(obstacle: &Obstacle) -> ScaleUpAnswer {
    if obstacle.distance == 0 { ScaleUpAnswer::Blocked } else { ScaleUpAnswer::Never }
}

/// Puts each pool under the rule that keeps it furthest from the pod.
fn funnel<'a, 's: 'a>(
    pools: impl Iterator<Item = (Pool<'a, 's>, &'a Assessment)>,
    deciding: Option<&Obstacle>,
) -> Vec<PoolStep> {
    let pools = pools.sorted_by_key(|(_, assessment)| assessment.distance()).collect_vec();
    let stopped = pools.iter().filter_map(|(pool, assessment)| {
        let obstacle = assessment.main_obstacle()?;
        Some((obstacle.rule, PoolLoss { pool: pool.name().clone(), why: obstacle.why.clone() }))
    });
    let mut left = pools.len();
    let steps = stopped.into_group_map().into_iter().sorted_by_key(|(rule, _)| *rule).map(
        |(rule, lost)| {
            left -= lost.len();
            PoolStep { rule, left, decisive: deciding.is_some_and(|it| it.rule == rule), lost }
        },
    );
    steps.collect()
}
