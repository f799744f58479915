//! The generators. Each adds to a [`Scenario`] what puts its target near one kind of limit.
//!
//! A change to a generator changes the clusters of its seeds. Recorded cases stay valid, since
//! each holds its whole cluster.

mod attach_limits;
mod claim_states;
mod devices;
mod disk_conflicts;
mod newer_devices;
mod node_affinity;
mod nominees;
mod pod_affinity;
mod ports;
mod preemption;
mod resize;
mod resources;
mod scoring;
mod spread;
mod storage;
mod storage_capacity;
mod taints;
mod volume_matching;
mod volumes;
mod zone_labels;

use anyhow::{Context, Result};

use self::preemption::{crowd, sometimes_crowd, sometimes_rank};
use super::rng::Rng;
use super::scenario::Scenario;

type Generator = fn(&mut Scenario, &Rng);

/// Each family's name, its largest number of nodes, and the generators that it runs in turn.
const TABLE: &[(&str, usize, &[Generator])] = &[
    ("resources", 7, &[resources::requests]),
    ("taints", 7, &[taints::taints]),
    ("node-affinity", 7, &[node_affinity::labels]),
    ("ports", 7, &[ports::ports]),
    ("spread", 7, &[spread::constraints]),
    ("pod-affinity", 7, &[pod_affinity::terms]),
    ("volumes", 7, &[volumes::claims]),
    ("mixed", 7, &[mixed]),
    ("preemption", 7, &[maybe_rule, crowd]),
    ("nominees", 3, &[nominees::rivals]),
    ("nominated-target", 3, &[nominees::own_nomination]),
    ("resize", 4, &[resize::resizes, sometimes_rank]),
    ("storage-capacity", 4, &[storage_capacity::provisioning, sometimes_crowd]),
    ("volume-matching", 4, &[volume_matching::matches, sometimes_crowd]),
    ("claim-states", 3, &[claim_states::states, sometimes_crowd]),
    ("inline-disks", 3, &[disk_conflicts::inline, sometimes_rank]),
    ("exclusive-claims", 3, &[disk_conflicts::exclusive, sometimes_rank]),
    ("attach-limits", 3, &[attach_limits::limits, sometimes_rank]),
    ("zone-labels", 4, &[zone_labels::labels, sometimes_crowd]),
    ("node-fields", 4, &[node_affinity::fields, sometimes_crowd]),
    ("affinity-corners", 3, &[pod_affinity::corners, sometimes_rank]),
    ("affinity-groups", 4, &[pod_affinity::first_of_group, sometimes_crowd]),
    ("spread-corners", 4, &[spread::corners, rank_or_crowd]),
    ("budgets", 4, &[preemption::budgets]),
    ("preemption-corners", 4, &[corners, crowd]),
    ("alike-nodes", 14, &[one_size, mixed]),
    ("alike-preemption", 14, &[one_size, maybe_rule, crowd]),
    ("alike-corners", 8, &[one_size, corners, crowd]),
    ("devices", 4, &[devices::claims, sometimes_crowd]),
    ("newer-devices", 4, &[newer_devices::features]),
    ("scoring", 7, &[scoring::preferences]),
];

/// The name of every family.
pub const FAMILIES: [&str; TABLE.len()] = {
    let mut names = [""; TABLE.len()];
    let mut index = 0;
    while index < names.len() {
        names[index] = TABLE[index].0;
        index += 1;
    }
    names
};

/// The 34 of Kubernetes 1.34, if that is the first release to serve the family's objects.
pub fn first_minor(family: &str) -> u32 {
    if family.ends_with("devices") { 34 } else { 31 }
}

/// One generator for each filter. They can be combined, in this order.
const RULES: [Generator; 7] = [
    resources::requests,
    taints::taints,
    node_affinity::labels,
    ports::ports,
    spread::constraints,
    pod_affinity::terms,
    volumes::claims,
];

pub(super) fn build(family: &str, seed: u64) -> Result<Scenario> {
    let entry = TABLE.iter().find(|(name, ..)| *name == family);
    let (_, nodes, generators) = entry
        .with_context(|| format!("no family {family:?}; there are {}", FAMILIES.join(", ")))?;
    let dice = Rng::new(&format!("{family}-{seed}"));
    let mut scenario = Scenario::new(&dice, *nodes);
    for generate in *generators {
        generate(&mut scenario, &dice);
    }
    Ok(scenario)
}

/// Nodes that differ only in their labels, so that a model which tries one for many is put to the test.
fn one_size(s: &mut Scenario, _: &Rng) {
    let status = s.nodes[0]["status"].clone();
    s.nodes.iter_mut().for_each(|node| node["status"] = status.clone());
}

fn mixed(s: &mut Scenario, rng: &Rng) {
    let mut chosen = rng.sample(&Vec::from_iter(0..RULES.len()), rng.between(2, 3));
    chosen.sort_unstable();
    for index in chosen {
        RULES[index](s, rng);
    }
}

fn maybe_rule(s: &mut Scenario, rng: &Rng) {
    if rng.chance(65) {
        rng.pick(&RULES[1..])(s, rng);
    }
}

fn rank_or_crowd(s: &mut Scenario, rng: &Rng) {
    if rng.chance(30) { crowd(s, rng) } else { sometimes_rank(s, rng) }
}

/// A corner of the volume rules, one of the placement rules, or one of each.
fn corners(s: &mut Scenario, rng: &Rng) {
    let of_volumes: [Generator; 5] = [
        attach_limits::limits,
        disk_conflicts::inline,
        disk_conflicts::exclusive,
        storage_capacity::provisioning,
        volume_matching::matches,
    ];
    let of_placement: [Generator; 6] = [
        nominees::rivals,
        nominees::rivals,
        resize::resizes,
        pod_affinity::corners,
        pod_affinity::first_of_group,
        spread::corners,
    ];
    let (volumes, placement) =
        rng.pick(&[(true, false), (false, true), (false, true), (true, true)]);
    if volumes {
        rng.pick(&of_volumes)(s, rng);
    }
    if placement {
        rng.pick(&of_placement)(s, rng);
    }
}
