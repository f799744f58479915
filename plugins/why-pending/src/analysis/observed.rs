//! Compares our result with what the scheduler wrote on the pod.

use unstuck_core::{duration, redact, words};
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::{Cluster, Decision, SchedulingCycle, message};

use super::claims;
use crate::report::{Code, Diagnosis, Verdict};

/// A working scheduler takes up a new pod well within this many seconds.
pub const GRACE_SECONDS: u64 = 60;

pub fn message(pod: &Pod) -> Option<String> {
    pod.refusal
        .as_ref()
        .map(|refusal| redact::text(&refusal.message))
        .filter(|message| !message.is_empty())
}

/// Whether the scheduler's last attempt failed.
pub fn is_refused(pod: &Pod) -> bool {
    pod.refusal.as_ref().is_some_and(|refusal| refusal.reason != "SchedulingGated")
}

/// The reasons of the scheduler's that the model cannot account for, if it gave any.
pub fn unmodelled(pod: &Pod) -> Option<String> {
    let foreign = message::unmodelled_reasons(&pod.refusal.as_ref()?.message);
    let quoted = foreign.iter().map(|reason| format!("\"{}\"", redact::text(reason)));
    (!foreign.is_empty()).then(|| words::and(quoted))
}

/// Whether the model refuses the pod for the reasons that the scheduler gave.
pub fn is_reproduced(pod: &Pod, cluster: &Cluster) -> bool {
    let Some(theirs) = &pod.refusal else { return false };
    let Decision::Unschedulable(refusal) = SchedulingCycle::new(pod, cluster).decide() else {
        return false;
    };
    message::have_same_reasons(&message::for_refusal(&refusal, pod, cluster), &theirs.message)
}

/// Why the two may differ, if they do.
pub fn difference(pod: &Pod, diagnosis: &Diagnosis, cluster: &Cluster) -> Option<String> {
    if !matches!(diagnosis.verdict, Verdict::Fits | Verdict::Preempts | Verdict::Unschedulable) {
        return None;
    }
    // The scheduler has accepted such a pod, and whatever it wrote before is of no account.
    let has_timed_out =
        pod.refusal.as_ref().is_some_and(|refusal| refusal.reason == "SchedulerError");
    if diagnosis.verdict == Verdict::Fits
        && !has_timed_out
        && (diagnosis.code == Code::AwaitingDevice
            || claims::being_provisioned(pod, cluster.snapshot).is_some())
    {
        return None;
    }
    let refusal = if is_refused(pod) { pod.refusal.as_ref() } else { None };
    let Some(refusal) = refusal else {
        let age = cluster.snapshot.clock?.since(pod.metadata.created?);
        let overdue = age.as_secs() > GRACE_SECONDS && pod.refusal.is_none();
        let age = duration::human(age);
        return overdue.then(|| {
            format!("No scheduler has written a result on it in {age}. Check that one is running.")
        });
    };
    let is_same = |ours: &String| {
        *ours == refusal.message || message::have_same_reasons(ours, &refusal.message)
    };
    if diagnosis.predicted_message.as_ref().is_some_and(is_same) {
        return None;
    }
    let nodes = cluster.nodes().len();
    Some(match message::node_count(&refusal.message) {
        _ if refusal.reason == "SchedulerError" => "The scheduler's last attempt ended in an error, and it will retry.".into(),
        _ if let Some(foreign) = unmodelled(pod) => {
            format!("The scheduler reports {foreign}, which comes from an extender, a custom profile or another release, and is not modelled.")
        }
        _ if !pod.spec.uses_default_scheduler() => format!("The scheduler {} has rules of its own.", pod.spec.scheduler_name),
        Some(then) if then != nodes => format!("The scheduler saw {} then, and {nodes} {} known now.", words::count(then, "node"), words::pluralize(nodes, "is", "are")),
        _ if !pod.nominated_node.is_empty() && cluster.features.nominates_before_binding => format!("The scheduler has since chosen {} for the pod, which waits for victims, volumes or devices there.", pod.nominated_node),
_ if !pod.nominated_node.is_empty() => format!("The scheduler wrote that as it made room for the pod on {}.", pod.nominated_node),
        _ if cluster.snapshot.pods_are_presumed && diagnosis.verdict != Verdict::Unschedulable => "The dump may lack some of the running pods, or the cluster has changed since the scheduler's last attempt.".into(),
        _ if diagnosis.has_gaps => "The scheduler sees what could not be checked here, or the cluster has changed since its last attempt.".into(),
        _ => "The cluster may have changed since the scheduler's last attempt, which it repeats within 5 minutes. If they still differ then, it has a custom profile or another release.".into(),
    })
}
