//! Counts and lists in English.

use itertools::Itertools;

/// `1 node`, `3 nodes`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The form of a word that agrees with `number`.
pub fn pluralize<'a>(number: usize, one: &'a str, many: &'a str) -> &'a str {
    if number == 1 { one } else { many }
}

/// `a`, `a and b`, `a, b and c`.
pub fn and(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items = items.into_iter().map(|item| item.to_string()).collect_vec();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// `a, b and 7 more`, where `names` begins a list of `total`. A single one is never left out.
pub fn truncated_list<T: ToString>(names: &[T], total: usize, few: usize) -> String {
    let shown = &names[..names.len().min(if total.saturating_sub(few) == 1 { total } else { few })];
    let listed = shown.iter().map(T::to_string).join(", ");
    match total.saturating_sub(shown.len()) {
        0 => listed,
        rest => format!("{listed} and {rest} more"),
    }
}

/// The text with a capital first letter.
pub fn capitalize(text: &str) -> String {
    let mut rest = text.chars();
    rest.next().map(|first| first.to_uppercase().chain(rest).collect()).unwrap_or_default()
}

/// An error's text without the system's number for it, which tells a user nothing.
pub fn without_errno(error: &str) -> &str {
    error.split(" (os error").next().unwrap_or_default()
}
