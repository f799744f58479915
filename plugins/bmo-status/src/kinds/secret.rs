//! Secrets. A list keeps which keys each one has, and never a value.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use k8s_openapi::api::core::v1 as core;
use secrecy::{ExposeSecret, SecretSlice};
use serde::Deserialize;
use unstuck_core::objects::{DecodeContext, DecodeError, Kind, Object, fields, from_json};
use unstuck_core::{Name, redact};

use super::Finalized;
use super::edits::Part;

pub const FINALIZER: &str = "baremetalhost.metal3.io/secret";

/// The keys that the operator looks for.
const KEYS: [&str; 6] = ["username", "password", "userData", "networkData", "metaData", "value"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Key {
    #[default]
    Absent,
    /// Nothing but white space.
    Blank,
    Set,
}

pub struct Secret {
    pub metadata: Finalized,
    keys: [Key; KEYS.len()],
    /// When its login was last written, as far as it records that.
    pub written: Option<Timestamp>,
}

impl Secret {
    pub fn key(&self, name: &str) -> Key {
        KEYS.iter().position(|key| *key == name).map(|index| self.keys[index]).unwrap_or_default()
    }

    fn new(metadata: Finalized, contents: &Contents, json: &str) -> Self {
        let key = |name| match contents.get(name) {
            None => Key::Absent,
            // The second is how must-gather spells an empty value.
            Some(value) if matches!(value.trim_ascii(), b"" | b"0 bytes long") => Key::Blank,
            Some(_) => Key::Set,
        };
        let written = contents
            .get("password")
            .and_then(|_| Part::Values.last_edit(json))
            .max(metadata.created);
        Self { metadata, keys: KEYS.map(key), written }
    }
}

impl Object for Secret {
    const KIND: Kind = Kind::built_in::<Self, core::Secret>();
    const FIELDS: fields::Filter = fields::read_by::<Wire>;

    fn decode(json: &str, context: &mut DecodeContext) -> Result<Self, DecodeError> {
        let mut wire: Wire = from_json(json)?;
        wire.metadata.apply_defaults(&Self::KIND, context)?;
        let contents = Contents::new(wire.data, wire.string_data, |key| KEYS.contains(&key))?;
        Ok(Self::new(wire.metadata, &contents, json))
    }

    fn key(&self) -> (&Name, &Name) {
        (&self.metadata.namespace, &self.metadata.name)
    }
}

/// A Secret from a dump. Nothing can be asked for later, so it keeps what could be Ironic's login.
pub struct DumpedSecret {
    pub secret: Arc<Secret>,
    pub contents: Arc<Contents>,
}

impl Object for DumpedSecret {
    const KIND: Kind = Kind::built_in::<Self, core::Secret>();
    const FIELDS: fields::Filter = fields::read_by::<Wire>;

    fn decode(json: &str, context: &mut DecodeContext) -> Result<Self, DecodeError> {
        let is_login = |key: &str| ["user", "passw"].iter().any(|word| key.contains(word));
        let contents = Contents::of_secret(json, |key| is_login(key) && key != "userData")?;
        Ok(Self { secret: Arc::new(Secret::decode(json, context)?), contents: Arc::new(contents) })
    }

    fn key(&self) -> (&Name, &Name) {
        Object::key(&*self.secret)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Wire {
    metadata: Finalized,
    data: BTreeMap<Name, String>,
    string_data: BTreeMap<Name, String>,
}

/// The values of a Secret or ConfigMap. Nothing prints or stores them.
#[derive(Default)]
pub struct Contents {
    values: BTreeMap<Name, SecretSlice<u8>>,
    /// When the values were last written, as far as the object records it.
    pub written: Option<Timestamp>,
}

impl Contents {
    pub fn of_secret(json: &str, wanted: impl Fn(&str) -> bool) -> Result<Self, DecodeError> {
        let Wire { metadata, data, string_data } = from_json(json)?;
        let written = Part::Values.last_edit(json).max(metadata.created);
        Ok(Self { written, ..Self::new(data, string_data, wanted)? })
    }

    pub fn of_config_map(json: &str) -> Result<Self, DecodeError> {
        Self::new(BTreeMap::new(), from_json::<Wire>(json)?.data, |_| true)
    }

    fn new(
        encoded: BTreeMap<Name, String>,
        plain: BTreeMap<Name, String>,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Self, DecodeError> {
        let mut values = BTreeMap::<Name, SecretSlice<u8>>::new();
        for (key, mut text) in encoded.into_iter().filter(|(key, _)| wanted(key)) {
            text.retain(|c| !c.is_ascii_whitespace());
            // Support tools put a note such as "12 bytes long" in place of a value.
            let value = STANDARD.decode(&text).unwrap_or_else(|_| WITHHELD.to_vec());
            values.insert(key, value.into());
        }
        let plain = plain.into_iter().filter(|(key, _)| wanted(key));
        values.extend(plain.map(|(key, text)| (key, text.into_bytes().into())));
        let passwords = values.iter().filter(|(key, _)| key.ends_with("password"));
        for (_, password) in passwords.filter(|(_, value)| !is_withheld(value.expose_secret())) {
            redact::note_secret(&String::from_utf8_lossy(password.expose_secret()));
        }
        Ok(Self { values, written: None })
    }

    pub fn get(&self, key: &str) -> Option<&[u8]> {
        self.values.get(key).map(ExposeSecret::expose_secret)
    }
}

/// Stands for a value that was there, and was taken out of a dump.
const WITHHELD: &[u8] = b"(redacted)";

/// Whether a dump's maker replaced this value.
pub fn is_withheld(value: &[u8]) -> bool {
    let text = String::from_utf8_lossy(value.trim_ascii()).to_lowercase();
    ["redacted", "***hidden***", " bytes long"].iter().any(|mark| text.contains(mark))
        || (!text.is_empty() && text.chars().all(|c| c == '*'))
}
