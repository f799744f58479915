//! `--fix` first finishes a remedy that an earlier run was cut off in.

use serde_json::json;
use unstuck_common::{
    exit::Fallible,
    flags::DryRun,
    output::{Console, Tone},
    prompt,
    report::Write,
    source::{self, Handle, Source},
};

use super::{
    apply::Applier,
    fix::Session,
    unfinished::{Rest, Unfinished},
};
use crate::{
    plan::{Plan, Step},
    query::Query,
};

/// The pods that are still to be created or evicted, going by the cluster as it is now.
fn left(note: &Unfinished, source: &Source) -> Result<Vec<Handle>, source::Error> {
    let object = note.object.handle();
    let Rest::Evict { generation, pods, .. } = &note.rest else {
        return Ok(source.get(&object)?.is_none().then_some(object).into_iter().collect());
    };
    // An empty dry run shows the workload, and needs no right beyond that to patch it.
    match source.patch(&object, &json!({}), true) {
        Ok(workload) if workload["metadata"]["generation"] == *generation => {}
        Err(error) if !matches!(error.code(), Some(404 | 409 | 422)) => return Err(error),
        _ => return Ok(Vec::new()),
    }
    let mut left = Vec::new();
    for pod in pods.iter().map(|pod| pod.handle()) {
        let is_pending = source.get(&pod)?.is_some_and(|now| {
            now["metadata"]["uid"] == pod.uid.as_str() && now["spec"]["nodeName"].is_null()
        });
        left.extend(is_pending.then_some(pod));
    }
    Ok(left)
}

impl Session<'_> {
    /// Says whether that was this run's job.
    pub(super) fn resume(&mut self, query: &Query) -> Fallible<bool> {
        let (source, flags) = (self.source, &self.cli.write);
        let (context, is_dry) = (source.name().unwrap_or_default(), flags.dry_run != DryRun::None);
        for note in Unfinished::all(source) {
            let (object, id) = (note.object.handle(), &note.remedy);
            let is_named = self.cli.remedy.as_ref() == Some(id);
            if !is_named && query.namespace.as_ref().is_some_and(|own| *own != object.namespace) {
                continue;
            }
            let pods = left(&note, source)?;
            let Some(subject) = pods.first().map(Handle::reference) else {
                note.forget();
                continue;
            };
            let verb = if matches!(note.rest, Rest::Create { .. }) { "create" } else { "evict" };
            self.tell(|page| {
                page.say(0, Tone::Plain, format!("An earlier run of {id} was cut off half way."));
                page.say(0, Tone::Strong, format!("Writes to {context} that are left"));
                pods.iter().for_each(|pod| {
                    page.say(2, Tone::Plain, format!("{verb} {}", pod.reference()))
                });
            });
            let asks = !flags.yes && !is_dry && prompt::require_terminal("").is_ok();
            if !(is_named || asks && self.cli.remedy.is_none()) {
                self.say(format!("To finish it, use --fix --remedy {id}."));
                continue;
            } else if is_dry {
                self.say(Console::DRY_RUN);
                return Ok(true);
            } else if !self.cli.console().confirm(context)? {
                note.forget();
                if let Rest::Create { restore, .. } = &note.rest {
                    self.tell(|page| {
                        page.verbatim(&[Tone::Plain.of(format!("To restore it: {restore}"))])
                    });
                }
                continue;
            }
            let mut plan = Plan { id: id.clone(), ..Plan::default() };
            if let Rest::Evict { bound, .. } = &note.rest {
                plan.steps = pods.into_iter().map(Step::Evict).collect();
                plan.replaced_by = Some((object.clone(), bound.clone()));
            }
            let applier = Applier { source, kubectl: &query.kubectl, plan: &plan, say: &drop };
            applier.apply(&mut self.writes)?;
            if let Rest::Create { pod, restore } = &note.rest {
                applier.create_again(&object, pod, restore)?;
                let (context, undo) = (context.into(), Some(restore.clone()));
                self.writes.push(Write { context, verb, object: subject.clone(), undo });
            }
            note.forget();
            self.follow(&subject, &plan, query)?;
            return Ok(true);
        }
        Ok(false)
    }
}
