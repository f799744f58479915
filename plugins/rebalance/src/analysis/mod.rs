//! From a snapshot to a report, without I/O.

mod dangers;
pub mod lifetime;
pub mod preview;
pub mod progress;
pub mod selection;
pub mod status;

use unstuck_common::{output::shell, report::ObjectRef};

/// Writes commands that reach the same cluster as the one that was typed.
#[derive(Clone, Default)]
pub struct Hints {
    pub flags: Vec<String>,
}

impl Hints {
    pub fn kubectl(&self, words: &[&str]) -> String {
        shell::command(
            ["kubectl"]
                .into_iter()
                .chain(words.iter().copied())
                .chain(self.flags.iter().map(String::as_str)),
        )
    }

    /// `kubectl rebalance`, with `before` and `after` around a workload.
    pub fn on(&self, before: &[&str], workload: &ObjectRef, after: &[&str]) -> String {
        let target = format!("{}/{}", workload.kind.to_lowercase(), workload.name);
        let scope: &[&str] =
            if workload.namespace.is_empty() { &[] } else { &["-n", &workload.namespace] };
        self.kubectl(&[&["rebalance"], before, &[&target], scope, after].concat())
    }
}
