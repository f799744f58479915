//! The command line, as typed.

use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use unstuck_common::{
    Name,
    connection::ConnectionFlags,
    duration,
    flags::{InputFlags, ManifestFlags, OutputFlags, ScopeFlags, WriteFlags},
};

use crate::scheduler::Release;

const ABOUT: &str = "\
Preview and run Karmada rebalances, and make their TTL hold.

Examples:
  kubectl rebalance plan -A                   what would move, and is it safe?
  kubectl rebalance deployment/web --ttl 60   rebalance it, and clean up after
  kubectl rebalance -l tier=web --wait healthy
  kubectl rebalance status                    what came of each rebalancer?
  kubectl rebalance gc --yes                  delete the expired ones";

const EXIT_CODES: &str = "\
Exit codes: 0 done, 1 could not do it all, 2 wrong usage, 3 failed or refused.";

#[derive(Parser)]
#[command(
    name = "kubectl-rebalance",
    bin_name = "kubectl rebalance",
    version,
    disable_help_subcommand = true
)]
#[command(about = ABOUT, after_help = EXIT_CODES, args_override_self = true, max_term_width = 80)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,

    #[command(flatten)]
    pub workloads: Workloads,

    /// Have the rebalancer deleted this long after it finishes
    #[arg(long, value_name = "D", value_parser = ttl, conflicts_with = "direct")]
    pub ttl: Option<Duration>,

    /// The rebalancer's name [default: a new one]
    #[arg(long, conflicts_with = "direct", value_parser = name)]
    pub name: Option<Name>,

    /// Set the trigger on the bindings, with no rebalancer
    #[arg(long)]
    pub direct: bool,

    /// Rebalance this many at a time, and wait for their health before the next
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    pub max_parallel: u32,

    /// How far to follow it
    #[arg(long, global = true, value_name = "UNTIL", value_enum, default_value_t = Wait::Scheduled)]
    pub wait: Wait,

    /// Refuse if less than this share of a workload could stay up
    #[arg(long, global = true, value_name = "PERCENT", default_value = "50", value_parser = percent)]
    pub min_available: u64,

    /// Go ahead in spite of a refusal, unless the workload would be removed everywhere
    #[arg(long, global = true)]
    pub force: bool,

    /// The release of Karmada [default: predict for all]
    #[arg(long, global = true, value_name = "V")]
    pub karmada_version: Option<Release>,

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

#[derive(Args, Clone)]
pub struct Workloads {
    /// The workloads, of any kind
    #[arg(value_name = "TYPE/NAME")]
    pub targets: Vec<String>,

    #[command(flatten)]
    pub manifests: ManifestFlags,

    /// Every workload in scope that would move
    #[arg(long)]
    pub all: bool,
}

impl Workloads {
    /// In how many ways they are given.
    pub fn ways(&self) -> usize {
        [!self.targets.is_empty(), self.manifests.are_given(), self.all]
            .into_iter()
            .filter(|given| *given)
            .count()
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Predict a rebalance; with no workload named, of all that would move
    Plan(Workloads),
    /// Show the rebalancers, their TTLs, and what came of them
    Status {
        #[arg(value_parser = name)]
        name: Option<Name>,
        /// Keep following, and print what changes
        #[arg(short, long)]
        watch: bool,
    },
    /// Remove pending triggers, and our own unfinished rebalancers
    Cancel(Workloads),
    /// Set the TTL of a rebalancer, and make it hold
    Ttl {
        #[arg(value_parser = name)]
        name: Name,
        #[arg(value_name = "D", value_parser = ttl)]
        time: Duration,
    },
    /// Delete the rebalancers whose TTL has run out
    Gc {
        /// Also those with no TTL that finished this long ago, such as 7d
        #[arg(long, value_name = "D", value_parser = age)]
        older_than: Option<Duration>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Wait {
    None,
    Scheduled,
    Healthy,
}

/// Whole seconds, rounded up so that nothing is deleted early.
fn ttl(text: &str) -> Result<Duration, String> {
    let seconds = duration::parse(text).map_err(|error| error.to_string())?.as_secs_f64().ceil();
    (seconds <= f64::from(i32::MAX))
        .then(|| Duration::from_secs_f64(seconds))
        .ok_or("a TTL can be 68 years at most".into())
}

/// A bare 7 would be seconds, where days were meant.
fn age(text: &str) -> Result<Duration, String> {
    match text.ends_with(|c: char| c.is_ascii_alphabetic()) {
        true => duration::parse(text).map_err(|error| error.to_string()),
        false => Err(format!("it needs a unit, as in {text}d or {text}h")),
    }
}

fn percent(text: &str) -> Result<u64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|percent| *percent <= 100)
        .ok_or("give a whole number from 0 to 100")
}

/// Takes `NAME`, or `workloadrebalancer/NAME` as `-o name` prints it.
fn name(text: &str) -> Result<Name, &'static str> {
    let name = text
        .split_once('/')
        .filter(|(kind, _)| kind.to_lowercase().starts_with("workloadrebalancer"))
        .map_or(text, |(_, name)| name);
    let is_name = !name.is_empty()
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c));
    is_name.then(|| name.into()).ok_or("that is not the name of a rebalancer")
}
