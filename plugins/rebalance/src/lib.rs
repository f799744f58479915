//! `kubectl rebalance`: previews and runs Karmada rebalances, and makes their TTL hold.
//!
//! This crate is internal to the project: it is not published and its API may change at any time.
//! The stable interface is the command line and the JSON report.

mod analysis;
mod cli;
mod commands;
mod complete;
mod kinds;
mod render;
mod report;
mod scheduler;

use std::process::ExitCode;

use unstuck_cli::completion;
use unstuck_cli::exit::{self, Fallible, Outcome};

use self::cli::{Cli, Command};
use self::commands::Session;

pub use self::report::CODES;

/// The command's definition, from which `completions/` is generated.
pub fn command() -> clap::Command {
    completion::with_setup(cli::command())
}

/// The JSON Schema of the report, from which `schemas/` is generated.
pub fn schema() -> serde_json::Value {
    unstuck_core::report::schema::<report::Body>("rebalance")
}

pub fn main() -> ExitCode {
    exit::conclude(run(&completion::parse(command(), complete::offer)))
}

fn run(cli: &Cli) -> Fallible<Outcome> {
    cli.check()?;
    let session = Session::open(cli)?;
    let workloads = cli.given_workloads();
    match &cli.command {
        None => commands::rebalance::run(&session),
        Some(Command::Plan(plan)) => commands::plan::run(&session, plan),
        Some(Command::Explain(_)) => commands::explain::run(&session, workloads),
        Some(Command::Cancel(_)) => commands::cancel::run(&session, workloads),
        Some(Command::Status { name, watch }) => {
            commands::status::run(&session, name.as_ref(), *watch)
        }
        Some(Command::Ttl { name, time }) => commands::ttl::run(&session, name, *time),
        Some(Command::Gc { older_than }) => commands::gc::run(&session, *older_than),
    }
}
