//! `--audit`: which workloads would get stuck on their next restart or rollout?

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use serde_json::json;
use unstuck_core::objects::Object;
use unstuck_core::report::Severity;
use unstuck_core::snapshot::{Needs, Request};
use unstuck_core::words;
use unstuck_scheduler::objects::{Node, Pod};
use unstuck_scheduler::plugins::dynamic_resources::uses_devices;
use unstuck_scheduler::{Cluster, Decision, Resources, SchedulingCycle, same};

use super::profiles::PACKING;
use super::{Attachment, add_outlook, gets_node, new_nodes, refused};
use crate::analysis::coverage::{self, unfinished_pods};
use crate::analysis::deadlock;
use crate::analysis::deadlock::addresses::{self, Address};
use crate::analysis::remedy::{self, Candidate, EditTarget, Scenario};
use crate::analysis::scale_up::{Autoscalers, Growth};
use crate::analysis::simulation::admission::{self, Denial};
use crate::analysis::simulation::rollout::{Rollout, Run};
use crate::analysis::simulation::{self, ScoringStrategy, can_preempt, quota};
use crate::analysis::{
    Answer, Context, FindingBuilder, equivalence, model, observed, owners, subjects, verdict,
};
use crate::kinds::{Ingress, LimitRange, PriorityClass, ResourceQuota, Service, Workload};
use crate::query::Query;
use crate::report::{Code, Verdict};

/// How many kinds of waiting pod are tried in the room that a restart gives up.
const MAX_WAITING_CLASSES: usize = 50;

pub fn answer(query: &Query, context: &Context) -> Result<Answer, Needs> {
    let namespace = query.namespace.as_ref();
    let mut failures = Vec::new();
    let named = query
        .targets
        .iter()
        .flat_map(|target| subjects::locate(target, namespace, context, &mut failures))
        .collect_vec();
    let mut workloads = subjects::workloads_in(namespace, query, context, "they were not audited");
    workloads.retain(|workload| {
        workload.has_rollouts()
            && (query.targets.is_empty() || named.contains(&workload.reference()))
    });
    if let Some(gap) =
        context.inputs.request_all::<Node>().or(context.inputs.request(&unfinished_pods(None)))
    {
        failures.push(format!("the audit needs all nodes and pods: {}: {}", gap.what, gap.reason));
        context.inputs.add_gap(gap);
    }
    for kind in [Ingress::KIND, LimitRange::KIND, ResourceQuota::KIND, PriorityClass::KIND] {
        context.inputs.request(&Request::list_kind(kind, namespace));
    }
    context.inputs.require_kind::<Service>(namespace, "a deadlock through them would be missed");
    context.inputs.require_fetched()?;

    let cluster = model(query, context);
    let owned =
        workloads.into_iter().map(|workload| (workload, owners::pods_of(&workload, context)));
    let is_stuck = |pod: &Arc<Pod>| pod.awaits_scheduler() && observed::is_refused(pod);
    let (stuck, running): (Vec<_>, Vec<_>) = owned.partition(|(_, pods)| pods.iter().any(is_stuck));
    let stuck = stuck.iter().map(|(workload, _)| {
        let message = format!(
            "{} has an unschedulable pod already; leave out --audit to see why.",
            workload.reference()
        );
        FindingBuilder::new(workload.reference(), Code::AlreadyStuck, Severity::Warning, message)
    });
    let running = running
        .into_iter()
        .filter(|(workload, pods)| {
            pods.iter().any(|pod| pod.is_bound())
                && workload.desired() > 0
                && owners::has_template(workload, context)
                && workload.template().spec()["nodeName"].is_null()
        })
        .collect_vec();
    for pod in running.iter().flat_map(|(_, pods)| pods.iter().unique_by(|pod| &pod.spec.volumes)) {
        verdict::prepare(pod, context);
        coverage::check(pod, context).gaps.into_iter().for_each(|gap| context.inputs.add_gap(gap));
    }
    let autoscalers = Autoscalers::find(context);
    context.inputs.require_fetched()?;
    let growth = Growth::new(&autoscalers, context);

    let waiting = simulation::waiting(context.snapshot);
    let waiting_cycles = waiting
        .iter()
        .unique_by(|pod| equivalence::class(pod))
        .take(MAX_WAITING_CLASSES)
        .map(|pod| SchedulingCycle::new(pod, &cluster))
        .collect_vec();
    let audits = running.par_iter().map(|(workload, pods)| Audit {
        template: admitted(workload, context),
        workload: *workload,
        pods,
        cluster: &cluster,
        waiting: &waiting,
        growth: &growth,
        query,
        context,
    });
    // Remedies draw on one budget, so they are sought in turn.
    let audits: Vec<_> = audits.map(|audit| (audit.may_stall(), audit)).collect();
    let (mut builders, mut unchecked) = (stuck.collect_vec(), 0);
    for (may_stall, audit) in &audits {
        let undecided = audit.undecided();
        let found = audit.refused().or_else(|| {
            undecided.is_none().then(|| {
                audit
                    .loses_its_room(&waiting_cycles)
                    .or_else(|| may_stall.then(|| audit.stalled())?)
            })?
        });
        if found.is_none()
            && let Some(why) = undecided.or_else(|| audit.doubt())
        {
            context.inputs.cannot_check(audit.workload.reference().to_string(), why);
            unchecked += 1;
        }
        builders.extend(found);
    }
    let (scope, place) = (
        namespace.map_or("in all namespaces".into(), |name| format!("in namespace {name}")),
        subjects::place(context.snapshot),
    );
    let all_clear = match (running.len() - unchecked, unchecked) {
        (0, 0) => format!("No running workload to audit {}{place}.", subjects::scope(namespace)),
        (0, _) => format!("No workload {scope}{place} could be checked."),
        (count, 0) => format!(
            "{} {scope}{place} would restart and roll out.",
            words::count(count, "workload")
        ),
        (count, _) => format!(
            "{} {scope}{place} would restart and roll out, and {unchecked} could not be checked.",
            words::count(count, "workload")
        ),
    };
    Ok(Answer { builders, failures, all_clear, ..Answer::default() })
}

fn admitted(workload: &Workload, context: &Context) -> Result<Pod, Denial> {
    let metadata =
        json!({"name": workload.metadata.name, "namespace": workload.metadata.namespace});
    admission::admit_anew(&metadata, workload.template().spec(), context)
}

struct Audit<'a, 's> {
    /// The template after admission, which lacks what webhooks add.
    template: Result<Pod, Denial>,
    workload: Workload<'s>,
    pods: &'a [Arc<Pod>],
    cluster: &'a Cluster<'s>,
    waiting: &'a [Arc<Pod>],
    growth: &'a Growth<'a, 's>,
    query: &'a Query,
    context: &'a Context<'s>,
}

impl<'a, 's> Audit<'a, 's> {
    /// The pods that replace these. They are as large as the template, where that has grown.
    fn next<'p>(&self, pods: impl IntoIterator<Item = &'p Arc<Pod>>) -> Vec<Arc<Pod>> {
        let requests = |pod: &Pod| Resources::requested_by(&pod.spec, self.cluster.features);
        let present = requests(self.model());
        let grown = self.template.as_ref().ok().filter(|template| {
            requests(template).iter().any(|(resource, amount)| amount > present.get(resource))
        });
        let each = pods.into_iter().enumerate().map(|(serial, pod)| {
            let mut next = simulation::revised(simulation::replacement(pod, serial));
            if let Some(grown) = &grown {
                let spec = Arc::make_mut(&mut next.spec);
                spec.containers = grown.spec.containers.clone();
                spec.init_containers = grown.spec.init_containers.clone();
                spec.resources = grown.spec.resources.clone();
            }
            Arc::new(next)
        });
        each.collect()
    }

    /// A next pod that the API server would not take.
    fn refused(&self) -> Option<FindingBuilder> {
        if let Some(denial) =
            self.template.as_ref().err().filter(|denial| denial.code != Code::VerdictUnknown)
        {
            return Some(self.builder(
                Code::RestartWouldNotFit,
                format!("would have its next pod refused: {}", denial.why),
                Vec::new(),
            ));
        }
        let surges = self.workload.rollout_limits().unavailable == 0;
        let gone = if surges { &[][..] } else { std::slice::from_ref(self.model()) };
        let denial = quota::check(&self.next([self.model()]), gone, self.context).err()?;
        Some(match surges {
            true => self.builder(
                Code::DeadlockRisk,
                format!(
                    "would stall in its next rollout, which starts a pod before it stops one: {}",
                    denial.why
                ),
                Vec::new(),
            ),
            false => self.builder(
                Code::RestartWouldNotFit,
                format!("would have its next pod refused: {}", denial.why),
                Vec::new(),
            ),
        })
    }

    /// A running pod of the newest revision, which has all that admission adds.
    fn model(&self) -> &'a Arc<Pod> {
        let newest = self.pods.iter().max_by_key(|pod| (pod.is_bound(), pod.metadata.created));
        newest.unwrap_or(&self.pods[0])
    }

    fn scenario<'b>(&'b self, pods: &'b [Arc<Pod>], cluster: &'b Cluster<'s>) -> Scenario<'b, 's> {
        let edit_target = EditTarget::for_pod(self.model(), self.context);
        Scenario {
            pods,
            cluster,
            waiting: self.waiting,
            deadlock: None,
            outlook: None,
            edit_target,
            is_hypothetical: true,
            kubectl: &self.query.kubectl,
            context: self.context,
        }
    }

    fn builder(&self, code: Code, clause: String, candidates: Vec<Candidate>) -> FindingBuilder {
        let object = self.workload.reference();
        let mut builder = FindingBuilder::new(
            object.clone(),
            code,
            Severity::Warning,
            format!("{object} {clause}."),
        );
        remedy::attach(candidates, &mut builder);
        builder
    }

    /// A restart that stops every pod leaves a gap, in which a waiting pod can take the room.
    fn loses_its_room(&self, waiting_cycles: &[SchedulingCycle]) -> Option<FindingBuilder> {
        let Self { workload, pods, cluster, context, .. } = *self;
        let stops_all =
            workload.desired() == 1 || workload.rollout_limits().unavailable >= workload.desired();
        let is_own = |pod: &Pod| pods.iter().any(|own| same(own, pod));
        let could_take = |cycle: &SchedulingCycle| {
            let nodes = pods.iter().filter_map(|pod| cluster.node(&pod.node));
            !is_own(cycle.pod)
                && !can_preempt(self.model(), cycle.pod)
                && nodes.into_iter().any(|info| {
                    cycle
                        .least_removal(info, |pod| is_own(pod).then_some(()))
                        .is_some_and(|gone| !gone.is_empty())
                })
        };
        if !stops_all || workload.is_per_node() {
            return None;
        }
        let addresses = Address::for_pods(std::slice::from_ref(self.model()), context);
        let is_worker = |pod: &Pod| {
            !is_own(pod)
                && addresses::is_worker(pod)
                && addresses.iter().any(|address| address.called_by(pod).is_some())
        };
        let mut rivals = waiting_cycles
            .iter()
            .filter(|cycle| could_take(cycle))
            .map(|cycle| Arc::new(cycle.pod.clone()))
            .sorted_by_key(|pod| !is_worker(pod))
            .collect_vec();
        let is_waiting = rivals.first().is_some_and(|pod| is_worker(pod));
        if !is_waiting && !addresses.is_empty() {
            // In a pool that is full, the next worker will be a waiting one.
            let busy = cluster.pods().find(|pod| pod.spec.runs_to_completion() && is_worker(pod));
            let mut next = busy.map(|pod| simulation::replacement(pod, 0));
            next.iter_mut().for_each(|pod| pod.metadata.name = "(next worker)".into());
            rivals.splice(
                0..0,
                next.filter(|pod| {
                    !gets_node(pod, cluster) && could_take(&SchedulingCycle::new(pod, cluster))
                })
                .map(Arc::new),
            );
        }
        rivals.first()?;

        let mut after = cluster.without(pods);
        let new = self.next([self.model()]);
        if !gets_node(&new[0], &after) {
            return None;
        }
        let taken = rivals
            .iter()
            .filter_map(|rival| simulation::place(rival, &mut after, ScoringStrategy::Packing))
            .map(|binding| binding.pod)
            .collect_vec();
        if self
            .growth
            .clone()
            .place(&new[0], &mut after.clone(), ScoringStrategy::Default)
            .is_some()
        {
            return None;
        }
        let (diagnosis, _) = refused(&new[0], &after, context, self.query.every_node);
        let Some(deadlock) = deadlock::find_hypothetical(&new[0], &after, context) else {
            let clause = format!(
                "could lose its room in a restart: the waiting {} can take it first, and cannot be preempted",
                words::truncated_list(&taken, taken.len(), 2)
            );
            let outlook = new_nodes::outlook(&new, &after, self.growth);
            let candidates = remedy::search(&Scenario {
                outlook: outlook.as_deref(),
                ..self.scenario(&new, &after)
            });
            let mut builder = self
                .builder(Code::RestartWouldNotFit, clause, candidates)
                .with_diagnosis(&diagnosis);
            add_outlook(&mut builder, outlook, &self.query.kubectl);
            return Some(builder);
        };
        let holders = deadlock.waits.iter().map(|wait| &wait.holder).collect_vec();
        let clause = format!(
            "can deadlock on its next restart: its worker {} would take the room that it gives up, and then wait for it",
            words::truncated_list(&holders, holders.len(), 2)
        );
        let candidates =
            remedy::search(&Scenario { deadlock: Some(&deadlock), ..self.scenario(&new, &after) });
        let mut builder =
            self.builder(Code::DeadlockRisk, clause, candidates).with_diagnosis(&diagnosis);
        let calls = holders.iter().filter_map(|pod| {
            Some((pod, addresses.iter().find_map(|address| address.called_by(pod))?))
        });
        builder.finding.detail.facts.extend(
            calls.take(3).map(|(pod, call)| format!("{pod} depends on it. {}.", call.evidence)),
        );
        builder.finding.detail.facts.extend(deadlock.background(self.model(), context));
        Some(builder)
    }

    /// Why the model cannot tell which devices its next pod would get.
    fn undecided(&self) -> Option<String> {
        let next = uses_devices(self.model(), self.cluster).then(|| self.next([self.model()]))?;
        match SchedulingCycle::new(&next[0], &self.cluster.without(self.pods)).decide() {
            Decision::Undecided(why) => Some(why.into()),
            _ => None,
        }
    }

    /// Why a node that takes its pods in the model might not in the cluster.
    fn doubt(&self) -> Option<String> {
        let coverage = coverage::check(self.model(), self.context);
        (!coverage.is_complete())
            .then(|| words::and(coverage.fatal_gap.iter().chain(&coverage.doubts)))
    }

    fn rollout(&self) -> Rollout {
        let desired = self.workload.desired();
        let new = match self.workload.uses_replica_sets() {
            true => self.next(std::iter::repeat_n(self.model(), desired)),
            false => self.next(self.pods),
        };
        Rollout { old: self.pods.to_vec(), new, limits: self.workload.limits(desired) }
    }

    fn may_stall(&self) -> bool {
        let rollout = self.rollout();
        Attachment::in_way_of(&rollout, self.cluster, self.context).is_some()
            || (!self.is_sure_of_nodes(&rollout) && self.stuck_run(&rollout).is_some())
    }

    /// Most workloads need no simulation. There are nodes to spare, or there is one spare place and each
    /// old pod leaves another.
    fn is_sure_of_nodes(&self, Rollout { old, new, limits }: &Rollout) -> bool {
        let (cluster, is_counted) = (self.cluster, self.workload.uses_replica_sets());
        let shared = SchedulingCycle::new(&new[0], cluster);
        let gets_its_place_back = |(index, old): (usize, &Arc<Pod>)| {
            let own = (!is_counted).then(|| SchedulingCycle::new(&new[index], cluster));
            let may_go =
                |pod: &Pod| (same(pod, old) && (is_counted || limits.surge == 0)).then_some(());
            cluster.node(&old.node).is_some_and(|info| {
                own.as_ref().unwrap_or(&shared).least_removal(info, may_go).is_some()
            })
        };
        (is_counted && shared.has_spare_nodes(new.len()))
            || ((limits.unavailable > 0 || shared.feasible().next().is_some())
                && limits.batch == 1
                && old.len() >= new.len()
                && old.iter().enumerate().all(gets_its_place_back))
    }

    fn stuck_run(&self, rollout: &Rollout) -> Option<(Run<'s>, Growth<'a, 's>, ScoringStrategy)> {
        let all = [ScoringStrategy::Default, ScoringStrategy::OtherTies, ScoringStrategy::Packing];
        let mut runs = all.into_iter().map(|scoring| {
            let mut growth = self.growth.clone();
            (new_nodes::roll_out(rollout, self.cluster, scoring, &mut growth), growth, scoring)
        });
        runs.find(|(run, ..)| !run.stuck.is_empty())
    }

    /// A rollout that stops half way, or a pod that would not get its own place back.
    fn stalled(&self) -> Option<FindingBuilder> {
        let Self { cluster, context, .. } = *self;
        let rollout = self.rollout();
        if let Some(attachment) = Attachment::in_way_of(&rollout, cluster, context) {
            return Some(self.builder(Code::DeadlockRisk, attachment.clause(), Vec::new()));
        }
        let (run, growth, scoring) = self.stuck_run(&rollout)?;
        let outlook = new_nodes::outlook(&run.stuck, &run.cluster, &growth);
        let (diagnosis, why) = refused(&run.stuck[0], &run.cluster, context, self.query.every_node);
        if diagnosis.verdict != Verdict::Unschedulable {
            return None;
        }
        let holders = run.kept.iter().filter(|pod| pod.is_bound()).collect_vec();
        let builder = if run.is_deadlocked() {
            let clause = format!(
                "would deadlock in its next rollout: a new pod needs what is held by {}, and the strategy stops no old pod until it is ready",
                words::truncated_list(&holders, holders.len(), 2)
            );
            self.builder(
                Code::DeadlockRisk,
                clause,
                remedy::looser_strategy(&self.scenario(&run.stuck[..1], cluster))
                    .into_iter()
                    .collect(),
            )
        } else {
            self.builder(
                Code::RestartWouldNotFit,
                format!("would not get a node back after a restart: {why}"),
                remedy::search(&Scenario {
                    outlook: outlook.as_deref(),
                    ..self.scenario(&run.stuck[..1], &run.cluster)
                }),
            )
        };
        let mut builder = builder.with_diagnosis(&diagnosis);
        match scoring {
ScoringStrategy::Default => {}
ScoringStrategy::OtherTies => builder.finding.detail.facts.push("That depends on which old pods go first, and on which of the nodes with equal scores the scheduler picks.".into()),
ScoringStrategy::Packing => {
builder.finding.code = Code::DependsOnProfile;
builder.finding.detail.facts.push(format!("That is only under {PACKING}. Under the default profile it rolls out."));
}
}
        add_outlook(&mut builder, outlook, &self.query.kubectl);
        Some(builder)
    }
}
