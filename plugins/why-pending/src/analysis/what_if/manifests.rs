//! `-f`: would these manifests schedule, every replica, if they were applied now?
//!
//! They are applied one after the other, under the default profile and under packing.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Severity;
use unstuck_core::snapshot::{Needs, Snapshot};
use unstuck_core::{Name, words};
use unstuck_scheduler::{Cluster, same};

use super::admit::{check_quotas, rollout};
use super::drafts::Manifest;
use super::profiles::{Agreement, PACKING, Profiles};
use super::webhooks::Webhooks;
use super::{
    Attachment, autoscaling, custom, device_claims, gets_node, new_nodes, placed, refused,
};
use crate::analysis::remedy::{self, EditTarget, Scenario};
use crate::analysis::scale_up::{Autoscalers, Growth, Outlook};
use crate::analysis::simulation::admission::Denial;
use crate::analysis::simulation::rollout::{Rollout, Run};
use crate::analysis::simulation::trial::Contention;
use crate::analysis::simulation::{self, NAMED, ScoringStrategy};
use crate::analysis::{Answer, Context, FindingBuilder, claims, coverage, model, pending, verdict};
use crate::plan::Plan;
use crate::query::Query;
use crate::report::{Code, Diagnosis, PodEntry, Verdict};

pub fn answer<'s>(
    manifests: &'s Snapshot,
    live: &'s Snapshot,
    query: &'s Query,
    context: &Context<'s>,
) -> Result<Answer, Needs> {
    let cluster = model(query, context);
    custom::note_unsimulated(manifests, context);
    let webhooks = Webhooks::new(manifests, live, context);
    let mut wanted = Manifest::all(manifests, live, query);
    wanted.retain(|manifest| query.selector.matches(manifest.labels()));
    autoscaling::request_inputs(
        wanted.iter().filter_map(|manifest| manifest.workload),
        manifests,
        context,
    );
    let refused_claims = device_claims::refused(manifests, live, context);
    let manifests = wanted;
    let mut rollouts = Vec::new();
    let mut doubts = HashMap::new();
    for manifest in &manifests {
        let earlier = rollouts.iter().flatten().collect_vec();
        rollouts.push(rollout(manifest, &cluster, context).and_then(|rollout| {
            check_quotas(&rollout, &earlier, context)?;
            if let Some(doubt) = webhooks.check(manifest, &rollout, &earlier)? {
                doubts.insert(&manifest.object, doubt);
            }
            Ok(rollout)
        }));
    }
    for pod in rollouts
        .iter()
        .flatten()
        .flat_map(|rollout| rollout.new.iter().unique_by(|pod| &pod.spec.volumes))
    {
        coverage::check(pod, context);
        verdict::prepare(pod, context);
    }
    let autoscalers = Autoscalers::find(context);
    context.inputs.require_fetched()?;

    let all_clear =
        "The manifests hold no Pod, and no workload of Kubernetes' own kinds.".to_owned();
    let mut answer = Answer { all_clear, ..Answer::default() };
    let impact = super::impact::of_manifests(manifests.iter().zip(&rollouts), &cluster, context);
    let mut profiles = Profiles::new(&cluster, &Growth::new(&autoscalers, context));
    // The scheduler takes higher priorities first, and tries a pod again once its partner is there.
    let first = |rollout: &Result<Rollout, Denial>| {
        rollout.as_ref().ok().and_then(|rollout| rollout.new.first().cloned())
    };
    let mut queue: VecDeque<_> = manifests
        .iter()
        .zip(&rollouts)
        .sorted_by_key(|(_, rollout)| Reverse(first(rollout).map(|pod| pod.priority())))
        .collect();
    let mut put_off = 0;
    let mut warnings = Vec::new();
    while let Some((manifest, rollout)) = queue.pop_front() {
        if put_off < queue.len()
            && first(rollout).is_some_and(|pod| {
                !pod.spec.affinity.pod.is_empty() && !gets_node(&pod, profiles.cluster())
            })
        {
            queue.push_back((manifest, rollout));
            put_off += 1;
            continue;
        }
        put_off = 0;
        let first_entry = answer.pods.len();
        let mut builder = match rollout {
            Ok(rollout) => {
                let before = profiles.cluster().clone();
                let (run, agreement) = profiles.apply(rollout);
                if agreement == Agreement::PackingDiffers && run.stuck.is_empty() {
                    let object = &manifest.object;
                    let message = format!(
                        "{object} would not get a node for every pod under {PACKING}. Under the default profile it does."
                    );
                    warnings.push(FindingBuilder::new(
                        object.clone(),
                        Code::DependsOnProfile,
                        Severity::Warning,
                        message,
                    ));
                }
                Applied {
                    manifest,
                    rollout,
                    before: &before,
                    run: &run,
                    agreement,
                    growth: profiles.growth(),
                    query,
                    context,
                }
                .judge(&mut answer.pods)
            }
            Err(Denial { code: Code::VerdictUnknown, why }) => unknown(&manifest.object, why),
            Err(Denial { code, why }) => FindingBuilder::new(
                manifest.object.clone(),
                *code,
                Severity::Error,
                format!("{} would have its pods refused: {why}.", manifest.object),
            ),
        };
        if let Some(why) = doubts.get(&manifest.object) {
            builder = withheld(builder, why, &mut answer.pods[first_entry..]);
        }
        builder.finding.detail.facts.extend(manifest.autoscaler_evidence(context.snapshot));
        if builder.finding.code == Code::VerdictUnknown {
            answer.failures.push(builder.finding.message.trim_end_matches('.').into());
        }
        answer.builders.push(builder);
    }
    answer.builders.extend(pending::typos(&answer.builders));
    answer.builders.extend(refused_claims);
    answer.builders.extend(warnings);
    super::impact::add_other_victims(&impact, &mut answer.builders);
    answer.impact = Some(impact);
    Ok(answer)
}

/// Turns the simulation's finding into evidence, and each verdict into `unknown`.
fn withheld(simulated: FindingBuilder, why: &str, entries: &mut [PodEntry]) -> FindingBuilder {
    entries.iter_mut().for_each(|entry| entry.diagnosis = Arc::default());
    let mut builder = unknown(&simulated.finding.object, why);
    builder
        .finding
        .detail
        .facts
        .push(format!("With its pods unchanged: {}", simulated.finding.message));
    builder.pods = simulated.pods;
    builder
}

fn unknown(object: &ObjectRef, why: &str) -> FindingBuilder {
    FindingBuilder::new(
        object.clone(),
        Code::VerdictUnknown,
        Severity::Warning,
        format!("{object} cannot be checked: {why}."),
    )
}

#[derive(Clone, Copy)]
struct Applied<'a, 's> {
    manifest: &'a Manifest<'s>,
    rollout: &'a Rollout,
    before: &'a Cluster<'s>,
    /// Under the default profile.
    run: &'a Run<'s>,
    agreement: Agreement,
    /// The nodes that the run has added.
    growth: &'a Growth<'a, 's>,
    query: &'a Query,
    context: &'a Context<'s>,
}

impl Applied<'_, '_> {
    /// Adds an entry for each pod, and gives the finding.
    fn judge(&self, entries: &mut Vec<PodEntry>) -> FindingBuilder {
        let Self { rollout, run, agreement, context, .. } = *self;
        let object = &self.manifest.object;
        let mut verdicts = run
            .bindings
            .iter()
            .map(|binding| (binding.pod.clone(), placed(binding, context)))
            .collect_vec();
        // With nothing before it, the first pod gets the same answer as if it were Pending now.
        if let Some((_, diagnosis)) = verdicts.first_mut().filter(|(pod, diagnosis)| {
            rollout.old.is_empty()
                && self.growth.entry(&run.bindings[0]).is_none()
                && same(pod, &rollout.new[0])
                && diagnosis.verdict != Verdict::Unknown
        }) {
            *diagnosis = Arc::new(verdict::diagnose(&rollout.new[0], self.before, context, true));
        }
        let outlook = new_nodes::outlook(&run.stuck, &run.cluster, self.growth);
        let mut builder = match &run.stuck[..] {
            _ if agreement == Agreement::TiesDecide => {
                verdicts = rollout.new.iter().map(|pod| (pod.clone(), Arc::default())).collect();
                unknown(
                    object,
                    "whether every replica gets a node depends on which of the nodes with equal scores the scheduler picks",
                )
            }
            [] => {
                match verdicts.iter().find(|(_, diagnosis)| diagnosis.verdict == Verdict::Unknown) {
                    Some((_, diagnosis)) => unknown(object, &diagnosis.cause),
                    None => self.scheduled(),
                }
            }
            _ if let Some(outlook) = outlook.as_ref().filter(|it| it.may_get_node) => {
                verdicts.extend(run.stuck.iter().map(|pod| (pod.clone(), Arc::default())));
                let mut builder = unknown(
                    object,
                    "today's nodes lack room for it, and whether a node would be added is unknown",
                );
                builder.set_outlook(outlook.clone());
                builder
            }
            [first, ..] => {
                let (diagnosis, why) = refused(first, &run.cluster, context, true);
                verdicts.extend(run.stuck.iter().map(|pod| (pod.clone(), diagnosis.clone())));
                let mut builder = self.stuck(&diagnosis, &why, outlook.clone());
                if agreement == Agreement::PackingDiffers {
                    builder.finding.detail.facts.push(format!("That is under the default profile. Under {PACKING}, every pod could get a node."));
                }
                builder
            }
        };
        let scale_ups = run.bindings.iter().map(|binding| self.growth.entry(binding));
        let scale_ups = scale_ups.chain(std::iter::repeat(outlook.map(|it| it.entry.clone())));
        entries.extend(verdicts.iter().zip(scale_ups).map(|((pod, diagnosis), scale_up)| {
            PodEntry { scale_up, ..PodEntry::new(pod, diagnosis) }
        }));
        builder.pods = rollout.new.iter().take(1).cloned().collect();
        builder
    }

    fn scheduled(&self) -> FindingBuilder {
        let Self { rollout, run, context, .. } = *self;
        let object = &self.manifest.object;
        let how = if rollout.old.is_empty() || self.manifest.workload.is_none() {
            "schedule"
        } else {
            "roll out"
        };
        let new_nodes = self.growth.summary(&run.bindings);
        let pods = match &run.bindings[..] {
            all if let Some(nodes) = &new_nodes => {
                format!("with {nodes}, there is room for {}", words::count(all.len(), "pod"))
            }
            [] => "it needs no new pod".to_owned(),
            [only] if only.choice.len() <= 1 => format!("its pod goes to {}", only.pod.node),
            [only] => {
                let list = |nodes: &[Name]| words::truncated_list(nodes, nodes.len(), 3);
                match &only.preferred[..] {
                    _ if only.choice.len() == NAMED => {
                        "many nodes have room for its pod".to_owned()
                    }
                    [best] => {
                        format!("its pod fits on {}, and scores best on {best}", list(&only.choice))
                    }
                    _ => format!("its pod fits on {}", list(&only.choice)),
                }
            }
            all => format!("all {} pods get a node", all.len()),
        };
        let about = |code, severity, but: &str| {
            FindingBuilder::new(
                object.clone(),
                code,
                severity,
                format!("{object} would {how}: {pods}{but}."),
            )
        };
        if let Some(attachment) = Attachment::in_way_of(rollout, self.before, context) {
            let (code, severity) = if attachment.is_certain {
                (Code::RolloutDeadlock, Severity::Error)
            } else {
                (Code::DeadlockRisk, Severity::Warning)
            };
            return FindingBuilder::new(
                object.clone(),
                code,
                severity,
                format!("{object} {}.", attachment.clause()),
            );
        }
        let mounts = run.bindings.iter().flat_map(|binding| {
            claims::for_pod(&binding.pod, context.snapshot)
                .into_iter()
                .filter(|claim| claim.is_single_node())
                .map(|claim| (&claim.metadata.name, &binding.pod.node))
        });
        if let Some(claim) = mounts.unique().map(|(claim, _)| claim).duplicates().next() {
            return about(
                Code::MultiAttach,
                Severity::Warning,
                &format!(", but they share the claim {claim}, which only one node may mount"),
            );
        }
        let victims = run.bindings.iter().flat_map(|binding| &binding.victims).collect_vec();
        if !victims.is_empty() {
            let mut builder = about(
                Code::WouldPreempt,
                Severity::Warning,
                &format!(", by preempting {}", words::truncated_list(&victims, victims.len(), 3)),
            );
            builder.finding.affects =
                victims.iter().map(|victim| ObjectRef::to(victim.as_ref())).collect();
            return builder;
        }
        let waiting = simulation::waiting(context.snapshot)
            .into_iter()
            .filter(|pod| !rollout.old.iter().any(|old| same(old, pod)))
            .collect_vec();
        let before = self.before.limited_to(context.budget.remaining());
        let contention = Contention::new(
            &rollout.new[..rollout.new.len().min(1)],
            &before.without(&rollout.old),
            &waiting,
            context,
        );
        let rivals = contention.contenders().collect_vec();
        let is_at_risk = !rivals.is_empty()
            && new_nodes.is_none()
            && contention.with_all_contenders(&rollout.new[0], &before, context).is_none_or(
                |crowded| !rollout.run(&crowded, ScoringStrategy::Default).stuck.is_empty(),
            );
        context.has_budget(&before);
        context.budget.spend(before.spent());
        match is_at_risk {
            true => about(
                Code::WouldCompete,
                Severity::Warning,
                &format!(
                    ", unless the waiting {} takes the room first",
                    words::truncated_list(&rivals, rivals.len(), 2)
                ),
            ),
            false => about(Code::WouldSchedule, Severity::Info, ""),
        }
    }

    fn stuck(
        &self,
        diagnosis: &Arc<Diagnosis>,
        why: &str,
        outlook: Option<Arc<Outlook>>,
    ) -> FindingBuilder {
        let Self { rollout, run, context, .. } = *self;
        let object = &self.manifest.object;

        let holders = run.kept.iter().filter(|pod| pod.is_bound()).collect_vec();
        let is_deadlock = diagnosis.verdict == Verdict::Unschedulable && run.is_deadlocked();
        let share = match (run.stuck.len(), rollout.new.len()) {
            (_, 1) => String::new(),
            (stuck, all) => format!(" {stuck} of its {all} pods"),
        };
        let mut builder = match diagnosis.verdict {
            Verdict::Unschedulable if is_deadlock => {
                let old = words::truncated_list(&holders, holders.len(), 2);
                let message = format!("{object} would deadlock in its rollout: a new pod needs what is held by {old}, and the strategy stops no old pod until it is ready.");
                FindingBuilder::new(object.clone(), Code::RolloutDeadlock, Severity::Error, message)
            }
            Verdict::Unschedulable => FindingBuilder::new(object.clone(), diagnosis.code, Severity::Error, format!("{object} would not schedule{share}: {why}.")),
            Verdict::Gated => FindingBuilder::new(object.clone(), diagnosis.code, Severity::Warning, format!("{object} would make a pod that {}.", diagnosis.cause)),
            _ => unknown(object, why),
        }
        .with_diagnosis(diagnosis);
        builder.finding.affects = run
            .stuck
            .iter()
            .map(|pod| ObjectRef::to(pod.as_ref()))
            .filter(|pod| pod != object)
            .collect();
        if diagnosis.verdict == Verdict::Unschedulable {
            let waiting = simulation::waiting(context.snapshot)
                .into_iter()
                .filter(|pod| !rollout.old.iter().any(|old| same(old, pod)))
                .collect_vec();
            let edit_target = EditTarget::Manifest(object.clone());
            let scenario = Scenario {
                pods: &run.stuck,
                cluster: &run.cluster,
                waiting: &waiting,
                deadlock: None,
                outlook: outlook.as_deref(),
                edit_target,
                is_hypothetical: true,
                kubectl: &self.query.kubectl,
                context,
            };
            let candidates = match self.manifest.workload {
                Some(workload) if is_deadlock => remedy::looser_strategy(&Scenario {
                    pods: &rollout.new[..1],
                    cluster: self.before,
                    edit_target: EditTarget::Template(workload),
                    ..scenario
                })
                .into_iter()
                .collect(),
                _ => remedy::search(&scenario),
            };
            // The change belongs in the manifest, and not on the cluster.
            let candidates = candidates.into_iter().map(|mut candidate| {
                if candidate.plan().for_git.is_some() {
                    candidate.remedy.detail.plan = Plan::default();
                    candidate.remedy.commands.clear();
                }
                candidate
            });
            remedy::attach(candidates.collect(), &mut builder);
            super::add_outlook(&mut builder, outlook, &self.query.kubectl);
        }
        builder
    }
}
