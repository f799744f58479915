//! A build's steps by its clusters. Clusters that are alike share a column.

use std::time::Duration;

use itertools::Itertools;
use unstuck_cli::output::{Page, Span, Style};
use unstuck_core::{Name, duration};

use crate::report::{Action, Instance, Observed, Planned, Route, State};

pub trait Cell {
    fn step(&self) -> &Name;
    fn word(&self) -> (Style, String);
    /// Clusters that differ only in this are alike, and show the longest.
    fn seconds(&self) -> Option<u64> {
        None
    }
}

impl Cell for Planned {
    fn step(&self) -> &Name {
        &self.name
    }

    fn word(&self) -> (Style, String) {
        let (style, word) = match self.action {
            Action::Create => (Style::Success, "+ create"),
            Action::Replace => (Style::Warning, "~ replace"),
            Action::Delete => (Style::Error, "- delete"),
            Action::Stop => (Style::Error, "! stop"),
            Action::Keep => (Style::Plain, "= keep"),
            Action::Skip => (Style::Dim, "  skip"),
        };
        (style, word.into())
    }
}

impl Cell for Observed {
    fn step(&self) -> &Name {
        &self.name
    }

    fn word(&self) -> (Style, String) {
        let style = match self.state {
            State::Succeeded => Style::Success,
            State::Failed | State::Stray | State::Blocked => Style::Error,
            State::Stopped | State::Removed | State::Unknown => Style::Warning,
            State::Running | State::Waiting => Style::Plain,
            State::Skipped => Style::Dim,
        };
        (style, self.state.word())
    }

    fn seconds(&self) -> Option<u64> {
        self.seconds
    }
}

/// Clusters that are alike. There is at least one.
type Column<'a, S> = Vec<&'a Instance<S>>;

fn columns<'a, S: Cell>(instances: &[&'a Instance<S>]) -> Vec<Column<'a, S>> {
    let key = |instance: &'a Instance<S>| {
        let cells = instance.steps.iter().map(|cell| (cell.step(), cell.word().1)).collect_vec();
        (instance.route, instance.revision, cells)
    };
    let mut groups = instances.iter().copied().into_group_map_by(|instance| key(instance));
    instances.iter().filter_map(|instance| groups.remove(&key(instance))).collect()
}

fn runner(route: Route) -> &'static str {
    match route {
        Route::Direct => "kubectl buildmgr",
        Route::Operator => "the operator",
        Route::Kubefed => "KubeFed and the operator",
    }
}

pub fn grid<S: Cell>(build: &str, instances: &[&Instance<S>], page: &mut Page) {
    let common = instances.iter().map(|instance| instance.route).all_equal_value().ok();
    let run_by = common.map_or(String::new(), |route| format!(", run by {}", runner(route)));
    page.blank_line();
    page.hanging(&[], &[Style::Bold.span(format!("Build {build}")), Style::Plain.span(run_by)]);

    let columns = columns(instances);
    let line = |title: &str, style: Style, text: &dyn Fn(&Column<S>) -> String| {
        let cells = columns.iter().map(|column| style.span(text(column)));
        [Style::Dim.span(title)].into_iter().chain(cells).collect_vec()
    };
    let mut rows = vec![line("cluster", Style::Bold, &|column| match column.len() {
        1 => column[0].cluster.to_string(),
        2 => format!("{}, {} (2)", column[0].cluster, column[1].cluster),
        count => format!("{count} like {}", column[0].cluster),
    })];
    let firsts = || columns.iter().map(|column| column[0]);
    if firsts().any(|it| !it.context.is_empty() && it.context != it.cluster) {
        rows.push(line("context", Style::Dim, &|column| listed(column, |it| &it.context)));
    }
    if firsts().any(|it| it.instance.as_ref().is_some_and(|name| *name != it.cluster)) {
        rows.push(line("instance", Style::Dim, &|column| {
            listed(column, |it| it.instance.as_deref().unwrap_or("unknown"))
        }));
    }
    if common.is_none() {
        rows.push(line("run by", Style::Dim, &|column| runner(column[0].route).into()));
    }
    if firsts().any(|it| it.revision.is_some()) {
        rows.push(line("revision", Style::Dim, &|column| {
            column[0].revision.map_or("unknown".into(), |revision| revision.to_string())
        }));
    }
    for name in firsts().flat_map(|instance| &instance.steps).map(Cell::step).unique() {
        let cells = columns.iter().map(|column| cell(column, name));
        rows.push([Style::Plain.span(name.as_str())].into_iter().chain(cells).collect());
    }
    page.table(2, &rows);

    page.blank_line();
    for column in columns.iter().filter(|column| column.len() > 2) {
        let others = column[1..].iter().map(|instance| &instance.cluster).collect_vec();
        let others = page.truncated_list(&others, others.len(), 3);
        page.paragraph(2, Style::Dim, format!("Like {}: {others}.", column[0].cluster));
    }
}

fn listed<S>(column: &Column<S>, text: impl Fn(&Instance<S>) -> &str) -> String {
    match column.len() {
        ..=2 => column.iter().map(|instance| text(instance)).join(", "),
        _ => format!("{}, ...", text(column[0])),
    }
}

fn cell<S: Cell>(column: &Column<S>, step: &Name) -> Span {
    let cells = || column.iter().filter_map(|it| it.steps.iter().find(|cell| cell.step() == step));
    let Some((style, word)) = cells().next().map(Cell::word) else { return Style::Plain.span("") };
    match cells().filter_map(Cell::seconds).max() {
        Some(seconds) => {
            style.span(format!("{word} {}", duration::human(Duration::from_secs(seconds))))
        }
        None => style.span(word),
    }
}
