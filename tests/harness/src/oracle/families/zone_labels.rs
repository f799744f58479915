//! Zone and region labels on volumes and nodes, in their current and their beta spelling.

use serde_json::json;

use super::storage::{Bound, mount};
use crate::objects::ZONE;
use crate::oracle::rng::Rng;
use crate::oracle::scenario::Scenario;

const REGION: &str = "topology.kubernetes.io/region";
const BETA_ZONE: &str = "failure-domain.beta.kubernetes.io/zone";
const BETA_REGION: &str = "failure-domain.beta.kubernetes.io/region";
const KEYS: [&str; 4] = [ZONE, BETA_ZONE, REGION, BETA_REGION];

pub(super) fn labels(s: &mut Scenario, rng: &Rng) {
    let value = |key: &str, suffixes: &[&str]| {
        let stem = if key.ends_with("zone") { "zone" } else { "region" };
        let parts: Vec<_> = suffixes.iter().map(|suffix| format!("{stem}-{suffix}")).collect();
        json!(parts.join("__"))
    };
    for node in &mut s.nodes {
        let labels = &mut node["metadata"]["labels"];
        if let Some(labels) = labels.as_object_mut() {
            labels.remove(ZONE);
        }
        for key in rng.sample(&KEYS, rng.pick(&[0, 1, 1, 2, 2, 2, 3, 3, 4, 4])) {
            labels[key] = value(key, &[rng.pick(&["a", "a", "b"])]);
        }
    }
    for name in ["east", "west"].into_iter().take(rng.pick(&[1, 1, 2])) {
        let mut bound = Bound::new(name);
        for key in rng.sample(&KEYS, rng.between(1, 2)) {
            let suffixes: [&[&str]; 5] = [&["a"], &["a"], &["b"], &["a", "b"], &["b", "c"]];
            bound.volume["metadata"]["labels"][key] = value(key, rng.pick(&suffixes));
        }
        bound.add_to(s);
        mount(&mut s.target, name);
    }
}
