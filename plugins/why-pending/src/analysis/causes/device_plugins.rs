//! Nodes that have a device, and do not offer it under the name that the pod asks for.

use itertools::Itertools;
use unstuck_core::report::Risk;
use unstuck_core::{Name, words};
use unstuck_scheduler::{NodeInfo, Reason};

use super::agents::{Agent, State};
use crate::analysis::context::Context;
use crate::analysis::node_fit::names;
use crate::analysis::node_fit::ranking::{Distance, NodeFit, Ranking};
use crate::analysis::node_fit::taints::names_accelerator;
use crate::report::{Advice, Code, RemedyKind, RootCause};

/// As Node Feature Discovery has them in its labels.
const PCI_VENDORS: [(&str, &str); 3] = [("nvidia", "10de"), ("amd", "1002"), ("habana", "1da3")];

/// How the instance types with a vendor's accelerators begin.
const INSTANCE_TYPES: [(&str, &[&str]); 2] = [
    (
        "nvidia",
        &[
            "g4dn.",
            "g5.",
            "g5g.",
            "g6.",
            "g6e.",
            "p3.",
            "p4d",
            "p5",
            "Standard_NC",
            "Standard_ND",
            "a2-",
            "a3-",
            "g2-",
        ],
    ),
    ("neuron", &["inf1.", "inf2.", "trn1", "trn2"]),
];

/// How many nodes are looked at.
const NODES: usize = 20;

/// A node that would take the pod if it offered a device.
struct Lacking<'a> {
    node: &'a NodeInfo,
    resource: &'a Name,
    needed: i64,
    /// Whether the pod also lacks a toleration for it.
    is_reserved: bool,
}

impl<'a> Lacking<'a> {
    fn all(ranking: &'a Ranking) -> Vec<Self> {
        let lacking = ranking.all.iter().filter_map(|fit| Some((fit, Self::new(fit)?)));
        let each = lacking
            .flat_map(|(fit, it)| ranking.nodes([fit]).map(move |(node, _)| Self { node, ..it }));
        each.sorted_by_key(|it| it.is_reserved).collect()
    }

    fn new(fit: &'a NodeFit) -> Option<Self> {
        let (taints, rest): (Vec<_>, Vec<_>) = fit.reasons.iter().partition(|it| {
            matches!(it, Reason::Taints(_)) && Distance::from_reason(it) == Distance::Reserved
        });
        match rest[..] {
            [Reason::Insufficient { resource, needed, .. }] if resource.contains('/') => {
                Some(Self {
                    node: fit.node,
                    resource,
                    needed: *needed,
                    is_reserved: !taints.is_empty(),
                })
            }
            _ => None,
        }
    }

    fn offered(&self) -> i64 {
        self.node.allocatable.get(self.resource)
    }

    /// The word for who makes the device. A cloud's domain says nothing of it.
    fn vendor(&self) -> &str {
        let (domain, name) = self.resource.split_once('/').unwrap_or_default();
        match domain.rsplit('.').nth(1).unwrap_or(domain) {
            "amazon" | "amazonaws" | "google" | "example" => {
                name.split(['.', '-', '_']).next().unwrap_or(name).trim_end_matches("core")
            }
            company => company,
        }
    }

    /// What shows that the node has more of the hardware than it offers. It follows "has".
    fn hardware(&self) -> Option<String> {
        let (node, resource, vendor) = (&self.node.node, self.resource, self.vendor());
        let capacity = node.capacity.get(resource).map_or(0, |amount| amount.units());
        if capacity > self.offered() && capacity - self.node.used.get(resource) >= self.needed {
            return Some(format!("a capacity of {capacity} {resource}"));
        }
        if self.offered() > 0 || self.other_names().next().is_some() {
            return None;
        }
        let pci = PCI_VENDORS.iter().find(|(name, _)| *name == vendor).map(|(_, id)| *id);
        let types =
            INSTANCE_TYPES.iter().filter(|(name, _)| *name == vendor).flat_map(|(_, types)| *types);
        let label = node.metadata.labels.iter().find(|(key, value)| {
            let text = format!("{key}={value}").to_ascii_lowercase();
            let has_word =
                |word: &str| text.split(|c: char| !c.is_ascii_alphanumeric()).contains(word);
            let is_about_device = names_accelerator(&text)
                || text.contains(resource.rsplit('/').next().unwrap_or(resource));
            let is_of_type = key.ends_with("/instance-type")
                && types.clone().any(|start| value.starts_with(start));
            !matches!(value.as_str(), "false" | "0")
                && ((has_word(vendor) && is_about_device)
                    || (text.contains("/pci-") && pci.is_some_and(has_word))
                    || is_of_type)
        });
        let taint = node
            .taints
            .iter()
            .find(|taint| taint.key == *resource)
            .map(|taint| format!("the taint {}", taint.key));
        label.map(|(key, value)| format!("the label {key}={value}")).or(taint)
    }

    /// The resources under which the node offers what seems to be the same device.
    fn other_names(&self) -> impl Iterator<Item = (&Name, i64)> {
        let (domain, name) = self.resource.split_once('/').unwrap_or_default();
        self.node.allocatable.iter().filter(move |(other, _)| {
            let (other_domain, other_name) = other.split_once('/').unwrap_or_default();
            let is_variant = names_accelerator(name) && names_accelerator(other_name)
                || other_name.starts_with(name)
                || name.starts_with(other_name);
            *other != self.resource
                && ((domain == other_domain && is_variant)
                    || strsim::damerau_levenshtein(
                        &other.to_lowercase(),
                        &self.resource.to_lowercase(),
                    ) <= 1)
        })
    }

    /// The plugin, or else a driver that it waits for.
    fn plugin(&self, context: &'a Context) -> (Agent, State<'a>) {
        let vendor = self.vendor();
        let title = format!("the driver for {}", self.resource);
        let driver = Agent::new(title, &[&[vendor, "driver"], &[vendor, "toolkit"]], true);
        match driver.state(self.node, context) {
            state @ State::InTrouble(..) => (driver, state),
            _ => {
                let plugin = Agent::new(
                    format!("the device plugin for {}", self.resource),
                    &[&[vendor, "plugin"]],
                    true,
                );
                let state = plugin.state(self.node, context);
                (plugin, state)
            }
        }
    }
}

pub fn unavailable(ranking: &Ranking, context: &Context) -> Option<RootCause> {
    let lacking = Lacking::all(ranking);
    let equipped = lacking.iter().filter_map(|it| Some((it, it.hardware()?))).collect_vec();
    let known = equipped.iter().take(NODES).find_map(|(first, hardware)| {
        let (agent, state) = first.plugin(context);
        let nodes = equipped
            .iter()
            .filter(|(it, _)| it.resource == first.resource)
            .map(|(it, _)| it.node)
            .collect_vec();
        let offers = match first.offered() {
            0 => "none".into(),
            some => format!("only {some}"),
        };
        let fact = format!("{} has {hardware}, and offers {offers}.", first.node.name());
        state
            .is_fault(first.node, context)
            .then(|| cause(first, &nodes, &agent, &state, context).with_facts([fact]))
    });
    // Without a label for the hardware, a broken plugin counts only if no node offers the device.
    let is_nowhere = |it: &&Lacking| {
        ranking.all.iter().all(|fit| fit.node.allocatable.get(it.resource) == 0)
            && it.other_names().next().is_none()
    };
    let suspected = || {
        lacking.iter().take(NODES).filter(|it| equipped.is_empty() && is_nowhere(it)).find_map(
            |first| {
                let (agent, state) = first.plugin(context);
                let is_broken = matches!(state, State::NotTolerating(..) | State::InTrouble(..))
                    && state.is_fault(first.node, context);
                let doubt =
                    format!("No label shows whether {} has such a device.", first.node.name());
                is_broken.then(|| {
                    cause(first, &[first.node], &agent, &state, context).with_facts([doubt])
                })
            },
        )
    };
    known.or_else(suspected)
}

fn cause(
    lacking: &Lacking,
    nodes: &[&NodeInfo],
    agent: &Agent,
    state: &State,
    context: &Context,
) -> RootCause {
    let resource = lacking.resource;
    let (short, full) = match state {
        State::Running(pod) if lacking.offered() > 0 => (
            format!("some {resource} are unhealthy"),
            format!("its device plugin {pod} reports devices as unhealthy"),
        ),
        _ => state.describe(agent, lacking.node),
    };
    let install = || {
        Advice::new(
            RemedyKind::FixAgent,
            resource,
            Risk::Review,
            format!("Install {}, and its driver.", agent.title),
        )
    };
    let advice = state
        .advice("why it registers too few devices", context)
        .or_else(|| matches!(state, State::Absent).then(install));
    let does = words::pluralize(nodes.len(), "does not offer its", "do not offer their");
    let reserved = lacking
        .is_reserved
        .then(|| format!("The pod also lacks a toleration for {}.", lacking.node.name()));
    let cause = RootCause::new(Code::DevicePluginUnavailable, short)
        .with_clause(format!("{} {does} {resource}: {full}", names::list(nodes.iter().copied())))
        .with_facts(reserved)
        .with_advice(advice);
    RootCause { nodes: nodes.iter().map(|node| node.name().clone()).collect(), ..cause }
}

/// Time slicing and MIG change the name of the resource.
pub fn renamed(ranking: &Ranking) -> Option<RootCause> {
    let lacking = Lacking::all(ranking);
    let first = lacking.iter().find(|it| it.other_names().next().is_some())?;
    let resource = first.resource;
    if ranking.all.iter().any(|fit| fit.node.allocatable.get(resource) > 0) {
        return None;
    }
    let others = first.other_names().collect_vec();
    let names = others.iter().map(|(name, _)| name).join(" or ");
    let amounts = others
        .iter()
        .map(|(name, amount)| format!("{amount} {name}, with {} free", first.node.free(name)));
    let settings = first.node.labels().iter().filter(|(key, value)| {
        ["sharing-strategy", "mig.strategy", "mig.config"].iter().any(|end| key.ends_with(end))
            && *value != "none"
    });
    let settings = settings.map(|(key, value)| format!("It has the label {key}={value}."));
    let request = Advice::new(
        RemedyKind::RenameResource,
        resource,
        Risk::Review,
        format!("Have the pod ask for {names} in place of {resource}, in its requests and limits."),
    );
    let request = match names.contains(".shared") || names.contains("/mig-") {
        true => {
            request.with_note("That is a share of a device, so check that the pod can do with one.")
        }
        false => request,
    };
    let publish = format!(
        "Configure the device plugin to publish {resource}. For time slicing, that is renameByDefault: false."
    );
    let cause = RootCause::new(
        Code::DeviceResourceRenamed,
        format!("nodes offer {names}, and not {resource}"),
    )
    .with_clause(format!(
        "it asks for {resource}, which no node offers; {} offers {names} instead",
        first.node.name()
    ))
    .with_facts(
        [format!("{} has {}.", first.node.name(), amounts.format("; "))]
            .into_iter()
            .chain(settings),
    )
    .with_advice([request, Advice::new(RemedyKind::FixAgent, resource, Risk::Review, publish)]);
    Some(cause)
}
