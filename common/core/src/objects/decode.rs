//! Turns an object's JSON into its compact form.

use std::any::Any;

use serde::de::DeserializeOwned;
use serde_ignored::Path;
use serde_json::Value;

use crate::Name;

/// A field that does not hold what the API would. The text names its path.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct DecodeError(pub String);

impl DecodeError {
    pub fn new(problem: String) -> Self {
        Self(problem)
    }
}

/// What the objects of one table are decoded with.
#[derive(Default)]
pub struct Pool {
    pub default_namespace: Option<Name>,
    interner: Option<Box<dyn Interner>>,
}

/// Lets the objects of one kind share a single copy of the values that they have in common.
pub trait Interner: Any + Send + Sync {
    /// Drops the values that no object uses any more, so that a long watch does not grow.
    fn prune(&mut self);
}

impl Pool {
    /// Calls `intern` with this table's interner, which is created on first use.
    pub fn with_interner<I: Interner + Default, T>(
        &mut self,
        intern: impl FnOnce(&mut I) -> T,
    ) -> T {
        let stored = self.interner.get_or_insert_with(|| Box::new(I::default()));
        match (stored.as_mut() as &mut dyn Any).downcast_mut() {
            Some(interner) => intern(interner),
            None => intern(&mut I::default()),
        }
    }

    pub(super) fn prune(&mut self) {
        if let Some(interner) = &mut self.interner {
            interner.prune();
        }
    }
}

/// Decodes as the API server does: a null field is an absent one, and the last duplicate wins.
pub fn from_json<T: DeserializeOwned>(json: &str) -> Result<T, DecodeError> {
    serde_json::from_str(json).or_else(|_| {
        let mut value = serde_json::from_str(json).map_err(|e| DecodeError(e.to_string()))?;
        drop_nulls(&mut value);
        serde_path_to_error::deserialize(value).map_err(describe)
    })
}

/// The paths of the fields that `T` does not have, such as `spec.containers[0].resource`.
pub fn unknown_fields<T: DeserializeOwned>(mut value: Value) -> Result<Vec<String>, DecodeError> {
    let decode = |value: &Value| {
        let mut unknown = Vec::new();
        let mut note = |path: Path| unknown.push(field_path(&path));
        let decoder = serde_ignored::Deserializer::new(value, &mut note);
        serde_path_to_error::deserialize::<_, T>(decoder).map_err(describe)?;
        Ok(unknown)
    };
    // An unknown field counts even if it is null, and a known one may be null whatever its type.
    decode(&value).or_else(|_: DecodeError| {
        drop_nulls(&mut value);
        decode(&value)
    })
}

fn field_path(path: &Path) -> String {
    match path {
        Path::Root => String::new(),
        Path::Seq { parent, index } => format!("{}[{index}]", field_path(parent)),
        Path::Map { parent: Path::Root, key } => key.clone(),
        Path::Map { parent, key } => format!("{}.{key}", field_path(parent)),
        Path::Some { parent }
        | Path::NewtypeStruct { parent }
        | Path::NewtypeVariant { parent } => field_path(parent),
    }
}

fn describe(error: serde_path_to_error::Error<serde_json::Error>) -> DecodeError {
    let problem = without_value(&error.inner().to_string());
    DecodeError(match error.path().iter().len() {
        0 => problem,
        _ => format!("{}: {problem}", error.path()),
    })
}

pub(super) fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// serde quotes a value of the wrong type, and that value may be a password.
fn without_value(message: &str) -> String {
    let Some((found, expected)) =
        message.strip_prefix("invalid type: ").and_then(|rest| rest.rsplit_once(", expected "))
    else {
        return message.to_owned();
    };
    let found = match found.split(' ').next() {
        Some("integer" | "floating") => "a number",
        Some("string") => "a string",
        Some("boolean") => "a boolean",
        Some("sequence") => "a list",
        Some("map") => "a map",
        _ => "null",
    };
    let expected = match expected {
        "a sequence" => "a list",
        "i32" | "i64" | "u32" | "u64" => "a whole number",
        named if named.starts_with("struct ") => "a map",
        other => other,
    };
    format!("expected {expected}, found {found}")
}

impl serde::de::Error for DecodeError {
    fn custom<T: std::fmt::Display>(problem: T) -> Self {
        Self(problem.to_string())
    }
}
