//! `status`, and the reading that the other commands on existing builds share with it.

use std::{path::PathBuf, time::Duration};

use itertools::Itertools;

use unstuck_common::{
    Name, dump,
    exit::Outcome,
    output,
    report::Report,
    snapshot::{Clock, Snapshot},
};

use super::{Fallible, check_instances, outcome};
use crate::{
    cli::Cli,
    clusters::Clusters,
    kinds,
    model::site::{Member, Unreached},
    report::{Remarks, Status},
    survey::{self, Scope, Standing},
};

const POLL: Duration = Duration::from_secs(1);

pub fn scope(name: Option<&Name>, clusters: &Clusters, cli: &Cli) -> Scope {
    let of_context = || {
        let first =
            || clusters.mapped.first().and_then(|(cluster, _)| clusters.open(cluster, "").ok());
        clusters
            .host()
            .ok()
            .or_else(first)
            .map_or("default".into(), |link| link.default_namespace().clone())
    };
    let namespace = cli
        .scope
        .given_namespace()
        .cloned()
        .or_else(|| (!cli.scope.all_namespaces && cli.input.from.is_empty()).then(of_context));
    Scope {
        namespace,
        name: name.cloned(),
        selector: cli.scope.selector.clone().unwrap_or_default(),
        instances: cli.instance.clone(),
    }
}

/// The current context and each `--member`, and then the clusters that their builds name.
pub async fn read(scope: &Scope, clusters: &Clusters<'_>, cli: &Cli) -> Fallible<Vec<Member>> {
    let _spinner = clusters.progress.start();
    let members = if cli.input.from.is_empty() {
        read_live(scope, clusters).await?
    } else {
        read_dumps(scope, clusters, cli)?
    };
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
    let host = host.filter(|host| servers.iter().all(|link| link.server() != host.server()));
    let of_host = async { Some(clusters.gather(host.as_ref()?, needs).await) };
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

/// Paths make up one cluster, unless they are written `CLUSTER=PATH`.
fn read_dumps(scope: &Scope, clusters: &Clusters, cli: &Cli) -> Fallible<Vec<Member>> {
    let named = |path: &PathBuf| {
        let pair = path.to_str().filter(|_| !path.exists()).and_then(|text| text.split_once('='));
        pair.map_or((None, path.clone()), |(cluster, path)| {
            (Some(Name::from(cluster)), path.into())
        })
    };
    let groups = cli.input.from.iter().map(named).into_group_map().into_iter().sorted();
    let members = groups.map(|(cluster, paths)| {
        let mut snapshot =
            dump::read(&paths, kinds::IN_CLUSTERS, cli.input.assume_complete, &clusters.progress)?;
        snapshot.clock = cli.input.now.map(|now| Clock { now, exact: true }).or(snapshot.clock);
        let cluster = cluster.or_else(|| scope.own_names(&snapshot).pop()).unwrap_or("dump".into());
        Ok(Member { cluster, context: String::new(), server: String::new(), seen: Ok(snapshot) })
    });
    members.collect()
}

/// That a build which was named is nowhere is a failure. The text is for when none was named.
pub fn absence(
    members: &[Member],
    standings: &[Standing],
    scope: &Scope,
    remarks: &mut Remarks,
) -> String {
    let read = members
        .iter()
        .filter_map(|member| Some((member, member.seen.as_ref().ok()?)))
        .collect_vec();
    if !standings.is_empty()
        || !remarks.failures.is_empty()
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
        Some(name) => remarks.failures.push(format!("build {name:?} not found {place}; if it runs elsewhere, name one of its clusters with --member CLUSTER=CONTEXT")),
        None => return format!("No build {place}."),
    }
    String::new()
}

async fn report(
    scope: &Scope,
    clusters: &Clusters<'_>,
    cli: &Cli,
) -> Fallible<(Report<Status>, Remarks)> {
    let (members, mut remarks) = (read(scope, clusters, cli).await?, Remarks::default());
    let standings = survey::of(&members, scope, &mut remarks);
    let nothing = absence(&members, &standings, scope, &mut remarks);
    survey::judge(&members, &standings, scope, &clusters.hints(), &mut remarks);
    Ok((
        remarks.report(Status {
            instances: standings.iter().map(Standing::observed).collect(),
            nothing,
        }),
        remarks,
    ))
}

pub async fn run(cli: &Cli, name: Option<&Name>, watch: bool) -> Fallible<Outcome> {
    let clusters = Clusters::new(cli, cli.member.clone());
    let scope = scope(name, &clusters, cli);
    let (mut last, mut remarks) = report(&scope, &clusters, cli).await?;
    if !watch || (last.body.instances.is_empty() && !remarks.failures.is_empty()) {
        output::print(&last, &cli.output)?;
        return Ok(outcome(&last, remarks, &clusters, cli));
    }
    let following = async {
        let mut is_read =
            output::write(&output::frame(&last, &cli.output, true)?, cli.output.color)?;
        while is_read {
            tokio::time::sleep(POLL).await;
            let (now, said) = report(&scope, &clusters, cli).await?;
            if gist(&now) != gist(&last) {
                is_read =
                    output::write(&output::frame(&now, &cli.output, false)?, cli.output.color)?;
            }
            (last, remarks) = (now, said);
        }
        Fallible::Ok(())
    };
    let limit = cli.input.limit().unwrap_or(Duration::MAX);
    tokio::select! {
        ended = tokio::time::timeout(limit, following) => ended.unwrap_or(Ok(()))?,
        Ok(()) = tokio::signal::ctrl_c() => {}
    }
    Ok(outcome(&last, remarks, &clusters, cli))
}

/// All but the running times, which are no news.
fn gist(report: &Report<Status>) -> String {
    let steps = report.body.instances.iter().map(|instance| {
        (
            &instance.build,
            &instance.cluster,
            instance.steps.iter().map(|step| (&step.name, step.state, &step.reason)).collect_vec(),
        )
    });
    format!("{:?} {:?} {:?}", steps.collect_vec(), report.findings, report.unchecked)
}
