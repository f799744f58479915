//! The few writes that `--fix` knows. None of them touches a host's finalizers.

use serde_json::{Value, json};
use unstuck_core::kubectl::Kubectl;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::{Handle, Kind, Object, ObjectRef};

use crate::kinds::Finalized;
use crate::kinds::host::BareMetalHost;
use crate::report::{Action, ActionKind};

fn unchanged<A: Default>(metadata: &Finalized<A>) -> Value {
    json!({"op": "test", "path": "/metadata/resourceVersion", "value": metadata.resource_version})
}

fn patch_host(host: &BareMetalHost, change: Value) -> Mutation {
    let object = Handle::new(BareMetalHost::KIND, &host.metadata);
    Mutation::json_patch(object, vec![unchanged(&host.metadata), change])
}

/// Sets an annotation, or with `None` removes it.
pub fn annotate(
    kubectl: &Kubectl,
    kind: ActionKind,
    host: &BareMetalHost,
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
    let mutation = patch_host(host, change).with_undo(command(host.annotation(key)));
    Action { kind, mutation, command: command(value) }
}

/// Sets a field of the spec. `before` is the value that undoes it, if any does.
pub fn set(
    kubectl: &Kubectl,
    kind: ActionKind,
    host: &BareMetalHost,
    field: &str,
    value: Value,
    before: Option<Value>,
) -> Action {
    let command = |value: &Value| {
        let patch = json!({"spec": {field: value}}).to_string();
        kubectl.on("patch", &ObjectRef::to(host), &["--type=merge", "-p", &patch])
    };
    let change = json!({"op": "add", "path": format!("/spec/{field}"), "value": value});
    let mutation = patch_host(host, change).with_undo(before.as_ref().map(command));
    Action { kind, mutation, command: command(&value) }
}

/// Removes one finalizer from a Secret or a subscription, if it has it.
pub fn remove_finalizer(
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
    let mutation = Mutation::json_patch(object, patch);
    Some(Action { kind: ActionKind::RemoveFinalizer, mutation, command })
}
