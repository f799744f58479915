//! Text from the operator, Ironic or a BMC, made fit to show and to store.

use unstuck_core::redact;
use unstuck_core::text::one_line;

const LONGEST: usize = 600;
const MASK: &str = "***";

/// One line of bounded length, without quoted objects or whatever looks like a credential.
pub fn sanitize(message: &str) -> String {
    let text = message.trim();
    let cut = text.char_indices().nth(16 * LONGEST).map_or(text, |(end, _)| &text[..end]);
    let masked = redact::shell(&mask_labelled(&one_line(&redact::unrecorded(cut))));
    let shown = match masked.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}...", &masked[..end]),
        None => masked,
    };
    redact::note_quote(message, &shown);
    shown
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
