//! Goes through files and folders, and reads each file as what its path says it is.

use std::{
    fmt::Display,
    fs,
    io::{self, Read},
    path::Path,
};

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::Value;

use super::{
    DumpError,
    clock::Times,
    coverage::Coverage,
    header::Type,
    layout::{self, Role, Tool},
    limits, lines,
    loader::Loader,
    problem::Problem,
    stream,
    text::Text,
    unpack::{Format, Stream},
};
use crate::snapshot::Snapshot;

/// How much of a file tells whether it is meant to hold objects.
const HEAD: usize = 4096;

/// Where a file is.
pub(super) struct Spot {
    /// For the user.
    pub shown: String,
    /// From the root of the file system, and on through archives.
    pub path: String,
    /// When it was written, if an archive says.
    pub written: Option<Timestamp>,
}

impl Spot {
    pub(super) fn on_disk(path: &Path) -> Self {
        if super::is_stdin(path) {
            return Self::named("standard input");
        }
        // Only the folder is resolved, since a link's own name is what counts.
        let folder = path.parent().filter(|_| !path.is_dir());
        let whole = match folder.zip(path.file_name()) {
            Some((folder, name)) => {
                Path::new(".").join(folder).canonicalize().map(|at| at.join(name))
            }
            None => path.canonicalize(),
        };
        let whole = whole.unwrap_or(path.into()).to_string_lossy().replace('\\', "/");
        Self { shown: path.display().to_string(), path: whole, written: None }
    }

    pub(super) fn named(name: &str) -> Self {
        Self { shown: name.into(), path: name.into(), written: None }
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
        })
    }

    /// Opens a path that the user gave.
    pub(super) fn open(&self, path: &Path) -> Result<Stream<'static>, DumpError> {
        Stream::open(path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                self.blame("there is no such file or folder; check the path")
            }
            _ => self.blame(error),
        })
    }

    pub(super) fn blame(&self, problem: impl Display) -> DumpError {
        DumpError::new(&self.shown, problem)
    }
}

pub(super) struct Walker<'a> {
    loader: Loader<'a>,
    coverage: Coverage,
    times: Times,
    /// Objects and lists so far.
    documents: usize,
}

impl<'a> Walker<'a> {
    pub(super) fn new(loader: Loader<'a>) -> Self {
        Self { loader, coverage: Coverage::default(), times: Times::default(), documents: 0 }
    }

    /// Reads a path that the user gave, which has to hold objects.
    pub(super) fn given(&mut self, path: &Path, opened: Option<Stream>) -> Result<(), DumpError> {
        let (spot, before) = (Spot::on_disk(path), self.documents);
        match opened {
            Some(stream) => self.file(&spot, stream)?,
            None if !super::is_stdin(path) && path.is_dir() => self.folder(path, &spot)?,
            None => self.file(&spot, spot.open(path)?)?,
        }
        // A shell's `*` also gives the files that only say something about the others.
        let is_aside = matches!(self.role(&spot), Role::Errors(_)) && !path.is_dir();
        if self.documents == before && !is_aside {
            let advice = self.loader.advice();
            return Err(spot.blame(format!("it holds no Kubernetes objects; {advice}")));
        }
        Ok(())
    }

    /// Reads a file that is meant to hold objects, whatever its name.
    pub(super) fn file(&mut self, spot: &Spot, stream: Stream) -> Result<(), DumpError> {
        let role = match self.role(spot) {
            role @ (Role::Listing { .. } | Role::Namespaces { .. } | Role::Errors(_)) => role,
            _ => Role::Plain,
        };
        self.stream(spot, stream, role, true)
    }

    fn folder(&mut self, folder: &Path, spot: &Spot) -> Result<(), DumpError> {
        let failed = |error| spot.blame(error);
        let mut entries: Vec<_> =
            fs::read_dir(folder).and_then(Iterator::collect).map_err(failed)?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let Some(inner) = spot.inner(&entry.file_name().to_string_lossy()) else { continue };
            let path = entry.path();
            // Links to folders are not followed, so a cycle cannot trap the walk. Nor can a pipe.
            if entry.file_type().map_err(failed)?.is_dir() {
                self.folder(&path, &inner)?;
            } else if path.metadata().map_or(true, |target| target.is_file()) {
                self.member(&inner, || Stream::open(&path))?;
            }
        }
        Ok(())
    }

    /// Reads a file of a folder or archive, if it can be of use.
    pub(super) fn member<'r>(
        &mut self,
        spot: &Spot,
        open: impl FnOnce() -> io::Result<Stream<'r>>,
    ) -> Result<(), DumpError> {
        let role = self.role(spot);
        self.coverage.bundled.extend(layout::bundled_namespace(&spot.path));
        let is_log = matches!(role, Role::Log(_) | Role::MarkedLogs);
        if role == Role::Ignored || (is_log && self.loader.logs.is_none()) {
            return Ok(());
        }
        match open() {
            Ok(stream) => self.stream(spot, stream, role, false),
            Err(error) if role == Role::Unknown && error.raw_os_error().is_some() => Ok(()),
            Err(error) => Err(spot.blame(error)),
        }
    }

    fn role(&self, spot: &Spot) -> Role {
        match self.loader.reads_manifests() {
            true => layout::of_manifest(&spot.path),
            false => layout::of(&spot.path, self.loader.kinds),
        }
    }

    fn stream(
        &mut self,
        spot: &Spot,
        stream: Stream,
        role: Role,
        is_given: bool,
    ) -> Result<(), DumpError> {
        match stream.format {
            Format::Tar => self.tar(spot, stream),
            Format::Zip => self.zip(spot, stream),
            Format::Text if !is_given && role == Role::Archive => {
                Err(spot
                    .blame("it is named as an archive, and is none; fetch it again, or remove it"))
            }
            Format::Text => {
                self.text(spot, stream.text, role, is_given).map_err(|problem| spot.blame(problem))
            }
            Format::Saved if !is_given => Ok(()),
            Format::Unsupported(_) if !is_given && role != Role::Archive => Ok(()),
            Format::Saved => Err(spot.blame("a snapshot from --save is read alone, with --from")),
            Format::Unsupported(name) => {
                Err(spot.blame(format!("it is compressed with {name}; unpack it first")))
            }
        }
    }

    fn text(&mut self, spot: &Spot, text: Text, role: Role, is_given: bool) -> Result<(), Problem> {
        let mut text = text.decoded()?;
        let is_wanted = match &role {
            Role::Log(log) => {
                return Ok(self
                    .loader
                    .logs
                    .as_mut()
                    .map_or(Ok(()), |sink| sink(log, &mut text))?);
            }
            Role::Errors(_) if lines::mentions_objects(text.head(HEAD)?) => true,
            Role::Errors(kind) => {
                // One that cannot be read still says that something failed.
                let errors = serde_json::from_str(&small(text)?).unwrap_or(Value::Bool(true));
                self.coverage.errors(*kind, &errors, self.loader.kinds);
                return Ok(());
            }
            Role::ServerVersion => {
                let version: Value = serde_json::from_str(&small(text)?).unwrap_or_default();
                let version = version["info"]["gitVersion"].as_str().or(version["string"].as_str());
                self.loader.snapshot.server_version = version.map(str::to_owned);
                return Ok(());
            }
            Role::Times => {
                self.times.stamp(&small(text)?);
                return Ok(());
            }
            Role::MarkedLogs => text.head(HEAD)?.starts_with(lines::LOG_START.as_bytes()),
            Role::Unknown => lines::starts_with_objects(text.head(HEAD)?),
            _ => true,
        };
        if is_wanted { self.objects(spot, text, role, is_given) } else { Ok(()) }
    }

    fn objects(
        &mut self,
        spot: &Spot,
        mut text: Text,
        role: Role,
        is_given: bool,
    ) -> Result<(), Problem> {
        let is_expected = is_given || matches!(role, Role::Listing { .. } | Role::MarkedLogs);
        let (stem, _) = layout::split_name(spot.path.rsplit('/').next().unwrap_or_default());
        let mut words = stem.split(|c: char| !c.is_ascii_alphanumeric());
        let is_named = words.any(|word| self.loader.kinds.iter().any(|kind| kind.plural == word));
        let head = text.head(HEAD)?;
        let is_meant = is_expected
            || self.loader.kinds.iter().any(|kind| kind.plural == stem)
            || (is_named && head.contains(&0))
            || lines::classify(head) == lines::Line::Failure
            || lines::mentions_objects(head);
        // kubectl prints a list even for no objects, so this is what a failed `kubectl get > file` leaves.
        let is_stump = is_named && role == Role::Plain && !is_given && lines::is_stump(head);
        let is_foreign = !lines::mentions_objects(head);
        let is_from_web = String::from_utf8_lossy(text.head(HEAD)?).contains('\u{a0}');
        self.loader.skips_unrelated = !is_expected;
        // Older support bundles have bare arrays.
        self.loader.hint = match &role {
            Role::Listing { kind, tool: Tool::SupportBundle, .. } => {
                Some(Type { api_version: kind.api_version().into(), kind: kind.name.into() })
            }
            Role::Namespaces { .. } => {
                Some(Type { api_version: "v1".into(), kind: "Namespace".into() })
            }
            _ => None,
        };

        let split = stream::read(&mut text, &mut self.loader);
        // An object that cannot be decoded comes before whatever ended the splitting.
        let outcome = self.loader.flush().and(split);
        let contents = std::mem::take(&mut self.loader.contents);
        self.coverage.forbidden(&contents.forbidden, self.loader.kinds);
        match outcome {
            Ok(()) if is_stump && !self.loader.reads_manifests() => {
                return Err(Problem::Text(
                    "it is empty or cut short; make it again, or remove it".into(),
                ));
            }
            Err(Problem::Text(_)) if !is_meant && contents.documents == 0 => return Ok(()),
            Err(Problem::Text(problem)) if is_from_web => {
                let cause = "the file has no-break spaces, as if it was copied from a web page";
                return Err(Problem::Text(format!("{problem} ({cause})")));
            }
            Err(Problem::Text(problem))
                if is_foreign && !problem.contains(&self.loader.advice()) =>
            {
                return Err(Problem::Text(format!("{problem}; {}", self.loader.advice())));
            }
            outcome => outcome?,
        }
        self.documents += contents.documents;
        match role {
            Role::Listing { root, tool, kind, namespace }
                if Coverage::agrees(&contents, kind, &namespace) =>
            {
                match tool {
                    Tool::MustGather => self.times.is_gathered = true,
                    Tool::SupportBundle => self.times.bundled(&root, spot.written),
                }
                self.coverage.listing(root, kind, namespace, tool == Tool::SupportBundle);
            }
            Role::Namespaces { root }
                if contents.objects.keys().all(|kind| kind.name == "Namespace") =>
            {
                self.coverage.namespaces(root, contents);
            }
            _ => self
                .coverage
                .plain(&spot.path, contents)
                .map_err(|why| Problem::Text(why.into()))?,
        }
        Ok(())
    }

    pub(super) fn finish(self, assume_complete: bool) -> Snapshot {
        let Loader { mut snapshot, kinds, newest, .. } = self.loader;
        self.coverage.apply(&mut snapshot, kinds, assume_complete);
        snapshot.clock = self.times.clock(newest.max(snapshot.last_event()));
        snapshot
    }
}

fn small(text: Text) -> io::Result<String> {
    let mut bytes = Vec::new();
    text.take(limits::OBJECT_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(bytes.strip_prefix(lines::BOM).unwrap_or(&bytes)).into_owned())
}
