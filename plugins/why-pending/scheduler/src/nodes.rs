//! A cluster's nodes: those of the snapshot, which all copies share, and the few that one has changed.

use std::sync::Arc;

use unstuck_core::Name;

use crate::NodeInfo;
use crate::index::Index;
use crate::room::Room;

#[derive(Clone)]
pub struct Nodes {
    base: Arc<Base>,
    /// In name order: an index into the base, or beyond its end, into `changed`.
    order: Vec<u32>,
    changed: Vec<Change>,
}

struct Base {
    nodes: Vec<Arc<NodeInfo>>,
    /// Each node's, side by side for a quick scan.
    rooms: Vec<Room>,
    names: Vec<Name>,
    index: Index,
}

#[derive(Clone)]
struct Change {
    /// Where the node is in the base, unless it is new.
    origin: Option<usize>,
    now: Arc<NodeInfo>,
    is_removed: bool,
}

impl Nodes {
    pub(crate) fn new(nodes: Vec<Arc<NodeInfo>>) -> Self {
        let (order, rooms) = (0..).zip(nodes.iter().map(|info| *info.room())).unzip();
        let names = nodes.iter().map(|info| info.name().clone()).collect();
        let base = Arc::new(Base { nodes, rooms, names, index: Index::default() });
        Self { base, order, changed: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    /// In name order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Arc<NodeInfo>> + Clone {
        self.order.iter().map(|slot| self.at(*slot))
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Arc<NodeInfo>> {
        Some(self.at(self.order[self.position(name).ok()?]))
    }

    /// The nodes as the snapshot has them, and what is known about those.
    pub(crate) fn base(&self) -> (&[Arc<NodeInfo>], &Index) {
        (&self.base.nodes, &self.base.index)
    }

    /// Each node that differs from the base: as it was there, and as it is.
    pub(crate) fn changes(&self) -> impl Iterator<Item = [Option<&Arc<NodeInfo>>; 2]> {
        self.changed.iter().map(|Change { origin, now, is_removed }| {
            [origin.map(|origin| &self.base.nodes[origin]), (!is_removed).then_some(now)]
        })
    }

    /// The nodes at these places in the base, and all that have changed, in name order.
    pub(crate) fn among(&self, places: Vec<u32>) -> Vec<&Arc<NodeInfo>> {
        if places.is_empty() && self.changed.is_empty() {
            return Vec::new();
        }
        let mut is_picked = vec![false; self.base.nodes.len()];
        places.into_iter().for_each(|place| is_picked[place as usize] = true);
        let order = self.order.iter().filter(|slot| is_picked.get(**slot as usize) != Some(&false));
        order.map(|slot| self.at(*slot)).collect()
    }

    pub(crate) fn with_room(
        &self,
        suffices: impl Fn(&Room) -> bool,
    ) -> impl Iterator<Item = &Arc<NodeInfo>> {
        let order =
            self.order.iter().filter(move |slot| match self.base.rooms.get(**slot as usize) {
                Some(room) => suffices(room),
                None => suffices(self.at(**slot).room()),
            });
        order.map(|slot| self.at(*slot))
    }

    pub(crate) fn get_mut(&mut self, name: &str) -> Option<&mut NodeInfo> {
        let change = self.change(self.position(name).ok()?);
        Some(Arc::make_mut(&mut change.now).forget_derived())
    }

    /// Adds a node, unless there is one of its name.
    pub(crate) fn insert(&mut self, info: NodeInfo) {
        if let Err(position) = self.position(info.name()) {
            let slot = self.push(None, Arc::new(info));
            self.order.insert(position, slot);
        }
    }

    pub(crate) fn remove(&mut self, name: &str) {
        if let Ok(position) = self.position(name) {
            self.change(position).is_removed = true;
            self.order.remove(position);
        }
    }

    fn at(&self, slot: u32) -> &Arc<NodeInfo> {
        let base = &self.base.nodes;
        let slot = slot as usize;
        base.get(slot).unwrap_or_else(|| &self.changed[slot - base.len()].now)
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        let name_at =
            |slot: u32| self.base.names.get(slot as usize).unwrap_or_else(|| self.at(slot).name());
        self.order.binary_search_by(|slot| name_at(*slot).as_str().cmp(name))
    }

    fn change(&mut self, position: usize) -> &mut Change {
        let slot = self.order[position] as usize;
        if let Some(original) = self.base.nodes.get(slot) {
            self.order[position] = self.push(Some(slot), original.clone());
        }
        &mut self.changed[self.order[position] as usize - self.base.nodes.len()]
    }

    fn push(&mut self, origin: Option<usize>, now: Arc<NodeInfo>) -> u32 {
        self.changed.push(Change { origin, now, is_removed: false });
        (self.base.nodes.len() + self.changed.len() - 1) as u32
    }
}
