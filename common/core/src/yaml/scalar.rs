//! What an unquoted YAML scalar means to kubectl, which follows YAML 1.1.

use serde_json::{Number, Value};

/// The scalar's value, or `None` if it is a string.
pub fn resolve(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Some(true.into())
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Some(false.into())
        }
        _ if text.starts_with("._") => None,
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
    let integer =
        if digits.starts_with('+') { None } else { u64::from_str_radix(digits, radix).ok() };
    let sign = if text.starts_with('-') { -1 } else { 1 };
    integer.and_then(|magnitude| Number::from_i128(i128::from(magnitude) * sign)).or_else(|| {
        // Infinite values, such as the hash 5e812345, stay strings.
        let float: f64 = text.parse().ok()?;
        let whole = float.fract() == 0.0 && float.abs() < 1e18;
        if whole { Some((float as i64).into()) } else { Number::from_f64(float) }
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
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

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_integer_is_the_same_in_every_base(number in -(1_i64 << 62)..1 << 62, cut in 1..30_usize) {
            let sign = if number < 0 { "-" } else { "" };
            let size = number.abs();
            let bases = [format!("{size}"), format!("0{size:o}"), format!("0x{size:X}"), format!("0b{size:b}")];
            for mut digits in bases {
                prop_assert_eq!(resolve(&format!("{sign}{digits}")), Some(json!(number)));
                digits.insert(cut.min(digits.len()), '_');
                prop_assert_eq!(resolve(&format!("{sign}{digits}")), Some(json!(number)));
            }
        }

        #[test]
        fn a_quantity_or_an_address_stays_text(text in "[0-9]{1,4}(m|Mi|G|k|%|(\\.[0-9]{1,3}){2,3}|:[0-9]{2})") {
            prop_assert_eq!(resolve(&text), None);
        }

        #[test]
        fn any_number_is_one_that_json_can_hold(text in "[-+._0-9eExXobé]{1,12}") {
            if let Some(value) = resolve(&text) {
                prop_assert!(value.as_f64().is_some_and(f64::is_finite), "{value}");
            }
        }
    }
}
