//! Cuts an object's JSON down to the fields that a type reads, or that a list names.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::value_reader;

pub use super::value_reader::emptied;

/// Gives the fields of an object that matter, or `None` if the object cannot be decoded.
pub type Filter = fn(&Value) -> Option<Value>;

/// The fields that decoding a `T` reads. A field that it holds as a [`Value`] stays whole, and so do
/// the neighbours of one that is flattened. Annotations stay only if a struct names them.
pub fn read_by<T: DeserializeOwned>(object: &Value) -> Option<Value> {
    value_reader::read::<T>(object).ok().map(|read| read.copy)
}

/// Copies the fields that `paths` names, such as `spec.containers.name status.phase`. A path goes
/// through every item of a list, and `*` stands for every key.
pub fn copy(paths: &str, from: &Value, into: &mut Value) {
    for path in paths.split_whitespace() {
        copy_path(&Vec::from_iter(path.split('.')), from, into);
    }
}

fn copy_path(path: &[&str], from: &Value, into: &mut Value) {
    let [first, rest @ ..] = path else { return from.clone_into(into) };
    if into.is_null() {
        *into = emptied(from);
    }
    match (from, into) {
        (Value::Array(items), Value::Array(copies)) => {
            copies.resize(items.len(), Value::Null);
            items.iter().zip(copies).for_each(|(item, copy)| copy_path(path, item, copy));
        }
        (Value::Object(fields), Value::Object(copies)) => {
            for (key, field) in fields.iter().filter(|(key, _)| *first == "*" || key == first) {
                copy_path(rest, field, copies.entry(key).or_insert(Value::Null));
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::objects::Meta;

    #[test]
    fn annotations_stay_only_by_name() {
        #[derive(Default, serde::Deserialize)]
        struct Named {
            #[serde(rename = "a")]
            _a: String,
        }
        let metadata = json!({"annotations": {"a": "1", "b": "canary"}});
        assert_eq!(read_by::<Meta<Named>>(&metadata), Some(json!({"annotations": {"a": "1"}})));
        type All = std::collections::BTreeMap<String, String>;
        assert_eq!(read_by::<Meta<All>>(&metadata), Some(json!({"annotations": {}})));
    }

    #[test]
    fn a_path_goes_through_lists_and_maps() {
        let from =
            json!({"a": [{"b": 1, "c": 2}, {"c": 3}], "d": {"x": {"e": 4, "f": 5}}, "g": "text"});
        let mut into = Value::Null;
        copy("a.b d.*.e g.h absent", &from, &mut into);
        assert_eq!(into, json!({"a": [{"b": 1}, {}], "d": {"x": {"e": 4}}, "g": ""}));
    }
}
