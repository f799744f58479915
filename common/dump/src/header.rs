//! What an object says about itself, read without parsing the rest of it.

use serde::de::IgnoredAny;
use unstuck_core::Name;
use unstuck_core::objects::Kind;

/// The length of the JSON value that `json` starts with. `None` if there is only white space.
pub(super) fn value_length(json: &[u8]) -> Option<serde_json::Result<usize>> {
    let mut values = serde_json::Deserializer::from_slice(json).into_iter::<IgnoredAny>();
    Some(values.next()?.map(|_| values.byte_offset()))
}

/// Each key of an object, with its quotes, and its value. It stops at anything that is not JSON.
pub(super) fn fields(object: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut rest = object;
    let mut take_after = move |separators: &[u8]| {
        let (separator, json) = rest.trim_ascii_start().split_first()?;
        if !separators.contains(separator) {
            return None;
        }
        let value;
        (value, rest) = json.split_at(value_length(json)?.ok()?);
        Some(value.trim_ascii_start())
    };
    std::iter::from_fn(move || Some((take_after(b"{,")?, take_after(b":")?)))
}

#[derive(Default)]
pub(crate) struct Header<'j> {
    pub api_version: Name,
    pub kind: Name,
    pub name: Name,
    pub namespace: Name,
    /// The JSON of `creationTimestamp`.
    pub created: &'j [u8],
    pub has_metadata: bool,
    /// Whether it is a list that has a next page.
    pub continues: bool,
}

impl<'j> Header<'j> {
    /// With `is_typed`, a `kind` that follows the metadata is not looked for.
    pub(crate) fn parse(json: &'j [u8], is_typed: bool) -> Self {
        let mut header = Self::default();
        for (key, value) in fields(json) {
            match key {
                b"\"apiVersion\"" => header.api_version = text(value),
                b"\"kind\"" => header.kind = text(value),
                b"\"metadata\"" => header.read_metadata(value),
                _ => continue,
            }
            let has_type = !header.kind.is_empty() && !header.api_version.is_empty();
            if header.has_metadata && (has_type || is_typed) {
                break;
            }
        }
        header
    }

    fn read_metadata(&mut self, metadata: &'j [u8]) {
        self.has_metadata = true;
        for (key, value) in fields(metadata) {
            match key {
                b"\"name\"" => self.name = text(value),
                b"\"namespace\"" => self.namespace = text(value),
                b"\"creationTimestamp\"" => self.created = value,
                b"\"continue\"" => self.continues = !text(value).is_empty(),
                _ => continue,
            }
            if !self.name.is_empty() && !self.namespace.is_empty() && !self.created.is_empty() {
                break;
            }
        }
    }

    /// The namespace that decoding gives an object of this kind.
    pub(super) fn namespace_as(&self, kind: Kind) -> Name {
        match (kind.namespaced, self.namespace.is_empty()) {
            (false, _) => Name::default(),
            (true, true) => Name::new_static("default"),
            (true, false) => self.namespace.clone(),
        }
    }

    /// The type of the items of a typed list, such as a `PodList`.
    pub(super) fn item_type(&self) -> Option<Type> {
        let kind = self.kind.strip_suffix("List").filter(|kind| !kind.is_empty())?;
        Some(Type { api_version: self.api_version.clone(), kind: kind.into() })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Type {
    pub api_version: Name,
    pub kind: Name,
}

/// Empty unless the value is a string.
fn text(json: &[u8]) -> Name {
    match json {
        [b'"', plain @ .., b'"'] if !plain.contains(&b'\\') => {
            std::str::from_utf8(plain).unwrap_or_default().into()
        }
        _ => serde_json::from_slice(json).unwrap_or_default(),
    }
}

/// The JSON at a path of keys, each given with its quotes.
pub(super) fn field<'j>(json: &'j [u8], path: &[&str]) -> Option<&'j [u8]> {
    path.iter().try_fold(json, |json, wanted| {
        fields(json).find(|(key, _)| *key == wanted.as_bytes()).map(|(_, value)| value)
    })
}
