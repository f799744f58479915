//! What a krew index says of each plugin.

pub struct Plugin {
    pub name: &'static str,
    /// krew shows 50 characters of it.
    pub(crate) summary: &'static str,
    pub(crate) description: &'static str,
    /// The arguments that run it on its bundled example.
    pub example: &'static [&'static str],
}

pub const PLUGINS: [Plugin; 4] = [
    Plugin {
        name: "why-pending",
        summary: "Explain Pending pods, and prove the ways out",
        description: "\
Computes the scheduler's decision for each Pending pod, names the root cause
or the deadlock behind it, and proves its remedies by simulation. It also
checks manifests and drains beforehand, and reads dumps. Only --fix writes.
",
        example: &["--from", "examples/why-pending/jenkins-deadlock.yaml"],
    },
    Plugin {
        name: "buildmgr",
        summary: "Plan and run robolaunch builds across clusters",
        description: "\
Plans and runs the steps of a robolaunch BuildManager, each only on the
clusters where it belongs, and shows their state and logs in one place.
",
        example: &["plan", "-f", "examples/buildmgr/build.yaml", "--offline"],
    },
    Plugin {
        name: "rebalance",
        summary: "Preview and run Karmada rebalances",
        description: "\
Predicts where Karmada would move a workload's replicas, refuses a move that
would take it down, runs the rest, and makes a rebalancer's TTL hold.
",
        example: &["plan", "--from", "examples/rebalance/fleet.yaml"],
    },
    Plugin {
        name: "bmo-status",
        summary: "Show every reason a Metal3 host is stuck",
        description: "\
Checks the baremetal-operator, Ironic and each BareMetalHost independently,
and reports every cause at once, for as long as it lasts. Only --fix writes.
",
        example: &["--from", "examples/bmo-status/user-data-secret-missing.yaml"],
    },
];
