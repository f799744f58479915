//! The answer to `--capacity`: pools, workloads and holders, on one screen unless it is wide.

use std::collections::BTreeMap;

use itertools::Itertools;
use unstuck_cli::output::{Page, Span, Style};
use unstuck_core::objects::ObjectRef;
use unstuck_core::{Name, words};

use crate::analysis::figures::{approximate, rough};
use crate::kinds::Controller;
use crate::report::{
    Capacity, GrowthEntry, HolderEntry, PoolEntry, PoolResource, Report, WorkloadEntry,
};

/// How many of each are shown without `-o wide`.
const POOLS: usize = 3;
const WORKLOADS: usize = 6;
const HOLDERS: usize = 3;
const WARNINGS: usize = 2;
const BAR: i128 = 10;

pub fn text(capacity: &Capacity, report: &Report, page: &mut Page) {
    let Capacity {
        pools: all_pools,
        workloads: all_workloads,
        holders: all_holders,
        holders_on,
        premises,
    } = capacity;
    let shown = |few: usize, page: &Page| if page.wide { usize::MAX } else { few };
    premises.iter().for_each(|premise| page.paragraph(0, Style::Plain, premise));
    let is_named = report.body.has_targets;
    let mut hidden = Vec::new();
    let mut hide = |all: usize, few: usize, noun: &str| {
        hidden.extend((all > few).then(|| words::count(all - few, &format!("more {noun}"))));
    };
    if is_named {
        all_workloads.iter().for_each(|workload| story(workload, page));
    }
    if !is_named || page.wide {
        pools(&all_pools[..all_pools.len().min(shown(POOLS, page))], page);
        hide(all_pools.len(), shown(POOLS, page), "pool");
    }
    if !is_named {
        workloads(all_workloads, shown(WORKLOADS, page), page);
        hide(all_workloads.len(), shown(WORKLOADS, page), "workload");
    }
    if all_workloads.is_empty() && !report.body.all_clear.is_empty() {
        page.blank_line();
        page.paragraph(0, Style::Plain, &report.body.all_clear);
    }
    holders(&all_holders[..all_holders.len().min(shown(HOLDERS, page))], page);
    holders_on
        .iter()
        .filter(|_| !all_holders.is_empty())
        .for_each(|nodes| page.paragraph(2, Style::Dim, format!("That is on {nodes}.")));
    let warnings = if is_named { usize::MAX } else { shown(WARNINGS, page) };
    for finding in report.findings.iter().take(warnings) {
        page.headline(finding);
        finding.detail.facts.iter().for_each(|fact| page.paragraph(2, Style::Plain, fact));
    }
    hide(report.findings.len(), warnings, "warning");
    if !hidden.is_empty() {
        page.blank_line();
        page.paragraph(
            0,
            Style::Dim,
            format!("-o wide has {}. Name a workload for its whole story.", words::and(hidden)),
        );
    }
}

fn header(names: &[&str]) -> Vec<Span> {
    names.iter().map(|name| Style::Bold.span(*name)).collect()
}

/// A bar and a percentage, which says the same without colour.
fn bar(amount: i64, all: i64) -> Span {
    let percent = i128::from(amount) * 100 / i128::from(all.max(1));
    let filled = ((percent * BAR + 50) / 100).clamp(0, BAR) as usize;
    let style = match percent {
        90.. => Style::Error,
        75.. => Style::Warning,
        _ => Style::Success,
    };
    style.span(format!("{}{} {percent:>3}%", "█".repeat(filled), "░".repeat(BAR as usize - filled)))
}

/// CPU and memory always, and any other resource if it is a device or more than half requested.
fn is_notable(name: &str, resource: &PoolResource) -> bool {
    matches!(name, "cpu" | "memory")
        || name.contains('/')
        || resource.requested > resource.allocatable / 2
}

fn pools(pools: &[PoolEntry], page: &mut Page) {
    let has_use = pools.iter().flat_map(|pool| pool.resources.values()).any(|it| it.used.is_some());
    let mut rows = vec![header(&[
        "POOL",
        "NODES",
        "RESOURCE",
        "REQUESTED",
        "OF",
        if has_use { "USED" } else { "" },
    ])];
    for pool in pools {
        let mut lead = [pool.name.to_string(), pool.nodes.to_string()];
        let shown = pool.resources.iter().filter(|(name, it)| page.wide || is_notable(name, it));
        for (name, it) in
            shown.sorted_by_key(|(name, _)| !matches!(name.as_str(), "cpu" | "memory"))
        {
            let [pool, nodes] = std::mem::take(&mut lead).map(|text| Style::Plain.span(text));
            let used = it.used.map_or(Style::Plain.span(""), |used| bar(used, it.allocatable));
            let all = Style::Plain.span(approximate(name, it.allocatable));
            rows.push(vec![
                pool,
                nodes,
                Style::Plain.span(name.as_str()),
                bar(it.requested, it.allocatable),
                all,
                used,
            ]);
        }
        if pool.resources.is_empty() {
            rows.push(lead.map(|text| Style::Plain.span(text)).into());
        }
    }
    if pools.is_empty() {
        return;
    }
    page.table(0, &rows);
    for pool in pools {
        let stranded = pool.resources.iter().filter(|(name, it)| {
            *name != "pods"
                && it.stranded > 0
                && (page.wide || (is_notable(name, it) && it.stranded >= it.allocatable / 20))
        });
        let stranded = stranded.filter_map(|(name, it)| {
            let lack = it.stranded_by.as_ref().map(|other| {
                if other == "pods" { "no pod slot".into() } else { format!("too little {other}") }
            })?;
            Some(format!(
                "{} {name} is stranded on nodes with {lack} left",
                approximate(name, it.stranded)
            ))
        });
        let away = pool.unavailable_nodes;
        let away = (away > 0).then(|| {
            format!(
                "{} {} cordoned or not ready",
                words::count(away, "node"),
                words::pluralize(away, "is", "are")
            )
        });
        let notes =
            away.into_iter().chain(stranded).chain(pool.growth.iter().map(growth)).join("; ");
        if !notes.is_empty() {
            page.hanging(
                &[Style::Plain.span("  ")],
                &[Style::Bold.span(format!("{}: ", pool.name)), Style::Plain.span(notes + ".")],
            );
        }
    }
}

fn growth(GrowthEntry { pool, limits }: &GrowthEntry) -> String {
    let amount = |resource: &Name, amount: i64| match resource.as_str() {
        "nodes" => words::count(amount.max(0) as usize, "node"),
        _ => format!("{} {resource}", approximate(resource, amount)),
    };
    match limits.iter().find(|(_, it)| it.used >= it.limit) {
        _ if limits.is_empty() => format!("{pool} has no limit"),
        Some((resource, it)) => format!("{pool} is at its limit of {}", amount(resource, it.limit)),
        None => {
            let left = limits.iter().map(|(resource, it)| amount(resource, it.limit - it.used));
            format!("{pool} can grow by {}", words::and(left))
        }
    }
}

/// As `kubectl` takes it.
fn short_name(object: &ObjectRef) -> String {
    let kind = Controller::named(&object.kind).and_then(|it| it.short_name);
    format!("{}/{}", kind.map_or_else(|| object.kind.to_lowercase(), String::from), object.name)
}

fn figure(workload: &WorkloadEntry) -> String {
    let bound = if workload.is_lower_bound { " or more" } else { "" };
    workload.headroom.map_or("?".into(), |headroom| format!("{headroom}{bound}"))
}

fn workloads(all: &[WorkloadEntry], shown: usize, page: &mut Page) {
    let workloads = &all[..all.len().min(shown)];
    if workloads.is_empty() {
        return;
    }
    let spans_namespaces = !all.iter().map(|it| &it.object.namespace).all_equal();
    let has_warnings = workloads.iter().any(|it| !it.warnings.is_empty());
    let mut rows = vec![header(&[
        "NAMESPACE",
        "WORKLOAD",
        "REPLICAS",
        "HEADROOM",
        "LIMITED BY",
        if has_warnings { "NO ROOM FOR" } else { "" },
    ])];
    rows.extend(workloads.iter().map(|it| {
        let style = if it.headroom.is_none_or(|headroom| headroom == 0) {
            Style::Warning
        } else {
            Style::Plain
        };
        let plain = |text: &str| Style::Plain.span(text);
        vec![
            plain(&it.object.namespace),
            plain(&short_name(&it.object)),
            plain(&it.replicas.to_string()),
            style.span(figure(it)),
            plain(&it.limited_by),
            Style::Warning.span(it.warnings.join(", ")),
        ]
    }));
    if !spans_namespaces {
        rows[0][1] = Style::Bold.span(format!("WORKLOAD IN {}", workloads[0].object.namespace));
        rows.iter_mut().for_each(|row| drop(row.remove(0)));
    }
    page.blank_line();
    page.wrapped_table(&rows);
    let is_wide = page.wide;
    for it in workloads.iter().filter(|it| it.headroom.is_none() || is_wide) {
        let why = it
            .limits
            .last()
            .filter(|_| it.headroom.is_none())
            .map(|last| format!("It cannot be checked: {}.", last.detail));
        for note in why.iter().chain(&it.notes) {
            page.paragraph(2, Style::Plain, format!("{}: {note}", it.object.path()));
        }
    }
}

fn story(workload: &WorkloadEntry, page: &mut Page) {
    let WorkloadEntry { object, replicas, limits, requests, used, .. } = workload;
    page.blank_line();
    let room = match workload.headroom {
        None => "its headroom cannot be checked".into(),
        Some(headroom) if workload.is_lower_bound => format!("room for at least {headroom} more"),
        Some(0) => "no room for another".into(),
        Some(headroom) => format!("room for {headroom} more"),
    };
    page.paragraph(
        0,
        Style::Bold,
        format!("{object} has {}, and {room}.", words::count(*replicas, "replica")),
    );
    let amounts = |all: &BTreeMap<Name, i64>| {
        words::and(all.iter().map(|(name, amount)| format!("{} {name}", rough(name, *amount))))
    };
    if workload.headroom.is_some() {
        let asks = if requests.is_empty() { "nothing".into() } else { amounts(requests) };
        let uses = if used.is_empty() {
            String::new()
        } else {
            format!(" The busiest use {}.", amounts(used))
        };
        page.paragraph(2, Style::Plain, format!("Each requests {asks}.{uses}"));
    }
    page.blank_line();
    let width = limits.iter().map(|it| it.replicas.to_string().len()).max().unwrap_or(0);
    for (index, limit) in limits.iter().enumerate() {
        let mark = if index + 1 == limits.len() { ">" } else { " " };
        let lead = if workload.headroom.is_some() {
            format!("  {mark} {:>width$}  ", limit.replicas)
        } else {
            "  ? ".into()
        };
        page.hanging(&[Style::Bold.span(lead)], &[Style::Plain.span(&limit.detail)]);
    }
    page.blank_line();
    let fits = |wanted: usize| workload.headroom.is_some_and(|headroom| wanted <= headroom);
    let maximum = workload.max_replicas.filter(|most| fits(most.saturating_sub(*replicas)));
    let surge = Some(workload.surge.min(*replicas)).filter(|surge| {
        *surge > 0 && fits(*surge) && workload.warnings.iter().all(|it| !it.starts_with("surge"))
    });
    let fitting = [
        maximum.map(|most| format!("its autoscaler's maximum of {most}")),
        surge.map(|surge| format!("a rollout's surge of {surge}")),
    ];
    if fitting.iter().any(Option::is_some) {
        page.paragraph(
            2,
            Style::Plain,
            format!("There is room for {}.", words::and(fitting.into_iter().flatten())),
        );
    }
    workload.notes.iter().for_each(|note| page.paragraph(2, Style::Plain, note));
}

fn holders(holders: &[HolderEntry], page: &mut Page) {
    let Some(resource) = holders.first().map(|it| &it.resource) else { return };
    let has_use = holders.iter().any(|it| it.used.is_some());
    let mut rows = vec![header(&[
        &format!("HOLDS THE MOST {resource}"),
        "PODS",
        "REQUESTED",
        if has_use { "USED" } else { "" },
    ])];
    rows.extend(holders.iter().map(|HolderEntry { object, pods, requested, used, .. }| {
        let used = used.map_or(String::new(), |used| approximate(resource, used));
        let cells = [object.to_string(), pods.to_string(), approximate(resource, *requested), used];
        cells.map(|text| Style::Plain.span(text)).into()
    }));
    page.blank_line();
    page.wrapped_table(&rows);
}
