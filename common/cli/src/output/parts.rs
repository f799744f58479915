//! The parts of a report that look the same in every plugin.

use itertools::Itertools;
use unstuck_core::report::{Finding, Remedy, Risk, Severity, Unchecked, Write};

use super::{Page, Span, Style};

/// A mark that carries the meaning without colour too.
pub fn severity_mark(severity: Severity) -> Span {
    match severity {
        Severity::Error => Style::Error.span("✗ "),
        Severity::Warning => Style::Warning.span("! "),
        Severity::Info => Style::Success.span("• "),
    }
}

/// `[risk]`, in the risk's colour. `proof` goes first, and is given where remedies can be verified.
pub fn risk_tag<R>(remedy: &Remedy<R>, proof: Option<&str>) -> Span {
    let style = match remedy.risk {
        Risk::Safe if remedy.verified || proof.is_none() => Style::Success,
        Risk::Safe | Risk::Review | Risk::Disruptive => Style::Warning,
        Risk::Destructive => Style::Error,
    };
    style.span(format!("[{}]", proof.into_iter().chain([&*remedy.risk.to_string()]).join(", ")))
}

impl Page {
    /// A finding's sentence, its evidence, and its remedies with their commands.
    pub fn finding<C, D, R>(&mut self, finding: &Finding<C, D, R>) {
        self.headline(finding);
        self.evidence(finding);
        let mut last = None;
        for remedy in &finding.remedies {
            // One step for several objects is said once.
            match last.replace(&remedy.summary) {
                None => self.remedy("Next", remedy),
                Some(before) if *before != remedy.summary => self.remedy("Or", remedy),
                Some(_) => {}
            }
            self.commands(&remedy.commands);
        }
    }

    pub fn headline<C, D, R>(&mut self, finding: &Finding<C, D, R>) {
        self.blank_line();
        let style = if finding.severity == Severity::Info { Style::Plain } else { Style::Bold };
        self.hanging(&[severity_mark(finding.severity)], &[style.span(&finding.message)]);
    }

    /// A fact that begins with `| ` is a line of a log.
    pub fn evidence<C, D, R>(&mut self, finding: &Finding<C, D, R>) {
        for fact in &finding.evidence {
            let (lead, text) =
                fact.strip_prefix("| ").map_or(("  - ", &**fact), |line| ("    | ", line));
            self.hanging(&[Style::Plain.span(lead)], &[Style::Plain.span(text)]);
        }
    }

    /// `Lead: summary [risk]`, and the notes.
    pub fn remedy<R>(&mut self, lead: &str, remedy: &Remedy<R>) {
        let lead = format!("{lead}: ");
        let summary = format!("{} ", remedy.summary);
        let spans = [Style::Bold.span(lead), Style::Plain.span(summary), risk_tag(remedy, None)];
        self.hanging(&[Style::Plain.span("  ")], &spans);
        self.notes(remedy);
    }

    pub fn notes<R>(&mut self, remedy: &Remedy<R>) {
        for note in &remedy.notes {
            let style = if note.is_danger { Style::Error } else { Style::Plain };
            self.hanging(&[Style::Plain.span("    - ")], &[style.span(&**note)]);
        }
    }

    pub fn commands(&mut self, commands: impl IntoIterator<Item = impl Into<String>>) {
        for command in commands {
            self.verbatim(&[Style::Plain.span("    "), Style::Success.span(command)]);
        }
    }

    pub fn unchecked(&mut self, gaps: &[Unchecked]) {
        if gaps.is_empty() {
            return;
        }
        self.blank_line();
        self.paragraph(0, Style::Bold, "Could not check");
        for reason in gaps.iter().map(|gap| &gap.reason).unique() {
            let what =
                gaps.iter().filter(|gap| gap.reason == *reason).map(|gap| &gap.what).join(", ");
            self.hanging(
                &[Style::Warning.span("  ? ")],
                &[Style::Plain.span(format!("{what}: {reason}"))],
            );
        }
    }

    /// Opens the list of what is about to be written.
    pub fn writes_heading(&mut self, context: &str) {
        self.blank_line();
        self.paragraph(0, Style::Bold, format!("Writes to {context}"));
    }

    /// What was written, and how to undo it, last write first.
    pub fn writes(&mut self, writes: &[Write]) {
        for context in writes.iter().map(|write| &write.context).unique() {
            self.blank_line();
            self.paragraph(0, Style::Bold, format!("Written to {context}"));
            for Write { verb, object, undo, .. } in
                writes.iter().filter(|write| write.context == *context)
            {
                let lasting = if undo.is_none() { ", which cannot be undone" } else { "" };
                self.paragraph(2, Style::Plain, format!("{verb} {object}{lasting}"));
            }
        }
        if writes.iter().any(|write| write.undo.is_some()) {
            self.paragraph(0, Style::Bold, "To undo");
        }
        for undo in writes.iter().rev().filter_map(|write| write.undo.as_ref()) {
            self.verbatim(&[Style::Plain.span(format!("  {undo}"))]);
        }
    }
}

#[cfg(test)]
mod tests {
    use unstuck_core::objects::ObjectRef;

    use super::*;

    fn failed(risk: Risk) -> Finding<&'static str> {
        let job = ObjectRef { kind: "Job".into(), namespace: "n".into(), name: "x".into() };
        let evidence = vec!["It exited 1.".into(), "| no space".into()];
        Finding { evidence, ..Finding::new("failed", Severity::Error, job, "It failed.".into()) }
            .with_command("a".into(), "Retry.", risk, "retry a".into())
            .with_command("b".into(), "Retry.", risk, "retry b".into())
    }

    #[test]
    fn a_finding_shows_its_evidence_and_each_step_once_with_its_risk() {
        let mut page = Page::new(80, false);
        page.finding(&failed(Risk::Disruptive));
        assert_eq!(
            anstream::adapter::strip_str(&page.finish()).to_string(),
            "✗ It failed.\n  - It exited 1.\n    | no space\n  Next: Retry. [disruptive]\n    retry a\n    retry b\n"
        );
    }

    #[test]
    fn proof_does_not_make_a_risk_look_safe() {
        for (risk, verified, style) in [
            (Risk::Safe, true, Style::Success),
            (Risk::Safe, false, Style::Warning),
            (Risk::Disruptive, true, Style::Warning),
            (Risk::Destructive, true, Style::Error),
        ] {
            let remedy = Remedy { verified, ..failed(risk).remedies.remove(0) };
            assert_eq!(risk_tag(&remedy, Some("proof")), style.span(format!("[proof, {risk}]")));
        }
    }
}
