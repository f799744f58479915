//! One finding: its cause, the evidence that decides it, what it blocks, and the best way out.

use std::time::Duration;

use itertools::Itertools;
use unstuck_cli::output::{Page, Style};
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Severity;
use unstuck_core::{duration, words};

use super::{devices, nodes, remedies, scores};
use crate::report::{Body, Detail, Finding, Link, PodEntry, Report, Verdict};

/// The edges of a cycle that are shown without `-o wide`.
const LINKS: usize = 4;

/// Lays out one finding, and says whether it got more than its first lines.
pub fn finding(report: &Report, finding: &Finding, in_full: bool, page: &mut Page) -> bool {
    page.headline(finding);
    let detail = &finding.detail;
    let entry =
        if detail.diagnosis.is_some() { entry(&report.body, &finding.object) } else { None };
    if !(detail.lists_affected && in_full) {
        summary(finding, entry, &report.body, page);
    }
    if !in_full {
        finding
            .remedies
            .first()
            .into_iter()
            .for_each(|remedy| remedies::heading("  ", remedy, page));
        return finding.evidence.is_empty() && finding.remedies.is_empty();
    }
    // Where nothing is wrong, how the nodes refuse the pod is of no interest.
    let is_fine = finding.severity == Severity::Info && detail.has_root_cause && !page.wide;
    facts(detail, is_fine, page);
    if is_fine {
        return true;
    }
    rules(detail, page);
    let has_hidden_message = entry.is_some_and(|entry| !messages(entry, detail, page));
    blocked(finding, page);
    let hidden = remedies::section(&finding.remedies, page);
    let has_funnel =
        detail.diagnosis.as_ref().is_some_and(|diagnosis| !diagnosis.funnel.is_empty());
    let more = [
        (hidden > 0)
            .then(|| format!("{hidden} more {}", words::pluralize(hidden, "remedy", "remedies"))),
        (hidden == 0 && finding.remedies.len() > 1).then(|| "both remedies in full".into()),
        has_funnel.then(|| "every node".into()),
        has_hidden_message.then(|| "the scheduler's message, which differs from ours".into()),
    ];
    if !page.wide && more.iter().any(Option::is_some) {
        page.paragraph(
            2,
            Style::Dim,
            format!("-o wide has {}.", words::and(more.into_iter().flatten())),
        );
    }
    true
}

fn entry<'b>(body: &'b Body, object: &ObjectRef) -> Option<&'b PodEntry> {
    let found = body.pods.binary_search_by(|pod| {
        (&pod.namespace, &pod.name).cmp(&(&object.namespace, &object.name))
    });
    if object.kind == "Pod" { found.ok().map(|index| &body.pods[index]) } else { None }
}

/// How long it has lasted, and for whom else.
fn summary(finding: &Finding, entry: Option<&PodEntry>, body: &Body, page: &mut Page) {
    let mut sentences = Vec::new();
    if let Some(age) = entry.and_then(|entry| entry.age_seconds).filter(|age| *age > 0) {
        let bound = if body.ages_are_lower_bounds { "at least " } else { "" };
        sentences
            .push(format!("Pending for {bound}{}.", duration::human(Duration::from_secs(age))));
    }
    let name = |pod: &ObjectRef| {
        if pod.namespace == finding.object.namespace { pod.name.to_string() } else { pod.path() }
    };
    let others =
        finding.affects.iter().filter(|object| object.kind == "Pod").map(name).collect_vec();
    if !others.is_empty() && finding.object.kind == "Pod" {
        let placeable = entry.is_some_and(|entry| {
            matches!(entry.diagnosis.verdict, Verdict::Fits | Verdict::Preempts)
        });
        let alone =
            if placeable && !finding.detail.has_root_cause { ", each taken alone," } else { "" };
        let pods = words::count(others.len(), "more pod");
        sentences.push(format!(
            "The same{alone} holds for {pods}: {}.",
            page.truncated_list(&others, others.len(), 2)
        ));
    }
    if finding.object.kind != "Pod"
        && let [_, others @ ..] = &finding.detail.workloads[..]
        && !others.is_empty()
    {
        let names = page.truncated_list(others, others.len(), 2);
        sentences.push(format!(
            "The same holds for {}: {names}.",
            words::count(others.len(), "more workload")
        ));
    }
    if !sentences.is_empty() {
        page.paragraph(2, Style::Plain, sentences.join(" "));
    }
}

fn facts(detail: &Detail, only_own: bool, page: &mut Page) {
    cycle(&detail.cycle, page);
    let background = if page.wide { &detail.background[..] } else { &[] };
    let diagnosis = detail
        .diagnosis
        .iter()
        .filter(|it| !only_own && (page.wide || !detail.has_root_cause || it.root.is_some()));
    let all = detail
        .facts
        .iter()
        .chain(background)
        .chain(diagnosis.flat_map(|it| &it.facts))
        .collect_vec();
    all.into_iter().for_each(|fact| page.paragraph(2, Style::Plain, fact));
}

/// What the pools and the nodes make of the pod.
fn rules(detail: &Detail, page: &mut Page) {
    nodes::pools(&detail.pools, page);
    let Some(diagnosis) = &detail.diagnosis else { return };
    let is_background = !page.wide && (detail.has_root_cause || !detail.cycle.is_empty());
    if !is_background {
        nodes::funnel(&diagnosis.funnel, page);
        diagnosis.device_funnel.iter().for_each(|funnel| devices::funnel(funnel, page));
        diagnosis.scores.iter().for_each(|all| scores::table(all, page));
    }
    // Behind a root cause, the nodes matter only if more room on them would do.
    if !is_background || !detail.has_root_cause || diagnosis.shortage.is_some() {
        nodes::misses(&diagnosis.nearest_misses, page);
        if let Some(why) = &diagnosis.why_no_preemption {
            if page.wide || diagnosis.nearest_misses.is_empty() {
                page.blank_line();
            }
            page.paragraph(2, Style::Plain, why);
        }
    }
}

fn cycle(links: &[Link], page: &mut Page) {
    if links.is_empty() {
        return;
    }
    page.blank_line();
    let shown = if page.wide { links.len() } else { links.len().min(LINKS) };
    for Link { waiter, awaited, evidence, timing } in &links[..shown] {
        let edge =
            [Style::Bold.span(waiter), Style::Plain.span(" waits for "), Style::Bold.span(awaited)];
        page.hanging(&[Style::Plain.span("  ")], &edge);
        let timing = if page.wide { timing.as_ref() } else { None };
        page.paragraph(4, Style::Plain, [evidence].into_iter().chain(timing).join(" "));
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

/// The scheduler's message and ours, where they differ. False if that is left to `-o wide`, as
/// both refuse the pod by rules that are modelled.
fn messages(entry: &PodEntry, detail: &Detail, page: &mut Page) -> bool {
    let diagnosis = &entry.diagnosis;
    let both_refuse =
        diagnosis.verdict == Verdict::Unschedulable && entry.observed_message.is_some();
    if !page.wide && detail.difference.is_some() && both_refuse && !entry.has_unmodelled_reasons {
        return false;
    }
    let compared = detail.difference.is_some() || page.wide;
    let is_only_evidence = diagnosis.verdict == Verdict::Unknown && !detail.has_root_cause;
    let observed =
        if compared || is_only_evidence { entry.observed_message.as_ref() } else { None };
    let predicted =
        diagnosis.predicted_message.as_ref().filter(|ours| page.wide && observed != Some(ours));
    if observed.is_some() || compared {
        page.blank_line();
    }
    for (who, message) in [("  Scheduler: ", observed), ("  Predicted: ", predicted)] {
        if let Some(message) = message {
            page.hanging(&[Style::Bold.span(who)], &[Style::Plain.span(message)]);
        }
    }
    if let Some(difference) = &detail.difference {
        page.paragraph(2, Style::Warning, difference);
    }
    true
}

fn blocked(finding: &Finding, page: &mut Page) {
    let lines = &finding.detail.blocked;
    if lines.is_empty() {
        return;
    }
    if !page.wide {
        let is_downstream = |object: &&ObjectRef| {
            object.kind != "Pod" && !finding.detail.workloads.contains(object)
        };
        let objects = finding.affects.iter().filter(is_downstream).collect_vec();
        let names =
            Style::Plain.span(format!("{}.", words::truncated_list(&objects, objects.len(), 1)));
        return page.hanging(
            &[Style::Plain.span("  ")],
            &[Style::Bold.span("Blocked downstream: "), names],
        );
    }
    page.blank_line();
    page.paragraph(2, Style::Bold, "Blocked downstream");
    for line in lines {
        page.hanging(&[Style::Plain.span("    - ")], &[Style::Plain.span(line)]);
    }
}
