//! Records the messages that a report quotes, since `--save` keeps no others.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Each message that was quoted, with what was shown of it.
pub type Quotes = HashMap<String, String>;

/// `None` unless a file is to be saved.
fn quotes() -> MutexGuard<'static, Option<Quotes>> {
    static QUOTES: Mutex<Option<Quotes>> = Mutex::new(None);
    QUOTES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn start_recording() {
    quotes().get_or_insert_default();
}

pub fn stop_recording() -> Quotes {
    quotes().take().unwrap_or_default()
}

/// Tells `--save` that a report may show `message` as `shown`. [`text`](super::text) calls this.
pub fn note_quote(message: &str, shown: &str) {
    if let Some(quotes) = quotes().as_mut() {
        quotes.insert(message.to_owned(), shown.to_owned());
    }
}
