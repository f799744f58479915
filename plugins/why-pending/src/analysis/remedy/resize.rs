//! Lowers a pod's request to a figure, by capping its largest containers.

use itertools::Itertools;
use serde_json::{Value, json};
use unstuck_core::objects::ResourceList;
use unstuck_core::quantity::Quantity;
use unstuck_core::{Name, words};
use unstuck_scheduler::objects::{Pod, PodSpec};
use unstuck_scheduler::{Cluster, Resources};

use crate::analysis::causes::requests;
use crate::analysis::node_fit::figures::{exact, in_bytes, rough};
use crate::analysis::simulation::admission::containers;
use crate::analysis::{Context, owners, usage};
use crate::kinds::Workload;

/// A pod that could run as it is somewhere keeps at least one part in this many of its request.
const DEEPEST_CUT: i64 = 4;
const MEBIBYTE: i64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Resize {
    resource: Name,
    /// Each container by name, with its request before and after. No name stands for the pod level.
    changes: Vec<(Name, Quantity, Quantity)>,
    is_typo: bool,
    /// Whether less than half is left.
    is_deep: bool,
    /// For each of `changes`, the most that a running replica uses of it. Empty without metrics.
    used: Vec<i64>,
}

impl Resize {
    /// The least change that brings the pod's request down to `room`, among `editable` containers.
    pub fn to_fit(
        spec: &PodSpec,
        resource: &Name,
        room: i64,
        editable: impl Fn(&Name) -> bool,
        cluster: &Cluster,
    ) -> Option<Self> {
        let need = |spec: &PodSpec| Resources::requested_by(spec, cluster.features).get(resource);
        let rewritten = |change: &dyn Fn(Quantity) -> Quantity| {
            let mut spec = spec.clone();
            let own = spec
                .containers
                .iter_mut()
                .chain(&mut spec.init_containers)
                .filter(|container| editable(&container.name));
            own.for_each(|container| rewrite(&mut container.resources.requests, resource, change));
            spec
        };
        let corrected =
            rewritten(&|amount| requests::intended(resource, amount, cluster).unwrap_or(amount));
        let is_typo = need(&corrected) <= room;
        let resized = if is_typo {
            corrected
        } else {
            let step = if in_bytes(resource) && room > 16 * MEBIBYTE { MEBIBYTE } else { 1 };
            let capped =
                |steps: i64| rewritten(&|amount| amount.min(exact(resource, steps * step)));
            let fits = |steps: i64| {
                need(&PodSpec { resources: Default::default(), ..capped(steps) }) <= room
            };
            let mut resized = capped(largest(room / step, fits)?);
            let own_room =
                exact(resource, room - Resources::from_list(&spec.overhead).get(resource));
            rewrite(&mut resized.resources.requests, resource, &|amount| amount.min(own_room));
            resized
        };
        let fits_nowhere =
            cluster.nodes().iter().all(|info| info.allocatable.get(resource) < need(spec));
        let changes = requests_in(spec, resource)
            .zip(requests_in(&resized, resource))
            .filter(|(before, after)| before != after);
        let changes =
            changes.map(|((name, before), (_, after))| (name, before, after)).collect_vec();
        let is_sound = !changes.is_empty()
            && !resource.starts_with("hugepages-")
            && (is_typo || fits_nowhere || need(&resized) >= need(spec) / DEEPEST_CUT);
        is_sound.then(|| Self {
            resource: resource.clone(),
            changes,
            used: Vec::new(),
            is_typo,
            is_deep: need(&resized) < need(spec) / 2,
        })
    }

    /// Notes what the workload's running pods use. `None` if one uses more than it would request.
    pub fn held_against_use(
        self,
        pod: &Pod,
        workload: Option<Workload>,
        context: &Context,
    ) -> Option<Self> {
        usage::request_for_pods(Some(pod.namespace()), context);
        let workload = workload.filter(|_| usage::has_pods(context));
        let replicas = workload.map_or(Vec::new(), |it| owners::pods_of(&it, context));
        let most = |name: &Name| {
            let each = replicas.iter().filter_map(|pod| match name.as_str() {
                "" => usage::of_pod(pod, &self.resource, context),
                name => usage::of_container(pod, name, &self.resource, context),
            });
            each.max()
        };
        let used = self.changes.iter().map(|(name, ..)| most(name)).collect_vec();
        let mut pairs = used.iter().zip(&self.changes);
        let is_enough = pairs.all(|(used, (.., after))| {
            used.is_none_or(|used| exact(&self.resource, used) <= *after)
        });
        is_enough.then(|| Self {
            used: used.into_iter().collect::<Option<_>>().unwrap_or_default(),
            ..self
        })
    }

    pub fn apply(&self, spec: &mut Value) {
        let resource = self.resource.as_str();
        for (name, before, after) in &self.changes {
            let owner = if name.is_empty() {
                Some(&mut *spec)
            } else {
                containers(spec).find(|container| container["name"] == name.as_str())
            };
            let Some(resources) = owner.map(|owner| &mut owner["resources"]) else { continue };
            let limit =
                serde_json::from_value::<Quantity>(resources["limits"][resource].clone()).ok();
            // An extended resource's limit must equal its request, and a wrong unit is usually in both.
            if self.is_extended() || (self.is_typo && limit == Some(*before)) {
                resources["limits"][resource] = json!(after.to_string());
            }
            resources["requests"][resource] = json!(after.to_string());
        }
    }

    /// Whether a template has the requests that this lowers. With `may_lack`, it can leave them unset.
    pub fn starts_from(&self, template: &PodSpec, may_lack: bool) -> bool {
        self.changes.iter().all(|(name, before, _)| {
            let own = requests_in(template, &self.resource).find(|(own, _)| own == name);
            own.map_or(may_lack, |(_, amount)| amount == *before)
        })
    }

    pub fn is_extended(&self) -> bool {
        self.resource.contains('/')
    }

    /// Whether it only corrects a unit.
    pub fn is_typo(&self) -> bool {
        self.is_typo
    }

    pub fn summary(&self) -> String {
        let changes = self.changes.iter().map(|(name, before, after)| match name.as_str() {
            "" => format!("the pod from {before} to {after}"),
            name => format!("container {name} from {before} to {after}"),
        });
        format!(
            "{} the {} request of {}",
            if self.is_typo { "correct" } else { "lower" },
            self.resource,
            words::and(changes)
        )
    }

    pub fn cost(&self) -> usize {
        match self {
            Self { is_typo: true, .. } => 0,
            Self { is_deep: true, .. } => 8,
            _ => 3,
        }
    }

    pub fn caution(&self) -> String {
        let risk = match self.resource.as_str() {
            _ if self.is_typo => return "Check that this is the figure that was meant.".into(),
            _ if self.is_extended() => {
                "with fewer devices it is another workload, and may not start"
            }
            "cpu" => {
                "with less, it is slower on a busy node, and a HorizontalPodAutoscaler scales it sooner"
            }
            _ => "with less, it is among the first to be evicted when the node runs short",
        };
        let used =
            self.changes.iter().zip(&self.used).map(|((name, ..), used)| match name.as_str() {
                "" => format!("{} in all", rough(&self.resource, *used)),
                name => format!("{} in container {name}", rough(&self.resource, *used)),
            });
        match self.used.is_empty() {
            true => format!(
                "The figure is what fits, and says nothing of what the pod really uses: {risk}."
            ),
            false => format!(
                "Its running pods use up to {} right now, which may not be their peak: {risk}.",
                words::and(used)
            ),
        }
    }
}

fn rewrite(requests: &mut ResourceList, resource: &Name, change: &dyn Fn(Quantity) -> Quantity) {
    if let Some(amount) = requests.get(resource) {
        requests.set(resource, change(amount));
    }
}

fn requests_in<'a>(
    spec: &'a PodSpec,
    resource: &'a str,
) -> impl Iterator<Item = (Name, Quantity)> + 'a {
    let own = spec.all_containers().map(|container| (container.name.clone(), &container.resources));
    own.chain([(Name::default(), &spec.resources)])
        .filter_map(|(name, resources)| Some((name, resources.requests.get(resource)?)))
}

/// The largest number from 1 to `most` that `holds`, which it does for all smaller ones.
fn largest(most: i64, holds: impl Fn(i64) -> bool) -> Option<i64> {
    let mut good = 0;
    let mut limit = most;
    while good < limit {
        let middle = limit - (limit - good) / 2;
        (good, limit) = if holds(middle) { (middle, limit) } else { (good, middle - 1) };
    }
    (good > 0).then_some(good)
}
