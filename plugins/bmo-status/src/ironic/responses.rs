//! What Ironic said, in the form that an analysis reads and `--save` stores.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

use crate::sanitize::sanitize;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Probe {
    pub route: Option<Route>,
    pub readiness: Readiness,
    /// The highest version of its API, as the `N` of `1.N`.
    pub version: Option<u32>,
    pub drivers: Vec<String>,
    /// `None` unless the whole list was read.
    pub nodes: Option<Vec<Node>>,
    /// The node that has each MAC address, where that was asked.
    pub ports: BTreeMap<String, String>,
    /// Why its nodes are unknown although it is ready.
    pub nodes_gap: String,
}

impl Probe {
    pub fn not_tried(why: impl Into<String>) -> Self {
        Self { readiness: Readiness::Unknown(why.into()), ..Self::default() }
    }

    pub fn is_ready(&self) -> bool {
        self.readiness == Readiness::Ready
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    PortForward { pod: String, port: u16 },
    Direct { url: String },
}

impl std::fmt::Display for Route {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::PortForward { pod, port } => write!(f, "through a port-forward to {pod}:{port}"),
            Self::Direct { url } => write!(f, "at {url}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Readiness {
    Ready,
    /// Why the check could not be made. That says nothing about Ironic.
    Unknown(String),
    NoSuchHost(String),
    NoConnection(String),
    /// Something answers there, but not as Ironic's API does.
    NotIronic(String),
    Tls(String),
    TooOld,
    Unauthorized(String),
    ServerError(String),
    NoDrivers,
}

impl Default for Readiness {
    fn default() -> Self {
        Self::Unknown(String::new())
    }
}

impl std::fmt::Display for Readiness {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Ready => "it is ready",
            Self::TooOld => "its API is too old",
            Self::NoDrivers => "GET /v1/drivers lists none",
            Self::Unknown(text)
            | Self::NoSuchHost(text)
            | Self::NoConnection(text)
            | Self::NotIronic(text)
            | Self::Tls(text)
            | Self::Unauthorized(text)
            | Self::ServerError(text) => text,
        })
    }
}

/// The names are those of Ironic's API.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Node {
    pub uuid: String,
    #[serde(deserialize_with = "text")]
    pub name: String,
    #[serde(deserialize_with = "text")]
    pub provision_state: String,
    #[serde(deserialize_with = "time")]
    pub provision_updated_at: Option<Timestamp>,
    /// Taking or releasing the lock moves it too. Ironic refuses it among the fields of a list.
    #[serde(deserialize_with = "time")]
    pub updated_at: Option<Timestamp>,
    #[serde(deserialize_with = "text")]
    pub power_state: String,
    #[serde(deserialize_with = "quoted")]
    pub last_error: String,
    pub maintenance: bool,
    #[serde(deserialize_with = "quoted")]
    pub maintenance_reason: String,
    #[serde(deserialize_with = "text")]
    pub fault: String,
    #[serde(deserialize_with = "text")]
    pub reservation: String,
    #[serde(deserialize_with = "step")]
    pub clean_step: String,
    #[serde(deserialize_with = "step")]
    pub deploy_step: String,
    /// Oldest first, for the few nodes of which it was asked.
    pub history: Vec<HistoryEvent>,
}

impl Node {
    pub(super) const FIELDS: &str = "uuid,name,provision_state,provision_updated_at,power_state,\
        last_error,maintenance,maintenance_reason,fault,reservation,clean_step,deploy_step";

    /// A conductor holds the lock for as long as it works, as in `deploying`.
    pub fn is_locked_at_rest(&self) -> bool {
        !self.reservation.is_empty() && !self.provision_state.ends_with("ing")
    }

    pub fn is_powered_on(&self) -> Option<bool> {
        self.power_state.strip_prefix("power ").map(|state| state == "on")
    }

    /// The step in progress, such as `raid.apply_configuration`.
    pub fn step(&self) -> Option<&String> {
        [&self.clean_step, &self.deploy_step].into_iter().find(|step| !step.is_empty())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HistoryEvent {
    #[serde(deserialize_with = "time")]
    pub created_at: Option<Timestamp>,
    #[serde(deserialize_with = "text")]
    pub severity: String,
    #[serde(deserialize_with = "quoted")]
    pub event: String,
}

fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// Only its name, since a step's arguments can hold a password.
fn step<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let step = serde_json::Value::deserialize(deserializer)?;
    let named = step["interface"]
        .as_str()
        .zip(step["step"].as_str())
        .map(|(interface, name)| format!("{interface}.{name}"));
    Ok(named.or(step.as_str().map(String::from)).unwrap_or_default())
}

fn quoted<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    text(deserializer).map(|text| sanitize(&text))
}

/// Ironic's times are in UTC, and some leave that unsaid.
fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    text(deserializer).map(|text| text.parse().or_else(|_| format!("{text}Z").parse()).ok())
}
