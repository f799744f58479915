//! Fills a snapshot from files, folders and archives, in one pass and an object at a time.
//!
//! `walk` finds the files, and `layout` says what each is. `stream` splits a file's text into
//! JSON values, YAML documents and logs. `loader` sorts those into objects, which `decoder`
//! stores, and `coverage` works out which lists are complete. `unreadable` decides what a damaged
//! file means for the rest. `manifests` is the stricter reader behind `-f`.

mod archives;
mod clock;
mod cluster_info;
mod coverage;
mod decoder;
pub mod files;
mod header;
mod json;
mod layout;
pub(crate) mod limits;
mod lines;
mod loader;
mod location;
mod logs;
pub mod manifests;
mod problem;
pub mod saved;

mod stream;
#[cfg(test)]
mod test_objects;
mod text;
mod unpack;
mod unreadable;
mod walk;
mod yaml;

use std::path::{Path, PathBuf};

use unstuck_core::objects::Kind;
use unstuck_core::progress::{NoProgress, Progress};
use unstuck_core::snapshot::{Snapshot, Tap};

use self::location::Location;
use self::saved::Replay;
use self::unpack::{Format, Stream};
use self::walk::Walker;

pub(crate) use self::header::Header;
pub use self::{
    logs::{Log, LogSink},
    problem::DumpError,
    text::to_utf8,
};

/// What to take from a dump.
pub struct ReadOptions<'a> {
    pub kinds: &'a [Kind],
    pub assume_complete: bool,
    pub progress: &'a dyn Progress,
    pub logs: Option<&'a mut LogSink<'a>>,
    pub tap: Option<Tap>,
}

impl<'a> ReadOptions<'a> {
    pub fn new(kinds: &'a [Kind], assume_complete: bool, progress: &'a dyn Progress) -> Self {
        Self { kinds, assume_complete, progress, logs: None, tap: None }
    }
}

/// What `--from` names.
pub enum Input {
    Dump(Dump),
    Saved(Replay),
}

impl Input {
    /// Looks at the start of a single file, to tell the two apart.
    pub fn open(paths: &[PathBuf], plugin: &str) -> Result<Self, DumpError> {
        let mut dump = Dump::new(paths);
        if let [path] = paths
            && (is_stdin(path) || !path.is_dir())
        {
            let location = Location::on_disk(path);
            let stream = location.open(path)?;
            if stream.format == Format::Saved {
                return Replay::open(location.shown, Box::new(stream.text), plugin)
                    .map(Self::Saved);
            }
            dump.opened = Some(stream);
        }
        Ok(Self::Dump(dump))
    }
}

/// Files, folders, archives and `-` that make up one cluster.
pub struct Dump {
    paths: Vec<PathBuf>,
    opened: Option<Stream<'static>>,
}

impl Dump {
    pub fn new(paths: &[PathBuf]) -> Self {
        Self { paths: paths.to_vec(), opened: None }
    }

    pub fn read(mut self, options: ReadOptions) -> Result<Snapshot, DumpError> {
        let mut walker = Walker::new(options);
        for path in &self.paths {
            walker.given(path, self.opened.take())?;
        }
        walker.finish()
    }
}

/// Reads files, folders, archives and `-`, keeping the objects of `kinds`.
pub fn read(
    paths: &[PathBuf],
    kinds: &[Kind],
    assume_complete: bool,
    progress: &dyn Progress,
) -> Result<Snapshot, DumpError> {
    Dump::new(paths).read(ReadOptions::new(kinds, assume_complete, progress))
}

/// Reads a dump that is already in memory.
pub fn from_text(text: &str, kinds: &[Kind], assume_complete: bool) -> Result<Snapshot, DumpError> {
    from_bytes(text.as_bytes(), ReadOptions::new(kinds, assume_complete, &NoProgress))
}

/// Reads a dump that is already in memory, in any format.
pub fn from_bytes(bytes: &[u8], options: ReadOptions) -> Result<Snapshot, DumpError> {
    let location = Location::named("the text");
    let mut walker = Walker::new(options);
    walker.file(&location, Stream::outermost(bytes).map_err(|error| location.error(error))?)?;
    walker.finish()
}

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

#[cfg(test)]
mod tests;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
