//! Output shown in the docs is real. `UPDATE=1 cargo test docs` rewrites it.

use std::{env, fs};

use anyhow::{Context, Result};

use crate::run::{Run, alone, in_repository};

const OPENING: &str = "```console\n$ kubectl why-pending ";

#[test]
fn docs_show_what_the_commands_print() -> Result<()> {
    for page in ["README.md", "docs/why-pending.md"] {
        let text = fs::read_to_string(in_repository(page))?;
        let mut parts = text.split(OPENING);
        let mut fresh = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (args, rest) = part.split_once('\n').context("a command ends its line")?;
            let (_, after) = rest.split_once("```").context("a block is closed")?;
            let ran = alone(args).run();
            fresh += &format!("{OPENING}{args}\n{}{}```{after}", ran.stdout, ran.stderr);
        }
        if env::var_os("UPDATE").is_some() {
            fs::write(in_repository(page), &fresh)?;
        } else {
            assert_eq!(text, fresh, "{page} is stale: run `UPDATE=1 cargo test docs`");
        }
    }
    Ok(())
}
