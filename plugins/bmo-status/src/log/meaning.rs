//! What a line of the operator's log says, and about which object.

use serde::{Deserialize, Serialize};
use unstuck_core::Name;

use super::line::Line;
use crate::sanitize::mentions;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Topic {
    /// The line that says nothing, or in 0.14 very little.
    NotReady,
    /// The first step of the readiness check failed.
    Endpoint,
    /// The second step failed.
    Drivers,
    /// The Ironic resource is missing or not Ready.
    Resource,
    /// The API server dropped a field that the operator wrote, or lacks a kind.
    Schema,
    Reconciler,
    NodeFault,
    NodeError,
    Firmware,
    /// Ironic refused a change, since a conductor holds the node.
    NodeLocked,
    /// The server's power is not as it should be.
    Power,
}

impl Topic {
    pub fn is_readiness(self) -> bool {
        self <= Self::Resource
    }

    /// Whether a healthy host has such lines too, so that they are a cause only once they last.
    pub fn is_routine(self) -> bool {
        matches!(self, Self::NodeLocked | Self::Power)
    }
}

/// What a line is about. What holds up every host is about nothing in particular.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Subject {
    pub is_subscription: bool,
    pub namespace: Name,
    pub name: Name,
}

impl Subject {
    pub fn host(namespace: &Name, name: &Name) -> Self {
        Self { is_subscription: false, namespace: namespace.clone(), name: name.clone() }
    }
}

pub(super) fn cause(line: &Line) -> Option<(Topic, String)> {
    let message = line.message.as_str();
    let error = line.text("error");
    let topic = match message {
        "provisioner is not ready" => {
            let why = error.strip_prefix("provisioner is not ready: ").unwrap_or_default();
            return Some((
                Topic::NotReady,
                format!("{message}: {why}").trim_end_matches(": ").into(),
            ));
        }
        _ if message.starts_with("error caught while checking endpoint") => Topic::Endpoint,
        _ if message.starts_with("Unexpected error from the drivers API") => Topic::Drivers,
        _ if message.starts_with("unknown field ") => return Some((Topic::Schema, message.into())),
        _ if error.contains("no matches for kind") && error.contains("metal3.io") => Topic::Schema,
        "Reconciler error" if error.contains("the object has been modified") => return None,
        "Reconciler error" if mentions(error, &["from ironic resource"]) => Topic::Resource,
        "Reconciler error" => match line.text("controller").to_lowercase().as_str() {
            "" | "baremetalhost" | "bmceventsubscription" => Topic::Reconciler,
            "hostfirmwaresettings" | "hostfirmwarecomponents" => Topic::Firmware,
            // Other kinds share their host's name, and their errors do not hold it up.
            _ => return None,
        },
        "provisioner returns error" => Topic::Firmware,
        "node has a fault, will retry" => {
            return Some((
                Topic::NodeFault,
                format!("{}: {}", line.text("fault"), line.text("reason")),
            ));
        }
        "current provision state" if !line.text("lastError").is_empty() => {
            return Some((Topic::NodeError, line.text("lastError").into()));
        }
        _ if message.starts_with("host is locked") || message.ends_with(", busy") => {
            Topic::NodeLocked
        }
        "power state change needed" => Topic::Power,
        _ => return None,
    };
    Some((topic, if error.is_empty() { message } else { error }.to_owned()))
}

/// Only a host that is past the readiness check gets as far as talking to Ironic about itself.
pub(super) fn shows_progress(line: &Line, topic: Option<Topic>) -> bool {
    let is_readiness = topic.is_some_and(Topic::is_readiness)
        || mentions(
            &line.message,
            &["supported ironic api", "ironic settings", "drivers", "endpoint"],
        );
    let is_action =
        line.field("provisioningState").is_some() || line.text("error").starts_with("action \"");
    // Releases name their loggers differently, but only the provisioner spells a host as Ironic does.
    !is_readiness && (is_action || line.text("host").contains('~'))
}

/// The state of a host's node in Ironic, if the line gives it.
pub(super) fn node_state(line: &Line) -> Option<&str> {
    let state = match line.message.as_str() {
        "current provision state" | "changing provisioning state" => line.text("current"),
        "provisioning image to host" => line.text("state"),
        "failed but error message not available" => "deploy failed",
        _ => "",
    };
    (!state.is_empty()).then_some(state)
}

pub(super) fn subject(line: &Line) -> Option<Subject> {
    const KEYS: [&str; 6] = [
        "baremetalhost",
        "host",
        "hostfirmwaresettings",
        "hostfirmwarecomponents",
        "dataimage",
        "preprovisioningimage",
    ];
    let subscription = line.object("bmceventsubscription");
    let controller = format!("{}{}", line.text("controller"), line.logger);
    let is_subscription =
        subscription.is_some() || mentions(&controller, &["bmceventsubscription"]);
    let (namespace, name) = subscription
        .or_else(|| KEYS.iter().find_map(|key| line.object(key)))
        .or_else(|| line.object("request"))
        .unwrap_or_else(|| (line.text("namespace").into(), line.text("name").into()));
    (!name.is_empty()).then_some(Subject { is_subscription, namespace, name })
}
