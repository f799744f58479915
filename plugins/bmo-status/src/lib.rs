//! `kubectl bmo-status`: every reason a Metal3 host is stuck, for as long as it is.
//!
//! This crate is internal to the project: it is not published and its API may change at any time.
//! The stable interface is the command line and the JSON report.

mod analysis;
mod cli;
mod commands;
mod complete;
mod credentials;
mod discovery;
mod fleet;
mod ironic;
mod kinds;
mod log;
mod machines;
mod observations;
mod observe;
mod render;
mod report;
mod sanitize;
mod secrets;

use std::process::ExitCode;

use unstuck_cli::completion;
use unstuck_cli::exit::{self, Fallible, Outcome};

use self::cli::Cli;
use self::commands::Session;

pub use self::{log::Digest, report::CODES};

/// The command's definition, from which `completions/` is generated.
pub fn command() -> clap::Command {
    completion::with_setup(cli::command())
}

/// The JSON Schema of the report, from which `schemas/` is generated.
pub fn schema() -> serde_json::Value {
    unstuck_core::report::schema::<report::Body>("bmo-status")
}

pub fn main() -> ExitCode {
    exit::conclude(run(&completion::parse(command(), complete::offer)))
}

fn run(cli: &Cli) -> Fallible<Outcome> {
    let session = Session::open(cli)?;
    match (cli.watch, cli.fix) {
        (true, _) => session.watch(),
        (_, true) => commands::fix::run(&session),
        _ => session.show(),
    }
}
