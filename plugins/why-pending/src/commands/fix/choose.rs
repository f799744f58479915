//! Which remedies `--fix` applies: the named one, one from a menu, or those that need no asking.

use itertools::Itertools;
use unstuck_cli::exit::Fallible;
use unstuck_cli::flags::DryRun;
use unstuck_cli::output::{Page, Style};
use unstuck_cli::prompt;

use super::Session;
use crate::analysis::Analysis;
use crate::commands::{Choice, choices, named};
use crate::render::remedies;

impl Session<'_> {
    pub(super) fn choose<'a>(&mut self, analysis: &'a Analysis) -> Fallible<Vec<Choice<'a>>> {
        let all = choices(analysis);
        if !analysis.report.fails(false) {
            self.eprintln("Nothing is stuck, so nothing was written.");
            return Ok(Vec::new());
        }
        if let Some(id) = &self.cli.remedy {
            let choice = named(&all, id).map_err(|failure| self.failures.push(failure)).ok();
            if choice.is_some() {
                self.executor.must_ask()?;
            }
            return Ok(choice.into_iter().collect());
        }
        let can_apply =
            |choice: &Choice| !choice.plan.steps.is_empty() && choice.plan.refusal.is_none();
        let offered = all.into_iter().filter(can_apply).collect_vec();
        let cannot_ask =
            prompt::require_terminal("add --yes for a deadlock, or --yes --remedy ID").err();
        if offered.is_empty() {
            self.eprintln("No remedy can be applied from here, so nothing was written.");
        } else if self.cli.write.yes
            || (cannot_ask.is_some() && self.cli.write.dry_run != DryRun::None)
        {
            let automatic =
                offered.iter().filter(|choice| choice.plan.is_automatic).copied().collect_vec();
            if automatic.is_empty() {
                self.eprint_section(|page| {
                    page.paragraph(0, Style::Plain, "Nothing was written: unasked, --fix only evicts the verified blockers of a proven deadlock, and none that is marked to be left running or would lose more than a bare worker's task. Name one of these with --remedy:");
                    offered.iter().for_each(|choice| page.verbatim(&[Style::Plain.span(format!("  {}", choice.remedy.id))]));
                });
            }
            return Ok(automatic);
        } else if let Some(error) = cannot_ask {
            return Err(error.into());
        } else {
            self.eprint_section(|page| menu(&offered, page));
            return Ok(prompt::choose("Which one?", offered.len())?
                .map(|index| offered[index])
                .into_iter()
                .collect());
        }
        Ok(Vec::new())
    }
}

fn menu(offered: &[Choice], page: &mut Page) {
    for (index, choice) in offered.iter().enumerate() {
        if index == 0 || !std::ptr::eq(offered[index - 1].finding, choice.finding) {
            page.paragraph(
                0,
                Style::Bold,
                format!("Remedies for {}", choice.finding.object.path()),
            );
        }
        remedies::heading(&format!("{:>3}) ", index + 1), choice.remedy, page);
        remedies::worst(5, choice.remedy, page);
    }
}
