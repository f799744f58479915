//! The names by which one pod reaches another.

use k8s_openapi::api::discovery::v1 as discovery;
use k8s_openapi::api::networking::v1 as networking;
use serde::Deserialize;
use serde_json::Value;
use unstuck_core::objects::{Meta, Service};
use unstuck_core::{Name, object};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct EndpointSlice {
    metadata: Meta,
    endpoints: Vec<Endpoint>,
}
object!(EndpointSlice, discovery::EndpointSlice);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Endpoint {
    conditions: Value,
}

impl EndpointSlice {
    /// Whether it gives the Service an endpoint that is ready, as one that does not say is.
    pub fn serves(&self, service: &Service) -> bool {
        self.metadata.labels.get("kubernetes.io/service-name") == Some(&service.metadata.name)
            && self.endpoints.iter().any(|endpoint| endpoint.conditions["ready"] != false)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Ingress {
    pub metadata: Meta,
    spec: IngressSpec,
}
object!(Ingress, networking::Ingress);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct IngressSpec {
    default_backend: Backend,
    rules: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rule {
    host: Name,
    http: Option<Paths>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Paths {
    paths: Vec<Path>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Path {
    backend: Backend,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Backend {
    service: Option<ServiceBackend>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServiceBackend {
    name: Name,
}

impl Ingress {
    /// Each host that it serves, with each Service behind that host.
    pub fn routes(&self) -> impl Iterator<Item = (&Name, &str)> {
        self.spec.rules.iter().flat_map(|rule| {
            let paths = rule.http.iter().flat_map(|http| &http.paths).map(|path| &path.backend);
            let backends = paths.chain(rule.http.is_none().then_some(&self.spec.default_backend));
            backends
                .filter_map(|backend| Some((&rule.host, backend.service.as_ref()?.name.as_str())))
        })
    }
}
