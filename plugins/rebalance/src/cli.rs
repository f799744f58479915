//! The command line, as typed.

use std::ops::Deref;
use std::time::Duration;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use unstuck_cli::exit::UsageError;
use unstuck_cli::flags::{ManifestFlags, SharedFlags};
use unstuck_cli::help::{self, DUMPS, Topic, WRITING};
use unstuck_core::{Name, duration, name};

use crate::scheduler::Release;

const HELP: &[Topic] = &[
    Topic {
        name: "",
        examples: &[
            ("plan -A", "what would move, and where?"),
            ("deploy/web --ttl 60", "rebalance, and clean up after"),
            ("-l tier=web --wait healthy", "several, one after the other"),
            ("explain deploy/web", "why is it there, or nowhere?"),
            ("status", "what came of each rebalancer?"),
            ("gc", "delete the expired ones"),
        ],
        unused: &[],
    },
    Topic {
        name: "plan",
        examples: &[
            ("-A", "all that would move"),
            ("deploy/web", "one workload"),
            ("-A --without-cluster eu1", "what if that is lost?"),
            ("--from dump.yaml", "read a dump instead"),
        ],
        unused: &[WRITING, &["wait"]],
    },
    Topic {
        name: "explain",
        examples: &[
            ("-A", "all that are unscheduled or unhealthy"),
            ("deploy/web", "one workload"),
        ],
        unused: &[WRITING, LIMITS, &["wait"]],
    },
    Topic {
        name: "status",
        examples: &[
            ("", "every rebalancer, and pending triggers"),
            ("nightly -w", "follow one rebalancer"),
        ],
        unused: &[WRITING, LIMITS, &["wait", "karmada_version", "selector"]],
    },
    Topic {
        name: "cancel",
        examples: &[("deploy/web", "one workload"), ("-A --dry-run", "what is pending anywhere?")],
        unused: &[DUMPS, LIMITS, &["wait", "karmada_version"]],
    },
    Topic {
        name: "ttl",
        examples: &[("nightly 1h", "have it deleted an hour after it finishes")],
        unused: &[DUMPS, LIMITS, &["namespace", "all_namespaces", "selector"]],
    },
    Topic {
        name: "gc",
        examples: &[
            ("--dry-run", "which have expired?"),
            ("--older-than 7d --yes", "also old ones that have no TTL"),
        ],
        unused: &[DUMPS, LIMITS, &["wait", "karmada_version", "all_namespaces"]],
    },
];
const LIMITS: &[&str] = &["min_available", "force", "failback"];
const SAFETY: &str = "Safety";

/// The command's definition, for parsing, help and completion.
pub fn command() -> clap::Command {
    help::apply_help(Cli::command(), HELP)
}

/// Preview and run Karmada rebalances, and make their TTL hold.
#[derive(Parser)]
#[command(
    name = "kubectl-rebalance",
    bin_name = "kubectl rebalance",
    version,
    override_usage = "kubectl rebalance [OPTIONS] [TYPE/NAME]...\n       kubectl rebalance <COMMAND> [OPTIONS]",
    disable_help_subcommand = true
)]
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
    #[arg(help_heading = SAFETY)]
    pub max_parallel: u32,

    /// Follow it until it is scheduled (the default) or healthy, or not at all (none)
    #[arg(long, global = true, value_name = "UNTIL", value_enum, default_value_t = Wait::Scheduled)]
    #[arg(hide_default_value = true, hide_possible_values = true)]
    pub wait: Wait,

    /// Refuse if less than this percentage of a workload could stay up
    #[arg(long, global = true, value_name = "PCT", default_value = "50", value_parser = percent)]
    #[arg(help_heading = SAFETY)]
    pub min_available: u64,

    /// Go ahead in spite of a refusal, unless the workload would be removed everywhere
    #[arg(long, global = true, help_heading = SAFETY)]
    pub force: bool,

    /// Return to the first affinity group, which before v1.19 a rebalance does not
    #[arg(long, global = true)]
    pub failback: bool,

    /// The release of Karmada [default: by its CRDs, or else each]
    #[arg(long, global = true, value_name = "V")]
    pub karmada_version: Option<Release>,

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
    /// A subcommand's workloads may stand before it.
    pub fn given_workloads(&self) -> &Workloads {
        self.command
            .as_ref()
            .and_then(Command::workloads)
            .filter(|own| own.ways() > 0)
            .unwrap_or(&self.workloads)
    }

    /// Refuses the combinations that clap cannot be told about.
    pub fn check(&self) -> Result<(), UsageError> {
        let (reads, watches) = match self.command {
            Some(Command::Plan(_) | Command::Explain(_)) => (true, false),
            Some(Command::Status { watch, .. }) => (true, watch),
            _ => (false, false),
        };
        let has_run_flags = self.ttl.is_some() || self.name.is_some() || self.direct;
        let has_workloads = self.workloads.ways() > 0;
        let is_misplaced = match self.command.as_ref().map(Command::workloads) {
            Some(Some(own)) if own.ways() > 0 => has_workloads,
            Some(Some(_)) => has_run_flags,
            Some(None) => has_run_flags || has_workloads,
            None => false,
        };
        let has_selector = self.scope.selector.as_ref().is_some_and(|labels| !labels.is_empty());
        let problem = if !self.input.from.is_empty() && (!reads || watches) {
            "only `plan`, `explain` and `status` read a dump, and without --watch"
        } else if self.input.save.is_some() && !reads {
            "only `plan`, `explain` and `status` take --save"
        } else if self.command.is_none()
            && self.workloads.targets.iter().any(|word| Command::has_subcommand(word))
        {
            "a subcommand comes before the workloads; for a workload of that name, write TYPE/NAME"
        } else if is_misplaced {
            "those arguments belong to a rebalance itself, and not before a subcommand"
        } else if self.command.is_none() && !has_workloads && !has_selector {
            "name what to rebalance with TYPE/NAME, -l, -f or --all; `kubectl rebalance plan` shows what would move"
        } else {
            return Ok(());
        };
        Err(UsageError(problem.into()))
    }
}

#[derive(Args, Clone)]
pub struct Workloads {
    /// The workloads, of any kind
    #[arg(value_name = "TYPE/NAME")]
    pub targets: Vec<String>,

    #[command(flatten)]
    pub manifests: ManifestFlags,

    /// Every workload in scope that this would affect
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

#[derive(Args)]
pub struct Plan {
    #[command(flatten)]
    workloads: Workloads,

    /// Show where the workloads of this cluster go if it is drained or lost. Repeatable
    #[arg(long, value_name = "NAME", conflicts_with_all = ["exit_code", "failback"])]
    pub without_cluster: Vec<Name>,

    /// Exit 4 if a rebalance would move anything, or 3 if one is refused
    #[arg(long)]
    pub exit_code: bool,
}

impl Command {
    fn workloads(&self) -> Option<&Workloads> {
        match self {
            Self::Plan(Plan { workloads, .. })
            | Self::Explain(workloads)
            | Self::Cancel(workloads) => Some(workloads),
            _ => None,
        }
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Predict a rebalance; with no workload named, of all that would move
    Plan(Plan),
    /// Say why a workload is where it is; with none named, all that are unscheduled or unhealthy
    Explain(Workloads),
    /// Show the rebalancers, their TTLs, and what came of them
    Status {
        /// The rebalancer [default: all]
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
        /// The rebalancer
        #[arg(value_parser = name)]
        name: Name,
        /// How long after it finishes, such as 60, 90s or 1h
        #[arg(value_name = "D", value_parser = ttl)]
        time: Duration,
    },
    /// Delete the expired rebalancers; with -n, only those for that namespace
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
    let name = name::without_type(text, "workloadrebalancer");
    name::is_valid(name)
        .then(|| name.into())
        .ok_or("that is not the name of a rebalancer; `kubectl rebalance status` lists them")
}
