//! Of a repeatable flag on both sides of a subcommand, clap would keep only the later values.

use std::ffi::OsString;

use clap::{ArgAction, Command};

/// Moves all the uses of each such flag to where its last one is.
pub(super) fn together(command: &Command, mut words: Vec<OsString>) -> Vec<OsString> {
    let repeatable = command
        .get_arguments()
        .filter(|arg| arg.is_global_set() && matches!(arg.get_action(), ArgAction::Append));
    for long in repeatable.filter_map(|arg| arg.get_long()) {
        let flag = format!("--{long}");
        let attached = format!("--{long}=");
        let mut uses = Vec::new();
        let mut others = Vec::new();
        let mut place = 0;
        let mut rest = words.into_iter();
        while let Some(word) = rest.next() {
            if word == *flag || word.as_encoded_bytes().starts_with(attached.as_bytes()) {
                let value = if word == *flag { rest.next() } else { None };
                uses.extend([word].into_iter().chain(value));
                place = others.len();
            } else {
                let is_last = word == "--";
                others.push(word);
                others.extend(rest.by_ref().take(if is_last { usize::MAX } else { 0 }));
            }
        }
        others.splice(place..place, uses);
        words = others;
    }
    words
}

#[cfg(test)]
mod tests {
    use clap::Arg;

    use super::*;

    #[test]
    fn values_on_both_sides_of_a_subcommand_all_count() {
        let from = Arg::new("from").long("from").global(true).action(ArgAction::Append);
        let command =
            Command::new("it").arg(from).subcommand(Command::new("plan").arg(Arg::new("name")));
        let words = "it --from a --from=b plan --from c -- --from".split(' ').map(OsString::from);
        let words = together(&command, words.collect());
        let matches = command.get_matches_from(words);
        assert_eq!(Vec::from_iter(matches.get_many::<String>("from").unwrap()), ["a", "b", "c"]);
        assert_eq!(matches.subcommand().unwrap().1.get_one::<String>("name").unwrap(), "--from");
    }
}
