//! Finds the workloads whose pod template the manifests leave as it is, so that no rollout starts.
//!
//! A snapshot keeps too little of a template to tell, so each workload is read whole here. Any
//! difference that is not one of the server's defaults counts as a change.

use std::collections::{BTreeSet, HashSet};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use unstuck_cli::source::{self, Source};
use unstuck_client as client;
use unstuck_client::Connection;
use unstuck_core::name::is_plain;
use unstuck_core::objects::{Kind, ObjectRef};
use unstuck_core::quantity::Quantity;
use unstuck_dump::manifests::Manifest;

use super::{CONCURRENT_REQUESTS, Manifests, checksum};

/// Under this name a saved snapshot has the checksums of their manifests.
const ATTACHMENT: &str = "unchangedTemplates";
/// `kubectl rollout restart` sets it, and applying a manifest keeps it.
const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";

impl Manifests {
    /// Asks the cluster, or takes what a saved snapshot has for the same manifests.
    pub fn unchanged(&self, source: &Source) -> Result<HashSet<ObjectRef>, source::Error> {
        let workloads = self.latest().into_iter().filter_map(|(reference, object)| {
            Some((
                super::controller(object).filter(|it| it.has_rollouts())?.kind,
                reference,
                object,
            ))
        });
        let workloads: Vec<_> = workloads.collect();
        let key = |reference: &ObjectRef, object: &Manifest| checksum(reference, &object.json);
        let keys: BTreeSet<String> = if source.is_live() && !workloads.is_empty() {
            let found: Vec<_> = source.run(async |connection| {
                let each = stream::iter(&workloads).map(async |(kind, reference, object)| {
                    let live = live_template(connection, *kind, reference).await?;
                    let is_same = is_same(&live, &object.json["spec"]["template"]);
                    Ok(is_same.then(|| key(reference, object)))
                });
                each.buffer_unordered(CONCURRENT_REQUESTS).try_collect().await
            })?;
            found.into_iter().flatten().collect()
        } else {
            source.attached(ATTACHMENT)?.unwrap_or_default()
        };
        if !keys.is_empty() {
            source.attach(ATTACHMENT, &keys);
        }
        let unchanged =
            workloads.into_iter().filter(|(_, it, object)| keys.contains(&key(it, object)));
        Ok(unchanged.map(|(_, reference, _)| reference).collect())
    }
}

/// Null if there is no such workload, or the server does not show it. The reading role can list,
/// but not get.
async fn live_template(
    connection: &Connection,
    kind: Kind,
    object: &ObjectRef,
) -> Result<Value, client::Error> {
    if !is_plain(&object.namespace) || !is_plain(&object.name) {
        return Ok(Value::Null);
    }
    let collection = kind.path(Some(&object.namespace));
    let path = format!("{collection}?fieldSelector=metadata.name%3D{}", object.name);
    match connection.get(&path).await {
        Ok(body) => {
            let list: Value = connection.parsed(&path, &body)?;
            Ok(list["items"][0]["spec"]["template"].clone())
        }
        Err(client::Error::Status { .. }) => Ok(Value::Null),
        Err(error) => Err(error),
    }
}

fn is_same(live: &Value, manifest: &Value) -> bool {
    let metadata = |template: &Value, field: &str| {
        template["metadata"][field].as_object().cloned().unwrap_or_default()
    };
    let wanted = metadata(manifest, "annotations");
    let mut annotations = metadata(live, "annotations");
    if !wanted.contains_key(RESTARTED_AT) {
        annotations.remove(RESTARTED_AT);
    }
    live.is_object()
        && annotations == wanted
        && metadata(live, "labels") == metadata(manifest, "labels")
        && without_defaults(&live["spec"]) == without_defaults(&manifest["spec"])
}

fn without_defaults(spec: &Value) -> Value {
    let mut spec = spec.clone();
    if spec["serviceAccount"] == spec["serviceAccountName"] && spec.is_object() {
        spec["serviceAccount"] = Value::Null;
    }
    drop_defaults(&mut spec, "spec");
    spec
}

/// `parent` is the name of the field that holds the value, or the list that it is in.
fn drop_defaults(value: &mut Value, parent: &str) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| drop_defaults(item, parent)),
        Value::Object(amounts) if matches!(parent, "requests" | "limits") => {
            for amount in amounts.values_mut() {
                if let Ok(quantity) = serde_json::from_value::<Quantity>(amount.clone()) {
                    *amount = json!({"millis": quantity.millis()});
                }
            }
        }
        Value::Object(fields) => {
            let image = fields.get("image").and_then(Value::as_str).unwrap_or_default().to_owned();
            fields.retain(|field, value| {
                drop_defaults(value, field);
                let is_empty = value.is_null() || value.as_array().is_some_and(Vec::is_empty);
                !is_empty && default(parent, field, &image).as_ref() != Some(&*value)
            });
        }
        _ => {}
    }
}

/// What the API server sets a field to, or leaves out.
fn default(parent: &str, field: &str, image: &str) -> Option<Value> {
    Some(match (parent, field) {
        ("spec", "dnsPolicy") => json!("ClusterFirst"),
        ("spec", "hostNetwork") | ("volumeMounts", "readOnly") => json!(false),
        ("spec", "nodeSelector" | "securityContext") => json!({}),
        ("spec", "restartPolicy") => json!("Always"),
        ("spec", "schedulerName") => json!("default-scheduler"),
        ("spec", "terminationGracePeriodSeconds") => json!(30),
        ("containers" | "initContainers", field) => match field {
            "imagePullPolicy" if is_latest(image) => json!("Always"),
            "imagePullPolicy" => json!("IfNotPresent"),
            "resources" => json!({}),
            "terminationMessagePath" => json!("/dev/termination-log"),
            "terminationMessagePolicy" => json!("File"),
            _ => return None,
        },
        ("livenessProbe" | "readinessProbe" | "startupProbe", field) => match field {
            "failureThreshold" => json!(3),
            "initialDelaySeconds" => json!(0),
            "periodSeconds" => json!(10),
            "successThreshold" | "timeoutSeconds" => json!(1),
            _ => return None,
        },
        ("configMap" | "downwardAPI" | "projected" | "secret", "defaultMode") => json!(0o644),
        ("env", "value") | ("grpc", "service") | ("hostPath", "type") => json!(""),
        ("fieldRef", "apiVersion") => json!("v1"),
        ("httpGet", "path") => json!("/"),
        ("httpGet", "scheme") => json!("HTTP"),
        ("ports", "protocol") => json!("TCP"),
        ("resourceFieldRef", "divisor") => json!("0"),
        ("resources", "limits" | "requests") => json!({}),
        _ => return None,
    })
}

/// An image with neither a tag nor a digest is `latest`.
fn is_latest(image: &str) -> bool {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    match name.rsplit('/').next().unwrap_or_default().split_once(':') {
        Some((_, tag)) => tag == "latest",
        None => digest.is_empty(),
    }
}
