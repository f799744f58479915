//! The report as text: a checklist, the hosts, and then each cause with its next step.

mod causes;
mod tables;
mod timeline;

use itertools::Itertools;
use jiff::Timestamp;
use unstuck_cli::output::{Page, Render, Style, severity_mark};
use unstuck_core::report::{Report, Severity};
use unstuck_core::snapshot::Clock;
use unstuck_core::{duration, words};

use crate::fleet::format_time;
use crate::report::{Body, Outcome};

pub use self::{causes::held, tables::state};

const CLEARED_SHOWN: usize = 3;

impl Render for Body {
    fn text(report: &Report<Self>, page: &mut Page) {
        let body = &report.body;
        let clock = report.body.clock();
        checklist(body, page);
        tables::hosts(body, clock, page);
        tables::subscriptions(body, page);
        tables::machines(body, page);
        body.hosts.iter().for_each(|host| timeline::render(host, clock, page));
        causes::all(report, page);
        cleared(body, page);
        page.unchecked(&report.unchecked);
        page.blank_line();
        summary(report, page);
        if let Some(clock) = clock.filter(|clock| !clock.exact) {
            let time = format_time(clock.now);
            page.paragraph(
                0,
                Style::Dim,
                format!("Ages count from {time}, the dump's newest event; --now sets the time."),
            );
        }
    }

    fn names(&self) -> Vec<String> {
        let hosts = self
            .hosts
            .iter()
            .filter(|host| host.blocked)
            .map(|host| format!("baremetalhost.metal3.io/{}", host.name));
        let subscriptions = self.subscriptions.iter().filter(|it| it.blocked);
        hosts
            .chain(subscriptions.map(|it| format!("bmceventsubscription.metal3.io/{}", it.name)))
            .chain(self.machines.iter().filter(|it| it.blocked).map(|it| {
                format!("{}/{}", it.resource.replacen("machines", "machine", 1), it.name)
            }))
            .collect()
    }
}

/// What fits on one screen, with what matters most at the top.
pub fn overview(report: &Report<Body>, clock: Clock, page: &mut Page) {
    summary(report, page);
    for (_, checks) in
        &report.body.checks.iter().chunk_by(|check| check.name.starts_with("Operator"))
    {
        let checks = checks
            .flat_map(|check| [mark(check.result), Style::Plain.span(format!("{}  ", check.name))]);
        page.verbatim(&checks.collect_vec());
    }
    page.blank_line();
    for finding in &report.findings {
        let age = finding
            .detail
            .since
            .map(|since| format!(" For {}.", age(Some(clock), Some(since))))
            .unwrap_or_default();
        page.hanging(
            &[severity_mark(finding.severity)],
            &[Style::Plain.span(&finding.message), Style::Dim.span(age)],
        );
    }
    for gap in report.unchecked.iter().filter(|gap| gap.what == "the cluster") {
        page.hanging(&[Style::Warning.span("? ")], &[Style::Plain.span(&gap.reason)]);
    }
    tables::hosts(&report.body, Some(clock), page);
}

fn mark(outcome: Outcome) -> unstuck_cli::output::Span {
    match outcome {
        Outcome::Ok => Style::Success.span("✓ "),
        Outcome::Starting => severity_mark(Severity::Info),
        Outcome::Doubtful => severity_mark(Severity::Warning),
        Outcome::Failed => severity_mark(Severity::Error),
        Outcome::Unknown => Style::Warning.span("? "),
    }
}

fn checklist(body: &Body, page: &mut Page) {
    let width = body.checks.iter().map(|check| check.name.len()).max().unwrap_or(0);
    for (index, check) in body.checks.iter().enumerate() {
        if index > 0 && check.name == body.checks[0].name {
            page.blank_line();
        }
        let name = Style::Plain.span(format!("{:width$}  ", check.name));
        page.hanging(&[mark(check.result), name], &[Style::Dim.span(&check.detail)]);
    }
}

fn cleared(body: &Body, page: &mut Page) {
    let cleared = body.log.iter().filter(|entry| entry.cleared).collect_vec();
    if cleared.is_empty() {
        return;
    }
    page.blank_line();
    page.paragraph(0, Style::Bold, "Earlier in the operator's log");
    let shown = if page.wide { cleared.len() } else { CLEARED_SHOWN };
    for entry in cleared.iter().take(shown) {
        let about = entry
            .object
            .as_ref()
            .map(|object| format!(" on {}", object.path()))
            .unwrap_or_default();
        let times = words::count(entry.count as usize, "time");
        let last = format_time(entry.last_seen);
        page.hanging(
            &[Style::Dim.span("  - ")],
            &[Style::Dim.span(format!("{times}{about}, last at {last}: {}", entry.text))],
        );
    }
    if cleared.len() > shown {
        page.paragraph(2, Style::Dim, format!("-o wide has {} more.", cleared.len() - shown));
    }
}

fn summary(report: &Report<Body>, page: &mut Page) {
    let hosts = &report.body.hosts;
    let subscriptions = &report.body.subscriptions;
    let share = |blocked: usize, all: usize, noun| {
        (blocked > 0).then(|| format!("{blocked} of {}", words::count(all, noun)))
    };
    let blocked = [
        hosts.iter().filter(|it| it.blocked).count(),
        subscriptions.iter().filter(|it| it.blocked).count(),
        report.body.machines.iter().filter(|it| it.blocked).count(),
    ];
    let shares = [
        share(blocked[0], hosts.len(), "host"),
        share(blocked[1], subscriptions.len(), "subscription"),
        share(blocked[2], report.body.machines.len(), "Machine"),
    ];
    let caveat = if report.unchecked.is_empty() { "" } else { ", as far as could be checked" };
    let (style, text) = match blocked.iter().sum() {
        0 if hosts.is_empty() && !report.body.machines.is_empty() => {
            (Style::Success, format!("No Machine is blocked{caveat}."))
        }
        0 if hosts.is_empty() && report.body.is_narrow => {
            (Style::Plain, format!("Nothing matches{caveat}."))
        }
        0 if hosts.is_empty() => (Style::Plain, format!("There is no host{caveat}.")),
        0 if report.findings.iter().any(|it| it.severity == Severity::Warning) => {
            (Style::Warning, format!("No host is blocked{caveat}, but see the warnings."))
        }
        0 => (Style::Success, format!("No host is blocked{caveat}.")),
        all => (
            Style::Error,
            format!(
                "{} {} blocked.",
                words::and(shares.into_iter().flatten()),
                words::pluralize(all, "is", "are")
            ),
        ),
    };
    page.paragraph(0, style, text);
}

/// A `+` marks an age that is only a lower bound.
fn age(clock: Option<Clock>, since: Option<Timestamp>) -> String {
    match clock.zip(since) {
        Some((clock, since)) => {
            format!("{}{}", duration::human(clock.since(since)), if clock.exact { "" } else { "+" })
        }
        None => "-".into(),
    }
}
