//! The answer to `--capacity`: pools, workloads and holders, on one screen unless it is wide.

use std::collections::BTreeMap;

use itertools::Itertools;
use unstuck_cli::output::{Page, Span, Style};
use unstuck_core::objects::ObjectRef;
use unstuck_core::{Name, words};

use crate::analysis::figures::{approximate, rough};
use crate::analysis::names_accelerator;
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
        || names_accelerator(name)
        || (name.contains('/') && resource.requested > 0)
        || resource.requested > resource.allocatable / 2
}

fn pools<'p>(pools: &'p [PoolEntry], page: &mut Page) {
    let has_use = pools.iter().flat_map(|pool| pool.resources.values()).any(|it| it.used.is_some());
    let is_wide = page.wide;
    let shown = |pool: &'p PoolEntry| {
        let shown = pool.resources.iter().filter(|(name, it)| is_wide || is_notable(name, it));
        shown.sorted_by_key(|(name, _)| !matches!(name.as_str(), "cpu" | "memory"))
    };
    if pools.is_empty() {
        return;
    }
    let width = pools.iter().flat_map(shown).map(|(name, _)| name.len()).fold(6, usize::max);
    page.blank_line();
    let used = if has_use { "       USED" } else { "" };
    page.verbatim(&[Style::Bold.span(format!("POOL{:width$}REQUESTED        OF{used}", ""))]);
    for pool in pools {
        let stranded = pool.resources.iter().filter(|(name, it)| {
            *name != "pods"
                && it.stranded > 0
                && (page.wide || (is_notable(name, it) && it.stranded >= it.allocatable / 20))
        });
        let amounts = stranded.filter_map(|(name, it)| {
            Some((it.stranded_by.as_ref()?, format!("{} {name}", approximate(name, it.stranded))))
        });
        let stranded = amounts.into_group_map().into_iter().sorted().map(|(other, amounts)| {
            let lack =
                if other == "pods" { "no pod slot".into() } else { format!("too little {other}") };
            let is = words::pluralize(amounts.len(), "is", "are");
            format!("{} {is} stranded on nodes with {lack} left", words::and(amounts))
        });
        let away = pool.unavailable_nodes;
        let away = (away > 0).then(|| {
            format!(
                "{} {} cordoned or not ready",
                words::count(away, "node"),
                words::pluralize(away, "is", "are")
            )
        });
        let size = [words::count(pool.nodes, "node")].into_iter();
        let notes =
            size.chain(away).chain(pool.growth.iter().map(growth)).chain(stranded).join("; ");
        page.hanging(
            &[],
            &[Style::Bold.span(format!("{}: ", pool.name)), Style::Plain.span(notes)],
        );
        for (name, it) in shown(pool) {
            let all = approximate(name, it.allocatable);
            let mut spans = vec![
                Style::Plain.span(format!("  {name:width$}  ")),
                bar(it.requested, it.allocatable),
            ];
            match it.used {
                Some(used) => spans
                    .extend([Style::Plain.span(format!("  {all:8} ")), bar(used, it.allocatable)]),
                None => spans.push(Style::Plain.span(format!("  {all}"))),
            }
            page.verbatim(&spans);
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
    let title = match spans_namespaces {
        true => "WORKLOAD".into(),
        false => format!("WORKLOAD IN {}", workloads[0].object.namespace),
    };
    // The name comes last, where a long one pushes nothing out of line.
    let mut rows = vec![header(&["HEADROOM", "LIMITED BY", "REPLICAS", &title])];
    rows.extend(workloads.iter().map(|it| {
        let is_tight = it.headroom.is_none_or(|headroom| headroom == 0);
        let replicas = match it.without_node {
            0 => it.replicas.to_string(),
            count => format!("{}/{}", it.replicas - count, it.replicas),
        };
        let mut name = short_name(&it.object);
        if spans_namespaces {
            name += &format!(" in {}", it.object.namespace);
        }
        if !it.warnings.is_empty() {
            name += &format!(": no room for {}", it.warnings.join(" or "));
        }
        let style = |is_warning| if is_warning { Style::Warning } else { Style::Plain };
        vec![
            style(is_tight).span(figure(it)),
            Style::Plain.span(it.limited_by.as_str()),
            style(it.without_node > 0).span(replicas),
            style(!it.warnings.is_empty()).span(name),
        ]
    }));
    page.blank_line();
    page.wrapped_table(&rows);
    let is_wide = page.wide;
    for it in workloads {
        let why = it
            .limits
            .last()
            .filter(|_| it.headroom.is_none())
            .map(|last| format!("It cannot be checked: {}.", last.detail));
        for note in why.iter().chain(if is_wide { &it.notes } else { it.caveat.as_slice() }) {
            page.paragraph(2, Style::Plain, format!("{}: {note}", it.object.path()));
        }
    }
}

fn story(workload: &WorkloadEntry, page: &mut Page) {
    let WorkloadEntry { object, replicas, limits, requests, used, .. } = workload;
    page.blank_line();
    let stuck = match workload.without_node {
        0 => String::new(),
        count => format!(", {count} of them without a node"),
    };
    let room = match workload.headroom {
        None => "its headroom cannot be checked".into(),
        Some(headroom) if workload.is_lower_bound => format!("room for at least {headroom} more"),
        Some(0) => "no room for another".into(),
        Some(headroom) => format!("room for {headroom} more"),
    };
    page.paragraph(
        0,
        Style::Bold,
        format!("{object} has {}{stuck}, and {room}.", words::count(*replicas, "replica")),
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
    let maximum = workload.max_replicas.filter(|most| workload.most() >= Some(*most));
    let surge = Some(workload.surge.min(*replicas)).filter(|surge| {
        *surge > 0 && fits(*surge) && workload.warnings.iter().all(|it| !it.starts_with("surge"))
    });
    let fitting = [
        maximum.map(|most| format!("its autoscaler's maximum of {most}")),
        surge.map(|surge| format!("a rollout's surge of {surge}")),
    ];
    if workload.caveat.is_none() && fitting.iter().any(Option::is_some) {
        page.paragraph(
            2,
            Style::Plain,
            format!("There is room for {}.", fitting.into_iter().flatten().join(", or for ")),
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
        let cells = [
            format!("{} in {}", short_name(object), object.namespace),
            pods.to_string(),
            approximate(resource, *requested),
            used,
        ];
        cells.map(|text| Style::Plain.span(text)).into()
    }));
    page.blank_line();
    page.wrapped_table(&rows);
}
