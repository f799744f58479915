//! Finds, among thousands of local volumes or capacities, the few that a node could reach.

use foldhash::HashMap;
use itertools::Itertools;
use unstuck_common::{
    Name,
    selector::{Labels, Operator, Requirement},
};

pub(super) struct ByTopology<'a, T> {
    items: Vec<&'a T>,
    /// By a label's key and value, the places of the items that need a node to have that label.
    pinned: HashMap<&'a Name, HashMap<&'a Name, Vec<usize>>>,
    loose: Vec<usize>,
}

impl<'a, T> ByTopology<'a, T> {
    /// `rules` gives some that a node must all meet for the item to matter there.
    pub(super) fn new(items: Vec<&'a T>, rules: impl Fn(&'a T) -> &'a [Requirement]) -> Self {
        let (mut pinned, mut loose) = (HashMap::<_, HashMap<_, Vec<_>>>::default(), Vec::new());
        for (place, item) in items.iter().enumerate() {
            let pins = rules(item).iter().filter(|rule| rule.operator == Operator::In);
            // A host's name tells more apart than a zone's.
            match pins
                .min_by_key(|rule| !rule.key.ends_with("hostname") && !rule.key.ends_with("node"))
            {
                Some(rule) => {
                    let by_value = pinned.entry(&rule.key).or_default();
                    rule.values
                        .iter()
                        .for_each(|value| by_value.entry(value).or_default().push(place));
                }
                None => loose.push(place),
            }
        }
        Self { items, pinned, loose }
    }

    /// In their order, the items that may matter on a node. No other does.
    pub(super) fn near(&self, node: &Labels) -> impl Iterator<Item = &'a T> {
        let pinned = self.pinned.iter().filter_map(|(key, places)| places.get(node.get(key)?));
        pinned.chain([&self.loose]).kmerge().map(|place| self.items[*place])
    }
}

#[cfg(test)]
mod tests {
    use unstuck_common::selector::Selector;

    use super::*;

    #[test]
    fn a_node_gets_its_own_and_the_unpinned_in_order() {
        let rules = ["host=b", "zone in (x,y)", "host!=a", "host=a", "zone=z", "rack=r"];
        let selectors = rules.map(|rule| rule.parse::<Selector>().unwrap());
        let index = ByTopology::new(selectors.iter().collect(), |selector| &selector.0);
        let node =
            [("host", "a"), ("zone", "y")].map(|(key, value)| (Name::from(key), Name::from(value)));
        assert_eq!(
            index.near(&node.into_iter().collect()).join(" "),
            "zone in (x,y) host!=a host=a"
        );
    }
}
