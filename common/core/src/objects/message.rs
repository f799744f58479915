//! The text of an Event.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde::Deserialize;

use crate::redact;

/// It remembers whether an analysis used it, since `--save` keeps no other Event.
#[derive(Default, Deserialize)]
#[serde(from = "String")]
pub struct Message {
    text: String,
    is_used: AtomicBool,
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self { text, is_used: AtomicBool::new(false) }
    }
}

impl Message {
    /// The text as a report may show it.
    pub fn quote(&self) -> String {
        self.quote_with(redact::text).trim().to_owned()
    }

    pub fn quote_with(&self, redact: fn(&str) -> String) -> String {
        self.mark_used();
        redact(&self.text)
    }

    /// For a finding that rests on the Event, and does not quote it.
    pub fn mark_used(&self) {
        self.is_used.store(true, Relaxed);
    }

    pub fn is_used(&self) -> bool {
        self.is_used.load(Relaxed)
    }
}
