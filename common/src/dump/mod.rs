//! Fills a snapshot from files of JSON or YAML, holding one object in memory at a time.

mod json;
mod loader;
mod yaml;

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, IsTerminal, Read},
    path::{Path, PathBuf},
    process::Command,
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use self::loader::Loader;
use crate::{
    Name,
    output::Progress,
    snapshot::{Kind, Snapshot},
};

const EXTENSIONS: [&str; 4] = ["json", "jsonl", "yaml", "yml"];
const HOW_TO_DUMP: &str = "make a dump with `kubectl get ... -o yaml` or `-o json`";

#[derive(Debug, thiserror::Error)]
#[error("cannot read {file}: {problem}")]
pub struct DumpError {
    file: String,
    problem: String,
}

impl DumpError {
    fn new(path: &Path, problem: impl ToString) -> Self {
        let file =
            if is_stdin(path) { "standard input".into() } else { path.display().to_string() };
        Self { file, problem: problem.to_string() }
    }
}

/// Reads files, folders and `-`, keeping the objects of `kinds`.
pub fn read(
    paths: &[PathBuf],
    kinds: &[Kind],
    assume_complete: bool,
    progress: &Progress,
) -> Result<Snapshot, DumpError> {
    load(paths, Loader::new(kinds, progress), assume_complete)
}

/// Reads manifests, which go to `namespace` unless they name their own.
pub fn read_manifests(
    paths: &[PathBuf],
    kinds: &[Kind],
    namespace: &Name,
) -> Result<Snapshot, DumpError> {
    let progress = Progress::hidden();
    let mut loader = Loader::new(kinds, &progress);
    loader.set_default_namespace(namespace);
    load(paths, loader, true)
}

/// Reads the manifests that `kubectl kustomize` builds from a folder.
pub fn read_kustomization(
    folder: &Path,
    kinds: &[Kind],
    namespace: &Name,
) -> Result<Snapshot, DumpError> {
    let fail = |problem: String| DumpError::new(folder, problem);
    let built = Command::new("kubectl").args(["kustomize", "--"]).arg(folder).output();
    let built = built.map_err(|error| fail(format!("kubectl is needed to build it: {error}")))?;
    if !built.status.success() {
        return Err(fail(
            String::from_utf8_lossy(&built.stderr).trim().trim_start_matches("error: ").to_owned(),
        ));
    }
    let progress = Progress::hidden();
    let mut loader = Loader::new(kinds, &progress);
    loader.set_default_namespace(namespace);
    read_stream(built.stdout.as_slice(), &mut loader)
        .map_err(|problem| fail(problem.to_string()))?;
    Ok(loader.finish(true))
}

fn load(
    paths: &[PathBuf],
    mut loader: Loader,
    assume_complete: bool,
) -> Result<Snapshot, DumpError> {
    for path in paths {
        let documents_before = loader.documents;
        loader.skip_unrelated = !is_stdin(path) && path.is_dir();
        if loader.skip_unrelated {
            for file in files_in(path)? {
                read_file(&file, &mut loader)?;
            }
        } else {
            read_file(path, &mut loader)?;
        }
        if loader.documents == documents_before {
            return Err(DumpError::new(
                path,
                format!("it holds no Kubernetes objects; {HOW_TO_DUMP}"),
            ));
        }
    }
    Ok(loader.finish(assume_complete))
}

/// Reads a dump that is already in memory.
pub fn from_text(text: &str, kinds: &[Kind], assume_complete: bool) -> Result<Snapshot, DumpError> {
    let progress = Progress::hidden();
    let mut loader = Loader::new(kinds, &progress);
    read_stream(text.as_bytes(), &mut loader)
        .map_err(|e| DumpError::new(Path::new("the text"), e))?;
    Ok(loader.finish(assume_complete))
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>, DumpError> {
    let failed = |error| DumpError::new(folder, error);
    let mut entries: Vec<_> = fs::read_dir(folder).and_then(Iterator::collect).map_err(failed)?;
    entries.sort_by_key(fs::DirEntry::file_name);
    let mut files = Vec::new();
    for entry in entries {
        let path = entry.path();
        let extension = path.extension().unwrap_or_default();
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        // Links to folders are not followed, so a cycle cannot trap the walk.
        if entry.file_type().map_err(failed)?.is_dir() {
            files.extend(files_in(&path)?);
        } else if EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
            files.push(path);
        }
    }
    Ok(files)
}

fn read_file(path: &Path, loader: &mut Loader) -> Result<(), DumpError> {
    let outcome = if !is_stdin(path) {
        File::open(path)
            .map_err(|error| error.to_string())
            .and_then(|file| read_stream(file, loader))
    } else if io::stdin().is_terminal() {
        Err("it is a terminal; pipe a dump in, or give --from a file".to_owned())
    } else {
        read_stream(io::stdin().lock(), loader)
    };
    outcome.map_err(|problem| DumpError::new(path, problem))
}

fn read_stream(bytes: impl Read, loader: &mut Loader) -> Result<(), String> {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    let mut text = BufReader::with_capacity(1 << 16, text);
    let mut start = Vec::new();
    while start.trim_ascii_start().len() < 2 {
        let chunk = text.fill_buf().map_err(|error| error.to_string())?;
        let length = chunk.len();
        if length == 0 {
            break;
        }
        start.extend_from_slice(chunk);
        text.consume(length);
    }
    let first = start.trim_ascii_start();
    if [&b"\x1f\x8b"[..], b"PK\x03", b"\xfd7z"].iter().any(|magic| first.starts_with(magic)) {
        return Err("it is compressed; unpack it first".to_owned());
    }
    let is_json = matches!(first.first(), Some(b'{' | b'['));
    let text = BufReader::with_capacity(1 << 16, start.as_slice().chain(text));
    if is_json { json::read(text, loader) } else { yaml::read(text, loader) }
}

#[cfg(test)]
mod tests;
