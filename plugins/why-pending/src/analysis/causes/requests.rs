//! Requests that are larger than their author meant.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::Value;
use unstuck_core::objects::ResourceList;
use unstuck_core::quantity::Quantity;
use unstuck_core::{Name, words};
use unstuck_scheduler::objects::PodSpec;
use unstuck_scheduler::{Cluster, Reason, Resources, SchedulingCycle};

use super::Cause;
use crate::analysis::node_fit::figures;
use crate::analysis::node_fit::ranking::Ranking;
use crate::kinds::LimitRange;
use crate::report::Code;

/// Something that adds to a request, and the spec without it.
struct Extra {
    what: String,
    without: PodSpec,
}

/// The resources that the nearest nodes lack.
fn lacking<'a>(ranking: &'a Ranking) -> impl Iterator<Item = &'a Name> {
    let resources = ranking.deciding().filter_map(|(_, reason)| match reason {
        Reason::Insufficient { resource, .. } => Some(resource),
        _ => None,
    });
    resources.unique()
}

/// What a request that dwarfs every node would be, had its unit been the usual one.
pub fn intended(resource: &str, amount: Quantity, cluster: &Cluster) -> Option<Quantity> {
    let largest = cluster.nodes().iter().map(|node| node.allocatable.get(resource)).max()?;
    let (amount, divisors): (_, &[i64]) = match resource {
        // Cores for millicores, or the M and Mi of memory.
        "cpu" if amount.units() >= 100 => (amount.millis(), &[1000, 1000 << 20, 1_000_000_000]),
        "memory" if amount.units() >= 100_000_000_000 => (amount.units(), &[1 << 10, 1000]),
        _ => return None,
    };
    let mut meant =
        divisors.iter().filter(|divisor| amount % **divisor == 0).map(|divisor| amount / divisor);
    meant
        .find(|meant| amount / 4 > largest && *meant <= largest)
        .map(|meant| figures::exact(resource, meant))
}

pub fn typo(ranking: &Ranking, cycle: &SchedulingCycle) -> Option<Cause> {
    lacking(ranking).find_map(|resource| {
        cycle.pod.spec.all_containers().find_map(|container| {
            let amount = container.resources.requests.get(resource)?;
            let name = &container.name;
            let meant = intended(resource, amount, cycle.cluster)?;
            Some((Code::UnitSlip, format!("container {name} requests {resource}: {amount}, far more than any node has; {meant} was probably meant")))
        })
    })
}

/// Memory in `m` or with no unit, in the `wanted` lists of resources. It schedules, but no container
/// can run under such a limit.
pub fn tiny_memory(spec: &PodSpec, wanted: &[&str]) -> Option<String> {
    spec.all_containers().find_map(|container| {
        let lists =
            [("limits", &container.resources.limits), ("requests", &container.resources.requests)];
        lists.into_iter().filter(|(list, _)| wanted.contains(list)).find_map(|(list, amounts)| {
            let amount = amounts
                .get("memory")
                .filter(|amount| (1..=65_536_000).contains(&amount.millis()))?;
            let (unit, meant) = match amount.millis() % 1000 != 0 || amount.units() < 16 {
                true => (
                    format!("{}m, and m means thousandths of a byte", amount.millis()),
                    amount.millis(),
                ),
                false => (format!("{} bytes", amount.units()), amount.units()),
            };
            Some(format!(
                "container {} has resources.{list}.memory of {unit}; {meant}Mi was probably meant",
                container.name
            ))
        })
    })
}

/// An extra without which the pod would fit.
pub fn inflation(ranking: &Ranking, cycle: &SchedulingCycle) -> Option<Cause> {
    let pod = cycle.pod;
    let cluster = cycle.cluster;
    lacking(ranking).find_map(|resource| {
        let need = |spec: &PodSpec| Resources::requested_by(spec, cluster.features).get(resource);
        let mut extras = extras(cycle, resource).into_iter().filter(|extra| need(&extra.without) < need(&pod.spec));
        let Extra { what, without } = extras.find(|extra| {
            let mut lighter = pod.clone();
            lighter.spec = Arc::new(extra.without.clone());
            SchedulingCycle::new(&lighter, cluster).feasible().next().is_some()
        })?;
        let from = figures::rough(resource, need(&without));
        let to = figures::rough(resource, need(&pod.spec));
        Some((Code::InflatedRequest, format!("{what} raises its {resource} request from {from} to {to}, and it would fit without that")))
    })
}

/// What a request is made of, where no single extra explains the refusal.
pub fn breakdown(ranking: &Ranking, cycle: &SchedulingCycle) -> Vec<String> {
    if inflation(ranking, cycle).is_some() {
        return Vec::new();
    }
    let sentences = lacking(ranking).filter_map(|resource| {
        let need =
            |spec: &PodSpec| Resources::requested_by(spec, cycle.cluster.features).get(resource);
        let extras = extras(cycle, resource);
        let added =
            extras.iter().map(|extra| (need(&cycle.pod.spec) - need(&extra.without), &extra.what));
        let parts = added
            .filter(|(more, _)| *more > 0)
            .map(|(more, what)| format!("{} from {what}", figures::rough(resource, more)))
            .collect_vec();
        (!parts.is_empty())
            .then(|| format!("Its {resource} request includes {}.", words::and(parts)))
    });
    sentences.collect()
}

fn extras(cycle: &SchedulingCycle, resource: &Name) -> Vec<Extra> {
    let pod = cycle.pod;
    let mut extras = Vec::new();
    let mut add = |what: String, edit: &dyn Fn(&mut PodSpec)| {
        let mut without = PodSpec::clone(&pod.spec);
        edit(&mut without);
        extras.push(Extra { what, without });
    };
    let clear = |spec: &mut PodSpec, names: &[Name]| {
        let all = spec.containers.iter_mut().chain(&mut spec.init_containers);
        all.filter(|container| names.contains(&container.name))
            .for_each(|container| container.resources.requests.set(resource, Quantity::default()));
    };
    let whole: Value = pod.whole().and_then(Result::ok).unwrap_or_default();
    let annotations = &whole["metadata"]["annotations"];
    let defaulted =
        defaulted(annotations["kubernetes.io/limit-ranger"].as_str().unwrap_or_default(), resource);
    if !defaulted.is_empty() {
        let ranges =
            cycle.cluster.snapshot.in_namespace::<LimitRange>(pod.namespace()).filter(|range| {
                range.spec.limits.iter().any(|limit| limit.default_request.get(resource).is_some())
            });
        let source = match ranges.exactly_one() {
            Ok(range) => format!("the default of LimitRange {}", range.metadata.name),
            Err(_) => "the LimitRange default".to_owned(),
        };
        let containers = words::pluralize(defaulted.len(), "container", "containers");
        add(format!("{source} for {containers} {}", words::and(&defaulted)), &|spec| {
            clear(spec, &defaulted)
        });
    }
    let is_injected = |name: &str| {
        matches!(name, "istio-proxy" | "linkerd-proxy" | "envoy" | "daprd" | "vault-agent")
            || name.ends_with("sidecar")
    };
    let injected = pod
        .spec
        .containers
        .iter()
        .skip(usize::from(pod.spec.containers.len() == 1))
        .filter(|container| is_injected(&container.name));
    let roles = pod
        .spec
        .init_containers
        .iter()
        .map(|init| (if init.sidecar { "sidecar" } else { "init container" }, init));
    for (role, container) in roles.chain(injected.map(|container| ("sidecar", container))) {
        add(format!("{role} {}", container.name), &|spec| {
            clear(spec, std::slice::from_ref(&container.name))
        });
    }
    add(
        format!("the overhead of RuntimeClass {}", pod.spec.runtime_class_name)
            .trim_end_matches(" of RuntimeClass ")
            .to_owned(),
        &|spec| spec.overhead = ResourceList::default(),
    );
    if pod
        .spec
        .all_containers()
        .any(|container| container.resources.requests.get(resource).is_some())
    {
        add("the pod-level spec.resources".to_owned(), &|spec| {
            spec.resources.requests = ResourceList::default()
        });
    }
    extras
}

/// Reads `LimitRanger plugin set: cpu, memory request for container app; cpu limit for …`.
fn defaulted(annotation: &str, resource: &str) -> Vec<Name> {
    let entries = annotation.trim_start_matches("LimitRanger plugin set: ").split("; ");
    let containers = entries.filter_map(|entry| {
        let (resources, container) = entry.split_once(" request for ")?;
        resources
            .split(", ")
            .contains(&resource)
            .then(|| container.rsplit(' ').next().map(Name::from))?
    });
    containers.collect()
}
