//! The words of a command or a log line that an earlier word shows to be secret.

use super::is_sensitive;

/// Programs whose ordinary flags take a password. `login` follows `docker`, `helm registry` and others.
const FLAGS: [(&str, &[&str]); 7] = [
    ("curl", &["-u", "-U", "--user", "--proxy-user"]),
    ("ipmitool", &["-P"]),
    ("login", &["-p"]),
    ("mysql", &["-p"]),
    ("rbd", &["--key"]),
    ("redis-cli", &["-a"]),
    ("sshpass", &["-p"]),
];

#[derive(Default)]
pub(super) struct Command {
    /// Those of the program that is being called.
    flags: &'static [&'static str],
    follows_authorization: bool,
    is_announced: bool,
}

impl Command {
    /// Whether the words so far call a program that is known to take a password.
    pub(super) fn is_in_program(&self) -> bool {
        !self.flags.is_empty()
    }

    /// Takes the next word, and says where in it a secret starts.
    pub(super) fn next(&mut self, word: &str) -> Option<usize> {
        let lower = word.to_ascii_lowercase();
        let follows_authorization =
            std::mem::replace(&mut self.follows_authorization, lower.ends_with("authorization:"));
        if std::mem::take(&mut self.is_announced) {
            return Some(0);
        }
        let program = word.rsplit(['/', '(', '`', '"', '\'']).next().unwrap_or_default();
        if let Some((_, flags)) = FLAGS.iter().find(|(name, _)| *name == program) {
            self.flags = flags;
            return None;
        }
        if matches!(word, "&&" | "||" | "|" | ";") {
            self.flags = &[];
        }
        self.is_announced = self.flags.contains(&word)
            || word == "Bearer"
            || (follows_authorization && matches!(&*lower, "basic" | "token"))
            || names_secret(&lower);
        let attached = |flag: &&str| match word.strip_prefix(flag)? {
            "" => None,
            _ if !flag.starts_with("--") => Some(flag.len()),
            value => value.starts_with('=').then_some(flag.len() + 1),
        };
        self.flags.iter().find_map(attached)
    }
}

/// A long flag or a header, in lower case.
fn names_secret(word: &str) -> bool {
    let is_flag = word.starts_with("--") && !word.contains(['=', ':', '@', ' ']);
    let is_api_key = ["api-key", "apikey", "access-key", "secret-key"]
        .iter()
        .any(|name| word.trim_end_matches(':').ends_with(name));
    (is_api_key && (is_flag || word.ends_with(':')))
        || (is_flag && is_sensitive(word) && !word.ends_with("key") && !word.ends_with("auth"))
}
