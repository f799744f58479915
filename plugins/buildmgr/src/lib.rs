//! `kubectl buildmgr`: plans and runs robolaunch build steps, each only where it belongs.
//!
//! This crate is internal to the project: it is not published and its API may change at any time.
//! The stable interface is the command line and the JSON report.

mod cli;
mod clusters;
mod commands;
mod complete;
mod hint;
mod kinds;
mod model;
mod plan;
mod recording;
mod render;
mod report;
mod status;

use std::process::ExitCode;

use unstuck_cli::completion;
use unstuck_cli::exit::{self, Fallible, Outcome, UsageError};
use unstuck_cli::source::Source;

use self::cli::{Cli, Command};
use self::commands::{delete, operation, repair, stop};

pub use self::report::CODES;

/// The command's definition, from which `completions/` is generated.
pub fn command() -> clap::Command {
    completion::with_setup(cli::command())
}

/// The JSON Schema of the report, from which `schemas/` is generated.
pub fn schema() -> serde_json::Value {
    unstuck_core::report::schema::<report::Any>("buildmgr")
}

pub fn main() -> ExitCode {
    let cli: Cli = completion::parse(command(), complete::offer);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    exit::conclude(runtime.map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(run(&cli));
        // A name lookup that hangs must not keep the process alive.
        runtime.shutdown_background();
        outcome
    }))
}

async fn run(cli: &Cli) -> Fallible<Outcome> {
    cli.conflict().map_or(Ok(()), |problem| Err(UsageError(problem.into())))?;
    let source =
        &Source::open_many(&cli.input, "buildmgr")?.saving(recording::POLICY, cli.write.yes)?;
    match &cli.command {
        Command::Plan(args) => commands::plan::run(source, cli, args).await,
        Command::Apply(args) => commands::apply::run(source, cli, args).await,
        Command::Status { name, watch } => {
            commands::status::run(source, cli, name.as_ref(), *watch).await
        }
        Command::Logs(args) => commands::logs::run(source, cli, args).await,
        Command::Stop { name } => operation::run(&stop::OPERATION, source, cli, Some(name)).await,
        Command::Repair { name } => {
            operation::run(&repair::OPERATION, source, cli, name.as_ref()).await
        }
        Command::Delete { name } => {
            operation::run(&delete::OPERATION, source, cli, Some(name)).await
        }
    }
}
