//! What every plugin offers: all that its definition says, and the names for kubectl's own flags.

use clap::{Arg, ArgAction, builder::StyledStr};
use unstuck_client as client;
use unstuck_core::objects::{Namespace, Object};

use super::{Candidate, Line, Offer};

pub(super) fn subcommands(line: &Line) -> Vec<Candidate> {
    let may_follow = line.operands().is_empty() && !line.is_escaped;
    let shown = line.command.get_subcommands().filter(|inner| may_follow && !inner.is_hide_set());
    shown.map(|inner| Candidate::new(inner.get_name()).noted(gist(inner.get_about()))).collect()
}

/// The flags that have not been given, or that may be repeated.
pub(super) fn flags(line: &Line) -> Vec<Candidate> {
    let is_spent = |arg: &Arg| {
        !matches!(arg.get_action(), ArgAction::Append)
            && line.flags.iter().any(|(given, _)| given.get_id() == arg.get_id())
    };
    let open = line.command.get_arguments().filter(|arg| !arg.is_hide_set() && !is_spent(arg));
    open.flat_map(|arg| {
        let long = arg.get_long().map(|long| format!("--{long}"));
        let words = long.into_iter().chain(arg.get_short().map(|short| format!("-{short}")));
        words.map(|word| Candidate::new(word).noted(gist(arg.get_help())))
    })
    .collect()
}

pub(super) fn values(arg: &Arg, line: &Line) -> Offer {
    match arg.get_id().as_str() {
        "namespace" => line.place().names(Namespace::KIND, ""),
        "context" => line.place().contexts(""),
        "cluster" => line.place().in_kubeconfig(client::clusters),
        "user" => line.place().in_kubeconfig(client::users),
        _ => {
            let shown = arg.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
            let known = shown.map(|it| Candidate::new(it.get_name()).noted(gist(it.get_help())));
            Offer { paths: arg.get_value_hint(), ..Offer::of(known) }
        }
    }
}

/// The first sentence of a help text, without its default.
fn gist(help: Option<&StyledStr>) -> String {
    let mut text = help.map(ToString::to_string).unwrap_or_default();
    let end = ["\n", ". ", " [default"].iter().filter_map(|mark| text.find(mark)).min();
    text.truncate(end.unwrap_or(text.len()));
    text
}
