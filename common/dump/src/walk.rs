//! Goes through files and folders, and reads each file as what its path says it is.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use serde_json::Value;
use unstuck_core::snapshot::Snapshot;

use crate::clock::Times;
use crate::coverage::Coverage;
use crate::header::Type;
use crate::layout::{self, Role, Tool};
use crate::loader::Loader;
use crate::location::Location;
use crate::problem::Problem;
use crate::text::Text;
use crate::unpack::{Format, Stream};
use crate::unreadable::{Hints, Unreadable};
use crate::{DumpError, ReadOptions, limits, lines, stream};

/// How much of a file tells whether it is meant to hold objects.
const HEAD: usize = 4096;

pub(super) struct Walker<'a> {
    loader: Loader<'a>,
    snapshot: Snapshot,
    assume_complete: bool,
    coverage: Coverage,
    unreadable: Unreadable,
    /// About the file that has just failed.
    hints: Hints,
    times: Times,
    /// Objects and lists so far.
    documents: usize,
}

impl<'a> Walker<'a> {
    pub(super) fn new(options: ReadOptions<'a>) -> Self {
        Self {
            assume_complete: options.assume_complete,
            loader: Loader::new(options),
            snapshot: Snapshot::default(),
            coverage: Coverage::default(),
            unreadable: Unreadable::default(),
            hints: Hints::default(),
            times: Times::default(),
            documents: 0,
        }
    }

    /// Reads a path that the user gave, which has to hold objects.
    pub(super) fn given(&mut self, path: &Path, opened: Option<Stream>) -> Result<(), DumpError> {
        let location = Location::on_disk(path);
        let before = (self.documents, self.unreadable.count());
        match opened {
            Some(stream) => self.file(&location, stream)?,
            None if !crate::is_stdin(path) && path.is_dir() => self.folder(path, &location)?,
            None => self.file(&location, location.open(path)?)?,
        }
        // A shell's `*` also gives the files that only say something about the others.
        let is_error_log = matches!(self.role(&location), Role::Errors(_)) && !path.is_dir();
        if (self.documents, self.unreadable.count()) == before && !is_error_log {
            let advice = self.loader.advice();
            return Err(location.error(format!("it holds no Kubernetes objects; {advice}")));
        }
        Ok(())
    }

    /// Reads a file that is meant to hold objects, whatever its name.
    pub(super) fn file(&mut self, location: &Location, stream: Stream) -> Result<(), DumpError> {
        let role = match self.role(location) {
            role @ (Role::Listing { .. } | Role::Namespaces { .. } | Role::Errors(_)) => role,
            Role::Archive if stream.format == Format::Zeros => Role::Archive,
            _ => Role::Plain,
        };
        let is_text = stream.format == Format::Text;
        match self.stream(location, stream, role.clone()) {
            Err(error) if is_text => self.damaged(location, role, error),
            outcome => outcome,
        }
    }

    fn folder(&mut self, folder: &Path, location: &Location) -> Result<(), DumpError> {
        let failed = |error| location.error(error);
        let mut entries: Vec<_> =
            fs::read_dir(folder).and_then(Iterator::collect).map_err(failed)?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let Some(inner) = location.inner(&entry.file_name().to_string_lossy()) else {
                continue;
            };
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
        location: &Location,
        open: impl FnOnce() -> io::Result<Stream<'r>>,
    ) -> Result<(), DumpError> {
        let role = self.role(location);
        self.coverage.bundled.extend(layout::bundled_namespace(&location.path));
        let is_log = matches!(role, Role::Log(_) | Role::MarkedLogs);
        if role == Role::Ignored || (is_log && self.loader.logs.is_none()) {
            return Ok(());
        }
        let outcome = match open() {
            Ok(stream) if matches!(stream.format, Format::Tar | Format::Zip) => {
                let outcome = self.stream(location, stream, role);
                return outcome.or_else(|error| self.damaged(location, Role::Archive, error));
            }
            Ok(stream) => self.stream(location, stream, role.clone()),
            Err(error) if role == Role::Unknown && error.raw_os_error().is_some() => Ok(()),
            Err(error) => Err(location.error(error)),
        };
        match outcome {
            // Only a command that shows or searches logs reads them.
            Err(error) if !is_log => self.damaged(location, role, error),
            outcome => outcome,
        }
    }

    fn damaged(
        &mut self,
        location: &Location,
        role: Role,
        error: DumpError,
    ) -> Result<(), DumpError> {
        if self.loader.is_full() {
            return Err(error);
        }
        let hints = std::mem::take(&mut self.hints);
        self.unreadable.add(location, role, &hints, self.loader.kinds, error)
    }

    fn role(&self, location: &Location) -> Role {
        layout::role(&location.path, self.loader.kinds)
    }

    fn stream(&mut self, location: &Location, stream: Stream, role: Role) -> Result<(), DumpError> {
        match stream.format {
            Format::Tar => self.tar(location, stream),
            Format::Zip => self.zip(location, stream),
            Format::Zeros if role == Role::Archive => self.tar(location, stream),
            Format::Text if role == Role::Archive => Err(location
                .error("it is named as an archive, and is none; fetch it again, or remove it")),
            Format::Text | Format::Zeros => {
                self.text(location, stream.text, role).map_err(|problem| location.error(problem))
            }
            Format::Saved if !location.is_given => Ok(()),
            Format::Unsupported(_) if !location.is_given && role != Role::Archive => Ok(()),
            Format::Saved => {
                Err(location.error("a snapshot from --save is read alone, with --from"))
            }
            Format::Unsupported(name) => {
                Err(location.error(format!("it is compressed with {name}; unpack it first")))
            }
        }
    }

    fn text(&mut self, location: &Location, text: Text, role: Role) -> Result<(), Problem> {
        let mut text = text.decoded();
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
                self.snapshot.server_version = version.map(str::to_owned);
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
        if is_wanted { self.objects(location, text, role) } else { Ok(()) }
    }

    fn objects(&mut self, location: &Location, mut text: Text, role: Role) -> Result<(), Problem> {
        let is_expected =
            location.is_given || matches!(role, Role::Listing { .. } | Role::MarkedLogs);
        let (stem, _) = layout::split_name(location.path.rsplit('/').next().unwrap_or_default());
        let mut words = stem.split(|c: char| !c.is_ascii_alphanumeric());
        let is_named = words.any(|word| self.loader.kinds.iter().any(|kind| kind.plural == word));
        let head = &text.head(HEAD)?.to_vec();
        let is_relevant = is_expected
            || self.loader.kinds.iter().any(|kind| kind.plural == stem)
            || (is_named && head.contains(&0))
            || lines::classify(head) == lines::Line::Failure
            || lines::mentions_objects(head);
        // kubectl prints a list even for no objects, so this is what a failed `kubectl get > file` leaves.
        let is_truncated =
            is_named && role == Role::Plain && !location.is_given && lines::is_truncated(head);
        let is_foreign = !lines::mentions_objects(head);
        let is_from_web = String::from_utf8_lossy(head).contains('\u{a0}');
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
        let staged = std::mem::take(&mut self.loader.staged);
        self.coverage.forbidden(&contents.forbidden, self.loader.kinds);
        if outcome.is_err() && (is_relevant || contents.documents > 0) {
            self.hints.decoded.clone_from(&contents.kinds);
            self.hints.scan(head.as_slice());
            // After a limit was hit, the rest may have no end.
            self.hints.scan(text.take(limits::OBJECT_BYTES as u64));
        }
        match outcome {
            Ok(()) if is_truncated => {
                return Err(Problem::Text(
                    "it is empty or cut short; make it again, or remove it".into(),
                ));
            }
            Err(Problem::Text(_)) if !is_relevant && contents.documents == 0 => return Ok(()),
            Err(Problem::Text(problem)) if is_from_web => {
                return Err(Problem::Text(format!("{problem} ({})", lines::NO_BREAK_SPACES)));
            }
            Err(Problem::Text(problem))
                if is_foreign && !problem.contains(&self.loader.advice()) =>
            {
                return Err(Problem::Text(format!("{problem}; {}", self.loader.advice())));
            }
            outcome => outcome?,
        }
        self.documents += contents.documents;
        self.snapshot.merge(staged.objects);
        self.unreadable.add_without_status(location, staged.without_status);
        match role {
            Role::Listing { root, tool, kind, namespace }
                if Coverage::agrees(&contents, kind, &namespace) =>
            {
                match tool {
                    Tool::MustGather => self.times.is_gathered = true,
                    Tool::SupportBundle => self.times.bundled(&root, location.written),
                }
                self.unreadable.add_intact(location);
                self.coverage.listing(root, kind, namespace, tool == Tool::SupportBundle);
            }
            Role::Namespaces { root }
                if contents.objects.keys().all(|kind| kind.name == "Namespace") =>
            {
                self.coverage.namespaces(root, contents);
            }
            _ => self
                .coverage
                .plain(&location.path, contents)
                .map_err(|why| Problem::Text(why.into()))?,
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Snapshot, DumpError> {
        if self.documents == 0
            && let Some(error) = self.unreadable.take_first()
        {
            return Err(error);
        }
        let mut snapshot = self.snapshot;
        let Loader { kinds, newest, progress, .. } = self.loader;
        self.unreadable.apply(&mut snapshot, &self.coverage, progress)?;
        self.coverage.apply(&mut snapshot, kinds, self.assume_complete);
        snapshot.clock = self.times.clock(newest.max(snapshot.last_event()));
        Ok(snapshot)
    }
}

fn small(text: Text) -> io::Result<String> {
    let mut bytes = Vec::new();
    text.take(limits::OBJECT_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
