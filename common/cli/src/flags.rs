//! The flags that mean the same in every plugin.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, Args, ValueEnum, ValueHint};
use jiff::Timestamp;
use unstuck_client::ConnectionFlags;
use unstuck_core::objects::Kind;
use unstuck_core::selector::Selector;
use unstuck_core::snapshot::{Clock, Snapshot};
use unstuck_core::{Name, duration};

// In the order of their sections in the help. A doc comment here would become its first line.
#[derive(Args)]
pub struct SharedFlags {
    #[command(flatten)]
    pub scope: ScopeFlags,

    #[command(flatten)]
    pub output: OutputFlags,

    #[command(flatten)]
    pub write: WriteFlags,

    #[command(flatten)]
    pub input: InputFlags,

    #[command(flatten)]
    pub connection: ConnectionFlags,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Scope")]
pub struct ScopeFlags {
    /// Default: the context's, or all of a dump
    #[arg(short, long, global = true, value_name = "NAME")]
    pub namespace: Option<Name>,

    /// Look in every namespace
    #[arg(short = 'A', long, global = true, action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_value_t = false, default_missing_value = "true", value_name = "BOOL")]
    #[arg(hide_default_value = true, hide_possible_values = true)]
    pub all_namespaces: bool,

    /// Only these labels, as in app=web,tier!=db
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
    #[arg(long, global = true, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub from: Vec<PathBuf>,

    /// Treat kinds missing from the dump as empty
    #[arg(long, global = true, requires = "from")]
    pub assume_complete: bool,

    /// Save what was read, without secrets, for --from
    #[arg(long, global = true, value_name = "FILE", value_parser = file)]
    #[arg(value_hint = ValueHint::FilePath)]
    pub save: Option<PathBuf>,

    /// Count ages from this time, such as 2026-08-23T12:30:00Z
    #[arg(long, global = true, value_name = "TIME")]
    pub now: Option<Timestamp>,

    /// Give up waiting after this long, such as 90s; 0 never does [default: 5m, but none for a watch, a log or a build]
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
    /// Whether `--from` and one of `others` both name stdin, which can be read only once.
    pub fn shares_stdin_with(&self, others: &[PathBuf]) -> bool {
        [&self.from[..], others]
            .iter()
            .all(|paths| paths.iter().any(|path| unstuck_dump::is_stdin(path)))
    }

    /// Applies `--now` and `--assume-complete` to what `--from` gave.
    pub fn adjust(&self, snapshot: &mut Snapshot, kinds: &[Kind]) {
        snapshot.clock = self.now.map(|now| Clock { now, exact: true }).or(snapshot.clock);
        if self.assume_complete {
            kinds.iter().for_each(|kind| snapshot.cover(*kind, None));
            snapshot.pods_are_presumed = false;
        }
    }

    /// The bound on what otherwise runs without end, such as a watch. There is none unless it was given.
    pub fn overall_timeout(&self) -> Option<Duration> {
        self.timeout.filter(|limit| !limit.is_zero())
    }

    /// How long any one wait may take.
    pub fn wait_timeout(&self) -> Duration {
        match self.timeout {
            Some(Duration::ZERO) => Duration::MAX,
            given => given.unwrap_or(Duration::from_secs(300)),
        }
    }
}

#[derive(Args, Clone, Default)]
pub struct ManifestFlags {
    /// Manifests: a file, a folder, or - for stdin. Repeatable
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::AnyPath)]
    pub filename: Vec<PathBuf>,

    /// Manifests from a kustomization folder
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath, conflicts_with = "filename")]
    pub kustomize: Option<PathBuf>,

    /// Also read the subfolders of a -f folder
    #[arg(short = 'R', long)]
    pub recursive: bool,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Writing")]
pub struct WriteFlags {
    /// Do not ask for confirmation
    #[arg(short, long, global = true)]
    pub yes: bool,

    /// Only show the writes (client, the default), or also have the API server check them (server)
    #[arg(long, global = true, value_name = "MODE", value_enum, default_value_t = DryRun::None)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "client", hide_default_value = true)]
    #[arg(hide_possible_values = true)]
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
    /// text, wide (nothing left out), json, yaml or name
    #[arg(short, long, global = true, value_name = "FORMAT", value_enum, default_value_t = Format::Text)]
    #[arg(hide_default_value = true, hide_possible_values = true)]
    pub output: Format,

    /// auto (honours NO_COLOR and pipes), always or never
    #[arg(long, global = true, value_name = "WHEN", value_enum, default_value_t = clap::ColorChoice::Auto)]
    #[arg(hide_default_value = true, hide_possible_values = true)]
    pub color: clap::ColorChoice,

    /// Also exit 3 for warnings and what was not checked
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
    /// Only a command that has [`Format::with_markdown`] takes it.
    #[value(skip)]
    Markdown,
}

impl Format {
    /// Lets a command's `-o` take `markdown` too.
    pub fn with_markdown(output: clap::Arg) -> clap::Arg {
        let usual = Self::value_variants().iter().filter_map(Self::to_possible_value);
        let names = PossibleValuesParser::new(usual.chain([PossibleValue::new("markdown")]));
        let parser = names.map(|name| Self::from_str(&name, false).unwrap_or(Self::Markdown));
        output
            .value_parser(parser)
            .help("text, wide (nothing left out), json, yaml, name, or with -f markdown")
    }

    /// Whether it is for people, and so may come in several parts.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Wide)
    }
}
