//! `kubectl why-pending`: the scheduler's decision for each Pending pod, and the reason for it.
//!
//! This crate is internal to the project: it is not published and its API may change at any time.
//! The stable interface is the command line and the JSON report.

mod analysis;
mod cli;
mod commands;
mod complete;
mod discovery;
#[cfg(test)]
mod fixtures;
pub mod kinds;
mod manifests;
mod plan;
mod query;
mod render;
mod report;
mod saved;
#[cfg(test)]
mod scheduler_tests;

use std::error::Error;
use std::process::ExitCode;

use unstuck_cli::exit::{self, Outcome};
use unstuck_cli::flags::Format;
use unstuck_cli::source::Source;
use unstuck_cli::{completion, output};
use unstuck_core::objects::Object;

use self::cli::Cli;
use self::manifests::Manifests;
use self::query::{CapacityOptions, Query, Question, StatedScheduler};

pub use self::report::CODES;

/// The command's definition, from which `completions/` is generated.
pub fn command() -> clap::Command {
    completion::with_setup(cli::command())
}

/// The JSON Schema of the report, from which `schemas/` is generated.
pub fn schema() -> serde_json::Value {
    unstuck_core::report::schema::<report::Body>("why-pending")
}

pub fn main() -> ExitCode {
    exit::conclude(run(&completion::parse(command(), complete::offer)))
}

fn run(cli: &Cli) -> Result<Outcome, Box<dyn Error>> {
    let targets = cli.targets()?;
    let mut source = Source::open(&cli.input, &cli.connection, "why-pending")?
        .saving(saved::POLICY, cli.write.yes)?;
    let namespace = source.namespace(&cli.scope);
    let mut dry_runs = Default::default();
    let mut unchanged = Default::default();
    let question = if cli.manifests.are_given() {
        let default = namespace.clone().unwrap_or("default".into());
        let manifests = Manifests::read(&cli.manifests, &default)?;
        dry_runs = manifests.dry_run(&source)?;
        unchanged = manifests.unchanged(&source)?;
        Question::Manifests(Box::new(manifests.snapshot))
    } else if cli.capacity {
        Question::Capacity(CapacityOptions {
            group_by: cli.group_by.clone(),
            without: cli.without_node.clone(),
        })
    } else if !cli.without_node.is_empty() {
        Question::Without(cli.without_node.clone())
    } else if cli.audit {
        Question::Audit
    } else {
        Question::Pending
    };
    let query = Query {
        question,
        namespace,
        given_namespace: cli.scope.given_namespace().cloned(),
        selector: cli.scope.selector.clone().unwrap_or_default(),
        types: discovery::types(&targets, &source)?,
        every_node: !targets.is_empty() || cli.output.output == Format::Wide,
        targets,
        scheduler: StatedScheduler {
            release: cli.scheduler_version,
            gates: cli.feature_gates.iter().filter(|it| !it.name.is_empty()).cloned().collect(),
        },
        kubectl: source.kubectl(),
        dry_runs,
        unchanged,
    };
    source.set_question(saved::question(&query), kinds::Event::KIND);
    if cli.fix {
        return commands::fix::run(&source, cli, query);
    }
    commands::fix::resume::warn_of_unfinished(&source, &query.kubectl, &cli.output);
    if cli.watch {
        return commands::watch::run(&source, &cli.output, &query);
    }
    let mut analysis =
        source.collect(&query.kinds(), |snapshot| analysis::analyse(snapshot, &query))?;
    output::print(&analysis.report, &cli.output)?;
    if let Some(Err(error)) =
        cli.emit.as_ref().map(|folder| commands::emit::run(&analysis, folder, cli))
    {
        analysis.failures.push(error.to_string());
    }
    analysis.failures.extend(saved::save(&source).err().map(|error| error.to_string()));
    analysis.failures.extend(source.warnings_as_error());
    Ok(Outcome {
        stuck: analysis.report.fails(cli.output.strict),
        failures: analysis.failures,
        ..Outcome::default()
    })
}
