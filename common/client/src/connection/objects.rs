//! Reads and changes single objects. Each write names the uid that the user was shown.

use http::Method;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use unstuck_core::mutation::{Change, Mutation};
use unstuck_core::objects::Handle;

use crate::{Connection, Error, retry::Retries};

const JSON: &str = "application/json";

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
        let get = async |kind| self.get(&object.at(kind).path()).await;
        match self.at_served_version(object.kind, get).await {
            Ok(body) => self.parsed(&object.path(), &body).map(Some),
            Err(error) if error.code() == Some(404) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The body of the answer to a GET.
    pub fn parsed<T: DeserializeOwned>(&self, path: &str, body: &[u8]) -> Result<T, Error> {
        serde_json::from_slice(body).map_err(|error| Error::Malformed {
            server: self.server.clone(),
            request: format!("GET {}", path.split('?').next().unwrap_or(path)),
            // The parser's own text can quote the body.
            problem: if error.is_eof() { "it is cut short" } else { "it is not the JSON expected" }
                .into(),
        })
    }

    /// Sends a mutation once, and gives the server's answer.
    pub async fn mutate(&self, mutation: &Mutation, dry_run: bool) -> Result<Value, Error> {
        let object = &mutation.object;
        match &mutation.change {
            Change::Create(manifest) => self.create(object, manifest, dry_run).await,
            Change::StrategicMergePatch(patch) => self.patch(object, patch, dry_run).await,
            Change::JsonPatch(operations) => self.edit(object, operations, dry_run).await,
            Change::Delete { resource_version: None } => self.delete(object, dry_run).await,
            Change::Delete { resource_version: Some(version) } => {
                self.delete_version(object, version, dry_run).await
            }
            Change::Evict => self.evict(object, dry_run).await,
        }
    }

    pub async fn create(
        &self,
        object: &Handle,
        manifest: &Value,
        dry_run: bool,
    ) -> Result<Value, Error> {
        self.write("creation", object, (Method::POST, Handle::collection), JSON, manifest, dry_run)
            .await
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
            "patch",
            object,
            (Method::PATCH, Handle::path),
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
        self.write(
            "patch",
            object,
            (Method::PATCH, Handle::path),
            "application/json-patch+json",
            &patch,
            dry_run,
        )
        .await
    }

    pub async fn delete(&self, object: &Handle, dry_run: bool) -> Result<Value, Error> {
        self.write(
            "deletion",
            object,
            (Method::DELETE, Handle::path),
            JSON,
            &delete_options(object, dry_run),
            dry_run,
        )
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
        self.write("deletion", object, (Method::DELETE, Handle::path), JSON, &options, dry_run)
            .await
    }

    /// Deletes a pod through the Eviction API, which answers 429 if a budget forbids it.
    pub async fn evict(&self, pod: &Handle, dry_run: bool) -> Result<Value, Error> {
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": pod.name, "namespace": pod.namespace},
            "deleteOptions": delete_options(pod, dry_run),
        });
        let path = |pod: &Handle| format!("{}/eviction", pod.path());
        self.write("eviction", pod, (Method::POST, path), JSON, &eviction, dry_run).await
    }

    /// Sends a write to the version at which the server has the object's kind.
    async fn write(
        &self,
        verb: &str,
        object: &Handle,
        (method, path): (Method, fn(&Handle) -> String),
        format: &str,
        body: &Value,
        dry_run: bool,
    ) -> Result<Value, Error> {
        self.at_served_version(object.kind, async |kind| {
            let mut body = body.clone();
            let mut url =
                format!("{}?fieldManager={}", path(&object.at(kind)), Handle::FIELD_MANAGER);
            if kind.version != object.kind.version {
                // That version may lack a field of ours, which the server would drop in silence.
                url.push_str("&fieldValidation=Strict");
                if body["kind"] == kind.name {
                    body["apiVersion"] = kind.api_version().into();
                }
            }
            if dry_run {
                url.push_str("&dryRun=All");
            }
            self.write_once(verb, object, (method.clone(), &url), format, &body, dry_run).await
        })
        .await
    }

    /// Sends a write once. Only a 401 or throttling, which show that nothing was done, repeat it.
    async fn write_once(
        &self,
        verb: &str,
        object: &Handle,
        (method, url): (Method, &str),
        format: &str,
        body: &Value,
        dry_run: bool,
    ) -> Result<Value, Error> {
        let (body, mut retries) = (as_go_spells(body), Retries::default());
        loop {
            match self.call(method.clone(), url, Some((format, &body))).await {
                Ok(answer) => return Ok(serde_json::from_slice(&answer).unwrap_or_default()),
                Err(error) if error.code() == Some(429) && !error.is_disruption_budget() => {
                    tokio::time::sleep(retries.after(&error).ok_or(error)?).await
                }
                // A gateway that gives up waiting does not call the write back.
                Err(
                    cause @ (Error::Unreachable { .. }
                    | Error::Silent { .. }
                    | Error::Status { code: 502 | 504, .. }),
                ) if !dry_run => return Err(Error::unconfirmed(object, verb, cause)),
                Err(error) => return Err(error.of_write(object)),
            }
        }
    }
}
