//! Services, for the pods and ports behind them.

use k8s_openapi::api::core::v1 as core;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::Deserialize;

use super::Meta;
use crate::selector::Labels;
use crate::{Name, object};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Service {
    pub metadata: Meta,
    pub spec: ServiceSpec,
}
object!(Service, core::Service);

impl Service {
    pub fn selects<A: Default>(&self, pod: &Meta<A>) -> bool {
        let selector = &self.spec.selector;
        self.metadata.namespace == pod.namespace
            && !selector.is_empty()
            && selector.iter().all(|(key, value)| pod.labels.get(key) == Some(value))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ServiceSpec {
    pub selector: Labels,
    pub ports: Vec<ServicePort>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServicePort {
    pub name: Name,
    pub port: u16,
    pub target_port: Option<IntOrString>,
}
