//! The specs of builds and Robots in a saved file. A plan compares them and applies overrides to
//! them, so they keep their shape. Each value is masked, unless it is listed here.

use serde_json::Value;
use unstuck_core::objects::fields;
use unstuck_dump::saved::Masks;

use crate::plan::diff::{DIGEST, digest};

/// The fields whose values stay.
const PLAIN: [&str; 12] = [
    "clusterName",
    "configType",
    "instances",
    "name",
    "namespace",
    "op",
    "path",
    "rmwImplementation",
    "scopeType",
    "workspace",
    "workspacesPath",
    "apiVersion",
];
/// The fields that stay with all that is in them.
const PLAIN_PARTS: [&str; 4] = ["labels", "placement", "selector", "valueFrom"];
/// The `additionalConfigs` of a Robot that steer the operator. The others become env values.
const PLAIN_CONFIGS: [&str; 2] = ["GRANT_PERMISSION", "PERSISTENT_DIRS"];

pub fn mask(spec: &mut Value, masks: &mut Masks) {
    mask_at(&mut Vec::new(), spec, masks);
}

/// A digest, by which a replay notices an edit, and a number, which shows what is equal.
pub fn script(text: &str, masks: &mut Masks) -> String {
    if text.trim().is_empty() || (text.starts_with(DIGEST) && !text.contains(char::is_whitespace)) {
        return text.to_owned();
    }
    format!("{}{}", digest(text), masks.mask(text))
}

/// `path` has the keys that lead to the value, without the positions in lists.
fn mask_at(path: &mut Vec<String>, value: &mut Value, masks: &mut Masks) {
    let (parent, field) = match path.as_slice() {
        [.., parent, field] => (parent.as_str(), field.as_str()),
        [field] => ("", field.as_str()),
        [] => ("", ""),
    };
    let is_free_form = path.iter().any(|key| key == "annotations");
    let is_plain = !is_free_form
        && (PLAIN.contains(&field)
            || (field == "value" && PLAIN_CONFIGS.contains(&parent))
            || path.iter().any(|key| PLAIN_PARTS.contains(&key.as_str())));
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| mask_at(path, item, masks)),
        Value::Object(entries) => {
            // The value of an override is masked as it would be in the place that it goes to.
            let target = entries.get("path").and_then(Value::as_str).map(keys_of);
            let mut target = if field == "clusterOverrides" { target } else { None };
            for (key, entry) in entries {
                match &mut target {
                    Some(target) if key == "value" => mask_at(target, entry, masks),
                    _ => {
                        path.push(key.clone());
                        mask_at(path, entry, masks);
                        path.pop();
                    }
                }
            }
        }
        _ if is_plain => {}
        Value::String(text) if matches!(field, "command" | "script") => *text = script(text, masks),
        Value::String(text) => *text = masks.mask(text),
        other => *other = fields::emptied(other),
    }
}

fn keys_of(pointer: &str) -> Vec<String> {
    let is_index = |part: &&str| *part == "-" || part.parse::<usize>().is_ok();
    pointer.split('/').filter(|part| !is_index(part)).map(str::to_owned).collect()
}
