//! The names of objects, as users type them and as other objects give them.

/// Whether the API server would accept the name, length aside, so that it is fit for a request.
pub fn is_valid(text: &str) -> bool {
    is_plain(text)
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !text.contains(|c: char| c.is_ascii_uppercase())
}

/// Whether a word is meant as a name, and not as a path or a selector. A dump can hold such a name
/// even if no server would.
pub fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
}

/// The name in `NAME`, or in `TYPE/NAME` as `-o name` prints it. `kind` is in lower case.
pub fn without_type<'t>(text: &'t str, kind: &str) -> &'t str {
    let typed = text.split_once('/').filter(|(given, _)| given.to_lowercase().contains(kind));
    typed.map_or(text, |(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_valid_name_goes_into_a_request() {
        for (text, plain, valid) in [
            ("web-0.a", true, true),
            ("Web", true, false),
            ("..", true, false),
            ("-x", true, false),
            ("a/b", false, false),
            ("a=b", false, false),
            ("", false, false),
        ] {
            assert_eq!((is_plain(text), is_valid(text)), (plain, valid), "{text:?}");
        }
    }
}
