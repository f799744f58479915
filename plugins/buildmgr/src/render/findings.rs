//! Findings as text. One that several clusters share is printed once.

use itertools::Itertools;
use unstuck_cli::output::{Page, Style};
use unstuck_core::Name;

use crate::report::{Finding, Instance};

/// Up to this many alike are each printed in full, since their evidence can differ.
const FEW: usize = 2;

pub fn findings<S>(findings: &[Finding], instances: &[Instance<S>], page: &mut Page) {
    let clusters = instances.iter().map(|instance| &instance.cluster).unique().collect_vec();
    let split =
        findings.iter().map(|finding| (finding, around_cluster(&finding.message, &clusters)));
    let split = split.collect_vec();
    for (index, (finding, own)) in split.iter().enumerate() {
        let alike = split.iter().enumerate().filter_map(|(index, (_, other))| {
            let ((wording, _), (other, cluster)) = own.zip(*other)?;
            (wording == other).then_some((index, cluster))
        });
        let (positions, names): (Vec<_>, Vec<_>) = alike.unzip();
        if page.wide || names.len() <= FEW {
            page.finding(finding);
        } else if positions[0] == index {
            page.finding(finding);
            let others = page.truncated_list(&names[1..], names.len() - 1, 3);
            page.paragraph(2, Style::Plain, format!("Likewise {others}; -o wide shows each."));
        }
    }
}

/// The text before and after the first cluster that a message names, and that cluster.
fn around_cluster<'a>(
    message: &'a str,
    clusters: &[&'a Name],
) -> Option<((&'a str, &'a str), &'a Name)> {
    let found = clusters.iter().filter_map(|cluster| {
        let mut places = message.match_indices(cluster.as_str());
        let parts = places.find_map(|(start, name)| {
            let (before, after) = (&message[..start], &message[start + name.len()..]);
            let is_whole = (before.is_empty() || before.ends_with(' '))
                && after
                    .trim_start_matches([',', ':', ';', '.'])
                    .chars()
                    .next()
                    .is_none_or(|c| c == ' ');
            is_whole.then_some((before, after))
        })?;
        Some((parts, *cluster))
    });
    found.min_by_key(|((before, _), _)| before.len())
}
