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
        ("machine/md-0-x7k2p", "a Machine, followed to its host"),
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

#[derive(Clone, Copy)]
pub enum Type {
    Host,
    Machine,
}

impl Type {
    /// From any of the names that kubectl takes.
    pub fn of(word: &str) -> Option<Self> {
        let word = word.to_lowercase();
        match word.split_once('.').unwrap_or((&word, "")) {
            ("bmh" | "bmhs" | "bmhost" | "baremetalhost" | "baremetalhosts", "" | "metal3.io") => {
                Some(Self::Host)
            }
            ("machine" | "machines", "" | "cluster.x-k8s.io" | "machine.openshift.io") => {
                Some(Self::Machine)
            }
            _ => None,
        }
    }
}

/// Show every reason a Metal3 host is stuck, for as long as it is.
#[derive(Parser)]
#[command(name = "kubectl-bmo-status", bin_name = "kubectl bmo-status", version)]
#[command(mut_arg("namespace", |arg| arg.help("Default: all")))]
pub struct Cli {
    /// Only these hosts, each with its path and timeline; or machine/NAME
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
    /// The hosts and the Machines. Takes `NAME`, `TYPE/NAME` and `TYPE NAME`.
    pub fn names(&self) -> Result<(Vec<Name>, Vec<Name>), UsageError> {
        let first =
            self.hosts.first().and_then(|word| Type::of(word)).filter(|_| self.hosts.len() > 1);
        let (mut hosts, mut machines) = (Vec::new(), Vec::new());
        for word in &self.hosts[usize::from(first.is_some())..] {
            let (kind, name) = match word.split_once('/') {
                Some((kind, name))
                    if is_valid(name)
                        && let Some(kind) = Type::of(kind) =>
                {
                    (kind, name)
                }
                Some((namespace, name))
                    if is_valid(namespace) && is_valid(name) && !namespace.contains("machine") =>
                {
                    return Err(UsageError(format!(
                        "{word:?} is not a host's name; give {name} -n {namespace}"
                    )));
                }
                None if is_valid(word) => (first.unwrap_or(Type::Host), word.as_str()),
                _ => {
                    return Err(UsageError(format!(
                        "{word:?} is not a host's name; give NAME, bmh/NAME or machine/NAME"
                    )));
                }
            };
            match kind {
                Type::Host => hosts.push(name.into()),
                Type::Machine => machines.push(name.into()),
            }
        }
        Ok((hosts, machines))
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
