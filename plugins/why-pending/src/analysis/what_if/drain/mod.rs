//! `--without-node`: what would a drain strand or lose, and which budgets would block it?
//!
//! The nodes stay in the model, cordoned, since they still count as domains for spreading.

mod drained;
mod grouping;
mod losses;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::report::Severity;
use unstuck_core::snapshot::Needs;
use unstuck_core::words;
use unstuck_scheduler::Cluster;
use unstuck_scheduler::objects::{Node, Phase, Pod};

use self::grouping::Grouping;
use super::profiles::{Agreement, PACKING};
use super::{add_outlook, new_nodes, refused};
use crate::analysis::coverage::unfinished_pods;
use crate::analysis::impact::{Recovery, Requeued, is_recreated};
use crate::analysis::remedy::{self, EditTarget, Scenario};
use crate::analysis::scale_up::{Autoscalers, Growth, Outlooks};
use crate::analysis::simulation::{self, ScoringStrategy, key};
use crate::analysis::{Answer, Context, FindingBuilder, model, subjects};
use crate::kinds::PodDisruptionBudget;
use crate::query::{NodeChoice, Query};
use crate::report::{Code, Diagnosis, PodEntry, Returns, Verdict};

pub use self::drained::Drained;

/// For how many findings of stranded pods a remedy is sought.
const SEARCHED: usize = 32;
const ORDER_DECIDES: &str = "It depends on the order in which the pods move, and on which of the nodes with equal scores the scheduler picks.";

pub fn answer(choices: &[NodeChoice], query: &Query, context: &Context) -> Result<Answer, Needs> {
    let gap =
        context.inputs.request_all::<Node>().or(context.inputs.request(&unfinished_pods(None)));
    context.inputs.assume_none::<PodDisruptionBudget>(query.given_namespace.as_ref());
    context.inputs.require_fetched()?;

    let mut answer = Answer::default();
    if let Some(gap) = gap {
        answer.failures.push(format!(
            "a drain cannot be simulated without all nodes and pods: {}: {}",
            gap.what, gap.reason
        ));
        context.inputs.add_gap(gap);
    }
    let drained = Drained::prepare(choices, context);
    answer.failures.extend(drained.unmatched.iter().cloned());
    let autoscalers = Autoscalers::find(context);
    context.inputs.require_fetched()?;

    let cluster = drained.cordoned(&model(query, context));
    let names = drained.names();
    let drain = Drain {
        without: format!("Without {}", words::truncated_list(&names, names.len(), 3)),

        query,
        context,
    };
    let waiting = simulation::waiting(context.snapshot);
    let change = drained.change(&cluster, &waiting);
    let mut ends = simulation::under_both(&cluster, |scoring| change.simulate(scoring, context));
    let mut impact = change.clone().impact_given(Some(&ends), context);
    let lost = choices.iter().filter_map(NodeChoice::selector).cloned().collect_vec();
    let growth = || Growth::new(&autoscalers, context).without_nodes_like(lost.clone());
    let mut growths = [growth(), growth()];
    for ((end, growth), scoring) in ends.iter_mut().zip(&mut growths).zip(ScoringStrategy::BOTH) {
        new_nodes::place_stranded(end, scoring, growth);
    }
    new_nodes::update_impact(&mut impact, &ends, &growths[0]);
    let strands = |end: &Requeued| !end.stranded.is_empty();
    let other_ties = (strands(&ends[0]) != strands(&ends[1])).then(|| {
        let mut growth = growth();
        let mut end = change.simulate(ScoringStrategy::OtherTies, context);
        new_nodes::place_stranded(&mut end, ScoringStrategy::OtherTies, &mut growth);
        (end, growth)
    });
    let (result, growth, agreement) = match &other_ties {
        None => (&ends[0], &growths[0], Agreement::Full),
        Some((end, _)) if strands(end) == strands(&ends[0]) => {
            (&ends[0], &growths[0], Agreement::PackingDiffers)
        }
        Some((end, growth)) if strands(end) => (end, growth, Agreement::TiesDecide),
        Some(_) => (&ends[0], &growths[0], Agreement::TiesDecide),
    };
    let is_certain = agreement != Agreement::TiesDecide;

    answer.builders = drain.stranded(result, growth, is_certain, &mut answer.pods);
    if agreement == Agreement::PackingDiffers {
        answer.builders.extend(drain.stranded_by_packing(&ends[1]));
    }
    let in_doubt = impact.stopped.iter().filter(|it| it.recovery == Recovery::MayLackRoom);
    let in_doubt: HashSet<_> = in_doubt.map(|it| key(&it.pod)).collect();
    for builder in answer
        .builders
        .iter_mut()
        .filter(|builder| is_certain && in_doubt.contains(&key(&builder.pods[0])))
    {
        builder
            .finding
            .detail
            .facts
            .push("Another pod that moves could be stranded in its place.".into());
    }
    answer.builders.extend(drain.budgets(&drained.evicted, &cluster, result));
    answer.builders.extend(drain.scale_up(result, growth));
    let in_scope = impact.stopped.iter().filter(|it| drain.is_in_scope(&it.pod)).collect_vec();
    answer.builders.extend(losses::warnings(&in_scope, &drain.without));
    answer.impact = Some(impact);
    answer.drain_command = (answer.failures.is_empty())
        .then(|| losses::command(choices, &names, &drained.pods, &query.kubectl));
    let landed = result.bindings.iter().filter(|binding| drain.is_in_scope(&binding.pod));
    answer.pods.extend(landed.map(|binding| new_nodes::entry(binding, growth, context)));
    let unknown = answer
        .pods
        .iter()
        .filter(|entry| entry.diagnosis.verdict == Verdict::Unknown)
        .collect_vec();
    if let Some(first) = unknown.first().filter(|_| answer.failures.is_empty()) {
        let names =
            unknown.iter().map(|entry| format!("{}/{}", entry.namespace, entry.name)).collect_vec();
        answer.failures.push(format!(
            "cannot tell whether {} would find another node: {}",
            words::truncated_list(&names, names.len(), 3),
            first.diagnosis.cause
        ));
    }
    answer.all_clear = match answer.pods.len() {
        0 => format!("{}{}, no pod has to move.", drain.without, subjects::place(context.snapshot)),
        count => format!(
            "{}{}, {} {} another node.",
            drain.without,
            subjects::place(context.snapshot),
            words::count(count, "pod"),
            words::pluralize(count, "finds", "find")
        ),
    };
    Ok(answer)
}

struct Drain<'a, 's> {
    /// Opens each sentence.
    without: String,
    query: &'a Query,
    context: &'a Context<'s>,
}

impl<'s> Drain<'_, 's> {
    fn is_in_scope(&self, pod: &Pod) -> bool {
        self.query.given_namespace.as_ref().is_none_or(|name| name == pod.namespace())
            && self.query.selector.matches(&pod.metadata.labels)
    }

    fn stranded(
        &self,
        result: &Requeued<'s>,
        growth: &Growth,
        is_certain: bool,
        entries: &mut Vec<PodEntry>,
    ) -> Vec<FindingBuilder> {
        let outlooks = Outlooks::new(growth, &result.cluster, &result.stranded);
        let pods = result.stranded.iter().filter(|pod| self.is_in_scope(pod));
        let mut groups = Vec::from_iter(
            pods.sorted_by_key(|pod| key(pod))
                .into_group_map_by(|pod| Grouping::of(pod, &result.cluster))
                .into_values(),
        );
        groups.sort_by_key(|pods| key(pods[0]));
        let each = groups.par_iter().map(|pods| {
            let pod = pods[0];
            let (diagnosis, why) =
                refused(pod, &result.cluster, self.context, self.query.every_node);
            let outlook = outlooks.of_hypothetical(pod).map(Arc::new);
            let may_get_node = outlook.as_ref().is_some_and(|it| it.may_get_node);
            let is_sure =
                is_certain && !may_get_node && diagnosis.verdict == Verdict::Unschedulable;
            let (severity, verb) =
                if is_sure { (Severity::Error, "would") } else { (Severity::Warning, "could") };
            let premise = if is_recreated(pod) { "" } else { " if it were created again" };
            let message = format!("{}, {pod} {verb} be stranded{premise}: {why}.", self.without);
            let mut builder = FindingBuilder::new(
                ObjectRef::to(pod.as_ref()),
                Code::PodStranded,
                severity,
                message,
            )
            .with_diagnosis(&diagnosis);
            if !is_certain {
                builder.finding.detail.facts.push(ORDER_DECIDES.into());
            }
            pods.iter().for_each(|pod| builder.add_pod(pod));
            let scale_up = outlook.as_ref().map(|it| &it.entry);
            // The details name the first pod's own claims.
            let brief = Arc::new(Diagnosis {
                verdict: diagnosis.verdict,
                predicted_message: diagnosis.predicted_message.clone(),
                reasons: diagnosis.reasons.clone(),
                ..Diagnosis::default()
            });
            let entries = pods
                .iter()
                .map(|other| {
                    let own =
                        if other.spec.volumes == pod.spec.volumes { &diagnosis } else { &brief };
                    PodEntry { scale_up: scale_up.cloned(), ..PodEntry::new(other, own) }
                })
                .collect_vec();
            builder.outlook = outlook;
            (builder, entries)
        });
        let (mut builders, own): (Vec<_>, Vec<_>) = each.unzip();
        entries.extend(own.into_iter().flatten());
        if builders.len() > SEARCHED {
            let reason = format!(
                "new nodes were sought for the first {SEARCHED} findings only; narrow them with -n or -l"
            );
            self.context.inputs.cannot_check("Remedies", reason);
        }
        for (index, builder) in builders.iter_mut().enumerate() {
            let edit_target = EditTarget::for_pod(&builder.pods[0], self.context);
            let pods = builder.pods.clone();
            let outlook = builder.outlook.take();
            let scenario = Scenario {
                pods: &pods,
                cluster: &result.cluster,
                waiting: &result.stranded,
                deadlock: None,
                outlook: outlook.as_deref(),
                edit_target,
                is_hypothetical: true,
                kubectl: &self.query.kubectl,
                context: self.context,
            };
            if index < SEARCHED {
                remedy::attach(remedy::more_nodes(&scenario).into_iter().collect(), builder);
            }
            add_outlook(builder, outlook, &self.query.kubectl);
        }
        builders
    }

    /// For pods that find a node under the default profile.
    fn stranded_by_packing(&self, packed: &Requeued) -> Option<FindingBuilder> {
        let pods = packed
            .stranded
            .iter()
            .filter(|pod| self.is_in_scope(pod))
            .sorted_by_key(|pod| key(pod))
            .collect_vec();
        let first = pods.first()?;
        let message = format!(
            "{}, {first} could be stranded under {PACKING}. Under the default profile it finds a node.",
            self.without
        );
        let mut builder = FindingBuilder::new(
            ObjectRef::to(first.as_ref()),
            Code::PodStranded,
            Severity::Warning,
            message,
        );
        pods.iter().for_each(|pod| builder.add_pod(pod));
        Some(builder)
    }

    fn scale_up(&self, result: &Requeued, growth: &Growth) -> Option<FindingBuilder> {
        let nodes = growth.summary(&result.bindings)?;
        let waiting = result
            .bindings
            .iter()
            .filter(|it| self.is_in_scope(&it.pod) && growth.entry(it).is_some())
            .collect_vec();
        let object = ObjectRef::to(waiting.first()?.pod.as_ref());
        let message = format!(
            "{}, {} would wait for {nodes}.",
            self.without,
            words::count(waiting.len(), "pod")
        );
        let mut builder = FindingBuilder::new(object, Code::WouldScaleUp, Severity::Info, message);
        waiting.iter().for_each(|binding| builder.add_pod(&binding.pod));
        Some(builder)
    }

    /// An eviction gives its allowance back once the replacement is ready, and a stranded one never is.
    /// A Job that fails takes the rest of its pods with it.
    fn budgets(
        &self,
        evicted: &[Arc<Pod>],
        before: &Cluster,
        result: &Requeued,
    ) -> Vec<FindingBuilder> {
        let stranded: HashSet<_> = result.stranded.iter().map(|pod| key(pod)).collect();
        let is_gone_alone = |pod: &Pod| {
            let recovery = Recovery::by_controller(pod, 1, self.context);
            recovery.is_some_and(|it| it.returns() == Returns::No && !it.stops_others())
        };
        let mut by_budget = BTreeMap::<_, (&PodDisruptionBudget, Vec<_>)>::new();
        for pod in evicted.iter().filter(|pod| pod.phase != Phase::Pending) {
            for budget in result
                .cluster
                .budgets_of(pod)
                .into_iter()
                .filter(|it| !it.allows_unhealthy_eviction(pod))
            {
                by_budget.entry(budget.key()).or_insert((budget, Vec::new())).1.push(pod);
            }
        }
        let builders = by_budget.into_values().filter_map(|(budget, covered)| {
            covered.iter().find(|pod| self.is_in_scope(pod))?;
            let allowed = budget.status.disruptions_allowed.max(0) as usize;
            // Until the last pod has left a shared claim, its devices tie the replacements to their node.
            let is_tied = |pod: &Pod| {
                before.claims_held_by(pod).any(|claim| {
                    let sharers = covered
                        .iter()
                        .filter(|it| claim.pods.iter().any(|own| key(own) == key(it)));
                    let mut others =
                        before.nodes().iter().filter(|info| !before.is_drained(info.name()));
                    sharers.count() > allowed && !others.any(|info| claim.reaches(&info.node))
                })
            };
            let lost = covered
                .iter()
                .filter(|pod| stranded.contains(&key(pod)) || is_gone_alone(pod) || is_tied(pod))
                .count();
            let is_shared = |pod: &&&Arc<Pod>| result.cluster.budgets_of(pod).len() > 1;
            let allowance = format!(
                "it allows {}, and {} must go",
                words::count(allowed, "disruption"),
                words::count(covered.len(), "pod")
            );
            let (severity, why) = match covered.iter().find(is_shared) {
                Some(pod) => (
                    Severity::Error,
                    format!("{pod} is under another budget too, which the Eviction API refuses"),
                ),
                None if allowed == 0 => (Severity::Error, allowance),
                None if lost < allowed || covered.len() <= allowed => return None,
                // With just enough allowance, it is a matter of which pods go first.
                None => (
                    if lost > allowed { Severity::Error } else { Severity::Warning },
                    format!("{allowance}, of which {lost} would not be ready again"),
                ),
            };
            let object = ObjectRef::to(budget);
            let verb = if severity == Severity::Error { "would" } else { "could" };
            let mut builder = FindingBuilder::new(
                object.clone(),
                Code::BudgetBlocksDrain,
                severity,
                format!("{object} {verb} block the drain: {why}."),
            );
            builder.finding.affects =
                covered.iter().map(|pod| ObjectRef::to(pod.as_ref())).collect();
            builder
                .finding
                .detail
                .facts
                .push(format!("It covers {}.", words::truncated_list(&covered, covered.len(), 3)));
            Some(builder)
        });
        builders.collect()
    }
}
