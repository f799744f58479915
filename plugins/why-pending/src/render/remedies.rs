//! The ways out of one finding.

use unstuck_cli::output::{Page, Span, Style, risk_tag};

use crate::report::Remedy;

/// Remedies laid out with their notes and commands. The others get one line.
const IN_FULL: usize = 2;

/// `remedies` has the best first.
pub fn section(remedies: &[Remedy], page: &mut Page) {
    let mut ranked = remedies.iter();
    for remedy in ranked.by_ref().take(if page.wide { usize::MAX } else { IN_FULL }) {
        page.blank_line();
        heading("  ", remedy, page);
        impact(remedy, page);
        page.notes(remedy);
        page.commands(&remedy.commands);
        if page.wide && !remedy.commands.is_empty() {
            page.paragraph(4, Style::Dim, format!("id: {}", remedy.id));
        }
    }
    for (index, remedy) in ranked.enumerate() {
        if index == 0 {
            page.blank_line();
            page.paragraph(2, Style::Bold, "Other ways out (-o wide has their commands)");
        }
        page.hanging(
            &[Style::Plain.span("    - ")],
            &[Style::Plain.span(format!("{} ", remedy.summary)), risk_label(remedy)],
        );
        worst(6, remedy, page);
    }
}

/// What stops if it is applied.
pub fn impact(remedy: &Remedy, page: &mut Page) {
    for line in &remedy.detail.impact_summary {
        page.hanging(&[Style::Warning.span("    ! ")], &[Style::Plain.span(line)]);
    }
}

/// The first line of that, for a remedy that is only listed.
pub fn worst(indent: usize, remedy: &Remedy, page: &mut Page) {
    if let Some(line) = remedy.detail.impact_summary.first() {
        page.hanging(
            &[Style::Warning.span(format!("{:indent$}! ", ""))],
            &[Style::Plain.span(line)],
        );
    }
}

pub fn heading(lead: &str, remedy: &Remedy, page: &mut Page) {
    let when = if remedy.lasting { "Lasting: " } else { "Now: " };
    page.hanging(
        &[Style::Plain.span(lead)],
        &[
            Style::Bold.span(when),
            Style::Plain.span(format!("{} ", remedy.summary)),
            risk_label(remedy),
        ],
    );
}

fn risk_label(remedy: &Remedy) -> Span {
    risk_tag(remedy, Some(if remedy.verified { "verified" } else { "not verified" }))
}
