//! Which names Tab offers where.

use clap::Parser;
use unstuck_cli::completion::{Candidate, CommandLine, Completions};

use crate::cli::Cli;
use crate::kinds::host::BareMetalHost;

pub fn offer(argument: &str, line: &CommandLine) -> Completions {
    let prefix = match line.partial().split_once('/') {
        _ if argument != "hosts" => return Completions::default(),
        Some((word, _)) if is_type(word) => format!("{word}/"),
        _ => String::new(),
    };
    line.target().wide_by_default().objects(move |host: &BareMetalHost| {
        let state = &host.status.provisioning.state;
        let state = if state.is_empty() { "no status" } else { state };
        let note = format!("{state}, in {}", host.metadata.namespace);
        [Candidate::new(format!("{prefix}{}", host.metadata.name)).with_description(note)]
    })
}

fn is_type(word: &str) -> bool {
    let command = ["", &format!("{word}/any")].map(str::to_owned);
    Cli::try_parse_from(command).is_ok_and(|cli| cli.hosts().is_ok())
}
