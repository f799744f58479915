//! The ways out of one finding.

use unstuck_cli::output::{Page, Span, Tone, risk_tag};

use crate::report::Remedy;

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
            &[Tone::Plain.of(format!("{} ", remedy.summary)), risk_label(remedy)],
        );
        worst(6, remedy, page);
    }
}

/// What stops if it is applied.
pub fn impact(remedy: &Remedy, page: &mut Page) {
    for line in &remedy.detail.impact_summary {
        page.hang(&[Tone::Doubtful.of("    ! ")], &[Tone::Plain.of(line)]);
    }
}

/// The first line of that, for a remedy that is only listed.
pub fn worst(indent: usize, remedy: &Remedy, page: &mut Page) {
    if let Some(line) = remedy.detail.impact_summary.first() {
        page.hang(&[Tone::Doubtful.of(format!("{:indent$}! ", ""))], &[Tone::Plain.of(line)]);
    }
}

pub fn heading(lead: &str, remedy: &Remedy, page: &mut Page) {
    let when = if remedy.lasting { "Lasting: " } else { "Now: " };
    page.hang(
        &[Tone::Plain.of(lead)],
        &[
            Tone::Strong.of(when),
            Tone::Plain.of(format!("{} ", remedy.summary)),
            risk_label(remedy),
        ],
    );
}

fn risk_label(remedy: &Remedy) -> Span {
    risk_tag(remedy, Some(if remedy.verified { "verified" } else { "not verified" }))
}
