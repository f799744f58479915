//! Commands for the user to paste into a POSIX shell.

use itertools::Itertools;

use super::one_line;

/// Quotes each word, so that the command does only what it shows.
pub fn command<T: AsRef<str>>(words: impl IntoIterator<Item = T>) -> String {
    words.into_iter().map(|word| quote(&one_line(word.as_ref()))).join(" ")
}

/// A command whose `operands` come from a cluster or a file. If one looks like a flag, they go last.
pub fn with_operands(program: &[&str], operands: &[&str], flags: &[&str]) -> String {
    match operands.iter().any(|operand| operand.starts_with('-')) {
        true => command([program, flags, &["--"], operands].concat()),
        false => command([program, operands, flags].concat()),
    }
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
