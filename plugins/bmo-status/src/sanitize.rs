//! Text from the operator, Ironic or a BMC, made fit to show and to store.

use unstuck_core::redact;
use unstuck_core::text::one_line;

const LONGEST: usize = 1000;
/// Of a longer text, this much of the start stays. The rest is its end, where a BMC's reason is.
const START: usize = 400;
const CUT: &str = " ... ";
const MASK: &str = "***";

/// One line of bounded length, without quoted objects or whatever looks like a credential.
pub fn sanitize(message: &str) -> String {
    let text = message.trim();
    let cut = text.char_indices().nth(64 * LONGEST).map_or(text, |(end, _)| &text[..end]);
    let masked = redact::shell(&mask_labelled(&one_line(&redact::unrecorded(cut))));
    let shown = if masked.chars().count() > LONGEST { without_middle(&masked) } else { masked };
    redact::note_quote(message, &shown);
    shown
}

fn without_middle(text: &str) -> String {
    let letters = Vec::from_iter(text.chars());
    let start = String::from_iter(&letters[..START]);
    let end = String::from_iter(&letters[letters.len() - (LONGEST - START - CUT.len())..]);
    let start = start.rsplit_once(' ').map_or(&*start, |(words, _)| words);
    format!("{start}{CUT}{}", end.split_once(' ').map_or(&*end, |(_, words)| words))
}

pub fn is_uuid(word: &str) -> bool {
    word.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && word.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

/// The words of a text. A UUID is one word.
pub fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '-')
}

/// The same but for UUIDs and numbers of five digits or more, such as a client's port.
pub fn is_alike(a: &str, b: &str) -> bool {
    fn parts(text: &str) -> impl Iterator<Item = &str> {
        let words = words_of(text).filter(|word| !is_uuid(word)).flat_map(|word| word.split('-'));
        words.filter(|word| word.len() < 5 || !word.bytes().all(|byte| byte.is_ascii_digit()))
    }
    a == b || parts(a).eq(parts(b))
}

/// Masks what follows `password:` in JSON, Python or prose, ipmitool's `-P`, and a `Basic` token.
fn mask_labelled(text: &str) -> String {
    let lower = text.to_ascii_lowercase();
    let mut masked = String::new();
    let mut done = 0;
    let labels = lower.match_indices("password").chain(text.match_indices(" -P "));
    let mut labels = Vec::from_iter(labels.chain(lower.match_indices(": basic ")));
    labels.sort_unstable();
    for (start, label) in labels {
        let rest = &text[start + label.len()..];
        let value = match label {
            "password" => match rest.trim_start_matches(['\\', '"', '\'']).strip_prefix(':') {
                Some(value) => value.trim_start().trim_start_matches('\\'),
                None if rest.starts_with(" is ") => &rest[4..],
                None => continue,
            },
            _ => rest,
        };
        let quote = value.chars().next().filter(|c| matches!(c, '"' | '\''));
        let value = &value[usize::from(quote.is_some())..];
        let from = text.len() - value.len();
        if from >= done {
            masked += &text[done..from];
            masked += MASK;
            done = from + value.find(quote.unwrap_or(' ')).unwrap_or(value.len());
        }
    }
    masked + &text[done..]
}

/// Whether the text holds any of the phrases, which are in lower case.
pub fn mentions(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}

#[cfg(test)]
mod tests {
    use super::sanitize;

    #[test]
    fn a_long_error_keeps_its_start_its_end_and_its_dates() {
        let start = "Mount failed at 2026-12-29 05:34:22.123, and since 2026-12-29T05:34:22+00:00.";
        let shown = sanitize(&format!("{start} {}No licence.", "Then it went on. ".repeat(500)));
        assert!(shown.starts_with(start) && shown.ends_with("on. No licence."), "{shown}");
        assert!(shown.len() <= super::LONGEST && sanitize(&shown) == shown);
    }

    #[test]
    fn masks_passwords_however_they_are_labelled() {
        for (text, expected) in [
            ("{'redfish_password': 'a b', 'x': 1}", "{...}"),
            (r#"{"Password":"hunter2"}"#, "{...}"),
            ("the password is hunter2", "the password is ***"),
            ("ipmitool -U root -P hunter2 power on", "ipmitool -U root -P *** power on"),
            ("Authorization: Basic aGk= sent", "Authorization: Basic *** sent"),
            ("GET https://root:hunter2@192.0.2.1/ failed", "GET https://***@192.0.2.1/ failed"),
            ("Incorrect username or password", "Incorrect username or password"),
        ] {
            assert_eq!(sanitize(text), expected);
        }
    }
}
