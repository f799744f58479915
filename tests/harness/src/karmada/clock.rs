//! Times as Karmada stores them: whole seconds in UTC, whose text sorts in their order.

use std::time::SystemTime;

const DAY: i64 = 86_400;

/// In seconds since 1970. The API server runs on this machine, so this is its clock too.
pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs() as i64)
}

/// The days from 1970 to the first of a month.
fn days(year: i64, month: i64) -> i64 {
    // A year that begins in March has its leap day last.
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 - 719_468
}

pub fn stamp(seconds: i64) -> String {
    let (day, time) = (seconds / DAY, seconds % DAY);
    let months = (1970..).flat_map(|year| (1..=12).map(move |month| (year, month)));
    let begun = months.take_while(|(year, month)| days(*year, *month) <= day);
    let (year, month) = begun.last().unwrap_or((1970, 1));
    let (hour, minute, second) = (time / 3600, time / 60 % 60, time % 60);
    let day = day - days(year, month) + 1;
    format!("{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}Z")
}

pub fn seconds(stamp: &serde_json::Value) -> Option<i64> {
    let parts = stamp.as_str()?.split(['-', 'T', ':', 'Z']).filter_map(|part| part.parse().ok());
    let [year, month, day, hour, minute, second] = parts.collect::<Vec<i64>>()[..] else {
        return None;
    };
    Some((days(year, month) + day - 1) * DAY + hour * 3600 + minute * 60 + second)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leap_day_converts_both_ways() {
        assert_eq!(stamp(1_709_251_199), "2024-02-29T23:59:59Z");
        assert_eq!(seconds(&"2024-02-29T23:59:59Z".into()), Some(1_709_251_199));
    }
}
