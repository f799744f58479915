//! The ways out of one finding.

use unstuck_common::{
    output::{Page, Span, Tone},
    report::Remedy,
};

/// Remedies laid out with their notes and commands. The others get one line.
const IN_FULL: usize = 2;

/// `remedies` has the best first.
pub fn section(remedies: &[&Remedy], page: &mut Page) {
    let mut ranked = remedies.iter();
    for remedy in ranked.by_ref().take(if page.wide { usize::MAX } else { IN_FULL }) {
        page.gap();
        heading("  ", remedy, page);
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
    remedy.tag(Some(if remedy.verified { "verified" } else { "not verified" }))
}
