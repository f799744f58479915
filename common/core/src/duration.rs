//! Durations as users type and read them.

use std::time::Duration;

const UNITS: [(&str, f64); 8] = [
    ("ns", 1e-9),
    ("us", 1e-6),
    ("µs", 1e-6),
    ("ms", 1e-3),
    ("s", 1.0),
    ("m", 60.0),
    ("h", 3600.0),
    ("d", 86_400.0),
];
/// Longer than anyone waits, and short enough to add to any clock reading.
const CENTURY: f64 = 100.0 * 365.0 * 86_400.0;

#[derive(Debug, thiserror::Error, PartialEq)]
#[error("{0:?} is not a duration: give seconds (60) or units (90s, 1h30m, 7d)")]
pub struct InvalidDuration(String);

/// Reads bare seconds, or numbers with Go's units and `d`.
pub fn parse(text: &str) -> Result<Duration, InvalidDuration> {
    seconds(text)
        .filter(|seconds| *seconds <= CENTURY)
        .map(Duration::from_secs_f64)
        .ok_or_else(|| InvalidDuration(text.to_owned()))
}

fn seconds(text: &str) -> Option<f64> {
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    if text.chars().all(numeric) {
        return text.parse().ok();
    }
    let mut total = 0.0;
    let mut rest = text;
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(|c| !numeric(c))?);
        let (unit, tail) = tail.split_at(tail.find(numeric).unwrap_or(tail.len()));
        total += number.parse::<f64>().ok()? * UNITS.iter().find(|(name, _)| *name == unit)?.1;
        rest = tail;
    }
    Some(total)
}

/// The two largest units, rounded down: `45s`, `5m30s`, `3h`, `2d4h`.
pub fn human(duration: Duration) -> String {
    const STEPS: [(u64, char); 4] = [(86_400, 'd'), (3600, 'h'), (60, 'm'), (1, 's')];
    let mut left = duration.as_secs();
    if left == 0 && !duration.is_zero() {
        return format!("{}ms", duration.as_millis());
    }
    let first = STEPS.iter().position(|(size, _)| left >= *size).unwrap_or(STEPS.len() - 1);
    let mut text = String::new();
    for (size, unit) in STEPS.into_iter().skip(first).take(2) {
        if left >= size || text.is_empty() {
            text += &format!("{}{unit}", left / size);
        }
        left %= size;
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_seconds_and_units() {
        for (text, millis) in
            [("0", 0), ("60", 60_000), ("1h30m", 5_400_000), ("7d", 604_800_000), ("1.5s", 1500)]
        {
            assert_eq!(parse(text), Ok(Duration::from_millis(millis)), "{text}");
        }
        for text in ["", "-5", "1h30", "s", "5 m", "1w", "1e9", "99999999999999d"] {
            assert_eq!(parse(text), Err(InvalidDuration(text.into())));
        }
    }

    #[test]
    fn prints_two_units_at_most() {
        for (seconds, text) in [(0, "0s"), (330, "5m30s"), (10_830, "3h"), (187_300, "2d4h")] {
            assert_eq!(human(Duration::from_secs(seconds)), text);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn printing_loses_less_than_an_hour(seconds in 0..50_000_000_u64) {
            let read = parse(&human(Duration::from_secs(seconds))).unwrap().as_secs();
            prop_assert!(read <= seconds && seconds - read < 3600);
        }

        #[test]
        fn units_add_up(parts in prop::collection::vec((0..5000_u64, 4..8_usize), 1..5)) {
            let text: String = parts.iter().map(|(n, unit)| format!("{n}{}", UNITS[*unit].0)).collect();
            let seconds = parts.iter().map(|(n, unit)| n * [1, 60, 3600, 86_400][unit - 4]).sum();
            prop_assert_eq!(parse(&text), Ok(Duration::from_secs(seconds)));
        }

        #[test]
        fn any_text_is_refused_or_can_be_waited_for(text in "[0-9.smhdµun e+-]{0,24}") {
            if let Ok(duration) = parse(&text) {
                prop_assert!(std::time::Instant::now().checked_add(duration).is_some());
                prop_assert!(!text.contains([' ', 'e', '+', '-']));
            }
        }
    }
}
