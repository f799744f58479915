//! The commands. All I/O happens here.

pub mod apply;
pub mod chores;
mod driver;
pub mod logs;
pub mod plan;
mod postmortem;
mod rehearsal;
pub mod status;
mod writer;

use std::error::Error;

use itertools::Itertools;
use unstuck_common::{
    Name,
    exit::{Outcome, UsageError},
    flags::DryRun,
    output::{self, Page, Render},
    prompt,
    report::Report,
};

use crate::{cli::Cli, clusters::Clusters, report::Remarks};

pub type Fallible<T> = Result<T, Box<dyn Error>>;

/// Shows the writes to come. Where stdout is kept for one report at the end, they go to stderr.
fn preview<T: Render>(report: &Report<T>, cli: &Cli) -> Fallible<()> {
    match cli.output.output.is_text() {
        true => output::print(report, &cli.output)?,
        false => output::tell(cli.output.color, |page| T::text(report, page)),
    }
    Ok(())
}

/// Whether the writes may go ahead.
fn is_confirmed<'a>(contexts: impl Iterator<Item = &'a str>, cli: &Cli) -> Fallible<bool> {
    if cli.write.yes || cli.write.dry_run != DryRun::None {
        return Ok(true);
    }
    prompt::require_terminal("add --yes")?;
    output::tell(cli.output.color, |page| page.verbatim(&[]));
    let contexts = contexts.unique().collect_vec();
    Ok(prompt::confirm(&format!(
        "Write this to {}?",
        output::words::some(&contexts, contexts.len(), 4)
    ))?)
}

/// After a [`preview`], text goes on with `closing`, and other formats get the whole report.
fn conclude<T: Render>(
    report: &Report<T>,
    cli: &Cli,
    closing: impl FnOnce(&mut Page),
) -> Fallible<()> {
    if !cli.output.output.is_text() {
        return Ok(output::print(report, &cli.output)?);
    }
    let mut page = Page::for_stdout(&cli.output);
    closing(&mut page);
    let text = page.finish();
    output::write(&if text.is_empty() { text } else { format!("\n{text}") }, cli.output.color)?;
    Ok(())
}

fn outcome<T>(report: &Report<T>, remarks: Remarks, clusters: &Clusters, cli: &Cli) -> Outcome {
    let failures = remarks.failures.into_iter().chain(clusters.complaint()).unique().collect();
    Outcome { failures, stuck: report.fails(cli.output.strict), ..Outcome::default() }
}

/// A bare `--instance` cannot say which of several clusters it means.
fn check_instances(instances: &[(Option<Name>, Name)], clusters: usize) -> Result<(), UsageError> {
    let mut bare =
        instances.iter().filter(|(cluster, _)| cluster.is_none()).map(|(_, name)| name).unique();
    match (bare.next(), bare.next()) {
        (Some(name), _) if clusters > 1 => Err(UsageError(format!(
            "with {clusters} clusters, --instance {name} could mean any of them; write --instance CLUSTER={name}"
        ))),
        (Some(one), Some(other)) => Err(UsageError(format!(
            "a cluster is one instance, and cannot be both {one} and {other}"
        ))),
        _ => Ok(()),
    }
}
