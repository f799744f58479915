//! The scripts in `completions/` are generated. `UPDATE=1 cargo test completions` rewrites them.

use std::{env, fs};

use anyhow::Result;
use clap_complete::{Generator, Shell};

use crate::run::in_repository;

#[test]
fn completions_match_the_commands() -> Result<()> {
    let name = "kubectl-why-pending";
    for shell in [Shell::Bash, Shell::Zsh, Shell::Fish, Shell::PowerShell] {
        let (path, mut script) =
            (in_repository("completions").join(shell.file_name(name)), Vec::new());
        clap_complete::generate(shell, &mut unstuck_why_pending::command(), name, &mut script);
        if env::var_os("UPDATE").is_some() {
            fs::write(&path, &script)?;
        }
        assert!(
            fs::read(&path)? == script,
            "{} is stale: run `UPDATE=1 cargo test completions`",
            path.display()
        );
    }
    Ok(())
}
