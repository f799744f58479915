//! Lays out text for a terminal: wrapped at spaces, so that no name is ever cut.

#[cfg(unix)]
use std::os::fd::AsFd as Stream;
#[cfg(windows)]
use std::os::windows::io::AsHandle as Stream;

use std::collections::HashSet;

use itertools::Itertools;
use owo_colors::{OwoColorize, Style as AnsiStyle};
use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};
use unstuck_core::text::one_line;
use unstuck_core::{Name, words};

use crate::flags::{Format, OutputFlags};

const DEFAULT_WIDTH: usize = 80;
/// Longer lines are hard to read, and shorter ones leave no room beside an indent.
const WIDTHS: (usize, usize) = (40, 100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    Bold,
    Dim,
    Error,
    Warning,
    Success,
}

/// Text in one tone. It may come from the cluster: the page removes control codes.
#[derive(Clone, Debug, PartialEq)]
pub struct Span(String, Style);

impl Style {
    pub fn span(self, text: impl Into<String>) -> Span {
        Span(text.into(), self)
    }

    fn ansi(self) -> AnsiStyle {
        match self {
            Self::Plain => AnsiStyle::new(),
            Self::Bold => AnsiStyle::new().bold(),
            Self::Dim => AnsiStyle::new().dimmed(),
            Self::Error => AnsiStyle::new().red().bold(),
            Self::Warning => AnsiStyle::new().magenta().bold(),
            Self::Success => AnsiStyle::new().green(),
        }
    }
}

pub struct Page {
    text: String,
    width: usize,
    /// Whether the user asked for every detail.
    pub wide: bool,
    /// Names that paragraphs and tables show without the suffix that they share.
    abbreviated: Option<(String, HashSet<String>)>,
}

impl Page {
    pub fn new(width: usize, wide: bool) -> Self {
        Self {
            text: String::new(),
            width: width.clamp(WIDTHS.0, WIDTHS.1),
            wide,
            abbreviated: None,
        }
    }

    pub fn for_stdout(flags: &OutputFlags) -> Self {
        Self::for_stream(std::io::stdout(), flags.output == Format::Wide)
    }

    pub(super) fn for_stream(stream: impl Stream, wide: bool) -> Self {
        let terminal = terminal_size::terminal_size_of(stream);
        Self::new(terminal.map_or(DEFAULT_WIDTH, |(width, _)| width.0.into()), wide)
    }

    /// From here on, drops the DNS suffix that all these names share. Commands keep it, and so does a
    /// wide page.
    pub fn abbreviate(&mut self, names: &[Name]) {
        let split = |name: &Name| {
            name.find('.').map(|dot| (name[..dot].to_owned(), name[dot..].to_owned()))
        };
        let Some(parts) = names.iter().map(split).collect::<Option<Vec<_>>>() else { return };
        let is_address = |suffix: &str| suffix.ends_with(|c: char| c.is_ascii_digit());
        if let Ok(suffix) = parts.iter().map(|(_, suffix)| suffix).all_equal_value()
            && !is_address(suffix)
            && !self.wide
        {
            self.abbreviated =
                Some((suffix.clone(), parts.iter().map(|(stem, _)| stem.clone()).collect()));
        }
    }

    fn shortened(&self, span: &Span) -> Span {
        let Some((suffix, stems)) = &self.abbreviated else { return span.clone() };
        let pieces = span.0.split_inclusive(suffix.as_str()).map(|piece| {
            let Some(before) = piece.strip_suffix(suffix.as_str()) else { return piece };
            let lead = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '-');
            // After `=` it is the value of a label, which people copy.
            let is_name = stems.contains(&before[lead.len()..]) && !lead.ends_with('=');
            if is_name { before } else { piece }
        });
        Span(pieces.collect(), span.1)
    }

    /// A paragraph whose later lines align with the end of `lead`.
    pub fn hanging(&mut self, lead: &[Span], body: &[Span]) {
        let lead = paint(lead);
        let body = paint(&body.iter().map(|span| self.shortened(span)).collect_vec());
        let indent = " ".repeat(display_width(&lead));
        let options = wrapping(self.width).initial_indent(&lead).subsequent_indent(&indent);
        for line in textwrap::wrap(&body, options) {
            self.text += line.trim_end();
            self.text.push('\n');
        }
    }

    /// An indented paragraph in one tone.
    pub fn paragraph(&mut self, indent: usize, style: Style, text: impl Into<String>) {
        self.hanging(&[Style::Plain.span(" ".repeat(indent))], &[style.span(text)]);
    }

    /// A line that is never wrapped, because people copy it or scripts match it.
    pub fn verbatim(&mut self, spans: &[Span]) {
        self.text += &paint(spans);
        self.text.push('\n');
    }

    /// Aligned columns under the first row. Those that do not fit follow in a further table, each
    /// time beside the first column, so that no cell is cut.
    pub fn table(&mut self, indent: usize, rows: &[Vec<Span>]) {
        let widths = column_widths(rows);
        let columns = widths.len();
        let mut bands = vec![vec![0]];
        let mut used = indent + widths.first().unwrap_or(&0);
        for column in 1..columns {
            used += GUTTER + widths[column];
            match bands.last_mut().filter(|band| used <= self.width || band.len() == 1 || self.wide)
            {
                Some(band) => band.push(column),
                None => {
                    bands.push(vec![0, column]);
                    used = indent + widths[0] + GUTTER + widths[column];
                }
            }
        }
        for band in bands {
            self.blank_line();
            for row in rows {
                let cells = band
                    .iter()
                    .filter_map(|column| Some((row.get(*column)?, widths[*column])))
                    .collect_vec();
                let last = cells.iter().rposition(|(cell, _)| !cell.0.is_empty()).unwrap_or(0);
                self.text += &" ".repeat(indent);
                for (position, (cell, width)) in cells.into_iter().enumerate().take(last + 1) {
                    self.text += &paint(std::slice::from_ref(cell));
                    self.text += &" ".repeat(if position < last {
                        width + GUTTER - width_of(cell)
                    } else {
                        0
                    });
                }
                self.text.push('\n');
            }
        }
    }

    /// Whether [`Self::table`] would keep all columns side by side.
    pub fn fits(&self, rows: &[Vec<Span>]) -> bool {
        let widths = column_widths(rows);
        self.wide || widths.iter().map(|width| width + GUTTER).sum::<usize>() <= self.width + GUTTER
    }

    /// Aligned columns, of which the widest wrap at spaces until the table fits.
    pub fn wrapped_table(&mut self, rows: &[Vec<Span>]) {
        const GUTTER: usize = 2;
        let plain = |span: &Span| Span(one_line(&self.shortened(span).0), span.1);
        let rows = rows.iter().map(|row| row.iter().map(plain).collect_vec()).collect_vec();
        let columns = 0..rows.iter().map(Vec::len).min().unwrap_or(0);
        let widest = |column: usize, measure: &dyn Fn(&str) -> usize| {
            rows.iter().map(|row| measure(&row[column].0)).max().unwrap_or(0)
        };
        let longest_word = |text: &str| text.split(' ').map(display_width).max().unwrap_or(0);
        let least = columns.clone().map(|column| widest(column, &longest_word)).collect_vec();
        let mut widths = columns.clone().map(|column| widest(column, &display_width)).collect_vec();
        while widths.iter().map(|width| width + GUTTER).sum::<usize>() > self.width + GUTTER
            && let Some(column) =
                columns.clone().filter(|it| widths[*it] > least[*it]).max_by_key(|it| widths[*it])
        {
            widths[column] -= 1;
        }
        for row in &rows {
            let cells = row
                .iter()
                .zip(&widths)
                .map(|(cell, width)| textwrap::wrap(&cell.0, wrapping(*width)));
            let cells = cells.collect_vec();
            for index in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
                let mut line = String::new();
                for column in columns.clone() {
                    let text = cells[column].get(index).map_or("", |text| text.as_ref());
                    if !text.is_empty() {
                        line += &paint(&[row[column].1.span(text)]);
                    }
                    line +=
                        &" ".repeat((widths[column] + GUTTER).saturating_sub(display_width(text)));
                }
                self.text += line.trim_end();
                self.text.push('\n');
            }
        }
    }

    /// Opens what a watch has to add.
    pub fn time_of_change(&mut self) {
        self.verbatim(&[]);
        self.paragraph(
            0,
            Style::Dim,
            jiff::Timestamp::now().strftime("At %H:%M:%S UTC").to_string(),
        );
    }

    /// Ends a block with one empty line.
    pub fn blank_line(&mut self) {
        if !self.text.trim_start().is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// The first few names and a count of the rest, or all of them on a wide page.
    pub fn truncated_list<T: ToString>(&self, names: &[T], total: usize, few: usize) -> String {
        words::truncated_list(names, total, if self.wide { usize::MAX } else { few })
    }

    /// The text without styles.
    pub fn finish_plain(self) -> String {
        anstream::adapter::strip_str(&self.finish()).to_string()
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

fn wrapping<'a>(width: usize) -> Options<'a> {
    Options::new(width).break_words(false).word_splitter(WordSplitter::NoHyphenation)
}

/// Between the columns of a table.
const GUTTER: usize = 3;

fn width_of(span: &Span) -> usize {
    display_width(&one_line(&span.0))
}

fn column_widths(rows: &[Vec<Span>]) -> Vec<usize> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widest = |column| rows.iter().filter_map(|row| row.get(column)).map(width_of).max();
    (0..columns).map(|column| widest(column).unwrap_or(0)).collect()
}

fn paint(spans: &[Span]) -> String {
    spans.iter().map(|Span(text, style)| one_line(text).style(style.ansi()).to_string()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wraps_between_names_and_lets_no_control_code_through() {
        let mut page = Page::new(40, false);
        let long = "ip-192-0-2-17.eu-central-1.compute.internal";
        page.hanging(
            &[Style::Plain.span("- ")],
            &[Style::Plain.span(format!("on {long}, \u{1b}[2Jand\nnode-b"))],
        );
        assert_eq!(page.finish(), format!("- on\n  {long},\n  \u{fffd}[2Jand node-b\n"));
    }
}
