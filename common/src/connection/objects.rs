//! Reads and changes single objects. Each write names the uid that the user was shown.

use http::Method;
use serde_json::{Value, json};

use super::{Connection, Error};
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
    pub fn new<A: Default, F: Default>(kind: Kind, metadata: &Meta<A, F>) -> Self {
        Self {
            kind,
            namespace: metadata.namespace.clone(),
            name: metadata.name.clone(),
            uid: metadata.uid.clone(),
        }
    }

    /// An object that does not exist yet.
    pub fn planned(kind: Kind, namespace: &Name, name: &str) -> Self {
        Self { kind, namespace: namespace.clone(), name: name.into(), uid: Name::default() }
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

    pub(super) fn path(&self) -> String {
        format!(
            "{}/{}",
            self.collection(),
            form_urlencoded::byte_serialize(self.name.as_bytes()).collect::<String>()
        )
    }
}

fn delete_options(object: &Handle, dry_run: bool) -> Value {
    // Left to its default, a Job would orphan its pods.
    json!({"preconditions": {"uid": object.uid}, "propagationPolicy": "Background", "dryRun": if dry_run { &["All"][..] } else { &[] }})
}

/// A JSON patch's `test` compares the bytes of two strings, so ours must be escaped as the server's.
fn as_go_spells(body: &Value) -> String {
    let escape = |text: String, c: char| text.replace(c, &format!("\\u{:04x}", u32::from(c)));
    ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(body.to_string(), escape)
}

impl Connection {
    /// The object that has this name now, whatever its uid.
    pub async fn read(&self, object: &Handle) -> Result<Option<Value>, Error> {
        match self.get(&object.path()).await {
            Ok(body) => Ok(serde_json::from_slice(&body).ok()),
            Err(error) if error.code() == Some(404) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub async fn create(
        &self,
        object: &Handle,
        manifest: &Value,
        dry_run: bool,
    ) -> Result<Value, Error> {
        self.write(Method::POST, object.collection(), JSON, manifest, dry_run).await
    }

    /// Applies a strategic merge patch.
    pub async fn patch(
        &self,
        object: &Handle,
        patch: &Value,
        dry_run: bool,
    ) -> Result<Value, Error> {
        let mut patch = patch.clone();
        patch["metadata"]["uid"] = json!(object.uid);
        self.write(
            Method::PATCH,
            object.path(),
            "application/strategic-merge-patch+json",
            &patch,
            dry_run,
        )
        .await
    }

    /// Applies the operations of a JSON patch. One whose `test` fails is refused with 422.
    pub async fn edit(
        &self,
        object: &Handle,
        operations: &[Value],
        dry_run: bool,
    ) -> Result<Value, Error> {
        let guard = json!({"op": "test", "path": "/metadata/uid", "value": object.uid});
        let patch = [guard].into_iter().chain(operations.iter().cloned()).collect();
        self.write(Method::PATCH, object.path(), "application/json-patch+json", &patch, dry_run)
            .await
    }

    pub async fn delete(&self, object: &Handle, dry_run: bool) -> Result<Value, Error> {
        self.write(Method::DELETE, object.path(), JSON, &delete_options(object, dry_run), dry_run)
            .await
    }

    /// Deletes the object only if nothing about it has changed, and otherwise answers 409.
    pub async fn delete_version(
        &self,
        object: &Handle,
        resource_version: &str,
        dry_run: bool,
    ) -> Result<Value, Error> {
        let mut options = delete_options(object, dry_run);
        options["preconditions"]["resourceVersion"] = json!(resource_version);
        self.write(Method::DELETE, object.path(), JSON, &options, dry_run).await
    }

    /// Deletes a pod through the Eviction API, which answers 429 if a budget forbids it.
    pub async fn evict(&self, pod: &Handle, dry_run: bool) -> Result<Value, Error> {
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": pod.name, "namespace": pod.namespace},
            "deleteOptions": delete_options(pod, dry_run),
        });
        self.write(Method::POST, format!("{}/eviction", pod.path()), JSON, &eviction, dry_run).await
    }

    /// Sends a write once. Only a 401, which shows that nothing was done, repeats it.
    async fn write(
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
        let answer = self.call(method, &path, Some((format, &as_go_spells(body)))).await?;
        Ok(serde_json::from_slice(&answer).unwrap_or_default())
    }
}
