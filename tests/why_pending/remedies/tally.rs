//! What came of the cases. Several control planes add to one tally.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use unstuck_harness::oracle::History;

use super::apply::{Applied, Way};
use super::text;
use crate::run::each;

#[derive(Default)]
pub struct Tally(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    by_label: BTreeMap<String, usize>,
    /// The remedies that worked only at the scheduler's next attempt.
    prompted: Vec<String>,
    failed: Vec<String>,
}

impl Tally {
    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn count(&self, label: &str, amount: impl Into<usize>) {
        *self.counts().by_label.entry(label.into()).or_default() += amount.into();
    }

    pub fn get(&self, label: &str) -> usize {
        self.counts().by_label.get(label).copied().unwrap_or(0)
    }

    pub fn failed(&self) -> Vec<String> {
        self.counts().failed.clone()
    }

    pub fn case(&self, code: &str, is_cured: bool) {
        self.count("cases", true);
        match is_cured {
            true => self.count("cases with a verified remedy", true),
            false => self.count(&format!("cases with none: {code}"), true),
        }
    }

    pub fn remedy(&self, case: &str, remedy: &Value, applied: &Applied) {
        let id = text(&remedy["id"]);
        let way = if applied.way == Way::Fix { "--fix" } else { "commands" };
        self.count(&format!("remedies through {way}"), true);
        self.count(&format!("remedies: {}", id.split(':').next().unwrap_or(id)), true);
        self.harm(&remedy["impact"], &applied.history);
        if applied.finish.was_prompted {
            let warns = each(&remedy["notes"]).any(|note| text(note).contains("5 minutes"));
            let warning = if warns { "" } else { " (no warning)" };
            self.counts().prompted.push(format!("{case} {id}{warning}"));
        }
    }

    pub fn harm(&self, impact: &Value, history: &History) {
        self.count("pods announced", each(impact).count());
        self.count("pods stopped", history.stopped.len());
        self.count("Jobs failed", history.failed_jobs.len());
        self.count("budgets exceeded", history.exceeded.len());
    }

    /// Prints it at once, since a full run takes long.
    pub fn fail(&self, case: &str, why: String) {
        eprintln!("{case}: {why}\n");
        self.counts().failed.push(case.into());
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Counts { by_label, prompted, .. } = &*self.counts();
        by_label.iter().try_for_each(|(label, count)| writeln!(f, "{count:6} {label}"))?;
        writeln!(f, "{:6} after a restart of the scheduler: {prompted:?}", prompted.len())
    }
}
