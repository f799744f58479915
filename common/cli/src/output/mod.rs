//! Prints a report as text, JSON or YAML. Results go to stdout, and all else to stderr.

mod multi_progress;

mod outage;
mod page;
mod parts;
mod progress;

use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use unstuck_core::report::{Body, Report};
use unstuck_core::text::{escaped, one_line};
use unstuck_core::yaml;

use crate::flags::{Format, OutputFlags};

pub use self::{
    multi_progress::{ProgressLine, ProgressLines},
    outage::Outage,
    page::{Page, Span, Style},
    parts::{risk_tag, severity_mark},
    progress::Spinner,
};

/// The human renderings of a plugin's report.
pub trait Render: Body + Sized {
    fn text(report: &Report<Self>, page: &mut Page);

    /// `type/name` of each object that the report is about, for `-o name`.
    fn names(&self) -> Vec<String>;

    /// For a plugin whose `-o` takes `markdown`.
    fn markdown(_: &Report<Self>) -> String {
        String::new()
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot print the report: {0}")]
pub struct PrintError(#[from] io::Error);

pub fn print<T: Render>(report: &Report<T>, flags: &OutputFlags) -> Result<(), PrintError> {
    let text = match flags.output {
        Format::Text | Format::Wide => {
            let mut page = Page::for_stdout(flags);
            T::text(report, &mut page);
            page.finish()
        }
        Format::Json => json(serde_json::to_string_pretty(report))?,
        Format::Yaml => yaml::to_string(report).map_err(io::Error::other)?,
        Format::Name => names(report),
        Format::Markdown => T::markdown(report),
    };
    write(&text, flags.color).map(drop)
}

/// One report of a watch: a line of JSON, a YAML document, or text under the time of the change.
pub fn frame<T: Render>(
    report: &Report<T>,
    flags: &OutputFlags,
    is_first: bool,
) -> Result<String, PrintError> {
    Ok(match flags.output {
        Format::Json => json(serde_json::to_string(report))?,
        Format::Yaml => format!("---\n{}", yaml::to_string(report).map_err(io::Error::other)?),
        Format::Name => names(report),
        Format::Markdown => T::markdown(report),
        Format::Text | Format::Wide => {
            let mut page = Page::for_stdout(flags);
            if !is_first {
                page.time_of_change();
            }
            T::text(report, &mut page);
            page.finish()
        }
    })
}

fn json(text: serde_json::Result<String>) -> io::Result<String> {
    Ok(escaped(text?) + "\n")
}

fn names<T: Render>(report: &Report<T>) -> String {
    report.body.names().iter().map(|name| one_line(name) + "\n").collect()
}

/// Writes to stdout. A reader that has left, such as `head`, is no error, and gives `false`.
pub fn write(text: &str, color: clap::ColorChoice) -> Result<bool, PrintError> {
    let mut stdout = AutoStream::new(io::stdout().lock(), choice(color));
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        outcome => Ok(outcome.is_ok()),
    }
}

impl OutputFlags {
    /// Prints a page on stderr, for what is no result: a menu, the writes to come, progress.
    pub fn eprint(&self, fill: impl FnOnce(&mut Page)) {
        let mut page = Page::for_stream(io::stderr(), false);
        fill(&mut page);
        // With stderr closed there is nobody left to tell.
        let _ = AutoStream::new(io::stderr().lock(), choice(self.color))
            .write_all(page.finish().as_bytes());
    }

    /// As [`Self::eprint`], after an empty line.
    pub fn eprint_section(&self, fill: impl FnOnce(&mut Page)) {
        self.eprint(|page| {
            page.verbatim(&[]);
            fill(page);
        });
    }

    pub fn eprintln(&self, style: Style, text: impl Into<String>) {
        self.eprint(|page| page.paragraph(0, style, text));
    }
}

fn choice(color: clap::ColorChoice) -> ColorChoice {
    match color {
        clap::ColorChoice::Auto => ColorChoice::Auto,
        clap::ColorChoice::Always => ColorChoice::Always,
        clap::ColorChoice::Never => ColorChoice::Never,
    }
}
