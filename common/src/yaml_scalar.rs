//! What an unquoted YAML scalar means to kubectl, which follows YAML 1.1.

use serde_json::{Number, Value};

/// The scalar's value, or `None` if it is a string.
pub(crate) fn resolve(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Some(true.into())
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Some(false.into())
        }
        _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            number(&text.replace('_', "")).map(Value::Number)
        }
        _ => None,
    }
}

fn number(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let integer = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'));
    let sign = if text.starts_with('-') { -1 } else { 1 };
    integer.and_then(|magnitude| Number::from_i128(i128::from(magnitude) * sign)).or_else(|| {
        // Infinite values, such as the hash 5e812345, stay strings.
        let float: f64 = text.parse().ok()?;
        let whole = float.fract() == 0.0 && float.abs() < 1e15;
        if whole { Some((float as i64).into()) } else { Number::from_f64(float) }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn resolves_as_kubectl_does() {
        for (text, value) in [
            ("yes", json!(true)),
            ("N", json!(false)),
            ("~", json!(null)),
            ("0644", json!(420)),
            ("089", json!(89)),
            ("1_000", json!(1000)),
            ("-0x10", json!(-16)),
            ("1.10", json!(1.1)),
            ("3e9", json!(3_000_000_000_i64)),
        ] {
            assert_eq!(resolve(text), Some(value), "{text}");
        }
        for text in
            ["yEs", "500m", "1.2.3", "10.0.0.1", "2026-08-23T12:00:00Z", "-", "+inf", "5e812345"]
        {
            assert_eq!(resolve(text), None, "{text}");
        }
    }
}
