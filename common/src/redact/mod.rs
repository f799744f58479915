//! Best-effort removal of credentials from free text, such as a kubelet's message.

mod command;
mod urls;

pub(crate) use self::command::Command;
use crate::output::one_line;

pub const MASK: &str = "***";
const SENSITIVE: [&str; 7] =
    ["token", "password", "passwd", "secret", "signature", "credential", "key"];

/// Unlike `key` or `secrets`, these never end the name of a label, a taint or a quota.
const CREDENTIALS: [&str; 8] =
    ["password", "passwd", "token", "secret", "secretkey", "accesskey", "accountkey", "apikey"];

/// Gives what stands in place of a secret.
pub(crate) type Mask<'a> = &'a mut dyn FnMut(&str) -> String;

/// Masks the credentials in URLs, and the values of options that can only be secret.
pub fn text(text: &str) -> String {
    text_with(text, &mut |_| MASK.into())
}

/// As [`text`], and also the values of variables and flags that sound secret, in a command or a log.
pub fn shell(line: &str) -> String {
    shell_with(line, &mut |_| MASK.into())
}

/// A line of a container's log, without colours or control codes, and with credentials masked.
/// Of one that redraws itself, as a progress bar does, only the last state is kept.
pub fn log_line(line: &[u8]) -> String {
    let plain = anstream::adapter::strip_str(&String::from_utf8_lossy(line)).to_string();
    shell(&one_line(plain.trim_end().rsplit('\r').next().unwrap_or_default()))
}

pub(crate) fn text_with(text: &str, mask: Mask) -> String {
    let mut is_announced = false;
    masked(text, mask, |word| {
        let announces = word == "Bearer"
            || (word.starts_with("--") && !word.contains(['=', ':', '@']) && is_credential(word));
        // In prose, an ordinary word may follow.
        let is_ordinary =
            word.len() < 12 && word.chars().all(|c| c.is_ascii_lowercase() || ",.:".contains(c));
        let is_secret = is_announced && !is_ordinary;
        is_announced = announces && !is_secret;
        if is_secret { Some(0) } else { assigned(word, is_credential) }
    })
}

pub(crate) fn shell_with(line: &str, mask: Mask) -> String {
    let mut command = Command::default();
    masked(line, mask, |word| command.next(word).or_else(|| assigned(word, is_sensitive)))
}

/// Whether [`text`] could change anything.
pub(crate) fn may_hold_secret(text: &str) -> bool {
    text.contains(['@', '=']) || ["://", "--", "Bearer"].iter().any(|mark| text.contains(mark))
}

/// `secret_in` is given each word in turn, and says where in it a secret starts.
fn masked(line: &str, mask: Mask, mut secret_in: impl FnMut(&str) -> Option<usize>) -> String {
    let (mut masked, mut rest) = (String::new(), line);
    loop {
        let (space, text) = rest.split_at(rest.len() - rest.trim_start().len());
        masked += space;
        let word = text.split(char::is_whitespace).next().unwrap_or_default();
        if word.is_empty() {
            return masked;
        }
        let Some(kept) = secret_in(word) else {
            masked += &urls::masked(word, mask);
            rest = &text[word.len()..];
            continue;
        };
        let (value, after) = text[kept..].split_at(value_length(&text[kept..]));
        masked += &urls::masked(&text[..kept], mask);
        masked += &mask(value);
        rest = after;
    }
}

/// Where the secret starts in `NAME=VALUE`, or in a list of them, such as a mount's options.
fn assigned(word: &str, is_secret: fn(&str) -> bool) -> Option<usize> {
    let url = word.find("://").unwrap_or(word.len());
    let mut signs = word.match_indices('=').map(|(sign, _)| sign);
    let secret = signs.find(|sign| {
        let before =
            word[..*sign].trim_end_matches(|c: char| c.is_alphanumeric() || "-_./".contains(c));
        // A URL's own parameters end sooner than the word does.
        (*sign < url || before.ends_with(',')) && is_secret(&word[before.len()..*sign])
    });
    secret.map(|sign| sign + 1)
}

fn is_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let joined = name.replace(['-', '_'], "");
    // A label's key may have a prefix, and may well be called `example.com/token`.
    is_sensitive(&name)
        && !name.contains('/')
        && CREDENTIALS.iter().any(|ending| joined.ends_with(ending))
}

/// A value ends with its word, but not within the quotes that it starts with.
fn value_length(text: &str) -> usize {
    let quote = text.chars().next().filter(|first| "\"'".contains(*first));
    let quoted = quote.and_then(|quote| text[1..].find(quote)).map_or(0, |end| end + 2);
    quoted + text[quoted..].find(char::is_whitespace).unwrap_or(text.len() - quoted)
}

pub(crate) fn is_sensitive(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["sig", "pass", "pwd", "auth"].iter().any(|ending| name.ends_with(ending))
        || SENSITIVE.iter().any(|word| name.contains(word))
}

/// In a saved file, a mask may have a number.
pub(crate) fn is_mask(text: &str) -> bool {
    text.strip_prefix(MASK).is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_digit()))
}

#[cfg(test)]
mod tests;
