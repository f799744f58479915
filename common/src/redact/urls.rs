//! The credentials in a word that may be a URL.

use itertools::Itertools;

use super::{Mask, is_mask, is_sensitive};

/// How many URLs within a URL's parameters are looked at.
const NESTING: usize = 4;

pub(super) fn masked(word: &str, mask: Mask) -> String {
    nested(word, mask, 0)
}

fn nested(word: &str, mask: Mask, depth: usize) -> String {
    let Some((scheme, rest)) = word.split_once("://") else { return bare(word, mask) };
    // An image reference ends in `@sha256:…`, and that is no credential.
    let name = rest.split("@sha256:").next().unwrap_or_default();
    let address = name.split('?').next().unwrap_or_default();
    // What is no port after a colon is a password, which may hold a `?`. So may one of digits.
    let authority = address.split('/').next().unwrap_or_default();
    let is_password =
        |(_, port): (&str, &str)| authority == address || port.parse::<u16>().is_err();
    let is_open =
        !authority.contains(['@', ']']) && authority.split_once(':').is_some_and(is_password);
    let (login, rest) = match if is_open { name } else { address }.rfind('@') {
        Some(end) => (mask(&rest[..end]), &rest[end..]),
        None => (String::new(), rest),
    };
    let (address, query) = rest.split_at(rest.find(['?', '#', ';']).unwrap_or(rest.len()));
    // Go's JSON spells `&` with a backslash.
    let pairs = query
        .split("\\u0026")
        .map(|part| part.split('&').map(|pair| parameters(pair, mask)).join("&"));
    let mut query = pairs.collect_vec().join("\\u0026");
    if let Some(inner) = query.find("://").filter(|_| depth < NESTING) {
        query = format!("{}{}", &query[..inner], nested(&query[inner..], mask, depth + 1));
    }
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

/// JDBC and fragments have further parameters after `;` and `#`, but a secret may hold those too.
fn parameters(text: &str, mask: Mask) -> String {
    let (mut masked, mut rest) = (String::new(), text);
    while let Some((name, after)) = rest.split_once('=') {
        masked += &rest[..=name.len()];
        rest = after;
        if is_sensitive(name.rsplit(['?', ';', '#']).next().unwrap_or_default()) {
            let value = after.split(['"', '\'']).next().unwrap_or_default();
            let starts_next = |(at, _): &(usize, &str)| {
                let next = value[at + 1..].split([';', '#']).next().unwrap_or_default();
                next.trim_end_matches('=').contains('=')
            };
            let end =
                value.match_indices([';', '#']).find(starts_next).map_or(value.len(), |(at, _)| at);
            masked += &mask(&value[..end]);
            rest = &after[end..];
        }
    }
    masked + rest
}
