//! The scripts in `completions/` are generated. `UPDATE=1 cargo test completions` rewrites them.

use std::{env, fs};

use anyhow::Result;
use clap_complete::{Generator, Shell};

use crate::run::in_repository;

#[test]
fn completions_match_the_commands() -> Result<()> {
    let shells = [Shell::Bash, Shell::Zsh, Shell::Fish, Shell::PowerShell];
    let commands = [
        unstuck_why_pending::command(),
        unstuck_buildmgr::command(),
        unstuck_rebalance::command(),
        unstuck_bmo_status::command(),
    ];
    for (command, shell) in commands.iter().flat_map(|command| shells.map(|shell| (command, shell)))
    {
        let name = command.get_name();
        let (path, mut script) =
            (in_repository("completions").join(shell.file_name(name)), Vec::new());
        clap_complete::generate(shell, &mut command.clone(), name, &mut script);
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
