//! What each node made of a pod: the funnel from all nodes down to none, and the nearest misses.

use itertools::Itertools;
use unstuck_cli::output::{Page, Style};
use unstuck_core::words;
use unstuck_scheduler::Plugin;

use crate::report::{Miss, PoolRule, PoolStep, Step, Usage};

/// Groups of nodes, or pools, shown for one rule without `-o wide`.
const GROUPS: usize = 2;
const BAR: i128 = 10;

pub fn funnel(steps: &[Step], page: &mut Page) {
    let Some(first) = steps.first() else { return };
    let total = first.left + first.lost.iter().map(|loss| loss.nodes.count).sum::<usize>();
    let digits = total.to_string().len();
    let width = steps.iter().map(|step| rule(step.plugin).len()).max().unwrap_or(0);
    page.blank_line();
    page.paragraph(4, Style::Plain, words::count(total, "node"));
    for step in steps {
        let (mark, emphasis) = if step.decisive { ('>', Style::Bold) } else { (' ', Style::Plain) };
        let mut lead =
            format!("  {mark} {:>digits$} after {:width$}  ", step.left, rule(step.plugin));
        let (shown, rest) =
            step.lost.split_at(step.lost.len().min(if page.wide { usize::MAX } else { GROUPS }));
        if shown.is_empty() {
            page.verbatim(&[emphasis.span(lead.trim_end())]);
        }
        for loss in shown {
            let style = if loss.noise { Style::Dim } else { emphasis };
            let names = if page.wide {
                page.truncated_list(&loss.nodes.nodes, loss.nodes.count, 3)
            } else {
                loss.subject.clone()
            };
            page.hanging(&[style.span(&lead)], &[style.span(format!("{names} {}", loss.why))]);
            lead = " ".repeat(lead.len());
        }
        if !rest.is_empty() {
            let more = words::count(rest.iter().map(|loss| loss.nodes.count).sum(), "more node");
            page.paragraph(lead.len(), Style::Dim, format!("and {more}, in other ways"));
        }
    }
}

/// With one pool, the finding's sentence has said it all.
pub fn pools(steps: &[PoolStep], page: &mut Page) {
    let Some(first) = steps.first() else { return };
    let total = first.left + first.lost.len();
    if total == 1 && !page.wide {
        return;
    }
    let digits = total.to_string().len();
    let width = steps.iter().map(|step| pool_rule(step.rule).len()).max().unwrap_or(0);
    page.blank_line();
    page.paragraph(4, Style::Plain, words::count(total, "pool"));
    for step in steps {
        let (mark, style) = if step.decisive { ('>', Style::Bold) } else { (' ', Style::Plain) };
        let mut lead =
            format!("  {mark} {:>digits$} after {:width$}  ", step.left, pool_rule(step.rule));
        let groups = step.lost.chunk_by(|one, other| one.why == other.why).collect_vec();
        let (shown, rest) =
            groups.split_at(groups.len().min(if page.wide { usize::MAX } else { GROUPS }));
        for group in shown {
            let names = group.iter().map(|loss| &loss.pool).collect_vec();
            let each = if names.len() > 1 { ": each" } else { "" };
            let names = page.truncated_list(&names, names.len(), 3);
            page.hanging(
                &[style.span(&lead)],
                &[style.span(format!("{names}{each} {}", group[0].why))],
            );
            lead = " ".repeat(lead.len());
        }
        if !rest.is_empty() {
            let more = words::count(rest.iter().map(|group| group.len()).sum(), "more pool");
            page.paragraph(lead.len(), Style::Dim, format!("and {more}, in other ways"));
        }
    }
}

fn pool_rule(rule: PoolRule) -> &'static str {
    match rule {
        PoolRule::Readiness => "readiness",
        PoolRule::Limits => "limits",
        PoolRule::Taints => "taints",
        PoolRule::Requirements => "requirements",
        PoolRule::Volumes => "zones",
        PoolRule::Size => "size",
        PoolRule::PodRules => "pod rules",
    }
}

fn rule(plugin: Plugin) -> &'static str {
    match plugin {
        Plugin::NodeUnschedulable => "cordons",
        Plugin::NodeName => "node name",
        Plugin::TaintToleration => "taints",
        Plugin::NodeAffinity => "affinity",
        Plugin::NodePorts => "ports",
        Plugin::NodeResourcesFit => "resources",
        Plugin::VolumeRestrictions => "volume in use",
        Plugin::NodeVolumeLimits => "attach limit",
        Plugin::VolumeBinding => "volumes",
        Plugin::VolumeZone => "zones",
        Plugin::PodTopologySpread => "spread",
        Plugin::InterPodAffinity => "pod rules",
        Plugin::DynamicResources => "devices",
        Plugin::NodeDeclaredFeatures => "features",
    }
}

pub fn misses(misses: &[Miss], page: &mut Page) {
    if misses.is_empty() {
        return;
    }
    page.blank_line();
    page.paragraph(2, Style::Bold, "Nearest misses");
    let wide = page.wide;
    for of_node in misses.chunk_by(|one, other| !wide && one.node == other.node) {
        let Miss { node, detail, usage, .. } = &of_node[0];
        let rest = match &of_node[1..] {
            [] => String::new(),
            [Miss { usage: Some(usage), .. }] => format!("; also short of {}", usage.resource),
            others => format!("; and {}", words::count(others.len(), "more rule")),
        };
        let line = Style::Plain.span(format!("{node}: {detail}{rest}"));
        match usage {
            Some(usage) => {
                let resource = Style::Dim.span(format!("{} ", usage.resource));
                page.hanging(
                    &[Style::Plain.span(format!("    {} ", bar(usage)))],
                    &[resource, line],
                );
            }
            None => page.hanging(&[Style::Plain.span("    - ")], &[line]),
        }
    }
}

/// The share of the node that is requested. Only a node with nothing left has a full bar.
fn bar(usage: &Usage) -> String {
    let full =
        (i128::from(usage.requested) * BAR / i128::from(usage.allocatable.max(1))).clamp(0, BAR);
    "█".repeat(full as usize) + &"░".repeat((BAR - full) as usize)
}
