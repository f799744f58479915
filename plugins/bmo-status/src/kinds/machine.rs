//! What the Machines of Cluster API and of OpenShift have in common.

use std::collections::BTreeMap;

use serde::Deserialize;
use unstuck_core::Name;
use unstuck_core::selector::{Operator, Requirement, Selector};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Annotations {
    /// As `namespace/name`, once the provider has chosen one.
    #[serde(rename = "metal3.io/BareMetalHost")]
    pub host: Name,
    #[serde(rename = "cluster.x-k8s.io/paused")]
    pub paused: Option<Name>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Address {
    pub address: Name,
}

/// Its operators are those of `kubectl -l`, in any case, and not those of a LabelSelector.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HostSelector {
    match_labels: BTreeMap<Name, Name>,
    match_expressions: Vec<Expression>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Expression {
    key: Name,
    operator: Name,
    values: Vec<Name>,
}

impl HostSelector {
    /// Fails with the part that the provider cannot use.
    pub fn selector(&self) -> Result<Selector, String> {
        let labels = self.match_labels.iter().map(|(key, value)| {
            Some(Requirement::equals(key.clone(), value.clone()))
                .filter(Requirement::is_valid)
                .ok_or(format!("{key}={value}"))
        });
        let expressions =
            self.match_expressions.iter().map(|Expression { key, operator, values }| {
                let known = match (&*operator.to_lowercase(), values.len()) {
                    ("in", _) | ("=" | "==", 1) => Some(Operator::In),
                    ("notin", _) | ("!=", 1) => Some(Operator::NotIn),
                    ("exists", _) => Some(Operator::Exists),
                    ("!", _) => Some(Operator::DoesNotExist),
                    ("gt", _) => Some(Operator::Gt),
                    ("lt", _) => Some(Operator::Lt),
                    _ => None,
                };
                let requirement = known.map(|operator| Requirement {
                    key: key.clone(),
                    operator,
                    values: values.clone(),
                });
                requirement
                    .filter(Requirement::is_valid)
                    .ok_or(format!("{key} {operator} [{}]", values.join(", ")))
            });
        labels.chain(expressions).collect::<Result<_, _>>().map(Selector)
    }
}
