//! What OpenShift installs Metal3 from, its Machines, and the certificates that their kubelets ask for.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use k8s_openapi::api::certificates::v1 as certificates;
use serde::Deserialize;
use unstuck_core::objects::{Condition, Kind, Meta};
use unstuck_core::{Name, object};
use x509_parser::prelude::{FromDer, X509CertificationRequest, parse_x509_pem};

use super::host::Reference;
use super::machine::{Address, Annotations, HostSelector};
use super::metal3;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Provisioning {
    pub metadata: Meta,
    pub spec: ProvisioningSpec,
}

object!(Provisioning => metal3::<Self>("Provisioning", "provisionings").cluster_scoped());

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProvisioningSpec {
    pub provisioning_network: Name,
    pub watch_all_namespaces: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ClusterOperator {
    pub metadata: Meta,
    pub status: ClusterOperatorStatus,
}

object!(ClusterOperator => Kind::custom::<Self>("config.openshift.io", "v1", "ClusterOperator", "clusteroperators").cluster_scoped());

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ClusterOperatorStatus {
    pub conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Machine {
    pub metadata: Meta<Annotations>,
    pub spec: MachineSpec,
    pub status: MachineStatus,
}

object!(Machine => Kind::custom::<Self>("machine.openshift.io", "v1beta1", "Machine", "machines"), |it| {
    Condition::newest(&it.status.conditions).max(it.metadata.deletion)
});

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineSpec {
    pub provider_spec: ProviderSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ProviderSpec {
    pub value: ProviderSettings,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProviderSettings {
    /// Bare metal's may be left out.
    pub kind: Name,
    pub host_selector: HostSelector,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineStatus {
    pub phase: Name,
    pub node_ref: Reference,
    pub addresses: Vec<Address>,
    pub conditions: Vec<Condition>,
    pub error_reason: Name,
    pub error_message: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CertificateSigningRequest {
    pub metadata: Meta,
    spec: RequestSpec,
    status: RequestStatus,
}

object!(CertificateSigningRequest, certificates::CertificateSigningRequest);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RequestSpec {
    request: String,
    signer_name: Name,
    username: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RequestStatus {
    conditions: Vec<Condition>,
}

/// What a kubelet asks a certificate for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To join, or to come back once its certificate has expired.
    Bootstrap,
    Serving,
}

impl CertificateSigningRequest {
    /// Whether it is neither approved nor denied.
    pub fn is_pending(&self) -> bool {
        self.status.conditions.is_empty()
    }

    /// `None` for a renewal, which is approved without OpenShift, and for others than kubelets.
    pub fn purpose(&self) -> Option<Purpose> {
        match (&*self.spec.signer_name, self.spec.username.starts_with("system:node:")) {
            ("kubernetes.io/kube-apiserver-client-kubelet", false) => Some(Purpose::Bootstrap),
            ("kubernetes.io/kubelet-serving", true) => Some(Purpose::Serving),
            _ => None,
        }
    }

    /// The node that the kubelet asks to be.
    pub fn node(&self) -> Option<Name> {
        let request = &self.spec.request;
        let (_, pem) = parse_x509_pem(&STANDARD.decode(request).ok()?).ok()?;
        let (_, request) = X509CertificationRequest::from_der(&pem.contents).ok()?;
        let name =
            request.certification_request_info.subject.iter_common_name().next()?.as_str().ok()?;
        name.strip_prefix("system:node:")
            .filter(|name| unstuck_core::name::is_valid(name))
            .map(Name::from)
    }
}
