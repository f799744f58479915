//! The clusters that a build goes to.

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Object;
use unstuck_core::report::Unchecked;
use unstuck_core::snapshot::{Needs, Request, Snapshot};

use super::Options;
use crate::kinds::{
    Deployment, FederatedBuildManager, FederatedNamespace, KubeFedCluster, KubeFedConfig, Robot,
};
use crate::model::build::{Build, Spec};
use crate::model::federation::{self, Placement};
use crate::model::robot;
use crate::report::{Code, Problems};

/// The cluster of an offline plan for a build that names no instance.
const ANY: &str = "any";

#[derive(Default)]
pub struct Placed {
    pub clusters: Vec<Name>,
    /// Those of `clusters` that KubeFed does not know.
    pub unregistered: Vec<Name>,
    /// Whether KubeFed is installed on the host.
    pub has_controller: bool,
    /// Whether KubeFed would place nothing, for want of a FederatedNamespace.
    pub lacks_namespace: bool,
}

/// What the host has to show for a FederatedBuildManager.
pub fn needs(host: &Snapshot, build: &Build) -> Result<(), Needs> {
    let namespace = Some(build.namespace());
    host.require(&[
        Request::named::<FederatedBuildManager>(namespace, build.name()),
        Request::named::<FederatedNamespace>(namespace, build.namespace()),
        Request::list::<KubeFedCluster>(None),
    ])?;
    let more = [Request::list::<Deployment>(None), Request::list::<KubeFedConfig>(None)];
    if host.is_unserved(FederatedBuildManager::KIND) { Ok(()) } else { host.require(&more) }
}

/// A plain BuildManager has no placement. With no cluster named, it goes to the current context.
pub fn of_plain(build: &Build, manifests: &Snapshot, options: &Options) -> Placed {
    let members = options.members.iter().map(|(cluster, _)| cluster.clone()).collect_vec();
    if !options.offline {
        return Placed { clusters: members, ..Placed::default() };
    }
    let spec = Spec::parse(&build.manifest()).unwrap_or_default();
    let given = options
        .instances
        .iter()
        .map(|(cluster, instance)| cluster.as_ref().unwrap_or(instance).clone());
    let robot = spec
        .robot()
        .and_then(|name| robot::instance(&manifests.get::<Robot>(build.namespace(), name)?.json));
    let choices = [
        members,
        given.collect(),
        robot.into_iter().collect(),
        spec.steps.iter().flat_map(|step| step.targets()).collect(),
        vec![ANY.into()],
    ];
    Placed {
        clusters: choices
            .into_iter()
            .find(|clusters| !clusters.is_empty())
            .into_iter()
            .flatten()
            .unique()
            .collect(),
        ..Placed::default()
    }
}

pub fn of_federated(
    build: &Build,
    manifests: &Snapshot,
    host: Option<&Snapshot>,
    options: &Options,
    problems: &mut Problems,
) -> Result<Placed, String> {
    let sources = || [manifests].into_iter().chain(host);
    let registered = sources()
        .flat_map(Snapshot::all::<KubeFedCluster>)
        .unique_by(|cluster| cluster.name())
        .collect_vec();
    let labels = |name: &Name| {
        registered
            .iter()
            .find(|cluster| cluster.name() == name)
            .map(|cluster| &cluster.metadata.labels)
    };
    let is_registry_seen = !registered.is_empty();
    let gap = |what: &str| {
        format!(
            "{what} has a clusterSelector, and no KubeFedCluster could be read to match it against; give them with -f, or point --context at KubeFed's host"
        )
    };

    let placement = Placement::parse(&build.object)?;
    let mut clusters = match &placement {
        Placement::Named(names) => names.clone(),
        Placement::Selected(_) if is_registry_seen => {
            registered.iter().map(|cluster| cluster.name().clone()).sorted().collect()
        }
        Placement::Selected(selector) if selector.is_empty() && !options.members.is_empty() => {
            options.members.iter().map(|(cluster, _)| cluster.clone()).collect()
        }
        Placement::Selected(_) => return Err(gap("it")),
    };
    clusters.retain(|cluster| placement.includes(cluster, labels(cluster)) == Some(true));

    let object = build.object.reference();
    let namespace = sources()
        .find_map(|source| source.get::<FederatedNamespace>(build.namespace(), build.namespace()));
    if let Some(namespace) = namespace {
        let placement = Placement::parse(namespace)?;
        for cluster in std::mem::take(&mut clusters) {
            match placement.includes(&cluster, labels(&cluster)) {
                Some(true) => clusters.push(cluster),
                None if !is_registry_seen => return Err(gap("its FederatedNamespace")),
                _ => problems.warn(Code::ClusterLeftOut, &object, format!("{} is placed on {cluster}, but its FederatedNamespace is not, so nothing goes there.", build.name())),
            }
        }
    }
    let unregistered = clusters
        .iter()
        .filter(|cluster| is_registry_seen && labels(cluster).is_none())
        .cloned()
        .collect_vec();
    for cluster in &unregistered {
        problems.warn(Code::ClusterUnknown, &object, format!("{} is placed on {cluster}, which is no KubeFedCluster; KubeFed drops such a name without a word.", build.name()));
    }
    for cluster in federation::overridden(&build.object)
        .filter(|cluster| !clusters.iter().any(|placed| placed == cluster))
    {
        problems.warn(
            Code::OverrideUnused,
            &object,
            format!("{} has overrides for {cluster}, where it is not placed.", build.name()),
        );
    }

    let Some(host) = host else {
        return Ok(Placed { clusters, unregistered, ..Placed::default() });
    };
    let own = Request::named::<FederatedBuildManager>(Some(build.namespace()), build.name());
    let of_namespace =
        Request::named::<FederatedNamespace>(Some(build.namespace()), build.namespace());
    let gap =
        |request: &Request| if host.is_unserved(request.kind) { None } else { host.gap(request) };
    problems.unchecked.extend(
        [&own, &of_namespace]
            .into_iter()
            .filter_map(gap)
            .map(|gap: Unchecked| gap.with_consequence("none was assumed")),
    );
    let is_namespaced =
        host.all::<KubeFedConfig>().any(|config| config.json["spec"]["scope"] == "Namespaced");
    Ok(Placed {
        clusters,
        unregistered,
        has_controller: host.all::<Deployment>().any(|deployment| {
            deployment.images().any(|(image, _)| image.starts_with("kubefed"))
                || deployment.metadata.name == "kubefed-controller-manager"
        }),
        lacks_namespace: host.gap(&of_namespace).is_none()
            && host.get::<FederatedNamespace>(build.namespace(), build.namespace()).is_none()
            && !is_namespaced,
    })
}
