//! Each cause, with its evidence and its next step.

use std::collections::HashMap;

use itertools::Itertools;
use unstuck_cli::output::{Page, Style, severity_mark};
use unstuck_core::report::Report;
use unstuck_core::words;

use super::age;
use crate::report::{AppliedBy, Body, Finding};

/// Of the findings with one code, the first few show what the others are like.
const ALIKE_SHOWN: usize = 3;

pub(super) fn all(report: &Report<Body>, page: &mut Page) {
    let clock = report.body.clock();
    let mut seen = HashMap::new();
    let alike =
        report.findings.iter().into_group_map_by(|finding| (finding.code, finding.severity));
    for finding in &report.findings {
        let earlier = seen.entry((finding.code, finding.severity)).or_insert(0);
        let alike = &alike[&(finding.code, finding.severity)];
        if page.wide || *earlier < ALIKE_SHOWN || alike.len() == ALIKE_SHOWN + 1 {
            one(finding, finding.detail.since.map(|since| age(clock, Some(since))), page);
        } else if *earlier == ALIKE_SHOWN {
            let rest =
                alike[ALIKE_SHOWN..].iter().map(|finding| finding.object.path()).collect_vec();
            page.blank_line();
            let text = format!(
                "{} also holds for {}; -o wide shows each.",
                finding.code,
                words::truncated_list(&rest, rest.len(), 5)
            );
            page.hanging(&[severity_mark(finding.severity)], &[Style::Plain.span(text)]);
        }
        *earlier += 1;
    }
}

fn one(finding: &Finding, age: Option<String>, page: &mut Page) {
    page.headline(finding);
    let age = age.filter(|age| age != "0s+").map(|age| format!(", for {age}")).unwrap_or_default();
    let held = held(finding, if page.wide { usize::MAX } else { 4 })
        .map(|held| format!(", holds up {held}"))
        .unwrap_or_default();
    page.paragraph(2, Style::Dim, format!("{}{age}{held}", finding.code));
    page.evidence(finding);
    for (index, remedy) in finding.remedies.iter().enumerate() {
        page.remedy(if index == 0 { "Next" } else { "Or" }, remedy);
        // What can hurt a server is offered with its checks, and not as a bare write.
        let guarded = remedy.detail.fix_command.as_deref();
        page.commands(guarded);
        if guarded.is_none() || page.wide {
            page.commands(&remedy.commands);
        }
        if remedy.detail.applied_by == AppliedBy::Fix {
            page.paragraph(4, Style::Dim, "--fix applies it.");
        }
    }
}

/// The hosts, subscriptions and Machines that it holds up, beyond its own object.
pub fn held(finding: &Finding, few: usize) -> Option<String> {
    let kinds =
        [("BareMetalHost", ""), ("BMCEventSubscription", "subscription"), ("Machine", "Machine")];
    let lists = kinds.into_iter().filter_map(|(kind, noun)| {
        let all = finding.affects.iter().filter(|held| held.kind == kind).collect_vec();
        let first = all.iter().take(few.saturating_add(1)).map(|held| held.path()).collect_vec();
        let names = words::truncated_list(&first, all.len(), few);
        match (all.len(), noun) {
            (0, _) => None,
            (_, "") => Some(names),
            (1, _) => Some(format!("the {noun} {names}")),
            _ => Some(format!("the {noun}s {names}")),
        }
    });
    Some(lists.format(", and ").to_string()).filter(|held| !held.is_empty())
}
