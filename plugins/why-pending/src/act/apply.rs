//! Carries out the steps of a plan, each against the very object that the user was shown.

use std::{thread, time::Duration};

use serde_json::Value;
use unstuck_cli::source::{self, Source};
use unstuck_core::{
    kubectl::Kubectl,
    objects::Handle,
    report::{Verb, Write},
    yaml,
};
use unstuck_dump::files;

use super::unfinished::{Noted, Rest, Unfinished};
use crate::plan::{Plan, Step, patch_command, recreate_command};

/// For a pod that was deleted and has to be created again. The pause doubles each time.
const RETRIES: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The cluster said no, or is no longer as it was.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Source(Box<source::Error>),
    #[error(transparent)]
    Backup(#[from] files::Error),
    #[error(
        "{pod} was deleted, but could not be created again: {cause}; run --fix again to retry, or restore it as it was with `{restore}`"
    )]
    NotRecreated { pod: String, cause: Box<source::Error>, restore: String },
}

fn failed(object: &Handle, error: source::Error) -> Error {
    match error.code() {
        _ if matches!(&error, source::Error::Connection(error) if error.is_disruption_budget()) => {
            Error::Refused(format!("a disruption budget protects {}: {error}", object.reference()))
        }
        Some(400 | 404 | 409 | 422) => Error::Refused(format!(
            "the API server refused the write to {}: {error}",
            object.reference()
        )),
        _ => Error::Source(error.into()),
    }
}

pub struct Applier<'a> {
    pub source: &'a Source,
    pub kubectl: &'a Kubectl,
    pub plan: &'a Plan,
    pub say: &'a dyn Fn(String),
}

impl Applier<'_> {
    /// Has the server check every step, so that a plan that would fail half way is not begun.
    pub fn rehearse(&self) -> Result<(), Error> {
        let steps = &self.plan.steps;
        let creates_class = steps.iter().any(|step| matches!(step, Step::CreateClass(_)));
        for step in steps {
            let outcome = match step {
                Step::CreateClass(class) => {
                    self.source.create(&class.handle(), &class.manifest(), true)
                }
                Step::Patch { object, patch, .. } => self.source.patch(object, patch, true),
                Step::Evict(pod) => self.source.evict(pod, true),
                Step::Recreate { pod, change, .. } => {
                    let (_, changed) = self.manifests(pod, change)?;
                    self.source.delete(pod, true).map_err(|error| failed(pod, error))?;
                    // The old pod still has the name and its share of a quota, and no new class exists yet.
                    let is_expected = |error: &source::Error| {
                        let text = error.to_string();
                        // These two admission plugins set no field that would identify them.
                        let is_built_in = text.contains("exceeded quota")
                            || (creates_class && text.contains("no PriorityClass"));
                        (error.code() == Some(409) && error.is_stale())
                            || (error.code() == Some(403) && is_built_in)
                    };
                    self.source.create(pod, &changed, true).or_else(|error| {
                        if is_expected(&error) { Ok(Value::Null) } else { Err(error) }
                    })
                }
            };
            outcome.map_err(|error| failed(&step.object(), error))?;
        }
        Ok(())
    }

    /// Adds each write to `writes` as it is done, so that none is forgotten if a later one fails.
    pub fn apply(&self, writes: &mut Vec<Write>) -> Result<(), Error> {
        let note = self.note_evictions()?;
        for step in &self.plan.steps {
            let object = step.object();
            let mut record = |verb, undo| writes.push(self.written(verb, &object, undo));
            let failed = |error| failed(&object, error);
            match step {
                Step::CreateClass(class) => {
                    self.source.create(&object, &class.manifest(), false).map_err(failed)?;
                    record(Verb::Create, Some(self.kubectl.on("delete", &object.reference(), &[])));
                }
                Step::Patch { patch, undo, .. } => {
                    self.source.patch(&object, patch, false).map_err(failed)?;
                    let command = |undo| patch_command(self.kubectl, &object.reference(), undo);
                    record(Verb::Patch, undo.as_ref().map(command));
                }
                Step::Evict(_) => match self.source.evict(&object, false) {
                    // An earlier step can have made its controller delete it.
                    Err(error) if error.is_stale() => {}
                    outcome => {
                        outcome.map_err(failed)?;
                        record(Verb::Evict, None);
                    }
                },
                Step::Recreate { change, undo, .. } => {
                    let undo = undo
                        .as_ref()
                        .map(|undo| recreate_command(self.kubectl, &object.reference(), undo));
                    self.recreate(&object, change, undo, writes)?;
                }
            }
        }
        note.iter().for_each(Unfinished::forget);
        Ok(())
    }

    pub fn written(&self, verb: Verb, object: &Handle, undo: Option<String>) -> Write {
        let context = self.source.name().unwrap_or_default().into();
        Write { context, verb, object: object.reference(), undo }
    }

    /// Notes the evictions that follow a change of a template, before that is made.
    fn note_evictions(&self) -> Result<Option<Unfinished>, Error> {
        let Plan { id, steps, for_git, replaced_by, .. } = self.plan;
        let evicted = steps.iter().filter(|step| matches!(step, Step::Evict(_)));
        let pods: Vec<_> = evicted.map(|step| Noted::of(&step.object())).collect();
        let (Some((workload, patch)), Some((_, bound)), false) =
            (for_git, replaced_by, pods.is_empty())
        else {
            return Ok(None);
        };
        let mut changed =
            self.source.patch(workload, patch, true).map_err(|error| failed(workload, error))?;
        let generation = changed["metadata"]["generation"].take();
        let rest = Rest::Evict { generation, pods, bound: bound.clone() };
        Ok(Some(Unfinished::new(self.source, id, workload, rest)).filter(Unfinished::keep))
    }

    /// Until the pod is back, its undo is to create it from a backup.
    fn recreate(
        &self,
        pod: &Handle,
        change: &json_patch::Patch,
        undo: Option<String>,
        writes: &mut Vec<Write>,
    ) -> Result<(), Error> {
        let (original, changed) = self.manifests(pod, change)?;
        let backup = files::keep_private(
            &format!("{:.200}.yaml", pod.name),
            &yaml::to_string(&original).unwrap_or_else(|_| original.to_string()),
        )?;
        let restore = self.kubectl.plain(&["create", "-f", &backup.to_string_lossy()]);
        let rest =
            Rest::Create { pod: changed.clone(), restore: restore.clone(), backup: Some(backup) };
        let note = Unfinished::new(self.source, &self.plan.id, pod, rest);
        if !note.keep() {
            (self.say)(format!("If this is cut off, restore the pod with `{restore}`."));
        }
        match self.source.delete(pod, false) {
            Err(error) if !error.is_unconfirmed() => {
                note.forget();
                return Err(failed(pod, error));
            }
            Err(error) if !matches!(self.source.get(pod), Ok(None)) => {
                return Err(failed(pod, error));
            }
            _ => writes.push(self.written(Verb::Delete, pod, Some(restore.clone()))),
        }
        self.create_again(pod, &changed, &restore)?;
        note.forget();
        writes.pop();
        writes
            .extend([Verb::Delete, Verb::Create].map(|verb| self.written(verb, pod, undo.clone())));
        Ok(())
    }

    /// Most refusals pass: the old pod may hold its name or its quota for a moment, a new class may not
    /// be known yet, and a webhook may be restarting.
    pub fn create_again(&self, pod: &Handle, manifest: &Value, restore: &str) -> Result<(), Error> {
        let is_back = || {
            let found = self.source.get(pod).ok().flatten();
            found.is_some_and(|found| found["metadata"]["uid"] != pod.uid.as_str())
        };
        let mut pauses = (0..RETRIES).map(|retry| FIRST_PAUSE * 2_u32.pow(retry));
        let mut may_have_landed = false;
        loop {
            let Err(cause) = self.source.create(pod, manifest, false) else { return Ok(()) };
            may_have_landed |= cause.code().is_none_or(|code| code >= 500);
            if may_have_landed && is_back() {
                return Ok(());
            }
            let Some(pause) = pauses.next().filter(|_| !matches!(cause.code(), Some(400 | 422)))
            else {
                let (pod, restore) = (pod.reference().to_string(), restore.to_owned());
                return Err(Error::NotRecreated { pod, cause: cause.into(), restore });
            };
            (self.say)(format!(
                "{} could not be created yet, so trying again: {cause}",
                pod.reference()
            ));
            thread::sleep(pause);
        }
    }

    /// A Pending pod as a manifest, before and after the change.
    fn manifests(&self, pod: &Handle, change: &json_patch::Patch) -> Result<(Value, Value), Error> {
        let refused = |why: &str| Error::Refused(format!("{} {why}", pod.reference()));
        let stored = self
            .source
            .get(pod)
            .map_err(|error| failed(pod, error))?
            .filter(|stored| stored["metadata"]["uid"] == pod.uid.as_str());
        let mut original = stored.ok_or_else(|| refused("is gone"))?;
        if !original["spec"]["nodeName"].is_null() {
            return Err(refused("has a node by now"));
        }
        if !original["metadata"]["finalizers"].is_null() {
            return Err(refused("has finalizers, so deleting it would not free its name"));
        }
        original.as_object_mut().map(|fields| fields.remove("status"));
        if let Some(metadata) = original["metadata"].as_object_mut() {
            metadata.retain(|field, _| {
                matches!(
                    field.as_str(),
                    "name" | "namespace" | "labels" | "annotations" | "ownerReferences"
                )
            });
        }
        let mut changed = original.clone();
        json_patch::patch(&mut changed, change).map_err(|_| refused("has changed"))?;
        Ok((original, changed))
    }
}
