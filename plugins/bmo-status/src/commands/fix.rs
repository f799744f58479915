//! `--fix`: shows the writes, asks, looks again, and only then writes.

use itertools::Itertools;
use unstuck_cli::executor::{self, Executor, WriteError};
use unstuck_cli::exit::{Outcome, UsageError};
use unstuck_cli::flags::DryRun;
use unstuck_cli::output::Style;
use unstuck_core::mutation::{Change, Mutation};
use unstuck_core::objects::Object;
use unstuck_core::report::Risk;
use unstuck_core::words;

use super::{Fallible, Session};
use crate::analysis::{self, Diagnosis};
use crate::kinds::host::BareMetalHost;
use crate::report::{ActionKind, Remedy};

/// The operator may write to a host between our look and our write, and then we look again.
const ROUNDS: usize = 3;

/// A remedy that `--fix` can apply.
#[derive(Clone)]
struct Repair {
    remedy: Remedy,
    mutation: Mutation,
}

fn repairs(diagnosis: &Diagnosis) -> Vec<Repair> {
    let remedies = diagnosis.report.findings.iter().flat_map(|finding| &finding.remedies);
    let repair = |remedy: &Remedy| {
        Some(Repair { mutation: remedy.detail.action.clone()?.mutation, remedy: remedy.clone() })
    };
    remedies.filter_map(repair).collect()
}

pub fn run(session: &Session) -> Fallible<Outcome> {
    let (mut diagnosis, observations) = session.diagnose()?;
    let chosen = choose(session, &diagnosis)?;
    let executor = Executor::new(session.cli);
    let is_text = session.cli.output.output.is_text();
    if is_text || !chosen.is_empty() {
        executor.preview(&diagnosis.report)?;
    }
    let mut failures = Vec::new();
    let is_declined = !chosen.is_empty() && !is_confirmed(session, &chosen, &executor)?;
    if !is_declined && session.cli.write.dry_run != DryRun::Client {
        session.source.catch_interrupts();
        if let Err(error) = apply(session, &chosen, &executor, &mut failures) {
            failures.push(error.to_string());
        }
    }
    let writes = executor.writes();
    // What remains decides the exit code. Where that cannot be seen, what was written must still be.
    if !writes.is_empty() && failures.is_empty() {
        match session.collect() {
            Ok(snapshot) => {
                diagnosis = analysis::diagnose(&snapshot, &session.query, &observations)
            }
            Err(error) => failures.push(error.to_string()),
        }
    }
    let closing = match chosen.is_empty() {
        true if session.cli.remedy.is_some() => {
            "That remedy no longer applies, so nothing was written."
        }
        true => "No remedy is safe to apply by itself, so nothing was written.",
        false if executor.is_dry_run() => executor::DRY_RUN,
        false if is_declined => executor::DECLINED,
        false if writes.is_empty() => "",
        false => "The operator takes it from here; --watch follows it.",
    };
    diagnosis.report.writes = writes;
    diagnosis.failures.extend(failures);
    if !is_text {
        session.cli.output.eprintln(Style::Plain, closing);
    }
    executor.conclude(&diagnosis.report, |page| {
        page.writes(&diagnosis.report.writes);
        page.blank_line();
        page.paragraph(0, Style::Plain, closing);
    })?;
    let outcome = session.outcome(diagnosis);
    Ok(Outcome { stuck: outcome.stuck || is_declined, ..outcome })
}

fn choose(session: &Session, diagnosis: &Diagnosis) -> Result<Vec<Repair>, UsageError> {
    // A name that matches nothing is likely a typo, and then nothing is safe to assume.
    if !diagnosis.failures.is_empty() {
        return Ok(Vec::new());
    }
    let repairs = repairs(diagnosis);
    let Some(id) = &session.cli.remedy else {
        return Ok(repairs.into_iter().filter(|repair| repair.remedy.risk == Risk::Safe).collect());
    };
    let Some(repair) = repairs.iter().find(|repair| repair.remedy.id == *id) else {
        let mut remedies = diagnosis.report.findings.iter().flat_map(|finding| &finding.remedies);
        let offered = repairs.iter().map(|repair| &repair.remedy.id).unique().collect_vec();
        return match remedies.any(|remedy| remedy.id == *id) {
            true => Err(UsageError(format!(
                "{id} is a step to take by hand, and --fix cannot apply it; the report says how"
            ))),
            // So that a command which was interrupted after its write can be run again.
            false if was_applied(id, diagnosis) => Ok(Vec::new()),
            false if offered.is_empty() => Err(UsageError(format!(
                "there is no remedy {id}, nor any other that --fix can apply; leave out --fix to see the steps to take by hand"
            ))),
            false => Err(UsageError(format!(
                "there is no remedy {id}; --fix can apply {}",
                words::truncated_list(&offered, offered.len(), 5)
            ))),
        };
    };
    let risk = repair.remedy.risk;
    let object = &repair.mutation.object;
    if risk != Risk::Safe && !session.query.names.contains(&object.name) {
        return Err(UsageError(format!(
            "{id} is {risk}, so nothing was written; name its host, {}, as well",
            object.name
        )));
    }
    Ok(vec![repair.clone()])
}

fn is_confirmed(session: &Session, chosen: &[Repair], executor: &Executor) -> Fallible<bool> {
    let context = session.source.name().unwrap_or_default();
    executor.preview_writes(context, |page| {
        for Repair { remedy, mutation } in chosen {
            page.remedy(&mutation.to_string(), remedy);
            page.commands(&remedy.commands);
        }
    });
    match chosen {
        [Repair { remedy, mutation }] if remedy.risk != Risk::Safe => {
            let kind = remedy.detail.action.as_ref().map(|action| action.kind);
            let danger = match remedy.risk {
                _ if kind == Some(ActionKind::SkipCleaning) => "leaves the old data on the disks",
                Risk::Destructive => "can wipe a server",
                Risk::Review => "can lock the BMC's account",
                _ => "can power off a server",
            };
            let name = &mutation.object.name;
            let question = format!("This {danger}. Type {name} to go on");
            executor.confirm_by_name(&question, name)
        }
        _ => executor.confirm(context),
    }
}

/// Writes each repair only if a fresh diagnosis offers the very same, and as that has the object.
fn apply(
    session: &Session,
    chosen: &[Repair],
    executor: &Executor,
    failures: &mut Vec<String>,
) -> Fallible<()> {
    let mut left = chosen.iter().collect_vec();
    for _ in 0..ROUNDS {
        if left.is_empty() {
            break;
        }
        let fresh = repairs(&session.diagnose()?.0);
        for shown in std::mem::take(&mut left) {
            let id = &shown.remedy.id;
            let object = shown.mutation.object.reference();
            let Some(Repair { mutation, .. }) = fresh.iter().find(|fresh| is_same(shown, fresh))
            else {
                failures.push(format!("{object} has changed since it was shown, so {id} was not applied; run this again"));
                continue;
            };
            match executor.apply(&session.source, mutation) {
                Ok(_) => {}
                Err(WriteError::Stale(_)) => left.push(shown),
                Err(WriteError::Denied(error)) => {
                    failures.push(format!("{id} was refused: {error}"))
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
            shown.mutation.object.reference(),
            shown.remedy.id
        )
    };
    failures.extend(left.into_iter().map(kept_changing));
    Ok(())
}

/// The same object, change and consequences. Only the version that is tested first may differ.
fn is_same(shown: &Repair, fresh: &Repair) -> bool {
    let (Change::JsonPatch(old), Change::JsonPatch(new)) =
        (&shown.mutation.change, &fresh.mutation.change)
    else {
        return false;
    };
    let a = &shown.remedy;
    let b = &fresh.remedy;
    (&a.id, a.risk, &a.notes) == (&b.id, b.risk, &b.notes)
        && shown.mutation.object == fresh.mutation.object
        && old.get(1..) == new.get(1..)
}

/// Whether an id is well formed and names a known object, which no longer needs that remedy.
fn was_applied(id: &str, diagnosis: &Diagnosis) -> bool {
    let mut hosts = diagnosis.report.body.hosts.iter();
    let Some((kind, target)) = id.split_once(':') else { return false };
    match serde_json::from_value(kind.into()) {
        Ok(ActionKind::RemoveFinalizer) => {
            target.split('/').count() == 3
                && !target.starts_with(&BareMetalHost::KIND.name.to_lowercase())
        }
        Ok(ActionKind::DeleteDetached) => true,
        Ok(ActionKind::Pause) | Err(_) => false,
        Ok(_) => hosts.any(|host| format!("{}/{}", host.namespace, host.name) == target),
    }
}
