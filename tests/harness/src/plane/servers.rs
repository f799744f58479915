//! The processes of a control plane, and their flags.

use std::sync::PoisonError;

use anyhow::Result;
use serde_json::{Value, json};

use super::ControlPlane;
use crate::objects::Edit;
use crate::process::Process;
use crate::{pki, wait_until};

/// Without their controllers, these admission plugins would block pods or pin volumes forever.
/// A test turns one on with `--enable-admission-plugins=NAME`.
const ADMISSION_OFF: &str = "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection";

impl ControlPlane {
    /// Starts a scheduler that the caller must drop before the plane.
    pub(crate) fn spawn_scheduler(&self, extra: Value, flags: &[String]) -> Result<Process> {
        let config = json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": self.kubeconfig, "qps": 1000, "burst": 1000},
            "leaderElection": {"leaderElect": false},
        });
        let file = self.sandbox.write("scheduler.json", config.with(extra).to_string())?;
        let fixed = [format!("--config={}", file.display()), "--secure-port=0".to_owned()];
        self.sandbox.spawn(&self.assets, "kube-scheduler", &[&fixed, flags].concat())
    }

    pub(super) fn start_etcd(&mut self, client: u16, peer: u16) -> Result<()> {
        let flags = [
            format!("--data-dir={}", self.folder().join("etcd").display()),
            format!("--listen-client-urls=http://127.0.0.1:{client}"),
            format!("--advertise-client-urls=http://127.0.0.1:{client}"),
            format!("--listen-peer-urls=http://127.0.0.1:{peer}"),
            format!("--initial-advertise-peer-urls=http://127.0.0.1:{peer}"),
            format!("--initial-cluster=default=http://127.0.0.1:{peer}"),
            "--unsafe-no-fsync".to_owned(),
            "--quota-backend-bytes=8000000000".to_owned(),
        ];
        let mut etcd = self.sandbox.spawn(&self.assets, "etcd", &flags)?;
        // An answer on the port could come from another plane's etcd. The log cannot.
        wait_until("etcd to start", || {
            etcd.check()?;
            Ok(etcd.log().contains("ready to serve client requests"))
        })?;
        self.processes.push(etcd);
        Ok(())
    }

    pub(super) fn start_apiserver(&mut self, etcd: u16, port: u16, extra: &[String]) -> Result<()> {
        let file = |flag: &str, contents: &str| -> Result<String> {
            Ok(format!("--{flag}={}", self.sandbox.write(flag, contents)?.display()))
        };
        let (certificate, key) = self.authority.server()?;
        let (public, private) = pki::signing_keys()?;
        let (admin, limited, user) = (&self.admin_token, &self.limited_token, Self::LIMITED_USER);
        let tokens = format!("{admin},admin,admin,system:masters\n{limited},{user},{user}\n");
        let is_off = |name: &&str| !extra.contains(&format!("--enable-admission-plugins={name}"));
        let admission_off = ADMISSION_OFF.split(',').filter(is_off).collect::<Vec<_>>().join(",");
        let mut flags = vec![
            format!("--etcd-servers=http://127.0.0.1:{etcd}"),
            format!("--secure-port={port}"),
            format!("--client-ca-file={}", self.ca_file.display()),
            format!("--disable-admission-plugins={admission_off}"),
            file("tls-cert-file", &certificate)?,
            file("tls-private-key-file", &key)?,
            file("token-auth-file", &tokens)?,
            file("service-account-key-file", &public)?,
            file("service-account-signing-key-file", &private)?,
        ];
        let fixed = [
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--service-account-issuer=https://127.0.0.1",
            "--allow-privileged",
        ];
        flags.extend(fixed.map(String::from));
        flags.extend_from_slice(extra);
        self.apiserver_flags = flags;
        self.resume_apiserver()
    }

    /// Kills the API server. etcd and its objects stay.
    pub fn stop_apiserver(&self) {
        self.apiserver.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    /// Starts the API server on its port, and returns once it is ready.
    pub fn resume_apiserver(&self) -> Result<()> {
        let mut apiserver =
            self.sandbox.spawn(&self.assets, "kube-apiserver", &self.apiserver_flags)?;
        wait_until("the API server to be ready", || {
            apiserver.check()?;
            // It logs this once it holds its port, and until then the port may be another's.
            Ok(apiserver.log().contains("Serving securely")
                && self.text("GET", "/readyz", None).is_ok()
                && self.get("/api/v1/namespaces/default").is_ok())
        })?;
        *self.apiserver.lock().unwrap_or_else(PoisonError::into_inner) = Some(apiserver);
        Ok(())
    }

    /// For a plane that was built with none. The garbage collector looks for new kinds only every
    /// 30 seconds, so it is best started after they are installed.
    pub fn start_controllers(&mut self, names: &[String]) -> Result<()> {
        let flags = [
            format!("--kubeconfig={}", self.kubeconfig.display()),
            format!("--controllers={}", names.join(",")),
            "--leader-elect=false".to_owned(),
            "--kube-api-qps=200".to_owned(),
            "--kube-api-burst=200".to_owned(),
            "--secure-port=0".to_owned(),
        ];
        self.processes.push(self.sandbox.spawn(&self.assets, "kube-controller-manager", &flags)?);
        Ok(())
    }
}
