//! What applying manifests would stop.

use itertools::Itertools;

use super::drafts::Manifest;
use crate::{
    analysis::{
        Lookout,
        impact::{Change, Impact, Update},
        simulation::{self, admission::Denial, rollout::Rollout},
    },
    scheduler::{Cluster, same},
};

pub fn of_manifests<'a, 's: 'a>(
    rollouts: impl Iterator<Item = (&'a Manifest<'s>, &'a Result<Rollout, Denial>)>,
    cluster: &Cluster,
    lookout: &Lookout,
) -> Impact {
    let (mut waiting, mut updates, mut placed) =
        (simulation::waiting(lookout.snapshot), Vec::new(), Vec::new());
    for (manifest, rollout) in rollouts {
        let Ok(Rollout { old, new, pace }) = rollout else { continue };
        waiting.retain(|pod| !old.iter().any(|old| same(old, pod)));
        let running = old.iter().filter(|pod| pod.is_bound()).collect_vec();
        match manifest.workload.filter(|workload| workload.replaces_pods()) {
            Some(workload) if !running.is_empty() => {
                let rollout = Rollout { old: old.clone(), new: new.clone(), pace: *pace };
                updates.push(Update::new(&workload, rollout, new.len()));
            }
            _ => placed.extend(new.iter().skip(running.len()).cloned()),
        }
    }
    Change { updates, placed, ..Change::to(cluster, &waiting) }.impact(lookout)
}
