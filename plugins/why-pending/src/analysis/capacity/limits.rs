//! Puts the rules that end a workload's headroom into words.

use std::sync::Arc;

use unstuck_core::words::{self, pluralize};
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::{Cluster, Headroom, Limit, Plugin, Resources};

use crate::analysis::node_fit::figures::rough;
use crate::analysis::{Context, verdict};
use crate::report::{Code, LimitEntry};

pub const UNKNOWN: &str = "unknown";

pub fn by_code(code: Code, replicas: usize, detail: String) -> LimitEntry {
    let rule = if code == Code::VerdictUnknown { UNKNOWN } else { code.as_str() };
    LimitEntry { rule: rule.into(), replicas, detail }
}

/// For a pod that has no node without preemption.
pub fn of_refusal(pod: &Pod, cluster: &Cluster, context: &Context) -> LimitEntry {
    let mut never = pod.clone();
    Arc::make_mut(&mut never.spec).preemption_policy = "Never".into();
    let diagnosis = verdict::diagnose(&never, cluster, context, false);
    let why = diagnosis.cause.split_once(": ").map_or(diagnosis.cause.as_str(), |(_, why)| why);
    by_code(diagnosis.code, 0, why.to_owned())
}

pub fn describe(
    headroom: &Headroom,
    pod: &Pod,
    cluster: &Cluster,
    context: &Context,
) -> Vec<LimitEntry> {
    let each = headroom.steps.iter().map(|(limit, replicas)| {
        let (code, detail) = match limit {
            Limit::NoNode => return of_refusal(pod, cluster, context),
            Limit::Resource(resource) => {
                let Headroom { suitable_nodes: all, short_nodes: count, .. } = *headroom;
                let part = if count < all { format!("{count} of ") } else { String::new() };
                let nodes = format!(
                    "{part}the {} that it may use {}",
                    words::count(all, "node"),
                    pluralize(count, "runs", "run")
                );
                let each = Resources::requested_by(&pod.spec, cluster.features).get(resource);
                let detail = match resource.as_str() {
                    "pods" => format!("{nodes} out of pod slots"),
                    _ => {
                        format!("{nodes} out of {resource}, at {} each", rough(resource, each))
                    }
                };
                return LimitEntry { rule: resource.clone(), replicas: *replicas, detail };
            }
            Limit::HostPort => {
                (Code::HostPortConflict, "its host port allows one on each node".into())
            }
            Limit::Disk => (Code::VolumeInUse, "its disk allows one on each node".into()),
            Limit::ExclusiveClaim(claim) => {
                (Code::VolumeInUse, format!("its claim {claim} is ReadWriteOncePod"))
            }
            Limit::AntiAffinity { key } => {
                (Code::PodAntiAffinity, format!("its anti-affinity allows one for each {key}"))
            }
            Limit::Spread { key, emptiest: Some(domain) } => (
                Code::TopologySpread,
                format!("its spread over {key} lets no domain get far ahead of {domain}"),
            ),
            Limit::Spread { key, emptiest: None } => (
                Code::TopologySpread,
                format!("its spread over {key} has fewer domains than its minDomains"),
            ),
            Limit::Volumes { class } if class.is_empty() => (
                Code::NoVolumeAvailable,
                "its claims have no StorageClass, and free volumes run out".into(),
            ),
            Limit::Volumes { class } => {
                (Code::NoVolumeAvailable, format!("the storage of class {class} runs out"))
            }
            Limit::AttachLimit { driver } => (
                Code::AttachLimitReached,
                format!("the nodes can attach no more volumes of {driver}"),
            ),
            Limit::Devices => (Code::DevicesExhausted, "the free devices run out".into()),
            Limit::Order(Plugin::InterPodAffinity) => (
                Code::PodAffinity,
                "its affinity keeps the others near the first, wherever that goes".into(),
            ),
            Limit::Order(Plugin::DynamicResources) => {
                (Code::DevicesExhausted, "more depends on which devices the first ones get".into())
            }
            Limit::Order(_) => {
                (Code::VolumeUnreachable, "more depends on where its volumes come to be".into())
            }
        };
        by_code(code, *replicas, detail)
    });
    each.collect()
}
