//! A completer only hands its words to its plugin, and so stays small and quick to link.

use std::env;
use std::env::consts::EXE_SUFFIX;
use std::io::{self, Write};
use std::process::{Command, Stdio};

/// Asks the plugin beside this program, or else the one on `PATH`. With neither, it offers nothing.
pub fn complete(plugin: &str) {
    let name = format!("{plugin}{EXE_SUFFIX}");
    let beside = env::current_exe().map(|own| own.with_file_name(&name));
    let mut command =
        Command::new(beside.ok().filter(|path| path.is_file()).unwrap_or(name.into()));
    command.arg("__complete").args(env::args_os().skip(1));
    if command.stdin(Stdio::null()).stderr(Stdio::null()).status().is_err() {
        let _ = writeln!(io::stdout(), ":4");
    }
}
