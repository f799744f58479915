//! Tab completion, through kubectl's protocol for plugins.
//!
//! `line` reads the typed words against the command's own definition, which gives the subcommands,
//! flags and fixed values. A plugin adds an [`Offer`] that says which names go where. `lookout`
//! fetches those names where they cannot disturb the shell, and `reply` words the answer.

mod line;
mod lookout;
mod offer;
mod repeated;
mod reply;
mod setup;
mod shared;

use std::{
    env,
    io::{self, Write},
    path::Path,
    process,
};

use clap::{Command, FromArgMatches};

use self::{line::Cursor, reply::Reply};
pub use self::{
    line::Line,
    offer::{Candidate, Offer, Place},
};

/// The first argument that makes a plugin its own completer. No object can have this name.
const COMPLETE: &str = "__complete";
/// How kubectl begins the name of a completer.
const COMPLETER: &str = "kubectl_complete-";

/// What a plugin has to offer for the argument with this clap id.
pub type Offers = fn(&str, &Line) -> Offer;

/// Adds the flag that sets up the plugin's completer.
pub fn with_setup(command: Command) -> Command {
    command.arg(setup::flag())
}

/// Parses the process's arguments. As with `--help`, a request to complete them or to set up the
/// completer is served here, and ends the process.
pub fn parse<C: FromArgMatches>(mut command: Command, offers: Offers) -> C {
    let args: Vec<_> = env::args_os().map(|arg| arg.to_string_lossy().into_owned()).collect();
    let is_completer = |program: &str| {
        let name = Path::new(program).file_name().unwrap_or_default();
        name.to_string_lossy().starts_with(COMPLETER)
    };
    match args.as_slice() {
        [_, first, words @ ..] if first == lookout::LOOK => {
            lookout::serve(offer(&Line::read(command, words), offers).lookups)
        }
        [program, words @ ..] if is_completer(program) => complete(command, words, offers),
        [_, first, words @ ..] if first == COMPLETE => complete(command, words, offers),
        [_, words @ ..] if setup::is_wanted(words) => setup::run(&command),
        _ => {
            let words = repeated::together(&command, env::args_os().collect());
            let matches = command.try_get_matches_from_mut(words);
            C::from_arg_matches_mut(&mut matches.unwrap_or_else(|error| error.exit()))
                .unwrap_or_else(|error| error.format(&mut command).exit())
        }
    }
}

fn complete(command: Command, words: &[String], offers: Offers) -> ! {
    let line = Line::read(command, words);
    let Offer { mut known, lookups, fallback, paths } = offer(&line, offers);
    if !lookups.is_empty() {
        known.extend(lookout::ask(words));
    }
    let mut reply = Reply::new(&line, known, paths);
    if reply.is_empty() && !line.partial().is_empty() {
        reply = Reply::new(&line, fallback, paths);
    }
    // A shell that has stopped listening needs no answer.
    let _ = io::stdout().write_all(reply.to_string().as_bytes());
    process::exit(0)
}

fn offer(line: &Line, offers: Offers) -> Offer {
    let value =
        |arg: &clap::Arg| shared::values(arg, line).and(offers(arg.get_id().as_str(), line));
    match line.cursor() {
        Cursor::Flag => Offer::of(shared::flags(line)),
        Cursor::Value(arg) => value(arg),
        Cursor::Operand(arg) => {
            Offer::of(shared::subcommands(line)).and(arg.as_ref().map(value).unwrap_or_default())
        }
        Cursor::Lost => Offer::default(),
    }
}
