//! What is wrong with a dump, and where.

use std::fmt::Display;
use std::io;

use unstuck_core::words;

#[derive(Debug, thiserror::Error)]
#[error("cannot read {file}: {problem}")]
pub struct DumpError {
    pub(super) file: String,
    pub(super) problem: String,
}

impl DumpError {
    pub(crate) fn new(file: impl Display, problem: impl Display) -> Self {
        let problem = words::without_errno(&problem.to_string()).into();
        Self { file: file.to_string(), problem }
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Problem {
    /// The bytes themselves cannot be had.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The text is at fault, which does not matter in a file that has nothing to do with Kubernetes.
    #[error("{0}")]
    Text(String),
}

/// Where in its file a value starts.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub line: usize,
    /// Its position in a JSON list, which may be all on one line.
    pub item: Option<usize>,
}

impl Position {
    pub(super) fn line(line: usize) -> Self {
        Self { line, item: None }
    }

    pub(super) fn error(self, problem: impl Display) -> Problem {
        Problem::Text(match self.item {
            Some(index) => format!("line {}, items[{index}]: {problem}", self.line),
            None => format!("line {}: {problem}", self.line),
        })
    }

    /// For a syntax error in the JSON that starts here.
    pub(super) fn syntax_error(self, error: &serde_json::Error) -> Problem {
        let text = error.to_string();
        let what = text.split(" at line ").next().unwrap_or_default();
        Self { line: self.line + error.line().saturating_sub(1), ..self }
            .error(format!("invalid JSON: {what}"))
    }
}
