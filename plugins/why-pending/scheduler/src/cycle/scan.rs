//! A pass over many nodes, which learns from those that fail.

use std::sync::Arc;

use unstuck_core::Name;

use crate::open_nodes::{FixedRules, OpenNodes};
use crate::plugins::pod_topology_spread;
use crate::{Column, NodeInfo, NodeView, Plugin, SchedulingCycle};

type LabelColumn = Arc<Column<Option<Name>>>;

/// After this many failures, it pays to look at whole domains, or at all nodes.
const BY_DOMAIN: usize = 8;
const BY_FIXED_RULES: usize = 32;

#[derive(Default)]
pub(crate) struct Scan {
    /// The filter that failed last, which is the likeliest to fail the next node too.
    failing: usize,
    spread_failures: usize,
    fixed_failures: usize,
    /// For each spread, the domains of the nodes and whether each domain is closed.
    closed: Vec<(LabelColumn, Vec<bool>)>,
    open: Option<Arc<OpenNodes>>,
}

impl Scan {
    pub fn is_hopeless(&self) -> bool {
        self.open.as_ref().is_some_and(|open| !open.is_any)
    }

    pub fn rules_out(&self, position: usize) -> bool {
        self.open.as_ref().is_some_and(|open| !open.is_open[position])
            || self
                .closed
                .iter()
                .any(|(column, is_closed)| is_closed[column.ids[position] as usize])
    }

    pub fn passes(&mut self, info: &NodeInfo, cycle: &SchedulingCycle) -> bool {
        let Ok(filters) = &cycle.filters else { return false };
        let view = NodeView::new(info);
        cycle.cluster.spend(2);
        let mut order = (self.failing..filters.len()).chain(0..self.failing);
        let Some(failing) = order.find(|index| !(filters[*index].1)(&view).is_empty()) else {
            return info.nominees.is_empty() || cycle.check(&view).is_empty();
        };
        self.failing = failing;
        let plugin = filters[failing].0;
        self.spread_failures += usize::from(plugin == Plugin::PodTopologySpread);
        self.fixed_failures += usize::from(FixedRules::cover(plugin));
        if self.spread_failures == BY_DOMAIN && self.closed.is_empty() {
            let skews = pod_topology_spread::skews(cycle.pod, cycle.cluster);
            self.closed =
                skews.into_iter().map(|it| (it.column.clone(), it.closed_now())).collect();
        }
        if self.fixed_failures == BY_FIXED_RULES && self.open.is_none() {
            self.open = Some(cycle.open_nodes());
        }
        false
    }
}
