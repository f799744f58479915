//! What a saved `plan` holds beside the clusters: the manifests and flags that they were read for.
//!
//! Scripts and env values are not saved, so what was computed from them is: each step's fingerprint,
//! masked as it is in the clusters, and its diff.

use serde_json::{Value, json};
use unstuck_cli::exit::Fallible;
use unstuck_core::redact::MASK;
use unstuck_core::snapshot::Snapshot;
use unstuck_dump::saved::Masks;

use super::{POLICY, Recording};
use crate::kinds;
use crate::model::build::{self, Build};
use crate::plan::{Diffs, Fingerprints, Mode, Options, Plan};

/// The names of attachments.
const OPTIONS: &str = "options";
const MANIFESTS: &str = "manifests";
const FINGERPRINTS: &str = "fingerprints";
const DIFFS: &str = "diffs";

impl Recording<'_> {
    pub fn attach_plan(&self, manifests: &Snapshot, options: &Options, plans: &[Plan]) {
        let Some(recorder) = self.source.recorder() else { return };
        let documents = build::documents(manifests)
            .into_iter()
            .filter_map(|document| recorder.keep(document.kind, &document.json));
        self.source.attach(MANIFESTS, &documents.collect::<Vec<_>>());
        self.source.attach(OPTIONS, options);
        let mut fingerprints = Fingerprints::new();
        let mut diffs = Diffs::new();
        for build in Build::all(manifests) {
            fingerprints.insert(build.object.reference().path(), recorder.mask(&build.digest()));
        }
        for part in plans.iter().flat_map(|plan| &plan.parts) {
            let key = |step| format!("{}/{}/{step}", part.shown.cluster, part.shown.build);
            let changed = part.shown.steps.iter().filter(|step| !step.saved_diff.is_empty());
            diffs.extend(changed.map(|step| (key(&step.name), step.saved_diff.clone())));
            let Mode::Direct { state, .. } = &part.mode else { continue };
            fingerprints.extend(
                state
                    .records
                    .iter()
                    .map(|record| (key(&record.step), recorder.mask(&record.fingerprint))),
            );
        }
        self.source.attach(FINGERPRINTS, &fingerprints);
        self.source.attach(DIFFS, &diffs);
    }

    /// In a replay, the manifests and flags that were saved. Any that are given have to be the same.
    pub fn replayed_plan(
        &self,
        manifests: Option<&Snapshot>,
        options: &Options,
    ) -> Fallible<Option<(Snapshot, Options)>> {
        let Some(replay) = self.source.replay() else { return Ok(None) };
        let documents: Vec<Value> = self
            .source
            .attached(MANIFESTS)?
            .ok_or_else(|| replay.error("`plan` did not save it"))?;
        let saved =
            unstuck_dump::from_text(&json!(documents).to_string(), kinds::IN_MANIFESTS, true)
                .map_err(|error| replay.error(error))?;
        let then: Options = self.source.attached(OPTIONS)?.unwrap_or_default();
        let given = json!(options);
        let kept = json!(then);
        let unset = json!(Options::default());
        let mut flags = given.as_object().into_iter().flatten();
        if flags.any(|(flag, value)| *value != unset[flag] && *value != kept[flag])
            || manifests.is_some_and(|given| summary_key(given) != summary_key(&saved))
        {
            let problem = "it was saved for other manifests or flags, and lacks the secret values \
                           that a new plan would compare; leave them out to see the saved plan";
            return Err(replay.error(problem).into());
        }
        let fingerprints = self.source.attached(FINGERPRINTS)?.unwrap_or_default();
        Ok(Some((saved, Options { fingerprints, diffs: self.source.attached(DIFFS)?, ..then })))
    }
}

/// The manifests with all their masks alike.
fn summary_key(manifests: &Snapshot) -> String {
    let documents = build::documents(manifests)
        .into_iter()
        .filter_map(|document| POLICY.keep(document.kind, &document.json, &mut Masks::default()));
    let text = Value::from_iter(documents).to_string();
    text.split(MASK).map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit())).collect()
}
