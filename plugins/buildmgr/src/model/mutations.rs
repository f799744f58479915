//! The mutations that builds are made with.

use serde_json::{Value, json};
use unstuck_core::mutation::{Change, Mutation};
use unstuck_core::objects::Handle;

use crate::kinds::DynamicObject;

/// The manifest gets its kind and name from the handle.
pub fn create(object: Handle, mut manifest: Value) -> Mutation {
    manifest["apiVersion"] = object.kind.api_version().into();
    manifest["kind"] = object.kind.name.into();
    manifest["metadata"]["name"] = json!(object.name);
    manifest["metadata"]["namespace"] = json!(object.namespace);
    Mutation::create(object, manifest)
}

/// Sets one field, provided that it still has the value that was read.
pub fn compare_and_swap(old: &DynamicObject, path: &str, value: Value) -> Mutation {
    let test = old.json.pointer(path).map(|old| json!({"op": "test", "path": path, "value": old}));
    let set = json!({"op": "add", "path": path, "value": value});
    Mutation::json_patch(old.handle(), test.into_iter().chain([set]).collect())
}

/// Makes a write of [`apply`] set an annotation too.
pub fn annotate(mutation: &mut Mutation, old: Option<&DynamicObject>, key: &str, value: String) {
    match &mut mutation.change {
        Change::Create(manifest) => manifest["metadata"]["annotations"][key] = value.into(),
        Change::JsonPatch(operations) => {
            let has_any = old.is_some_and(|old| old.json["metadata"]["annotations"].is_object());
            let (path, value) = match has_any {
                true => (format!("/metadata/annotations/{}", key.replace('/', "~1")), json!(value)),
                false => ("/metadata/annotations".into(), json!({key: value})),
            };
            operations.push(json!({"op": "add", "path": path, "value": value}));
        }
        _ => {}
    }
}

/// Creates the object, or gives `old` its spec and labels.
pub fn apply(object: Handle, manifest: &Value, old: Option<&DynamicObject>) -> Mutation {
    let Some(old) = old else { return create(object, manifest.clone()) };
    let mut mutation = compare_and_swap(old, "/spec", manifest["spec"].clone());
    let labels = [&old.json, manifest].map(|object| object["metadata"]["labels"].as_object());
    let labels = Value::Object(labels.into_iter().flatten().flat_map(Clone::clone).collect());
    if let Change::JsonPatch(operations) = &mut mutation.change {
        operations.push(json!({"op": "add", "path": "/metadata/labels", "value": labels}));
    }
    mutation
}
