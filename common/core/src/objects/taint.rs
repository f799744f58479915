//! Taints and tolerations, of nodes and of Karmada's clusters.

use std::cmp::Ordering;
use std::fmt;

use serde::Deserialize;

use crate::Name;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Taint {
    pub key: Name,
    pub value: Name,
    pub effect: Name,
}

impl Taint {
    /// Whether it keeps off whatever does not tolerate it, rather than being a preference or a note.
    pub fn repels(&self) -> bool {
        matches!(self.effect.as_str(), "NoSchedule" | "NoExecute")
    }

    /// The one that a cordoned node gets.
    pub fn cordon() -> Self {
        Self {
            key: Name::new_static("node.kubernetes.io/unschedulable"),
            value: Name::default(),
            effect: Name::new_static("NoSchedule"),
        }
    }
}

/// The syntax of `kubectl taint`.
impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}:{}", self.key, self.value, self.effect)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Toleration {
    pub key: Name,
    pub operator: Name,
    pub value: Name,
    pub effect: Name,
}

impl Toleration {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        (self.effect.is_empty() || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && match self.operator.as_str() {
                "Exists" => true,
                "Equal" | "" => self.value == taint.value,
                "Gt" => self.compare(taint) == Some(Ordering::Greater),
                "Lt" => self.compare(taint) == Some(Ordering::Less),
                _ => false,
            }
    }

    pub fn compares_numbers(&self) -> bool {
        matches!(self.operator.as_str(), "Gt" | "Lt")
    }

    /// The taint's value against its own. Both must be plain decimals, without a plus or a leading zero.
    fn compare(&self, taint: &Taint) -> Option<Ordering> {
        let number = |text: &Name| text.parse::<i64>().ok().filter(|it| it.to_string() == *text);
        Some(number(&taint.value)?.cmp(&number(&self.value)?))
    }
}
