//! Reads and changes single objects. Each write names the uid that the user was shown.

use http::Method;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use unstuck_core::mutation::{Change, Mutation};
use unstuck_core::objects::Handle;

use crate::retry::Retries;
use crate::{Connection, Error};

const JSON: &str = "application/json";

/// The HTTP request for a mutation.
struct WriteRequest {
    /// What errors call it.
    noun: &'static str,
    method: Method,
    path: fn(&Handle) -> String,
    content_type: &'static str,
    body: Value,
}

impl WriteRequest {
    fn new(Mutation { object, change, .. }: &Mutation, dry_run: bool) -> Self {
        // Left to its default, a Job would orphan its pods.
        let mut options = json!({"preconditions": {"uid": object.uid}, "propagationPolicy": "Background", "dryRun": if dry_run { &["All"][..] } else { &[] }});
        let request = |noun, method, content_type, body| Self {
            noun,
            method,
            path: Handle::path,
            content_type,
            body,
        };
        match change {
            Change::Create(manifest) => Self {
                path: Handle::collection,
                ..request("creation", Method::POST, JSON, manifest.clone())
            },
            Change::StrategicMergePatch(patch) => {
                let mut patch = patch.clone();
                patch["metadata"]["uid"] = json!(object.uid);
                request("patch", Method::PATCH, "application/strategic-merge-patch+json", patch)
            }
            Change::JsonPatch(operations) | Change::StatusPatch(operations) => {
                let guard = json!({"op": "test", "path": "/metadata/uid", "value": object.uid});
                let patch = [guard].into_iter().chain(operations.iter().cloned()).collect();
                let request = request("patch", Method::PATCH, "application/json-patch+json", patch);
                match change {
                    Change::StatusPatch(_) => {
                        Self { path: |it| format!("{}/status", it.path()), ..request }
                    }
                    _ => request,
                }
            }
            Change::Delete { resource_version } => {
                if let Some(version) = resource_version {
                    options["preconditions"]["resourceVersion"] = json!(version);
                }
                request("deletion", Method::DELETE, JSON, options)
            }
            Change::Evict => {
                let metadata = json!({"name": object.name, "namespace": object.namespace});
                let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": options});
                let path = |pod: &Handle| format!("{}/eviction", pod.path());
                Self { path, ..request("eviction", Method::POST, JSON, eviction) }
            }
        }
    }
}

/// A JSON patch's `test` compares the bytes of two strings, so ours must be escaped as the server's.
fn escaped_like_go(body: &Value) -> String {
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

    /// Sends a mutation to the version at which the server has its kind, and gives the answer.
    pub async fn mutate(&self, mutation: &Mutation, dry_run: bool) -> Result<Value, Error> {
        let object = &mutation.object;
        self.at_served_version(object.kind, async |kind| {
            let mut request = WriteRequest::new(mutation, dry_run);
            let path = (request.path)(&object.at(kind));
            let mut url = format!("{path}?fieldManager={}", Handle::FIELD_MANAGER);
            if kind.version != object.kind.version {
                // That version may lack a field of ours, which the server would drop in silence.
                url.push_str("&fieldValidation=Strict");
                if request.body["kind"] == kind.name {
                    request.body["apiVersion"] = kind.api_version().into();
                }
            }
            if dry_run {
                url.push_str("&dryRun=All");
            }
            self.write_once(object, &request, &url, dry_run).await
        })
        .await
    }

    /// Sends a write once. Only a 401 or throttling, which show that nothing was done, repeat it.
    async fn write_once(
        &self,
        object: &Handle,
        request: &WriteRequest,
        url: &str,
        dry_run: bool,
    ) -> Result<Value, Error> {
        let body = escaped_like_go(&request.body);
        let mut retries = Retries::default();
        loop {
            match self.call(request.method.clone(), url, Some((request.content_type, &body))).await
            {
                Ok(answer) => return Ok(serde_json::from_slice(&answer).unwrap_or_default()),
                Err(error) if error.code() == Some(429) && !error.is_disruption_budget() => {
                    tokio::time::sleep(retries.after(&error).ok_or(error)?).await
                }
                // A gateway that gives up waiting does not call the write back.
                Err(
                    cause @ (Error::Unreachable { .. }
                    | Error::Timeout { .. }
                    | Error::Status { code: 502 | 504, .. }),
                ) if !dry_run => return Err(Error::unconfirmed(object, request.noun, cause)),
                Err(error) => return Err(error.for_write(object)),
            }
        }
    }
}
