//! Random builds and their edits.

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};
use unstuck_core::Name;
use unstuck_core::snapshot::Snapshot;

use super::world::manifests;
use crate::model::step::{CLOUD_INSTANCE, PHYSICAL_INSTANCE};

/// A step, described apart from the code under test.
#[derive(Clone, Debug, PartialEq)]
pub struct Sketch {
    name: Name,
    version: u8,
    targeting: usize,
}

/// Each way of targeting, and whether it means the cloud and the arm.
fn targetings() -> [(Value, [bool; 2]); 7] {
    [
        (json!({}), [true, true]),
        (json!({"instances": ["cloud"]}), [true, false]),
        (json!({"instances": ["arm"]}), [false, true]),
        (json!({"instances": ["arm", "cloud"]}), [true, true]),
        (json!({"instances": ["east", "Arm"]}), [false, false]),
        (json!({"selector": {CLOUD_INSTANCE: "cloud"}}), [true, false]),
        (json!({"selector": {CLOUD_INSTANCE: "cloud", PHYSICAL_INSTANCE: "arm"}}), [false, true]),
    ]
}

pub fn local(steps: &[Sketch], cluster: usize) -> Vec<(Name, u8)> {
    steps
        .iter()
        .filter(|step| targetings()[step.targeting].1[cluster % 2])
        .map(|step| (step.name.clone(), step.version))
        .collect()
}

pub fn manifests_of(steps: &[Sketch]) -> Snapshot {
    let each = steps.iter().map(|step| {
        let mut manifest = targetings()[step.targeting].0.clone();
        manifest["name"] = json!(step.name);
        manifest["workspace"] = json!("ws");
        manifest[if step.version % 2 == 0 { "command" } else { "script" }] =
            json!(format!("make {}", step.version));
        manifest
    });
    manifests(&each.collect_vec())
}

/// One build after another, each an edit of the last.
pub fn history() -> impl Strategy<Value = Vec<Vec<Sketch>>> {
    vec(vec((0..5u8, 0..8usize, 0..7usize), 1..4), 1..5).prop_map(|rounds| {
        let mut steps = Vec::<Sketch>::new();
        let mut serial = 0;
        let versions = rounds.into_iter().map(|edits| {
            for (kind, place, targeting) in edits {
                let at = place % steps.len().max(1);
                match kind {
                    1 if steps.len() > 1 => steps[at].version += 1,
                    2 if steps.len() > 1 => steps[at].targeting = targeting,
                    3 if steps.len() > 2 => drop(steps.remove(at)),
                    4 if steps.len() > 2 => steps.swap(at, 0),
                    _ => {
                        serial += 1;
                        steps.insert(
                            place.min(steps.len()),
                            Sketch { name: format!("s{serial}").into(), version: 0, targeting },
                        );
                    }
                }
            }
            steps.clone()
        });
        versions.collect()
    })
}
