//! A command that a scenario watches, and may interrupt.

use std::{
    fs,
    process::{Child, Command},
};

use anyhow::Result;
use tempfile::NamedTempFile;
use unstuck_harness::{wait_for, wait_until};

use crate::run::{Ran, Run};

pub struct Running {
    child: Child,
    typed: String,
    /// stdout and stderr.
    streams: [NamedTempFile; 2],
    secrets: Vec<String>,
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
