//! Runs a plugin with nothing of the developer's environment, and inspects what it printed.

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::Value;
use unstuck_harness::ControlPlane;

pub const WHY_PENDING: &str = env!("CARGO_BIN_EXE_kubectl-why_pending");

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn plugin_folder() -> &'static Path {
    Path::new(WHY_PENDING).parent().expect("a binary is in a folder")
}

/// The plugin with no kubeconfig, run from the repository's root.
pub fn alone(args: &str) -> Command {
    let mut command = Command::new(WHY_PENDING);
    command.env_clear().env("KUBECONFIG", in_repository("no-such-kubeconfig"));
    command.current_dir(in_repository("")).args(args.split_whitespace());
    command
}

/// `kubectl why-pending`, dispatched by the real kubectl.
pub fn through_kubectl(plane: &ControlPlane, args: &str) -> Command {
    let mut command = plane.kubectl_with_plugins(plugin_folder());
    command.arg("why-pending").args(args.split_whitespace());
    command
}

pub trait Run {
    fn feed(&mut self, stdin: &str) -> Ran;

    fn run(&mut self) -> Ran {
        self.feed("")
    }
}

impl Run for Command {
    fn feed(&mut self, stdin: &str) -> Ran {
        let piped = self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().expect("the plugin starts");
        // A plugin that refuses its input stops reading it.
        let _ = child.stdin.take().expect("stdin is piped").write_all(stdin.as_bytes());
        let output = child.wait_with_output().expect("the plugin ends");
        let text = |bytes| String::from_utf8(bytes).expect("output is UTF-8");
        Ran { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON report: {self:?}"))
    }

    /// Checks stdout for a phrase, wherever the lines happen to wrap.
    #[track_caller]
    pub fn says(self, phrase: &str) -> Self {
        let flowed = self.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(flowed.contains(phrase), "no {phrase:?} in:\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Exit 1, no report, and one line of error that holds the phrase.
    #[track_caller]
    pub fn fails_with(self, phrase: &str) {
        let one_line = self.stderr.starts_with("error: ") && self.stderr.lines().count() == 1;
        assert!(one_line && self.stderr.contains(phrase) && self.stdout.is_empty(), "{self:?}");
        self.exits(1);
    }
}

/// The items of a JSON list.
pub fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// One text field of each item of a JSON list.
pub fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    each(list).filter_map(|item| item[field].as_str()).collect()
}
