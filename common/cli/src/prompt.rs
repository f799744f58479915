//! Questions to the user, on stderr.
//!
//! Every answer is a line that ends in Enter. One stray key then changes nothing, and the terminal
//! is never in a mode that Ctrl-C could leave behind. A question stays on the screen with its
//! answer, as a record of what was agreed to.

use std::io::{self, IsTerminal};

use dialoguer::Input;
use unstuck_core::text::one_line;

use crate::exit::UsageError;

/// Fails as wrong usage where nobody can answer.
pub fn require_terminal(instead: &str) -> Result<(), UsageError> {
    if io::stdin().is_terminal() && io::stderr().is_terminal() {
        return Ok(());
    }
    Err(UsageError(format!("there is no terminal to ask on, so nothing was written; {instead}")))
}

pub fn confirm(question: &str) -> dialoguer::Result<bool> {
    let answer: String = Input::new()
        .with_prompt(format!("{} [y/N]", one_line(question)))
        .allow_empty(true)
        .interact()?;
    Ok(matches!(answer.trim().to_ascii_lowercase().as_str(), "y" | "yes"))
}

/// For what cannot be undone: only the name itself, typed in full, is a yes.
pub fn confirm_by_name(question: &str, name: &str) -> dialoguer::Result<bool> {
    let prompt = Input::new().with_prompt(one_line(question)).allow_empty(true);
    prompt.interact().map(|answer: String| answer.trim() == name)
}

/// The index of one of `count` options that were shown numbered from 1, or `None` for no choice.
pub fn choose(question: &str, count: usize) -> dialoguer::Result<Option<usize>> {
    let index = |answer: &str| {
        answer.trim().parse::<usize>().ok().filter(|n| (1..=count).contains(n)).map(|n| n - 1)
    };
    let answer: String = Input::new()
        .with_prompt(format!("{question} [1-{count}, or Enter for none]"))
        .allow_empty(true)
        .validate_with(|answer: &String| {
            match answer.trim().is_empty() || index(answer).is_some() {
                true => Ok(()),
                false => Err("type one of the numbers"),
            }
        })
        .interact()?;
    Ok(index(&answer))
}
