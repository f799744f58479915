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

use unstuck_common::{
    exit::{self, Outcome},
    help,
};

pub use self::cli::command;
pub use self::log::Digest;
use self::{
    cli::Cli,
    commands::{Fallible, Session},
};

pub fn main() -> ExitCode {
    exit::conclude(run(&help::parse(command())))
}

fn run(cli: &Cli) -> Fallible<Outcome> {
    let session = Session::open(cli)?;
    match (cli.watch, cli.fix) {
        (true, _) => session.watch(),
        (_, true) => session.fix(),
        _ => session.show(),
    }
}
