//! An explanation as text: the cause, the funnel over clusters, their room, and the remedies.

use unstuck_cli::output::{Page, Style, risk_tag};
use unstuck_core::words;

use crate::report::{ClusterRoom, Explanation, Finding, Step};

/// How many clusters are named in a line, and how many get a row, without `-o wide`.
const NAMED: usize = 3;
const ROWS: usize = 6;

pub fn text(finding: &Finding, explanation: &Explanation, page: &mut Page) {
    page.headline(finding);
    page.evidence(finding);
    funnel(&explanation.funnel, page);
    rooms(&explanation.clusters, page);
    for (index, remedy) in finding.remedies.iter().enumerate() {
        if index == 0 {
            page.blank_line();
        }
        let lead = Style::Bold.span(if index == 0 { "Next: " } else { "Or: " });
        let summary = Style::Plain.span(format!("{} ", remedy.summary));
        page.hanging(
            &[Style::Plain.span("  ")],
            &[
                lead,
                summary,
                risk_tag(remedy, Some(if remedy.verified { "verified" } else { "not verified" })),
            ],
        );
        page.notes(remedy);
        page.commands(&remedy.commands);
    }
}

fn funnel(steps: &[Step], page: &mut Page) {
    let Some(first) = steps.first() else { return };
    let all = first.left + first.lost.iter().map(|it| it.clusters.len()).sum::<usize>();
    let digits = all.to_string().len();
    page.blank_line();
    page.paragraph(4, Style::Plain, words::count(all, "cluster"));
    for step in steps {
        let rule = format!("{:?}", step.rule).to_lowercase();
        let mut lead = format!("    {:>digits$} after {rule:8}  ", step.left);
        for lost in &step.lost {
            let why = lost.in_words(if page.wide { usize::MAX } else { NAMED });
            page.hanging(&[Style::Plain.span(&lead)], &[Style::Plain.span(why)]);
            lead = " ".repeat(lead.len());
        }
    }
}

fn rooms(clusters: &[ClusterRoom], page: &mut Page) {
    let shown = &clusters[..clusters.len().min(if page.wide { usize::MAX } else { ROWS })];
    if shown.is_empty() {
        return;
    }
    let head = ["CLUSTER", "READY", "ROOM", "LIMITED BY"].map(|title| Style::Dim.span(title));
    let rows = shown.iter().map(|it| {
        let held = match it.ready {
            _ if it.replicas == 0 => "-".into(),
            Some(ready) => format!("{ready}/{}", it.replicas),
            None => format!("?/{}", it.replicas),
        };
        [it.name.to_string(), held, it.room.to_string(), it.limited_by.clone()]
            .map(|text| Style::Plain.span(text))
    });
    page.table(4, &Vec::from_iter([head].into_iter().chain(rows).map(Vec::from)));
    if shown.len() < clusters.len() {
        page.paragraph(
            4,
            Style::Dim,
            format!("-o wide has {}.", words::count(clusters.len() - shown.len(), "more cluster")),
        );
    }
}
