//! Output shown in the docs is real. `UPDATE=1 cargo test docs` rewrites it.

use std::{env, fs, process::Command};

use anyhow::{Context, Result};

use crate::run::{Run, in_repository, plugin_folder};

const OPENING: &str = "```console\n$ kubectl ";

#[test]
fn docs_show_what_the_commands_print() -> Result<()> {
    let mut pages = vec![in_repository("README.md")];
    for entry in fs::read_dir(in_repository("docs"))? {
        pages.push(entry?.path());
    }
    for page in pages {
        let text = fs::read_to_string(&page)?;
        let mut parts = text.split(OPENING);
        let mut fresh = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (line, rest) = part.split_once('\n').context("a command ends its line")?;
            let (plugin, args) = line.split_once(' ').context("a command has arguments")?;
            let (_, after) = rest.split_once("```").context("a block is closed")?;
            let mut command = Command::new(plugin_folder().join(format!("kubectl-{plugin}")));
            command
                .env_clear()
                .env("KUBECONFIG", "no-such-kubeconfig")
                .current_dir(in_repository(""));
            let ran = command.args(args.split_whitespace()).run();
            fresh += &format!("{OPENING}{line}\n{}{}```{after}", ran.stdout, ran.stderr);
        }
        if env::var_os("UPDATE").is_some() {
            fs::write(&page, &fresh)?;
        } else {
            assert_eq!(text, fresh, "{} is stale: run `UPDATE=1 cargo test docs`", page.display());
        }
    }
    Ok(())
}
