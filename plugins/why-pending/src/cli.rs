//! The command line, as typed.

use clap::Parser;
use unstuck_common::{
    connection::ConnectionFlags,
    flags::{InputFlags, OutputFlags, ScopeFlags},
};

use crate::scheduler::Release;

const ABOUT: &str = "\
Explain why pods are Pending, by computing the scheduler's own decision.

Examples:
  kubectl why-pending                    every Pending pod in this namespace
  kubectl why-pending -A                 ... in the whole cluster
  kubectl why-pending deploy/web -o wide one workload, with every node named
  kubectl why-pending --from dump.yaml   a saved `kubectl get ... -o yaml`";

const EXIT_CODES: &str = "\
Exit codes: 0 nothing is stuck, 1 could not check, 2 wrong usage, 3 stuck.";

#[derive(Parser)]
#[command(name = "kubectl-why-pending", bin_name = "kubectl why-pending", version)]
#[command(about = ABOUT, after_help = EXIT_CODES, args_override_self = true)]
pub struct Cli {
    /// Pods or workloads to explain; with none, every Pending pod in scope
    #[arg(value_name = "POD | TYPE/NAME", conflicts_with = "selector")]
    pub targets: Vec<String>,

    /// The scheduler release to imitate [default: the server's, or the nodes' in a dump]
    #[arg(long, value_name = "V")]
    pub scheduler_version: Option<Release>,

    #[command(flatten)]
    pub scope: ScopeFlags,

    #[command(flatten)]
    pub input: InputFlags,

    #[command(flatten)]
    pub output: OutputFlags,

    #[command(flatten)]
    pub connection: ConnectionFlags,
}
