//! How a watch shows itself: redrawn on a terminal, as lines in a pipe, or as whole reports.

use std::collections::VecDeque;
use std::io::IsTerminal;

use console::Term;
use jiff::Timestamp;
use unstuck_cli::flags::OutputFlags;
use unstuck_cli::output::{self, Page, Style};
use unstuck_core::report::Report;
use unstuck_core::snapshot::Clock;

use super::changes::Entry;
use crate::commands::Fallible;
use crate::fleet::format_time;
use crate::render;
use crate::report::Body;

const RECENT: usize = 5;

pub struct Screen<'a> {
    flags: &'a OutputFlags,
    /// The terminal stays in its usual mode, so nothing needs restoring, however the watch ends.
    terminal: Option<Term>,
    drawn: String,
    recent: VecDeque<(Timestamp, Entry)>,
}

impl<'a> Screen<'a> {
    pub fn new(flags: &'a OutputFlags) -> Self {
        let can_redraw = std::io::stdout().is_terminal()
            && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        let terminal = (flags.output.is_text() && can_redraw).then(Term::stdout);
        Self { flags, terminal, drawn: String::new(), recent: VecDeque::new() }
    }

    /// Says whether anybody is still reading.
    pub fn show(
        &mut self,
        report: &Report<Body>,
        entries: Vec<Entry>,
        repeats: bool,
        now: Timestamp,
    ) -> Fallible<bool> {
        let text = if self.terminal.is_some() {
            self.recent
                .extend(entries.into_iter().filter(Entry::is_change).map(|entry| (now, entry)));
            self.recent.drain(..self.recent.len().saturating_sub(RECENT));
            return self.redraw(report, now);
        } else if self.flags.output.is_text() {
            self.lines(&entries, now)
        } else if repeats || !entries.is_empty() {
            output::frame(report, self.flags, false)?
        } else {
            String::new()
        };
        Ok(text.is_empty() || output::write(&text, self.flags.color)?)
    }

    fn lines(&self, entries: &[Entry], now: Timestamp) -> String {
        let mut page = Page::for_stdout(self.flags);
        let time = Style::Dim.span(format!("{} ", format_time(now)));
        for entry in entries {
            page.verbatim(&[
                time.clone(),
                entry.mark.clone(),
                Style::Plain.span(format!("{:<9} {}", entry.change, entry.text)),
            ]);
            for detail in &entry.details {
                page.verbatim(&[time.clone(), Style::Plain.span(format!("{:12}{detail}", ""))]);
            }
        }
        page.finish()
    }

    fn redraw(&mut self, report: &Report<Body>, now: Timestamp) -> Fallible<bool> {
        let Some(terminal) = &self.terminal else { return Ok(true) };
        let (height, width) = terminal.size();
        let mut view = Page::for_stdout(self.flags);
        let mut changes = Page::for_stdout(self.flags);
        render::overview(report, Clock { now, exact: true }, &mut view);
        for (time, entry) in &self.recent {
            let lead = Style::Dim.span(time.strftime("%H:%M:%S ").to_string());
            changes.verbatim(&[
                lead,
                entry.mark.clone(),
                Style::Plain.span(format!("{} {}", entry.change, entry.text)),
            ]);
        }
        changes.verbatim(&[Style::Dim.span(
            now.strftime("%H:%M:%S UTC. Ctrl-C ends the watch, and prints the whole report.")
                .to_string(),
        )]);
        let view = view.finish();
        let changes = changes.finish();
        let room = usize::from(height).saturating_sub(changes.lines().count() + 2);
        let cut = (view.lines().count() > room).then_some("...");
        let shown = view.lines().take(room.saturating_sub(cut.iter().count())).chain(cut);
        let fit = |line| console::truncate_str(line, usize::from(width), "...").into_owned() + "\n";
        let text: String = shown.chain([""]).chain(changes.lines()).map(fit).collect();
        if text == self.drawn {
            return Ok(true);
        }
        self.erase()?;
        self.drawn = text;
        Ok(output::write(&self.drawn, self.flags.color)?)
    }

    fn erase(&self) -> Fallible<()> {
        if let Some(terminal) = &self.terminal {
            // The echo of Ctrl-C may stand on the cursor's line.
            terminal.clear_line()?;
            terminal.move_cursor_up(self.drawn.lines().count())?;
            terminal.clear_to_end_of_screen()?;
        }
        Ok(())
    }

    /// A terminal is left with the whole report, in place of the view.
    pub fn close(&self, report: &Report<Body>) -> Fallible<()> {
        if self.terminal.is_some() {
            self.erase()?;
            output::print(report, self.flags)?;
        }
        Ok(())
    }
}
