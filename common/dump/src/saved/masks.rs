//! Stand-ins for secrets that show which of them are equal, and nothing else.

use std::collections::HashMap;

use serde_json::Value;
use unstuck_core::redact::{self, MASK};

/// Numbers secrets in the order in which they come. Unlike a hash, a number cannot confirm a guess.
#[derive(Default)]
pub struct Masks(HashMap<String, usize>);

impl Masks {
    /// Such as `***3`. Nothing stands in for an empty value.
    pub fn mask(&mut self, secret: &str) -> String {
        if secret.is_empty() || secret == MASK {
            return secret.to_owned();
        }
        let next = self.0.len() + 1;
        format!("{MASK}{}", self.0.entry(secret.to_owned()).or_insert(next))
    }

    /// Masks the parts of URLs that a report would not show.
    pub(super) fn in_urls(&mut self, text: &mut String) {
        if !may_hold_url(text) || text.starts_with(super::addresses::SCHEME) {
            return;
        }
        // JSON has no spaces, and would be one long word.
        let inner = text.starts_with(['{', '[']).then(|| serde_json::from_str(text).ok());
        *text = match inner.flatten() {
            None => redact::urls_with(text, &mut |secret| self.mask(secret)),
            Some(mut inner) => {
                each_text(&mut inner, &mut |text| self.in_urls(text));
                inner.to_string()
            }
        };
    }
}

fn may_hold_url(text: &str) -> bool {
    text.contains('@') || text.contains("://")
}

/// Masks the credentials in the URLs of an attachment.
pub(super) fn in_attachment(value: &mut Value) {
    each_text(value, &mut |text| {
        if may_hold_url(text) {
            *text = redact::addresses_with(text, &mut |secret| {
                if redact::is_mask(secret) { secret } else { MASK }.to_owned()
            });
        }
    });
}

fn each_text(value: &mut Value, edit: &mut dyn FnMut(&mut String)) {
    match value {
        Value::String(text) => edit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, edit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_text(field, edit)),
        _ => {}
    }
}
