//! Tells the reader of a watch, on stderr, when the connection is lost and when it is back.

use std::io::{self, Write};

use unstuck_core::text::one_line;

/// Why the cluster cannot be reached, for as long as that lasts.
#[derive(Default)]
pub struct Outage(Option<String>);

impl Outage {
    pub fn begin(&mut self, why: impl ToString) {
        let why = why.to_string();
        if self.0.is_none() {
            note(&format!("Warning: the watch has lost the cluster, and keeps trying: {why}"));
        }
        self.0 = Some(why);
    }

    pub fn end(&mut self, cluster: &str) {
        if self.0.take().is_some() {
            note(&format!("Reconnected to {cluster}."));
        }
    }

    /// A watch that ends during an outage has not done its whole job.
    pub fn failure(self) -> Option<String> {
        self.0.map(|why| format!("the last report may be out of date: {why}"))
    }
}

fn note(text: &str) {
    // With stderr closed there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{}", one_line(text));
}
