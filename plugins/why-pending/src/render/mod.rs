//! The report as text: for each finding the cause, the evidence, what it blocks, and the way out.

mod nodes;
pub mod remedies;

use std::time::Duration;

use itertools::Itertools;
use unstuck_cli::output::{Page, Render, Style};
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Unchecked;
use unstuck_core::{duration, words};

use crate::report::{
    Body, Detail, Finding, LACKING_PODS, Link, PodEntry, Report, StoppedEntry, Verdict,
};

/// Findings after this many get their sentence alone, so that the first ones stay on screen.
const IN_FULL: usize = 3;
/// Lines of a cycle, or of what is blocked.
const LINES: usize = 6;

impl Render for Body {
    fn text(report: &Report, page: &mut Page) {
        let mut abridged = false;
        for (index, each) in report.findings.iter().enumerate() {
            abridged |= !finding(report, each, page.wide || index < IN_FULL, page);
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
        self.pods.iter().map(|pod| format!("pod/{}", pod.name)).collect()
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

/// Workload kinds that could not be listed get one line between them. The all-clear speaks of pods alone,
/// and holds without it.
fn gaps(report: &Report, in_full: bool) -> Vec<Unchecked> {
    let (workloads, mut gaps): (Vec<_>, Vec<_>) = report
        .unchecked
        .iter()
        .cloned()
        .partition(|gap| !in_full && gap.reason.ends_with(LACKING_PODS));
    if !workloads.is_empty() && !report.findings.is_empty() {
        let what = workloads.iter().map(|gap| &gap.what).unique().join(", ");
        gaps.push(
            Unchecked { what, reason: "not all could be listed".into() }
                .with_consequence(LACKING_PODS),
        );
    }
    gaps
}

impl Body {
    fn entry(&self, object: &ObjectRef) -> Option<&PodEntry> {
        let found = self.pods.binary_search_by(|pod| {
            (&pod.namespace, &pod.name).cmp(&(&object.namespace, &object.name))
        });
        if object.kind == "Pod" { found.ok().map(|index| &self.pods[index]) } else { None }
    }
}

/// Lays out one finding, and says whether that was all of it.
pub fn finding(report: &Report, finding: &Finding, in_full: bool, page: &mut Page) -> bool {
    page.headline(finding);
    let detail = &finding.detail;
    let entry = if detail.diagnosis.is_some() { report.body.entry(&finding.object) } else { None };
    if !(detail.lists_affected && in_full) {
        summary(finding, entry, &report.body, page);
    }
    if in_full {
        evidence(detail, page);
        if let Some(entry) = entry {
            messages(entry, page);
        }
        blocked(&detail.blocked, page);
        remedies::section(&finding.remedies, page);
    }
    in_full || finding.evidence.is_empty() && finding.remedies.is_empty()
}

/// How long it has lasted, and for whom else.
fn summary(finding: &Finding, entry: Option<&PodEntry>, body: &Body, page: &mut Page) {
    let mut sentences = Vec::new();
    if let Some(age) = entry.and_then(|entry| entry.age_seconds).filter(|age| *age > 0) {
        let bound = if body.ages_are_lower_bounds { "at least " } else { "" };
        sentences
            .push(format!("Pending for {bound}{}.", duration::human(Duration::from_secs(age))));
    }
    let others = finding
        .affects
        .iter()
        .filter(|object| object.kind == "Pod")
        .map(|object| &object.name)
        .collect_vec();
    if !others.is_empty() && finding.object.kind == "Pod" {
        let placeable = entry.is_some_and(|entry| {
            matches!(entry.diagnosis.verdict, Verdict::Fits | Verdict::Preempts)
        });
        let alone = if placeable { ", each taken alone," } else { "" };
        let pods = words::count(others.len(), "more pod");
        sentences.push(format!(
            "The same{alone} holds for {pods}: {}.",
            page.truncated_list(&others, others.len(), 2)
        ));
    }
    if !sentences.is_empty() {
        page.paragraph(2, Style::Plain, sentences.join(" "));
    }
}

fn evidence(detail: &Detail, page: &mut Page) {
    cycle(&detail.cycle, page);
    let diagnosis = detail.diagnosis.as_deref();
    for fact in detail.facts.iter().chain(diagnosis.iter().flat_map(|diagnosis| &diagnosis.facts)) {
        page.paragraph(2, Style::Plain, fact);
    }
    let Some(diagnosis) = diagnosis else { return };
    nodes::funnel(&diagnosis.funnel, page);
    nodes::misses(&diagnosis.nearest_misses, page);
    if let Some(why) = &diagnosis.why_no_preemption {
        page.blank_line();
        page.paragraph(2, Style::Plain, why);
    }
}

fn cycle(links: &[Link], page: &mut Page) {
    if links.is_empty() {
        return;
    }
    page.blank_line();
    let shown = if page.wide { links.len() } else { links.len().min(LINES) };
    for Link { waiter, awaited, evidence } in &links[..shown] {
        page.hanging(
            &[Style::Plain.span("  ")],
            &[
                Style::Bold.span(waiter),
                Style::Plain.span(" waits for "),
                Style::Bold.span(awaited),
            ],
        );
        page.paragraph(4, Style::Plain, evidence);
    }
    if shown < links.len() {
        page.paragraph(
            2,
            Style::Dim,
            format!("and {} like these", words::count(links.len() - shown, "more wait")),
        );
    }
    page.blank_line();
}

/// The scheduler's message and ours, where they differ.
fn messages(entry: &PodEntry, page: &mut Page) {
    let diagnosis = &entry.diagnosis;
    let compared = entry.difference.is_some() || page.wide;
    let observed = if compared || diagnosis.verdict == Verdict::Unknown {
        entry.observed_message.as_ref()
    } else {
        None
    };
    let predicted = diagnosis.predicted_message.as_ref().filter(|ours| match observed {
        Some(theirs) => *ours != theirs,
        None => page.wide,
    });
    if observed.is_some() || compared {
        page.blank_line();
    }
    for (who, message) in [("  Scheduler: ", observed), ("  Predicted: ", predicted)] {
        if let Some(message) = message {
            page.hanging(&[Style::Bold.span(who)], &[Style::Plain.span(message)]);
        }
    }
    if let Some(difference) = &entry.difference {
        page.paragraph(2, Style::Warning, difference);
    }
}

fn blocked(lines: &[String], page: &mut Page) {
    if lines.is_empty() {
        return;
    }
    page.blank_line();
    page.paragraph(2, Style::Bold, "Blocked downstream");
    let shown = if page.wide { lines.len() } else { lines.len().min(LINES) };
    for line in &lines[..shown] {
        page.hanging(&[Style::Plain.span("    - ")], &[Style::Plain.span(line)]);
    }
    if shown < lines.len() {
        page.paragraph(4, Style::Dim, format!("and {} more", lines.len() - shown));
    }
}
