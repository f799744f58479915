//! Reports as text: a grid of steps by instances, then the reasons, then the findings.

mod findings;
mod grid;

use itertools::Itertools;
use unstuck_cli::output::{Page, Render, Style};
use unstuck_core::Name;
use unstuck_core::report::Report;

pub use self::findings::findings;
use self::findings::findings_and_gaps;
use self::grid::grid;
use crate::report::{Action, Changes, Instance, Planned, State, Status, Summary};

/// How many waves get a line of their own.
const FEW_WAVES: usize = 4;

impl Render for Changes {
    fn text(report: &Report<Self>, page: &mut Page) {
        for (build, instances) in by_build(&report.body.instances) {
            grid(build, &instances, page);
            reasons(&instances, page);
            waves(&instances, page);
        }
        other_writes(&report.body, page);
        findings_and_gaps(report, &report.body.instances, page);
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
            grid(build, &instances, page);
            let remarks = instances.iter().flat_map(|instance| {
                let running = instance.steps.iter().filter(|step| step.state == State::Running);
                let told = running.filter(|step| !step.reason.is_empty());
                told.map(|step| ((&step.name, &step.reason), &instance.cluster))
            });
            let remarks = remarks.into_group_map().into_iter().sorted();
            for (position, ((step, reason), clusters)) in remarks.enumerate() {
                if position == 0 {
                    page.blank_line();
                }
                let clusters = page.truncated_list(&clusters, clusters.len(), 4);
                page.paragraph(2, Style::Plain, format!("{step} on {clusters}: {reason}"));
            }
        }
        if report.body.instances.is_empty() && !report.body.nothing.is_empty() {
            page.paragraph(0, Style::Plain, &report.body.nothing);
        }
        findings_and_gaps(report, &report.body.instances, page);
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

fn by_build<S>(instances: &[Instance<S>]) -> Vec<(&str, Vec<&Instance<S>>)> {
    let chunks = instances.iter().chunk_by(|instance| instance.build.as_str());
    chunks.into_iter().map(|(build, instances)| (build, instances.collect())).collect()
}

fn waves(instances: &[&Instance<Planned>], page: &mut Page) {
    let waves = instances.iter().filter_map(|it| Some((it.wave?, *it))).into_group_map();
    let waves = waves.into_iter().sorted_by_key(|(number, _)| *number).collect_vec();
    let is_short = page.wide || waves.len() <= FEW_WAVES;
    let (listed, rest) = waves.split_at(if is_short { waves.len() } else { FEW_WAVES - 1 });
    page.blank_line();
    for (number, wave) in listed {
        let clusters = wave.iter().map(|instance| &instance.cluster).collect_vec();
        let kind = if wave[0].canary { ", canary" } else { "" };
        let clusters = page.truncated_list(&clusters, clusters.len(), 3);
        page.paragraph(2, Style::Plain, format!("Wave {number}{kind}: {clusters}."));
    }
    if let [(first, _), .., (last, _)] = rest {
        let sizes = || rest.iter().map(|(_, wave)| wave.len());
        let (count, most) = (sizes().sum::<usize>(), sizes().max().unwrap_or(0));
        let text =
            format!("Waves {first} to {last}: the other {count} clusters, {most} at a time.");
        page.paragraph(2, Style::Plain, text);
    }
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
            format!(
                "Also {write} on {}.",
                page.truncated_list(
                    &clusters,
                    clusters.len(),
                    if clusters.len() > 5 { 1 } else { 4 }
                )
            ),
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
