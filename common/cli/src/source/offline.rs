//! A source with no cluster behind it: a dump, or a snapshot from `--save`. Each is read once.

use std::cell::{OnceCell, RefCell};
use std::io::{self, BufRead};

use serde::de::DeserializeOwned;
use unstuck_core::Name;
use unstuck_core::objects::Kind;
use unstuck_core::snapshot::{Needs, Snapshot};
use unstuck_dump::saved::{self, Replay};
use unstuck_dump::{Dump, Input, Log, LogSink, ReadOptions};

use super::{Error, Source};

/// Gets each log of a dump, with the name of the dump's cluster.
pub type ClusterLogSink<'a> = dyn FnMut(&str, &Log, &mut dyn BufRead) -> io::Result<()> + 'a;

#[derive(Default)]
pub(super) struct Offline {
    /// Until they are read, each with the name of its cluster if that was given.
    dumps: RefCell<Vec<(Option<Name>, Dump)>>,
    replay: Option<Replay>,
    snapshot: OnceCell<Snapshot>,
}

impl Offline {
    pub(super) fn add(&mut self, cluster: Option<Name>, input: Input) {
        match input {
            Input::Dump(dump) => self.dumps.get_mut().push((cluster, dump)),
            Input::Saved(replay) => self.replay = Some(replay),
        }
    }
}

impl Drop for Offline {
    /// The process is about to end, and freeing a large cluster pod by pod only delays that.
    fn drop(&mut self) {
        std::mem::forget(self.snapshot.take());
    }
}

impl Source {
    pub fn replay(&self) -> Option<&Replay> {
        self.offline.replay.as_ref()
    }

    /// In a replay, the value that the plugin [attached](Self::attach) under this name.
    pub fn attached<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Error> {
        Ok(self.replay().map_or(Ok(None), |replay| replay.attached(name))?)
    }

    /// Reads a dump ahead of [`Self::collect`], and offers its logs to `sink`. Other sources have none.
    pub fn read_logs(&self, kinds: &[Kind], sink: &mut LogSink) -> Result<(), Error> {
        if self.is_live() {
            return Ok(());
        }
        let _spinner = self.progress.start();
        self.load(kinds, Some(&mut |_, log, text| sink(log, text))).map(drop)
    }

    pub(super) fn analyse_offline<T>(
        &self,
        kinds: &[Kind],
        analyse: impl Fn(&Snapshot) -> Result<T, Needs>,
    ) -> Result<T, Error> {
        let snapshot = self.load(kinds, None)?;
        self.keep(snapshot);
        Ok(analyse(snapshot).unwrap_or_else(|_| saved::answer(&mut snapshot.fork(), analyse)))
    }

    fn load(&self, kinds: &[Kind], logs: Option<&mut ClusterLogSink>) -> Result<&Snapshot, Error> {
        if let Some(snapshot) = self.offline.snapshot.get() {
            return Ok(snapshot);
        }
        let replayed = self.read_replay(kinds, |_| Some(super::saving::CLUSTER.into()))?.pop();
        let dumped = self.read_dumps(kinds, logs)?.pop().map(|(_, snapshot)| snapshot);
        let mut snapshot = replayed.or(dumped).unwrap_or_default();
        self.forget_events_of_other_question(&mut snapshot);
        Ok(self.offline.snapshot.get_or_init(|| snapshot))
    }

    /// The snapshots of a saved file. `cluster` gives the name under which each is saved again.
    pub fn read_replay(
        &self,
        kinds: &[Kind],
        cluster: impl Fn(usize) -> Option<String>,
    ) -> Result<Vec<Snapshot>, Error> {
        let Some(replay) = self.replay() else { return Ok(Vec::new()) };
        let mut snapshots = replay.snapshots(kinds, |index| self.tap(&cluster(index)?))?;
        snapshots.iter_mut().for_each(|snapshot| self.input.adjust(snapshot, kinds));
        Ok(snapshots)
    }

    /// The snapshot of each dump, with the name of its cluster. Only the first call gives any.
    pub fn read_dumps(
        &self,
        kinds: &[Kind],
        mut logs: Option<&mut ClusterLogSink>,
    ) -> Result<Vec<(Option<Name>, Snapshot)>, Error> {
        let each = self.offline.dumps.take().into_iter().map(|(name, dump)| {
            let cluster = name.as_deref().unwrap_or(super::saving::CLUSTER);
            let mut sink = logs
                .as_mut()
                .map(|sink| move |log: &Log, text: &mut dyn BufRead| sink(cluster, log, text));
            let mut snapshot = dump.read(ReadOptions {
                logs: sink.as_mut().map(|sink| sink as _),
                tap: self.tap(cluster),
                ..ReadOptions::new(kinds, self.input.assume_complete, &self.progress)
            })?;
            self.input.adjust(&mut snapshot, kinds);
            Ok((name, snapshot))
        });
        each.collect()
    }
}
