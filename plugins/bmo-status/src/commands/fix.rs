//! `--fix`: shows the writes, asks, looks again, and only then writes.

use itertools::Itertools;
use unstuck_cli::{
    exit::{Outcome, UsageError},
    flags::DryRun,
    output::{Console, Tone},
    prompt,
};
use unstuck_core::{
    objects::Object,
    report::{Risk, Write},
    words,
};

use super::{Fallible, Session};
use crate::{
    analysis::{self, Diagnosis, Repair},
    kinds::host::Host,
    render,
};

/// The operator may write to a host between our look and our write, and then we look again.
const ROUNDS: usize = 3;

#[derive(Default)]
struct Done {
    writes: Vec<Write>,
    failures: Vec<String>,
}

impl Session<'_> {
    pub fn fix(&self) -> Fallible<Outcome> {
        let (mut diagnosis, outside) = self.diagnose()?;
        let chosen = self.choose(&diagnosis)?;
        let (console, is_text) = (self.cli.console(), self.cli.output.output.is_text());
        let is_dry = self.cli.write.dry_run != DryRun::None;
        if is_text || !chosen.is_empty() {
            console.preview(&diagnosis.report)?;
        }
        let mut done = Done::default();
        let is_declined = !chosen.is_empty() && !self.is_confirmed(&chosen)?;
        if !is_declined && self.cli.write.dry_run != DryRun::Client {
            self.source.catch_interrupts();
            if let Err(error) = self.apply(&chosen, &mut done) {
                done.failures.push(error.to_string());
            }
        }
        // What remains decides the exit code. Where that cannot be seen, what was written must still be.
        if !done.writes.is_empty() && done.failures.is_empty() {
            match self.collect() {
                Ok(snapshot) => diagnosis = analysis::diagnose(&snapshot, &self.query, &outside),
                Err(error) => done.failures.push(error.to_string()),
            }
        }
        let closing = match () {
            _ if chosen.is_empty() && self.cli.remedy.is_some() => {
                "That remedy no longer applies, so nothing was written."
            }
            _ if chosen.is_empty() => {
                "No remedy is safe to apply by itself, so nothing was written."
            }
            _ if is_dry => Console::DRY_RUN,
            _ if is_declined => Console::DECLINED,
            _ if done.writes.is_empty() => "",
            _ => "The operator takes it from here; --watch follows it.",
        };
        diagnosis.report.writes = done.writes;
        diagnosis.failures.extend(done.failures);
        if !is_text {
            console.say(Tone::Plain, closing);
        }
        console.conclude(&diagnosis.report, |page| {
            page.writes(&diagnosis.report.writes);
            page.gap();
            page.say(0, Tone::Plain, closing);
        })?;
        let outcome = self.outcome(diagnosis);
        Ok(Outcome { stuck: outcome.stuck || is_declined, ..outcome })
    }

    fn choose(&self, diagnosis: &Diagnosis) -> Result<Vec<Repair>, UsageError> {
        // A name that matches nothing is likely a slip, and then nothing is safe to assume.
        let repairs = diagnosis.repairs.iter().filter(|_| diagnosis.failures.is_empty());
        let Some(id) = &self.cli.remedy else {
            return Ok(repairs
                .filter(|repair| repair.remedy.risk == Risk::Safe)
                .cloned()
                .collect());
        };
        let Some(repair) = repairs.clone().find(|repair| repair.remedy.id == *id) else {
            let mut remedies =
                diagnosis.report.findings.iter().flat_map(|finding| &finding.remedies);
            let offered = repairs.map(|repair| &repair.remedy.id).unique().collect_vec();
            return match remedies.any(|remedy| remedy.id == *id) {
                _ if !diagnosis.failures.is_empty() => Ok(Vec::new()),
                true => Err(UsageError(format!(
                    "{id} is a step to take by hand, and --fix cannot apply it; the report says how"
                ))),
                // So that a command which was interrupted after its write can be run again.
                false if is_spent(id, diagnosis) => Ok(Vec::new()),
                false if offered.is_empty() => Err(UsageError(format!(
                    "there is no remedy {id}, nor any other that --fix can apply; leave out --fix to see the steps to take by hand"
                ))),
                false => Err(UsageError(format!(
                    "there is no remedy {id}; --fix can apply {}",
                    words::some(&offered, offered.len(), 5)
                ))),
            };
        };
        let (risk, object) = (repair.remedy.risk, &repair.action.object);
        if risk != Risk::Safe && !self.query.names.contains(&object.name) {
            return Err(UsageError(format!(
                "{id} is {risk}, so nothing was written; name its host, {}, as well",
                object.name
            )));
        }
        Ok(vec![repair.clone()])
    }

    fn is_confirmed(&self, chosen: &[Repair]) -> Fallible<bool> {
        let context = self.source.name().unwrap_or_default();
        let console = self.cli.console();
        console.tell_apart(|page| {
            page.writes_to_come(context);
            chosen.iter().for_each(|repair| render::write_to_come(repair, page));
        });
        match chosen {
            [Repair { remedy, action, .. }] if remedy.risk != Risk::Safe => {
                let danger = if remedy.risk == Risk::Destructive { "wipe" } else { "power off" };
                let name = &action.object.name;
                let question = format!("This can {danger} a server. Type {name} to go on");
                console.confirm_with(|| prompt::confirm_by_name(&question, name))
            }
            _ => console.confirm(context),
        }
    }

    /// Writes each repair only if a fresh diagnosis offers the very same, and as that has the object.
    fn apply(&self, chosen: &[Repair], done: &mut Done) -> Fallible<()> {
        let (mut left, is_dry) =
            (chosen.iter().collect_vec(), self.cli.write.dry_run == DryRun::Server);
        for _ in 0..ROUNDS {
            if left.is_empty() {
                break;
            }
            let fresh = self.diagnose()?.0.repairs;
            for shown in std::mem::take(&mut left) {
                let (id, object) = (&shown.remedy.id, shown.action.object.reference());
                let Some(Repair { action, .. }) = fresh.iter().find(|fresh| is_same(shown, fresh))
                else {
                    done.failures.push(format!("{object} has changed since it was shown, so {id} was not applied; run this again"));
                    continue;
                };
                match self.source.write(&action.object, is_dry, async |link| {
                    link.edit(&action.object, &action.patch, is_dry).await
                }) {
                    Ok(_) if is_dry => {}
                    Ok(_) => {
                        let context = self.source.name().unwrap_or_default().into();
                        done.writes.push(Write {
                            context,
                            verb: unstuck_core::report::Verb::Patch,
                            object,
                            undo: action.undo.clone(),
                        });
                    }
                    Err(error) if error.is_stale() => left.push(shown),
                    Err(error) if matches!(error.code(), Some(400..500)) => {
                        done.failures.push(format!("{id} was refused: {error}"))
                    }
                    Err(error) => {
                        return Err(format!("{id}: {error}").into());
                    }
                }
            }
        }
        let kept_changing = |shown: &Repair| {
            format!(
                "{} keeps changing, so {} was not applied",
                shown.action.object.reference(),
                shown.remedy.id
            )
        };
        done.failures.extend(left.into_iter().map(kept_changing));
        Ok(())
    }
}

/// The same object, change and consequences. Only the version that is tested first may differ.
fn is_same(shown: &Repair, fresh: &Repair) -> bool {
    let (a, b) = (&shown.remedy, &fresh.remedy);
    (&a.id, a.risk, &a.notes, &shown.action.object)
        == (&b.id, b.risk, &b.notes, &fresh.action.object)
        && shown.action.patch.get(1..) == fresh.action.patch.get(1..)
}

/// Whether an id is that of a remedy which there could be, and is not.
fn is_spent(id: &str, diagnosis: &Diagnosis) -> bool {
    let mut hosts = diagnosis.report.body.hosts.iter();
    match id.split_once(':') {
        Some(("remove-finalizer", target)) => {
            target.split('/').count() == 3 && !target.starts_with(&Host::KIND.name.to_lowercase())
        }
        Some(("delete-detached", _)) => true,
        Some(("retry" | "unpause" | "power-on" | "set-online" | "skip-cleaning", path)) => {
            hosts.any(|host| format!("{}/{}", host.namespace, host.name) == path)
        }
        _ => false,
    }
}
