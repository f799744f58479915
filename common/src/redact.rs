//! Best-effort removal of credentials from free text, such as a kubelet's message.

const MASK: &str = "***";
const SENSITIVE: [&str; 7] =
    ["token", "password", "passwd", "secret", "signature", "credential", "key"];

/// Masks the user information of URLs, and the values of query parameters that sound secret.
pub fn text(text: &str) -> String {
    text.split_inclusive(char::is_whitespace).map(word).collect()
}

/// As [`text`], and also the values of variables and flags that sound secret, in a command or a log.
pub fn shell(line: &str) -> String {
    let mut masks_next = false;
    let words = line.split_inclusive(char::is_whitespace).map(|piece| {
        let (core, space) = piece.split_at(piece.trim_end().len());
        if core.is_empty() {
            return piece.to_owned();
        }
        let is_announcing = core == "Bearer"
            || (core.starts_with("--")
                && !core.contains('=')
                && is_sensitive(core)
                && !core.ends_with("key"));
        match (std::mem::replace(&mut masks_next, is_announcing), core.split_once('=')) {
            (true, _) => format!("{MASK}{space}"),
            (_, Some((name, _))) if is_sensitive(name) && !name.contains("://") => {
                format!("{name}={MASK}{space}")
            }
            _ => word(piece),
        }
    });
    words.collect()
}

fn is_sensitive(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.ends_with("sig") || SENSITIVE.iter().any(|word| name.contains(word))
}

fn word(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else {
        let is_login = |user: &str| user.contains(':') && !user.contains('/');
        return match word.rsplit_once('@') {
            Some((user, host)) if is_login(user) && !host.starts_with("sha256:") => {
                format!("{MASK}@{host}")
            }
            _ => word.to_owned(),
        };
    };
    let (address, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
    // An image reference ends in `@sha256:…`, and that is no credential.
    let login_end = address.split("@sha256:").next().and_then(|name| name.rfind('@'));
    let address = login_end.map_or(address.to_owned(), |end| format!("{MASK}{}", &address[end..]));
    let query: String = query.split_inclusive('&').map(parameter).collect();
    format!("{scheme}://{address}{query}")
}

fn parameter(parameter: &str) -> String {
    match parameter.split_once('=') {
        Some((name, value)) if is_sensitive(name) => {
            let end = value
                .find(|c: char| c.is_whitespace() || "&\"'".contains(c))
                .unwrap_or(value.len());
            format!("{name}={MASK}{}", &value[end..])
        }
        _ => parameter.to_owned(),
    }
}

#[cfg(test)]
mod tests {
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
}
