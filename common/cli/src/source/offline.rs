//! A source with no cluster behind it: a dump, or a snapshot from `--save`. Each is read once.

use std::{
    cell::{Cell, OnceCell},
    path::PathBuf,
};

use serde::de::DeserializeOwned;
use unstuck_core::{
    objects::Kind,
    snapshot::{Needs, Snapshot},
};
use unstuck_dump::{
    Dump, Input, LogSink, Reading,
    saved::{self, Replay},
};

use super::{Error, Source};

pub(super) struct Offline {
    dump: Cell<Option<Dump>>,
    replay: Option<Replay>,
    snapshot: OnceCell<Snapshot>,
}

impl Offline {
    pub(super) fn open(paths: &[PathBuf], plugin: &str) -> Result<Self, Error> {
        let (dump, replay) = match Input::open(paths, plugin)? {
            Input::Dump(dump) => (Some(dump), None),
            Input::Saved(replay) => (None, Some(replay)),
        };
        Ok(Self { dump: Cell::new(dump), replay, snapshot: OnceCell::new() })
    }
}

impl Drop for Offline {
    /// The process is about to end, and freeing a large cluster pod by pod only delays that.
    fn drop(&mut self) {
        std::mem::forget(self.snapshot.take());
    }
}

impl Source {
    pub(super) fn replay(&self) -> Option<&Replay> {
        self.offline.as_ref()?.replay.as_ref()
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
        self.load(kinds, Some(&mut |log, text| sink(log, text))).map(drop)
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

    fn load<'a>(
        &'a self,
        kinds: &'a [Kind],
        logs: Option<&'a mut LogSink<'a>>,
    ) -> Result<&'a Snapshot, Error> {
        let offline = self.offline.as_ref().ok_or(Error::NotLive)?;
        if let Some(snapshot) = offline.snapshot.get() {
            return Ok(snapshot);
        }
        let tap = || self.recorder.as_ref().map(|recorder| recorder.tap(super::saving::CLUSTER));
        let mut snapshot = match (&offline.replay, offline.dump.take()) {
            (Some(replay), _) => replay.snapshots(kinds, |_| tap())?.pop().unwrap_or_default(),
            (_, dump) => {
                let reading = Reading::new(kinds, self.input.assume_complete, &self.progress);
                dump.ok_or(Error::NotLive)?.read(Reading { logs, tap: tap(), ..reading })?
            }
        };
        self.input.adjust(&mut snapshot, kinds);
        self.forget_events_of_other_question(&mut snapshot);
        Ok(offline.snapshot.get_or_init(|| snapshot))
    }
}
