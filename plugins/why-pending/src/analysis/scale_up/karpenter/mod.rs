//! Karpenter: whether a NodePool would add a node for a pod, and which NodeClaims are on their way.

mod labels;
mod limits;
mod machine;
mod placement;
mod pool;
mod readiness;
mod sizes;

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use unstuck_core::objects::ObjectRef;
use unstuck_core::selector::Labels;
use unstuck_core::snapshot::Request;
use unstuck_scheduler::objects::{Node, Pod};
use unstuck_scheduler::{Cluster, Reason, Resources};

use self::labels::ZONE;

pub use self::limits::{Limit, raise as raise_limits};
use self::machine::{Choice, Machines};
pub use self::pool::KarpenterPool;
use self::sizes::{Catalog, Size};
use super::assessment::{
    Assessment, NewNode, Obstacle, distance, is_pod_rule, reasons_on, topology_keys,
};
use super::history::{History, PROVISIONING_TIME};
use super::upcoming::Upcoming;
use crate::analysis::context::Context;
use crate::analysis::health::{self, LeaseState};
use crate::analysis::node_fit::phrases;
use crate::analysis::simulation::NodeTemplate;
use crate::kinds::{Event, NODE_POOL_LABEL, NodeClaim, NodePool, PersistentVolume};
use crate::report::{Advice, Code, Command, PoolRule, RemedyKind, RootCause};

/// Karpenter gives up on a NodeClaim that has not launched in this time.
const LAUNCH_TIME: Duration = Duration::from_secs(5 * 60);

const SHARE_UNKNOWN: &str = "their share of a new node was not counted";

pub struct Karpenter<'s> {
    /// In the order in which it tries them.
    pub pools: Vec<KarpenterPool<'s>>,
    pub pods: Vec<&'s Arc<Pod>>,
    down: Option<RootCause>,
    launch_errors: Vec<&'s Event>,
    /// Of all nodes, in a pool or not.
    sizes: Vec<Size>,
}

impl<'s> Karpenter<'s> {
    /// `None` if there is no NodePool, or none can be read.
    pub fn find(context: &Context<'s>) -> Option<Self> {
        let snapshot = context.snapshot;
        let request = Request::list::<NodePool>(None);
        let is_seen = context.inputs.is_available(&request);
        if snapshot.is_unserved(request.kind) || (is_seen && snapshot.count::<NodePool>() == 0) {
            return None;
        }
        let pods = health::live_pods(context, is_controller);
        let has_nodes =
            snapshot.all::<Node>().any(|node| node.metadata.labels.get(NODE_POOL_LABEL).is_some());
        let consequence = "whether Karpenter adds a node is unknown";
        if has_nodes || !pods.is_empty() {
            context.inputs.require(&request, consequence);
        } else {
            context.inputs.require_if_live(&request, consequence);
        }
        snapshot.all::<NodePool>().next()?;
        context.inputs.require_kind::<NodeClaim>(None, "whether a node is on its way is unknown");
        context.daemons(SHARE_UNKNOWN);
        let pools = snapshot.all::<NodePool>().sorted_by_key(|pool| Reverse(pool.spec.weight));
        Some(Self {
            pools: pools.map(|pool| KarpenterPool::new(pool, context)).collect(),
            down: down(&pods, context),
            launch_errors: readiness::launch_errors(context),
            sizes: pool::sizes_of(snapshot.all::<Node>().map(AsRef::as_ref)),
            pods,
        })
    }

    /// `added` are the nodes that the pool is supposed to have added. `None` lifts its limits.
    pub fn assess(
        &self,
        pool: &KarpenterPool,
        pod: &Pod,
        added: Option<&[NewNode]>,
        history: &History,
        cluster: &Cluster,
        context: &Context,
    ) -> Assessment {
        let placement::Placement { wanted, obstacles: mismatches } =
            placement::check(pool, pod, cluster, context);
        let mut obstacles = Vec::from_iter(self.blocker(pool, history, context));
        obstacles.extend(mismatches);
        if pool.object.spec.replicas.is_some() {
            let why = "keeps a fixed number of nodes, by its spec.replicas";
            obstacles.push(Obstacle::mismatch(PoolRule::Limits, distance::TAINT, &pool.title, why));
        }
        let keys = topology_keys(pod);
        let mut templates = pool
            .labels
            .variants(&wanted, &keys)
            .into_iter()
            .map(|labels| template(pool, labels, context));
        let Some(first) = templates.next() else {
            return Assessment { obstacles, ..Assessment::default() };
        };
        let rules = [&pool.labels.rules[..], &wanted].concat();
        let machines = Machines {
            pool,
            catalog: Catalog::new(&rules, &pool.sizes, &self.sizes),
            limits: added.map(|added| Limit::all(pool, added)),
            pod: Resources::requested_by(&pod.spec, cluster.features),
            daemons: first.daemons_share(cluster),
            history,
            context,
        };
        let Choice { size, is_assumed, obstacle } = machines.choose();
        obstacles.extend(obstacle);
        if obstacles.is_empty() && is_assumed && !machines.is_ordinary() {
            return Assessment { obstacles, node: None, uncertainty: 1 };
        }
        let sized = [first].into_iter().chain(templates).map(|mut template| {
            template.node.allocatable = size.allocatable.clone();
            template.node.metadata.name =
                if size.node.is_empty() { pool.title.as_str().into() } else { size.node.clone() };
            let broken = if keys.is_empty() {
                None
            } else {
                reasons_on(&template, pod, cluster).into_iter().find(is_pod_rule)
            };
            (template, broken)
        });
        let Some((template, broken)) = sized.find_or_first(|(_, broken)| broken.is_none()) else {
            return Assessment::default();
        };
        obstacles.extend(broken.map(|reason| against_pod_rule(pool, &reason, context)));
        Assessment {
            obstacles,
            node: Some(NewNode { template, capacity: size.capacity, is_size_assumed: is_assumed }),
            uncertainty: 0,
        }
    }

    fn blocker(
        &self,
        pool: &KarpenterPool,
        history: &History,
        context: &Context,
    ) -> Option<Obstacle> {
        let down =
            self.down.clone().map(|cause| Obstacle::shared("has no Karpenter to serve it", cause));
        down.or_else(|| readiness::not_ready(pool, context))
            .or_else(|| readiness::launch_failure(pool, &self.launch_errors, history, context))
            .or_else(|| readiness::not_joining(pool, history, context))
    }

    /// Whether the pod's own history shows that the NodeClaim is only the latest of a series.
    pub fn is_in_vain(&self, upcoming: &Upcoming, history: &History, context: &Context) -> bool {
        let pool = self.pools.iter().find(|pool| *pool.name() == upcoming.pool);
        upcoming.nodes.is_empty()
            && pool.is_some_and(|pool| readiness::not_joining(pool, history, context).is_some())
    }

    pub fn upcoming(&self, cluster: &Cluster, context: &Context) -> Vec<Upcoming> {
        let pools = if self.down.is_some() { &[] } else { &self.pools[..] };
        let each = pools.iter().flat_map(|pool| {
            let is_failing = readiness::not_ready(pool, context).is_some()
                || readiness::launch_failure(
                    pool,
                    &self.launch_errors,
                    &History::default(),
                    context,
                )
                .is_some();
            let live = pool.claims.iter().filter(move |claim| {
                let limit = if claim.is("Launched") { PROVISIONING_TIME } else { LAUNCH_TIME };
                !claim.is("Initialized")
                    && !claim.metadata.is_terminating()
                    && (claim.is("Launched") || !is_failing)
                    && context.age(claim.metadata.created).is_some_and(|age| age <= limit)
            });
            live.map(move |claim| upcoming(claim, pool, cluster, context))
        });
        each.collect()
    }
}

fn is_controller(pod: &Pod) -> bool {
    let workload = pod.metadata.controller().map_or(pod.name(), |owner| &owner.name);
    pod.metadata.labels.get("app.kubernetes.io/name").is_some_and(|name| name == "karpenter")
        || workload.rsplit_once('-').is_some_and(|(stem, _)| stem == "karpenter")
}

fn down(pods: &[&Arc<Pod>], context: &Context) -> Option<RootCause> {
    const LEASE: &str = "karpenter-leader-election";
    // Where the cloud runs it, a Lease or a pod can be left from a Karpenter of one's own.
    let is_managed =
        |pool: &Arc<NodePool>| pool.spec.template.spec.node_class_ref.group == "eks.amazonaws.com";
    let newest =
        context.snapshot.all::<NodeClaim>().filter_map(|claim| claim.metadata.created).max();
    if context.snapshot.all::<NodePool>().all(is_managed)
        || (context.age(newest).is_some() && !context.is_overdue(newest))
    {
        return None;
    }
    let failing = health::all_in_trouble(pods);
    let expired = match health::lease(None, LEASE, context) {
        LeaseState::Held => return None,
        LeaseState::Expired(sentence) => Some(sentence),
        LeaseState::Unknown => failing.map(|_| None)?,
    };
    let list = Command::plain(&[
        "get",
        "deployments,pods",
        "-A",
        "-l",
        "app.kubernetes.io/name=karpenter",
    ]);
    let advice = match (failing, pods.first()) {
        (Some((pod, trouble)), _) => trouble.advice(pod),
        (None, Some(pod)) => health::read_log(pod, "why it does not take its Lease"),
        (None, None) => Advice::inspect("karpenter", "Find out why Karpenter has no pod.", list),
    };
    let state = failing.map(|(pod, trouble)| trouble.sentence(pod));
    let cause = RootCause::new(Code::AutoscalerDown, "Karpenter is not running");
    Some(cause.with_facts(state.into_iter().chain(expired)).with_advice([advice]))
}

fn template(pool: &KarpenterPool, labels: Labels, context: &Context) -> NodeTemplate {
    let mut node = Node::default();
    node.metadata.labels = labels;
    node.taints = pool.object.spec.template.spec.taints.clone();
    let daemons = context.daemons(SHARE_UNKNOWN).iter().filter(|daemon| daemon.runs_on(&node));
    NodeTemplate { daemons: daemons.map(|daemon| daemon.pod.clone()).collect(), node }
}

fn against_pod_rule(pool: &KarpenterPool, reason: &Reason, context: &Context) -> Obstacle {
    let why = format!("has only nodes that {}", phrases::shared(reason, 2));
    let advice = match reason {
        Reason::Skew { key, lowest: Some((domain, _)), .. } => {
            let summary = format!(
                "Let {} launch nodes with {key}={domain}, where the spread needs the next pod.",
                pool.title
            );
            Some(pool.change(RemedyKind::FixPool, summary, None, context))
        }
        _ => None,
    };
    Obstacle::mismatch(PoolRule::PodRules, distance::ZONE_OR_SIZE, &pool.title, why)
        .with_advice(advice)
}

fn upcoming(
    claim: &NodeClaim,
    pool: &KarpenterPool,
    cluster: &Cluster,
    context: &Context,
) -> Upcoming {
    let name = &claim.metadata.name;
    let node = cluster.node(&claim.status.node_name);
    let state = match node {
        Some(node) => format!("has joined as {}, which is still starting", node.name()),
        None if claim.is("Launched") => "has launched, and has yet to join".into(),
        None => "is being launched".into(),
    };
    // Volumes name the zone by the label of their driver.
    let of_volumes =
        context.snapshot.all::<PersistentVolume>().filter_map(|volume| volume.affinity());
    let keys = of_volumes
        .flat_map(|affinity| &affinity.terms)
        .flat_map(|term| &term.expressions)
        .map(|rule| &rule.key);
    let zone = claim.metadata.labels.get(ZONE);
    let aliases = keys
        .filter(|key| labels::stable_key(key) == ZONE)
        .unique()
        .filter_map(|key| Some((key, zone?)));
    let expected = pool
        .labels
        .variants(&claim.spec.requirements().collect_vec(), &[])
        .into_iter()
        .next()
        .unwrap_or_default();
    let all = expected.iter().chain(claim.metadata.labels.iter()).chain(aliases);
    let mut template =
        template(pool, all.map(|(key, value)| (key.clone(), value.clone())).collect(), context);
    template.node.metadata.name = name.clone();
    let room = [&claim.status.allocatable, &claim.spec.resources.requests]
        .into_iter()
        .find(|it| !it.is_empty());
    template.node.allocatable = room.cloned().unwrap_or_default();
    let cause = RootCause::new(Code::NodeComing, format!("{} is adding nodes", pool.title))
        .with_clause(format!("{} of {} {state}", ObjectRef::to(claim), pool.title))
        .with_facts([format!("NodeClaim {name} was made{}.", context.ago(claim.metadata.created))]);
    Upcoming {
        name: name.clone(),
        pool: pool.name().clone(),
        template: room.map(|_| template),
        count: 1,
        nodes: node.iter().map(|node| node.name().clone()).collect(),
        since: claim.metadata.created,
        is_young: true,
        timeout: None,
        cause,
    }
}
