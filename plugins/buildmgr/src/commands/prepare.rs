//! Reads the manifests and the clusters, and makes the plans that `plan` shows and `apply` runs.

use itertools::Itertools;
use unstuck_cli::exit::UsageError;
use unstuck_client as client;
use unstuck_core::Name;
use unstuck_core::objects::Object;
use unstuck_core::report::Unchecked;
use unstuck_core::snapshot::Snapshot;

use super::{Fallible, check_instances};
use crate::cli::{BuildArgs, Cli};
use crate::clusters::Clusters;
use crate::kinds::{self, FederatedBuildManager};
use crate::model::build::{self, Build, Spec};
use crate::model::federation;
use crate::model::view::{Member, NamespaceView, Unreached};
use crate::plan::placement::{self, Placed};
use crate::plan::{self, Options, Plan, PlanInputs};
use crate::report::{Code, Problems};

/// Each with the name that it was given.
type Dumps = [(Option<Name>, Snapshot)];

pub struct Prepared {
    pub plans: Vec<Plan>,
    pub problems: Problems,
    pub unreached: Vec<Name>,
}

pub fn options(cli: &Cli, args: &BuildArgs) -> Options {
    Options {
        members: cli.member.clone(),
        instances: cli.instance.clone(),
        image: cli.image.clone(),
        rerun: args.rerun.clone(),
        force: args.force,
        ..Options::default()
    }
}

pub fn manifests(
    cli: &Cli,
    args: &BuildArgs,
    clusters: &Clusters,
    is_offline: bool,
) -> Fallible<Snapshot> {
    let given = cli.scope.given_namespace();
    let of_context = || match clusters.source.replay() {
        Some(replay) => replay.origin().namespace.clone(),
        None => {
            if is_offline {
                None
            } else {
                clusters.host().ok().map(|host| host.default_namespace().clone())
            }
        }
    };
    let manifests = args.manifests.read(
        kinds::IN_MANIFESTS,
        &given.cloned().or_else(of_context).unwrap_or("default".into()),
    )?;
    if let Some(build) = Build::all(&manifests)
        .iter()
        .find(|build| given.is_some_and(|given| given != build.namespace()))
    {
        return Err(format!(
            "{} is not in the namespace that -n gives; leave -n out",
            build.object.reference()
        )
        .into());
    }
    Ok(manifests)
}

pub async fn prepare(
    manifests: &Snapshot,
    options: &Options,
    clusters: &Clusters<'_>,
    cli: &Cli,
) -> Fallible<Prepared> {
    let mut builds = Build::all(manifests);
    if builds.is_empty() {
        let found =
            build::documents(manifests).iter().map(|object| object.kind.name).unique().join(", ");
        return Err(format!(
            "the manifests hold no BuildManager or FederatedBuildManager{}; check -f or -k",
            if found.is_empty() { found } else { format!(", only {found}") }
        )
        .into());
    }
    if let Some(build) = builds.iter().duplicates_by(|build| build.object.reference().path()).next()
    {
        return Err(format!(
            "the manifests hold two builds named {}; rename one, or leave it out",
            build.object.reference().path()
        )
        .into());
    }
    builds.retain(|build| {
        cli.scope
            .selector
            .as_ref()
            .is_none_or(|selector| selector.matches(&build.object.metadata.labels))
    });
    if builds.is_empty() {
        return Err(
            "no build among the manifests matches -l; check the labels, or leave it out".into()
        );
    }
    let _spinner = clusters.source.progress.start();
    let dumps = clusters.recording.read_dumps(None)?;
    let mut prepared =
        Prepared { plans: Vec::new(), problems: Problems::default(), unreached: Vec::new() };
    for build in &builds {
        let template = if build.is_federated() {
            &build.object.json["spec"]["template"]
        } else {
            &build.object.json
        };
        Spec::parse(template).map_err(|why| format!("{}: {why}", build.object.reference()))?;
        let host = if build.is_federated() && !options.offline {
            read_host(build, clusters, &dumps, &mut prepared.problems).await?
        } else {
            None
        };
        let placed = place(
            build,
            manifests,
            host.as_ref(),
            options,
            clusters,
            &dumps,
            &mut prepared.problems,
        )?;
        let read = async {
            match dumps.is_empty() {
                true => read_members(build, &placed, host.as_ref(), options, clusters).await,
                false => Ok(in_dumps(build, &placed, &dumps)),
            }
        };
        let members = clusters.recording.group(&group("members", build), |_| Ok(()), read).await?;
        let inputs = PlanInputs {
            build,
            manifests,
            options,
            host: host.as_ref(),
            placed: &placed,
            members: &members,
        };
        let plan = plan::make(&inputs, &mut prepared.problems);
        let has_part = |name: &Name| plan.parts.iter().any(|part| part.shown.cluster == *name);
        let names = members.iter().map(|member| member.cluster.clone());
        prepared.unreached.extend(names.filter(|name| !has_part(name)));
        prepared.plans.push(plan);
    }
    plan::together(&prepared.plans, &options.rerun, &mut prepared.problems);
    Ok(prepared)
}

/// With no current context there is no host. One that does not answer leaves the members to go by.
async fn read_host(
    build: &Build,
    clusters: &Clusters<'_>,
    dumps: &Dumps,
    problems: &mut Problems,
) -> Fallible<Option<Snapshot>> {
    let needs = |snapshot: &Snapshot| placement::needs(snapshot, build);
    let member = |context: &str, server: &str, seen: Result<Snapshot, String>| Member {
        cluster: Name::default(),
        context: context.into(),
        server: server.into(),
        seen: seen.map_err(|why| Unreached { why, is_unknown: false }),
    };
    let read = async {
        let dumped = dumps.iter().find(|(name, snapshot)| {
            name.is_none() && snapshot.covers(FederatedBuildManager::KIND, Some(build.namespace()))
        });
        Ok(Vec::from_iter(match clusters.host() {
            Ok(host) => {
                Some(member(host.name(), host.server(), clusters.fetch(&host, needs).await))
            }
            Err(client::Error::NoCluster) => {
                dumped.map(|(_, snapshot)| member("", "", Ok(snapshot.fork())))
            }
            Err(error) => Some(member("", "", Err(error.to_string()))),
        }))
    };
    let host = clusters.recording.group(&group("host", build), needs, read).await?.pop();
    let unread = |Unreached { why, .. }| {
        problems.failures.push(format!("the host: {why}"));
        problems.unchecked.push(
            Unchecked { what: "KubeFed's host".into(), reason: why }
                .with_consequence("KubeFed was assumed not to own the build"),
        );
    };
    Ok(host.and_then(|host| host.seen.map_err(unread).ok()))
}

/// The name under which a saved file has some of a build's clusters.
fn group(which: &str, build: &Build) -> String {
    format!("{which} of {}", build.object.reference().path())
}

/// What a dump's cluster is called: as it was given, else as its record of the build says.
fn name_of(build: &Build, (given, snapshot): &(Option<Name>, Snapshot)) -> Option<Name> {
    let view = NamespaceView { snapshot, namespace: build.namespace() };
    given.clone().or_else(|| Some(view.state(build.name()).ok()??.1.cluster))
}

/// The dump of each cluster that the build is placed on.
fn in_dumps(build: &Build, placed: &Placed, dumps: &Dumps) -> Vec<Member> {
    let members = placed.clusters.iter().map(|cluster| {
        let is_only = |name: &Option<Name>| name.is_none() && placed.clusters.len() == 1;
        let names = || dumps.iter().map(|dump| (name_of(build, dump), &dump.1));
        let found = names().find(|(name, _)| name.as_ref() == Some(cluster));
        let found = found.or_else(|| names().find(|(name, _)| is_only(name)));
        let why = format!("no dump is of it; give --from {cluster}=PATH");
        let seen =
            found.map(|(_, snapshot)| snapshot.fork()).ok_or(Unreached { why, is_unknown: false });
        Member { cluster: cluster.clone(), context: String::new(), server: String::new(), seen }
    });
    members.collect()
}

fn place(
    build: &Build,
    manifests: &Snapshot,
    host: Option<&Snapshot>,
    options: &Options,
    clusters: &Clusters,
    dumps: &Dumps,
    problems: &mut Problems,
) -> Fallible<Placed> {
    let mut placed = match build.is_federated() {
        true => placement::of_federated(build, manifests, host, options, problems)
            .map_err(|why| format!("{}: {why}", build.object.reference()))?,
        false => placement::of_plain(build, manifests, options),
    };
    if !build.is_federated() && placed.clusters.is_empty() && !clusters.source.is_live() {
        let dumped = dumps.iter().map(|dump| name_of(build, dump).unwrap_or("dump".into()));
        placed.clusters = clusters.recording.clusters_of(&group("members", build));
        placed.clusters.extend(dumped.unique());
    } else if !build.is_federated() && placed.clusters.is_empty() {
        placed.clusters.push(clusters.host()?.name().into());
        clusters.adopt_host(&placed.clusters[0])?;
    }
    // Offline, each bare --instance of a plain BuildManager is a cluster of its own.
    if !options.offline || build.is_federated() || !options.members.is_empty() {
        check_instances(&options.instances, placed.clusters.len())?;
    }
    if let Some(cluster) =
        placed.clusters.iter().find(|cluster| !options.offline && clusters.lacks_context(cluster))
    {
        return Err(UsageError(format!("flags such as --context and --token apply to the host alone, so every member needs its own; add --member {cluster}=CONTEXT")).into());
    }
    let named = options.members.iter().map(|(cluster, _)| ("--member", cluster)).chain(
        options.instances.iter().filter_map(|(cluster, _)| Some(("--instance", cluster.as_ref()?))),
    );
    for (flag, cluster) in named.filter(|(_, cluster)| !placed.clusters.contains(cluster)) {
        problems.warn(
            Code::FlagIgnored,
            &build.object.reference(),
            format!("{flag} names {cluster}, where {} is not placed.", build.name()),
        );
    }
    Ok(placed)
}

async fn read_members(
    build: &Build,
    placed: &Placed,
    host: Option<&Snapshot>,
    options: &Options,
    clusters: &Clusters<'_>,
) -> Fallible<Vec<Member>> {
    if options.offline {
        let empty = |cluster: &Name| {
            Ok(Member {
                cluster: cluster.clone(),
                context: String::new(),
                server: String::new(),
                seen: Ok(unstuck_dump::from_text("", kinds::IN_CLUSTERS, true)?),
            })
        };
        return placed.clusters.iter().map(empty).collect();
    }
    let needs = |snapshot: &Snapshot| {
        NamespaceView { snapshot, namespace: build.namespace() }.needs(build.name())
    };
    let mut members = clusters
        .read(placed.clusters.iter().map(|cluster| (cluster.clone(), String::new())), needs)
        .await;
    if build.is_federated() {
        let stored = host
            .and_then(|host| host.get::<FederatedBuildManager>(build.namespace(), build.name()));
        let propagated = stored
            .into_iter()
            .flat_map(|stored| federation::propagation(stored))
            .map(|(cluster, _)| (cluster, String::new()));
        let earlier = plan::recorded_members(build, &members)
            .into_iter()
            .chain(propagated)
            .unique_by(|(cluster, _)| cluster.clone());
        let left = clusters
            .read(earlier.filter(|(cluster, _)| !placed.clusters.contains(cluster)), needs)
            .await;
        // A cluster that was only renamed has not left.
        let left = left
            .into_iter()
            .filter(|old| {
                members.iter().all(|member| old.server.is_empty() || member.server != old.server)
            })
            .collect_vec();
        members.extend(left);
    }
    Ok(members)
}
