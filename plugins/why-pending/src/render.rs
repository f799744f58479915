//! The report as text: the cause, the funnel, the nearest misses, then preemption.

use std::time::Duration;

use unstuck_common::{
    duration,
    output::{Page, Render, Tone, words},
    report::{Finding, ObjectRef, Severity},
};

use crate::{
    report::{Body, Miss, PodEntry, Report, Step, Usage, Verdict},
    scheduler::Plugin,
};

/// Findings after this many get their sentence alone, so that the first ones stay on screen.
const IN_FULL: usize = 3;
/// Groups of nodes shown for one rule.
const GROUPS: usize = 3;
const BAR: i128 = 10;

impl Render for Body {
    fn text(report: &Report, page: &mut Page) {
        let mut abridged = false;
        for (index, finding) in report.findings.iter().enumerate() {
            let in_full = page.wide || index < IN_FULL;
            page.gap();
            let tone = if finding.severity == Severity::Info { Tone::Plain } else { Tone::Strong };
            page.hang(&[finding.severity.mark()], &[tone.of(&finding.message)]);
            let entry = report.body.entry(&finding.object);
            summary(finding, entry, &report.body, page);
            match entry {
                Some(entry) if in_full => details(entry, page),
                _ => abridged |= !finding.evidence.is_empty(),
            }
        }
        if report.findings.is_empty() && !report.body.all_clear.is_empty() {
            page.verbatim(&[Tone::Plain.of(&report.body.all_clear)]);
        }
        if abridged {
            page.gap();
            page.say(0, Tone::Faint, "For the details of the others, name a pod or add -o wide.");
        }
        // A run that failed outright has said why on stderr.
        if !(report.findings.is_empty() && report.body.all_clear.is_empty()) {
            page.unchecked(&report.unchecked);
        }
    }

    fn names(&self) -> Vec<String> {
        self.pods.iter().map(|pod| format!("pod/{}", pod.name)).collect()
    }
}

impl Body {
    fn entry(&self, object: &ObjectRef) -> Option<&PodEntry> {
        let found = self.pods.binary_search_by(|pod| {
            (&pod.namespace, &pod.name).cmp(&(&object.namespace, &object.name))
        });
        found.ok().filter(|_| object.kind == "Pod").map(|index| &self.pods[index])
    }
}

/// How long it has lasted, and for whom else.
fn summary(finding: &Finding, entry: Option<&PodEntry>, body: &Body, page: &mut Page) {
    let mut sentences = Vec::new();
    if let Some(age) = entry.and_then(|entry| entry.age_seconds).filter(|age| *age > 0) {
        let bound = if body.ages_are_lower_bounds { "at least " } else { "" };
        sentences
            .push(format!("Pending for {bound}{}.", duration::human(Duration::from_secs(age))));
    }
    let others: Vec<_> = finding.affects.iter().map(|object| &object.name).collect();
    if !others.is_empty() {
        let placeable = entry.is_some_and(|entry| {
            matches!(entry.diagnosis.verdict, Verdict::Fits | Verdict::Preempts)
        });
        let alone = if placeable { ", each taken alone," } else { "" };
        let pods = words::count(others.len(), "more pod");
        sentences.push(format!(
            "The same{alone} holds for {pods}: {}.",
            page.some(&others, others.len(), 2)
        ));
    }
    if !sentences.is_empty() {
        page.say(2, Tone::Plain, sentences.join(" "));
    }
}

fn details(entry: &PodEntry, page: &mut Page) {
    let diagnosis = &entry.diagnosis;
    for fact in &diagnosis.facts {
        page.say(2, Tone::Plain, fact);
    }
    funnel(&diagnosis.funnel, page);
    misses(&diagnosis.nearest_misses, page);
    if let Some(why) = &diagnosis.why_no_preemption {
        page.gap();
        page.say(2, Tone::Plain, why);
    }
    let compared = entry.difference.is_some() || page.wide;
    let observed = entry
        .observed_message
        .as_ref()
        .filter(|_| compared || diagnosis.verdict == Verdict::Unknown);
    let predicted = diagnosis.predicted_message.as_ref().filter(|ours| match observed {
        Some(theirs) => *ours != theirs,
        None => page.wide,
    });
    if observed.is_some() || compared {
        page.gap();
    }
    for (who, message) in [("  Scheduler: ", observed), ("  Predicted: ", predicted)] {
        if let Some(message) = message {
            page.hang(&[Tone::Strong.of(who)], &[Tone::Plain.of(message)]);
        }
    }
    if let Some(difference) = &entry.difference {
        page.say(2, Tone::Doubtful, difference);
    }
}

fn funnel(steps: &[Step], page: &mut Page) {
    let Some(first) = steps.first() else { return };
    let total = first.left + first.lost.iter().map(|loss| loss.nodes.count).sum::<usize>();
    let digits = total.to_string().len();
    let width = steps.iter().map(|step| rule(step.plugin).len()).max().unwrap_or(0);
    page.gap();
    page.say(4, Tone::Plain, words::count(total, "node"));
    for step in steps {
        let (mark, emphasis) = if step.decisive { ('>', Tone::Strong) } else { (' ', Tone::Plain) };
        let mut lead =
            format!("  {mark} {:>digits$} after {:width$}  ", step.left, rule(step.plugin));
        let (shown, rest) =
            step.lost.split_at(step.lost.len().min(if page.wide { usize::MAX } else { GROUPS }));
        for loss in shown {
            let tone = if loss.noise { Tone::Faint } else { emphasis };
            let names = page.some(&loss.nodes.nodes, loss.nodes.count, 3);
            page.hang(&[tone.of(&lead)], &[tone.of(format!("{names} {}", loss.why))]);
            lead = " ".repeat(lead.len());
        }
        if !rest.is_empty() {
            let more = words::count(rest.iter().map(|loss| loss.nodes.count).sum(), "more node");
            page.say(lead.len(), Tone::Faint, format!("and {more}, in other ways"));
        }
    }
}

fn rule(plugin: Plugin) -> &'static str {
    match plugin {
        Plugin::NodeUnschedulable => "cordons",
        Plugin::NodeName => "node name",
        Plugin::TaintToleration => "taints",
        Plugin::NodeAffinity => "affinity",
        Plugin::NodePorts => "ports",
        Plugin::NodeResourcesFit => "resources",
        Plugin::VolumeRestrictions => "sharing",
        Plugin::NodeVolumeLimits => "attaching",
        Plugin::VolumeBinding => "volumes",
        Plugin::VolumeZone => "zones",
        Plugin::PodTopologySpread => "spread",
        Plugin::InterPodAffinity => "pod rules",
    }
}

fn misses(misses: &[Miss], page: &mut Page) {
    if misses.is_empty() {
        return;
    }
    page.gap();
    page.say(2, Tone::Strong, "Nearest misses");
    for Miss { node, detail, usage, .. } in misses {
        let line = Tone::Plain.of(format!("{node}: {detail}"));
        match usage {
            Some(usage) => {
                let resource = Tone::Faint.of(format!("{} ", usage.resource));
                page.hang(&[Tone::Plain.of(format!("    {} ", bar(usage)))], &[resource, line]);
            }
            None => page.hang(&[Tone::Plain.of("    - ")], &[line]),
        }
    }
}

/// The share of the node that is requested. Only a node with nothing left has a full bar.
fn bar(usage: &Usage) -> String {
    let full =
        (i128::from(usage.requested) * BAR / i128::from(usage.allocatable.max(1))).clamp(0, BAR);
    "█".repeat(full as usize) + &"░".repeat((BAR - full) as usize)
}
