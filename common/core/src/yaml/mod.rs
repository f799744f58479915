//! Writes YAML that means the same to kubectl as it does to us.
//!
//! serde_yaml follows YAML 1.2 and leaves `yes`, `on` and `1_000` unquoted, which kubectl reads as
//! booleans and numbers. It has no switch for quoting, but it always double-quotes a control
//! character. Such strings therefore get one in front, which is removed from the output.

pub mod scalar;

use serde::Serialize;
use serde_yaml::Value;

const MARK: char = '\u{1}';
const QUOTED_MARK: &str = "\"\\x01";

pub fn to_string(value: &impl Serialize) -> Result<String, serde_yaml::Error> {
    let marked = serde_yaml::to_string(&mark(serde_yaml::to_value(value)?))?;
    Ok(crate::text::escaped(marked.replace(QUOTED_MARK, "\"")))
}

fn mark(value: Value) -> Value {
    match value {
        Value::String(text) if needs_quotes(&text) => {
            Value::String(format!("{MARK}{}", escape_look_alikes(&text)))
        }
        Value::Sequence(items) => items.into_iter().map(mark).collect(),
        Value::Mapping(fields) => {
            Value::Mapping(fields.into_iter().map(|(k, v)| (mark(k), mark(v))).collect())
        }
        other => other,
    }
}

fn needs_quotes(text: &str) -> bool {
    // Other YAML 1.1 readers also take `12:30` for a number and `2026-08-23` for a date.
    let clock_like = text.starts_with(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_digit() || "-:.+TZ ".contains(c));
    scalar::resolve(text).is_some()
        || clock_like
        || matches!(text, "<<" | "=")
        || text.contains(|c| c != '\n' && crate::text::is_control_code(c))
        || text.contains(QUOTED_MARK)
}

/// A mark that the text itself has after a quote would be removed too, so it is doubled.
fn escape_look_alikes(text: &str) -> String {
    text.replace(&format!("\"{MARK}"), &format!("\"{MARK}{MARK}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn strings_stay_strings_for_kubectl() {
        let value =
            json!({"gpu": "yes", "list": ["1_000", "0644", "12:30", "750m", true, 3], "on": ""});
        let expected = "gpu: \"yes\"\nlist:\n- \"1_000\"\n- \"0644\"\n- \"12:30\"\n- 750m\n- true\n- 3\n\"on\": \"\"\n";
        assert_eq!(to_string(&value).unwrap(), expected);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_string_survives(text in "(\"|\\\\x01|\u{1}|\u{202e}|\u{2028}|\u{9b}|\t|y|1|\n| |'){0,6}") {
            let read: Vec<String> = serde_yaml::from_str(&to_string(&[&text]).unwrap()).unwrap();
            prop_assert_eq!(read, [text]);
        }
    }
}
