//! The ways out of one finding.

use itertools::Itertools;
use unstuck_common::{
    output::{Page, Tone},
    report::Remedy,
};

/// Remedies laid out with their notes and commands. The others get one line.
const IN_FULL: usize = 2;

/// `remedies` has the best first.
pub fn section(remedies: &[&Remedy], page: &mut Page) {
    // The best for now and the best that lasts, if there are both.
    let best =
        [false, true].map(|lasting| remedies.iter().position(|remedy| remedy.lasting == lasting));
    let by_rank = best
        .into_iter()
        .flatten()
        .filter(|index| remedies[*index].verified || !remedies[0].verified)
        .chain(0..remedies.len())
        .unique();
    let mut ranked = by_rank.map(|index| remedies[index]);
    for remedy in ranked.by_ref().take(if page.wide { usize::MAX } else { IN_FULL }) {
        page.gap();
        heading("  ", remedy, page);
        body(remedy, page);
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

pub fn body(remedy: &Remedy, page: &mut Page) {
    for note in &remedy.notes {
        page.hang(&[Tone::Plain.of("    - ")], &[Tone::Plain.of(note)]);
    }
    for command in &remedy.commands {
        page.verbatim(&[Tone::Plain.of("    "), Tone::Good.of(command)]);
    }
}

fn standing(remedy: &Remedy) -> unstuck_common::output::Span {
    match remedy.verified {
        true => Tone::Good.of(format!("[verified, {}]", remedy.risk)),
        false => Tone::Doubtful.of(format!("[not verified, {}]", remedy.risk)),
    }
}
