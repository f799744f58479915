//! How many ready pods each workload and each disruption budget can lose at once.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::ObjectRef;
use unstuck_scheduler::objects::Pod;

use super::preemption::Preemptions;
use super::{Change, Recovery, keys, owned_key, workload_of};
use crate::analysis::{Context, owners};
use crate::kinds::{Controller, PodDisruptionBudget, owned_by};
use crate::report::{BudgetEntry, How};

/// A workload's ready replicas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Availability {
    pub desired: usize,
    pub before: usize,
    /// The fewest that it is left with.
    pub after: usize,
    /// False if that depends on whom the scheduler preempts.
    pub is_certain: bool,
    /// False for a Job, whose pods serve nobody.
    pub serves: bool,
}

impl Availability {
    pub fn is_outage(self) -> bool {
        self.serves && self.before > 0 && self.after == 0
    }
}

/// A budget's namespace and name.
type BudgetKey = (Name, Name);

pub(super) struct Losses<'a, 's> {
    /// The pods of each workload that are evicted or preempted, whether ready or not.
    stopped: HashMap<ObjectRef, usize>,
    /// Of those, the ones that are evicted.
    evicted: HashMap<ObjectRef, i64>,
    preemptions: &'a [Preemptions],
    /// Ready pods. A rollout that starts pods before it stops any counts below zero.
    by_workload: HashMap<ObjectRef, i64>,
    by_budget: HashMap<BudgetKey, i64>,
    /// The workloads whose pods the scheduler may preempt or spare.
    exposed: HashSet<ObjectRef>,
    known: HashMap<ObjectRef, Availability>,
    context: &'a Context<'s>,
}

impl<'a, 's> Losses<'a, 's> {
    pub fn new(change: &Change, preemptions: &'a [Preemptions], context: &'a Context<'s>) -> Self {
        let workload = |pod: &Pod| Vec::from_iter(workload_of(pod, context));
        let covering = |pod: &Pod| budgets(pod, context).map(key).collect_vec();
        let evicted = change.evicted.iter().filter(|pod| pod.is_bound());
        let at_once = match change.is_drain {
            true => allowed_at_once(&change.evicted, context),
            false => change.evicted.iter().collect(),
        };
        let ready = || at_once.iter().copied().filter(|pod| pod.ready);
        let mut by_workload = count(ready(), preemptions, |pod| if_ready(pod, workload));
        let mut by_budget = count(ready(), preemptions, |pod| if_ready(pod, covering));
        if change.is_drain {
            // The API server holds the evictions to each budget, so only preemption can exceed it.
            let preempted = count(std::iter::empty(), preemptions, |pod| if_ready(pod, covering));
            by_budget.retain(|budget, _| preempted.contains_key(budget));
        }
        for update in &change.updates {
            let Some(old) = update.rollout.old.iter().find(|pod| pod.ready) else { continue };
            let ready = replicas(old, context).iter().filter(|pod| pod.ready).count();
            let loss = ready as i64 - update.floor as i64;
            add(&mut by_workload, update.workload.clone(), loss);
            covering(old).into_iter().for_each(|budget| add(&mut by_budget, budget, loss));
        }
        let stopped = count(evicted.clone(), preemptions, workload);
        let stopped = stopped.into_iter().map(|(workload, count)| (workload, count as usize));
        let open = preemptions.iter().filter(|it| !it.is_one_way());
        Self {
            exposed: open
                .flat_map(|it| it.by_node.iter().flatten())
                .flat_map(|pod| workload(pod))
                .collect(),
            evicted: count(evicted, &[], workload),
            preemptions,
            stopped: stopped.collect(),
            by_workload,
            by_budget,
            known: HashMap::default(),
            context,
        }
    }

    /// Why the pod's controller may not make another.
    pub fn recovery(&self, pod: &Pod) -> Option<Recovery> {
        let workload = workload_of(pod, self.context);
        let stopped = workload.as_ref().and_then(|it| self.stopped.get(it).copied()).unwrap_or(1);
        // A replacement can get room that is free only for a moment, and be preempted in its turn.
        let if_stopped_again = || {
            let higher = self.preemptions.iter().filter(|it| it.priority > pod.priority());
            let evicted = self.evicted.get(workload.as_ref()?).map_or(0, |count| *count as usize);
            let most = evicted + higher.map(|it| it.times).sum::<usize>();
            match Recovery::by_controller(pod, most, self.context)? {
                Recovery::JobFails { why, stops_others, .. } => {
                    let why = format!("{why}, and a new pod of it can be preempted too");
                    Some(Recovery::JobFails { is_certain: false, stops_others, why })
                }
                _ => None,
            }
        };
        Recovery::by_controller(pod, stopped, self.context).or_else(if_stopped_again)
    }

    /// A Job that fails stops the rest of its pods. They count as lost from here on.
    pub fn pods_of_failed_jobs(
        &mut self,
        stopped: &[(Arc<Pod>, How, bool)],
    ) -> Vec<(Arc<Pod>, How, bool)> {
        let mut seen = keys(stopped.iter().map(|(pod, ..)| pod));
        let mut more = Vec::new();
        for (pod, _, is_stopped) in stopped {
            let Some(Recovery::JobFails { is_certain, stops_others: true, .. }) =
                self.recovery(pod)
            else {
                continue;
            };
            let all = replicas(pod, self.context);
            self.by_workload.extend(workload_of(pod, self.context).zip(Some(all.len() as i64)));
            for other in all.iter().filter(|it| it.is_bound() && seen.insert(owned_key(it))) {
                self.charge_budgets(other);
                more.push((other.clone(), How::Evicted, is_certain && *is_stopped));
            }
            // No budget holds the Job controller back, even from pods that a drain would have waited for.
            let ready = all.iter().filter(|pod| pod.ready);
            for (budget, count) in
                ready.flat_map(|pod| budgets(pod, self.context).map(key)).counts()
            {
                let loss = self.by_budget.entry(budget).or_default();
                *loss = (*loss).max(count as i64);
            }
        }
        more
    }

    /// The garbage collector deletes the pods that a stopped pod owns, as a Spark driver its executors.
    pub fn dependents(&mut self, stopped: &[(Arc<Pod>, How, bool)]) -> Vec<(Arc<Pod>, How, bool)> {
        let snapshot = self.context.snapshot;
        let namespaces = stopped.iter().map(|(pod, ..)| pod.namespace()).unique();
        let mut left = namespaces
            .flat_map(|namespace| snapshot.in_namespace::<Pod>(namespace))
            .filter(|pod| pod.metadata.owners.iter().any(|owner| owner.kind == "Pod"))
            .filter(|pod| pod.is_bound() && !pod.is_finished() && !pod.metadata.is_terminating())
            .collect_vec();
        let mut is_certain: HashMap<_, _> =
            stopped.iter().map(|(pod, _, is_certain)| (owned_key(pod), *is_certain)).collect();
        left.retain(|pod| !is_certain.contains_key(&owned_key(pod)));
        let mut more = Vec::new();
        loop {
            let known = more.len();
            left.retain(|pod| {
                let mut owners = pod.metadata.owners.iter().filter(|owner| owner.kind == "Pod");
                let owner = owners
                    .find_map(|it| is_certain.get(&(pod.namespace().clone(), it.name.clone())));
                let Some(&certain) = owner else { return true };
                is_certain.insert(owned_key(pod), certain);
                more.push(((*pod).clone(), How::Evicted, certain));
                false
            });
            if more.len() == known {
                break;
            }
        }
        for (pod, ..) in &more {
            self.charge_budgets(pod);
            for workload in if_ready(pod, |pod| Vec::from_iter(workload_of(pod, self.context))) {
                add(&mut self.by_workload, workload, 1);
            }
        }
        more
    }

    fn charge_budgets(&mut self, pod: &Pod) {
        if !pod.ready {
            return;
        }
        for budget in budgets(pod, self.context) {
            add(&mut self.by_budget, key(budget), 1);
        }
    }

    pub fn availability(&mut self, pod: &Pod) -> Availability {
        let Some(workload) = workload_of(pod, self.context) else { return Availability::default() };
        let loss = self.by_workload.get(&workload).map_or(0, |loss| *loss.max(&0) as usize);
        let is_certain = !self.exposed.contains(&workload);
        *self.known.entry(workload).or_insert_with(|| {
            let all = replicas(pod, self.context);
            let top = owners::top(pod, self.context);
            let before = all.iter().filter(|pod| pod.ready).count();
            Availability {
                desired: top.map_or(all.len(), |top| top.desired()).max(before),
                before,
                after: before.saturating_sub(loss),
                is_certain,
                serves: !pod.spec.runs_to_completion(),
            }
        })
    }

    /// Of several budgets, one that is exceeded.
    pub fn budget(&self, pod: &Pod) -> Option<BudgetEntry> {
        let entries = budgets(pod, self.context).map(|budget| BudgetEntry {
            name: budget.metadata.name.clone(),
            disruptions_allowed: budget.status.disruptions_allowed.max(0),
            exceeded: self.by_budget.get(&key(budget)).is_some_and(|it| *it > budget.headroom()),
        });
        entries.max_by_key(|entry| entry.exceeded)
    }
}

fn key(budget: &Arc<PodDisruptionBudget>) -> BudgetKey {
    (budget.metadata.namespace.clone(), budget.metadata.name.clone())
}

fn budgets<'a>(
    pod: &'a Pod,
    context: &'a Context,
) -> impl Iterator<Item = &'a Arc<PodDisruptionBudget>> {
    context.disruption_budgets().of(pod).into_iter()
}

fn if_ready<K>(pod: &Pod, groups: impl Fn(&Pod) -> Vec<K>) -> Vec<K> {
    if pod.ready { groups(pod) } else { Vec::new() }
}

/// Room that a rollout gains by surging does not make up for a pod that is evicted beforehand.
fn add<K: Eq + Hash>(losses: &mut HashMap<K, i64>, group: K, loss: i64) {
    losses.entry(group).and_modify(|sum| *sum = (*sum).max(0) + loss.max(0)).or_insert(loss);
}

fn count<'p, K: Eq + Hash>(
    evicted: impl Iterator<Item = &'p Arc<Pod>>,
    preemptions: &[Preemptions],
    groups: impl Fn(&Pod) -> Vec<K>,
) -> HashMap<K, i64> {
    let mut losses = HashMap::default();
    let preempted = preemptions.iter().flat_map(|preemptions| preemptions.most_by(&groups));
    for (group, count) in
        evicted.flat_map(|pod| groups(pod)).zip(std::iter::repeat(1)).chain(preempted)
    {
        add(&mut losses, group, count as i64);
    }
    losses
}

/// A drain waits for a budget. Pods of different workloads can each be the first to use its allowance.
fn allowed_at_once<'p>(pods: &'p [Arc<Pod>], context: &Context) -> Vec<&'p Arc<Pod>> {
    let mut used = HashMap::default();
    let allowed = pods.iter().filter(|pod| {
        budgets(pod, context).all(|budget| {
            let used = used.entry((key(budget), workload_of(pod, context))).or_insert(0);
            *used += i64::from(pod.ready);
            *used <= budget.headroom()
        })
    });
    allowed.collect()
}

/// The live pods of the pod's workload, itself included.
pub(super) fn replicas(pod: &Pod, context: &Context) -> Vec<Arc<Pod>> {
    if let Some(top) = owners::top(pod, context)
        && !owned_by(pod, Controller::is_job)
    {
        return owners::pods_of(&top, context);
    }
    let is_replica = |other: &&Arc<Pod>| {
        other.metadata.controller() == pod.metadata.controller()
            && !other.is_finished()
            && !other.metadata.is_terminating()
    };
    match pod.metadata.controller() {
        Some(_) => {
            context.owned().siblings(pod).iter().copied().filter(is_replica).cloned().collect()
        }
        None => context
            .snapshot
            .in_namespace::<Pod>(pod.namespace())
            .filter(is_replica)
            .cloned()
            .collect(),
    }
}
