//! Finds the files of `-f`, and runs kustomize for `-k`.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use unstuck_core::progress::Progress;

use super::{Manifest, documents};
use crate::location::Location;
use crate::{DumpError, is_stdin, limits, to_utf8};

/// The files of a folder that kubectl reads.
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

/// Reads files, folders and `-`, in order. Each has to hold an object.
pub fn read(
    paths: &[PathBuf],
    recursive: bool,
    progress: &dyn Progress,
) -> Result<Vec<Manifest>, DumpError> {
    let mut manifests = Vec::new();
    for path in paths {
        let is_folder = !is_stdin(path) && path.is_dir();
        let mut found = Found::default();
        match is_folder {
            true => found.add_folder(path, recursive)?,
            false => found.files.push(path.clone()),
        }
        let Found { files, has_skipped_folders } = found;
        let hint = if has_skipped_folders { "; add -R to read its subfolders" } else { "" };
        let before = manifests.len();
        for file in &files {
            let location = Location::on_disk(file);
            let text = open(file).and_then(text).map_err(|error| location.open_error(&error))?;
            manifests.extend(documents::parse(&location.shown, &text)?);
        }
        if manifests.len() == before {
            return Err(
                Location::on_disk(path).error(format!("it holds no Kubernetes objects{hint}"))
            );
        }
        if !hint.is_empty() {
            progress.note(&format!("Warning: only the top of {} was read{hint}", path.display()));
        }
    }
    Ok(manifests)
}

/// Reads what `kubectl kustomize` builds from a folder.
pub fn kustomize(folder: &Path) -> Result<Vec<Manifest>, DumpError> {
    let location = Location::on_disk(folder);
    let built = Command::new("kubectl").args(["kustomize", "--"]).arg(folder).output();
    let built =
        built.map_err(|error| location.error(format!("kubectl is needed to build it: {error}")))?;
    if !built.status.success() {
        let complaint = String::from_utf8_lossy(&built.stderr);
        return Err(location.error(complaint.trim().trim_start_matches("error: ")));
    }
    let name = format!("the output of `kubectl kustomize {}`", location.shown);
    documents::parse(&name, &String::from_utf8_lossy(&built.stdout))
}

#[derive(Default)]
struct Found {
    files: Vec<PathBuf>,
    has_skipped_folders: bool,
}

impl Found {
    /// In order of name. Links to folders are not followed.
    fn add_folder(&mut self, folder: &Path, recursive: bool) -> Result<(), DumpError> {
        let failed = |error| DumpError::new(folder.display(), error);
        let mut entries: Vec<_> =
            fs::read_dir(folder).and_then(Iterator::collect).map_err(failed)?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let path = entry.path();
            let extension = path.extension().unwrap_or_default();
            if !entry.file_type().map_err(failed)?.is_dir() {
                if EXTENSIONS.iter().any(|known| extension == *known) {
                    self.files.push(path);
                }
            } else if recursive {
                self.add_folder(&path, recursive)?;
            } else if !entry.file_name().to_string_lossy().starts_with('.') {
                self.has_skipped_folders = true;
            }
        }
        Ok(())
    }
}

fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    if !is_stdin(path) {
        return Ok(Box::new(File::open(path)?));
    }
    if io::stdin().is_terminal() {
        return Err(io::Error::other("it is a terminal; pipe manifests in, or give a file"));
    }
    Ok(Box::new(io::stdin()))
}

fn text(source: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    let limit = limits::MANIFEST_FILE_BYTES;
    to_utf8(source).take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(io::Error::other(format!("it is larger than {} MiB", limit / limits::MIB)));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
