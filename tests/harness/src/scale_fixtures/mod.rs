//! Large, full clusters on a real API server.
//!
//! Creating 150,000 pods through the API would take a quarter of an hour. So the server admits one
//! model of each sort of object, and copies of what it stored are written straight to its etcd.

mod devices;
mod heavy;
mod model;
mod plain;
mod store;

use std::fs;
use std::io::Read;
use std::sync::Arc;

use anyhow::Result;
use serde_json::json;
use ureq::Agent;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::objects::location;
use crate::periodic::Periodic;
use crate::{Api, ControlPlane, pki};

pub use self::store::Store;

pub const PODS_PER_NODE: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Light pods of 400 apps in one namespace, and Pending pods from 20 templates.
    Plain,
    /// Pods as heavy as real ones, under workloads in many namespaces, with anti-affinity, spread,
    /// volumes, priorities and budgets. No two Pending pods are alike.
    Heavy,
    /// The plain shape's running pods, and 8 devices on each node, of which claims hold 7. Pending
    /// pods from 20 templates want 2, by a selector.
    Devices,
}

#[derive(Clone, Copy, Debug)]
pub struct LargeCluster {
    pub shape: Shape,
    pub nodes: usize,
    pub pending: usize,
}

impl LargeCluster {
    /// Returns once the server's caches hold it all. No scheduler should be running.
    pub fn load(&self, plane: &ControlPlane) -> Result<()> {
        let mut store = Store::new(plane);
        match self.shape {
            Shape::Plain => plain::load(self, plane, &mut store)?,
            Shape::Heavy => heavy::load(self, plane, &mut store)?,
            Shape::Devices => devices::load(self, plane, &mut store)?,
        }
        store.finish()
    }

    /// The namespace and name of the first Pending pod.
    pub fn first_pending(&self) -> (&'static str, &'static str) {
        match self.shape {
            Shape::Plain | Shape::Devices => ("shop", "waiting-00000"),
            Shape::Heavy => ("team-00000", "new-00000-5d8f7c9b64-00000"),
        }
    }
}

/// Changes a pod and a node again and again until it is dropped, as kubelets would. Without that,
/// and with an etcd that reports no progress, a watch cache can never show that it is current.
pub fn pulse(plane: &ControlPlane) -> Result<impl Sized + use<>> {
    let mut paths = Vec::new();
    for list in ["pods", "nodes"] {
        paths.extend(plane.list(&format!("/api/v1/{list}?limit=1"))?.first().map(location));
    }
    let (api, mut beat) = (Api::clone(plane), 0_u64);
    Ok(Periodic::start(move || {
        beat += 1;
        let patch = json!({"metadata": {"annotations": {"example.com/beat": beat.to_string()}}});
        paths.iter().try_for_each(|path| api.text("PATCH", path, Some(&patch)).map(drop))
    }))
}

/// The body of an answer in protobuf, uncompressed.
pub fn protobuf(plane: &ControlPlane, path: &str) -> Result<impl Read + use<>> {
    let authority = Certificate::from_pem(&fs::read(plane.ca_file())?)?;
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::new_with_certs(&[authority]))
        .unversioned_rustls_crypto_provider(Arc::new(pki::crypto()))
        .build();
    let agent = Agent::from(Agent::config_builder().tls_config(tls).proxy(None).build());
    let request = agent
        .get(format!("{}{path}", plane.server()))
        .header("Authorization", format!("Bearer {}", plane.admin_token()))
        .header("Accept", "application/vnd.kubernetes.protobuf");
    Ok(request.call()?.into_body().into_reader())
}
