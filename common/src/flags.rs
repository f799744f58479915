//! The flags that mean the same in every plugin.

use std::{path::PathBuf, time::Duration};

use clap::{ArgAction, Args, ValueEnum};
use jiff::Timestamp;

use crate::{
    Name,
    dump::{self, DumpError},
    duration,
    selector::Selector,
    snapshot::{Clock, Kind, Snapshot},
};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Scope")]
pub struct ScopeFlags {
    /// The namespace to look in [default: the context's; with --from, all]
    #[arg(short, long, global = true, value_name = "NAME")]
    pub namespace: Option<Name>,

    /// Look in every namespace
    #[arg(short = 'A', long, global = true, action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_value_t = false, default_missing_value = "true", value_name = "BOOL")]
    #[arg(hide_default_value = true, hide_possible_values = true)]
    pub all_namespaces: bool,

    /// Only objects with these labels, such as app=web,tier!=db
    #[arg(short = 'l', long, global = true)]
    pub selector: Option<Selector>,
}

impl ScopeFlags {
    /// The namespace that `-n` names, unless `-A` overrides it.
    pub fn given_namespace(&self) -> Option<&Name> {
        self.namespace.as_ref().filter(|namespace| !namespace.is_empty() && !self.all_namespaces)
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Input")]
pub struct InputFlags {
    /// Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable
    #[arg(long, global = true, value_name = "PATH")]
    pub from: Vec<PathBuf>,

    /// The dump is the whole cluster: what it lacks does not exist
    #[arg(long, global = true, requires = "from")]
    pub assume_complete: bool,

    /// Write what was read, without secrets, to a file that --from replays
    #[arg(long, global = true, value_name = "FILE", value_parser = file)]
    pub save: Option<PathBuf>,

    /// Count ages from this time, such as 2026-08-23T12:30:00Z
    #[arg(long, global = true, value_name = "TIME")]
    pub now: Option<Timestamp>,

    /// Give up waiting after this long, such as 90s; 0 never does [default: 5m]
    #[arg(long, global = true, value_name = "D", value_parser = duration::parse)]
    pub timeout: Option<Duration>,
}

fn file(text: &str) -> Result<PathBuf, &'static str> {
    match text {
        "" | "-" => Err("give the name of a file; stdout is for the report"),
        _ => Ok(text.into()),
    }
}

impl InputFlags {
    /// Applies `--now` and `--assume-complete` to what `--from` gave.
    pub fn adjust(&self, snapshot: &mut Snapshot, kinds: &[Kind]) {
        snapshot.clock = self.now.map(|now| Clock { now, exact: true }).or(snapshot.clock);
        if self.assume_complete {
            kinds.iter().for_each(|kind| snapshot.cover(*kind, None));
            snapshot.pods_are_presumed = false;
        }
    }

    /// The bound on what otherwise runs without end, such as a watch. There is none unless it was given.
    pub fn limit(&self) -> Option<Duration> {
        self.timeout.filter(|limit| !limit.is_zero())
    }

    /// How long any one wait may take.
    pub fn patience(&self) -> Duration {
        match self.timeout {
            Some(Duration::ZERO) => Duration::MAX,
            given => given.unwrap_or(Duration::from_secs(300)),
        }
    }
}

#[derive(Args, Clone, Default)]
pub struct ManifestFlags {
    /// Manifests: a file, a folder, or - for stdin. Repeatable
    #[arg(short, long, value_name = "FILE")]
    pub filename: Vec<PathBuf>,

    /// Manifests from a kustomization folder
    #[arg(short, long, value_name = "DIR", conflicts_with = "filename")]
    pub kustomize: Option<PathBuf>,

    /// Accepted for kubectl's sake; folders are always read in full
    #[arg(short = 'R', long, hide = true)]
    pub recursive: bool,
}

impl ManifestFlags {
    pub fn are_given(&self) -> bool {
        !self.filename.is_empty() || self.kustomize.is_some()
    }

    /// Objects go to `namespace` unless they name their own.
    pub fn read(&self, kinds: &[Kind], namespace: &Name) -> Result<Snapshot, DumpError> {
        match &self.kustomize {
            Some(folder) => dump::read_kustomization(folder, kinds, namespace),
            None => dump::read_manifests(&self.filename, kinds, namespace),
        }
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Writing")]
pub struct WriteFlags {
    /// Do not ask for confirmation
    #[arg(short, long, global = true)]
    pub yes: bool,

    /// Show the writes and change nothing; server also has the API server check them
    #[arg(long, global = true, value_name = "MODE", value_enum, default_value_t = DryRun::None)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "client", hide_default_value = true)]
    pub dry_run: DryRun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum DryRun {
    None,
    Client,
    Server,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// How to print the report; wide is text with nothing left out
    #[arg(short, long, global = true, value_name = "FORMAT", value_enum, default_value_t = Format::Text)]
    pub output: Format,

    /// When to use colour; auto honours NO_COLOR and pipes
    #[arg(long, global = true, value_name = "WHEN", value_enum, default_value_t = clap::ColorChoice::Auto)]
    pub color: clap::ColorChoice,

    /// Exit 3 for warnings and for anything that could not be checked, too
    #[arg(long, global = true)]
    pub strict: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Wide,
    Json,
    Yaml,
    Name,
}

impl Format {
    /// Whether it is for people, and so may come in several parts.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Wide)
    }
}
