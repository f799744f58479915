//! Which build has the use of a volume. One has it from its first step until it ends, fails or is stopped.
//!
//! An apply writes its state before it looks at those of other builds, so of two that start at once
//! at least the later one sees the other, and waits.

use unstuck_core::Name;
use unstuck_core::objects::Object;

use super::job::Progress;
use super::outcome::Outcome;
use super::state::{self, BuildState};
use super::step::job_name;
use super::storage;
use super::view::NamespaceView;
use crate::kinds::{BuildManager, ConfigMap, Job};

pub struct Occupant {
    pub build: Name,
    pub claim: Name,
}

/// The builds that have a Job at work on one of the claims, and then those that are between steps
/// and come before `own`.
pub fn occupants(own: &Name, claims: &[Name], view: NamespaceView) -> Vec<Occupant> {
    let running = view.all::<Job>().filter(|job| job.progress() == Progress::Running);
    let at_work = running.filter_map(|job| {
        let owner = job.metadata.controller().filter(|it| it.kind == BuildManager::KIND.name);
        Some((job.label(state::BUILD).or(owner.map(|owner| &owner.name))?, job.claims()))
    });
    let own_place = place_in_line(own, view).map(|(place, _)| place);
    let builds = view.all::<ConfigMap>().filter_map(|map| map.label(state::BUILD));
    let ahead = builds.filter_map(|build| {
        let (place, state) = place_in_line(build, view)?;
        let is_ahead = own_place.is_none_or(|own| place < own);
        is_ahead.then(|| (build, storage::claims_on_record(&state.ran_on)))
    });
    let others = at_work.chain(ahead).filter(|(build, _)| *build != own);
    let sharing = others.filter_map(|(build, used)| {
        Some(Occupant {
            build: build.clone(),
            claim: used.into_iter().find(|it| claims.contains(it))?,
        })
    });
    sharing.collect()
}

/// For a build that has steps left. One that has begun comes first, and else the first to have
/// written its state.
fn place_in_line(build: &Name, view: NamespaceView) -> Option<((bool, u64), BuildState)> {
    let (map, state) = view.state(build).ok()??;
    let index = state.current().filter(|_| !state.stopped)?;
    let record = &state.records[index];
    let name = job_name(build, &record.step);
    let job = view.get::<Job>(&name).filter(|job| record.is_run_by(job));
    let has_more = index + 1 < state.records.len();
    let goes_on = match (job.map(Job::progress), record.outcome(&name, view)) {
        (Some(Progress::Running), _) | (None, Outcome::NotStarted) => true,
        (Some(Progress::Succeeded), _) | (None, Outcome::Succeeded) => has_more,
        _ => false,
    };
    let has_begun = job.is_some()
        || record.job.is_some()
        || state.records[..index].iter().any(|earlier| earlier.run == record.run);
    let written = map.metadata.resource_version.parse().unwrap_or(0);
    goes_on.then_some(((!has_begun, written), state))
}
