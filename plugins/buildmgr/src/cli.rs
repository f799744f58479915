//! The command line, as typed.

use std::{path::PathBuf, time::Duration};

use clap::{Args, Parser, Subcommand};
use unstuck_common::{
    Name,
    connection::ConnectionFlags,
    duration,
    flags::{InputFlags, ManifestFlags, OutputFlags, ScopeFlags, WriteFlags},
};

const ABOUT: &str = "\
Plan and run robolaunch build steps, each only on the clusters where it belongs.

Examples:
  kubectl buildmgr plan -f build.yaml --offline   what would run where?
  kubectl buildmgr apply -f build.yaml            run it, and follow it
  kubectl buildmgr status                         every build, on every cluster
  kubectl buildmgr logs my-build                  the step that failed, or runs
  kubectl buildmgr repair my-build                delete stray Jobs";

const EXIT_CODES: &str = "\
Exit codes: 0 done, 1 could not do it all, 2 wrong usage, 3 failed or refused,
4 `plan --exit-code` found changes.";

#[derive(Parser)]
#[command(name = "kubectl-buildmgr", bin_name = "kubectl buildmgr", version)]
#[command(about = ABOUT, after_help = EXIT_CODES, args_override_self = true, max_term_width = 80)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// Reach a cluster through this context [default: the context of its name]. Repeatable
    #[arg(long, global = true, value_name = "CLUSTER=CONTEXT", value_parser = member, help_heading = "Clusters")]
    pub member: Vec<(Name, String)>,

    /// A cluster's instance, where no Robot says. Repeatable
    #[arg(long, global = true, value_name = "[CLUSTER=]NAME", value_parser = instance, help_heading = "Clusters")]
    pub instance: Vec<(Option<Name>, Name)>,

    /// The build image, where no Robot says
    #[arg(long, global = true, value_parser = clap::builder::NonEmptyStringValueParser::new(), help_heading = "Clusters")]
    pub image: Option<String>,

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
    /// Combinations that clap cannot be told about, as their flags may stand before the subcommand.
    pub fn conflict(&self) -> Option<&'static str> {
        let (is_dump, saves) = (!self.input.from.is_empty(), self.input.save.is_some());
        let is_stdin = |paths: &[PathBuf]| paths.iter().any(|path| path.as_os_str() == "-");
        let (applies, problem) = match &self.command {
            Command::Plan(args) if args.offline => {
                (is_dump || saves, "--offline reads no cluster, so it takes no --from or --save")
            }
            Command::Plan(args) if args.save_plan.is_some() => {
                (is_dump, "--save-plan needs live clusters, and not a dump")
            }
            Command::Plan(args) => (
                is_stdin(&args.build.manifests.filename) && is_stdin(&self.input.from),
                "-f and --from cannot both read stdin",
            ),
            Command::Status { watch, .. } => (is_dump && *watch, "--watch needs live clusters"),
            Command::Logs(args) => (is_dump && args.follow, "--follow needs live clusters"),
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
        #[arg(value_parser = build)]
        name: Option<Name>,
        /// Keep following, and print what changes
        #[arg(short, long)]
        watch: bool,
    },
    /// Print a step's log; by default that of the step that failed, runs, or ran last
    Logs(LogArgs),
    /// Halt the running step on every cluster, and keep the finished ones
    Stop {
        #[arg(value_parser = build)]
        name: Name,
    },
    /// Delete stray and leftover Jobs, and renew stale scripts
    Repair {
        #[arg(value_parser = build)]
        name: Option<Name>,
    },
    /// Remove all that belongs to a build, on every cluster
    Delete {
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

    /// Go ahead on an operator that can start steps on the wrong instance
    #[arg(long)]
    pub force: bool,
}

#[derive(Args)]
pub struct PlanArgs {
    #[command(flatten)]
    pub build: BuildArgs,

    /// Save the plan for `apply --plan`, in a file that only you can read
    #[arg(long, value_name = "PLAN", conflicts_with = "offline")]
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
pub struct ApplyArgs {
    #[command(flatten)]
    pub build: BuildArgs,

    /// Apply a saved plan, unless the clusters have outdated it
    #[arg(long, value_name = "PLAN")]
    pub plan: Option<PathBuf>,

    /// Fail a step that takes longer than this, such as 30m
    #[arg(long, value_name = "D", value_parser = duration::parse)]
    pub step_timeout: Option<Duration>,
}

#[derive(Args)]
pub struct LogArgs {
    #[arg(value_parser = build)]
    pub name: Name,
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
    (cluster != Some("") && !name.is_empty())
        .then(|| (cluster.map(Name::from), name.into()))
        .ok_or("write it as NAME or CLUSTER=NAME")
}

/// Takes `NAME`, or `buildmanager/NAME` as `-o name` prints it.
fn build(text: &str) -> Result<Name, &'static str> {
    let name = text
        .split_once('/')
        .filter(|(kind, _)| kind.to_lowercase().contains("buildmanager"))
        .map_or(text, |(_, name)| name);
    let is_name =
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    is_name
        .then(|| name.into())
        .ok_or("that is not the name of a build; give its namespace with -n")
}
