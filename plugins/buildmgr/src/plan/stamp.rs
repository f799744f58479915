//! The revision and the list of members, which all clusters of a build share.

use std::collections::BTreeMap;

use itertools::Itertools;
use unstuck_core::Name;

use super::PlanInputs;
use crate::model::build::Build;
use crate::model::revision::{Applied, Revision};
use crate::model::view::{Member, NamespaceView};

/// What an apply leaves on each of its clusters.
pub(super) struct Stamp<'a> {
    /// `None` leaves a build of format 1 as it is.
    pub revision: Option<&'a Revision>,
    pub members: &'a BTreeMap<Name, String>,
}

pub(super) fn next_revision(inputs: &PlanInputs, stored: &[Revision]) -> Revision {
    let PlanInputs { build, options, now, .. } = *inputs;
    let saved = options.fingerprints.get(&build.object.reference().path()).cloned();
    // With `--on`, an image is meant for those clusters alone.
    let image = options.image.clone().filter(|_| options.on.is_empty());
    Revision::next(stored, saved.unwrap_or_else(|| build.digest()), image, now)
}

/// What the last apply has left on each member.
pub(super) fn applied<'a>(
    build: &'a Build,
    members: &'a [Member],
) -> impl Iterator<Item = Applied> + 'a {
    let snapshots = members.iter().filter_map(|member| member.seen.as_ref().ok());
    snapshots.filter_map(|snapshot| {
        NamespaceView { snapshot, namespace: build.namespace() }.applied(build.name())
    })
}

/// The clusters that the members list, each with the context that is on record.
pub fn recorded_members(build: &Build, members: &[Member]) -> BTreeMap<Name, String> {
    applied(build, members).flat_map(|applied| applied.members).collect()
}

/// The list that they are to have.
pub(super) fn members_after(inputs: &PlanInputs) -> BTreeMap<Name, String> {
    let placed = &inputs.placed.clusters;
    let read = |name: &Name| inputs.members.iter().find(|member| member.cluster == *name);
    let old_names = applied(inputs.build, inputs.members).map(|it| it.cluster).collect_vec();
    let mut members = recorded_members(inputs.build, inputs.members);
    // A plain BuildManager has no placement, so leaving a --member out takes nothing away.
    members.retain(|name, _| {
        let has_left = read(name).is_some_and(|member| member.seen.is_ok());
        placed.contains(name) || !(has_left || old_names.contains(name))
    });
    for cluster in placed {
        let given = inputs.options.members.iter().rfind(|(name, _)| name == cluster);
        let otherwise = given.map_or(cluster.as_str(), |(_, context)| context);
        let context = read(cluster).map_or(otherwise, |member| &member.context);
        members.entry(cluster.clone()).or_insert_with(|| context.to_owned());
    }
    members
}
