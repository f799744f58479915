//! Prints a report as text, JSON or YAML. Results go to stdout, and all else to stderr.

mod page;
mod progress;
pub mod words;
pub mod yaml;

use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use serde::Serialize;

pub use self::{
    page::{Page, Span, Tone},
    progress::Progress,
};
use crate::{
    flags::{Format, OutputFlags},
    report::Report,
};

/// The human renderings of a plugin's report.
pub trait Render: Serialize + Sized {
    fn text(report: &Report<Self>, page: &mut Page);

    /// `type/name` of each object that the report is about, for `-o name`.
    fn names(&self) -> Vec<String>;
}

#[derive(Debug, thiserror::Error)]
#[error("cannot print the report: {0}")]
pub struct PrintError(#[from] io::Error);

pub fn print<T: Render>(report: &Report<T>, flags: &OutputFlags) -> Result<(), PrintError> {
    let text = match flags.output {
        Format::Text | Format::Wide => {
            let mut page = Page::for_stdout(flags.output == Format::Wide);
            T::text(report, &mut page);
            page.finish()
        }
        Format::Json => serde_json::to_string_pretty(report).map_err(io::Error::from)? + "\n",
        Format::Yaml => yaml::to_string(report).map_err(io::Error::other)?,
        Format::Name => report.body.names().iter().map(|name| one_line(name) + "\n").collect(),
    };
    write(&text, flags.color)
}

/// Writes to stdout. A reader that has left, such as `head`, is no error.
pub fn write(text: &str, color: clap::ColorChoice) -> Result<(), PrintError> {
    let color = match color {
        clap::ColorChoice::Auto => ColorChoice::Auto,
        clap::ColorChoice::Always => ColorChoice::Always,
        clap::ColorChoice::Never => ColorChoice::Never,
    };
    let mut stdout = AutoStream::new(io::stdout().lock(), color);
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Makes text from a cluster or a file safe for a terminal: one line, with no control codes.
pub fn one_line(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let safe = |c: char| match c {
        '\n' | '\r' | '\t' => ' ',
        _ if c.is_control() || reorders(c) => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.chars().map(safe).collect()
}
