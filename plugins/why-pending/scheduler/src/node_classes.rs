//! Sorts the nodes into classes that the filters of one pod cannot tell apart, so that only one node
//! of each has to be tried.
//!
//! Nodes of one class fail for reasons that are worded alike, and differ only in how much they lack.
//! They still do once pods are taken off them, as far as that leaves them short of the same resources.

use foldhash::HashMap;
use unstuck_core::Name;

use crate::column::Column;
use crate::objects::Pod;

use crate::room::Free;
use crate::tally::Tally;
use crate::{Cluster, NodeSet, NodeView, Reason, Resources};

/// How many of the nodes that lack the least are noted for each class.
pub const NEAREST: usize = 3;
/// How many different outcomes of one filter make classes. Nodes with any other stand alone.
const OUTCOMES: usize = 15;

pub struct NodeClass {
    pub nodes: NodeSet,
    /// The positions of those that lack the least, the nearest first. It is never empty.
    pub nearest: Vec<usize>,
}

pub(crate) struct NodeClasses {
    /// In the order of their first nodes.
    pub all: Vec<NodeClass>,
    /// For each node in name order, the index of its class.
    pub class_of: Vec<u32>,
    /// For each node, what is free once the nominees ahead of the pod have their room.
    pub free: Vec<Free>,
    /// For each node, whether it stands alone because more than its requests may matter of its pods.
    pub is_apart: Vec<bool>,
}

/// What the filters have said that they read of a node.
pub(crate) struct Distinctions<'a> {
    pod: &'a Pod,
    cluster: &'a Cluster<'a>,
    /// For each node, its digits so far, as one number below `radix`.
    keys: Vec<u64>,
    radix: u64,
    is_apart: Vec<bool>,

    reads_nominees: bool,
}

impl<'a> Distinctions<'a> {
    /// It starts from the nodes' taints, cordons, declared features and allocatable resources.
    pub fn new(pod: &'a Pod, cluster: &'a Cluster<'a>) -> Self {
        let kinds = cluster.kinds_of_node();
        let keys = kinds.ids.iter().map(|id| u64::from(*id)).collect();
        let is_apart = vec![false; kinds.ids.len()];
        Self {
            pod,
            cluster,
            keys,
            radix: kinds.values.len() as u64,
            is_apart,
            reads_nominees: false,
        }
    }

    /// Tells nodes apart by a digit below `base`.
    fn by(&mut self, base: usize, digits: impl Iterator<Item = u32>) {
        if self.radix.checked_mul(base as u64).is_none() {
            let dense: Column<u64> = self.keys.iter().copied().collect();
            self.keys = dense.ids.iter().map(|id| u64::from(*id)).collect();
            self.radix = dense.values.len() as u64;
        }
        self.radix *= base as u64;
        for (key, digit) in self.keys.iter_mut().zip(digits) {
            *key = *key * base as u64 + u64::from(digit);
        }
    }

    pub fn set_apart(&mut self, node: &Name) {
        if let Some((position, _)) = self.cluster.nodes().find(node) {
            self.is_apart[position] = true;
        }
    }

    /// For a rule to which more than the requests of a nominee matter.
    pub fn reads_nominees(&mut self) {
        self.reads_nominees = true;
    }

    pub fn by_label(&mut self, key: &Name) {
        let column = self.cluster.label_column(std::slice::from_ref(key));
        self.by(column.values.len(), column.ids.iter().copied());
    }

    /// For a rule that counts pods by domain. The domains without any are alike.
    pub fn by_domain(&mut self, key: &Name, tally: Option<&Tally>) {
        self.reads_nominees();
        let column = self.cluster.label_column(std::slice::from_ref(key));
        let mut digits = vec![0; column.values.len()];
        let occupied = tally.into_iter().flat_map(|it| it.by_domain.keys().cloned().map(Some));
        let mut base = 1;
        for id in occupied.chain([None]).filter_map(|value| column.id_of(&value)) {
            digits[id as usize] = base;
            base += 1;
        }
        self.by(base as usize, column.ids.iter().map(|id| digits[*id as usize]));
        for pod in tally.into_iter().flat_map(|it| it.by_domain.values().flatten()) {
            self.set_apart(&pod.node);
        }
    }

    /// Runs a filter on each node. A node that passes it must pass it with fewer pods too.
    pub fn by_outcome(&mut self, filter: impl Fn(&NodeView) -> Vec<Reason>) {
        self.reads_nominees();
        let mut known = vec![Vec::new()];
        let nodes = self.cluster.nodes().iter().zip(&mut self.is_apart);
        let digits = nodes.map(|(info, is_apart)| {
            let reasons = filter(&NodeView::new(info));
            let is_same = |other: &Vec<Reason>| {
                other.len() == reasons.len()
                    && other
                        .iter()
                        .zip(&reasons)
                        .all(|(one, other)| one.is_same_volume_fault(other))
            };
            let digit = known.iter().position(is_same).or_else(|| {
                (known.len() <= OUTCOMES && is_same(&reasons)).then(|| {
                    known.push(reasons.clone());
                    known.len() - 1
                })
            });
            *is_apart |= digit.is_none();
            digit.unwrap_or(0) as u32
        });
        let digits: Vec<_> = digits.collect();
        self.cluster.spend(digits.len());
        self.by(OUTCOMES + 1, digits.into_iter());
    }

    /// Adds which of the pod's requests each node has no room for.
    pub fn into_classes(mut self) -> NodeClasses {
        let (pod, nodes) = (self.pod, self.cluster.nodes());
        self.cluster.spend(10 + nodes.len() / 8);
        let request = Resources::requested_by(&pod.spec, self.cluster.features);
        let mut free = Vec::with_capacity(nodes.len());
        let (priority, own) =
            (pod.priority(), nodes.find(&pod.nominated_node).map(|(position, _)| position));
        for (position, room) in nodes.rooms().enumerate() {
            let promised = match room.nominees {
                None => Free::default(),
                Some((lowest, all))
                    if lowest >= priority && own.is_some_and(|own| own != position) =>
                {
                    all
                }
                Some(_) => {
                    let ahead = nodes.at(position).nominees_ahead_of(pod);
                    ahead.fold(Free::default(), |sum, it| sum.plus(Free::taken_by(&it.holds)))
                }
            };
            self.is_apart[position] |= self.reads_nominees && promised.pods() > 0;
            free.push(room.free.minus(promised));
        }
        let needed = Free::taken_by(&request);
        let mut shortfalls: Vec<_> = free.iter().map(|free| free.shortfall(needed)).collect();
        self.by(Free::SETS, free.iter().map(|free| free.lacks(needed)));
        for (resource, needed) in request.others() {
            let lacks = nodes.iter().zip(&mut shortfalls).map(|(info, shortfall)| {
                let short = needed.saturating_sub(info.free_for(pod, resource)).max(0);
                *shortfall += short as f64 / needed as f64;
                u32::from(short > 0)
            });
            self.by(2, lacks);
        }

        let mut members = Vec::<(Vec<u32>, Vec<usize>)>::new();
        let (mut indexes, mut last) = (HashMap::default(), None);
        let class_of =
            self.keys.iter().zip(&self.is_apart).enumerate().map(|(position, (key, is_apart))| {
                let next = members.len();
                let index = match last {
                    _ if *is_apart => next,
                    Some((known, index)) if known == *key => index,
                    _ => last.insert((*key, *indexes.entry(*key).or_insert(next))).1,
                };
                if index == next {
                    members.push(Default::default());
                }
                let (all, nearest) = &mut members[index];
                all.push(position as u32);
                let is_nearer = |other: &usize| shortfalls[position] < shortfalls[*other];
                if nearest.get(NEAREST - 1).is_none_or(is_nearer) {
                    nearest.insert(nearest.partition_point(|other| !is_nearer(other)), position);
                    nearest.truncate(NEAREST);
                }
                index as u32
            });
        let class_of = class_of.collect();
        let all = members
            .into_iter()
            .map(|(all, nearest)| NodeClass { nodes: NodeSet::new(all), nearest });
        NodeClasses { all: all.collect(), class_of, free, is_apart: self.is_apart }
    }
}
