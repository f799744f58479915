//! `kubectl rebalance`: previews and runs Karmada rebalances, and makes their TTL hold.
//!
//! This crate is internal to the project: it is not published and its API may change at any time.
//! The stable interface is the command line and the JSON report.

mod analysis;
mod cli;
mod commands;
mod kinds;
mod render;
mod report;
mod scheduler;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use unstuck_common::exit::{self, Outcome, UsageError};

use self::{
    cli::{Cli, Command},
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
    let misuse = |text: &str| Err(UsageError(text.into()).into());
    if !cli.input.from.is_empty()
        && !matches!(cli.command, Some(Command::Plan(_) | Command::Status { watch: false, .. }))
    {
        return misuse("only `plan` and `status` read a dump, and without --watch");
    }
    if cli.input.save.is_some()
        && !matches!(cli.command, Some(Command::Plan(_) | Command::Status { .. }))
    {
        return misuse("only `plan` and `status` take --save");
    }
    let has_run_flags = cli.ttl.is_some() || cli.name.is_some() || cli.direct;
    let workloads = match &cli.command {
        Some(Command::Plan(own) | Command::Cancel(own))
            if own.ways() > 0 && cli.workloads.ways() == 0 =>
        {
            own
        }
        Some(Command::Plan(own) | Command::Cancel(own)) if own.ways() == 0 && !has_run_flags => {
            &cli.workloads
        }
        Some(_) if has_run_flags || cli.workloads.ways() > 0 => {
            return misuse(
                "those arguments belong to a rebalance itself, and not before a subcommand",
            );
        }
        _ => &cli.workloads,
    };
    let session = Session::open(cli)?;
    match &cli.command {
        None => session.run(),
        Some(Command::Plan(_)) => session.plan(workloads),
        Some(Command::Cancel(_)) => session.cancel(workloads),
        Some(Command::Status { name, watch }) => session.status(name.as_ref(), *watch),
        Some(Command::Ttl { name, time }) => session.ttl(name, *time),
        Some(Command::Gc { older_than }) => session.gc(*older_than),
    }
}
