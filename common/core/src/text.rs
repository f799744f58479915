//! Makes text from a cluster or a file safe to print on a terminal.

/// Makes text from a cluster or a file safe for a terminal: one line, with no control codes.
pub fn one_line(text: &str) -> String {
    let safe = |c: char| match c {
        '\n' | '\r' | '\t' => ' ',
        _ if is_control_code(c) => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.chars().map(safe).collect()
}

/// Spells out the characters that JSON and YAML allow as they are, and that a terminal obeys.
/// They must all be within double quotes.
pub fn escaped(text: String) -> String {
    let is_left = |c: char| c != '\n' && is_control_code(c);
    // The bytes that such a character can begin with.
    if memchr::memchr3(0x7f, 0xc2, 0xe2, text.as_bytes()).is_none() && !text.contains('\u{61c}') {
        return text;
    }
    text.chars().fold(String::with_capacity(text.len()), |mut all, c| {
        match is_left(c) {
            true => all += &format!("\\u{:04x}", u32::from(c)),
            false => all.push(c),
        }
        all
    })
}

/// Whether a character controls a terminal, breaks a line, or changes the direction of text.
pub fn is_control_code(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
