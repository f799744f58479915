//! A command line that is still being typed. clap's own parser takes only a finished one.

use std::path::{Path, PathBuf};

use clap::{Arg, Command, CommandFactory, Parser};
use unstuck_client::ConnectionFlags;

use crate::flags::{InputFlags, ScopeFlags};

/// What the word under the cursor is.
pub(super) enum Cursor {
    Flag,
    /// The value of this flag.
    Value(Arg),
    /// A subcommand, or this positional argument.
    Operand(Option<Arg>),
    /// It follows a flag that we do not know, and which might have named another cluster.
    Unknown,
}

pub struct CommandLine {
    /// The innermost command so far, with the global flags of those around it.
    pub(super) command: Command,
    /// Such as `why-pending`.
    pub(super) plugin: String,
    subcommand: Option<String>,
    pub(super) flags: Vec<(Arg, Option<String>)>,
    operands: Vec<String>,
    /// Whether `--` has been passed.
    pub(super) is_escaped: bool,
    cursor: Cursor,
    /// What candidates must repeat, such as the `-o` of `-ojs`.
    pub(super) prefix: String,
    /// Whether the value under the cursor is in one word with its flag.
    pub(super) is_attached: bool,
    partial: String,
}

/// The flags that say where names come from.
#[derive(Clone, Parser)]
#[command(no_binary_name = true, args_override_self = true)]
pub(super) struct SourceFlags {
    #[command(flatten)]
    pub scope: ScopeFlags,
    #[command(flatten)]
    pub input: InputFlags,
    #[command(flatten)]
    pub connection: ConnectionFlags,
}

/// A word that begins with a dash.
struct Flags<'w> {
    /// Those that are complete without a value.
    switches: Vec<Arg>,
    /// The one that takes a value, and what the word has of that.
    last: Option<(Arg, Option<&'w str>)>,
}

impl CommandLine {
    /// The last word is the one under the cursor.
    pub(super) fn read(mut command: Command, words: &[String]) -> Self {
        command.build();
        let (partial, typed) = words.split_last().map_or(("", words), |(last, all)| (last, all));
        let mut line = Self {
            plugin: command.get_name().trim_start_matches("kubectl-").to_owned(),
            command,
            subcommand: None,
            flags: Vec::new(),
            operands: Vec::new(),
            is_escaped: false,
            cursor: Cursor::Operand(None),
            prefix: String::new(),
            is_attached: false,
            partial: partial.to_owned(),
        };
        typed.iter().for_each(|word| line.take(word));
        if matches!(line.cursor, Cursor::Operand(_)) {
            line.locate(partial);
        }
        line
    }

    /// What has been typed of the value under the cursor.
    pub fn partial(&self) -> &str {
        &self.partial
    }

    pub fn subcommand(&self) -> Option<&str> {
        self.subcommand.as_deref()
    }

    /// The positional arguments before the cursor, from the subcommand on.
    pub fn operands(&self) -> &[String] {
        &self.operands
    }

    /// The values that were given to the flag with this clap id.
    pub fn values(&self, id: &str) -> impl Iterator<Item = &str> {
        let given = self.flags.iter().filter(move |(arg, _)| arg.get_id() == id);
        given.filter_map(|(_, value)| value.as_deref())
    }

    pub(super) fn cursor(&self) -> &Cursor {
        &self.cursor
    }

    /// `None` if a flag is wrong, since names from the default cluster would then mislead.
    pub(super) fn source(&self) -> Option<SourceFlags> {
        let definition = SourceFlags::command();
        let words = self.flags.iter().filter_map(|(arg, value)| {
            let own = definition.get_arguments().find(|own| own.get_id() == arg.get_id())?;
            let long =
                own.get_long().filter(|long| !matches!(*long, "save" | "assume-complete"))?;
            Some(value.as_ref().map_or(format!("--{long}"), |value| format!("--{long}={value}")))
        });
        let mut source = SourceFlags::try_parse_from(words).ok()?;
        for path in &mut source.input.from {
            *path = without_cluster(path);
        }
        Some(source)
    }

    pub(super) fn repeats(positional: &Arg) -> bool {
        positional.get_num_args().is_some_and(|count| count.max_values() > 1)
    }

    fn take(&mut self, word: &str) {
        match std::mem::replace(&mut self.cursor, Cursor::Operand(None)) {
            Cursor::Unknown => self.cursor = Cursor::Unknown,
            Cursor::Value(arg) => self.flags.push((arg, Some(word.to_owned()))),
            _ if self.is_escaped => self.operands.push(word.to_owned()),
            _ if word == "--" => self.is_escaped = true,
            _ if word.starts_with('-') && word != "-" => self.take_flags(word),
            _ if !self.operands.is_empty() => self.operands.push(word.to_owned()),
            _ => match self.command.find_subcommand(word) {
                Some(inner) => {
                    self.subcommand.get_or_insert_with(|| inner.get_name().to_owned());
                    self.command = inner.clone();
                }
                None => self.operands.push(word.to_owned()),
            },
        }
    }

    fn take_flags(&mut self, word: &str) {
        let Some(Flags { switches, last }) = self.split(word) else {
            self.cursor = Cursor::Unknown;
            return;
        };
        self.flags.extend(switches.into_iter().map(|arg| (arg, None)));
        match last {
            Some((arg, None)) => self.cursor = Cursor::Value(arg),
            Some((arg, value)) => self.flags.push((arg, value.map(str::to_owned))),
            None => {}
        }
    }

    fn locate(&mut self, word: &str) {
        if self.is_escaped || !word.starts_with('-') {
            let positionals: Vec<_> = self.command.get_positionals().collect();
            let last = positionals.last().filter(|arg| Self::repeats(arg));
            let next = positionals.get(self.operands.len()).or(last);
            self.cursor = Cursor::Operand(next.map(|arg| (*arg).clone()));
            return;
        }
        self.cursor = Cursor::Flag;
        if let Some(Flags { switches, last: Some((arg, Some(value))) }) = self.split(word) {
            let prefix = &word[..word.len() - value.len()];
            // The shells' scripts put back a flag that ends in `=` themselves.
            self.prefix = if prefix.ends_with('=') { String::new() } else { prefix.to_owned() };
            self.flags.extend(switches.into_iter().map(|arg| (arg, None)));
            self.is_attached = true;
            self.cursor = Cursor::Value(arg);
            self.partial = value.to_owned();
        }
    }

    /// `None` if the word has a flag that the command lacks.
    fn split<'w>(&self, word: &'w str) -> Option<Flags<'w>> {
        let needs_value =
            |arg: &Arg| arg.get_action().takes_values() && !arg.is_require_equals_set();
        let mut switches = Vec::new();
        if let Some(long) = word.strip_prefix("--") {
            let (name, value) = long.split_once('=').map_or((long, None), |(a, b)| (a, Some(b)));
            let arg =
                self.command.get_arguments().find(|arg| arg.get_long() == Some(name))?.clone();
            return Some(match value.is_some() || needs_value(&arg) {
                true => Flags { switches, last: Some((arg, value)) },
                false => Flags { switches: vec![arg], last: None },
            });
        }
        let mut letters = word.strip_prefix('-')?.chars();
        while let Some(letter) = letters.next() {
            let arg = self.command.get_arguments().find(|arg| arg.get_short() == Some(letter))?;
            let rest = letters.as_str();
            if needs_value(arg) || rest.starts_with('=') {
                let value = rest.strip_prefix('=').or(Some(rest).filter(|rest| !rest.is_empty()));
                return Some(Flags { switches, last: Some((arg.clone(), value)) });
            }
            switches.push(arg.clone());
        }
        Some(Flags { switches, last: None })
    }
}

/// A plugin that reads several clusters takes `--from CLUSTER=PATH`.
fn without_cluster(path: &Path) -> PathBuf {
    match path.to_str().and_then(|text| text.split_once('=')) {
        Some((_, rest)) if !path.exists() => rest.into(),
        _ => path.to_owned(),
    }
}
