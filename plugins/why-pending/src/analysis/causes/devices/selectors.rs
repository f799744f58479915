//! Sets a device selector beside the values that the devices publish.

use itertools::Itertools;
use unstuck_core::text::one_line;
use unstuck_core::words;
use unstuck_scheduler::objects::Device;

/// How many different values of an attribute are quoted.
const VALUES: usize = 3;

/// Such as `wants productName "L40S"; the devices say "NVIDIA L40S"`. The `devices` have failed it.
pub fn against<'d>(expression: &str, devices: impl Iterator<Item = &'d Device> + Clone) -> String {
    let published = devices.flat_map(|device| {
        let attributes = device.attributes.iter().map(|(name, value)| (name, value.to_string()));
        attributes.chain(device.capacity.iter().map(|(name, it)| (name, it.value.to_string())))
    });
    let short = |name: &'d str| name.rsplit('/').next().unwrap_or(name);
    let read = published.map(|(name, value)| (short(name), value));
    let read = read.filter(|(name, _)| words_of(expression).contains(name)).into_group_map();
    let values = read.into_iter().sorted().map(|(name, values)| {
        let values = values.into_iter().sorted().dedup().collect_vec();
        (name, words::truncated_list(&values, values.len(), VALUES))
    });
    let values = values.collect_vec();
    match &values[..] {
        [] => format!(
            "asks for {}, and the devices publish nothing that it reads",
            quoted(expression)
        ),
        [(name, values)] if let Some(wanted) = only_comparison(expression, name) => {
            format!("wants {name} {wanted}; the devices say {values}")
        }
        all => {
            let each = all.iter().map(|(name, values)| format!("{name} {values}"));
            format!("asks for {}; the devices say {}", quoted(expression), each.format("; "))
        }
    }
}

pub fn quoted(expression: &str) -> String {
    format!("`{}`", one_line(expression).split_whitespace().join(" "))
}

fn words_of(expression: &str) -> impl Iterator<Item = &str> {
    expression.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
}

/// The literal, if the expression is no more than `….NAME == LITERAL`.
fn only_comparison(expression: &str, name: &str) -> Option<String> {
    let (left, right) = expression.split("==").map(str::trim).collect_tuple()?;
    let is_path = left.starts_with("device.") && !left.contains(['(', '&', '|', '?', ' ']);
    if !is_path || !left.trim_end_matches([']', '"', '\'']).ends_with(name) {
        return None;
    }
    match right.strip_prefix(['"', '\'']).and_then(|text| text.strip_suffix(['"', '\''])) {
        Some(text) => (!text.contains(['"', '\''])).then(|| format!("{text:?}")),
        None => right.chars().all(|c| c.is_ascii_alphanumeric()).then(|| right.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn shows_only_the_values_that_a_selector_reads() {
        let devices = ["NVIDIA L40S", "A100"].map(|model| {
            let attributes = json!({"d/productName": {"string": model}, "uuid": {"string": "x"}});
            let device =
                json!({"attributes": attributes, "capacity": {"memory": {"value": "48Gi"}}});
            serde_json::from_value::<Device>(device).unwrap()
        });
        for (expression, expected) in [
            (
                "device.attributes['d'].productName == 'L40S'",
                r#"wants productName "L40S"; the devices say "A100", "NVIDIA L40S""#,
            ),
            (
                "has(a.productName) &&\n  c.memory == x",
                r#"asks for `has(a.productName) && c.memory == x`; the devices say memory 48Gi; productName "A100", "NVIDIA L40S""#,
            ),
            ("has(a.ecc)", "asks for `has(a.ecc)`, and the devices publish nothing that it reads"),
        ] {
            assert_eq!(against(expression, devices.iter()), expected);
        }
    }
}
