//! `--save`.

use serde::Serialize;
use unstuck_core::Name;
use unstuck_core::objects::Kind;
use unstuck_core::snapshot::{Snapshot, Tap};
use unstuck_dump::files;
use unstuck_dump::saved::{Origin, Policy, Recorder};

use super::{Error, Source};

/// The recorder's name for the only cluster.
pub(super) const CLUSTER: &str = "";

impl Source {
    /// With `--save`, records what is read from now on. It fails at once if the file could not be written.
    pub fn saving(mut self, policy: Policy, replace: bool) -> Result<Self, Error> {
        if let Some(path) = &self.input.save {
            files::require_apart(path, &self.input.from)?;
            let recorder = Recorder::new(path, &self.plugin, policy, replace)?;
            self.live.iter_mut().for_each(|(connection, _)| connection.tap(recorder.tap(CLUSTER)));
            self.replay().iter().for_each(|replay| recorder.attach_all_of(replay));
            self.recorder = Some(recorder);
        }
        Ok(self)
    }

    /// With `--save`, records what is read of a cluster under this name.
    pub fn tap(&self, cluster: &str) -> Option<Tap> {
        Some(self.recorder()?.tap(cluster))
    }

    pub fn recorder(&self) -> Option<&Recorder> {
        self.recorder.as_ref()
    }

    /// For a plugin that saves only the Events that its answer rests on. A replay that is asked
    /// another question takes `events` to be unknown.
    pub fn set_question(&mut self, question: String, events: Kind) {
        self.question = Some((question, events));
    }

    pub(super) fn forget_events_of_other_question(&self, snapshot: &mut Snapshot) {
        let saved = self.replay().and_then(|replay| replay.origin().question.as_ref());
        if let Some(((question, events), saved)) = self.question.as_ref().zip(saved)
            && question != saved
        {
            snapshot.uncover(*events);
        }
    }

    /// Whether [`Self::save`] still has a file to write.
    pub fn is_saving(&self) -> bool {
        self.recorder.as_ref().is_some_and(Recorder::is_recording)
    }

    /// Adds a value to what is saved. It must hold no secret.
    pub fn attach(&self, name: &str, value: &impl Serialize) {
        self.recorder.iter().for_each(|recorder| recorder.attach(name, value));
    }

    /// Makes this the snapshot that is saved.
    pub(super) fn keep(&self, snapshot: &Snapshot) {
        if self.is_saving() {
            self.kept.replace(Some(snapshot.fork()));
        }
    }

    /// With `--save`, writes the last snapshot. Only the first call does anything. It follows the
    /// analysis, which decides what messages are kept.
    pub fn save(&self) -> Result<(), Error> {
        self.save_only(|_, _, _, _| true)
    }

    /// As [`Self::save`], for the objects that `is_saved` picks by kind, namespace and name.
    /// To a replay, the others do not exist.
    pub fn save_only(
        &self,
        is_saved: impl Fn(&Snapshot, Kind, &Name, &Name) -> bool,
    ) -> Result<(), Error> {
        let Some((recorder, snapshot)) = self.recorder.as_ref().zip(self.kept.take()) else {
            return Ok(());
        };
        let origin = Origin {
            namespace: self.scope.borrow().clone(),
            kubectl_flags: self.kubectl_flags(),
            question: self.question.as_ref().map(|(question, _)| question.clone()),
        };
        let is_saved = |kind, namespace: &_, name: &_| is_saved(&snapshot, kind, namespace, name);
        Ok(recorder.write(origin, &[(CLUSTER, &snapshot)], is_saved)?)
    }
}
