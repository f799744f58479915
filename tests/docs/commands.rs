//! The commands in the docs: those with output give it, and all others are at least well formed.

use anyhow::{Context, Result};
use clap::error::ErrorKind;
use regex::Regex;

use super::{codes, pages};
use crate::run::{PLUGINS, Plugin, Run, assert_generated, direct, in_repository};

const OPENING: &str = "```console\n$ kubectl ";

#[test]
fn docs_show_what_the_commands_print_and_every_finding_code() -> Result<()> {
    for (path, old) in pages()? {
        let text = match PLUGINS.iter().find(|plugin| path == format!("docs/{}.md", plugin.name)) {
            Some(plugin) => codes::with_tables(&old, plugin.codes)?,
            None => old,
        };
        let mut parts = text.split(OPENING);
        let mut fresh = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (line, rest) = part.split_once('\n').context("a command ends its line")?;
            let words = shlex::split(line).context("a command's quotes are closed")?;
            let (_, after) = rest.split_once("```").context("a block is closed")?;
            let ran = direct(&words[0]).args(&words[1..]).run();
            fresh += &format!("{OPENING}{line}\n{}{}```{after}", ran.stdout, ran.stderr);
        }
        assert_generated(&path, &fresh, "docs")?;
    }
    Ok(())
}

/// Each call of a plugin in a page's code, with its words and whether it is in a block.
fn calls(text: &str) -> Result<Vec<(&'static Plugin, Vec<String>, bool)>> {
    let names = PLUGINS.map(|plugin| plugin.name).join("|");
    let call = Regex::new(&format!(r"kubectl[ -]({names})(?: --)?( .*)?$"))?;
    let end = Regex::new(r"  | [#|>] | && ")?;
    let mut found = Vec::new();
    for (index, part) in text.replace("\\\n", " ").split("```").enumerate() {
        let is_block = index % 2 == 1;
        let code: Vec<_> = match is_block {
            // What follows the command there is output.
            true if part.starts_with("console") => part.lines().skip(1).take(1).collect(),
            true => part.lines().collect(),
            false => part.split('`').skip(1).step_by(2).collect(),
        };
        for line in code.iter().map(|line| line.replace('\n', " ")) {
            let Some(parts) = call.captures(&line) else { continue };
            let plugin = PLUGINS.iter().find(|it| it.name == &parts[1]).context("a plugin")?;
            let (_, rest) = parts[0].split_once(plugin.name).context("the plugin's name")?;
            let rest = rest.strip_prefix(" -- ").unwrap_or(rest);
            let words = shlex::split(end.split(rest).next().unwrap_or_default());
            found.push((plugin, words.with_context(|| format!("quotes in {line}"))?, is_block));
        }
    }
    Ok(found)
}

#[test]
fn every_command_parses_and_those_on_examples_run() -> Result<()> {
    let mut count = 0;
    for (path, text) in pages()? {
        for (plugin, words, is_block) in calls(&text)? {
            let shown = format!("{path}: kubectl {} {}", plugin.name, words.join(" "));
            let is_sketch = |word: &String| word.contains(['<', '[', '…']) || word.contains("...");
            if words.iter().any(is_sketch) {
                continue;
            }
            count += 1;
            let parsed = (plugin.command)().no_binary_name(true).try_get_matches_from(&words);
            match parsed.as_ref().map_err(clap::Error::kind) {
                Ok(_) | Err(ErrorKind::DisplayHelp | ErrorKind::DisplayVersion) => {}
                // The completer's setup is the one flag that needs no subcommand.
                Err(ErrorKind::MissingSubcommand) if words == ["--install-completer"] => {}
                // Prose may name a command without its arguments, or with placeholders.
                Err(kind)
                    if !is_block
                        && !matches!(
                            kind,
                            ErrorKind::UnknownArgument | ErrorKind::InvalidSubcommand
                        ) => {}
                Err(_) => panic!("{shown}\n{}", parsed.expect_err("it failed")),
            }
            if words.iter().any(|word| word.starts_with("examples/")) {
                let ran = direct(plugin.name).args(&words).run();
                assert!(
                    matches!(ran.code, Some(0 | 3)) && !ran.stdout.is_empty(),
                    "{shown}\n{ran:?}"
                );
            }
        }
    }
    assert!(count > 20, "only {count} commands were found");
    Ok(())
}

#[test]
fn each_plugin_has_an_example_where_a_newcomer_looks() -> Result<()> {
    for page in ["README.md", "docs/install.md"] {
        let calls = calls(&std::fs::read_to_string(in_repository(page))?)?;
        for plugin in &PLUGINS {
            let is_shown = calls
                .iter()
                .any(|(it, words, _)| it.name == plugin.name && words == plugin.example());
            assert!(is_shown, "{page} lacks the example of {}", plugin.name);
        }
    }
    Ok(())
}
