//! Commands for the user to paste into a POSIX shell.

use itertools::Itertools;

use crate::text::one_line;

/// Quotes each word, so that the command does only what it shows.
pub fn command<T: AsRef<str>>(words: impl IntoIterator<Item = T>) -> String {
    words.into_iter().map(|word| quote(&one_line(word.as_ref()))).join(" ")
}

fn quote(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_./=:@,+".contains(c);
    if !word.is_empty() && !word.starts_with('=') && word.chars().all(plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn nothing_in_a_word_is_left_to_the_shell() {
        let words = ["kubectl", "--context=a b", "$(reboot)", "it's", "", "{\"a\":1}"];
        assert_eq!(
            super::command(words),
            r#"kubectl '--context=a b' '$(reboot)' 'it'\''s' '' '{"a":1}'"#
        );
    }
}
