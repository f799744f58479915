//! The one sentence that says why a pod is unschedulable, and its finding code.

use std::collections::BTreeMap;

use itertools::Itertools;
use unstuck_core::objects::Object;
use unstuck_core::selector::Selector;
use unstuck_core::words::{self, pluralize};
use unstuck_scheduler::{
    ClaimFault, Cluster, DeviceClaimFault, MessageCache, Plugin, Reason, SchedulingCycle,
};

use crate::analysis::causes::{Cause, labels};
use crate::analysis::node_fit::ranking::{Distance, NodeFit, Ranking, count};
use crate::analysis::node_fit::{figures, phrases};
use crate::kinds::StorageClass;
use crate::report::Code;

pub fn of_rejection(reason: &Reason, cluster: &Cluster) -> Cause {
    if let Reason::DeviceClassMissing { request, class } = reason {
        return (
            phrases::code(reason),
            format!(
                "the device request {request} of its ResourceClaim names DeviceClass {class}, which does not exist"
            ),
        );
    }
    if let Reason::DeviceClaim { claim, fault } = reason {
        let problem = match fault {
            DeviceClaimFault::Missing => format!("its ResourceClaim \"{claim}\" does not exist"),
            DeviceClaimFault::TemplateMissing => {
                format!("its ResourceClaimTemplate \"{claim}\" does not exist")
            }
            DeviceClaimFault::Deleting => format!("its ResourceClaim \"{claim}\" is being deleted"),
            DeviceClaimFault::FullyReserved => format!(
                "its ResourceClaim \"{claim}\" is reserved for 256 other pods, which is the most that can share one"
            ),
        };
        return (phrases::code(reason), problem);
    }
    let Reason::Claim { claim, fault } = reason else {
        return (
            phrases::code(reason),
            "each term of its node affinity names two different nodes".into(),
        );
    };
    let problem = match fault {
        ClaimFault::Missing => "does not exist".to_owned(),
        ClaimFault::NotCreated => {
            "has not been created by the ephemeral volume controller".to_owned()
        }
        ClaimFault::Deleting => "is being deleted".to_owned(),
        ClaimFault::NotOwned { .. } => {
            "was made for something else, so its ephemeral volume cannot use it".to_owned()
        }
        ClaimFault::Lost { volume } | ClaimFault::VolumeMissing { volume } => {
            format!("is bound to volume {volume}, which does not exist")
        }
        ClaimFault::Unbound { class } if class.is_empty() => {
            "is not bound, and has no storage class".to_owned()
        }
        ClaimFault::Unbound { class } => match cluster.snapshot.named::<StorageClass>(class) {
            None if cluster.snapshot.covers(StorageClass::KIND, None) => {
                format!("is not bound, and its storage class {class} does not exist")
            }
            _ => format!("of class {class} is not bound to a volume"),
        },
    };
    (phrases::code(reason), format!("its PersistentVolumeClaim \"{claim}\" {problem}"))
}

/// Reasons that are worded alike, and how many nodes have them.
#[derive(Default)]
struct Same<'r> {
    reasons: Vec<&'r Reason>,
    nodes: usize,
}

/// The cause, and the plugin that it is about.
pub fn of_ranking(ranking: &Ranking, cycle: &SchedulingCycle) -> (Option<Plugin>, Cause) {
    let contenders = count(ranking.contenders());
    let mut cache = MessageCache::new(|reason: &Reason| phrases::shared(reason, 2));
    let mut groups = BTreeMap::<_, Same>::new();
    for (fit, reason) in ranking.deciding() {
        let same = groups.entry(cache.get(reason)).or_default();
        same.reasons.push(reason);
        same.nodes += fit.alike.len();
    }
    let groups = groups.into_iter().sorted_by_key(|(phrase, same)| {
        (contenders - same.nodes.min(contenders), same.reasons[0].plugin(), phrase.clone())
    });
    let groups = groups.map(|(_, same)| same).collect_vec();
    let Some(leading) = groups.first() else {
        return (None, (Code::NoNodes, "the cluster has no nodes".into()));
    };
    let everywhere = groups.iter().take_while(|same| same.nodes == contenders).collect_vec();
    let is_affinity =
        |reason: &Reason| matches!(reason, Reason::NodeAffinity(_) | Reason::NotNamed { .. });
    if ranking.all.iter().all(|fit| fit.reasons.iter().any(is_affinity)) {
        return (Some(Plugin::NodeAffinity), (Code::NodeAffinityMismatch, no_node_matches(cycle)));
    }
    let sentence = match everywhere.is_empty() {
        false => common_to_all(&everywhere, ranking),
        true => {
            let parts = groups.iter().take(3).map(|same| {
                format!("{} {}", same.nodes, phrases::shared(same.reasons[0], same.nodes))
            });
            let rest = (groups.len() > 3).then(|| "others fail other rules".to_owned());
            format!("of {}, {}", nodes(ranking), words::and(parts.chain(rest)))
        }
    };
    let sentence = sentence + &also(ranking, leading.reasons[0].plugin());
    let away = ranking.all[ranking.contenders().len()..]
        .iter()
        .filter(|fit| fit.distance == Distance::Unavailable)
        .collect_vec();
    match count(away.iter().copied()) {
        0 => (Some(leading.reasons[0].plugin()), (phrases::code(leading.reasons[0]), sentence)),
        count if count > contenders => {
            let first = &away[0].reasons[0];
            (
                Some(first.plugin()),
                (
                    phrases::code(first),
                    format!("{}; {sentence}", unavailable(&away, true, ranking)),
                ),
            )
        }
        _ => (
            Some(leading.reasons[0].plugin()),
            (
                phrases::code(leading.reasons[0]),
                format!("{sentence}; {}", unavailable(&away, false, ranking)),
            ),
        ),
    }
}

/// A clause about the nodes that are cordoned, unhealthy, starting or leaving. Where it comes first in its
/// sentence, it has the number of all nodes.
fn unavailable<'a>(away: &[&NodeFit<'a>], is_first: bool, ranking: &Ranking<'a>) -> String {
    let states = away.iter().map(|fit| {
        fit.reasons.iter().find_map(|reason| match reason {
            Reason::Taints(taints) => phrases::state(taints),
            _ => None,
        })
    });
    let states = states.unique().collect_vec();
    let (all, count) = (is_first.then(|| count(&ranking.all)), count(away.iter().copied()));
    let is = pluralize(count, "is", "are");
    let state = states.iter().map(|it| it.unwrap_or("cordoned or unhealthy")).join(" or ");
    match (all, &states[..]) {
        (Some(all), _) => format!("{count} of the {all} nodes are {state}"),
        (None, [Some(_)]) => {
            let names = ranking
                .nodes(away.iter().copied())
                .take(3)
                .map(|(node, _)| node.name())
                .collect_vec();
            format!("{} {is} {state}", words::truncated_list(&names, count, 2))
        }
        (None, _) => format!("{count} more {is} {state}"),
    }
}

/// A second rule that every contender fails, so that curing the first is known not to be enough.
fn also(ranking: &Ranking, leading: Plugin) -> String {
    let contenders = ranking.contenders();
    let is_shared = |reason: &&Reason| {
        let phrase = phrases::shared(reason, 2);
        reason.plugin() != leading
            && contenders.iter().all(|other| {
                other.reasons.iter().any(|own| {
                    own.has_same_message(reason)
                        || (own.plugin() == reason.plugin() && phrases::shared(own, 2) == phrase)
                })
            })
    };
    let count = count(contenders);
    let second = contenders[0].reasons.iter().find(is_shared);
    second.map_or(String::new(), |reason| {
        format!(
            "; {} also {}",
            pluralize(count, "that node", "they"),
            phrases::shared(reason, count)
        )
    })
}

/// Each of `shared` holds one reason for every contender.
fn common_to_all(shared: &[&Same], ranking: &Ranking) -> String {
    let count = count(ranking.contenders());
    let nodes = nodes(ranking);
    let need = |same: &&Same| match same.reasons[0] {
        Reason::Insufficient { resource, needed, .. } => {
            Some(format!("{} {resource}", figures::rough(resource, *needed)))
        }
        _ => None,
    };
    let needs = words::and(shared.iter().filter_map(need));
    match shared[0].reasons[0] {
        Reason::Insufficient { allocatable, needed, .. } => {
            let amount = if *allocatable <= 0 {
                "any"
            } else if needed > allocatable {
                "that much in all"
            } else {
                "that much free"
            };
            match count {
                1 => format!("it needs {needs}, and {nodes} does not have {amount}"),
                2 => format!("it needs {needs}, and neither of {nodes} has {amount}"),
                _ => format!("it needs {needs}, and none of {nodes} has {amount}"),
            }
        }
        Reason::ClaimInUse { claim, holder } => {
            format!("its claim {claim} is ReadWriteOncePod, and {holder} is using it")
        }
        reason => {
            let holders = shared[0]
                .reasons
                .iter()
                .filter_map(|reason| Some(reason.holder()?.to_string()))
                .unique()
                .collect_vec();
            let suffix = match reason {
                Reason::Taints(_) => ", which it does not tolerate".to_owned(),
                _ if holders.is_empty() || reason.plugin() == Plugin::DynamicResources => {
                    String::new()
                }
                _ => format!(" ({})", words::truncated_list(&holders, holders.len(), 2)),
            };
            let all = match count {
                1 => "",
                2 => "both of ",
                _ => "all of ",
            };
            format!("{all}{nodes} {}{suffix}", phrases::shared(reason, count))
        }
    }
}

/// Names the contenders in a way that is true of them and of no other node.
fn nodes(ranking: &Ranking) -> String {
    let contenders = ranking.contenders();
    let which = match contenders[0].distance {
        _ if contenders.len() == ranking.all.len() => "",
        Distance::Occupied => " that it may use",
        _ if ranking.all[contenders.len()].distance == Distance::Drained => " left",
        _ if count(contenders) == 1 => " that comes near",
        _ => " that come nearest",
    };
    let first = contenders[0].node.name();
    match count(contenders) {
        1 if which.is_empty() => format!("the only node, {first},"),
        1 => format!("{first}, the only node{which},"),
        count => format!("the {count} nodes{which}"),
    }
}

fn no_node_matches(cycle: &SchedulingCycle) -> String {
    let spec = &cycle.pod.spec;
    let nodes = cycle.cluster.nodes();
    let terms = spec
        .affinity
        .node
        .as_ref()
        .map(|affinity| affinity.terms.iter().filter(|term| term.usable).collect_vec());
    let mut required = Selector::from(&spec.node_selector).0;
    match terms.as_deref() {
        Some([]) => return "its node affinity has no valid term, so it matches no node".into(),
        Some([only]) => required.extend(only.fields.iter().chain(&only.expressions).cloned()),
        _ => {}
    }
    let hopeless = required.iter().filter(|rule| match rule.key.as_str() {
        "metadata.name" => !nodes.iter().any(|node| rule.accepts(Some(node.name()))),
        _ => {
            let column = cycle.cluster.label_column(std::slice::from_ref(&rule.key));
            !column.values.iter().any(|value| rule.accepts(value.as_deref()))
        }
    });
    let hopeless = hopeless.collect_vec();
    let nearest = hopeless
        .iter()
        .filter_map(|rule| labels::hint(rule, cycle.cluster))
        .map(|hint| format!("; {hint}"))
        .join("");
    let hopeless = hopeless.into_iter().map(phrases::requirement).join(" or ");
    match terms.map_or(0, |terms| terms.len()) {
        _ if !hopeless.is_empty() => format!("no node matches {hopeless}{nearest}"),
        0 | 1 => format!(
            "no node matches {} at once",
            words::and(required.iter().map(phrases::requirement))
        ),
        terms if required.is_empty() => {
            format!("no node matches any of the {terms} terms of its node affinity")
        }
        terms => format!(
            "no node matches both its nodeSelector and one of the {terms} terms of its node affinity"
        ),
    }
}
