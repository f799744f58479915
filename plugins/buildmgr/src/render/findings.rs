//! Findings as text. One that several clusters share is printed once.

use itertools::Itertools;
use unstuck_cli::output::{Page, Style};
use unstuck_core::report::{Body, NoFields, Report};

use crate::report::{Code, Finding, Instance};

/// Up to this many alike are each printed in full, since their evidence can differ.
const FEW: usize = 2;

pub fn findings<S>(findings: &[Finding], instances: &[Instance<S>], page: &mut Page) {
    let clusters = instances.iter().map(|instance| instance.cluster.as_str());
    with_clusters(findings, &clusters.collect_vec(), page);
}

/// The clusters that could not be read are named only there.
pub fn findings_and_gaps<T, S>(report: &Report<T>, instances: &[Instance<S>], page: &mut Page)
where
    T: Body<Code = Code, Detail = (), RemedyDetail = NoFields>,
{
    let unread = report.unchecked.iter().filter_map(|gap| gap.what.strip_prefix("Cluster "));
    let clusters = instances.iter().map(|instance| instance.cluster.as_str()).chain(unread);
    with_clusters(&report.findings, &clusters.collect_vec(), page);
    page.unchecked(&report.unchecked);
}

fn with_clusters(findings: &[Finding], clusters: &[&str], page: &mut Page) {
    let split = findings.iter().map(|finding| {
        let mut words =
            finding.message.split(' ').map(|it| it.trim_end_matches([',', ':', ';', '.']));
        let cluster = words.find(|word| clusters.contains(word))?;
        Some((finding.message.split(cluster).collect_vec(), cluster))
    });
    let split = split.collect_vec();
    for (index, (finding, own)) in findings.iter().zip(&split).enumerate() {
        let alike = split.iter().enumerate().filter_map(|(index, other)| {
            let ((wording, _), (other, cluster)) = own.as_ref().zip(other.as_ref())?;
            (wording == other).then_some((index, cluster))
        });
        let (positions, names): (Vec<_>, Vec<&&str>) = alike.unzip();
        if page.wide || names.len() <= FEW {
            page.finding(finding);
        } else if positions[0] == index {
            page.finding(finding);
            let others = page.truncated_list(&names[1..], names.len() - 1, 3);
            page.paragraph(2, Style::Plain, format!("Likewise {others}; -o wide shows each."));
        }
    }
}
