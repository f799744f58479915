//! Tab completion, through kubectl's protocol for plugins.
//!
//! `line` reads the typed words against the command's own definition, which gives the subcommands,
//! flags and fixed values. A plugin adds [`Completions`] that say which names go where. `subprocess`
//! fetches those names where they cannot disturb the shell, and `reply` words the answer.

mod candidates;
mod line;
mod repeated;
mod reply;
mod setup;
mod shared;
mod subprocess;

use std::io::{self, Write};
use std::path::Path;
use std::{env, process};

use clap::{Command, FromArgMatches};

use self::line::Cursor;
use self::reply::Reply;

pub use self::{
    candidates::{Candidate, Completions, Target},
    line::CommandLine,
};

/// The first argument that makes a plugin its own completer. No object can have this name.
const COMPLETE: &str = "__complete";
/// How kubectl begins the name of a completer.
const COMPLETER: &str = "kubectl_complete-";

/// What a plugin has to offer for the argument with this clap id.
pub type Completer = fn(&str, &CommandLine) -> Completions;

/// Adds the flag that sets up the plugin's completer.
pub fn with_setup(command: Command) -> Command {
    command.arg(setup::flag())
}

/// Parses the process's arguments. As with `--help`, a request to complete them or to set up the
/// completer is served here, and ends the process.
pub fn parse<C: FromArgMatches>(mut command: Command, completer: Completer) -> C {
    let args: Vec<_> = env::args_os().map(|arg| arg.to_string_lossy().into_owned()).collect();
    let is_completer = |program: &str| {
        let name = Path::new(program).file_name().unwrap_or_default();
        name.to_string_lossy().starts_with(COMPLETER)
    };
    match args.as_slice() {
        [_, first, words @ ..] if first == subprocess::LOOKUP => {
            subprocess::serve(completions(&CommandLine::read(command, words), completer).lookups)
        }
        [program, words @ ..] if is_completer(program) => complete(command, words, completer),
        [_, first, words @ ..] if first == COMPLETE => complete(command, words, completer),
        [_, words @ ..] if setup::is_wanted(words) => setup::run(&command),
        _ => {
            let words = repeated::together(&command, env::args_os().collect());
            let matches = command.try_get_matches_from_mut(words);
            C::from_arg_matches_mut(&mut matches.unwrap_or_else(|error| error.exit()))
                .unwrap_or_else(|error| error.format(&mut command).exit())
        }
    }
}

fn complete(command: Command, words: &[String], completer: Completer) -> ! {
    let line = CommandLine::read(command, words);
    let Completions { mut known, lookups, fallback, paths } = completions(&line, completer);
    if !lookups.is_empty() {
        known.extend(subprocess::ask(words));
    }
    let mut reply = Reply::new(&line, known, paths);
    if reply.is_empty() && !line.partial().is_empty() {
        reply = Reply::new(&line, fallback, paths);
    }
    // A shell that has stopped listening needs no answer.
    let _ = io::stdout().write_all(reply.to_string().as_bytes());
    process::exit(0)
}

fn completions(line: &CommandLine, completer: Completer) -> Completions {
    let value =
        |arg: &clap::Arg| shared::values(arg, line).and(completer(arg.get_id().as_str(), line));
    match line.cursor() {
        Cursor::Flag => Completions::new(shared::flags(line)),
        Cursor::Value(arg) => value(arg),
        Cursor::Operand(arg) => Completions::new(shared::subcommands(line))
            .and(arg.as_ref().map(value).unwrap_or_default()),
        Cursor::Unknown => Completions::default(),
    }
}
