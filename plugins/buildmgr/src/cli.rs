//! The command line, as typed.

use std::num::NonZeroUsize;
use std::ops::Deref;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueHint};
use unstuck_cli::flags::{ManifestFlags, SharedFlags};
use unstuck_cli::help::{self, DUMPS, Topic, WRITING};
use unstuck_core::{Name, duration, name, selector};

use crate::plan::waves::Canary;

const HELP: &[Topic] = &[
    Topic {
        name: "",
        examples: &[
            ("plan -f build.yaml --offline", "what would run where?"),
            ("apply -f build.yaml", "run it, and follow it"),
            ("status", "every build, on every cluster"),
            ("logs my-build", "the step that failed, or runs"),
            ("repair my-build", "delete stray Jobs"),
        ],
        unused: &[],
    },
    Topic {
        name: "plan",
        examples: &[
            ("-f build.yaml", "against the clusters"),
            ("-f build.yaml --offline", "with no cluster"),
            ("-f build.yaml --save-plan out", "for apply --plan"),
        ],
        unused: &[&["dry_run"]],
    },
    Topic {
        name: "apply",
        examples: &[
            ("-f build.yaml", "show, ask, and run"),
            ("-f build.yaml --rerun deps", "again from this step"),
            ("-f build.yaml --canary 1", "on one cluster first"),
            ("--plan out --yes", "run a saved plan"),
        ],
        unused: &[DUMPS],
    },
    Topic {
        name: "status",
        examples: &[
            ("", "all in this namespace"),
            ("my-build --watch", "follow one build"),
            ("--from cloud=dump.yaml", "from a dump of a cluster"),
        ],
        unused: &[WRITING, IMAGE],
    },
    Topic {
        name: "logs",
        examples: &[
            ("my-build", "the step that failed, or runs"),
            ("my-build deps -f", "follow one step"),
            ("my-build --on rover-7", "on one cluster"),
        ],
        unused: &[WRITING, IMAGE],
    },
    Topic {
        name: "stop",
        examples: &[("my-build", "show the writes, ask, and halt it")],
        unused: &[DUMPS, IMAGE, MANY],
    },
    Topic {
        name: "repair",
        examples: &[
            ("--dry-run", "what needs repair in this namespace?"),
            ("my-build", "one build"),
        ],
        unused: &[DUMPS, IMAGE],
    },
    Topic {
        name: "delete",
        examples: &[
            ("my-build --dry-run", "what would be removed?"),
            ("my-build", "show the writes, ask, and do it"),
        ],
        unused: &[DUMPS, IMAGE, MANY],
    },
];
const IMAGE: &[&str] = &["image"];
const MANY: &[&str] = &["all_namespaces", "selector"];
const ROLLOUT: &str = "Rollout";
const CLUSTERS: &str = "Clusters (repeat a flag for each)";

/// The command's definition, for parsing, help and completion.
pub fn command() -> clap::Command {
    help::apply_help(Cli::command(), HELP)
}

/// Plan and run robolaunch build steps, each only on the clusters where it belongs.
#[derive(Parser)]
#[command(name = "kubectl-buildmgr", bin_name = "kubectl buildmgr", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// Its context, if that has another name
    #[arg(long, global = true, value_name = "CLUSTER=CONTEXT", value_parser = member, help_heading = CLUSTERS)]
    pub member: Vec<(Name, String)>,

    /// Its instance, where no Robot says
    #[arg(long, global = true, value_name = "[CLUSTER=]NAME", value_parser = instance, help_heading = CLUSTERS)]
    pub instance: Vec<(Option<Name>, Name)>,

    /// The build image, where no Robot says
    #[arg(long, global = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub image: Option<String>,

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
    /// Combinations that clap cannot be told about, as their flags may stand before the subcommand.
    pub fn conflict(&self) -> Option<&'static str> {
        let is_dump = !self.input.from.is_empty();
        let saves = self.input.save.is_some();
        let (applies, problem) = match &self.command {
            Command::Plan(args) if args.offline => {
                (is_dump || saves, "--offline reads no cluster, so it takes no --from or --save")
            }
            Command::Plan(args) if args.save_plan.is_some() => {
                (is_dump, "--save-plan needs live clusters; leave out --from")
            }
            Command::Plan(args) => (
                self.input.shares_stdin_with(&args.build.manifests.filename),
                "-f and --from cannot both read stdin; give one of them a file",
            ),
            Command::Status { watch, .. } => {
                (is_dump && *watch, "--watch needs live clusters; leave out --from")
            }
            Command::Logs(args) => {
                (is_dump && args.follow, "--follow needs live clusters; leave out --from")
            }
            Command::Stop { .. } | Command::Delete { .. } if self.scope.all_namespaces => {
                (true, "this acts on one build, so it takes -n and not -A")
            }
            _ => (is_dump || saves, "only `plan`, `status` and `logs` take --from or --save"),
        };
        applies.then_some(problem)
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Show what apply would do on each cluster
    Plan(PlanArgs),
    /// Run the steps that have to run, and follow them
    Apply(ApplyArgs),
    /// Show how each step stands on each cluster, going by its Job
    Status {
        /// The build [default: all in scope]
        #[arg(value_parser = build)]
        name: Option<Name>,
        /// Keep following, and print what changes
        #[arg(short, long)]
        watch: bool,
    },
    /// Print a step's log
    Logs(LogArgs),
    /// Halt the running step on every cluster, and keep the finished ones
    Stop {
        /// The build
        #[arg(value_parser = build)]
        name: Name,
    },
    /// Delete stray and leftover Jobs, and renew stale scripts
    Repair {
        /// The build [default: all in scope]
        #[arg(value_parser = build)]
        name: Option<Name>,
    },
    /// Remove all that belongs to a build, on every cluster
    Delete {
        /// The build
        #[arg(value_parser = build)]
        name: Name,
    },
}

#[derive(Args)]
pub struct BuildArgs {
    #[command(flatten)]
    pub manifests: ManifestFlags,

    /// Run this step again, and those after it. Repeatable
    #[arg(long, value_name = "STEP")]
    pub rerun: Vec<Name>,

    /// Count this step as finished where it was stopped, or its Job is gone
    #[arg(long, value_name = "STEP")]
    pub assume_done: Vec<Name>,

    /// Go ahead on an operator that can start steps on the wrong instance
    #[arg(long)]
    pub force: bool,

    /// Only these clusters, such as 'rover-*'. Repeatable
    #[arg(long, value_name = "CLUSTER|PATTERN", value_delimiter = ',', help_heading = ROLLOUT)]
    pub on: Vec<String>,

    /// Finish this many clusters first, or these. Repeatable
    #[arg(long, value_name = "N|CLUSTER", value_delimiter = ',', help_heading = ROLLOUT)]
    pub canary: Vec<Canary>,

    /// Build in waves of at most this many clusters
    #[arg(long, value_name = "N", help_heading = ROLLOUT)]
    pub max_parallel: Option<NonZeroUsize>,

    /// Let the other clusters go on after a failed step, unless it is a canary's
    #[arg(long, help_heading = ROLLOUT)]
    pub keep_going: bool,
}

#[derive(Args)]
pub struct PlanArgs {
    #[command(flatten)]
    pub build: BuildArgs,

    /// Save the plan for `apply --plan`, in a file that only you can read
    #[arg(long, value_name = "PLAN", conflicts_with = "offline")]
    #[arg(value_hint = ValueHint::FilePath)]
    pub save_plan: Option<PathBuf>,

    /// Contact nothing, and take every cluster to be empty
    #[arg(long)]
    pub offline: bool,

    /// Exit 4 if the plan is valid and has changes
    #[arg(long)]
    pub exit_code: bool,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("source").args(["filename", "kustomize", "plan"]).required(true))]
#[command(override_usage = "kubectl buildmgr apply [OPTIONS] (-f FILE | -k DIR | --plan PLAN)")]
pub struct ApplyArgs {
    #[command(flatten)]
    pub build: BuildArgs,

    /// Apply a saved plan, unless the clusters have outdated it
    #[arg(long, value_name = "PLAN", value_hint = ValueHint::FilePath)]
    pub plan: Option<PathBuf>,

    /// Fail a step that takes longer than this, such as 30m
    #[arg(long, value_name = "D", value_parser = duration::parse)]
    pub step_timeout: Option<Duration>,
}

#[derive(Args)]
pub struct LogArgs {
    /// The build
    #[arg(value_parser = build)]
    pub name: Name,

    /// The step [default: the one that failed, runs, or ran last]
    pub step: Option<Name>,

    /// Keep printing until the step ends, through its second attempt
    #[arg(short, long)]
    pub follow: bool,

    /// The attempt before the last
    #[arg(short, long, conflicts_with = "follow")]
    pub previous: bool,

    /// Only this many lines from the end
    #[arg(long, value_name = "LINES")]
    pub tail: Option<usize>,

    /// Only this cluster or instance
    #[arg(long, value_name = "CLUSTER")]
    pub on: Option<Name>,
}

fn member(text: &str) -> Result<(Name, String), &'static str> {
    let pair = text
        .split_once('=')
        .filter(|(cluster, context)| !cluster.is_empty() && !context.is_empty());
    pair.map(|(cluster, context)| (cluster.into(), context.into()))
        .ok_or("write it as CLUSTER=CONTEXT")
}

/// A context's name, and so a cluster's, may hold `=`. An instance's may not.
fn instance(text: &str) -> Result<(Option<Name>, Name), &'static str> {
    let (cluster, name) =
        text.rsplit_once('=').map_or((None, text), |(cluster, name)| (Some(cluster), name));
    if !selector::is_value(name) {
        return Err("an instance is a label value: up to 63 letters, digits, and inner -, _ or .");
    }
    (cluster != Some("") && !name.is_empty())
        .then(|| (cluster.map(Name::from), name.into()))
        .ok_or("write it as NAME or CLUSTER=NAME")
}

/// Takes `NAME`, or `buildmanager/NAME` as `-o name` prints it.
fn build(text: &str) -> Result<Name, &'static str> {
    let name = name::without_type(text, "buildmanager");
    name::is_plain(name)
        .then(|| name.into())
        .ok_or("that is not the name of a build; give its namespace with -n")
}
