//! Compares the operator's login with what Ironic accepts. Only the verdict leaves this module.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use unstuck_core::objects::ObjectRef;

use crate::discovery::{Login, Stored, Target};
use crate::kinds::secret::{Contents, is_withheld};

/// Each step doubles the time that a comparison takes. Ironic's own tools use 5 to 12.
const HIGHEST_COST: u32 = 13;

#[derive(Clone)]
pub enum StoredValues {
    Contents(Arc<Contents>),
    Missing,
    /// Why it cannot be read.
    Unknown(String),
}

/// The Secrets and ConfigMaps that the operator connects to Ironic with.
#[derive(Default)]
pub struct SecretStore(pub HashMap<ObjectRef, StoredValues>);

impl SecretStore {
    /// A value, `None` if there is no such object or key, or why it is unknown.
    pub fn value(&self, stored: &Stored) -> Result<Option<&[u8]>, String> {
        match self.0.get(&stored.object()) {
            Some(StoredValues::Contents(contents)) => match contents.get(&stored.key) {
                Some(value) if is_withheld(value) => {
                    Err(format!("{} is redacted", stored.object()))
                }
                value => Ok(value),
            },
            Some(StoredValues::Missing) | None => Ok(None),
            Some(StoredValues::Unknown(why)) => {
                Err(format!("{} could not be read: {why}", stored.object()))
            }
        }
    }

    fn lacks(&self, stored: &Stored) -> bool {
        matches!(self.0.get(&stored.object()), Some(StoredValues::Missing))
    }

    /// The user name and password that the operator sends, if it sends any.
    pub fn login(&self, login: &Login) -> Result<Option<[&[u8]; 2]>, String> {
        match login {
            // From files, the operator keeps what it read when it started.
            Login::Basic { username, is_trimmed: true, .. } if self.lacks(username) => {
                Err(format!(
                    "{} does not exist, so the operator's login is unknown and it cannot restart",
                    username.object()
                ))
            }
            Login::Basic { username, password, is_trimmed } => {
                let pair = self.value(username)?.zip(self.value(password)?).map(<[_; 2]>::from);
                let pair =
                    pair.map(|pair| pair.map(|it| if *is_trimmed { it.trim_ascii() } else { it }));
                Ok(pair.filter(|pair| pair.iter().all(|value| !value.is_empty())))
            }
            Login::Anonymous => Ok(None),
            Login::Unknown => Err("where the operator has its login is not known".into()),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Credentials {
    pub verdict: Verdict,
    /// When the operator's login was last written.
    pub login_written: Option<Timestamp>,
    pub htpasswd_written: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Ironic has no user file that the API shows.
    #[default]
    NothingToCompare,
    Match,
    Unknown(String),
    /// Ironic has users, and the operator has no login.
    NoLogin,
    /// The operator's Secret is missing, or lacks a value.
    LoginIncomplete,
    /// The user's line begins with `NAME=`. Whether that name is `IRONIC_HTPASSWD`.
    Prefixed(bool),
    OtherUser,
    OtherPassword,
    /// The password would match without the white space around it.
    Padded,
    NotBcrypt,
}

impl Credentials {
    pub fn check(target: &Target, store: &SecretStore) -> Self {
        let written = |stored: &Stored| match store.0.get(&stored.object())? {
            StoredValues::Contents(contents) => contents.written,
            _ => None,
        };
        let login_written = match &target.login {
            Login::Basic { username, password, .. } => written(username).max(written(password)),
            _ => None,
        };
        Self {
            verdict: verdict(target, store).unwrap_or_else(Verdict::Unknown),
            login_written,
            htpasswd_written: target.htpasswd.as_ref().and_then(written),
        }
    }
}

fn verdict(target: &Target, store: &SecretStore) -> Result<Verdict, String> {
    if matches!(target.login, Login::Basic { .. }) && store.login(&target.login)?.is_none() {
        return Ok(Verdict::LoginIncomplete);
    }
    if let Some(file) = target.htpasswd.as_ref().filter(|file| store.lacks(file)) {
        return Err(format!("{} does not exist, so Ironic's users are unknown", file.object()));
    }
    let file = target.htpasswd.as_ref().map(|file| store.value(file)).transpose()?.flatten();
    let Some(file) = file.filter(|file| !file.trim_ascii().is_empty()) else {
        return Ok(Verdict::NothingToCompare);
    };
    Ok(match store.login(&target.login)? {
        Some([username, password]) => compare(file, username, password),
        None => Verdict::NoLogin,
    })
}

/// As Ironic does it: the first line that begins with the user's name decides.
fn compare(file: &[u8], username: &[u8], password: &[u8]) -> Verdict {
    let file = String::from_utf8_lossy(file);
    let user = String::from_utf8_lossy(username);
    let entries = || file.lines().filter_map(|line| line.trim().split_once(':'));
    let Some((_, hash)) = entries().find(|(name, _)| *name == user) else {
        let mut assignments = entries().filter_map(|(name, _)| name.split_once('='));
        return match assignments.find(|(_, name)| name.trim_matches(['"', '\'']) == user) {
            Some((variable, _)) => Verdict::Prefixed(variable == "IRONIC_HTPASSWD"),
            None if entries().any(|(name, _)| name == user.trim()) => Verdict::Padded,
            None => Verdict::OtherUser,
        };
    };
    if !["$2y$", "$2a$", "$2b$"].iter().any(|scheme| hash.starts_with(scheme)) {
        return Verdict::NotBcrypt;
    }
    if hash
        .get(4..6)
        .and_then(|cost| cost.parse().ok())
        .is_some_and(|cost: u32| cost > HIGHEST_COST)
    {
        return Verdict::Unknown("its hash would take too long to compare".into());
    }
    match bcrypt::verify(password, hash) {
        Ok(true) => Verdict::Match,
        Ok(false) if bcrypt::verify(password.trim_ascii(), hash).unwrap_or(false) => {
            Verdict::Padded
        }
        Ok(false) => Verdict::OtherPassword,
        Err(_) => Verdict::Unknown("its hash cannot be read".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_each_way_in_which_a_user_file_can_be_wrong() {
        let hash = bcrypt::hash("right", 4).unwrap();
        for (file, password, verdict) in [
            (format!("other:x\nme:{hash}\n"), "right", Verdict::Match),
            (format!("IRONIC_HTPASSWD=me:{hash}"), "right", Verdict::Prefixed(true)),
            (format!("X=\"me:{hash}\""), "right", Verdict::Prefixed(false)),
            (format!("you:{hash}"), "right", Verdict::OtherUser),
            (format!("me:{hash}"), "wrong", Verdict::OtherPassword),
            (format!("me:{hash}"), "right\n", Verdict::Padded),
            ("me:$apr1$abc$def".into(), "right", Verdict::NotBcrypt),
        ] {
            assert_eq!(compare(file.as_bytes(), b"me", password.as_bytes()), verdict, "{file}");
        }
        let slow = hash.replace("$04$", "$31$");
        assert!(matches!(
            compare(format!("me:{slow}").as_bytes(), b"me", b"x"),
            Verdict::Unknown(_)
        ));
    }
}
