//! The generators. Each adds to a [`Scenario`] what puts its target near one kind of limit.
//!
//! A change to a generator changes the clusters of its seeds. Recorded cases stay valid, since
//! each holds its whole cluster.

mod node_affinity;
mod pod_affinity;
mod ports;
mod preemption;
mod resources;
mod spread;
mod storage;
mod taints;
mod volumes;

use anyhow::{Context, Result};

use super::dice::Dice;
use super::scenario::Scenario;

type Generator = fn(&mut Scenario, &Dice);

/// Each family's name, its largest number of nodes, and its generator.
const TABLE: &[(&str, usize, Generator)] = &[
    ("resources", 7, resources::requests),
    ("taints", 7, taints::taints),
    ("node-affinity", 7, node_affinity::labels),
    ("ports", 7, ports::ports),
    ("spread", 7, spread::constraints),
    ("pod-affinity", 7, pod_affinity::terms),
    ("volumes", 7, volumes::claims),
    ("mixed", 7, mixed),
    ("preemption", 7, crowded),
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
    let (_, nodes, generate) = entry
        .with_context(|| format!("no family {family:?}; there are {}", FAMILIES.join(", ")))?;
    let dice = Dice::new(&format!("{family}-{seed}"));
    let mut scenario = Scenario::new(&dice, *nodes);
    generate(&mut scenario, &dice);
    Ok(scenario)
}

fn mixed(s: &mut Scenario, d: &Dice) {
    let mut chosen = d.sample(&Vec::from_iter(0..RULES.len()), d.between(2, 3));
    chosen.sort_unstable();
    for index in chosen {
        RULES[index](s, d);
    }
}

fn crowded(s: &mut Scenario, d: &Dice) {
    if d.chance(65) {
        d.pick(&RULES[1..])(s, d);
    }
    preemption::crowd(s, d);
}
