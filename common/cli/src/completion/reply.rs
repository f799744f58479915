//! The answer that kubectl expects: a candidate a line, and then a directive for the shell.

use std::collections::BTreeMap;
use std::{env, fmt};

use clap::ValueHint;

use super::line::Cursor;
use super::{Candidate, CommandLine};

const NO_SPACE: u8 = 2;
const NO_FILES: u8 = 4;
const ONLY_FOLDERS: u8 = 16;

pub(super) struct Reply {
    /// Each word, with its note.
    words: BTreeMap<String, String>,
    paths: ValueHint,
}

impl Reply {
    pub(super) fn new(line: &CommandLine, candidates: Vec<Candidate>, paths: ValueHint) -> Self {
        let is_given = |word: &String| {
            matches!(line.cursor(), Cursor::Operand(Some(arg)) if CommandLine::repeats(arg))
                && line.operands().contains(word)
        };
        let restored = restored(line);
        let mut words = BTreeMap::new();
        for Candidate { word, description } in candidates {
            if let Some(restored) = restored
                && word.starts_with(line.partial())
                && !is_given(&word)
            {
                words.entry(format!("{}{}", line.prefix, &word[restored..])).or_insert(description);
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
        for (word, description) in &self.words {
            let tab = if description.is_empty() { "" } else { "\t" };
            writeln!(f, "{word}{tab}{description}")?;
        }
        let is_prefix =
            !self.is_empty() && self.words.keys().all(|word| word.ends_with(['/', '=']));
        let directive = match self.paths {
            ValueHint::DirPath => ONLY_FOLDERS,
            ValueHint::AnyPath | ValueHint::FilePath => 0,
            _ if is_prefix => NO_FILES | NO_SPACE,
            _ => NO_FILES,
        };
        writeln!(f, ":{directive}")
    }
}

/// How much of a value the shell puts before each candidate, or `None` if it would garble them.
///
/// kubectl's scripts for zsh and fish take all from a word's first dash to its last `=` for a flag,
/// even in `edge-1=prod`. They do not say who is asking, so the user's login shell has to tell.
fn restored(line: &CommandLine) -> Option<usize> {
    let shell = env::var("SHELL").unwrap_or_default();
    match line.partial().rfind('=') {
        _ if !shell.ends_with("zsh") && !shell.ends_with("fish") => Some(0),
        Some(last) if line.is_attached => Some(last + 1),
        Some(last) if line.partial()[..last].contains('-') => None,
        _ => Some(0),
    }
}
