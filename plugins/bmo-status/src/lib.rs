//! `kubectl bmo-status`: every reason a Metal3 host is stuck, for as long as it is.
//!
//! This crate is internal to the project: it is not published and its API may change at any time.
//! The stable interface is the command line and the JSON report.

mod analysis;
mod cli;
mod commands;
mod credentials;
mod ironic;
mod kinds;
mod layout;
mod log;
mod observe;
mod quote;
mod render;
mod report;
mod sight;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use unstuck_common::exit::{self, Outcome};

pub use self::log::Digest;
use self::{
    cli::Cli,
    commands::{Fallible, Session},
};

/// The command's definition, from which completion scripts are generated.
pub fn command() -> clap::Command {
    Cli::command()
}

pub fn main() -> ExitCode {
    exit::conclude(run(&Cli::parse()))
}

fn run(cli: &Cli) -> Fallible<Outcome> {
    let session = Session::open(cli)?;
    match (cli.watch, cli.fix) {
        (true, _) => session.watch(),
        (_, true) => session.fix(),
        _ => session.show(),
    }
}
