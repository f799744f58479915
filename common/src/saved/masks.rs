//! Stand-ins for secrets that show which of them are equal, and nothing else.

use std::collections::HashMap;

use serde_json::Value;

use crate::redact::{self, MASK};

/// Numbers secrets in the order in which they come. Unlike a hash, a number cannot confirm a guess.
#[derive(Default)]
pub struct Masks(HashMap<String, usize>);

impl Masks {
    /// Such as `***3`. Nothing stands in for an empty value, or for a mask.
    pub fn of(&mut self, secret: &str) -> String {
        if secret.is_empty() || redact::is_mask(secret) {
            return secret.to_owned();
        }
        let next = self.0.len() + 1;
        format!("{MASK}{}", self.0.entry(secret.to_owned()).or_insert(next))
    }

    /// Masks what [`redact::text`] would.
    pub fn in_text(&mut self, text: &str) -> String {
        redact::text_with(text, &mut |secret| self.of(secret))
    }

    /// Masks what [`redact::shell`] would in each line.
    pub fn in_script(&mut self, script: &str) -> String {
        let lines = script.split_inclusive('\n');
        lines.map(|line| redact::shell_with(line, &mut |secret| self.of(secret))).collect()
    }

    /// Masks what [`redact::text`] would in every string.
    pub fn in_value(&mut self, value: &mut Value) {
        match value {
            Value::String(text) if redact::may_hold_secret(text) => {
                // JSON has no spaces, and would be one long word.
                let inner = text.starts_with(['{', '[']).then(|| serde_json::from_str(text).ok());
                match inner.flatten() {
                    None => *text = self.in_text(text),
                    Some(inner) => {
                        let mut masked = Value::clone(&inner);
                        self.in_value(&mut masked);
                        if masked != inner {
                            *text = masked.to_string();
                        }
                    }
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.in_value(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.in_value(field)),
            _ => {}
        }
    }
}
