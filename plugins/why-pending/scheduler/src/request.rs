//! What a pod asks of a node, in the scheduler's integers.

use unstuck_core::Name;
use unstuck_core::objects::ResourceList;
use unstuck_core::quantity::Quantity;

use crate::Features;
use crate::objects::{Container, Held, Pod, PodSpec};

static CPU: Name = Name::new_static("cpu");
static MEMORY: Name = Name::new_static("memory");
static PODS: Name = Name::new_static("pods");

/// Amounts by resource name: millicores for CPU, and whole units for all else.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resources {
    pub cpu: i64,
    pub memory: i64,
    pub pods: i64,
    others: Vec<(Name, i64)>,
}

/// CPU and memory.
pub(crate) type Amounts = [i64; 2];

impl Resources {
    /// Rounds each quantity up.
    pub fn from_list(list: &ResourceList) -> Self {
        let mut all = Self::default();
        for (name, amount) in list.iter() {
            *all.entry(name) = if name == "cpu" { amount.millis() } else { amount.units() };
        }
        all
    }

    /// What a pod needs in order to be placed.
    pub fn requested_by(spec: &PodSpec, features: Features) -> Self {
        Self::from_list(&total(spec, None, &ResourceList::default(), features))
    }

    /// What a pod takes from its node, which differs while it is being resized.
    pub fn held_by(pod: &Pod, features: Features) -> Self {
        Self::from_list(&total(&pod.spec, pod.held.as_deref(), &ResourceList::default(), features))
    }

    /// What a pod counts for in scoring, where a container that states no request has a small one.
    pub(crate) fn scored(pod: &Pod, features: Features) -> Amounts {
        let mut defaults = ResourceList::default();
        defaults.set(&CPU, Quantity::from_millis(100));
        defaults.set(&MEMORY, Quantity::from_units(200 << 20));
        Self::from_list(&total(&pod.spec, pod.held.as_deref(), &defaults, features)).amounts()
    }

    pub(crate) fn amounts(&self) -> Amounts {
        [self.cpu, self.memory]
    }

    pub fn get(&self, name: &str) -> i64 {
        match name {
            "cpu" => self.cpu,
            "memory" => self.memory,
            "pods" => self.pods,
            _ => self.others.iter().find(|(known, _)| known == name).map_or(0, |(_, sum)| *sum),
        }
    }

    /// Whether there is an entry for an extended resource, even one of 0.
    pub(crate) fn lists(&self, name: &str) -> bool {
        self.others.iter().any(|(known, _)| known == name)
    }

    /// The amounts above zero: CPU and memory, and for a request the others in name order.
    pub fn iter(&self) -> impl Iterator<Item = (&Name, i64)> {
        let others = self.others.iter().map(|(name, amount)| (name, *amount));
        let all = [(&CPU, self.cpu), (&MEMORY, self.memory), (&PODS, self.pods)];
        all.into_iter().chain(others).filter(|(_, amount)| *amount > 0)
    }

    /// Those of them beside CPU, memory and pod slots.
    pub(crate) fn others(&self) -> impl Iterator<Item = (&Name, i64)> {
        self.others.iter().filter(|(_, amount)| *amount > 0).map(|(name, amount)| (name, *amount))
    }

    /// Adds `other` the given number of times, which may be negative.
    pub fn add(&mut self, other: &Self, times: i64) {
        let add = |sum: &mut i64, amount: i64| {
            *sum = sum.saturating_add(amount.max(0).saturating_mul(times));
        };
        add(&mut self.cpu, other.cpu);
        add(&mut self.memory, other.memory);
        add(&mut self.pods, other.pods);
        other.others.iter().for_each(|(name, amount)| add(self.entry(name), *amount));
    }

    fn entry(&mut self, name: &Name) -> &mut i64 {
        match name.as_str() {
            "cpu" => &mut self.cpu,
            "memory" => &mut self.memory,
            "pods" => &mut self.pods,
            _ => {
                let known = self.others.iter().position(|(known, _)| known == name);
                let index = known.unwrap_or_else(|| {
                    self.others.push((name.clone(), 0));
                    self.others.len() - 1
                });
                &mut self.others[index].1
            }
        }
    }
}

/// `defaults` stand in for the requests that a container does not state.
fn total(
    spec: &PodSpec,
    held: Option<&Held>,
    defaults: &ResourceList,
    features: Features,
) -> ResourceList {
    let held = held.filter(|_| features.in_place_pod_vertical_scaling);
    let mut total = match held {
        None => sum(spec, defaults, |container| container.resources.requests.clone()),
        Some(held) if features.totals_resize_per_pod => {
            greatest_sum(spec, held, defaults, features)
        }
        Some(held) => sum_of_greatest(spec, held, defaults),
    };
    let mut pod_level = spec.resources.requests.clone();
    if let Some(held @ Held { actual: Some(actual), .. }) = held
        && features.in_place_pod_level_resources_vertical_scaling
    {
        pod_level = held.greatest(&pod_level, &held.allocated, actual);
    }
    for (name, _) in spec.resources.requests.iter() {
        let supported = name == "cpu" || name == "memory" || name.starts_with("hugepages-");
        if supported && features.pod_level_resources {
            total.set(name, pod_level.get(name).unwrap_or_default());
        }
    }
    total.add(&spec.overhead);
    total
}

/// The most that a pod's containers need at any one time.
fn sum(
    spec: &PodSpec,
    defaults: &ResourceList,
    requests: impl Fn(&Container) -> ResourceList,
) -> ResourceList {
    let requests = |container| {
        let mut own = requests(container);
        defaults.iter().for_each(|(name, amount)| own.set(name, own.get(name).unwrap_or(amount)));
        own
    };
    let mut sidecars = ResourceList::default();
    let mut start_up = ResourceList::default();
    for init in &spec.init_containers {
        if init.sidecar {
            sidecars.add(&requests(init));
        } else {
            // It runs alone, but beside the sidecars that are listed before it.
            let mut need = requests(init);
            need.add(&sidecars);
            start_up.raise_to(&need);
        }
    }
    let mut total = sidecars;
    spec.containers.iter().for_each(|container| total.add(&requests(container)));
    total.raise_to(&start_up);
    total
}

fn sum_of_greatest(spec: &PodSpec, held: &Held, defaults: &ResourceList) -> ResourceList {
    sum(spec, defaults, |container| {
        let own = &container.resources.requests;
        let keeps_running = spec.running_containers().any(|it| it.name == container.name);
        let status = held.container(&container.name).filter(|_| keeps_running);
        let resized =
            status.and_then(|it| Some(held.greatest(own, &it.allocated, it.actual.as_ref()?)));
        resized.unwrap_or_else(|| own.clone())
    })
}

fn greatest_sum(
    spec: &PodSpec,
    held: &Held,
    defaults: &ResourceList,
    features: Features,
) -> ResourceList {
    let allocated = |container: &Container| match held.container(&container.name) {
        Some(status) if !status.allocated.is_empty() => status.allocated.clone(),
        _ if held.is_infeasible => ResourceList::default(),
        _ => container.resources.requests.clone(),
    };
    let actual = |container: &Container| {
        let actual = held.container(&container.name).and_then(|status| status.actual.clone());
        actual.filter(|it| !it.is_empty()).unwrap_or_else(|| allocated(container))
    };
    let wanted = sum(spec, defaults, |container| container.resources.requests.clone());
    let of_pod = held.actual.as_ref().filter(|actual| {
        features.in_place_pod_level_resources_vertical_scaling
            && !actual.is_empty()
            && !held.allocated.is_empty()
    });
    match of_pod {
        Some(actual) => held.greatest(&wanted, &held.allocated, actual),
        None => {
            held.greatest(&wanted, &sum(spec, defaults, allocated), &sum(spec, defaults, actual))
        }
    }
}
