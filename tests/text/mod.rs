//! Text from a cluster stays text: on a terminal, in a pasted command, in YAML and in a file's name.

mod dumps;
mod files;
mod help;
mod terminal;

/// Sets the window's title, clears the screen in 7 and in 8 bits, hides and reverses what follows,
/// rubs out what came before, and breaks the line in three ways.
pub const HOSTILE: &str =
    "\rx\u{1b}]0;title\u{7}\u{1b}[2J\u{9b}2J\u{1b}[8m\u{202e}\u{200f}\u{8}\u{7f}\u{85}\u{2028}z";

/// Fails unless the only control codes are newlines and the plugins' own styles.
#[track_caller]
pub fn assert_inert(title: &str, printed: &str) {
    let own = ["0", "1", "2", "32", "31;1", "35;1"].map(|style| format!("\u{1b}[{style}m"));
    let plain = own.iter().fold(printed.to_owned(), |text, style| text.replace(style, ""));
    let is_live = |c: char| c != '\n' && (c.is_control() || "\u{202e}\u{200f}\u{2028}".contains(c));
    let line = plain.split('\n').find(|line| line.contains(is_live));
    assert!(line.is_none(), "{title} prints {line:?}");
}
