//! What each cluster of an apply is doing: a line each, or for a fleet one line with counts.

use std::cell::RefCell;
use std::cmp::Reverse;

use itertools::Itertools;
use unstuck_cli::output::{ProgressLine, ProgressLines};
use unstuck_core::{Name, words};

/// With more clusters than this, they share one line.
const MOST_LINES: usize = 8;
const MOST_GROUPS: usize = 4;

pub struct Progress<'a> {
    clusters: Vec<&'a Name>,
    texts: RefCell<Vec<String>>,
    lines: Vec<ProgressLine>,
    all: ProgressLines,
}

impl<'a> Progress<'a> {
    pub fn new(clusters: Vec<&'a Name>) -> Self {
        let all = ProgressLines::default();
        let width = clusters.iter().map(|cluster| cluster.len()).max().unwrap_or(0);
        let lines = match clusters.len() {
            ..=MOST_LINES => clusters.iter().map(|it| all.line(&format!("{it:width$} "))).collect(),
            count => vec![all.line(&format!("{count} clusters "))],
        };
        Self { texts: vec!["starting".into(); clusters.len()].into(), clusters, lines, all }
    }

    pub fn show(&self, index: usize, text: &str) {
        if self.clusters.len() <= MOST_LINES {
            return self.lines[index].show(text);
        }
        let mut texts = self.texts.borrow_mut();
        if texts[index] != text {
            texts[index] = text.into();
            self.lines[0].show(&summary(&texts, &self.clusters));
        }
    }

    pub fn finish(&self, index: usize, text: &str) {
        match self.clusters.len() {
            ..=MOST_LINES => self.lines[index].finish(text),
            _ => self.show(index, text),
        }
    }

    pub fn freeze(&self) {
        self.all.freeze();
    }
}

/// The most common text first, each with its count, or with the one cluster that has it.
fn summary(texts: &[String], clusters: &[&Name]) -> String {
    let groups = texts.iter().zip(clusters).into_group_map();
    let groups = groups.into_iter().sorted_by_key(|(text, all)| (Reverse(all.len()), *text));
    let groups = groups.map(|(text, all)| match all[..] {
        [one] => format!("{text} ({one})"),
        _ => format!("{text} ({})", all.len()),
    });
    let groups = groups.collect_vec();
    words::truncated_list(&groups, groups.len(), MOST_GROUPS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fleet_is_counted_and_a_lone_cluster_is_named() {
        let names = ["a", "b", "c"].map(Name::from);
        let texts = ["nav-test failed", "done", "done"].map(String::from);
        assert_eq!(summary(&texts, &names.each_ref()), "done (2), nav-test failed (a)");
    }
}
