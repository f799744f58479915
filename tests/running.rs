//! A command that a test watches, and may interrupt.

use std::fs;
use std::process::{Child, Command};

use anyhow::{Context, Result};
use serde_json::Value;
use tempfile::NamedTempFile;
use unstuck_harness::{wait_for, wait_until};

use crate::run::{Ran, Run};

pub struct Running {
    child: Child,
    typed: String,
    /// stdout and stderr.
    streams: [NamedTempFile; 2],
    secrets: Vec<String>,
    /// How many lines of stdout [`next_line`](Self::next_line) has passed.
    passed: usize,
}

impl Running {
    pub fn start(mut command: Command, secrets: &[&str]) -> Self {
        let streams = [(); 2].map(|()| NamedTempFile::new().expect("a temporary file"));
        let [stdout, stderr] = streams.each_ref().map(|file| file.reopen().expect("it opens"));
        let typed = command.get_args().map(|word| word.to_string_lossy()).collect::<Vec<_>>();
        let typed = typed.join(" ");
        let child = command.stdout(stdout).stderr(stderr).spawn().expect("kubectl starts");
        Self {
            child,
            typed,
            streams,
            passed: 0,
            secrets: secrets.iter().map(|secret| secret.to_string()).collect(),
        }
    }

    pub fn has_ended(&mut self) -> Result<bool> {
        Ok(self.child.try_wait()?.is_some())
    }

    fn printed(&self) -> [String; 2] {
        self.streams.each_ref().map(|file| fs::read_to_string(file).unwrap_or_default())
    }

    /// Waits for a phrase on either stream.
    pub fn until(&mut self, phrase: &str) -> Result<()> {
        wait_until(&format!("{phrase:?}"), || {
            let (has_ended, printed) = (self.child.try_wait()?.is_some(), self.printed().concat());
            anyhow::ensure!(printed.contains(phrase) || !has_ended, "it ended with:\n{printed}");
            Ok(printed.contains(phrase))
        })
    }

    /// Waits until a watch says that an outage is over.
    pub fn until_reconnected(&mut self) -> Result<()> {
        let phrases = ["Reconnected to", "the cluster: readable again"];
        wait_until("a reconnection", || {
            let printed = self.printed().concat();
            Ok(phrases.iter().any(|phrase| printed.contains(phrase)))
        })
    }

    /// Waits for a line of stdout that `is_it` accepts, later than the last that this gave.
    pub fn next_line(&mut self, what: &str, is_it: impl Fn(&str) -> bool) -> Result<String> {
        let found = wait_for(what, || {
            let (has_ended, [stdout, _]) = (self.child.try_wait()?.is_some(), self.printed());
            let whole = stdout.split_inclusive('\n').filter(|line| line.ends_with('\n'));
            let found = whole.enumerate().skip(self.passed).find(|(_, line)| is_it(line));
            anyhow::ensure!(found.is_some() || !has_ended, "it ended");
            Ok(found.map(|(index, line)| (index, line.to_owned())))
        });
        let (index, line) = found.with_context(|| self.printed().concat())?;
        self.passed = index + 1;
        Ok(line)
    }

    /// As [`next_line`](Self::next_line), for the reports of `--watch -o json`.
    pub fn next_report(&mut self, what: &str, is_it: impl Fn(&Value) -> bool) -> Result<()> {
        self.next_line(what, |line| is_it(&line.parse().expect("each line is a report"))).map(drop)
    }

    /// The lines of stdout up to the last that [`next_line`](Self::next_line) gave.
    pub fn lines_passed(&self) -> Vec<String> {
        self.printed()[0].lines().take(self.passed).map(String::from).collect()
    }

    /// Sends a signal such as `INT`. kubectl has replaced itself with the plugin.
    pub fn signal(self, signal: &str) -> Ran {
        let kill = format!("kill -s {signal} {}", self.child.id());
        Command::new("/bin/sh").args(["-c", &kill]).run().exits(0);
        self.end()
    }

    /// `--nocapture` shows every command with what it printed.
    pub fn end(mut self) -> Ran {
        let status = wait_for("the plugin to end", || Ok(self.child.try_wait()?));
        let [stdout, stderr] = self.printed();
        println!("$ kubectl {}\n{stdout}{stderr}", self.typed);
        for secret in &self.secrets {
            assert!(!stdout.contains(secret) && !stderr.contains(secret), "it shows a credential");
        }
        Ran { code: status.expect("the plugin ends").code(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
