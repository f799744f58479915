//! What every plugin offers: all that its definition says, and the names for kubectl's own flags.

use clap::builder::StyledStr;
use clap::{Arg, ArgAction};
use unstuck_client as client;
use unstuck_core::objects::{Namespace, Object};

use super::{Candidate, CommandLine, Completions};

pub(super) fn subcommands(line: &CommandLine) -> Vec<Candidate> {
    let may_follow = line.operands().is_empty() && !line.is_escaped;
    let shown = line.command.get_subcommands().filter(|inner| may_follow && !inner.is_hide_set());
    shown
        .map(|inner| {
            Candidate::new(inner.get_name()).with_description(first_sentence(inner.get_about()))
        })
        .collect()
}

/// The flags that have not been given, or that may be repeated.
pub(super) fn flags(line: &CommandLine) -> Vec<Candidate> {
    let is_used = |arg: &Arg| {
        !matches!(arg.get_action(), ArgAction::Append)
            && line.flags.iter().any(|(given, _)| given.get_id() == arg.get_id())
    };
    let open = line.command.get_arguments().filter(|arg| !arg.is_hide_set() && !is_used(arg));
    open.flat_map(|arg| {
        let long = arg.get_long().map(|long| format!("--{long}"));
        let words = long.into_iter().chain(arg.get_short().map(|short| format!("-{short}")));
        words.map(|word| Candidate::new(word).with_description(first_sentence(arg.get_help())))
    })
    .collect()
}

pub(super) fn values(arg: &Arg, line: &CommandLine) -> Completions {
    match arg.get_id().as_str() {
        "namespace" => line.target().names(Namespace::KIND, ""),
        "context" => line.target().contexts(""),
        "cluster" => line.target().in_kubeconfig(client::clusters),
        "user" => line.target().in_kubeconfig(client::users),
        _ => {
            let shown = arg.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
            let known = shown.map(|it| {
                Candidate::new(it.get_name()).with_description(first_sentence(it.get_help()))
            });
            Completions { paths: arg.get_value_hint(), ..Completions::new(known) }
        }
    }
}

/// The first sentence of a help text, without its default.
fn first_sentence(help: Option<&StyledStr>) -> String {
    let mut text = help.map(ToString::to_string).unwrap_or_default();
    let end = ["\n", ". ", " [default"].iter().filter_map(|mark| text.find(mark)).min();
    text.truncate(end.unwrap_or(text.len()));
    text
}
