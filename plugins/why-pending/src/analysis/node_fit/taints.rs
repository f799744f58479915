//! What a taint says about its node.

use unstuck_core::objects::Taint;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaintKind {
    /// An autoscaler, a spot notice or an upgrade is taking the node away.
    Leaving,
    /// An agent or the cloud provider has yet to finish with it.
    Starting,
    /// Kubernetes has found it cordoned, unready or under pressure.
    Unhealthy,
    ControlPlane,
    /// It is kept for the cluster's add-ons.
    System,
    /// It is no machine, as on Fargate.
    Virtual,
    /// It has another operating system or architecture.
    Platform,
    Accelerator,
    /// Someone has set it aside for certain pods.
    Dedicated,
}

const ACCELERATORS: [&str; 4] = ["tpu", "gaudi", "accelerator", "mig"];

impl TaintKind {
    pub fn from_taint(taint: &Taint) -> Self {
        let key = taint.key.to_ascii_lowercase();
        let (domain, name) = key.split_once('/').unwrap_or(("", &key));
        let value = taint.value.to_ascii_lowercase();
        let has = |parts: &[&str]| parts.iter().any(|it| name.contains(it) || value.contains(it));
        match (domain, name) {
            ("node-role.kubernetes.io", "control-plane" | "master" | "etcd" | "controlplane") => {
                Self::ControlPlane
            }
            (_, "os" | "arch" | "architecture") => Self::Platform,
            ("aws-node-termination-handler", _)
            | ("karpenter.sh", "disrupted" | "disruption")
            | ("node.cluster.x-k8s.io", "outdated-revision") => Self::Leaving,
            _ if has(&["tobedeleted", "deletioncandidate", "termination", "terminating"])
                || has(&["shutdown", "drain", "reboot", "interruption", "preempted", "upgrad"])
                || has(&["maintenance", "decommission", "retiring", "retirement", "evicting"]) =>
            {
                Self::Leaving
            }
            ("node.kubernetes.io" | "status-taint.cluster-autoscaler.kubernetes.io", _)
            | ("remediator.kubernetes.azure.com", _) => Self::Unhealthy,
            ("node.cloudprovider.kubernetes.io" | "readiness.k8s.io", _)
            | ("startup-taint.cluster-autoscaler.kubernetes.io", _)
            | ("ignore-taint.cluster-autoscaler.kubernetes.io", _) => Self::Starting,
            _ if has(&["not-ready", "notready", "uninitialized", "unregistered", "startup"])
                || has(&["unready", "not-bootstrapped", "bootstrapping", "initializing"]) =>
            {
                Self::Starting
            }
            ("", "criticaladdonsonly")
            | ("karpenter.sh", "controller")
            | ("components.gke.io", _) => Self::System,
            ("eks.amazonaws.com", "compute-type") | ("virtual-kubelet.io", _) => Self::Virtual,
            _ if has(&["virtual-kubelet", "virtual-node", "fargate"]) => Self::Virtual,
            _ if matches!(&*value, "windows" | "arm64") => Self::Platform,
            _ if names_accelerator(&key) || names_accelerator(&taint.value) => Self::Accelerator,
            _ => Self::Dedicated,
        }
    }

    /// What it says of a node, after "is". `None` where the taint's own name says it.
    pub fn state(self) -> Option<&'static str> {
        match self {
            Self::Leaving => Some("being removed"),
            Self::Starting => Some("still starting"),
            Self::System => Some("kept for system add-ons"),
            Self::Virtual => Some("virtual"),
            Self::Platform => Some("of another OS or architecture"),
            Self::Accelerator => Some("kept for pods that use a GPU"),
            Self::Unhealthy | Self::ControlPlane | Self::Dedicated => None,
        }
    }
}

/// For the name of a taint or of a resource.
pub fn names_accelerator(name: &str) -> bool {
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic());
    words.any(|word| {
        let word = word.to_ascii_lowercase();
        word.contains("gpu") || word.starts_with("neuron") || ACCELERATORS.contains(&&*word)
    })
}
