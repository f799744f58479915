//! Where a file is: on disk, or within folders and archives.

use std::fmt::Display;
use std::io;
use std::path::Path;

use itertools::Itertools;
use jiff::Timestamp;

use crate::DumpError;
use crate::unpack::Stream;

pub(super) struct Location {
    /// For the user.
    pub shown: String,
    /// From the root of the file system, and on through archives.
    pub path: String,
    /// When it was written, if an archive says.
    pub written: Option<Timestamp>,
    /// Whether the user named it, rather than a folder or archive that it is in.
    pub is_given: bool,
}

impl Location {
    pub(super) fn on_disk(path: &Path) -> Self {
        if crate::is_stdin(path) {
            return Self::named("standard input");
        }
        // Only the folder is resolved, since a link's own name is what counts.
        let folder = if path.is_dir() { None } else { path.parent() };
        let whole = match folder.zip(path.file_name()) {
            Some((folder, name)) => {
                Path::new(".").join(folder).canonicalize().map(|at| at.join(name))
            }
            None => path.canonicalize(),
        };
        let whole = whole.unwrap_or(path.into()).to_string_lossy().replace('\\', "/");
        Self { shown: path.display().to_string(), path: whole, written: None, is_given: true }
    }

    pub(super) fn named(name: &str) -> Self {
        Self { shown: name.into(), path: name.into(), written: None, is_given: true }
    }

    /// A file within this folder or archive, unless it is hidden.
    pub(super) fn inner(&self, name: &str) -> Option<Self> {
        // PowerShell writes backslashes into zip archives.
        let parts = name.split(['/', '\\']).filter(|part| !matches!(*part, "" | "." | ".."));
        let name = parts.clone().join("/");
        parts.into_iter().all(|part| !part.starts_with('.') && part != "__MACOSX").then(|| Self {
            shown: format!("{}/{name}", self.shown.trim_end_matches('/')),
            path: format!("{}/{name}", self.path),
            written: None,
            is_given: false,
        })
    }

    /// Opens a path that the user gave.
    pub(super) fn open(&self, path: &Path) -> Result<Stream<'static>, DumpError> {
        Stream::open(path).map_err(|error| self.open_error(&error))
    }

    pub(super) fn open_error(&self, error: &io::Error) -> DumpError {
        match error.kind() {
            io::ErrorKind::NotFound => {
                self.error("there is no such file or folder; check the path")
            }
            _ => self.error(error),
        }
    }

    pub(super) fn error(&self, problem: impl Display) -> DumpError {
        DumpError::new(&self.shown, problem)
    }
}
