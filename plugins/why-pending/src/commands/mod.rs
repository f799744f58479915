//! What happens after the analysis, beside printing it. Only this module writes anything.

pub mod emit;
pub mod fix;
pub mod watch;

use itertools::Itertools;

use crate::analysis::Analysis;
use crate::plan::Plan;
use crate::report::{Finding, Remedy};

/// A remedy, with the finding that it is for and the writes behind it.
#[derive(Clone, Copy)]
struct Choice<'a> {
    finding: &'a Finding,
    remedy: &'a Remedy,
    plan: &'a Plan,
}

/// Every remedy, finding by finding and the best first.
fn choices(analysis: &Analysis) -> Vec<Choice<'_>> {
    let each = analysis.report.findings.iter().flat_map(|finding| {
        finding.remedies.iter().map(move |remedy| Choice {
            finding,
            remedy,
            plan: &remedy.detail.plan,
        })
    });
    each.collect()
}

/// The remedy that `--remedy` names.
fn named<'a>(choices: &[Choice<'a>], id: &str) -> Result<Choice<'a>, String> {
    choices.iter().find(|choice| choice.remedy.id == id).copied().ok_or_else(|| match choices {
        [] => format!("there is no remedy {id:?}, nor any other; leave out --remedy"),
        _ => format!(
            "there is no remedy {id:?}; the report has {}",
            choices.iter().map(|choice| &choice.remedy.id).join(", ")
        ),
    })
}
