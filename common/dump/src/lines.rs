//! Tells the lines of a dump from what a terminal or a ticket puts around them.

use unstuck_core::redact;
use unstuck_core::text::one_line;

/// How much of a line, or of the start of a JSON value, decides what it is.
pub(super) const LOOKAHEAD: usize = 1024;
pub(super) const NO_BREAK_SPACES: &str =
    "the file has no-break spaces, as if it was copied from a web page";
pub(super) const LOG_START: &str = "==== START logs for container ";

/// Lines of kubectl's that take nothing away from the output, and the marks around pasted text.
const NOTICES: [&str; 14] = [
    "Warning: ",
    "warning: ",
    "WARNING",
    "No resources found",
    "Cluster info dumped to",
    // kubectl leaves that kind or object out whole, so it counts as unknown.
    "Error from server (Forbidden)",
    "Error from server (NotFound)",
    "error: the server doesn't have a resource type",
    "```",
    "~~~",
    "{code",
    "{noformat",
    "%YAML",
    "==> ",
];
/// After one of these, kubectl prints the pages that it had got.
const FAILURES: [&str; 4] =
    ["Error from server", "error: ", "Unable to connect to the server", "The connection to the"];
const PROMPT_ENDS: [char; 9] = ['$', '#', '%', '>', '❯', '➜', 'λ', '»', '›'];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Line {
    Json,
    Yaml,
    /// `---`, `...`, or the byte-order mark of a file that was appended. Each is three bytes.
    Separator,
    Comment,
    /// A prompt, a warning or a fence.
    Noise,
    LogStart,
    Failure,
    Describe,
    TableHead,
    /// Other text that cannot begin an object.
    Prose,
}

/// `head` starts where the line does, and may go on past its end.
pub(super) fn classify(head: &[u8]) -> Line {
    if is_json(head) {
        return Line::Json;
    }
    let line = String::from_utf8_lossy(first_line(head));
    let line = line.trim_end();
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| line.starts_with(prefix));
    match line.split_ascii_whitespace().next().unwrap_or_default() {
        _ if line.starts_with('\u{feff}') => Line::Separator,
        "---" | "..." if !line.starts_with(' ') => Line::Separator,
        word if word.starts_with('#') => Line::Comment,
        _ if line.starts_with(LOG_START) => Line::LogStart,
        _ if starts(&NOTICES) || is_klog(line) => Line::Noise,
        _ if starts(&FAILURES) => Line::Failure,
        _ if line.starts_with("Name:  ") => Line::Describe,
        "-" | "?" => Line::Yaml,
        word if is_key(word) || line.contains(" : ") && !line.contains("kubectl") => Line::Yaml,
        word if word.starts_with(['{', '}', ']', '"', '\'', ',', '&', '!']) => Line::Yaml,
        word if word == "[" || word.starts_with("[{") => Line::Yaml,
        _ if line.contains("apiVersion") || line.contains("\"metadata\"") => Line::Yaml,
        "NAME" | "NAMESPACE" | "LAST" if !line.contains(char::is_lowercase) => Line::TableHead,
        _ if is_prompt(line) => Line::Noise,
        _ if line.starts_with([' ', '\t', '[']) => Line::Yaml,
        _ if is_above_prompt(head) => Line::Noise,
        _ => Line::Prose,
    }
}

pub(super) fn first_line(head: &[u8]) -> &[u8] {
    &head[..memchr::memchr(b'\n', head).unwrap_or(head.len())]
}

/// The start of a line, in quotes, for a message. A long single word is left out, because it may be
/// the wrapped end of a secret.
pub(super) fn quote(head: &[u8]) -> String {
    const LONGEST_WORD: usize = 16;
    const LONGEST_QUOTE: usize = 80;
    let line = String::from_utf8_lossy(first_line(head));
    let line = line.trim();
    if line.len() > LONGEST_WORD && !line.contains(char::is_whitespace) {
        return "this line".into();
    }
    let line = redact::unrecorded(line);
    let shown = &line[..line.floor_char_boundary(LONGEST_QUOTE)];
    format!("\"{}{}\"", one_line(shown), if shown.len() < line.len() { "..." } else { "" })
}

/// YAML has braces too, but mostly leaves its keys unquoted.
fn is_json(head: &[u8]) -> bool {
    let mut marks = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (marks.next(), marks.next(), marks.next()),
        (Some(b'{'), Some(b'"' | b'}') | None, _)
            | (Some(b'['), Some(b']' | b'[') | None, _)
            | (Some(b'['), Some(b'{'), Some(b'"' | b'}') | None)
    )
}

fn is_key(word: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./<".contains(c);
    word.strip_suffix(':').is_some_and(|key| key.chars().all(is_plain))
}

/// Such as `W0823 12:30:00.000000`.
fn is_klog(line: &str) -> bool {
    matches!(line.as_bytes().first_chunk::<9>(),
        Some([b'I' | b'W' | b'E', date @ .., b' ', _, _, b':']) if date.iter().all(u8::is_ascii_digit))
}

fn is_prompt(line: &str) -> bool {
    line.split_whitespace().any(|word| {
        word.ends_with(PROMPT_ENDS) || word.contains("kubectl") || matches!(word, "oc" | "k")
    })
}

/// Some prompts have the folder on a line of its own, above the one for the command.
fn is_above_prompt(head: &[u8]) -> bool {
    let next = head.get(first_line(head).len() + 1..).unwrap_or_default();
    let next = String::from_utf8_lossy(first_line(next));
    let mark = next.trim_end().split(' ').next().unwrap_or_default();
    mark.ends_with(PROMPT_ENDS) && !mark.contains(char::is_alphanumeric) && !mark.starts_with('#')
}

/// Whether a file of no known extension is a dump.
pub(super) fn starts_with_objects(head: &[u8]) -> bool {
    let mut rest = head.trim_ascii_start();
    let mut prefaces = 0;
    while !rest.is_empty() {
        match classify(rest) {
            Line::Noise | Line::Comment | Line::Separator => {}
            Line::Prose | Line::Failure if prefaces < 2 => prefaces += 1,
            Line::Json => return mentions_objects(rest),
            _ => return rest.starts_with(b"apiVersion:") || rest.starts_with(b"kind:"),
        }
        rest = rest[first_line(rest).len()..].trim_ascii_start();
    }
    false
}

/// Whether a file is blank, or ends after its first key.
pub(super) fn is_truncated(head: &[u8]) -> bool {
    let text = head.trim_ascii();
    text.is_empty() || (text.starts_with(b"apiVersion:") && !text.contains(&b'\n'))
}

/// The plural and the namespace of a list that kubectl was refused. Empty is every namespace.
pub(super) fn forbidden(head: &[u8]) -> Option<(String, String)> {
    let line = String::from_utf8_lossy(first_line(head));
    let quoted = |label: &str| Some(line.split_once(label)?.1.split('"').next()?.to_owned());
    if !line.starts_with("Error from server") {
        return None;
    }
    let plural = quoted("cannot list resource \"")?;
    Some((plural, quoted("in the namespace \"").unwrap_or_default()))
}

/// Whether a file that cannot be read was meant to hold objects.
pub(super) fn mentions_objects(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(head);
    ["apiVersion", "\"kind\"", "\nkind:"].iter().any(|key| head.contains(key))
        || head.starts_with("kind:")
}
