//! Kubernetes resource quantities, without floating point.

use std::fmt;
use std::ops::{Add, Neg};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

const NANOS: i128 = 1_000_000_000;
/// Kubernetes holds no quantity beyond 2^63 - 1 units.
const LIMIT: i128 = i64::MAX as i128 * NANOS;

/// An exact amount, in billionths: the finest precision that the API keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity(i128);

#[derive(Debug, thiserror::Error, PartialEq)]
#[error("{0:?} is not a quantity such as 250m, 2 or 512Mi")]
pub struct InvalidQuantity(String);

impl Quantity {
    pub fn from_units(units: i64) -> Self {
        Self(i128::from(units) * NANOS)
    }

    pub fn from_millis(millis: i64) -> Self {
        Self(i128::from(millis) * (NANOS / 1000))
    }

    /// Whole units, rounded away from zero.
    pub fn units(self) -> i64 {
        self.rounded(NANOS)
    }

    /// Thousandths, rounded away from zero.
    pub fn millis(self) -> i64 {
        self.rounded(NANOS / 1000)
    }

    pub fn approximate(self) -> f64 {
        self.0 as f64 / NANOS as f64
    }

    fn rounded(self, step: i128) -> i64 {
        let magnitude = i64::try_from((self.0.abs() + step - 1) / step).unwrap_or(i64::MAX);
        if self.0 < 0 { -magnitude } else { magnitude }
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self((self.0 + other.0).clamp(-LIMIT, LIMIT))
    }
}

impl Neg for Quantity {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl FromStr for Quantity {
    type Err = InvalidQuantity;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        parse(text.trim()).map(Self).ok_or_else(|| InvalidQuantity(text.to_owned()))
    }
}

fn parse(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
    let (number, suffix) = unsigned.split_at(end);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') || (whole.is_empty() && fraction.is_empty()) {
        return None;
    }
    let (power_of_ten, factor) = scale(suffix)?;
    let digits = whole.bytes().chain(fraction.bytes()).map(|digit| i128::from(digit - b'0'));

    // `point` counts the digits that stand at or above one billionth.
    let point = whole.len() as i64 + i64::from(power_of_ten) + 9;
    let kept = usize::try_from(point).unwrap_or(0);
    let length = whole.len() + fraction.len();
    let padding = std::iter::repeat_n(0, kept.saturating_sub(length).min(40));
    let nanos = digits.clone().take(kept).chain(padding);
    let nanos = nanos.fold(0, |sum, digit| (sum * 10 + digit).min(LIMIT));

    // The other digits are multiplied out from the right, so that any remainder rounds up.
    let leading_zeros = std::iter::repeat_n(0, (-point).clamp(0, 40) as usize);
    let mut carry = 0;
    let mut inexact = false;
    for digit in digits.rev().take(length.saturating_sub(kept)).chain(leading_zeros) {
        let product = digit * factor + carry;
        inexact |= product % 10 != 0;
        carry = product / 10;
    }
    let total = nanos.saturating_mul(factor).min(LIMIT) + carry + i128::from(inexact);
    Some(total.min(LIMIT) * if text.starts_with('-') { -1 } else { 1 })
}

/// A suffix as a power of ten and a binary factor.
fn scale(suffix: &str) -> Option<(i32, i128)> {
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    if let Some(index) = DECIMAL.iter().position(|known| *known == suffix) {
        return Some((index as i32 * 3 - 9, 1));
    }
    if let Some(index) = BINARY.iter().position(|known| *known == suffix) {
        return Some((0, 1 << (10 * (index + 1))));
    }
    Some((suffix.strip_prefix(['e', 'E'])?.parse().ok()?, 1))
}

/// The shortest exact spelling, in a form that the API accepts.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let binary = [("Ti", 40), ("Gi", 30), ("Mi", 20), ("Ki", 10)].map(|(s, n)| (s, NANOS << n));
        let decimal = [("T", 21), ("G", 18), ("M", 15), ("", 9), ("m", 6), ("u", 3), ("n", 0)]
            .map(|(suffix, power)| (suffix, 10_i128.pow(power)));
        let exact = binary.into_iter().chain(decimal).filter(|(_, step)| self.0 % step == 0);
        match exact.max_by_key(|(_, step)| *step) {
            Some((suffix, step)) if self.0 != 0 => write!(f, "{}{suffix}", self.0 / step),
            _ => f.write_str("0"),
        }
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl de::Visitor<'_> for Visitor {
            type Value = Quantity;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a quantity")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Quantity, E> {
                text.parse().map_err(E::custom)
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<Quantity, E> {
                Ok(Quantity::from_units(number))
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Quantity, E> {
                self.visit_str(&number.to_string())
            }

            fn visit_f64<E: de::Error>(self, number: f64) -> Result<Quantity, E> {
                self.visit_str(&number.to_string())
            }
        }

        deserializer.deserialize_any(Visitor)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn quantity(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn reads_every_notation_and_rounds_up() {
        for (text, millis, units) in [
            ("0", 0, 0),
            ("250m", 250, 1),
            (".5", 500, 1),
            ("1.", 1000, 1),
            ("+1.6", 1600, 2),
            ("-1500m", -1500, -2),
            ("100u", 1, 1),
            ("1e-99", 1, 1),
            ("0e99", 0, 0),
            ("3e9", 3_000_000_000_000, 3_000_000_000),
            ("1E3", 1_000_000, 1000),
            ("1E", i64::MAX, 1_000_000_000_000_000_000),
            ("2.5Gi", 2_684_354_560_000, 2_684_354_560),
            ("0.1Ki", 102_400, 103),
            ("0.0000000000001Ei", 115_292_151, 115_293),
            ("9007199254740993", 9_007_199_254_740_993_000, 9_007_199_254_740_993),
            ("99Ei", i64::MAX, i64::MAX),
            ("1e2000000000", i64::MAX, i64::MAX),
        ] {
            assert_eq!(
                (quantity(text).millis(), quantity(text).units()),
                (millis, units),
                "{text}"
            );
        }
    }

    #[test]
    fn refuses_what_the_api_refuses() {
        for text in ["", "m", "1.2.3", "1K", "1mi", "1 Gi", "1GB", "--1", "1e", "1e1.5", "１"] {
            assert_eq!(text.parse::<Quantity>(), Err(InvalidQuantity(text.into())));
        }
    }

    #[test]
    fn sums_before_it_rounds() {
        assert_eq!((quantity("500u") + quantity("500u")).millis(), 1);
    }

    #[test]
    fn prints_the_shortest_exact_form() {
        for (text, shown) in [("1024Mi", "1Gi"), ("3e9", "3G"), ("0.75", "750m"), ("0Gi", "0")] {
            assert_eq!(quantity(text).to_string(), shown);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn agrees_with_integer_arithmetic(whole in 0..4_000_000_i128, part in 0..1000_i128, unit in 0..4_usize) {
            let text = format!("{whole}.{part:03}{}", ["Ki", "Mi", "Gi", "Ti"][unit]);
            prop_assert_eq!(quantity(&text).0, ((whole * 1000 + part) << (10 * (unit + 1))) * 1_000_000);
        }

        #[test]
        fn whatever_parses_survives_printing(text in "[-+]?[0-9.]{0,30}(|[numkMGTPE]i?|[eE]-?[0-9]{1,11})") {
            if let Ok(parsed) = text.parse::<Quantity>() {
                prop_assert_eq!(quantity(&parsed.to_string()), parsed);
            }
        }
    }
}
