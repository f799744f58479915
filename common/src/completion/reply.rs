//! The answer that kubectl expects: a candidate a line, and then a directive for the shell.

use std::{collections::BTreeMap, fmt};

use clap::ValueHint;

use super::{Candidate, Line, line::Cursor};

const NO_SPACE: u8 = 2;
const NO_FILES: u8 = 4;
const ONLY_FOLDERS: u8 = 16;

pub(super) struct Reply {
    /// Each word, with its note.
    words: BTreeMap<String, String>,
    paths: ValueHint,
}

impl Reply {
    pub(super) fn new(line: &Line, candidates: Vec<Candidate>, paths: ValueHint) -> Self {
        let is_flag = matches!(line.cursor(), Cursor::Flag);
        let mut words = BTreeMap::new();
        for Candidate { word, mut note } in candidates {
            let is_given = matches!(line.cursor(), Cursor::Operand(Some(arg))
                if Line::repeats(arg) && line.operands().contains(&word));
            if word.starts_with(line.partial()) && (is_flag || is_inert(&word)) && !is_given {
                note.retain(|c| is_plain(c) || " ;'?".contains(c));
                words.entry(format!("{}{word}", line.lead)).or_insert(note);
            }
        }
        Self { words, paths }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.words.is_empty()
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (word, note) in &self.words {
            let tab = if note.is_empty() { "" } else { "\t" };
            writeln!(f, "{word}{tab}{note}")?;
        }
        let goes_on = !self.is_empty() && self.words.keys().all(|word| word.ends_with(['/', '=']));
        let directive = match self.paths {
            ValueHint::DirPath => ONLY_FOLDERS,
            ValueHint::AnyPath | ValueHint::FilePath => 0,
            _ if goes_on => NO_FILES | NO_SPACE,
            _ => NO_FILES,
        };
        writeln!(f, ":{directive}")
    }
}

/// Whether a name means nothing but itself to a terminal, a shell, kubectl and our own parser. The
/// scripts of some kubectl releases let the shell expand a candidate, so no quoting would do.
fn is_inert(word: &str) -> bool {
    word.starts_with(char::is_alphanumeric) && word.chars().all(is_plain)
}

fn is_plain(c: char) -> bool {
    c.is_alphanumeric() || "-._/:@=+,".contains(c)
}
