//! Reports as text: a grid of steps by instances, then the reasons, then the findings.

use std::time::Duration;

use itertools::Itertools;
use unstuck_cli::output::{Page, Render, Span, Style};
use unstuck_core::report::{Body, Report};
use unstuck_core::{Name, duration};

use crate::report::{Action, Changes, Instance, Observed, Planned, Route, State, Status, Summary};

impl Render for Changes {
    fn text(report: &Report<Self>, page: &mut Page) {
        for (build, instances) in by_build(&report.body.instances) {
            grid(build, &instances, |step: &Planned| (&step.name, action(step.action)), page);
            reasons(&instances, page);
        }
        other_writes(&report.body, page);
        findings_and_gaps(report, page);
        if !report.body.instances.is_empty() || !report.body.host_writes.is_empty() {
            page.blank_line();
            page.paragraph(0, Style::Bold, count(report));
        }
    }

    fn names(&self) -> Vec<String> {
        let steps = self.instances.iter().flat_map(|instance| &instance.steps);
        steps
            .filter(|step| !matches!(step.action, Action::Skip | Action::Keep))
            .map(|step| format!("job.batch/{}", step.job))
            .unique()
            .collect()
    }
}

impl Render for Status {
    fn text(report: &Report<Self>, page: &mut Page) {
        for (build, instances) in by_build(&report.body.instances) {
            grid(build, &instances, |step: &Observed| (&step.name, state(step)), page);
            let remarkable = instances
                .iter()
                .flat_map(|instance| instance.steps.iter().map(move |step| (instance, step)));
            for (position, (instance, step)) in remarkable
                .filter(|(_, step)| step.state == State::Running && !step.reason.is_empty())
                .enumerate()
            {
                if position == 0 {
                    page.blank_line();
                }
                page.paragraph(
                    2,
                    Style::Plain,
                    format!("{} on {}: {}", step.name, instance.cluster, step.reason),
                );
            }
        }
        if report.body.instances.is_empty() && !report.body.nothing.is_empty() {
            page.paragraph(0, Style::Plain, &report.body.nothing);
        }
        findings_and_gaps(report, page);
    }

    fn names(&self) -> Vec<String> {
        self.instances
            .iter()
            .filter_map(|instance| instance.build.rsplit('/').next())
            .map(|name| format!("buildmanager/{name}"))
            .unique()
            .collect()
    }
}

fn findings_and_gaps<T: Body>(report: &Report<T>, page: &mut Page) {
    report.findings.iter().for_each(|finding| page.finding(finding));
    page.unchecked(&report.unchecked);
}

fn by_build<S>(instances: &[Instance<S>]) -> Vec<(&str, Vec<&Instance<S>>)> {
    let chunks = instances.iter().chunk_by(|instance| instance.build.as_str());
    chunks.into_iter().map(|(build, instances)| (build, instances.collect())).collect()
}

fn grid<S>(
    build: &str,
    instances: &[&Instance<S>],
    cell: impl Fn(&S) -> (&Name, Span),
    page: &mut Page,
) {
    let runner = |route| match route {
        Route::Direct => "kubectl buildmgr",
        Route::Operator => "the operator",
        Route::Kubefed => "KubeFed and the operator",
    };
    let common = instances.iter().map(|instance| instance.route).all_equal_value().ok();
    page.blank_line();
    page.hanging(
        &[],
        &[
            Style::Bold.span(format!("Build {build}")),
            Style::Plain
                .span(common.map_or(String::new(), |route| format!(", run by {}", runner(route)))),
        ],
    );
    let line = |title: &str, style: Style, text: &dyn Fn(&Instance<S>) -> String| {
        [Style::Dim.span(title)]
            .into_iter()
            .chain(instances.iter().map(|instance| style.span(text(instance))))
            .collect_vec()
    };
    let mut rows = vec![line("cluster", Style::Bold, &|instance| instance.cluster.to_string())];
    if instances
        .iter()
        .any(|instance| !instance.context.is_empty() && instance.context != instance.cluster)
    {
        rows.push(line("context", Style::Dim, &|instance| instance.context.clone()));
    }
    if instances
        .iter()
        .any(|instance| instance.instance.as_ref().is_some_and(|name| *name != instance.cluster))
    {
        rows.push(line("instance", Style::Dim, &|instance| {
            instance.instance.as_deref().unwrap_or("unknown").into()
        }));
    }
    if common.is_none() {
        rows.push(line("run by", Style::Dim, &|instance| runner(instance.route).into()));
    }
    for name in
        instances.iter().flat_map(|instance| &instance.steps).map(|step| cell(step).0).unique()
    {
        let cells = instances.iter().map(|instance| {
            instance
                .steps
                .iter()
                .map(&cell)
                .find(|(own, _)| *own == name)
                .map_or(Style::Plain.span(""), |(_, span)| span)
        });
        rows.push([Style::Plain.span(name.as_str())].into_iter().chain(cells).collect());
    }
    page.table(2, &rows);
}

fn action(action: Action) -> Span {
    match action {
        Action::Create => Style::Success.span("+ create"),
        Action::Replace => Style::Warning.span("~ replace"),
        Action::Delete => Style::Error.span("- delete"),
        Action::Stop => Style::Error.span("! stop"),
        Action::Keep => Style::Plain.span("= keep"),
        Action::Skip => Style::Dim.span("  skip"),
    }
}

fn state(step: &Observed) -> Span {
    let style = match step.state {
        State::Succeeded => Style::Success,
        State::Failed | State::Stray => Style::Error,
        State::Stopped | State::Removed | State::Unknown => Style::Warning,
        State::Running | State::Waiting => Style::Plain,
        State::Skipped => Style::Dim,
    };
    let took = step.seconds.map_or(String::new(), |seconds| {
        format!(" {}", duration::human(Duration::from_secs(seconds)))
    });
    style.span(format!("{}{took}", step.state.word()))
}

/// Steps and clusters that share a reason are named together.
fn reasons(instances: &[&Instance<Planned>], page: &mut Page) {
    let is_plain = |step: &Planned| {
        matches!(
            step.reason.as_str(),
            "it has not run"
                | "it has finished"
                | "the operator creates it"
                | "succeeded"
                | "waiting"
        )
    };
    let mut groups: Vec<(&Planned, Vec<&Name>, Vec<&Name>)> = Vec::new();
    let is_alike = |one: &Planned, other: &Planned| {
        (one.action, &one.reason, &one.diff) == (other.action, &other.reason, &other.diff)
    };
    for instance in instances {
        let told = instance.steps.iter().filter(|step| page.wide || !is_plain(step)).collect_vec();
        for first in told.iter().unique_by(|step| (step.action, &step.reason, &step.diff)) {
            let names = told
                .iter()
                .filter(|step| is_alike(step, first))
                .map(|step| &step.name)
                .collect_vec();
            match groups
                .iter_mut()
                .find(|(other, steps, _)| is_alike(other, first) && *steps == names)
            {
                Some((.., clusters)) => clusters.push(&instance.cluster),
                None => groups.push((first, names, vec![&instance.cluster])),
            }
        }
    }
    page.blank_line();
    for (step, names, clusters) in
        groups.into_iter().sorted_by_key(|(step, ..)| step.action != Action::Skip)
    {
        let place = if instances.len() > 1 {
            format!(" on {}", page.truncated_list(&clusters, clusters.len(), 4))
        } else {
            String::new()
        };
        let verb = format!("{:?}", step.action);
        page.hanging(
            &[Style::Plain.span("  ")],
            &[
                Style::Bold.span(verb),
                Style::Plain.span(format!(" {}{place}: {}.", names.iter().join(", "), step.reason)),
            ],
        );
        for line in &step.diff {
            let style = match line.as_bytes().first() {
                Some(b'+') => Style::Success,
                Some(b'-') => Style::Error,
                _ => Style::Dim,
            };
            page.verbatim(&[Style::Plain.span("    "), style.span(line)]);
        }
    }
}

fn other_writes(changes: &Changes, page: &mut Page) {
    let on_members = changes.instances.iter().flat_map(|instance| {
        instance.other_writes.iter().map(|write| (write, instance.cluster.as_str()))
    });
    let all = changes
        .host_writes
        .iter()
        .map(|write| (write, "KubeFed's host"))
        .chain(on_members)
        .collect_vec();
    page.blank_line();
    for write in all.iter().map(|(write, _)| *write).unique() {
        let clusters = all
            .iter()
            .filter(|(other, _)| *other == write)
            .map(|(_, cluster)| cluster)
            .collect_vec();
        page.paragraph(
            2,
            Style::Dim,
            format!("Also {write} on {}.", page.truncated_list(&clusters, clusters.len(), 4)),
        );
    }
}

fn count(report: &Report<Changes>) -> String {
    let Summary { to_be_created, to_be_deleted, unchanged } = report.body.summary;
    let nothing = match report.body.is_empty() && !report.fails(false) {
        true if report.unchecked.is_empty() => "No changes. ",
        true => "No changes in what could be checked. ",
        false => "",
    };
    let steps = report.body.instances.iter().flat_map(|instance| &instance.steps);
    let changed = match steps.filter(|step| step.action == Action::Stop).count() {
        0 => format!("{to_be_created} to create, {to_be_deleted} to delete"),
        stopped => format!("{stopped} to stop"),
    };
    format!("{nothing}Jobs: {changed}, {unchanged} unchanged.")
}
