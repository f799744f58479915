//! Shows a draft before its writes, and afterwards what is new in it.

use itertools::Itertools;
use unstuck_cli::executor;
use unstuck_cli::exit::{Fallible, Outcome};
use unstuck_cli::output::{self, Render, Style};

use super::Session;
use crate::report::{Body, Draft};

impl Session<'_> {
    pub(super) fn progress(&self, text: impl Into<String>) {
        self.cli.output.eprintln(Style::Dim, text);
    }

    /// Shows a plan and its writes, and asks.
    pub(super) fn is_confirmed(&self, plan: &Draft, writes: &[String]) -> Fallible<bool> {
        self.executor.preview(&plan.report())?;
        self.executor.preview_writes(self.context(), |page| {
            writes.iter().for_each(|write| page.paragraph(2, Style::Plain, write));
        });
        self.executor.confirm(self.context())
    }

    /// Prints the report. After a plan was `shown` as text, the findings of that are not repeated.
    pub(super) fn conclude(&self, mut draft: Draft, shown: Option<&Draft>) -> Fallible<Outcome> {
        if self.executor.is_dry_run() && shown.is_some() {
            draft.body.closing = executor::DRY_RUN.into();
        }
        draft.failures.extend(self.source.save().err().map(|error| error.to_string()));
        let mut report = draft.report();
        report.writes = self.executor.writes();
        let stuck = report.fails(self.cli.output.strict);
        match shown {
            Some(shown) if self.cli.output.output.is_text() => {
                report.findings.retain(|finding| {
                    !shown.findings.iter().any(|old| old.message == finding.message)
                });
                report.body.workloads.retain(|workload| {
                    !shown.body.workloads.iter().any(|old| {
                        old.object() == workload.object() && old.result == workload.result
                    })
                });
                report.body.rebalancers.retain(|status| {
                    !shown.body.rebalancers.iter().any(|old| {
                        old.name == status.name
                            && (old.state, old.expires_at) == (status.state, status.expires_at)
                    })
                });
                report.unchecked.clear();
                self.executor.conclude(&report, |page| Body::text(&report, page))?;
            }
            _ => output::print(&report, &self.cli.output)?,
        }
        Ok(Outcome {
            failures: draft
                .failures
                .into_iter()
                .chain(self.source.warnings_as_error())
                .unique()
                .collect(),
            stuck,
            ..Outcome::default()
        })
    }

    pub(super) fn declined(&self, mut draft: Draft) -> Fallible<Outcome> {
        let shown = draft.clone();
        draft.body.closing = executor::DECLINED.into();
        Ok(Outcome { stuck: true, ..self.conclude(draft, Some(&shown))? })
    }
}
