//! What a workload's controller does. The analysis asks these questions, and does not compare kinds.

use unstuck_core::objects::Kind;

/// One entry of the list in `workloads.rs`.
pub struct Controller {
    pub kind: Kind,
    /// kubectl's. A kind without one cannot be named, and is read only for `-f`.
    pub short_name: Option<&'static str>,
    pub replicas: Replicas,
    pub rollout: RolloutKind,
    /// The kind that stands between it and its pods.
    pub child: Option<Kind>,
    /// The labels that are added to each pod.
    pub pod_labels: &'static [(&'static str, LabelValue)],
}

/// How it decides which pods there should be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Replicas {
    /// `spec.replicas` pods with generated names.
    Counted,
    /// `spec.replicas` pods, each of which keeps its name and its claims.
    Ordinal,
    /// One pod on each node.
    PerNode,
    /// `spec.parallelism` pods, until `spec.completions` have succeeded.
    Completions,
    /// A Job from `spec.jobTemplate`, from time to time.
    Scheduled,
}

/// What it does with its running pods when its template changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RolloutKind {
    None,
    /// It scales a new ReplicaSet up, and the old ones down.
    ReplicaSets,
    /// It replaces each pod with its namesake, or with one on its node.
    PodByPod,
}

#[derive(Clone, Copy)]
pub enum LabelValue {
    Revision,
    WorkloadName,
    PodName,
}

impl Controller {
    pub fn has_rollouts(&self) -> bool {
        self.rollout != RolloutKind::None
    }

    pub fn uses_replica_sets(&self) -> bool {
        self.rollout == RolloutKind::ReplicaSets
    }

    pub fn rolls_pod_by_pod(&self) -> bool {
        self.rollout == RolloutKind::PodByPod
    }

    /// Whether it has `spec.replicas`.
    pub fn is_scalable(&self) -> bool {
        matches!(self.replicas, Replicas::Counted | Replicas::Ordinal)
    }

    /// Whether it only keeps up a number of pods, as a ReplicaSet does.
    pub fn only_scales(&self) -> bool {
        self.is_scalable() && !self.has_rollouts()
    }

    pub fn has_ordinals(&self) -> bool {
        self.replicas == Replicas::Ordinal
    }

    pub fn is_per_node(&self) -> bool {
        self.replicas == Replicas::PerNode
    }

    pub fn is_job(&self) -> bool {
        self.replicas == Replicas::Completions
    }

    pub fn is_scheduled(&self) -> bool {
        self.replicas == Replicas::Scheduled
    }

    /// Whether its pods end by themselves.
    pub fn is_batch(&self) -> bool {
        self.is_job() || self.is_scheduled()
    }
}
