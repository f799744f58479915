//! One operator with its Ironic, and what was observed of them.

use std::collections::HashMap;

use unstuck_core::objects::ObjectRef;
use unstuck_core::{Name, words};

use crate::analysis::cause::Fact;
use crate::discovery::{Installation, Release};
use crate::fleet::{Fleet, format_time, minutes};
use crate::ironic::Node;
use crate::kinds::host::BareMetalHost;
use crate::log::node_states::NodeStates;
use crate::log::{Subject, Topic, Trace};
use crate::observations::Observed;
use crate::report::Origin;

pub struct ObservedInstallation<'a> {
    /// `None` where no operator was found.
    pub found: Option<&'a Installation>,
    pub observed: &'a Observed,
    /// By UUID and by name.
    nodes: HashMap<&'a str, &'a Node>,
}

impl<'a> ObservedInstallation<'a> {
    pub fn new(found: Option<&'a Installation>, observed: &'a Observed) -> Self {
        let nodes = observed.probe.nodes.iter().flatten();
        let nodes = nodes.flat_map(|node| [(&*node.uuid, node), (&*node.name, node)]);
        Self { found, observed, nodes: nodes.filter(|(key, _)| !key.is_empty()).collect() }
    }

    pub fn release(&self) -> Option<Release> {
        self.found?.release
    }

    pub fn operator(&self) -> ObjectRef {
        self.found.map_or_else(
            || placeholder("baremetal-operator"),
            |found| found.operator.reference.clone(),
        )
    }

    pub fn ironic(&self) -> ObjectRef {
        let target = self.found.map(|found| &found.ironic);
        let resource = target.and_then(|target| target.resource.as_deref()).map(ObjectRef::to);
        let app = target.and_then(|target| target.app.as_ref()).map(|app| app.reference.clone());
        resource.or(app).unwrap_or_else(|| placeholder("ironic"))
    }

    pub fn node(&self, uuid_or_name: &str) -> Option<&'a Node> {
        self.nodes.get(uuid_or_name).copied()
    }

    /// As the operator finds it. Ironic forgets its UUIDs when it restarts.
    pub fn node_of(&self, host: &BareMetalHost) -> Option<&'a Node> {
        self.node(&host.status.provisioning.id)
            .or_else(|| self.node(&format!("{}~{}", host.namespace(), host.name())))
            .or_else(|| self.node(host.name()))
    }

    pub fn traces(&self, subject: &Subject) -> &'a [Trace] {
        self.observed.log.as_ref().map_or(&[], |log| log.about(subject))
    }

    /// The states of a host's node that the operator has logged, if it has since the host entered its own.
    pub fn node_states(&self, host: &BareMetalHost) -> Option<&'a NodeStates> {
        let states = self.observed.log.as_ref()?.node(&subject_of(host))?;
        (states.seen >= host.entered_state()).then_some(states)
    }

    pub fn is_current(&self, trace: &Trace) -> bool {
        self.observed.log.as_ref().is_some_and(|log| log.is_current(trace))
    }

    /// Whether a cause that was logged about a host still holds.
    pub fn still_holds(&self, host: &BareMetalHost, trace: &Trace) -> bool {
        // A status has whole seconds, and is written after the lines of its pass.
        let is_later =
            host.status.last_updated.is_some_and(|it| it.as_second() >= trace.last.as_second());
        let has_moved_on = is_later && !host.status.has_failed();
        // Ironic's own word is the newer one.
        let is_about_node = matches!(trace.topic, Topic::NodeFault | Topic::NodeError);
        self.is_current(trace)
            && !has_moved_on
            && !(is_about_node && self.observed.probe.nodes.is_some())
    }

    /// Whether the log ends so long ago that anything may have changed since.
    pub fn is_log_old(&self, fleet: &Fleet) -> bool {
        fleet.has_lasted(self.observed.log.as_ref().and_then(|log| log.end), minutes(15))
    }

    /// Whether the log shows the operator getting through to Ironic just now.
    pub fn reaches_ironic(&self, fleet: &Fleet) -> bool {
        self.observed.log.as_ref().is_some_and(|log| {
            let waits =
                log.about(&Subject::default()).iter().filter(|trace| trace.topic.is_readiness());
            log.progress > waits.map(|trace| trace.last).max()
                && !fleet.has_lasted(log.progress, minutes(2))
        })
    }
}

/// Stands for a part whose workload could not be read.
fn placeholder(name: &str) -> ObjectRef {
    ObjectRef { kind: "Component".into(), namespace: Name::default(), name: name.into() }
}

pub fn subject_of(host: &BareMetalHost) -> Subject {
    Subject::host(host.namespace(), host.name())
}

/// A trace as evidence.
pub fn logged(trace: &Trace) -> Fact {
    let when = match trace.count {
        1 => format!("once, at {}", format_time(trace.last)),
        count => {
            let times = words::count(count as usize, "time");
            format!(
                "{times}, first at {} and last at {}",
                format_time(trace.first),
                format_time(trace.last)
            )
        }
    };
    from_log(format!("The operator logged this {when}")).quoting(&trace.text)
}

pub fn from_log(text: String) -> Fact {
    Fact { text, origin: Origin::OperatorLog, quote: None }
}
