//! The scripts in `completions/` are generated. `UPDATE=1 cargo test completion::scripts` rewrites them.

use anyhow::Result;
use clap_complete::{Generator, Shell};

use crate::run::{PLUGINS, assert_generated};

#[test]
fn completions_match_the_commands() -> Result<()> {
    for plugin in PLUGINS {
        for shell in [Shell::Bash, Shell::Zsh, Shell::Fish, Shell::PowerShell] {
            let (name, mut script) = (format!("kubectl-{}", plugin.name), Vec::new());
            clap_complete::generate(shell, &mut (plugin.command)(), &name, &mut script);
            let path = format!("completions/{}", shell.file_name(&name));
            // For bash, clap_complete 4.6 spells a dashed name in two ways, and no subcommand matches.
            let script = String::from_utf8(script)?
                .replace(&name.replace('-', "__subcmd__"), &name.replace('-', "__"));
            assert_generated(&path, &script, "completion::scripts")?;
        }
    }
    Ok(())
}
