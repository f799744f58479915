//! Reads the manifests and the clusters, and makes the plans that `plan` shows and `apply` runs.

use itertools::Itertools;
use jiff::Timestamp;
use unstuck_cli::exit::UsageError;
use unstuck_client as client;
use unstuck_core::objects::Object;
use unstuck_core::report::Unchecked;
use unstuck_core::snapshot::{Request, Snapshot};
use unstuck_core::{Name, words};

use super::{Fallible, check_instances};
use crate::cli::{BuildArgs, Cli};
use crate::clusters::Clusters;
use crate::kinds::{self, FederatedBuildManager};
use crate::model::build::{self, Build, Spec};
use crate::model::federation;
use crate::model::view::{Member, NamespaceView, Unreached};
use crate::plan::placement::{self, Placed};
use crate::plan::{self, Options, Plan, PlanInputs, names, waves};
use crate::report::{Code, Problems};

/// Each with the name that it was given.
type Dumps = [(Option<Name>, Snapshot)];

pub struct Prepared {
    pub plans: Vec<Plan>,
    pub problems: Problems,
}

pub fn options(cli: &Cli, args: &BuildArgs) -> Options {
    Options {
        members: cli.member.clone(),
        instances: cli.instance.clone(),
        image: cli.image.clone(),
        rerun: args.rerun.clone(),
        assume_done: args.assume_done.clone(),
        force: args.force,
        on: args.on.clone(),
        canary: args.canary.clone(),
        max_parallel: args.max_parallel,
        keep_going: args.keep_going,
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
    let mut prepared = Prepared { plans: Vec::new(), problems: Problems::default() };
    let mut known = Vec::new();
    for build in &builds {
        let template = if build.is_federated() {
            &build.object.json["spec"]["template"]
        } else {
            &build.object.json
        };
        Spec::parse(template).map_err(|why| format!("{}: {why}", build.object.reference()))?;
        if !names::address(build, &mut prepared.problems) {
            continue;
        }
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
                false => Ok(in_dumps(build, &placed, options, &dumps)),
            }
        };
        let members = clusters.recording.group(&group("members", build), |_| Ok(()), read).await?;
        known.extend(members.iter().map(|member| &member.cluster).chain(&placed.clusters).cloned());
        if members.is_empty() && !options.on.is_empty() {
            continue;
        }
        let inputs = PlanInputs {
            build,
            manifests,
            options,
            host: host.as_ref(),
            placed: &placed,
            members: &members,
            now: Timestamp::now(),
        };
        prepared.plans.push(plan::make(&inputs, &mut prepared.problems));
    }
    if !prepared.problems.has_errors() {
        check_patterns(options, &known, &prepared.plans)?;
    }
    plan::together(&prepared.plans, options, &mut prepared.problems);
    Ok(prepared)
}

/// A misspelt canary must not let the whole fleet go first.
fn check_patterns(options: &Options, known: &[Name], plans: &[Plan]) -> Result<(), UsageError> {
    let parts = || plans.iter().flat_map(|plan| &plan.parts);
    let on = options.on.iter().find(|it| !known.iter().any(|name| waves::matches(it, name)));
    let canary = options.named_canaries().find(|it| !parts().any(|part| part.is_called(it)));
    let (flag, pattern, among) = match (on, canary) {
        (Some(pattern), _) => ("--on", pattern.as_str(), known.iter().unique().collect_vec()),
        (_, Some(pattern)) => {
            ("--canary", pattern, parts().map(|part| &part.shown.cluster).unique().collect())
        }
        _ => return Ok(()),
    };
    let among = words::truncated_list(&among, among.len(), 6);
    Err(UsageError(format!("{flag} {pattern:?} matches none of these clusters: {among}")))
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
fn in_dumps(build: &Build, placed: &Placed, options: &Options, dumps: &Dumps) -> Vec<Member> {
    let members = placed.clusters.iter().filter(|cluster| options.takes(cluster)).map(|cluster| {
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
    if let Some(cluster) = placed.clusters.iter().find(|cluster| {
        !options.offline && options.takes(cluster) && clusters.lacks_context(cluster)
    }) {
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
    let taken = || placed.clusters.iter().filter(|cluster| options.takes(cluster));
    if options.offline {
        let empty = |cluster: &Name| {
            Ok(Member {
                cluster: cluster.clone(),
                context: String::new(),
                server: String::new(),
                seen: Ok(unstuck_dump::from_text("", kinds::IN_CLUSTERS, true)?),
            })
        };
        return taken().map(empty).collect();
    }
    let references = references(build, taken());
    let needs = |snapshot: &Snapshot| {
        plan::needs(
            NamespaceView { snapshot, namespace: build.namespace() },
            build.name(),
            &references,
        )
    };
    let mut members =
        clusters.read(taken().map(|cluster| (cluster.clone(), String::new())), needs).await;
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
        let is_left = |cluster: &Name| options.takes(cluster) && !placed.clusters.contains(cluster);
        let mut left = clusters.read(earlier.filter(|(cluster, _)| is_left(cluster)), needs).await;
        // A cluster that was only renamed has not left, whether or not `--on` takes its new name.
        left.retain(|old| {
            let mut placed = placed.clusters.iter().filter_map(|it| clusters.open(it, "").ok());
            placed.all(|connection| connection.server() != old.server)
        });
        members.extend(left);
    }
    Ok(members)
}

/// The Secrets and ConfigMaps that the steps name on any of these clusters.
fn references<'a>(build: &Build, clusters: impl Iterator<Item = &'a Name>) -> Vec<Request> {
    let specs = clusters.filter_map(|cluster| Spec::parse(&build.manager_in(cluster).ok()?).ok());
    let requests = specs.flat_map(|spec| {
        let references = spec.steps.iter().flat_map(|step| step.references());
        references.map(|reference| reference.request(build.namespace())).collect_vec()
    });
    requests.unique().collect()
}
