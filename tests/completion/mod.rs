//! Tab completion through kubectl.

mod names;
mod scripts;
mod setup;
mod shells;
mod stage;
mod unattended;
mod words;

use std::process::Command;

use crate::run::{Run, in_repository, plugin_folder};

/// What a completer printed.
#[derive(Debug)]
struct Reply {
    words: Vec<String>,
    directive: u8,
}

impl Reply {
    /// A completer never fails, since kubectl would then offer file names.
    #[track_caller]
    fn from_command(command: &mut Command) -> Self {
        let ran = command.run().exits(0);
        let is_kubectls =
            |line: &&str| line.starts_with("[Debug]") || line.starts_with("Completion ended");
        let mut noise = ran.stderr.lines().filter(|line| !is_kubectls(line));
        assert_eq!(noise.next(), None, "{ran:?}");
        let mut lines: Vec<_> = ran.stdout.lines().collect();
        let directive = lines.pop().and_then(|last| last.strip_prefix(':')?.parse().ok());
        let words = lines.iter().filter_map(|line| line.split('\t').next()).map(str::to_owned);
        Self { words: words.collect(), directive: directive.expect("a directive comes last") }
    }

    /// With no kubectl and no kubeconfig. A line that ends in a space has an empty last word.
    #[track_caller]
    fn alone(line: &str) -> Self {
        Self::from_command(&mut completer(line))
    }
}

fn completer(line: &str) -> Command {
    let (plugin, words) = line.split_once(' ').expect("a line has a plugin and a word");
    let name = format!("kubectl_complete-{}", plugin.replace('-', "_"));
    let mut command = Command::new(plugin_folder().join(name));
    command.env_clear().env("KUBECONFIG", in_repository("no-such-kubeconfig"));
    command.current_dir(in_repository("")).args(words.split(' '));
    command
}

/// Checks each line against all the words that it should give. A busy machine can miss the
/// completer's deadline, which only ever loses words, so a short answer is asked for again.
#[track_caller]
fn assert_offers(ask: impl Fn(&str) -> Reply, cases: &[(&str, &str)]) {
    for (line, expected) in cases {
        let expected: Vec<_> = expected.split_whitespace().collect();
        let mut replies = std::iter::repeat_with(|| ask(line).words).take(10);
        let words = replies.find(|words| words.len() >= expected.len());
        assert_eq!(words.unwrap_or_else(|| ask(line).words), expected, "after {line:?}");
    }
}
