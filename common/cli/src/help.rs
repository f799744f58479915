//! One layout for the help of every command: examples first, and only the flags that matter there.

use std::fmt::Write;

use clap::builder::StyledStr;
use clap::{Arg, ArgAction, Command};
use itertools::Itertools;

const TEMPLATE: &str = "{about}\n\n{before-help}{usage-heading} {usage}\n\n{all-args}{after-help}";

const EXIT_CODES: &str = "\
Exit codes: 0 done, 1 could not do it all, 2 wrong usage, 3 something is stuck, \
failed or was refused.";

/// The ids of the shared flags that only a command which writes has a use for.
pub const WRITING: &[&str] = &["yes", "dry_run"];
/// Those that only a command which can read a dump has a use for.
pub const DUMPS: &[&str] = &["from", "assume_complete", "save", "now"];

/// What the help of one command says beside its flags.
pub struct Topic {
    /// The subcommand, or nothing for the plugin itself.
    pub name: &'static str,
    /// The words after the command, and what they do.
    pub examples: &'static [(&'static str, &'static str)],
    /// The ids of global flags that mean nothing here. They are parsed, and not shown.
    pub unused: &'static [&'static [&'static str]],
}

/// Gives a plugin's command and its subcommands their help. `-h` and `--help` show the same.
pub fn apply_help(plugin: Command, topics: &[Topic]) -> Command {
    let help = Arg::new("help").short('h').long("help").action(ArgAction::HelpShort).global(true);
    let mut plugin = plugin
        .args_override_self(true)
        .max_term_width(80)
        .disable_help_flag(true)
        .arg(help.help("Print help").help_heading(None));
    let program = plugin.get_bin_name().unwrap_or_default().to_owned();
    let globals = plugin.get_arguments().filter(|arg| arg.is_global_set()).cloned().collect_vec();
    let footer = footer(&globals);
    for topic in topics {
        let lay_out = |command: Command| {
            let examples = examples(&command, &program, topic);
            command.help_template(TEMPLATE).before_help(examples).after_help(&footer)
        };
        let shown = |arg: &Arg| {
            let is_unused = topic.unused.concat().contains(&arg.get_id().as_str());
            arg.clone().hide(is_unused)
        };
        plugin = match topic.name {
            "" => lay_out(plugin),
            // clap hands a global flag down only to a subcommand that lacks it.
            name => plugin.mut_subcommand(name, |own| lay_out(own).args(globals.iter().map(shown))),
        };
    }
    plugin
}

fn examples(command: &Command, program: &str, topic: &Topic) -> StyledStr {
    let line = |words| [program, topic.name, words].iter().filter(|w| !w.is_empty()).join(" ");
    let width = topic.examples.iter().map(|(words, _)| line(words).len()).max().unwrap_or(0);
    let heading = command.get_styles().get_header();
    let mut text = StyledStr::new();
    // Writing to a string cannot fail.
    let _ = write!(text, "{heading}Examples:{heading:#}");
    for (words, purpose) in topic.examples {
        let _ = write!(text, "\n  {:width$}  # {purpose}", line(words));
    }
    text
}

fn footer(globals: &[Arg]) -> String {
    let rare = globals.iter().filter(|arg| arg.is_hide_short_help_set());
    let rare = rare.filter_map(Arg::get_long).map(|long| format!("--{long}")).join(" ");
    format!("Also, as in kubectl: {rare}\n\n{EXIT_CODES}")
}
