//! The releases of Karmada, and the rules in which their schedulers differ.

use std::cell::Cell;
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    minor: u32,
    patch: u32,
}

const fn v(minor: u32, patch: u32) -> Release {
    Release { minor, patch }
}

impl Release {
    /// The newest whose rules are known.
    pub const NEWEST: Self = v(19, 0);

    /// One of each kind, the newest stable one first.
    pub fn typical() -> Vec<Self> {
        let recent =
            [v(18, 2), v(19, 0), v(17, 0), v(16, 0), v(15, 0), v(14, 0), v(13, 0), v(12, 0)];
        recent.into_iter().chain([v(11, 4), v(11, 0), v(10, 8), v(10, 1), v(10, 0)]).collect()
    }

    pub fn minor(self) -> u32 {
        self.minor
    }

    pub fn rounds_down(self) -> bool {
        !Rules::new(self).rounds_by_webster()
    }

    /// Whether its controller starts the TTL timer of a rebalancer that was created with one. The
    /// first alpha of 1.13 does not, and cannot be told from 1.13.0 here.
    pub fn keeps_ttl(self) -> bool {
        self.is_since(&[v(10, 9), v(11, 5), v(12, 2), v(13, 1)])
    }

    pub fn returns_to_first_term(self) -> bool {
        Rules::new(self).starts_at_first_term()
    }

    /// `firsts` has the first release with some change in each line, and ends with the line from which all have it.
    fn is_since(self, firsts: &[Self]) -> bool {
        firsts.iter().any(|first| first.minor == self.minor && self >= *first)
            || firsts.last().is_some_and(|last| self >= *last)
    }
}

impl FromStr for Release {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let version = text.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
        match version.split('.').map(str::parse).collect::<Result<Vec<u32>, _>>().as_deref() {
            Ok([1, minor @ (10..)]) => Ok(v(*minor, 0)),
            Ok([1, minor @ (10..), patch]) => Ok(v(*minor, *patch)),
            _ => Err("give a release from 1.10 on, such as v1.16.2".into()),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v1.{}.{}", self.minor, self.patch)
    }
}

/// One release's rules. It notes which of them a pass has asked about.
pub struct Rules {
    release: Release,
    asked: Cell<u32>,
}

macro_rules! rules {
    ($($(#[$doc:meta])* $name:ident since $firsts:expr;)*) => {
        #[allow(non_camel_case_types)]
        enum Rule { $($name),* }

        const FIRSTS: &[&[Release]] = &[$(&$firsts),*];

        impl Rules {$(
            $(#[$doc])*
            pub fn $name(&self) -> bool {
                self.asked.set(self.asked.get() | 1 << Rule::$name as u32);
                self.release.is_since(FIRSTS[Rule::$name as usize])
            }
        )*}
    };
}

rules! {
    orders_by_capacity since [v(10, 1)];
    /// Unless the cluster says that its list of APIs is complete.
    may_spare_api_check since [v(10, 8), v(11, 4), v(12, 0)];
    scores_regions_by_room since [v(12, 0)];
    skips_deleting_clusters since [v(14, 0)];
    spares_api_check since [v(15, 0)];
    rounds_by_webster since [v(16, 0)];
    divides_zero_replicas since [v(16, 0)];
    matches_any_zone since [v(18, 0)];
    has_strict_models since [v(18, 0)];
    starts_at_first_term since [v(19, 0)];
}

impl Rules {
    pub fn new(release: Release) -> Self {
        Self { release, asked: Cell::default() }
    }

    /// Whether a pass of the other release would have had the same answer to each question.
    pub fn would_agree_with(&self, other: Release) -> bool {
        let mut asked =
            FIRSTS.iter().enumerate().filter(|(index, _)| self.asked.get() & 1 << index != 0);
        asked.all(|(_, firsts)| self.release.is_since(firsts) == other.is_since(firsts))
    }
}
