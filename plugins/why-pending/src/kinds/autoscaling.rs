//! HorizontalPodAutoscalers, for the fewest and the most replicas that they allow.

use k8s_openapi::api::autoscaling::v2 as api;
use serde::Deserialize;
use unstuck_core::object;
use unstuck_core::objects::{Kind, Meta, Owner};

use super::{Controller, Workload};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct HorizontalPodAutoscaler {
    pub metadata: Meta,
    spec: AutoscalerSpec,
}
object!(HorizontalPodAutoscaler, api::HorizontalPodAutoscaler);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AutoscalerSpec {
    scale_target_ref: Owner,
    min_replicas: Option<usize>,
    max_replicas: Option<usize>,
}

impl HorizontalPodAutoscaler {
    pub fn min_replicas(&self) -> usize {
        self.spec.min_replicas.unwrap_or(1)
    }

    pub fn max_replicas(&self) -> Option<usize> {
        self.spec.max_replicas
    }

    pub fn target(&self) -> &Owner {
        &self.spec.scale_target_ref
    }

    /// The kind of its target, if that is one of Kubernetes' own workloads.
    pub fn target_kind(&self) -> Option<Kind> {
        let Owner { api_version, kind: name, .. } = self.target();
        Controller::declared(api_version, name).filter(|it| it.is_scalable()).map(|it| it.kind)
    }

    pub fn scales(&self, workload: &Workload) -> bool {
        self.target_kind() == Some(workload.kind)
            && self.target().name == workload.metadata.name
            && self.metadata.namespace == workload.metadata.namespace
    }
}
