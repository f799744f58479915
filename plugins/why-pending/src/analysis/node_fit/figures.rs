//! Amounts of a resource, as an operator reads them.

use unstuck_core::quantity::Quantity;

use crate::report::Usage;

/// The exact amount: `750m`, `2`, `1536Mi`.
pub fn exact(resource: &str, amount: i64) -> Quantity {
    if resource == "cpu" { Quantity::from_millis(amount) } else { Quantity::from_units(amount) }
}

/// An amount for a sentence. Bytes that make no round figure are shown in whole Mi.
pub fn rough(resource: &str, amount: i64) -> String {
    let shown = exact(resource, amount).to_string();
    match in_bytes(resource) && amount >= 10 << 20 && shown.len() > 6 {
        true => format!("{}Mi", amount.saturating_add(1 << 19) >> 20),
        false => shown,
    }
}

/// An amount for a table, in a unit that leaves about three digits: `750m`, `37.4`, `1.5Gi`.
pub fn approximate(resource: &str, amount: i64) -> String {
    const UNITS: [(i64, &str); 4] =
        [(1 << 40, "Ti"), (1 << 30, "Gi"), (1 << 20, "Mi"), (1 << 10, "Ki")];
    let unit = match resource {
        "cpu" => Some((1000, "")).filter(|(size, _)| amount >= *size),
        _ => UNITS.into_iter().find(|(size, _)| in_bytes(resource) && amount >= *size),
    };
    let Some((size, unit)) = unit else { return exact(resource, amount).to_string() };
    let scaled = amount as f64 / size as f64;
    let digits = format!("{scaled:.*}", usize::from(scaled < 100.0));
    format!("{}{unit}", digits.trim_end_matches(".0"))
}

pub fn in_bytes(resource: &str) -> bool {
    matches!(resource, "memory" | "ephemeral-storage") || resource.starts_with("hugepages-")
}

/// `3284m of 3600m requested, 750m needed, 434m short`, all in one unit so that they compare.
pub fn usage(Usage { resource, requested, allocatable, needed, short }: &Usage) -> String {
    let (size, unit) = match resource.as_str() {
        "cpu" => (1, "m"),
        _ if !in_bytes(resource) => (1, ""),
        _ if [requested, allocatable, needed].iter().all(|amount| **amount % (1 << 30) == 0) => {
            (1 << 30, "Gi")
        }
        // The unit must be small enough that the shortfall and the need do not round away.
        _ => [(1 << 20, "Mi"), (1 << 10, "Ki")]
            .into_iter()
            .find(|(size, _)| size <= short.min(needed))
            .unwrap_or((1, "")),
    };
    let show = |amount: i64| format!("{}{unit}", amount.saturating_add(size / 2) / size);
    format!(
        "{} of {} requested, {} needed, {} short",
        show(*requested),
        show(*allocatable),
        show(*needed),
        show(*short)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_share_one_unit() {
        for (resource, requested, allocatable, needed, expected) in [
            ("cpu", 3284, 3600, 750, "3284m of 3600m requested, 750m needed, 434m short"),
            ("memory", 3 << 30, 4 << 30, 2 << 30, "3Gi of 4Gi requested, 2Gi needed, 1Gi short"),
            (
                "memory",
                7 << 30,
                7_901_156 << 10,
                1 << 30,
                "7168Mi of 7716Mi requested, 1024Mi needed, 476Mi short",
            ),
            (
                "memory",
                0,
                1 << 20,
                (1 << 20) + 1,
                "0 of 1048576 requested, 1048577 needed, 1 short",
            ),
            ("example.com/gpu", 2, 2, 1, "2 of 2 requested, 1 needed, 1 short"),
        ] {
            let short = requested + needed - allocatable;
            assert_eq!(
                usage(&Usage { resource: resource.into(), requested, allocatable, needed, short }),
                expected
            );
        }
    }
}
