//! A Machine in the report.

use schemars::JsonSchema;
use serde::Serialize;
use unstuck_core::Name;

use super::codes::Code;

#[derive(Serialize, JsonSchema)]
pub struct MachineRow {
    pub namespace: Name,
    pub name: Name,
    /// `machines.cluster.x-k8s.io` or `machines.machine.openshift.io`.
    pub resource: Name,
    pub phase: Name,
    pub host: Option<Name>,
    pub node: Option<Name>,
    pub blocked: bool,
    /// Its own, and those of its host.
    pub causes: Vec<Code>,
    /// For one that has no host yet: each of the provider's tests that removes a host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub funnel: Option<Vec<FunnelStep>>,
    #[serde(skip)]
    pub is_named: bool,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct FunnelStep {
    pub test: HostTest,
    pub removed: usize,
    pub left: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum HostTest {
    Namespace,
    HostSelector,
    ConsumerRef,
    NodeReuse,
    Deletion,
    Errors,
    Paused,
    Unhealthy,
    ExternallyProvisioned,
    State,
}

impl HostTest {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Namespace => "namespace",
            Self::HostSelector => "hostSelector",
            Self::ConsumerRef => "consumerRef",
            Self::NodeReuse => "node reuse",
            Self::Deletion => "deletion",
            Self::Errors => "errors",
            Self::Paused => "the paused annotation",
            Self::Unhealthy => "the unhealthy annotation",
            Self::ExternallyProvisioned => "externallyProvisioned",
            Self::State => "state",
        }
    }
}
