//! Has the API server run its webhooks and policies on one pod of each workload, storing nothing.

use std::collections::{BTreeMap, HashMap};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use unstuck_cli::source::{self, Source};
use unstuck_client as client;
use unstuck_client::Connection;
use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::{Name, redact};
use unstuck_scheduler::objects::Pod;

use super::{CONCURRENT_REQUESTS, Manifests, admitted, checksum, pod_template};
use crate::kinds::{LimitRange, Namespace, PriorityClass};
use crate::query::DryRun;

/// Under this name a saved snapshot has the answers, by the checksum of each pod.
const ATTACHMENT: &str = "dryRuns";

/// An object that a pod names, and without which the server refuses the pod.
struct Reference {
    kind: &'static str,
    is_namespaced: bool,
    /// The fields of the pod's spec that name it.
    fields: &'static [&'static str],
    /// Part of the server's message when it is missing. The `Status` has no field for that.
    missing: &'static str,
    /// Part of any message about it, in lower case and without spaces.
    topic: &'static str,
}

const REFERENCES: [Reference; 3] = [
    Reference {
        kind: "ServiceAccount",
        is_namespaced: true,
        fields: &["serviceAccountName", "serviceAccount"],
        missing: "error looking up service account",
        topic: "serviceaccount",
    },
    Reference {
        kind: "PriorityClass",
        is_namespaced: false,
        fields: &["priorityClassName"],
        missing: "no PriorityClass with name",
        topic: "priority",
    },
    Reference {
        kind: "RuntimeClass",
        is_namespaced: false,
        fields: &["runtimeClassName"],
        missing: "pod rejected: RuntimeClass",
        topic: "runtimeclass",
    },
];

impl Manifests {
    /// Asks the cluster, or takes the answers that a saved snapshot has for the same pods.
    pub fn dry_run(&self, source: &Source) -> Result<HashMap<ObjectRef, DryRun>, source::Error> {
        let pods = self.pods();
        let answers: BTreeMap<String, DryRun> = if source.is_live() && !pods.is_empty() {
            source.run(async |connection| {
                // A server gets less time for its first answer than a webhook may take.
                connection.version().await?;
                let answers = stream::iter(&pods).map(async |(object, pod)| {
                    Ok((checksum(object, pod), self.try_pod(connection, pod).await?))
                });
                answers.buffer_unordered(CONCURRENT_REQUESTS).try_collect().await
            })?
        } else {
            source.attached(ATTACHMENT)?.unwrap_or_default()
        };
        if !answers.is_empty() {
            source.attach(ATTACHMENT, &answers);
        }
        let answered = pods.into_iter().filter_map(|(object, pod)| {
            let answer = answers.get(&checksum(&object, &pod))?.clone();
            Some((object, answer))
        });
        Ok(answered.collect())
    }

    fn pods(&self) -> BTreeMap<ObjectRef, Value> {
        let pods = self.latest().into_iter().filter_map(|(reference, object)| {
            let pod = admitted::pod_of(object, pod_template(object)?, &reference.namespace);
            Some((reference, pod))
        });
        pods.collect()
    }

    /// A reference to an object that the manifests create is left out, so that the rest is checked.
    async fn try_pod(
        &self,
        connection: &Connection,
        original: &Value,
    ) -> Result<DryRun, client::Error> {
        let namespace = Name::from(original["metadata"]["namespace"].as_str().unwrap_or_default());
        let mut pod = original.clone();
        let mut omitted = Vec::<&Reference>::new();
        loop {
            let error = match connection.dry_run(Pod::KIND, &namespace, &pod).await {
                Ok(answer) => return Ok(self.admitted(answer, original, &omitted, &namespace)),
                Err(error) => error,
            };
            let client::Error::Status { code, message, .. } = &error else { return Err(error) };
            let premature = |kind: &str| DryRun::Premature {
                reason: format!("a dry run needs the {kind} that the manifests create"),
            };
            let missing = REFERENCES.iter().find(|reference| {
                message.contains(reference.missing) && self.creates(reference, &pod, &namespace)
            });
            let is_namespace_missing =
                *code == 404 && *message == format!("namespaces \"{namespace}\" not found");

            if let Some(reference) = missing {
                reference.fields.iter().for_each(|field| pod["spec"][field] = Value::Null);
                omitted.push(reference);
            } else if *code == 409 && pod["metadata"]["name"].is_string() {
                // A pod of that name exists.
                pod["metadata"]["generateName"] = pod["metadata"]["name"].take();
            } else if is_namespace_missing && self.snapshot.named::<Namespace>(&namespace).is_some()
            {
                return Ok(premature("namespace"));
            } else if !is_namespace_missing && !is_from_admission(*code, message) {
                let reason = error.forbidden().unwrap_or_else(|| error.to_string());
                return Ok(DryRun::Failed { reason: redact::text(&reason) });
            } else {
                let squeezed = message.to_lowercase().replace([' ', '-'], "");
                return Ok(match omitted.iter().find(|it| squeezed.contains(it.topic)) {
                    Some(reference) => premature(reference.kind),
                    None => DryRun::Refused { message: quoted(message) },
                });
            }
        }
    }

    /// Whether the pod names such an object, and it is among the manifests.
    fn creates(&self, reference: &Reference, pod: &Value, namespace: &str) -> bool {
        let name = reference.fields.iter().find_map(|field| pod["spec"][field].as_str());
        self.objects.iter().any(|object| {
            object.kind() == reference.kind
                && Some(object.metadata("name")) == name
                && (!reference.is_namespaced || self.namespace_of(object) == namespace)
        })
    }

    /// Undoes what admission took from objects that the manifests replace. The simulation adds it anew.
    fn admitted(
        &self,
        mut answer: Value,
        original: &Value,
        omitted: &[&Reference],
        namespace: &Name,
    ) -> DryRun {
        if !answer["spec"]["containers"].is_array() {
            return DryRun::Failed { reason: "the answer to a dry run was not a pod".into() };
        }
        let mut restored: Vec<_> = omitted.iter().flat_map(|it| it.fields).copied().collect();
        if self.snapshot.count::<PriorityClass>() > 0 {
            restored.extend(["priorityClassName", "preemptionPolicy"]);
            answer["spec"]["priority"] = Value::Null;
        }
        for field in restored {
            answer["spec"][field] = original["spec"][field].clone();
        }
        if self.snapshot.in_namespace::<LimitRange>(namespace).next().is_some() {
            admitted::undo_default_resources(&mut answer, original);
        }
        admitted::summary(&answer).unwrap_or_else(|error| DryRun::Failed {
            reason: format!("the answer to a dry run cannot be read: {error}"),
        })
    }
}

/// Whether the pod itself was refused, and not the user or the request. A webhook chooses its own
/// code and reason, so only the start of the server's message tells.
fn is_from_admission(code: u16, message: &str) -> bool {
    if message.starts_with("admission webhook ") {
        return message.contains(" denied the request");
    }
    match code {
        400 => message.contains("cannot be handled as a Pod"),
        // Authorization comes before the body is read, so its refusal names no pod.
        403 | 413 => message.starts_with("pods \""),
        422 => true,
        _ => message.contains("failed calling webhook"),
    }
}

/// The server's message, without the pod's generated name and without secrets.
fn quoted(message: &str) -> String {
    let starts = [("pods \"", "\" is forbidden: "), ("Pod \"", "\" is invalid: ")];
    let rest = starts.iter().find_map(|(start, end)| message.strip_prefix(start)?.split_once(end));
    redact::text(rest.map_or(message, |(_, rest)| rest).trim().trim_end_matches('.'))
}
