//! `plan`, and the reading that `apply` shares with it.

use std::{fs, path::Path};

use itertools::Itertools;
use unstuck_common::{
    Name, dump,
    exit::{Outcome, UsageError},
    files, output,
    report::Unchecked,
    snapshot::Snapshot,
};

use super::{Fallible, check_instances, outcome};
use crate::{
    cli::{BuildArgs, Cli, PlanArgs},
    clusters::Clusters,
    kinds::{self, FederatedManager},
    model::{
        build::{self, Build, Spec},
        federation,
        site::{Member, Site},
    },
    plan::{
        self, Inputs, Options, Plan,
        placement::{self, Placed},
        saved::Saved,
    },
    report::Remarks,
};

pub struct Prepared {
    pub plans: Vec<Plan>,
    pub remarks: Remarks,
    pub unreached: Vec<Name>,
}

pub async fn run(cli: &Cli, args: &PlanArgs) -> Fallible<Outcome> {
    let options = Options { offline: args.offline, ..options(cli, &args.build) };
    let clusters = Clusters::new(cli, options.members.clone());
    let manifests = manifests(cli, &args.build, &clusters, args.offline)?;
    let Prepared { plans, mut remarks, .. } = prepare(&manifests, &options, &clusters, cli).await?;
    let report = remarks.report(plan::changes(&plans));
    output::print(&report, &cli.output)?;
    match &args.save_plan {
        Some(_) if remarks.has_errors() => output::tell(cli.output.color, |page| {
            page.say(0, output::Tone::Plain, "The plan is refused, so it was not saved.")
        }),
        Some(path) => remarks.failures.extend(
            save(path, &Saved::text(&manifests, &options, &plans), cli)
                .err()
                .map(|error| error.to_string()),
        ),
        None => {}
    }
    Ok(Outcome {
        has_changes: args.exit_code && !report.body.is_empty(),
        ..outcome(&report, remarks, &clusters, cli)
    })
}

/// An earlier plan is replaced without asking. Any other file is not.
fn save(path: &Path, text: &str, cli: &Cli) -> Result<(), files::Error> {
    let is_plan =
        fs::read_to_string(path).is_ok_and(|old| old.is_empty() || Saved::read(&old).is_ok());
    if path.symlink_metadata().is_ok() && !is_plan && !cli.write.yes {
        return Err(files::Error::Exists(path.into()));
    }
    files::write_private(path, text)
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
    let of_context = || {
        clusters.host().ok().filter(|_| !is_offline).map(|host| host.default_namespace().clone())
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
            "the manifests hold no BuildManager or FederatedBuildManager{}",
            if found.is_empty() { found } else { format!(", only {found}") }
        )
        .into());
    }
    if let Some(build) = builds.iter().duplicates_by(|build| build.object.reference().path()).next()
    {
        return Err(format!(
            "the manifests hold two builds named {}",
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
        return Err("no build among the manifests matches -l".into());
    }
    let _spinner = clusters.progress.start();
    let mut prepared =
        Prepared { plans: Vec::new(), remarks: Remarks::default(), unreached: Vec::new() };
    for build in &builds {
        let template = if build.is_federated() {
            &build.object.json["spec"]["template"]
        } else {
            &build.object.json
        };
        Spec::of(template).map_err(|why| format!("{}: {why}", build.object.reference()))?;
        let host = if build.is_federated() && !options.offline {
            read_host(build, clusters, &mut prepared.remarks).await
        } else {
            None
        };
        let placed =
            place(build, manifests, host.as_ref(), options, clusters, &mut prepared.remarks)?;
        let members = read_members(build, &placed, host.as_ref(), options, clusters).await?;
        let inputs = Inputs {
            build,
            manifests,
            options,
            host: host.as_ref(),
            placed: &placed,
            members: &members,
        };
        let plan = plan::of(&inputs, &mut prepared.remarks);
        let has_part = |name: &Name| plan.parts.iter().any(|part| part.shown.cluster == *name);
        let names = members.iter().map(|member| member.cluster.clone());
        prepared.unreached.extend(names.filter(|name| !has_part(name)));
        prepared.plans.push(plan);
    }
    plan::together(&prepared.plans, &options.rerun, &mut prepared.remarks);
    Ok(prepared)
}

/// With no current context there is no host. One that does not answer leaves the members to go by.
async fn read_host(
    build: &Build,
    clusters: &Clusters<'_>,
    remarks: &mut Remarks,
) -> Option<Snapshot> {
    let host = match clusters.host() {
        Ok(host) => clusters.gather(&host, |snapshot| placement::needs(snapshot, build)).await,
        Err(error) if error.to_string().contains("no cluster is configured") => return None,
        Err(error) => Err(error.to_string()),
    };
    let unread = |why: String| {
        remarks.failures.push(format!("the host: {why}"));
        remarks.unchecked.push(
            Unchecked { what: "KubeFed's host".into(), reason: why }
                .so("KubeFed was assumed not to own the build"),
        );
    };
    host.map_err(unread).ok()
}

fn place(
    build: &Build,
    manifests: &Snapshot,
    host: Option<&Snapshot>,
    options: &Options,
    clusters: &Clusters,
    remarks: &mut Remarks,
) -> Fallible<Placed> {
    let mut placed = match build.is_federated() {
        true => placement::of_federated(build, manifests, host, options, remarks)
            .map_err(|why| format!("{}: {why}", build.object.reference()))?,
        false => placement::of_plain(build, manifests, options),
    };
    if !build.is_federated() && placed.clusters.is_empty() {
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
        remarks.warn(
            "flag-ignored",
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
                seen: Ok(dump::from_text("", kinds::IN_CLUSTERS, true)?),
            })
        };
        return placed.clusters.iter().map(empty).collect();
    }
    let needs =
        |snapshot: &Snapshot| Site { snapshot, namespace: build.namespace() }.needs(build.name());
    let mut members = clusters
        .read(placed.clusters.iter().map(|cluster| (cluster.clone(), String::new())), needs)
        .await;
    if build.is_federated() {
        let stored =
            host.and_then(|host| host.get::<FederatedManager>(build.namespace(), build.name()));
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
