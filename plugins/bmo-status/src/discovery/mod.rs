//! Finds each operator and its Ironic, from their Deployments and what those refer to.

mod endpoint;
mod environment;
mod target;

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::inputs::Inputs;
use unstuck_core::objects::{Kind, Object, ObjectRef};
use unstuck_core::snapshot::Request;

use self::environment::{Environment, Setting};
use crate::kinds::pod::Pod;
use crate::kinds::workload::{Container, Deployment, Workload};

pub use self::{
    endpoint::Endpoint,
    environment::{File, Stored},
    target::{Login, Target},
};

/// Where the upstream manifests and OpenShift put the operator.
const USUAL_NAMESPACES: [&str; 2] = ["baremetal-operator-system", "openshift-machine-api"];
/// How many of the hosts' namespaces are tried as well, by a user who may not look everywhere.
const MAX_GUESSES: usize = 10;

pub struct Installation {
    pub operator: App,
    /// `None` for a digest, or a tag such as `main`.
    pub release: Option<Release>,
    /// The namespaces that it watches, where that is known and not all of them.
    pub watched: Option<Vec<Name>>,
    pub is_scope_known: bool,
    pub elects_leader: bool,
    pub builds_images: bool,
    /// `None` if the setting could not be read.
    pub provisioning_limit: Option<usize>,
    pub ironic: Target,
}

impl Installation {
    pub fn watches(&self, namespace: &Name) -> bool {
        self.watched.as_ref().is_none_or(|watched| watched.contains(namespace))
    }

    /// The lowest version of Ironic's API that this operator accepts, as the `N` of `1.N`.
    pub fn baseline(&self) -> u32 {
        match self.release {
            Some(release) if release >= Release(0, 12, 0) => 89,
            Some(release) if release < Release(0, 6, 0) => 1,
            _ => 81,
        }
    }
}

/// A workload, its pods, and the container in them that matters.
pub struct App {
    pub reference: ObjectRef,
    pub workload: Workload,
    pub container: Container,
    /// The best first: Ready, then running, then the newest.
    pub pods: Vec<Arc<Pod>>,
    pub are_pods_known: bool,
}

impl App {
    /// The container whose log is worth reading: the first that is not ready, or else its own.
    pub fn container_to_read<'a>(&'a self, pod: &'a Pod) -> &'a Name {
        let failing = pod.containers().find(|container| !container.ready);
        failing.map_or(&self.container.name, |container| &container.name)
    }

    fn new(inputs: &Inputs, kind: Kind, workload: &Workload, container: &Container) -> Self {
        let namespace = &workload.metadata.namespace;
        let name = &workload.metadata.name;
        let selector = workload.spec.selector.clone().filter(|selector| !selector.is_empty());
        let selector = selector.unwrap_or_else(|| (&workload.spec.template.metadata.labels).into());
        let request = Request::list::<Pod>(Some(namespace)).with_labels(selector.to_string());
        // The upstream operator's labels are those of many other operators.
        let is_own = |pod: &&Arc<Pod>| {
            selector.matches(&pod.metadata.labels)
                && pod.metadata.controller().is_none_or(|owner| owner.name.starts_with(&**name))
        };
        let pods = inputs.snapshot.in_namespace::<Pod>(namespace).filter(is_own).cloned();
        let pods = pods
            .sorted_by_key(|pod| (pod.is_ready(), pod.is_running(), pod.metadata.created))
            .rev()
            .collect_vec();
        let reference =
            ObjectRef { kind: kind.name.into(), namespace: namespace.clone(), name: name.clone() };
        let are_pods_known = inputs.is_available(&request)
            || !pods.is_empty()
            || inputs
                .require(&request, "the operator and Ironic are judged by their workloads alone");
        Self {
            reference,
            workload: workload.clone(),
            container: container.clone(),
            pods,
            are_pods_known,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(pub u32, pub u32, pub u32);

impl Release {
    /// From an image's tag, such as `v0.13.2` or `release-0.9`.
    fn from_image(image: &str) -> Option<Self> {
        let (_, tag) = image.split('@').next()?.rsplit('/').next()?.split_once(':')?;
        // These followed the Cluster API provider's numbers, before the first release.
        if tag.starts_with("capm3-") {
            return Some(Self(0, 0, 0));
        }
        let number = tag.strip_prefix('v').or(tag.strip_prefix("release-")).unwrap_or(tag);
        let mut parts = number.split(['.', '-', '+', '_']).map(|part| part.parse().ok());
        let release = Self(parts.next()??, parts.next()??, parts.next().flatten().unwrap_or(0));
        // OpenShift's tags count its own releases.
        (release.0 <= 1).then_some(release)
    }
}

impl std::fmt::Display for Release {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "v{}.{}.{}", self.0, self.1, self.2)
    }
}

pub struct Installations {
    /// Running ones first.
    pub all: Vec<Installation>,
    /// Whether there is surely no other.
    pub is_complete: bool,
}

impl Installations {
    /// The installations that could serve `namespaces`, or all of them if there is no namespace.
    pub fn find(inputs: &Inputs, namespaces: &BTreeSet<&Name>) -> Self {
        let everywhere = Request::list::<Deployment>(None);
        let is_complete = inputs.is_available(&everywhere);
        if inputs.snapshot.refused(&everywhere) {
            let nearby = namespaces.iter().copied().take(MAX_GUESSES).cloned();
            for namespace in USUAL_NAMESPACES.map(Name::from).into_iter().chain(nearby) {
                inputs.is_available(&Request::list::<Deployment>(Some(&namespace)));
            }
        }
        let operators = inputs.snapshot.all::<Deployment>().filter_map(|deployment| {
            let mut containers = deployment.spec.template.spec.containers.iter();
            let container = containers.find(|container| is_operator(deployment, container))?;
            Some((deployment, container, watched(&Environment::new(inputs, deployment, container))))
        });
        let (mut serving, others): (Vec<_>, Vec<_>) = operators.partition(|(.., watched)| {
            namespaces.is_empty()
                || watched
                    .as_ref()
                    .is_none_or(|watched| watched.iter().any(|name| namespaces.contains(name)))
        });
        // One that looks elsewhere is still what explains a host that nothing serves.
        if serving.is_empty() {
            serving.extend(others.into_iter().next());
        }
        let all = serving
            .into_iter()
            .map(|(deployment, container, _)| {
                installation(inputs, App::new(inputs, Deployment::KIND, deployment, container))
            })
            .sorted_by_key(|found| !found.operator.pods.iter().any(|pod| pod.is_ready()))
            .collect_vec();
        if all.is_empty() {
            inputs.require(&everywhere, "the operator and Ironic were not found");
        }
        Self { all, is_complete }
    }

    /// The installations, or with none found one `None`, since there is always something to check.
    pub fn each(&self) -> impl Iterator<Item = Option<&Installation>> {
        self.all.iter().map(Some).pad_using(1, |_| None)
    }

    /// The position of the installation that serves a namespace, or else would have to.
    pub fn serving(&self, namespace: &Name) -> usize {
        let all = || self.all.iter();
        let by_name = all().position(|found| found.watched.is_some() && found.watches(namespace));
        by_name.or_else(|| all().position(|found| found.watches(namespace))).unwrap_or(0)
    }

    /// Whether an installation serves any of the namespaces. With no namespace, each is of interest.
    pub fn is_in_question(&self, position: usize, namespaces: BTreeSet<&Name>) -> bool {
        namespaces.is_empty() || namespaces.iter().any(|name| self.serving(name) == position)
    }
}

fn is_operator(workload: &Workload, container: &Container) -> bool {
    let last = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    let image = last(container.image.split('@').next().unwrap_or_default());
    let is_named = |name: &str| {
        name.ends_with("baremetal-operator") && !name.ends_with("cluster-baremetal-operator")
    };
    let is_manager = container.name == "manager"
        && (workload.metadata.name.ends_with("baremetal-operator-controller-manager")
            || workload
                .spec
                .template
                .metadata
                .labels
                .get("webhook")
                .is_some_and(|webhook| webhook == "metal3-io-v1alpha1-baremetalhost"));
    is_manager
        || is_named(&container.name)
        || is_named(image.split(':').next().unwrap_or_default())
        || container.command.first().is_some_and(|program| is_named(&last(program)))
}

fn scope(operator: &Environment) -> Setting {
    match operator.flag("namespace") {
        Some(flag) => operator.expand(&flag),
        None => operator.get("WATCH_NAMESPACE"),
    }
}

fn watched(operator: &Environment) -> Option<Vec<Name>> {
    Some(scope(operator).known()?.split(',').map(|name| name.trim().into()).collect())
}

fn installation(inputs: &Inputs, operator: App) -> Installation {
    let environment = Environment::new(inputs, &operator.workload, &operator.container);
    let limit = match environment.get("PROVISIONING_LIMIT") {
        Setting::Is(limit) => limit.parse().ok(),
        Setting::Unset => Some(20),
        Setting::Unknown => None,
    };
    Installation {
        release: Release::from_image(&operator.container.image),
        watched: watched(&environment),
        is_scope_known: scope(&environment) != Setting::Unknown,
        elects_leader: environment.is_on("enable-leader-election"),
        builds_images: environment.is_on("build-preprov-image"),
        provisioning_limit: limit,
        ironic: Target::find(inputs, &environment),
        operator,
    }
}

#[cfg(test)]
mod tests {
    use super::Release;

    #[test]
    fn a_tag_gives_a_release_only_if_it_is_the_operators_own_number() {
        for (image, release) in [
            ("example.com:5000/metal3-io/baremetal-operator:v0.13.2", Some(Release(0, 13, 2))),
            ("baremetal-operator:release-0.9", Some(Release(0, 9, 0))),
            ("baremetal-operator:v0.14.0-rc.0@sha256:ab", Some(Release(0, 14, 0))),
            ("baremetal-operator:capm3-v1.1.2", Some(Release(0, 0, 0))),
            ("example.com:5000/baremetal-operator", None),
            ("baremetal-operator:main", None),
            ("baremetal-operator@sha256:0.1", None),
            ("ose-baremetal-operator:v4.16.0", None),
        ] {
            assert_eq!(Release::from_image(image), release, "{image}");
        }
    }
}
