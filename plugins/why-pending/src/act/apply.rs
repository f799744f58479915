//! Carries out the steps of a plan, each against the very object that the user was shown.

use serde_json::Value;
use unstuck_common::{
    files,
    output::yaml,
    report::Write,
    source::{self, Handle, Source},
};

use crate::plan::{Kubectl, Step};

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
        "{pod} was deleted, but could not be created again: {cause}; restore it with `{restore}`"
    )]
    NotRecreated { pod: String, cause: Box<source::Error>, restore: String },
}

fn failed(object: &Handle, error: source::Error) -> Error {
    match error.code() {
        Some(429) => {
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
}

impl Applier<'_> {
    /// Has the server check every step, so that a plan that would fail half way is not begun.
    pub fn rehearse(&self, steps: &[Step]) -> Result<(), Error> {
        let creates_class = steps.iter().any(|step| matches!(step, Step::CreateClass(_)));
        for step in steps {
            let outcome = match step {
                Step::CreateClass(class) => {
                    self.source.create(&class.handle(), &class.manifest(), true)
                }
                Step::Patch { object, patch, .. } => self.source.patch(object, patch, true),
                Step::Evict(pod) => self.source.evict(pod, true),
                Step::Recreate { pod, change } => {
                    let (_, changed) = self.manifests(pod, change)?;
                    self.source.delete(pod, true).map_err(|error| failed(pod, error))?;
                    // The old pod still has the name and its share of a quota, and no new class exists yet.
                    let is_expected = |error: &source::Error| {
                        let text = error.to_string();
                        error.code() == Some(409)
                            || text.contains("exceeded quota")
                            || (creates_class && text.contains("no PriorityClass"))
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
    pub fn apply(&self, steps: &[Step], writes: &mut Vec<Write>) -> Result<(), Error> {
        for step in steps {
            let object = step.object();
            let mut record = |verb, undo| {
                writes.push(Write {
                    context: self.source.name().unwrap_or_default().into(),
                    verb,
                    object: object.reference(),
                    undo,
                });
            };
            let failed = |error| failed(&object, error);
            match step {
                Step::CreateClass(class) => {
                    self.source.create(&object, &class.manifest(), false).map_err(failed)?;
                    record("create", Some(self.kubectl.on("delete", &object, &[])));
                }
                Step::Patch { patch, undo, .. } => {
                    self.source.patch(&object, patch, false).map_err(failed)?;
                    record("patch", undo.as_ref().map(|undo| self.kubectl.patch(&object, undo)));
                }
                Step::Evict(_) => match self.source.evict(&object, false) {
                    // An earlier step can have made its controller delete it.
                    Err(error) if matches!(error.code(), Some(404 | 409)) => {}
                    outcome => {
                        outcome.map_err(failed)?;
                        record("evict", None);
                    }
                },
                Step::Recreate { change, .. } => {
                    let (original, changed) = self.manifests(&object, change)?;
                    let backup = files::keep_private(
                        &format!("{}.yaml", object.name),
                        &yaml::to_string(&original).unwrap_or_else(|_| original.to_string()),
                    )?;
                    let restore = self.kubectl.plain(&[
                        "replace",
                        "--force",
                        "-f",
                        &backup.to_string_lossy(),
                    ]);
                    self.source.delete(&object, false).map_err(failed)?;
                    record("delete", Some(restore.clone()));
                    let pod = object.reference().to_string();
                    self.source.create(&object, &changed, false).map_err(|cause| {
                        Error::NotRecreated { pod, cause: cause.into(), restore: restore.clone() }
                    })?;
                    record("create", Some(restore));
                }
            }
        }
        Ok(())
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
