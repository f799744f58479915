//! The command line, as typed.

use std::ops::Deref;
use std::path::PathBuf;

use clap::{ArgGroup, CommandFactory, Parser, ValueHint};
use unstuck_cli::exit::UsageError;
use unstuck_cli::flags::{Format, ManifestFlags, SharedFlags};
use unstuck_cli::help::{self, Topic};
use unstuck_core::Name;
use unstuck_scheduler::{FeatureGate, Release};

use crate::kinds::Controller;
use crate::query::{self, NodeChoice, Target};

const HELP: &[Topic] = &[Topic {
    name: "",
    examples: &[
        ("", "every Pending pod in this namespace"),
        ("-A", "... in the whole cluster"),
        ("deploy/web -o wide", "one workload, with every detail"),
        ("kustomization/apps", "the pod that holds up a Flux object"),
        ("-f app.yaml", "would these manifests schedule?"),
        ("-A --capacity", "how many more replicas fit?"),
        ("--fix", "choose a remedy, and apply it"),
        ("--from dump.yaml", "read a dump instead of a cluster"),
    ],
    unused: &[],
}];

/// The command's definition, for parsing, help and completion.
pub fn command() -> clap::Command {
    help::apply_help(Cli::command().mut_arg("output", Format::with_markdown), HELP)
}

const AHEAD: &str = "Before it happens";
const REMEDIES: &str = "Remedies";

/// Explain why pods are Pending, find deadlocks, and prove the ways out.
#[derive(Parser)]
#[command(name = "kubectl-why-pending", bin_name = "kubectl why-pending", version)]
#[command(group(ArgGroup::new("ahead").args(["filename", "kustomize", "audit", "without_node"]).conflicts_with("fix")))]
#[command(group(ArgGroup::new("action").args(["fix", "emit"]).conflicts_with("watch")))]
pub struct Cli {
    /// Pods, any of their owners, or Flux and Argo CD objects; with none, all in scope
    #[arg(value_name = "POD | TYPE/NAME", conflicts_with_all = ["selector", "filename", "kustomize"])]
    targets: Vec<String>,

    /// Keep following, and print what changes
    #[arg(short, long, conflicts_with = "from")]
    pub watch: bool,

    /// The scheduler release to imitate [default: the server's, or the nodes' in a dump]
    #[arg(long, value_name = "V")]
    pub scheduler_version: Option<Release>,
    /// The scheduler's feature gates, where they differ from its release's defaults
    #[arg(long, value_name = "NAME=BOOL", value_delimiter = ',')]
    pub feature_gates: Vec<FeatureGate>,

    #[command(flatten, next_help_heading = AHEAD)]
    pub manifests: ManifestFlags,

    /// What would get stuck on its next restart or rollout?
    #[arg(long, help_heading = AHEAD)]
    pub audit: bool,

    /// What would a drain strand? Takes a name or a label selector. Repeatable
    #[arg(long, value_name = "NODE", help_heading = AHEAD)]
    pub without_node: Vec<NodeChoice>,

    /// How many more replicas fit, and who holds the room? With --without-node, after that loss
    #[arg(long, conflicts_with_all = ["filename", "kustomize", "audit", "fix", "emit", "watch"], help_heading = AHEAD)]
    pub capacity: bool,

    /// The node label to group pools by [default: the usual labels of pools]
    #[arg(long, value_name = "LABEL", requires = "capacity", help_heading = AHEAD)]
    pub group_by: Option<Name>,

    /// Choose a remedy and apply it. With --yes alone, only evict the verified blockers of a deadlock
    #[arg(long, conflicts_with = "from", help_heading = REMEDIES)]
    pub fix: bool,

    /// Write the lasting remedy into a folder, as manifests and patches for Git
    #[arg(long, value_name = "DIR", conflicts_with_all = ["filename", "kustomize", "without_node"], help_heading = REMEDIES)]
    #[arg(value_hint = ValueHint::DirPath)]
    pub emit: Option<PathBuf>,

    /// The remedy to apply or emit; -o wide shows the ids
    #[arg(long, value_name = "ID", requires = "action", help_heading = REMEDIES)]
    pub remedy: Option<String>,

    #[command(flatten)]
    shared: SharedFlags,
}

impl Deref for Cli {
    type Target = SharedFlags;

    fn deref(&self) -> &SharedFlags {
        &self.shared
    }
}

impl Cli {
    /// The objects that were named, unless the flags are at odds with them or with each other.
    pub fn targets(&self) -> Result<Vec<Target>, UsageError> {
        self.conflict().map_or(Ok(()), |problem| Err(UsageError(problem.into())))?;
        let targets = query::parse_targets(&self.targets).map_err(UsageError)?;
        let (flag, kinds, is_taken): (_, _, fn(&Controller) -> bool) =
            match (self.audit, self.capacity) {
                (true, _) => {
                    ("--audit", "Deployments, StatefulSets, DaemonSets", Controller::has_rollouts)
                }
                (_, true) => (
                    "--capacity",
                    "Deployments, StatefulSets, ReplicaSets",
                    Controller::is_scalable,
                ),
                _ => return Ok(targets),
            };
        match targets
            .iter()
            .find(|target| !target.kind.and_then(Controller::for_kind).is_some_and(is_taken))
        {
            Some(target) => Err(UsageError(format!(
                "{flag} takes {kinds} and Argo Rollouts, such as deploy/web, and not {target}"
            ))),
            None => Ok(targets),
        }
    }

    /// Combinations that clap cannot be told about.
    fn conflict(&self) -> Option<&'static str> {
        if self.fix && self.write.yes && self.remedy.is_none() && self.scope.all_namespaces {
            return Some(
                "--fix --yes does not take -A; name a namespace with -n, or a remedy with --remedy",
            );
        }
        if !self.targets.is_empty() && !self.without_node.is_empty() && !self.capacity {
            return Some(
                "--without-node cannot be used with the name of a pod or workload; narrow it with -n or -l",
            );
        }
        if self.output.output == Format::Markdown && (self.watch || !self.manifests.are_given()) {
            return Some(
                "-o markdown is for one answer about manifests; give -f or -k, and no --watch",
            );
        }
        self.input
            .shares_stdin_with(&self.manifests.filename)
            .then_some("-f and --from cannot both read stdin; give one of them a file")
    }
}
