//! The secret values that this process has read, which are masked wherever they recur.
//!
//! A message about one object can repeat an env value of another, so there is one list for the
//! process, as there is in a CI runner. It holds hashes, and never a value.

use std::hash::BuildHasher;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use foldhash::quality::RandomState;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use serde_json::Value;

use super::shape::is_random;
use super::{MASK, is_credential, is_mask, shell_with, urls_with};
use crate::name;

/// Anything shorter would be found in most messages by chance.
const SHORTEST: usize = 4;
/// From this length on, a value that is no word is also masked within a word, as in `-pVALUE`.
const DISTINCTIVE: usize = 6;
/// The last words of variables that name or configure something, as in `PASSWORD_FILE`.
const HARMLESS: &str = "branch class cluster commit dir enabled env file format group host hostname \
    image label level method mode name namespace path pool port region revision service sha tag \
    timeout ttl type version zone";
/// Placeholders and defaults. Masking one would garble a message, and so give the word away.
const COMMON: &str = "admin changeme default disabled enabled error false none null password \
    required root secret test token true user username";

#[derive(Default)]
struct Known {
    hasher: RandomState,
    /// The lengths of the values, by the hash of its first [`SHORTEST`] bytes.
    values: HashMap<u64, Vec<usize>>,
    hashes: HashSet<u64>,
    /// The variables that were looked at. Replicas repeat them.
    variables: HashSet<u64>,
    names: HashSet<u64>,
}

fn registry() -> MutexGuard<'static, Known> {
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Notes the name of an object or a taint. Names are never masked, even if a password is the same.
pub fn note_names(names: [&str; 2]) {
    let mut known = registry();
    let hashes = names.map(|name| known.hash(name.as_bytes()));
    known.names.extend(hashes);
}

/// Notes a value that is certainly secret.
pub fn note_secret(value: &str) {
    let value = value.trim();
    let is_common = COMMON.split(' ').any(|word| word.eq_ignore_ascii_case(value));
    if value.len() < SHORTEST || is_common || is_mask(value) || value.starts_with("$(") {
        return;
    }
    let mut known = registry();
    let start = known.hash(&value.as_bytes()[..SHORTEST]);
    let whole = known.hash(value.as_bytes());
    known.hashes.insert(whole);
    let lengths = known.values.entry(start).or_default();
    if !lengths.contains(&value.len()) {
        lengths.push(value.len());
    }
}

/// Notes whatever may be a credential in an env variable: all of its value, or the password in it.
pub fn note_variable(name: &str, value: &str) {
    if value.len() < SHORTEST || !registry().is_new(name, value) {
        return;
    }
    if may_be_credential(name, value) {
        note_secret(value);
    }
    shell_with(value, &mut |secret| {
        let secret = secret.trim_matches(['"', '\'']);
        let secret = secret.split(';').next().unwrap_or_default();
        // A user's name is no secret, and `--key-file=/a/b` has none.
        let password = secret.split_once(':').map_or(secret, |(_, password)| password);
        if !password.starts_with('/') {
            note_secret(password);
        }
        String::new()
    });
    urls_with(value, &mut |token| {
        if is_random(token) {
            note_secret(token);
        }
        String::new()
    });
}

/// Whether this very variable was read.
pub(super) fn is_variable(name: &str, value: &str) -> bool {
    let known = registry();
    known.variables.contains(&known.hasher.hash_one((name, value)))
}

/// Notes each variable of an `env` list.
pub fn note_variables(env: &Value) {
    for variable in env.as_array().into_iter().flatten() {
        let [name, value] =
            ["name", "value"].map(|field| variable[field].as_str().unwrap_or_default());
        note_variable(name, value);
    }
}

fn may_be_credential(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let words = name.split(['_', '-', '.']).collect_vec();
    if words.last().is_some_and(|last| HARMLESS.split(' ').contains(last)) {
        return false;
    }
    let is_word = value.bytes().all(|byte| byte.is_ascii_lowercase());
    let has_prefix =
        value.split_once('/').is_some_and(|(prefix, _)| prefix.is_empty() || prefix.contains('.'));
    let is_named = is_credential(&name)
        || words.iter().any(|word| {
            is_credential(word)
                || ["pat", "pin", "phrase", "salt", "credentials"].contains(word)
                || (["pass", "pw", "pwd"].iter().any(|end| word.ends_with(end)) && *word != "bypass")
                // The key of a label or a taint is a word, or has a prefix.
                || (["key", "auth"].contains(word) && !is_word && !has_prefix)
        });
    let is_one_word = !value.contains(char::is_whitespace) && !value.contains("://");
    let is_passphrase = value.len() >= 12 && !value.contains(['.', '/', ':', '_', '=', ',']);
    is_named
        || (is_one_word && !value.starts_with(['/', '-']) && (is_random(value) || is_passphrase))
}

/// Masks each value that was noted, except where it names an object.
pub fn known(text: &str) -> String {
    let known = registry();
    if known.values.is_empty() {
        return text.to_owned();
    }
    let mut shown = String::new();
    let mut done = 0;
    for (start, _) in text.char_indices() {
        if start >= done
            && let Some(end) = known.value_at(text, start)
        {
            shown += &text[done..start];
            shown += MASK;
            done = end;
        }
    }
    shown + &text[done..]
}

impl Known {
    fn hash(&self, bytes: &[u8]) -> u64 {
        self.hasher.hash_one(bytes)
    }

    fn is_new(&mut self, name: &str, value: &str) -> bool {
        self.variables.insert(self.hasher.hash_one((name, value)))
    }

    /// Where the longest secret that starts here ends.
    fn value_at(&self, text: &str, start: usize) -> Option<usize> {
        let lengths = self.values.get(&self.hash(text.as_bytes().get(start..start + SHORTEST)?))?;
        let ends = lengths.iter().map(|length| start + length).filter(|end| {
            text.get(start..*end).is_some_and(|value| {
                self.hashes.contains(&self.hash(value.as_bytes()))
                    && !self.is_harmless(&text[..start], value, &text[*end..])
            })
        });
        ends.max()
    }

    /// Whether the value, in this place, is a name or only a part of another word.
    fn is_harmless(&self, before: &str, value: &str, after: &str) -> bool {
        let in_name = |c: char| c.is_ascii_alphanumeric() || c == '-';
        let lead = before.trim_end_matches(in_name);
        let rest = after.trim_start_matches(in_name);
        let word = [&before[lead.len()..], value, &after[..after.len() - rest.len()]].concat();
        let is_name = self.names.contains(&self.hash(word.as_bytes()))
            || (name::is_valid(&word) && rest.trim_start_matches('\\').starts_with("\" not found"));
        if is_name || (value.len() >= DISTINCTIVE && !value.bytes().all(|b| b.is_ascii_lowercase()))
        {
            return is_name;
        }
        // `postgres` may be the password, and also the image `postgres:16` or a URL's scheme.
        let is_in_address = before.ends_with(['/', '.'])
            || after.strip_prefix([':', '/', '.']).is_some_and(|rest| {
                rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '/')
            });
        (word != value && &before[lead.len()..] != "-p") || is_in_address
    }
}
