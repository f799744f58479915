//! What a command that writes says and asks, from its preview to its last line.
//!
//! As text, stdout gets the preview and then what came of it. In any other format it gets one whole
//! report at the end, and the preview goes to stderr.

use std::io::{self, Write};

use unstuck_core::report::Report;

use super::{Page, PrintError, Render, Tone};
use crate::{
    exit::{Fallible, UsageError},
    flags::{DryRun, OutputFlags, SharedFlags, WriteFlags},
    prompt,
};

#[derive(Clone, Copy)]
pub struct Console<'f> {
    output: &'f OutputFlags,
    write: &'f WriteFlags,
}

impl SharedFlags {
    pub fn console(&self) -> Console<'_> {
        Console { output: &self.output, write: &self.write }
    }
}

impl Console<'_> {
    pub const DRY_RUN: &'static str = "This was a dry run, so nothing was written.";
    pub const DECLINED: &'static str = "Nothing was written.";

    /// Shows on stderr what is no result.
    pub fn tell(self, fill: impl FnOnce(&mut Page)) {
        super::tell(self.output.color, fill);
    }

    /// As [`tell`](Self::tell), set off from what came before.
    pub fn tell_apart(self, fill: impl FnOnce(&mut Page)) {
        self.tell(|page| {
            page.verbatim(&[]);
            fill(page);
        });
    }

    pub fn say(self, tone: Tone, text: impl Into<String>) {
        self.tell(|page| page.say(0, tone, text));
    }

    /// Shows the report that the writes rest on.
    pub fn preview<T: Render>(self, report: &Report<T>) -> Result<(), PrintError> {
        match self.output.output.is_text() {
            true => super::print(report, self.output)?,
            false => self.tell(|page| T::text(report, page)),
        }
        Ok(())
    }

    /// Whether the user has to confirm. It is wrong usage if so, and there is nobody to ask.
    pub fn must_ask(self) -> Result<bool, UsageError> {
        if self.write.yes || self.write.dry_run != DryRun::None {
            return Ok(false);
        }
        prompt::require_terminal("add --yes, or --dry-run").map(|()| true)
    }

    /// Whether the writes that were shown may go ahead. A dry run may.
    pub fn confirm(self, contexts: &str) -> Fallible<bool> {
        self.confirm_with(|| prompt::confirm(&format!("Write this to {contexts}?")))
    }

    /// As [`confirm`](Self::confirm), with another question.
    pub fn confirm_with(self, ask: impl FnOnce() -> dialoguer::Result<bool>) -> Fallible<bool> {
        if !self.must_ask()? {
            return Ok(true);
        }
        writeln!(io::stderr())?;
        Ok(ask()?)
    }

    /// After a [`preview`](Self::preview), text goes on with `closing`, and other formats get `report`.
    pub fn conclude<T: Render>(
        self,
        report: &Report<T>,
        closing: impl FnOnce(&mut Page),
    ) -> Result<(), PrintError> {
        if !self.output.output.is_text() {
            if self.write.dry_run != DryRun::None {
                self.tell(|page| page.say(0, Tone::Plain, Self::DRY_RUN));
            }
            return super::print(report, self.output);
        }
        let mut page = Page::for_stdout(self.output);
        page.verbatim(&[]);
        closing(&mut page);
        super::write(&page.finish(), self.output.color).map(drop)
    }
}
