//! The command line, as typed.

use std::ops::Deref;
use std::path::PathBuf;
use std::time::Duration;

use clap::{CommandFactory, Parser, ValueHint};
use unstuck_cli::exit::UsageError;
use unstuck_cli::flags::SharedFlags;
use unstuck_cli::help::{self, Topic};
use unstuck_core::name::is_valid;
use unstuck_core::{Name, duration};

use crate::discovery::Endpoint;

const HELP: &[Topic] = &[Topic {
    name: "",
    examples: &[
        ("", "the operator, Ironic and every host"),
        ("worker-3", "one host, with its path and timeline"),
        ("--watch", "follow it until the causes clear"),
        ("--fix", "apply the safe remedies"),
        ("--from must-gather/", "read a dump instead of a cluster"),
    ],
    unused: &[],
}];

/// The command's definition, for parsing, help and completion.
pub fn command() -> clap::Command {
    help::apply_help(Cli::command(), HELP)
}

const TYPES: [&str; 5] = ["bmh", "bmhost", "baremetalhost", "baremetalhosts", "bmhs"];

/// Show every reason a Metal3 host is stuck, for as long as it is.
#[derive(Parser)]
#[command(name = "kubectl-bmo-status", bin_name = "kubectl bmo-status", version)]
#[command(mut_arg("namespace", |arg| arg.help("Default: all")))]
pub struct Cli {
    /// Only these hosts, each with its path and timeline
    #[arg(value_name = "HOST")]
    hosts: Vec<String>,

    /// Print changes at once, and repeat what is unresolved
    #[arg(short, long, conflicts_with_all = ["from", "fix"])]
    pub watch: bool,

    /// How often a watch repeats what is unresolved
    #[arg(long, value_name = "D", default_value = "60s", value_parser = interval, requires = "watch")]
    pub repeat: Duration,

    /// Apply the safe remedies
    #[arg(long, conflicts_with = "from", help_heading = "Remedies")]
    pub fix: bool,

    /// Apply this remedy instead; one that is not safe needs its host named
    #[arg(long, value_name = "ID", requires = "fix", help_heading = "Remedies")]
    pub remedy: Option<String>,

    /// Reach Ironic here, with the operator's login, and not through the cluster
    #[arg(long, value_name = "URL", conflicts_with_all = ["from", "no_probe"])]
    ironic_url: Option<String>,

    /// Do not contact Ironic
    #[arg(long)]
    pub no_probe: bool,

    /// Read the operator's log from a file, or - for stdin. Repeatable
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub operator_log: Vec<PathBuf>,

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
    /// Takes `NAME`, `bmh/NAME` and `bmh NAME`.
    pub fn hosts(&self) -> Result<Vec<Name>, UsageError> {
        let is_type = |word: &str| TYPES.contains(&&*word.to_lowercase().replace(".metal3.io", ""));
        let skipped = usize::from(self.hosts.len() > 1 && is_type(&self.hosts[0]));
        let name = |word: &String| match word.split_once('/') {
            Some((kind, name)) if is_type(kind) && is_valid(name) => Ok(name.into()),
            Some((namespace, name)) if is_valid(namespace) && is_valid(name) => Err(UsageError(
                format!("{word:?} is not a host's name; give {name} -n {namespace}"),
            )),
            None if is_valid(word) => Ok(word.into()),
            _ => Err(UsageError(format!("{word:?} is not a host's name; give NAME or bmh/NAME"))),
        };
        self.hosts[skipped..].iter().map(name).collect()
    }

    /// Parsed here, since clap would repeat a bad value, and a URL can hold a password.
    pub fn ironic_url(&self) -> Result<Option<Endpoint>, UsageError> {
        let refuse = |why: &str| UsageError(format!("cannot use --ironic-url: {why}"));
        match &self.ironic_url {
            Some(url) if url.contains('@') => {
                Err(refuse("leave the login out, as the operator's own is what is checked"))
            }
            url => url.as_deref().map(str::parse).transpose().map_err(refuse),
        }
    }
}

fn interval(text: &str) -> Result<Duration, String> {
    let interval = duration::parse(text).map_err(|error| error.to_string())?;
    if interval.is_zero() { Err("it must be longer than 0".into()) } else { Ok(interval) }
}
