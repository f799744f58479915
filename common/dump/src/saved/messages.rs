//! The messages of conditions, statuses and Events. Any program may have written anything there, so
//! a saved file has those that its report quoted, as the report showed them.

use serde_json::Value;
use unstuck_core::objects::Kind;
use unstuck_core::redact::{self, Quotes};

use super::Policy;

const NOT_SAVED: &str = "(not in the saved snapshot)";

pub(super) fn is_message(key: &str, value: &Value) -> bool {
    value.is_string() && (matches!(key, "message" | "error") || key.ends_with("Message"))
}

/// Whether [`replace`] could change an object with this JSON.
pub(super) fn may_be_in(json: &str) -> bool {
    json.contains("essage\":\"") || json.contains("\"error\":\"")
}

pub(super) fn replace(kind: Kind, value: &mut Value, policy: &Policy, quotes: &Quotes) {
    let is_read = value.is_object() && (policy.messages)(kind, value);
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(|item| replace(kind, item, policy, quotes))
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                let message = if is_message(key, field) { field.as_str() } else { None };
                match message {
                    Some("") => {}
                    Some(message) => {
                        *field = match quotes.get(message) {
                            Some(shown) => shown.clone(),
                            None if is_read => redact::unrecorded(message),
                            None => NOT_SAVED.to_owned(),
                        }
                        .into();
                    }
                    // These have keys of the user's choice, and one may be `message`.
                    None if ["labels", "matchLabels", "selector", "nodeSelector", "data"]
                        .contains(&key.as_str()) => {}
                    None => replace(kind, field, policy, quotes),
                }
            }
        }
        _ => {}
    }
}
