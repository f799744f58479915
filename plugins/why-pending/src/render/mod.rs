//! The report as text: for each finding the cause, the evidence, what it blocks, and the way out.

mod capacity;
mod causes;
mod devices;
mod finding;
mod markdown;
mod nodes;
pub mod remedies;
mod scores;

use itertools::Itertools;
use unstuck_cli::output::{Page, Render, Style};
use unstuck_core::report::Unchecked;
use unstuck_core::snapshot::Snapshot;

use crate::report::{Body, LACKING_PODS, Report, StoppedEntry};

pub use self::finding::finding;

/// How many findings are laid out in full where there is no table of causes, or objects were named.
const IN_FULL: usize = 3;
/// Under a table of causes, findings after this many are left to it.
const HEADLINES: usize = 6;

impl Render for Body {
    fn text(report: &Report, page: &mut Page) {
        page.abbreviate(&report.body.node_names);
        if let Some(capacity) = &report.body.capacity {
            capacity::text(capacity, report, page);
            return page.unchecked(&gaps(report, page.wide));
        }
        let has_table = report.body.lists_causes && report.findings.len() > 1;
        if has_table {
            causes::table(report, page);
        }
        let in_full = if has_table && !report.body.has_targets { 1 } else { IN_FULL };
        let shown = if has_table && !page.wide { HEADLINES } else { usize::MAX };
        let mut abridged = report.findings.len() > shown;
        for (index, each) in report.findings.iter().enumerate().take(shown) {
            abridged |= !finding(report, each, page.wide || index < in_full, page);
        }
        if abridged {
            page.blank_line();
            page.paragraph(
                0,
                Style::Dim,
                "For the details of the others, name one or add -o wide.",
            );
        }
        // A run that failed outright has neither, and has said why on stderr.
        if report.findings.is_empty() && !report.body.all_clear.is_empty() {
            page.verbatim(&[Style::Plain.span(&report.body.all_clear)]);
        }
        impact(&report.body, page);
        if !report.findings.is_empty() || !report.body.all_clear.is_empty() {
            page.unchecked(&gaps(report, page.wide));
        }
        report.body.stopped.iter().for_each(|pods| stopped(pods, page));
        page.writes(&report.writes);
    }

    fn names(&self) -> Vec<String> {
        let workloads = self.capacity.iter().flat_map(|it| &it.workloads);
        let workloads =
            workloads.map(|it| format!("{}/{}", it.object.kind.to_lowercase(), it.object.name));
        self.pods.iter().map(|pod| format!("pod/{}", pod.name)).chain(workloads).collect()
    }

    fn markdown(report: &Report) -> String {
        markdown::comment(report)
    }
}

/// What the manifests or the drain would stop.
fn impact(body: &Body, page: &mut Page) {
    if body.impact_summary.is_empty() && body.drain_command.is_none() {
        return;
    }
    page.blank_line();
    page.paragraph(
        0,
        Style::Bold,
        if body.drain_command.is_some() { "The drain" } else { "Impact" },
    );
    for line in &body.impact_summary {
        page.hanging(&[Style::Warning.span("  ! ")], &[Style::Plain.span(line)]);
    }
    page.commands(&body.drain_command);
}

/// What `--fix` has really stopped.
fn stopped(pods: &[StoppedEntry], page: &mut Page) {
    page.blank_line();
    page.paragraph(
        0,
        Style::Bold,
        if pods.is_empty() { "No pod was stopped so far." } else { "Stopped so far" },
    );
    for StoppedEntry { namespace, name, how, announced } in pods {
        let how = format!("{how:?}").to_lowercase();
        match announced {
            true => page.paragraph(2, Style::Plain, format!("{namespace}/{name} was {how}")),
            false => page.paragraph(
                2,
                Style::Error,
                format!("{namespace}/{name} was {how}, which was not announced"),
            ),
        }
    }
}

/// Without `-o wide`, the kinds that a dump lacks get one line between them, and so do the kinds of
/// workload that could not be listed. The all-clear speaks of pods alone, and holds without the latter.
fn gaps(report: &Report, in_full: bool) -> Vec<Unchecked> {
    let has_findings = !report.findings.is_empty();
    let is_minor = |gap: &Unchecked| {
        let is_left_out = report.body.is_from_dump
            && Snapshot::is_left_out(gap)
            && !["Pods", "Nodes"].contains(&&*gap.what);
        !in_full && (gap.reason.ends_with(LACKING_PODS) || (is_left_out && report.fails(false)))
    };
    let (minor, mut gaps): (Vec<_>, Vec<_>) = report.unchecked.iter().cloned().partition(is_minor);
    if !minor.is_empty() && has_findings {
        let what = minor.iter().map(|gap| &gap.what).unique().join(", ");
        gaps.push(match minor.iter().all(|gap| gap.reason.ends_with(LACKING_PODS)) {
            true => Unchecked { what, reason: "not all could be listed".into() }
                .with_consequence(LACKING_PODS),
            false => Unchecked { what, reason: "not in the dump, or only in part".into() },
        });
    }
    gaps
}
