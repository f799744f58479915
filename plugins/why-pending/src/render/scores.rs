//! The scores of the nodes that a pod fits on.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use unstuck_cli::output::{Page, Style};
use unstuck_core::{Name, words};
use unstuck_scheduler::plugins::ScorePlugin;

/// How many nodes are listed.
const NODES: usize = 10;

/// With `-o wide`, the best nodes, each with the scores in which the nodes differ.
pub fn table(scores: &BTreeMap<Name, BTreeMap<ScorePlugin, i64>>, page: &mut Page) {
    if !page.wide || scores.len() < 2 {
        return;
    }
    let differs = |plugin: &ScorePlugin| !scores.values().map(|own| own.get(plugin)).all_equal();
    let totals = scores.iter().map(|(node, own)| (own.values().sum::<i64>(), node, own));
    page.blank_line();
    page.paragraph(2, Style::Bold, "Scores");
    for (total, node, own) in totals.sorted_by_key(|(total, ..)| Reverse(*total)).take(NODES) {
        let parts = own
            .iter()
            .filter(|(plugin, _)| differs(plugin))
            .map(|(plugin, score)| format!("{plugin:?} {score}"))
            .join(", ");
        let line = if parts.is_empty() { node.to_string() } else { format!("{node}: {parts}") };
        page.hanging(&[Style::Plain.span(format!("    {total:>4}  "))], &[Style::Plain.span(line)]);
    }
    if scores.len() > NODES {
        page.paragraph(
            4,
            Style::Dim,
            format!("and {}, which -o json has", words::count(scores.len() - NODES, "more node")),
        );
    }
}
