//! The tables of hosts, subscriptions and Machines.

use itertools::Itertools;
use unstuck_cli::output::{Page, Span, Style};
use unstuck_core::snapshot::Clock;
use unstuck_core::{Name, words};

use super::{age, timeline};
use crate::report::{Body, Code, HostRow};

/// With more rows than this, those with no cause are only counted.
const MAX_ROWS: usize = 30;

pub fn state(host: &HostRow) -> String {
    let state = if host.state.is_empty() { "(no status)" } else { &host.state };
    match host.operational_status.as_str() {
        _ if host.deleting && state != "deleting" => format!("{state} (deleting)"),
        aside @ ("detached" | "delayed" | "servicing") => format!("{state} ({aside})"),
        _ => state.into(),
    }
}

pub(super) fn hosts(body: &Body, clock: Option<Clock>, page: &mut Page) {
    let wide = page.wide;
    let has_consumers = body.hosts.iter().any(|host| host.consumer.is_some());
    let last = [has_consumers.then_some("CONSUMER"), wide.then_some("NEXT TRY")];
    let heads = ["HOST", "STATE", "FOR", "CAUSE"].into_iter().chain(last.into_iter().flatten());
    let hosts = body.hosts.iter().sorted_by_key(|host| (!host.blocked, host.causes.is_empty()));
    let (shown, rest) = few(hosts.collect_vec(), |host| !host.causes.is_empty(), wide);
    let rows = shown.iter().flat_map(|host| {
        let mut cells = vec![
            Style::Plain.span(format!("{}/{}", host.namespace, host.name)),
            Style::Plain.span(state(host)),
            Style::Plain.span(age(clock, host.since)),
        ];
        let retry = if wide {
            host.next_retry.as_ref().map(|retry| Style::Plain.span(timeline::retry(retry, clock)))
        } else {
            None
        };
        let consumer = has_consumers.then(|| or_dash(host.consumer.as_ref().map(|it| &it.name)));
        cells.extend(causes(&host.causes, host.blocked).take(1).chain(consumer).chain(retry));
        further(cells, &host.causes, host.blocked)
    });
    table(heads, rows, page);
    let states = rest
        .iter()
        .counts_by(|host| state(host))
        .into_iter()
        .sorted_by_key(|(state, count)| (usize::MAX - count, state.clone()));
    if !rest.is_empty() {
        let states = states.map(|(state, count)| format!("{count} {state}")).join(", ");
        page.paragraph(
            0,
            Style::Dim,
            format!("-o wide lists {}: {states}.", words::count(rest.len(), "more host")),
        );
    }
}

pub(super) fn subscriptions(body: &Body, page: &mut Page) {
    let all = body.subscriptions.iter().sorted_by_key(|it| (!it.blocked, it.causes.is_empty()));
    let (shown, rest) = few(all.collect_vec(), |it| !it.causes.is_empty(), page.wide);
    let rows = shown.iter().flat_map(|it| {
        let mut cells = vec![
            Style::Plain.span(format!("{}/{}", it.namespace, it.name)),
            Style::Plain.span(&*it.host),
            Style::Plain.span(it.state),
        ];
        cells.extend(causes(&it.causes, it.blocked).take(1));
        further(cells, &it.causes, it.blocked)
    });
    table(["SUBSCRIPTION", "HOST", "STATE", "CAUSE"], rows, page);
    if !rest.is_empty() {
        page.paragraph(
            0,
            Style::Dim,
            format!("-o wide lists {}.", words::count(rest.len(), "more subscription")),
        );
    }
}

/// Those that were named, and those that have a cause.
pub(super) fn machines(body: &Body, page: &mut Page) {
    let all = body.machines.iter().filter(|it| it.is_named || !it.causes.is_empty() || page.wide);
    let all = all.sorted_by_key(|it| (!it.blocked, it.causes.is_empty())).collect_vec();
    if all.is_empty() {
        return;
    }
    let (shown, rest) = few(all, |it| !it.causes.is_empty(), page.wide);
    let rows = shown.iter().flat_map(|it| {
        let mut cells = vec![
            Style::Plain.span(format!("{}/{}", it.namespace, it.name)),
            or_dash(Some(&it.phase).filter(|it| !it.is_empty())),
            or_dash(it.host.as_ref()),
        ];
        cells.extend(causes(&it.causes, it.blocked).take(1));
        further(cells, &it.causes, it.blocked)
    });
    let mut rows = with_heads(["MACHINE", "PHASE", "HOST", "CAUSE"], rows);
    // Machines have long names, and the cause matters most.
    for _ in 0..2 {
        if !page.fits(&rows) {
            rows.iter_mut().for_each(|row| drop(row.remove(1)));
        }
    }
    page.table(0, &rows);
    if !rest.is_empty() {
        page.paragraph(
            0,
            Style::Dim,
            format!("-o wide lists {}.", words::count(rest.len(), "more Machine")),
        );
    }
}

fn or_dash(name: Option<&Name>) -> Span {
    name.map_or(Style::Dim.span("-"), |name| Style::Plain.span(name.as_str()))
}

/// The rows to show, and the rest. Those with a cause come first.
fn few<T>(mut rows: Vec<T>, has_cause: impl Fn(&T) -> bool, wide: bool) -> (Vec<T>, Vec<T>) {
    let shown = match wide || rows.len() <= MAX_ROWS {
        true => rows.len(),
        false => rows.iter().take(MAX_ROWS).take_while(|row| has_cause(row)).count(),
    };
    let rest = rows.split_off(shown);
    (rows, rest)
}

fn causes<'a>(codes: &'a [Code], is_blocked: bool) -> impl Iterator<Item = Span> + 'a {
    let style = if is_blocked { Style::Error } else { Style::Plain };
    codes.iter().map(move |code| style.span(code.as_str())).pad_using(1, |_| Style::Dim.span("-"))
}

/// A row, and under it one for each later cause.
fn further(first: Vec<Span>, codes: &[Code], is_blocked: bool) -> Vec<Vec<Span>> {
    let later = causes(codes, is_blocked)
        .skip(1)
        .map(|cause| std::iter::repeat_n(Style::Plain.span(""), 3).chain([cause]).collect());
    [first].into_iter().chain(later).collect()
}

fn with_heads<'a>(
    heads: impl IntoIterator<Item = &'a str>,
    rows: impl Iterator<Item = Vec<Span>>,
) -> Vec<Vec<Span>> {
    let heads = heads.into_iter().map(|head| Style::Bold.span(head)).collect();
    [heads].into_iter().chain(rows).collect()
}

fn table<'a>(
    heads: impl IntoIterator<Item = &'a str>,
    rows: impl Iterator<Item = Vec<Span>>,
    page: &mut Page,
) {
    let rows = with_heads(heads, rows);
    if rows.len() > 1 {
        page.table(0, &rows);
    }
    if rows.len() == 1 {
        page.blank_line();
    }
}
