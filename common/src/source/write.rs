//! Reads and changes single objects. Each write names the uid that the user was shown.

use http::Method;
use serde_json::{Value, json};

use super::{Error, Source};
use crate::{Name, objects::Meta, report::ObjectRef, snapshot::Kind};

const JSON: &str = "application/json";

/// One object, and not a later one of the same name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Handle {
    pub kind: Kind,
    pub namespace: Name,
    pub name: Name,
    pub uid: Name,
}

impl Handle {
    pub fn new<A: Default>(kind: Kind, metadata: &Meta<A>) -> Self {
        Self {
            kind,
            namespace: metadata.namespace.clone(),
            name: metadata.name.clone(),
            uid: metadata.uid.clone(),
        }
    }

    pub fn reference(&self) -> ObjectRef {
        ObjectRef {
            kind: self.kind.name.into(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
        }
    }

    fn collection(&self) -> String {
        self.kind.path(Some(&self.namespace).filter(|_| self.kind.namespaced))
    }

    fn path(&self) -> String {
        format!(
            "{}/{}",
            self.collection(),
            form_urlencoded::byte_serialize(self.name.as_bytes()).collect::<String>()
        )
    }

    fn delete_options(&self, dry_run: bool) -> Value {
        json!({"preconditions": {"uid": self.uid}, "dryRun": if dry_run { &["All"][..] } else { &[] }})
    }
}

impl Source {
    /// The object that has this name now, whatever its uid.
    pub fn get(&self, object: &Handle) -> Result<Option<Value>, Error> {
        match self.bounded(async |connection| connection.get(&object.path()).await) {
            Ok(body) => Ok(serde_json::from_slice(&body).ok()),
            Err(error) if error.code() == Some(404) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn create(&self, object: &Handle, manifest: &Value, dry_run: bool) -> Result<Value, Error> {
        self.write(Method::POST, object.collection(), JSON, manifest, dry_run)
    }

    /// Applies a strategic merge patch.
    pub fn patch(&self, object: &Handle, patch: &Value, dry_run: bool) -> Result<Value, Error> {
        let mut patch = patch.clone();
        patch["metadata"]["uid"] = json!(object.uid);
        self.write(
            Method::PATCH,
            object.path(),
            "application/strategic-merge-patch+json",
            &patch,
            dry_run,
        )
    }

    pub fn delete(&self, object: &Handle, dry_run: bool) -> Result<Value, Error> {
        self.write(Method::DELETE, object.path(), JSON, &object.delete_options(dry_run), dry_run)
    }

    /// Deletes a pod through the Eviction API, which answers 429 if a budget forbids it.
    pub fn evict(&self, pod: &Handle, dry_run: bool) -> Result<Value, Error> {
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": pod.name, "namespace": pod.namespace},
            "deleteOptions": pod.delete_options(dry_run),
        });
        self.write(Method::POST, format!("{}/eviction", pod.path()), JSON, &eviction, dry_run)
    }

    fn write(
        &self,
        method: Method,
        path: String,
        format: &str,
        body: &Value,
        dry_run: bool,
    ) -> Result<Value, Error> {
        // A Git controller undoes the edits of managers whose name begins with "kubectl".
        let path = format!(
            "{path}?fieldManager=kubectl-unstuck{}",
            if dry_run { "&dryRun=All" } else { "" }
        );
        let answer = self.bounded(async |connection| {
            connection.write(method, &path, format, body.to_string()).await
        })?;
        Ok(serde_json::from_slice(&answer).unwrap_or_default())
    }
}
