//! Questions about what has not happened yet.

mod admit;
pub mod audit;
mod autoscaling;
mod custom;
mod device_claims;
mod drafts;
pub mod drain;
mod impact;
pub mod manifests;
mod mutations;
mod new_claims;
mod new_nodes;
mod overlay;
mod profiles;
mod webhooks;

use std::sync::Arc;

use unstuck_core::Name;
use unstuck_core::kubectl::Kubectl;
use unstuck_scheduler::objects::{Node, Pod};
use unstuck_scheduler::{Cluster, Placement, SchedulingCycle, same};

use super::causes::volumes;
use super::scale_up::Outlook;
use super::simulation::Binding;
use super::simulation::rollout::Rollout;
use super::{Context, FindingBuilder, coverage, remedy, verdict};
use crate::report::{Diagnosis, PreemptionEntry, Verdict};

pub use self::{drafts::controller_labels, overlay::overlay};

/// The verdict on a pod that a simulation placed, which is only as good as what could be read.
fn placed(
    Binding { pod, choice, preferred, victims }: &Binding,
    context: &Context,
) -> Arc<Diagnosis> {
    let coverage = coverage::check(pod, context);
    coverage.gaps.iter().for_each(|gap| context.inputs.add_gap(gap.clone()));
    let mut diagnosis = Diagnosis::default();
    if !coverage.is_complete() {
        diagnosis.cause =
            unstuck_core::words::and(coverage.fatal_gap.iter().chain(&coverage.doubts));
    } else if victims.is_empty() {
        diagnosis.verdict = Verdict::Fits;
        let exists = |name: &&Name| context.snapshot.named::<Node>(name).is_some();
        diagnosis.feasible_nodes = Some(choice.iter().filter(exists).cloned().collect());
        diagnosis.preferred_nodes = Some(preferred.iter().filter(exists).cloned().collect());
    } else {
        let victims = victims.iter().map(ToString::to_string).collect();
        let preemption = PreemptionEntry {
            node: pod.node.clone(),
            victims,
            terminating: Vec::new(),
            alternatives: Vec::new(),
        };
        diagnosis.verdict = Verdict::Preempts;
        diagnosis.preemption = Some(preemption);
    }
    Arc::new(diagnosis)
}

/// The verdict on a pod that found no node, and the clause that says why.
fn refused(
    pod: &Pod,
    cluster: &Cluster,
    context: &Context,
    every_node: bool,
) -> (Arc<Diagnosis>, String) {
    let diagnosis = verdict::diagnose(pod, cluster, context, every_node);
    let why = diagnosis
        .cause
        .split_once(": ")
        .map_or(diagnosis.cause.as_str(), |(_, why)| why)
        .to_owned();
    (Arc::new(diagnosis), why)
}

/// Adds why no node would come, and the advice on that and on a root cause.
fn add_outlook(builder: &mut FindingBuilder, outlook: Option<Arc<Outlook>>, kubectl: &Kubectl) {
    if let Some(root) =
        builder.finding.detail.diagnosis.as_ref().and_then(|diagnosis| diagnosis.root.clone())
    {
        builder.set_root(root);
    }
    if let Some(outlook) = outlook {
        builder.set_outlook(outlook);
    }
    remedy::attach_advice(builder, kubectl);
}

/// A volume that an old pod keeps attached while its replacement may start on another node.
struct Attachment {
    claim: Name,
    holder: Arc<Pod>,
    /// Whether the old pod's node has no room for the new one.
    is_certain: bool,
}

impl Attachment {
    fn in_way_of(rollout: &Rollout, cluster: &Cluster, context: &Context) -> Option<Self> {
        if rollout.limits.unavailable != 0 {
            return None;
        }
        let new = rollout.new.first()?;
        let (claim, holder) = volumes::attached_elsewhere(new, context, false)
            .filter(|(_, holder)| rollout.old.iter().any(|old| same(old, holder)))?;
        let cycle = SchedulingCycle::new(new, cluster);
        let (beside, apart): (Vec<_>, Vec<_>) =
            cycle.feasible().partition(|info| *info.name() == holder.node);
        (!apart.is_empty()).then(|| Self {
            claim: claim.metadata.name.clone(),
            holder: holder.clone(),
            is_certain: beside.is_empty(),
        })
    }

    /// Follows the workload's name.
    fn clause(&self) -> String {
        let Self { claim, holder, is_certain } = self;
        let (verb, where_to) = if *is_certain {
            ("would", "the new pod fits only on another node")
        } else {
            ("can", "scoring may put the new pod on another node")
        };
        format!(
            "{verb} deadlock in a rollout: {holder} keeps the claim {claim} attached to {} until its replacement is ready, and {where_to}; use the Recreate strategy",
            holder.node
        )
    }
}

fn gets_node(pod: &Pod, cluster: &Cluster) -> bool {
    !matches!(SchedulingCycle::new(pod, cluster).placement(), Placement::None)
}

#[cfg(test)]
mod tests;
