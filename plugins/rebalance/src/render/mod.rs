//! The report as text: bars for each workload, then the rebalancers, then the findings.

mod explanation;

use std::collections::HashMap;

use itertools::Itertools;
use unstuck_cli::output::{Page, Render, Span, Style};
use unstuck_core::report::Report;
use unstuck_core::words;

use crate::analysis::lifetime;
use crate::kinds::Placement;
use crate::report::{Body, RebalancerEntry, Stage, State, Workload};

/// Workloads after this many get one line each.
const IN_FULL: usize = 8;
/// Workloads and findings after this many are only counted.
const LISTED: usize = 40;
const ALTERNATIVES: usize = 3;
const BAR: u64 = 12;

impl Render for Body {
    fn text(report: &Report<Self>, page: &mut Page) {
        let body = &report.body;
        rebalancers(&body.rebalancers, page);
        let (in_full, listed) =
            if page.wide { (usize::MAX, usize::MAX) } else { (IN_FULL, LISTED) };
        let explanations: HashMap<_, _> = body
            .workloads
            .iter()
            .filter_map(|it| Some((it.object(), it.explanation.as_ref()?)))
            .collect();
        match body.workloads.len() <= in_full {
            _ if !explanations.is_empty() => {}
            true => body
                .workloads
                .iter()
                .filter(|workload| workload.result != Stage::NotFound)
                .for_each(|workload| bars(workload, page)),
            false => list(&body.workloads[..body.workloads.len().min(listed)], page),
        }
        for (index, finding) in report.findings.iter().take(listed).enumerate() {
            match explanations.get(&finding.object) {
                Some(it) if index < in_full => explanation::text(finding, it, page),
                Some(_) => page.headline(finding),
                None => page.finding(finding),
            }
        }
        if body.workloads.len() > in_full || report.findings.len() > listed {
            page.blank_line();
            page.paragraph(
                0,
                Style::Dim,
                format!(
                    "-o wide shows all {} and {} in full.",
                    words::count(body.workloads.len(), "workload"),
                    words::count(report.findings.len(), "finding")
                ),
            );
        }
        page.unchecked(&report.unchecked);
        // The other writes show in the workloads and rebalancers above.
        if report.writes.iter().any(|write| write.undo.is_some()) {
            page.writes(&report.writes);
        }
        if !body.closing.is_empty() {
            page.blank_line();
            page.paragraph(0, Style::Plain, &body.closing);
        }
    }

    fn names(&self) -> Vec<String> {
        let rebalancers = self
            .rebalancers
            .iter()
            .map(|status| format!("workloadrebalancer.apps.karmada.io/{}", status.name))
            .collect_vec();
        if rebalancers.is_empty() {
            self.workloads
                .iter()
                .map(|workload| format!("{}/{}", workload.kind.to_lowercase(), workload.name))
                .collect()
        } else {
            rebalancers
        }
    }
}

fn rebalancers(entries: &[RebalancerEntry], page: &mut Page) {
    let rows = entries.iter().map(|status| {
        let style = if matches!(status.state, State::Finished | State::Deleted) {
            Style::Plain
        } else {
            Style::Warning
        };
        let ttl = match status.seconds_left {
            Some(left) if status.state != State::Deleted => lifetime::in_words(left),
            _ => "-".into(),
        };
        let finished = status.finish_time.map_or("-".into(), |at| at.to_string());
        vec![
            Style::Plain.span(status.name.as_str()),
            style.span(format!("{:?}", status.state).to_lowercase()),
            Style::Plain.span(finished),
            style.span(ttl),
        ]
    });
    if !entries.is_empty() {
        let head =
            ["REBALANCER", "STATE", "FINISHED", "TTL"].map(|title| Style::Bold.span(title)).into();
        page.table(0, &[head].into_iter().chain(rows).collect_vec());
    }
}

/// What would happen, or what did.
fn summary(workload: &Workload) -> String {
    if workload.is_stranded {
        return "stranded".into();
    }
    let is_whole = workload.before.iter().flatten().all(|(_, count)| *count == 0);
    let effect = match (workload.moves, workload.lowest_availability) {
        _ if workload.after.is_some()
            && workload.after == workload.before
            && workload.result >= Stage::Rescheduled =>
        {
            "nothing moved".into()
        }
        _ if !matches!(workload.result, Stage::Planned | Stage::Refused) => String::new(),
        (_, Some(percent)) if !workload.alternatives.is_empty() => {
            format!(
                "{} possible placements, lowest availability {percent}%",
                workload.alternatives.len()
            )
        }
        _ if workload.before.as_ref().is_some_and(Placement::is_empty)
            && workload.predicted.as_ref().is_some_and(|it| !it.is_empty()) =>
        {
            "it would be placed".into()
        }
        _ if workload.predicted.as_ref().is_some_and(Placement::is_empty) => {
            "it would be on no cluster".into()
        }
        (Some(0), _) => if workload.predicted == workload.before {
            "nothing would move"
        } else {
            "it only gains"
        }
        .into(),
        (Some(moves), Some(percent)) if is_whole => format!(
            "it leaves {}, lowest availability {percent}%",
            words::count(moves as usize, "cluster")
        ),
        (Some(moves), Some(percent)) => format!(
            "{} {}, lowest availability {percent}%",
            words::count(moves as usize, "replica"),
            words::pluralize(moves as usize, "moves", "move")
        ),
        _ => "no prediction".to_owned(),
    };
    [(workload.result != Stage::Planned).then(|| workload.result.word()), Some(effect)]
        .into_iter()
        .flatten()
        .filter(|part| !part.is_empty())
        .join("; ")
}

fn bars(workload: &Workload, page: &mut Page) {
    page.blank_line();
    page.hanging(
        &[],
        &[
            Style::Bold.span(workload.object().to_string()),
            Style::Plain.span(format!(": {}", summary(workload))),
        ],
    );
    let is_planned = workload.after.is_none();
    let is_over = workload.result == Stage::Failed || workload.result >= Stage::Rescheduled;
    let columns = [
        (if is_planned { "now" } else { "before" }, &workload.before),
        ("predicted", &workload.predicted),
        (if is_over && workload.before.is_some() { "after" } else { "now" }, &workload.after),
    ];
    let columns = columns
        .iter()
        .filter_map(|(title, placement)| Some((*title, placement.as_ref()?)))
        .collect_vec();
    let most =
        columns.iter().flat_map(|(_, placement)| placement.values()).max().copied().unwrap_or(0);
    let clusters = columns.iter().flat_map(|(_, placement)| placement.keys()).sorted().dedup();
    let rows = clusters.map(|cluster| {
        [Style::Plain.span(cluster.as_str())]
            .into_iter()
            .chain(columns.iter().map(|(_, placement)| bar(placement.get(cluster).copied(), most)))
            .collect_vec()
    });
    let head = ["cluster"]
        .into_iter()
        .chain(columns.iter().map(|(title, _)| *title))
        .map(|title| Style::Dim.span(title.to_uppercase()))
        .collect_vec();
    let rows = [head].into_iter().chain(rows).collect_vec();
    if rows.len() > 1 {
        page.table(2, &rows);
        page.blank_line();
    }
    if is_planned {
        let others = workload
            .alternatives
            .iter()
            .filter(|other| Some(*other) != workload.predicted.as_ref())
            .map(in_words)
            .collect_vec();
        let shown = if page.wide { others.len() } else { others.len().min(ALTERNATIVES) };
        others[..shown]
            .iter()
            .for_each(|other| page.paragraph(2, Style::Plain, format!("Or {other}.")));
        if shown < others.len() {
            page.paragraph(2, Style::Dim, format!("Or one of {} more.", others.len() - shown));
        }
        workload.notes.iter().for_each(|note| page.paragraph(2, Style::Plain, note));
    }
}

fn bar(count: Option<u32>, most: u32) -> Span {
    match count {
        None => Style::Dim.span("-"),
        Some(0) => Style::Plain.span("present"),
        Some(count) => {
            let length = if u64::from(most) <= BAR {
                count.into()
            } else {
                (u64::from(count) * BAR).div_ceil(most.into())
            };
            Style::Plain.span(format!(
                "{count:>digits$} {}",
                "█".repeat(length as usize),
                digits = most.to_string().len()
            ))
        }
    }
}

fn in_words(placement: &Placement) -> String {
    let each = placement.iter().map(|(cluster, count)| {
        if *count == 0 { format!("on {cluster}") } else { format!("{count} on {cluster}") }
    });
    if placement.is_empty() { "on no cluster".into() } else { words::and(each) }
}

fn list(workloads: &[Workload], page: &mut Page) {
    page.blank_line();
    for workload in workloads {
        page.hanging(
            &[Style::Plain.span("- ")],
            &[
                Style::Bold.span(workload.object().to_string()),
                Style::Plain.span(format!(": {}", summary(workload))),
            ],
        );
    }
}
