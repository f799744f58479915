//! The time of a dump, as far as its format tells.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use unstuck_core::snapshot::Clock;

/// No time zone is nearer to UTC than this, or further from it than that.
const NEAREST_ZONE: SignedDuration = SignedDuration::from_mins(15);
const FURTHEST_ZONE: SignedDuration = SignedDuration::from_hours(15);

#[derive(Default)]
pub(super) struct Times {
    /// The last time in a `timestamp` file, which counts only in a must-gather.
    stamped: Option<Timestamp>,
    pub is_gathered: bool,
    /// The time in a support bundle's name. It is local, and the zone is not given.
    named: Option<Timestamp>,
    /// When the last of that bundle's files was written.
    written: Option<Timestamp>,
}

impl Times {
    /// Lines such as `2026-08-23 12:30:00.123 +0000 UTC m=+0.1`.
    pub(super) fn stamp(&mut self, file: &str) {
        let times = file.lines().filter_map(|line| {
            let words: Vec<_> = line.split_whitespace().take(3).collect();
            Timestamp::strptime("%Y-%m-%d %H:%M:%S%.f %z", words.join(" ")).ok()
        });
        self.stamped = self.stamped.max(times.max());
    }

    /// For a file of a support bundle whose folder is like `support-bundle-2026-08-23T12_30_00`.
    pub(super) fn bundled(&mut self, root: &str, written: Option<Timestamp>) {
        let time = || {
            let time = root.get(root.len().checked_sub("2026-08-23T12_30_00".len())?..)?;
            TimeZone::UTC.to_timestamp(DateTime::strptime("%Y-%m-%dT%H_%M_%S", time).ok()?).ok()
        };
        self.named = self.named.max(time());
        self.written = self.written.max(written);
    }

    /// `newest` is the newest past event in the dump.
    pub(super) fn clock(&self, newest: Option<Timestamp>) -> Option<Clock> {
        let is_near = |time: Option<Timestamp>, reach| {
            time.zip(self.named)
                .is_some_and(|(time, named)| time.duration_since(named).abs() < reach)
        };
        let stated = [
            if self.is_gathered { self.stamped } else { None },
            // An event just before it shows that the zone is UTC.
            if is_near(newest, NEAREST_ZONE) { self.named } else { None },
            // A copy would bear a later date.
            if is_near(self.written, FURTHEST_ZONE) { self.written } else { None },
        ];
        let stated = stated.into_iter().flatten().next();
        stated.max(newest).map(|now| Clock { now, exact: stated.is_some() })
    }
}
