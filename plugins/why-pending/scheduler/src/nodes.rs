//! A cluster's nodes: those of the snapshot, which all copies share, and those that one has changed.

use std::sync::Arc;

use foldhash::HashMap;
use unstuck_core::Name;

use crate::NodeInfo;
use crate::room::Room;

/// In `slots`, for a node that is as the snapshot has it.
const UNCHANGED: u32 = u32::MAX;

#[derive(Clone)]
pub struct Nodes {
    base: Arc<Base>,
    /// The ids of all nodes, in name order.
    order: Arc<Vec<u32>>,
    /// By id, where a node is in `changed`. It stays empty until one is.
    slots: Vec<u32>,
    changed: Vec<Arc<NodeInfo>>,
    added: Arc<HashMap<Name, u32>>,
    /// The ids of those whose Node object is not the snapshot's.
    with_other_node: Arc<Vec<u32>>,
}

/// A node's id is its index here. Those of added nodes follow.
struct Base {
    nodes: Vec<Arc<NodeInfo>>,
    /// Each node's, side by side for a quick scan.
    rooms: Vec<Room>,
    ids: HashMap<Name, u32>,
}

impl Nodes {
    pub(crate) fn new(nodes: Vec<Arc<NodeInfo>>) -> Self {
        let rooms = nodes.iter().map(|info| *info.room()).collect();
        let ids = nodes.iter().map(|info| (info.name().clone(), info.id)).collect();
        Self::of(Arc::new(Base { nodes, rooms, ids }))
    }

    fn of(base: Arc<Base>) -> Self {
        let order = Arc::new(base.nodes.iter().map(|info| info.id).collect());
        let (slots, changed, added, with_other_node) = Default::default();
        Self { base, order, slots, changed, added, with_other_node }
    }

    /// As the snapshot has them.
    pub(crate) fn unchanged(&self) -> Self {
        Self::of(self.base.clone())
    }

    pub(crate) fn with_other_node(&self) -> impl Iterator<Item = u32> {
        self.with_other_node.iter().copied()
    }

    pub(crate) fn note_other_node(&mut self, id: u32) {
        Arc::make_mut(&mut self.with_other_node).push(id);
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    /// In name order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Arc<NodeInfo>> + Clone {
        self.order.iter().map(|id| self.by_id(*id))
    }

    /// By its position in name order.
    pub fn at(&self, position: usize) -> &Arc<NodeInfo> {
        self.by_id(self.order[position])
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Arc<NodeInfo>> {
        Some(self.by_id(self.id(name)?))
    }

    /// A node with its position in name order.
    pub(crate) fn find(&self, name: &Name) -> Option<(usize, &Arc<NodeInfo>)> {
        let info = self.get(name)?;
        let position = match self.added.is_empty() {
            true => info.id as usize,
            false => self.order.partition_point(|id| self.by_id(*id).name() < name),
        };
        Some((position, info))
    }

    /// The nodes as the snapshot has them.
    pub(crate) fn base(&self) -> &[Arc<NodeInfo>] {
        &self.base.nodes
    }

    pub(crate) fn by_id(&self, id: u32) -> &Arc<NodeInfo> {
        self.if_changed(id).unwrap_or_else(|| &self.base.nodes[id as usize])
    }

    pub(crate) fn if_changed(&self, id: u32) -> Option<&Arc<NodeInfo>> {
        self.changed.get(*self.slots.get(id as usize)? as usize)
    }

    pub(crate) fn room_at(&self, position: usize) -> &Room {
        let id = self.order[position];
        self.if_changed(id).map_or_else(|| &self.base.rooms[id as usize], |it| it.room())
    }

    /// In name order.
    pub(crate) fn rooms(&self) -> impl Iterator<Item = &Room> {
        (0..self.len()).map(|position| self.room_at(position))
    }

    pub(crate) fn get_mut(&mut self, name: &str) -> Option<&mut NodeInfo> {
        let id = self.id(name)?;
        if self.if_changed(id).is_none() {
            self.set_changed(self.base.nodes[id as usize].clone());
        }
        Some(Arc::make_mut(&mut self.changed[self.slots[id as usize] as usize]).forget_derived())
    }

    /// The id that the next new node must have.
    pub(crate) fn next_id(&self) -> u32 {
        self.len() as u32
    }

    /// Adds a node of a name that no other has.
    pub(crate) fn insert(&mut self, info: NodeInfo) {
        let position = self.order.partition_point(|id| self.by_id(*id).name() < info.name());
        Arc::make_mut(&mut self.order).insert(position, info.id);
        Arc::make_mut(&mut self.added).insert(info.name().clone(), info.id);
        self.note_other_node(info.id);
        self.set_changed(Arc::new(info));
    }

    fn id(&self, name: &str) -> Option<u32> {
        self.base.ids.get(name).or_else(|| self.added.get(name)).copied()
    }

    fn set_changed(&mut self, info: Arc<NodeInfo>) {
        self.slots.resize(self.len(), UNCHANGED);
        self.slots[info.id as usize] = self.changed.len() as u32;
        self.changed.push(info);
    }
}
