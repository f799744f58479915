//! Turns an object's JSON into its compact form.

use std::any::Any;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::value_reader;
use crate::Name;

/// A field that does not hold what the API would. The text names its path.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct DecodeError(pub String);

/// What the objects of one table are decoded with.
#[derive(Default)]
pub struct DecodeContext {
    pub default_namespace: Option<Name>,
    interner: Option<Box<dyn Interner>>,
}

/// Lets the objects of one kind share a single copy of the values that they have in common.
pub trait Interner: Any + Send + Sync {
    /// Drops the values that no object uses any more, so that a long watch does not grow.
    fn prune(&mut self);
}

impl DecodeContext {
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
        value_reader::drop_nulls(&mut value);
        Ok(value_reader::read(&value)?.decoded)
    })
}

/// The paths of the fields that `T` does not have, such as `spec.containers[0].resource`.
pub fn unknown_fields<T: DeserializeOwned>(value: &Value) -> Result<Vec<String>, DecodeError> {
    Ok(value_reader::read::<T>(value)?.unknown)
}

impl From<value_reader::PathError> for DecodeError {
    fn from(value_reader::PathError { path, error }: value_reader::PathError) -> Self {
        let problem = without_value(&error.to_string());
        Self(if path.is_empty() { problem } else { format!("{path}: {problem}") })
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
