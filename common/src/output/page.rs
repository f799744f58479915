//! Lays out text for a terminal: wrapped at spaces, so that no name is ever cut.

#[cfg(unix)]
use std::os::fd::AsFd as Stream;
#[cfg(windows)]
use std::os::windows::io::AsHandle as Stream;

use itertools::Itertools;
use owo_colors::{OwoColorize, Style};
use textwrap::{Options, WordSplitter, core::display_width};

use super::{one_line, words};
use crate::{
    flags::{Format, OutputFlags},
    report::{Severity, Unchecked, Write},
};

const DEFAULT_WIDTH: usize = 80;
/// Longer lines are hard to read, and shorter ones leave no room beside an indent.
const WIDTHS: (usize, usize) = (40, 100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Bad,
    Doubtful,
    Good,
}

/// Text in one tone. It may come from the cluster: the page removes control codes.
#[derive(Clone, Debug)]
pub struct Span(String, Tone);

impl Tone {
    pub fn of(self, text: impl Into<String>) -> Span {
        Span(text.into(), self)
    }

    fn ansi(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Strong => Style::new().bold(),
            Self::Faint => Style::new().dimmed(),
            Self::Bad => Style::new().red().bold(),
            Self::Doubtful => Style::new().magenta().bold(),
            Self::Good => Style::new().green(),
        }
    }
}

impl Severity {
    /// A mark that carries the meaning without colour too.
    pub fn mark(self) -> Span {
        match self {
            Self::Error => Tone::Bad.of("✗ "),
            Self::Warning => Tone::Doubtful.of("! "),
            Self::Info => Tone::Good.of("• "),
        }
    }
}

pub struct Page {
    text: String,
    width: usize,
    /// Whether the user asked for every detail.
    pub wide: bool,
}

impl Page {
    pub fn new(width: usize, wide: bool) -> Self {
        Self { text: String::new(), width: width.clamp(WIDTHS.0, WIDTHS.1), wide }
    }

    pub fn for_stdout(flags: &OutputFlags) -> Self {
        Self::for_stream(std::io::stdout(), flags.output == Format::Wide)
    }

    pub(super) fn for_stream(stream: impl Stream, wide: bool) -> Self {
        let terminal = terminal_size::terminal_size_of(stream);
        Self::new(terminal.map_or(DEFAULT_WIDTH, |(width, _)| width.0.into()), wide)
    }

    /// A paragraph whose later lines align with the end of `lead`.
    pub fn hang(&mut self, lead: &[Span], body: &[Span]) {
        let (lead, body) = (paint(lead), paint(body));
        let indent = " ".repeat(display_width(&lead));
        let options = Options::new(self.width)
            .initial_indent(&lead)
            .subsequent_indent(&indent)
            .break_words(false)
            .word_splitter(WordSplitter::NoHyphenation);
        for line in textwrap::wrap(&body, options) {
            self.text += line.trim_end();
            self.text.push('\n');
        }
    }

    /// An indented paragraph in one tone.
    pub fn say(&mut self, indent: usize, tone: Tone, text: impl Into<String>) {
        self.hang(&[Tone::Plain.of(" ".repeat(indent))], &[tone.of(text)]);
    }

    /// A line that is never wrapped, because people copy it or scripts match it.
    pub fn verbatim(&mut self, spans: &[Span]) {
        self.text += &paint(spans);
        self.text.push('\n');
    }

    /// Ends a block with one empty line.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// The first few names and a count of the rest, or all of them on a wide page.
    pub fn some<T: ToString>(&self, names: &[T], total: usize, few: usize) -> String {
        words::some(names, total, if self.wide { usize::MAX } else { few })
    }

    pub fn unchecked(&mut self, gaps: &[Unchecked]) {
        if gaps.is_empty() {
            return;
        }
        self.gap();
        self.say(0, Tone::Strong, "Could not check");
        for reason in gaps.iter().map(|gap| &gap.reason).unique() {
            let what =
                gaps.iter().filter(|gap| gap.reason == *reason).map(|gap| &gap.what).join(", ");
            self.hang(&[Tone::Doubtful.of("  ? ")], &[Tone::Plain.of(format!("{what}: {reason}"))]);
        }
    }

    /// What was written, and how to undo it, last write first.
    pub fn writes(&mut self, writes: &[Write]) {
        let Some(first) = writes.first() else { return };
        self.gap();
        self.say(0, Tone::Strong, format!("Written to {}", first.context));
        for Write { verb, object, undo, .. } in writes {
            let lasting = if undo.is_none() { ", which cannot be undone" } else { "" };
            self.say(2, Tone::Plain, format!("{verb} {object}{lasting}"));
        }
        if writes.iter().any(|write| write.undo.is_some()) {
            self.say(0, Tone::Strong, "To undo");
        }
        for undo in writes.iter().rev().filter_map(|write| write.undo.as_ref()) {
            self.verbatim(&[Tone::Plain.of(format!("  {undo}"))]);
        }
    }

    /// The text, with ANSI styles that the output stream strips where they are unwanted.
    pub fn finish(mut self) -> String {
        self.text.truncate(self.text.trim_end().len());
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.text
    }
}

fn paint(spans: &[Span]) -> String {
    spans.iter().map(|Span(text, tone)| one_line(text).style(tone.ansi()).to_string()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wraps_between_names_and_lets_no_control_code_through() {
        let mut page = Page::new(40, false);
        let long = "ip-192-0-2-17.eu-central-1.compute.internal";
        page.hang(
            &[Tone::Plain.of("- ")],
            &[Tone::Plain.of(format!("on {long}, \u{1b}[2Jand\nnode-b"))],
        );
        assert_eq!(page.finish(), format!("- on\n  {long},\n  \u{fffd}[2Jand node-b\n"));
    }
}
