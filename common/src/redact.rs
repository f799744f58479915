//! Best-effort removal of credentials from free text, such as a kubelet's message.

use crate::output::one_line;

pub const MASK: &str = "***";
const SENSITIVE: [&str; 7] =
    ["token", "password", "passwd", "secret", "signature", "credential", "key"];

/// Gives what stands in place of a secret.
pub(crate) type Mask<'a> = &'a mut dyn FnMut(&str) -> String;

/// Masks the user information of URLs, and the values of query parameters that sound secret.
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
    text.split_inclusive(char::is_whitespace).map(|piece| word(piece, mask)).collect()
}

pub(crate) fn shell_with(line: &str, mask: Mask) -> String {
    let (mut masked, mut rest, mut last) = (String::new(), line, "");
    let mut masks_next = false;
    loop {
        let (space, text) = rest.split_at(rest.len() - rest.trim_start().len());
        masked += space;
        let core = text.split(char::is_whitespace).next().unwrap_or_default();
        if core.is_empty() {
            return masked;
        }
        let name = core.split_once('=').map(|(name, _)| name);
        let kept = match name.filter(|name| is_sensitive(name) && !name.contains("://")) {
            _ if masks_next => Some(0),
            Some(name) => Some(name.len() + 1),
            None => later_option(core),
        };
        masks_next = kept.is_none() && announces_secret(last, core);
        last = core;
        let Some(kept) = kept else {
            masked += &word(core, mask);
            rest = &text[core.len()..];
            continue;
        };
        let (value, after) = text[kept..].split_at(value_length(&text[kept..]));
        masked += &text[..kept];
        masked += &mask(value);
        (rest, last) = (after, "");
    }
}

/// Where the secret starts in a list of options, such as a mount's `user=a,password=b`.
fn later_option(word: &str) -> Option<usize> {
    let mut commas = word.match_indices(',').filter(|_| !word.contains("://"));
    commas.find_map(|(comma, _)| {
        let (name, _) = word[comma + 1..].split_once('=')?;
        (!name.contains(',') && is_sensitive(name)).then_some(comma + name.len() + 2)
    })
}

fn announces_secret(before: &str, word: &str) -> bool {
    let is_flag = word.starts_with("--") && !word.contains(['=', ':', '@']);
    let lower = word.to_ascii_lowercase();
    let is_api_key = ["api-key", "apikey", "access-key", "secret-key"]
        .iter()
        .any(|name| lower.trim_end_matches(':').ends_with(name));
    word == "Bearer"
        || (matches!(&*lower, "basic" | "token")
            && before.to_ascii_lowercase().ends_with("authorization:"))
        || (is_api_key && (is_flag || word.ends_with(':')))
        || (is_flag && is_sensitive(word) && !word.ends_with("key") && !word.ends_with("auth"))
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

fn word(word: &str, mask: Mask) -> String {
    let Some((scheme, rest)) = word.split_once("://") else { return bare(word, mask) };
    // An image reference ends in `@sha256:…`, and that is no credential.
    let name = rest.split("@sha256:").next().unwrap_or_default();
    let address = name.split('?').next().unwrap_or_default();
    // What is no port after a colon is a password, which may hold a `?`.
    let is_password = |(_, port): (&str, &str)| port.parse::<u16>().is_err();
    let is_open =
        !address.contains(['/', '@', ']']) && address.split_once(':').is_some_and(is_password);
    let (login, rest) = match if is_open { name } else { address }.rfind('@') {
        Some(end) => (mask(&rest[..end]), &rest[end..]),
        None => (String::new(), rest),
    };
    let (address, query) = rest.split_at(rest.find(['?', '#', ';']).unwrap_or(rest.len()));
    // Go's JSON spells `&` with a backslash, and JDBC has `;`.
    let pairs =
        query.split_inclusive(['&', '#', ';']).flat_map(|pair| pair.split_inclusive("\\u0026"));
    let query: String = pairs.map(|pair| parameter(pair, mask)).collect();
    format!("{}://{login}{address}{query}", bare(scheme, mask))
}

/// `user:password@host`, with no scheme.
fn bare(word: &str, mask: Mask) -> String {
    let is_login = |user: &str| (user.contains(':') && !user.contains('/')) || is_mask(user);
    match word.rsplit_once('@') {
        Some((user, host)) if is_login(user) && !host.starts_with("sha256:") => {
            format!("{}@{host}", mask(user))
        }
        _ => word.to_owned(),
    }
}

/// In a saved file, a mask may have a number.
pub(crate) fn is_mask(text: &str) -> bool {
    text.strip_prefix(MASK).is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_digit()))
}

fn parameter(parameter: &str, mask: Mask) -> String {
    match parameter.split_once('=') {
        Some((name, value)) if is_sensitive(name) => {
            let end = value
                .find(|c: char| c.is_whitespace() || "&\"'".contains(c))
                .unwrap_or(value.len());
            format!("{name}={}{}", mask(&value[..end]), &value[end..])
        }
        _ => parameter.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::saved::Masks;

    #[test]
    fn masks_variables_and_flags_in_a_command() {
        let line = "API_TOKEN=abc make --password  xyz N=1 https://e.com/?token=t&a=b";
        assert_eq!(
            super::shell(line),
            "API_TOKEN=*** make --password  *** N=1 https://e.com/?token=***&a=b"
        );
    }

    #[test]
    fn masks_credentials_and_keeps_the_rest() {
        for (text, expected) in [
            (
                "me:pw@example.com:1 https://me:pw@e.com/a@sha256:ab",
                "***@example.com:1 https://***@e.com/a@sha256:ab",
            ),
            (
                "pull https://me:p@ss@example.com/v2 failed",
                "pull https://***@example.com/v2 failed",
            ),
            (
                "Get \"https://e.com/b?X-Sig=abc&n=1&token=x\": EOF",
                "Get \"https://e.com/b?X-Sig=***&n=1&token=***\": EOF",
            ),
            (
                "oci://example.com/app@sha256:ab me@example.com",
                "oci://example.com/app@sha256:ab me@example.com",
            ),
        ] {
            assert_eq!(super::text(text), expected);
        }
    }

    /// Ways in which a secret stands in a word or two, at the `#`.
    const FORMS: [&str; 19] = [
        "https://example.com/?pwd=#",
        "jdbc:sqlserver://db;user=me;password=#",
        "https://example.com/?a=1\\u0026token=#",
        "https://me:#@example.com/a",
        "redfish://me:a?#@192.0.2.1",
        "url=\"https://#@example.com\",",
        "https://example.com/?a=1&access_token=#&b=2",
        "me:#@tcp(db:3306)/shop",
        "me:#@one,https://two",
        "API_KEY=#",
        "PASSWORD='a # b'",
        "--token #",
        "Bearer #",
        "Authorization: Basic #",
        "Authorization: token #",
        "X-Api-Key: #",
        "--api-key #",
        "DB_PASS=#",
        "username=me,password=#",
    ];

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_secret_is_masked_wherever_it_stands(
            before in "([a-j.]{1,8} ){0,3}",
            form in 0..FORMS.len(),
            secret in "Z[A-Za-z0-9%._~+-]{7,20}",
            after in "( [a-j.]{1,8}){0,3}",
        ) {
            let line = format!("{before}{}{after}", FORMS[form].replace('#', &secret));
            let masked = super::shell(&line);
            prop_assert!(!masked.contains(&secret), "{masked}");
            prop_assert!(masked.starts_with(&before) && masked.ends_with(&after), "{masked}");
            prop_assert!(form > 8 || !super::text(&line).contains(&secret));
        }

        /// A replay prints what a saved file holds, and has to print the same as the first run.
        #[test]
        fn masking_for_a_file_changes_nothing_that_is_shown(
            line in "(https://|me|:|@|/|\\?|&|token|=|--| |\"|é|@sha256:|Bearer ){0,14}",
        ) {
            let mut masks = Masks::default();
            prop_assert_eq!(super::text(&masks.in_text(&line)), super::text(&line));
            prop_assert_eq!(super::shell(&masks.in_script(&line)), super::shell(&line));
        }
    }
}
