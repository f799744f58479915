//! Finds, among thousands of objects that select by labels, the few that could match: the local
//! volumes of a node, or the disruption budgets of a pod.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::selector::{Labels, Operator, Requirement};

pub(crate) struct ByLabels<T> {
    items: Vec<Arc<T>>,
    /// By a label's key and value, the places of the items that need that label.
    pinned: HashMap<Name, HashMap<Name, Vec<usize>>>,
    loose: Vec<usize>,
}

impl<T> ByLabels<T> {
    /// `terms` gives sets of rules, of which labels must meet one for the item to match. An item
    /// with none may match any.
    pub(crate) fn new(items: Vec<Arc<T>>, terms: fn(&T) -> Vec<&[Requirement]>) -> Self {
        let mut pinned = HashMap::<_, HashMap<_, Vec<_>>>::default();
        let mut loose = Vec::new();
        for (place, item) in items.iter().enumerate() {
            let pins =
                terms(item).into_iter().map(pin).collect::<Option<Vec<_>>>().unwrap_or_default();
            loose.extend(pins.is_empty().then_some(place));
            for rule in pins {
                let by_value = pinned.entry(rule.key.clone()).or_default();
                rule.values
                    .iter()
                    .for_each(|value| by_value.entry(value.clone()).or_default().push(place));
            }
        }
        Self { items, pinned, loose }
    }

    /// In their order, the items that may match. No other does.
    pub(crate) fn near<'a>(
        &'a self,
        labels: &Labels,
    ) -> impl Iterator<Item = &'a Arc<T>> + use<'a, T> {
        let pinned = self.pinned.iter().filter_map(|(key, places)| places.get(labels.get(key)?));
        pinned.chain([&self.loose]).kmerge().dedup().map(|place| &self.items[*place])
    }

    pub(crate) fn last(&self) -> Option<&T> {
        self.items.last().map(Arc::as_ref)
    }
}

/// A rule that names its nodes. A host's name tells more of them apart than a zone's.
fn pin(rules: &[Requirement]) -> Option<&Requirement> {
    let pins = rules.iter().filter(|rule| rule.operator == Operator::In);
    pins.min_by_key(|rule| !rule.key.ends_with("hostname") && !rule.key.ends_with("node"))
}

#[cfg(test)]
mod tests {
    use unstuck_core::selector::Selector;

    use super::*;

    #[test]
    fn a_node_gets_its_own_and_the_unpinned_in_order() {
        let rules = ["host=b", "zone in (x,y)", "host!=a", "host=a", "zone=z", "rack=r"];
        let selectors = rules.map(|rule| rule.parse::<Selector>().unwrap());
        let index = ByLabels::new(selectors.map(Arc::new).into(), |selector| vec![&selector.0[..]]);
        let node =
            [("host", "a"), ("zone", "y")].map(|(key, value)| (Name::from(key), Name::from(value)));
        assert_eq!(
            index.near(&node.into_iter().collect()).join(" "),
            "zone in (x,y) host!=a host=a"
        );
    }
}
