//! `plan` and `status`, which only read.

use itertools::Itertools;
use unstuck_cli::{exit::Outcome, output};
use unstuck_core::Name;

use super::{Fallible, Session, reading::is_foreign};
use crate::{
    analysis::{preview, status},
    cli::Workloads,
    report::Draft,
};

impl Session<'_> {
    pub fn plan(&self, given: &Workloads) -> Fallible<Outcome> {
        let chosen = self.choose(given)?;
        let mut draft = self
            .analyse(|snapshot| {
                preview::of(snapshot, &chosen.scope, &self.limits(), &self.kubectl)
            })?
            .draft;
        draft.unchecked.extend(chosen.unchecked);
        draft.failures.extend(chosen.failures);
        self.conclude(draft, None)
    }

    pub fn status(&self, name: Option<&Name>, watch: bool) -> Fallible<Outcome> {
        let namespace = self.source.namespace(&self.cli.scope);
        if self.cli.scope.selector.as_ref().is_some_and(|labels| !labels.is_empty()) {
            self.cli.console().say(
                output::Tone::Doubtful,
                "-l does not narrow `status`; `gc -l … --dry-run` shows what gc would delete.",
            );
        }
        if !watch {
            return self.conclude(
                self.analyse(|snapshot| {
                    status::of(snapshot, name, namespace.as_ref(), &self.kubectl)
                })?,
                None,
            );
        }

        let analysis = |snapshot: &_| {
            Ok((
                status::of(snapshot, name, namespace.as_ref(), &self.kubectl)?,
                is_foreign(snapshot),
            ))
        };
        let last = self.source.watch_for_user(analysis, |last, (now, is_foreign)| {
            if *is_foreign {
                return Err(self.not_karmada().into());
            }
            self.source.save()?;
            // A rebalancer that was named and then goes has simply come to its end.
            let is_over = !now.failures.is_empty();
            if let Some(name) = name.filter(|_| is_over && last.is_some()) {
                (now.failures, now.body.closing) =
                    (Vec::new(), format!("The rebalancer {name} is gone."));
            }
            Ok(self.news(last.map(|(last, _)| last), now)? && !is_over)
        })?;
        Ok(last.map_or(Outcome::default(), |(last, _)| Outcome {
            stuck: last.report().fails(self.cli.output.strict),
            failures: last.failures,
            ..Outcome::default()
        }))
    }

    /// Prints the report if more than a countdown has changed, and says whether anyone still reads.
    fn news(&self, last: Option<&Draft>, now: &Draft) -> Fallible<bool> {
        let gist = |draft: &Draft| {
            let rebalancers = draft
                .body
                .rebalancers
                .iter()
                .map(|standing| (&standing.name, standing.state, standing.expires_at))
                .collect_vec();
            format!("{rebalancers:?} {:?} {:?}", draft.body.workloads, draft.findings)
        };
        if last.is_some_and(|last| gist(last) == gist(now)) {
            return Ok(true);
        }
        let flags = &self.cli.output;
        let text = output::frame(&now.report(), flags, last.is_none())?;
        Ok(output::write(&text, flags.color)?)
    }
}
