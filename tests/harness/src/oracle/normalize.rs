//! Removes what differs between two recordings of one seed. The scheduler decides by none of it.

use std::collections::HashMap;

use serde_json::{Value, json};

const CREATED: &str = "2026-08-01T00:00:00Z";
const DELETED: &str = "2026-08-21T01:00:00Z";

/// Numbers the UIDs, fixes the times that the API server stamped, and drops its bookkeeping.
pub(super) fn normalize(objects: &mut [Value]) {
    let uids = (objects.iter().zip(1..))
        .filter_map(|(object, number): (_, u32)| {
            let uid = object["metadata"]["uid"].as_str()?;
            Some((uid.to_owned(), format!("00000000-0000-4000-8000-{number:012}")))
        })
        .collect();
    for object in objects {
        visit(object, &uids);
    }
}

fn visit(value: &mut Value, uids: &HashMap<String, String>) {
    match value {
        Value::Array(elements) => elements.iter_mut().for_each(|element| visit(element, uids)),
        Value::Object(fields) => {
            fields.retain(|key, _| key != "managedFields" && key != "resourceVersion");
            for (key, field) in fields.iter_mut().filter(|(_, field)| !field.is_null()) {
                match key.as_str() {
                    "creationTimestamp" | "lastTransitionTime" | "lastPhaseTransitionTime" => {
                        *field = json!(CREATED);
                    }
                    "deletionTimestamp" => *field = json!(DELETED),
                    _ => visit(field, uids),
                }
            }
        }
        Value::String(text) => {
            if let Some(uid) = uids.get(text) {
                text.clone_from(uid);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_follows_its_renumbered_object() {
        let mut objects = [
            json!({"metadata": {"uid": "a", "resourceVersion": "7"}}),
            json!({"metadata": {"uid": "b", "ownerReferences": [{"uid": "a"}, {"uid": "gone"}]}}),
        ];
        normalize(&mut objects);
        let first = json!({"uid": "00000000-0000-4000-8000-000000000001"});
        assert_eq!(objects[0]["metadata"], first);
        assert_eq!(objects[1]["metadata"]["ownerReferences"], json!([first, {"uid": "gone"}]));
    }
}
