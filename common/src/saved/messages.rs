//! The messages of conditions, statuses and Events. Any program may have written anything there, so
//! a saved file has those that its report quoted, as the report showed them.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use serde_json::Value;

use super::Policy;
use crate::{redact, snapshot::Kind};

const NOT_SAVED: &str = "(not in the saved snapshot)";

/// Each message that was quoted, with what was shown of it.
type Quotes = HashMap<String, String>;

/// `None` unless a file is to be saved.
fn quotes() -> MutexGuard<'static, Option<Quotes>> {
    static QUOTES: Mutex<Option<Quotes>> = Mutex::new(None);
    QUOTES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn start_recording() {
    quotes().get_or_insert_default();
}

pub(super) fn stop_recording() -> Quotes {
    quotes().take().unwrap_or_default()
}

/// Tells `--save` that a report may show `message` as `shown`. [`redact::text`] calls this.
pub fn note_quote(message: &str, shown: &str) {
    if let Some(quotes) = quotes().as_mut() {
        quotes.insert(message.to_owned(), shown.to_owned());
    }
}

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
                match field.as_str().filter(|_| is_message(key, field)) {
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
