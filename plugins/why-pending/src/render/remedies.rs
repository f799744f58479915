//! The ways out of one finding.

use serde_json::Value;
use unstuck_cli::output::{Page, Span, Tone, risk_tag};
use unstuck_core::report::Remedy;

use crate::report::IMPACT_SUMMARY;

/// Remedies laid out with their notes and commands. The others get one line.
const IN_FULL: usize = 2;

/// `remedies` has the best first.
pub fn section(remedies: &[Remedy], page: &mut Page) {
    let mut ranked = remedies.iter();
    for remedy in ranked.by_ref().take(if page.wide { usize::MAX } else { IN_FULL }) {
        page.gap();
        heading("  ", remedy, page);
        impact(remedy, page);
        page.notes(remedy);
        page.commands(&remedy.commands);
        if page.wide && !remedy.commands.is_empty() {
            page.say(4, Tone::Faint, format!("id: {}", remedy.id));
        }
    }
    for (index, remedy) in ranked.enumerate() {
        if index == 0 {
            page.gap();
            page.say(2, Tone::Strong, "Other ways out (-o wide has their commands)");
        }
        page.hang(
            &[Tone::Plain.of("    - ")],
            &[Tone::Plain.of(format!("{} ", remedy.summary)), standing(remedy)],
        );
        worst(6, remedy, page);
    }
}

pub fn impact_lines(remedy: &Remedy) -> impl Iterator<Item = &str> {
    let lines = remedy.detail.get(IMPACT_SUMMARY).and_then(Value::as_array);
    lines.into_iter().flatten().filter_map(Value::as_str)
}

/// What stops if it is applied.
pub fn impact(remedy: &Remedy, page: &mut Page) {
    for line in impact_lines(remedy) {
        page.hang(&[Tone::Doubtful.of("    ! ")], &[Tone::Plain.of(line)]);
    }
}

/// The first line of that, for a remedy that is only listed.
pub fn worst(indent: usize, remedy: &Remedy, page: &mut Page) {
    if let Some(line) = impact_lines(remedy).next() {
        page.hang(&[Tone::Doubtful.of(format!("{:indent$}! ", ""))], &[Tone::Plain.of(line)]);
    }
}

pub fn heading(lead: &str, remedy: &Remedy, page: &mut Page) {
    let when = if remedy.lasting { "Lasting: " } else { "Now: " };
    page.hang(
        &[Tone::Plain.of(lead)],
        &[Tone::Strong.of(when), Tone::Plain.of(format!("{} ", remedy.summary)), standing(remedy)],
    );
}

fn standing(remedy: &Remedy) -> Span {
    risk_tag(remedy, Some(if remedy.verified { "verified" } else { "not verified" }))
}
