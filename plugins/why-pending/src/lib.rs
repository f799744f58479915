//! `kubectl why-pending`: the scheduler's decision for each Pending pod, and the reason for it.
//!
//! This crate is internal to the project: it is not published and its API may change at any time.
//! The stable interface is the command line and the JSON report.

mod analysis;
mod cli;
#[cfg(test)]
mod fixtures;
pub mod kinds;
mod plan;
mod query;
mod render;
mod report;
pub mod scheduler;

use std::{error::Error, process::ExitCode};

use clap::{CommandFactory, Parser};
use unstuck_common::{
    exit::{self, Outcome},
    output,
    source::Source,
};

use self::{cli::Cli, query::Query};

/// The command's definition, from which completion scripts are generated.
pub fn command() -> clap::Command {
    Cli::command()
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let targets = query::parse_targets(&cli.targets).unwrap_or_else(|problem| {
        command().error(clap::error::ErrorKind::InvalidValue, problem).exit()
    });
    exit::conclude(run(&cli, targets))
}

fn run(cli: &Cli, targets: Vec<query::Target>) -> Result<Outcome, Box<dyn Error>> {
    let source = Source::open(&cli.input, &cli.connection, "why-pending")?;
    let query = Query {
        namespace: source.namespace(&cli.scope),
        given_namespace: cli.scope.given_namespace().cloned(),
        selector: cli.scope.selector.clone().unwrap_or_default(),
        every_node: !targets.is_empty() || cli.output.output == unstuck_common::flags::Format::Wide,
        targets,
        release: cli.scheduler_version,
        kubectl: plan::Kubectl { flags: source.kubectl_flags() },
    };
    let analysis::Analysis { report, mut failures, .. } =
        source.collect(kinds::ALL, |snapshot| analysis::analyse(snapshot, &query))?;
    output::print(&report, &cli.output)?;
    failures.extend(source.complaint());
    Ok(Outcome { failures, stuck: report.fails(cli.output.strict) })
}
