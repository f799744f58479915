//! The command line, as typed.

use std::path::PathBuf;

use clap::{ArgGroup, Parser};
use unstuck_common::{
    connection::ConnectionFlags,
    flags::{InputFlags, ManifestFlags, OutputFlags, ScopeFlags, WriteFlags},
};

use crate::{query::NodeChoice, scheduler::Release};

const ABOUT: &str = "\
Explain why pods are Pending, find deadlocks, and prove the ways out.

Examples:
  kubectl why-pending                    every Pending pod in this namespace
  kubectl why-pending -A                 ... in the whole cluster
  kubectl why-pending deploy/web -o wide one workload, with every detail
  kubectl why-pending kustomization/apps the pod that holds up a Flux object
  kubectl why-pending -f app.yaml        would these manifests schedule?
  kubectl why-pending --fix              choose a remedy, and apply it
  kubectl why-pending --from dump.yaml   a saved `kubectl get ... -o yaml`";

const EXIT_CODES: &str = "\
Exit codes: 0 nothing is stuck, 1 could not check, 2 wrong usage, 3 stuck.";

const AHEAD: &str = "Before it happens";
const REMEDIES: &str = "Remedies";

#[derive(Parser)]
#[command(name = "kubectl-why-pending", bin_name = "kubectl why-pending", version)]
#[command(about = ABOUT, after_help = EXIT_CODES, args_override_self = true, max_term_width = 80)]
#[command(group(ArgGroup::new("ahead").args(["filename", "kustomize", "audit", "without_node"]).conflicts_with("fix")))]
#[command(group(ArgGroup::new("action").args(["fix", "emit"]).conflicts_with("watch")))]
pub struct Cli {
    /// Pods, workloads, or Flux and Argo CD objects; with none, all in scope
    #[arg(value_name = "POD | TYPE/NAME", conflicts_with_all = ["selector", "filename", "kustomize", "without_node"])]
    pub targets: Vec<String>,

    /// Keep following the cluster, and print what changes
    #[arg(short, long, conflicts_with = "from")]
    pub watch: bool,

    /// The scheduler release to imitate [default: the server's, or the nodes' in a dump]
    #[arg(long, value_name = "V")]
    pub scheduler_version: Option<Release>,

    #[command(flatten, next_help_heading = AHEAD)]
    pub manifests: ManifestFlags,

    /// Find workloads whose next restart or rollout would get stuck
    #[arg(long, help_heading = AHEAD)]
    pub audit: bool,

    /// Simulate a drain of a node, or of all with these labels. Repeatable
    #[arg(long, value_name = "NAME|SELECTOR", help_heading = AHEAD)]
    pub without_node: Vec<NodeChoice>,

    /// Choose a remedy and apply it. With --yes alone, only evict the verified blockers of a deadlock
    #[arg(long, conflicts_with = "from", help_heading = REMEDIES)]
    pub fix: bool,

    /// Write the lasting remedy into a folder, as manifests and patches for Git
    #[arg(long, value_name = "DIR", conflicts_with_all = ["filename", "kustomize", "without_node"], help_heading = REMEDIES)]
    pub emit: Option<PathBuf>,

    /// The remedy to apply or emit; -o wide and -o json show the ids
    #[arg(long, value_name = "ID", requires = "action", help_heading = REMEDIES)]
    pub remedy: Option<String>,

    #[command(flatten)]
    pub write: WriteFlags,

    #[command(flatten)]
    pub scope: ScopeFlags,

    #[command(flatten)]
    pub input: InputFlags,

    #[command(flatten)]
    pub output: OutputFlags,

    #[command(flatten)]
    pub connection: ConnectionFlags,
}

impl Cli {
    /// Combinations that clap cannot be told about.
    pub fn conflict(&self) -> Option<&'static str> {
        let is_stdin = |paths: &[PathBuf]| paths.iter().any(|path| path.as_os_str() == "-");
        if self.fix && self.write.yes && self.remedy.is_none() && self.scope.all_namespaces {
            return Some(
                "--fix --yes does not take -A; name a namespace with -n, or a remedy with --remedy",
            );
        }
        (is_stdin(&self.manifests.filename) && is_stdin(&self.input.from))
            .then_some("-f and --from cannot both read stdin")
    }
}
