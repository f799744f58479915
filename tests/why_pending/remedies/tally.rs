//! What came of the cases, by family and by kind of remedy.

use std::{collections::BTreeMap, fmt};

#[derive(Default)]
pub struct Tally {
    /// Cases, and those with a verified remedy.
    families: BTreeMap<String, [usize; 2]>,
    /// Remedies applied, and those that failed.
    kinds: BTreeMap<String, [usize; 2]>,
    /// The codes of the cases with no verified remedy.
    lacking: BTreeMap<String, usize>,
    pub failures: Vec<String>,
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

    pub fn remedy(&mut self, kind: &str, failure: Option<String>) {
        count(&mut self.kinds, kind, failure.is_some());
        self.failures.extend(failure);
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
        writeln!(f, "\nwith no verified remedy: {:?}", self.lacking)
    }
}
