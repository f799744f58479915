//! Finds and reads the clusters of existing builds.

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::snapshot::Snapshot;

use super::{Fallible, check_instances};
use crate::cli::{Cli, Command};
use crate::clusters::Clusters;
use crate::model::view::{Member, Unreached};
use crate::report::Problems;
use crate::status::{BuildStatus, Scope};

/// The names under which a saved file has the clusters and the `--instance` flags.
const GROUP: &str = "builds";
const INSTANCES: &str = "instances";

pub fn scope(name: Option<&Name>, clusters: &Clusters, cli: &Cli) -> Scope {
    let of_context = || {
        let first =
            || clusters.mapped.first().and_then(|(cluster, _)| clusters.open(cluster, "").ok());
        clusters
            .host()
            .ok()
            .or_else(first)
            .map_or("default".into(), |connection| connection.default_namespace().clone())
    };
    let default = || match clusters.source.replay() {
        _ if cli.scope.all_namespaces => None,
        Some(replay) => replay.origin().namespace.clone(),
        None => clusters.source.is_live().then(of_context),
    };
    let namespace = cli.scope.given_namespace().cloned().or_else(default);
    let saved = clusters.source.attached(INSTANCES).ok().flatten();
    let instances = match saved {
        Some(saved) if cli.instance.is_empty() => saved,
        _ => cli.instance.clone(),
    };
    clusters.source.attach(INSTANCES, &instances);
    Scope {
        namespace,
        name: name.cloned(),
        selector: cli.scope.selector.clone().unwrap_or_default(),
        instances,
    }
}

/// The current context and each `--member`, and then the clusters that their builds name.
pub async fn read(scope: &Scope, clusters: &Clusters<'_>, cli: &Cli) -> Fallible<Vec<Member>> {
    let _spinner = clusters.source.progress.start();
    let read = async {
        match clusters.source.is_live() {
            true => read_live(scope, clusters).await,
            false => read_dumps(scope, clusters, cli),
        }
    };
    let members = clusters.recording.group(GROUP, |snapshot| scope.needs(snapshot), read).await?;
    let has_build =
        |member: &&Member| member.seen.as_ref().is_ok_and(|snapshot| scope.has_builds(snapshot));
    check_instances(&scope.instances, members.iter().filter(has_build).count())?;
    Ok(members)
}

async fn read_live(scope: &Scope, clusters: &Clusters<'_>) -> Fallible<Vec<Member>> {
    let needs = |snapshot: &Snapshot| scope.needs(snapshot);
    let host =
        if clusters.mapped.is_empty() { Some(clusters.host()?) } else { clusters.host().ok() };
    let servers = clusters
        .mapped
        .iter()
        .filter_map(|(cluster, _)| clusters.open(cluster, "").ok())
        .collect_vec();
    let host =
        host.filter(|host| servers.iter().all(|connection| connection.server() != host.server()));
    let of_host = async { Some(clusters.fetch(host.as_ref()?, needs).await) };
    let (mut members, seen) = tokio::join!(
        clusters.read(
            clusters.mapped.iter().map(|(cluster, _)| (cluster.clone(), String::new())).unique(),
            needs
        ),
        of_host
    );
    match host.zip(seen) {
        Some((_, Err(why))) if members.is_empty() => return Err(why.into()),
        // Beside members that were named, the current context matters only as KubeFed's host.
        Some((_, seen))
            if !members.is_empty()
                && seen.as_ref().is_ok_and(|snapshot| scope.federated(snapshot).is_empty()) => {}
        Some((host, seen)) => {
            let is_free = |name: &Name| members.iter().all(|member| member.cluster != *name);
            let names = seen
                .as_ref()
                .ok()
                .and_then(|snapshot| scope.own_names(snapshot).pop())
                .into_iter()
                .chain([host.name().into()]);
            let cluster = names.into_iter().find(is_free).unwrap_or("the host".into());
            clusters.adopt_host(&cluster)?;
            members.insert(
                0,
                Member {
                    cluster,
                    context: host.name().into(),
                    server: host.server().into(),
                    seen: seen.map_err(|why| Unreached { why, is_unknown: false }),
                },
            );
        }
        None => {}
    }
    let snapshots = members.iter().filter_map(|member| member.seen.as_ref().ok()).collect_vec();
    let known = members
        .iter()
        .map(|member| member.cluster.clone())
        .chain(snapshots.iter().flat_map(|snapshot| scope.own_names(snapshot)))
        .collect_vec();
    let others = snapshots
        .iter()
        .flat_map(|snapshot| scope.other_members(snapshot))
        .filter(|(cluster, _)| !known.contains(cluster))
        .sorted()
        .unique_by(|(cluster, _)| cluster.clone())
        .collect_vec();
    for other in clusters.read(others, needs).await {
        match members
            .iter_mut()
            .find(|member| !other.server.is_empty() && member.server == other.server)
        {
            // KubeFed's host is often a member too, and then goes by that name.
            Some(same) => *same = other,
            None => members.push(other),
        }
    }
    Ok(members)
}

fn read_dumps(scope: &Scope, clusters: &Clusters, cli: &Cli) -> Fallible<Vec<Member>> {
    let logs_of = if matches!(cli.command, Command::Logs(_)) { scope.name.as_ref() } else { None };
    let dumps = clusters.recording.read_dumps(logs_of)?;
    let members = dumps.into_iter().map(|(cluster, snapshot)| {
        let cluster = cluster.or_else(|| scope.own_names(&snapshot).pop()).unwrap_or("dump".into());
        Member { cluster, context: String::new(), server: String::new(), seen: Ok(snapshot) }
    });
    Ok(members.collect())
}

/// That a build which was named is nowhere is a failure. The text is for when none was named.
pub fn describe_missing(
    members: &[Member],
    statuses: &[BuildStatus],
    scope: &Scope,
    problems: &mut Problems,
) -> String {
    let read = members
        .iter()
        .filter_map(|member| Some((member, member.seen.as_ref().ok()?)))
        .collect_vec();
    if !statuses.is_empty()
        || !problems.failures.is_empty()
        || read.iter().any(|(_, snapshot)| !scope.federated(snapshot).is_empty())
    {
        return String::new();
    }
    let namespace = scope
        .namespace
        .as_ref()
        .map_or("any namespace".into(), |namespace| format!("namespace {namespace}"));
    let place =
        format!("in {namespace} of {}", read.iter().map(|(member, _)| &member.cluster).join(", "));
    match &scope.name {
        Some(name) => problems.failures.push(format!("build {name:?} not found {place}; if it runs elsewhere, name one of its clusters with --member CLUSTER=CONTEXT")),
        None => return format!("No build {place}."),
    }
    String::new()
}
