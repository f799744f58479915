//! The answer to `-f` as a comment for a pull request.
//!
//! All that comes from manifests or the cluster stands in code blocks, where a renderer follows no
//! markup, link or mention.

use itertools::Itertools;
use unstuck_cli::output::{Page, Style};
use unstuck_core::report::Severity;
use unstuck_core::words;

use crate::report::{Code, Finding, Report};

/// GitHub refuses a comment of more than 65,536 characters.
const LONGEST: usize = 60_000;
const WIDTH: usize = 100;

pub fn comment(report: &Report) -> String {
    let count =
        |is_it: &dyn Fn(&Finding) -> bool| report.findings.iter().filter(|it| is_it(it)).count();
    let unknown = count(&|it| it.code == Code::VerdictUnknown);
    let errors = count(&|it| it.severity == Severity::Error);
    let warnings = count(&|it| it.severity == Severity::Warning && it.code != Code::VerdictUnknown);
    let has = |code| count(&|it| it.code == code) > 0;
    let verdict = match (errors, unknown) {
        (1.., _) => "✗ These manifests would not schedule",
        (0, 1..) => "? These manifests could not be fully checked",
        _ if has(Code::SchedulingGated) => "? These manifests could not be fully checked",
        _ if report.findings.is_empty()
            && (report.body.all_clear.is_empty() || !report.unchecked.is_empty()) =>
        {
            "? These manifests could not be checked"
        }
        _ if report.findings.is_empty() => "✓ These manifests make no pod",
        _ if has(Code::WouldPreempt) => "! These manifests would schedule by preempting other pods",
        _ if warnings > 0 => "! These manifests would schedule, with warnings",
        _ if !report.unchecked.is_empty() => {
            "? What could be checked of these manifests would schedule"
        }
        _ => "✓ These manifests would schedule",
    };
    let mut text = format!("### {verdict}\n");
    let counts = [(errors, "error"), (warnings, "warning"), (report.body.pods.len(), "new pod")];
    let counts = counts
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, noun)| words::count(count, noun))
        .join(", ");
    if !counts.is_empty() {
        text += &format!("\n{counts}.\n");
    }

    let (fine, others): (Vec<_>, Vec<_>) =
        report.findings.iter().partition(|it| it.severity == Severity::Info);
    let in_full = others.into_iter().map(|finding| {
        format!(
            "\n**{:?}** `{}`\n{}",
            finding.severity,
            finding.code,
            block(|page| _ = super::finding::finding(report, finding, true, page))
        )
    });
    let section = |title: &str, is_empty: bool, fill: &dyn Fn(&mut Page)| {
        (!is_empty).then(|| {
            format!("\n<details><summary>{title}</summary>\n{}\n</details>\n", block(fill))
        })
    };
    let impact = &report.body.impact_summary;
    let impact = (!impact.is_empty()).then(|| {
        format!(
            "\n**Impact**\n{}",
            block(|page| impact.iter().for_each(|line| page.paragraph(0, Style::Plain, line)))
        )
    });
    let rest = [
        impact,
        section(
            &format!("{} would schedule", words::count(fine.len(), "workload")),
            fine.is_empty(),
            &|page| {
                fine.iter().for_each(|it| page.paragraph(0, Style::Plain, &it.message));
            },
        ),
    ];
    let unchecked = section("What could not be checked", report.unchecked.is_empty(), &|page| {
        page.unchecked(&report.unchecked)
    });
    let (unchecked, too_long): (Vec<_>, Vec<_>) =
        unchecked.into_iter().partition(|it| it.len() <= LONGEST / 2);
    let (unchecked, mut left_out) = (unchecked.concat(), too_long.len());
    for part in in_full.chain(rest.into_iter().flatten()) {
        match text.len() + part.len() + unchecked.len() <= LONGEST {
            true => text += &part,
            false => left_out += 1,
        }
    }
    text += &unchecked;
    if left_out > 0 {
        text += &format!(
            "\nFor lack of room, this leaves out {}. `-o wide` has them all.\n",
            words::count(left_out, "more section")
        );
    }
    text
}

/// A fence is longer than any run of backticks inside it.
fn block(fill: impl FnOnce(&mut Page)) -> String {
    let mut page = Page::new(WIDTH, false);
    fill(&mut page);
    let text = page.finish_plain();
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("\n{fence}text\n{text}{fence}\n")
}
