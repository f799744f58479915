//! What came of the cases, by family and by kind of remedy.

use std::{collections::BTreeMap, fmt};

use anyhow::Result;
use serde_json::Value;
use unstuck_harness::oracle::Finish;

use super::text;
use crate::run::each;

#[derive(Default)]
pub struct Tally {
    /// Cases, and those with a verified remedy.
    families: BTreeMap<String, [usize; 2]>,
    /// Remedies applied, and those that failed.
    kinds: BTreeMap<String, [usize; 2]>,
    /// The codes of the cases with no verified remedy.
    lacking: BTreeMap<String, usize>,
    /// The remedies that worked only at the scheduler's next attempt.
    prompted: Vec<String>,
    pub failed: Vec<String>,
}

impl Tally {
    pub fn cases(&self) -> usize {
        total(&self.families)[0]
    }

    pub fn applied(&self) -> usize {
        total(&self.kinds)[0]
    }

    pub fn case(&mut self, family: &str, code: &str, is_cured: bool) {
        count(&mut self.families, family, is_cured);
        if !is_cured {
            *self.lacking.entry(code.into()).or_default() += 1;
        }
    }

    pub fn remedy(&mut self, case: &str, remedy: &Value, outcome: Result<Finish>) {
        let id = text(&remedy["id"]);
        count(&mut self.kinds, id.split(':').next().unwrap_or(id), outcome.is_err());
        let foretells_delay = each(&remedy["notes"]).any(|note| text(note).contains("5 minutes"));
        match outcome {
            Ok(finish) if finish.was_prompted => {
                let warning = if foretells_delay { "" } else { " (no warning)" };
                self.prompted.push(format!("{case} {id}{warning}"));
            }
            Ok(_) => {}
            Err(error) => self.fail(case, format!("{error:#}\n{remedy}")),
        }
    }

    /// Prints it at once, since a full run takes long.
    pub fn fail(&mut self, case: &str, why: String) {
        eprintln!("{case}: {why}\n");
        self.failed.push(case.into());
    }
}

fn count(table: &mut BTreeMap<String, [usize; 2]>, row: &str, is_both: bool) {
    let [all, some] = table.entry(row.into()).or_default();
    *all += 1;
    *some += usize::from(is_both);
}

fn total(table: &BTreeMap<String, [usize; 2]>) -> [usize; 2] {
    [0, 1].map(|column| table.values().map(|row| row[column]).sum())
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for ([name, all, some], table) in [
            (["family", "cases", "verified"], &self.families),
            (["remedy", "applied", "failed"], &self.kinds),
        ] {
            writeln!(f, "\n{name:24}{all:>9}{some:>9}")?;
            let rows = table.iter().map(|(name, row)| (name.as_str(), *row));
            for (name, [all, some]) in rows.chain([("total", total(table))]) {
                writeln!(f, "{name:24}{all:9}{some:9}")?;
            }
        }
        writeln!(f, "\nwith no verified remedy: {:?}", self.lacking)?;
        writeln!(f, "after the scheduler was prompted: {:?}", self.prompted)
    }
}
