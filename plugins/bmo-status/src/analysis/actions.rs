//! The few writes that `--fix` knows. None of them touches a host's finalizers.

use serde_json::{Value, json};
use unstuck_core::{
    kubectl::Kubectl,
    objects::{Handle, Kind, Object, ObjectRef},
};

use super::cause::Action;
use crate::kinds::{Finalized, host::Host};

fn unchanged<A: Default>(metadata: &Finalized<A>) -> Value {
    json!({"op": "test", "path": "/metadata/resourceVersion", "value": metadata.resource_version})
}

/// Sets an annotation, or with `None` removes it.
pub fn annotate(
    kubectl: &Kubectl,
    verb: &'static str,
    host: &Host,
    key: &str,
    value: Option<&str>,
) -> Action {
    let path = format!("/metadata/annotations/{}", key.replace('~', "~0").replace('/', "~1"));
    let change = match value {
        None => json!({"op": "remove", "path": path}),
        Some(value) if host.metadata.annotations.exist => {
            json!({"op": "add", "path": path, "value": value})
        }
        Some(value) => json!({"op": "add", "path": "/metadata/annotations", "value": {key: value}}),
    };
    let command = |value: Option<&str>| {
        let object = ObjectRef::to(host);
        match value {
            Some(value) => {
                kubectl.on("annotate", &object, &["--overwrite", &format!("{key}={value}")])
            }
            None => kubectl.on("annotate", &object, &[&format!("{key}-")]),
        }
    };
    Action {
        verb,
        object: Handle::new(Host::KIND, &host.metadata),
        patch: vec![unchanged(&host.metadata), change],
        command: command(value),
        undo: Some(command(host.annotation(key))),
    }
}

/// Sets a field of the spec. `before` is the value that undoes it, if any does.
pub fn set(
    kubectl: &Kubectl,
    verb: &'static str,
    host: &Host,
    field: &str,
    value: Value,
    before: Option<Value>,
) -> Action {
    let command = |value: &Value| {
        let patch = json!({"spec": {field: value}}).to_string();
        kubectl.on("patch", &ObjectRef::to(host), &["--type=merge", "-p", &patch])
    };
    Action {
        verb,
        object: Handle::new(Host::KIND, &host.metadata),
        command: command(&value),
        undo: before.as_ref().map(command),
        patch: vec![
            unchanged(&host.metadata),
            json!({"op": "add", "path": format!("/spec/{field}"), "value": value}),
        ],
    }
}

/// Removes one finalizer from a Secret or a subscription, if it has it.
pub fn release(
    kubectl: &Kubectl,
    kind: Kind,
    metadata: &Finalized,
    finalizer: &str,
) -> Option<Action> {
    let index = metadata.finalizers.iter().position(|name| name == finalizer)?;
    let path = format!("/metadata/finalizers/{index}");
    let patch = vec![
        unchanged(metadata),
        json!({"op": "test", "path": path, "value": finalizer}),
        json!({"op": "remove", "path": path}),
    ];
    let object = Handle::new(kind, metadata);
    let command =
        kubectl.on("patch", &object.reference(), &["--type=json", "-p", &json!(patch).to_string()]);
    Some(Action { verb: "remove-finalizer", object, patch, command, undo: None })
}
