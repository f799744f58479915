//! Which clusters have missed an apply.

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Object;

use super::{BuildStatus, Scope};
use crate::kinds::{BuildManager, ConfigMap, FederatedBuildManager};
use crate::model::build::Spec;
use crate::model::federation::{self, Placement};
use crate::model::revision::Revision;
use crate::model::view::{self, Member, NamespaceView};
use crate::report::{Code, Problems, Route};

impl BuildStatus<'_> {
    fn stored_revision(&self) -> Option<&Revision> {
        self.applied.as_ref()?.revision.as_ref()
    }

    /// Whether it is the same build, and the last apply there knew of `other`.
    fn lists(&self, other: &Self) -> bool {
        let recorded = other.applied.iter().map(|applied| &applied.cluster);
        let mut names = recorded.chain([&other.member.cluster]);
        (self.view.namespace, self.build) == (other.view.namespace, other.build)
            && self
                .applied
                .as_ref()
                .is_some_and(|it| names.any(|name| it.members.contains_key(name)))
    }

    /// Its FederatedBuildManager, and whether the cluster has what that calls for.
    fn federated<'m>(&self, members: &'m [Member]) -> Option<(&'m FederatedBuildManager, bool)> {
        let manager = self.manager.filter(|_| self.route() == Route::Kubefed)?;
        let mut snapshots = members.iter().filter_map(|member| member.seen.as_ref().ok());
        let build = snapshots
            .find_map(|it| it.get::<FederatedBuildManager>(self.view.namespace, self.build))?;
        let cluster = &self.member.cluster;
        // The overrides go by KubeFed's name for the cluster.
        let is_known = federation::propagation(build).any(|(name, _)| name == *cluster)
            || matches!(Placement::parse(build), Ok(Placement::Named(names)) if names.contains(cluster));
        let wanted = federation::member_object(build, BuildManager::KIND, cluster)
            .ok()
            .filter(|_| is_known)?;
        Some((build, Spec::parse(&wanted).ok()?.is_stored_in(manager)))
    }
}

/// Gives each cluster its revision. Applies with `--on` can have numbered one content in several
/// ways, and the highest is shown. Under KubeFed it is the FederatedBuildManager's generation.
pub fn number(members: &[Member], statuses: &mut [BuildStatus]) {
    let numbers = statuses.iter().map(|status| {
        if let Some((build, is_current)) = status.federated(members) {
            return u64::try_from(build.metadata.generation)
                .ok()
                .filter(|it| is_current && *it > 0);
        }
        let own = status.stored_revision()?;
        let others =
            statuses.iter().filter(|it| it.lists(status)).filter_map(|it| it.stored_revision());
        others.filter(|other| other.has_content_of(own)).chain([own]).map(|it| it.number).max()
    });
    for (number, status) in numbers.collect_vec().into_iter().zip(statuses) {
        status.revision = number;
    }
}

pub fn add_findings(
    members: &[Member],
    statuses: &[BuildStatus],
    scope: &Scope,
    problems: &mut Problems,
) {
    for status in statuses {
        if let Some(why) = lag(status, members, statuses) {
            problems.refuse(Code::InstanceBehind, &status.object(), why);
        }
    }
    let builds = statuses.iter().chunk_by(|status| (status.view.namespace, status.build));
    for ((namespace, build), own) in &builds {
        // A `delete` that missed a member leaves states with no steps.
        let stamped = own.filter(|it| it.stored_revision().is_some() && !it.steps.is_empty());
        let Some(newest) = stamped.max_by_key(|it| it.stored_revision().map(|it| it.time)) else {
            continue;
        };
        let is_listed = |member: &&Member| {
            newest.applied.as_ref().is_some_and(|it| it.members.contains_key(&member.cluster))
        };
        for member in
            members.iter().filter(is_listed).filter(|it| lacks(it, namespace, build, scope))
        {
            let message = format!(
                "{} is a member of {build}, and no apply has reached it; apply the build to catch it up.",
                member.cluster
            );
            problems.refuse(Code::InstanceBehind, &newest.object(), message);
        }
    }
}

fn lacks(member: &Member, namespace: &Name, build: &Name, scope: &Scope) -> bool {
    member.seen.as_ref().is_ok_and(|snapshot| {
        let view = NamespaceView { snapshot, namespace };
        let is_read = match snapshot.context {
            Some(_) => !snapshot.refused(&view::states(scope.namespace.as_ref())),
            None => view.gap_in::<ConfigMap>().is_none(),
        };
        is_read
            && view.gap_in::<BuildManager>().is_none()
            && !view.is_missing()
            && !scope.builds(snapshot).contains(&(namespace, build))
    })
}

fn lag(status: &BuildStatus, members: &[Member], statuses: &[BuildStatus]) -> Option<String> {
    let (cluster, build) = (&status.member.cluster, status.build);
    if let Some(loss) = &status.loss {
        return Some(format!(
            "On {cluster}, the work of {build} is gone: {loss}; apply the build again."
        ));
    }
    if let Some((_, is_current)) = status.federated(members) {
        return (!is_current).then(|| {
            format!(
                "{cluster} is behind: KubeFed has not brought it the host's version of {build}."
            )
        });
    }
    let stamped = statuses.iter().filter(|other| other.lists(status) && !other.steps.is_empty());
    let stamped = stamped.filter_map(|other| Some((other, other.stored_revision()?)));
    let (other, newest) = stamped.max_by_key(|(_, revision)| revision.time)?;
    let own = status.stored_revision();
    if own.is_some_and(|own| own.has_content_of(newest) || own.time > newest.time) {
        return None;
    }
    let later = other.revision.unwrap_or(newest.number);
    let comparison = match status.revision {
        Some(own) if own < later => format!("it has revision {own} of {build}, and not {later}"),
        _ => format!("{} has a revision of {build} that was applied later", other.member.cluster),
    };
    Some(format!("{cluster} is behind: {comparison}; apply the build to catch it up."))
}
