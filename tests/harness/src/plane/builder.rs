//! Chooses what a control plane runs, and starts it.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use serde_json::{Value, json};

use super::ControlPlane;
use crate::objects::Edit;
use crate::pki::{self, Authority};
use crate::process::Sandbox;
use crate::slots::Slot;
use crate::{Api, assets, audit};

/// A port is free when it is chosen, but another process can take it before a server binds it.
const PORT_ATTEMPTS: usize = 5;

/// Chooses what a [`ControlPlane`] runs. By default that is a scheduler and no controllers.
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    scheduler: bool,
    scheduler_config: Value,
    controllers: Vec<String>,
    apiserver_flags: Vec<String>,
    audit: bool,
}

impl ControlPlane {
    pub fn builder() -> Builder {
        Builder {
            scheduler: true,
            scheduler_config: json!({}),
            controllers: Vec::new(),
            apiserver_flags: Vec::new(),
            audit: false,
        }
    }
}

impl Builder {
    pub fn scheduler(mut self, run: bool) -> Self {
        self.scheduler = run;
        self
    }

    /// Fields to merge into the KubeSchedulerConfiguration, such as `profiles`.
    pub fn scheduler_config(mut self, config: Value) -> Self {
        self.scheduler_config.merge(config);
        self
    }

    /// Runs kube-controller-manager with these controllers, such as `deployment`.
    pub fn controllers(mut self, names: &[&str]) -> Self {
        self.controllers.extend(names.iter().map(|name| name.to_string()));
        self
    }

    /// Adds a flag for kube-apiserver, such as `--watch-cache=false`.
    pub fn apiserver_flag(mut self, flag: &str) -> Self {
        self.apiserver_flags.push(flag.to_owned());
        self
    }

    /// Logs every write, for [`audit::writes`].
    pub fn audit(mut self) -> Self {
        self.audit = true;
        self
    }

    /// Starts a plane that tests share until the process ends. It does not count towards the limit
    /// of [`start`](Self::start), which would otherwise block for good.
    pub fn start_shared(self) -> Result<ControlPlane> {
        let assets = assets::folder()?;
        retry_on_collision(|| self.launch(&assets, free_ports()?))
    }

    /// Returns once the API server is ready.
    ///
    /// A process runs two control planes at a time and further starts block, so a test should
    /// drop one plane before it starts the next.
    pub fn start(self) -> Result<ControlPlane> {
        let assets = assets::folder()?;
        let slot = Slot::take();
        retry_on_collision(|| self.launch(&assets, free_ports()?))
            .map(|plane| ControlPlane { _slot: Some(slot), ..plane })
    }

    /// Starts it in the namespaces of a sandbox that has the programs in its folder `bin`.
    pub(crate) fn start_isolated(self, mut sandbox: Sandbox) -> Result<ControlPlane> {
        let slot = Slot::take();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        // Nothing else listens inside, so etcd can have its usual ports.
        let ports = [2379, 2380, listener.local_addr()?.port()];
        sandbox.relay(listener)?;
        let assets = sandbox.path().join("bin");
        self.launch_in(sandbox, &assets, ports)
            .map(|plane| ControlPlane { _slot: Some(slot), ..plane })
    }

    fn launch(&self, assets: &Path, ports: [u16; 3]) -> Result<ControlPlane> {
        self.launch_in(Sandbox::new()?, assets, ports)
    }

    fn launch_in(
        &self,
        sandbox: Sandbox,
        assets: &Path,
        [etcd, peer, secure]: [u16; 3],
    ) -> Result<ControlPlane> {
        let authority = Authority::new()?;
        let (admin_token, limited_token) = (pki::token()?, pki::token()?);
        let server = format!("https://127.0.0.1:{secure}");
        let mut plane = ControlPlane {
            processes: Vec::new(),
            apiserver: Mutex::default(),
            apiserver_flags: Vec::new(),
            api: Api::new(&server, &authority.pem(), &admin_token)?,
            ca_file: sandbox.write("ca.crt", authority.pem())?,
            kubeconfig: PathBuf::new(),
            assets: assets.to_owned(),
            sandbox,
            authority,
            server,
            admin_token,
            limited_token,
            _slot: None,
        };
        fs::create_dir(plane.home())?;
        plane.kubeconfig = plane.write_kubeconfig("admin", json!({"token": plane.admin_token}))?;
        plane.start_etcd(etcd, peer)?;
        let mut flags = self.apiserver_flags.clone();
        if self.audit {
            flags.extend(audit::flags(&plane.sandbox)?);
        }
        plane.start_apiserver(etcd, secure, &flags)?;
        if self.scheduler {
            plane.processes.push(plane.spawn_scheduler(self.scheduler_config.clone(), &[])?);
        }
        if !self.controllers.is_empty() {
            plane.start_controllers(&self.controllers)?;
        }
        Ok(plane)
    }
}

fn free_ports() -> Result<[u16; 3]> {
    let bind = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    let [a, b, c] = [bind()?, bind()?, bind()?];
    Ok([a.local_addr()?.port(), b.local_addr()?.port(), c.local_addr()?.port()])
}

fn retry_on_collision<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    for _ in 1..PORT_ATTEMPTS {
        match attempt() {
            Err(error) if format!("{error:#}").contains("address already in use") => {}
            outcome => return outcome,
        }
    }
    attempt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_taken_port_leads_to_another_attempt() {
        let assets = assets::folder().unwrap();
        let _slot = Slot::take();
        let squatter = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let taken = squatter.local_addr().unwrap().port();
        let mut collisions = vec![2, 0];
        let plane = retry_on_collision(|| {
            let mut ports = free_ports()?;
            if let Some(index) = collisions.pop() {
                ports[index] = taken;
            }
            ControlPlane::builder().scheduler(false).launch(&assets, ports)
        })
        .unwrap();
        assert!(collisions.is_empty());
        assert_ne!(plane.server(), format!("https://127.0.0.1:{taken}"));
    }
}
