//! Starting a control plane, and reaching it.

use std::env;
use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::objects::Edit;
use crate::pki::{self, Authority, ClientCertificate};
use crate::process::{Process, Sandbox};
use crate::slots::Slot;
use crate::{Api, assets, audit, wait_until};

/// Without their controllers, these admission plugins would block pods or pin volumes forever.
const ADMISSION_OFF: &str = "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection";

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

    fn launch(&self, assets: &Path, [etcd, peer, secure]: [u16; 3]) -> Result<ControlPlane> {
        let sandbox = Sandbox::new()?;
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
            plane.processes.push(plane.spawn_scheduler(self.scheduler_config.clone())?);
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

/// A running control plane. It dereferences to the administrator's [`Api`].
///
/// Its processes and files go when it is dropped, or when this process ends in any way.
pub struct ControlPlane {
    // Fields drop in order, and the sandbox waits for the processes.
    processes: Vec<Process>,
    apiserver: Mutex<Option<Process>>,
    apiserver_flags: Vec<String>,
    sandbox: Sandbox,
    api: Api,
    assets: PathBuf,
    authority: Authority,
    server: String,
    ca_file: PathBuf,
    kubeconfig: PathBuf,
    admin_token: String,
    limited_token: String,
    _slot: Option<Slot>,
}

impl Deref for ControlPlane {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl ControlPlane {
    /// The user behind [`limited_token`](Self::limited_token).
    pub const LIMITED_USER: &str = "limited";

    pub fn builder() -> Builder {
        Builder {
            scheduler: true,
            scheduler_config: json!({}),
            controllers: Vec::new(),
            apiserver_flags: Vec::new(),
            audit: false,
        }
    }

    /// Starts a control plane with a scheduler and no controllers.
    pub fn start() -> Result<Self> {
        Self::builder().start()
    }

    /// The API server's URL, as `https://127.0.0.1:<port>`.
    pub fn server(&self) -> &str {
        &self.server
    }

    /// The authority that signed the API server's certificate, in PEM.
    pub fn ca_file(&self) -> &Path {
        &self.ca_file
    }

    /// The administrator's kubeconfig. Its cluster and its context are both named `local`.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    pub fn admin_token(&self) -> &str {
        &self.admin_token
    }

    /// The token of a user who has no rights until a test binds a role to it.
    pub fn limited_token(&self) -> &str {
        &self.limited_token
    }

    /// The folder that holds the logs, as `<binary>.log`. Tests may add files to it.
    pub fn folder(&self) -> &Path {
        self.sandbox.path()
    }

    /// Mints a certificate that the API server accepts. The group `system:masters` has all rights.
    pub fn client_certificate(&self, user: &str, group: Option<&str>) -> Result<ClientCertificate> {
        self.authority.client(user, group)
    }

    /// Writes a kubeconfig for a user with other credentials, such as `{"token": "..."}`.
    pub fn write_kubeconfig(&self, user: &str, credentials: Value) -> Result<PathBuf> {
        let cluster = json!({"server": self.server, "certificate-authority": self.ca_file});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": user, "user": credentials}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": user}}],
        });
        self.sandbox.write(&format!("{user}.kubeconfig"), config.to_string())
    }

    /// A command whose whole environment is its own `HOME`, this plane's `KUBECONFIG`, and a
    /// `PATH` of `plugins`, the control plane's binaries and the system's.
    pub fn command(&self, program: impl AsRef<Path>, plugins: &[&Path]) -> Command {
        let system = [&self.assets, Path::new("/usr/bin"), Path::new("/bin")];
        let path = env::join_paths(plugins.iter().chain(&system));
        let mut command = Command::new(program.as_ref());
        command
            .env_clear()
            .env("HOME", self.home())
            .env("KUBECONFIG", &self.kubeconfig)
            .env("PATH", path.expect("a folder on PATH cannot contain a colon"))
            .stdin(Stdio::null());
        command
    }

    /// kubectl, isolated as by [`command`](Self::command).
    pub fn kubectl(&self) -> Command {
        self.command(self.assets.join("kubectl"), &[])
    }

    /// kubectl that dispatches to the plugins in a folder.
    pub fn kubectl_with_plugins(&self, folder: impl AsRef<Path>) -> Command {
        self.command(self.assets.join("kubectl"), &[folder.as_ref()])
    }

    /// Runs kubectl and returns what it printed. A failure carries its error output.
    pub fn run_kubectl(&self, args: &[&str]) -> Result<String> {
        let output = self.kubectl().args(args).output().context("cannot run kubectl")?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "kubectl {} failed: {}", args.join(" "), errors.trim());
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Starts a scheduler that the caller must drop before the plane.
    pub(crate) fn spawn_scheduler(&self, extra: Value) -> Result<Process> {
        let config = json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": self.kubeconfig, "qps": 1000, "burst": 1000},
            "leaderElection": {"leaderElect": false},
        });
        let file = self.sandbox.write("scheduler.json", config.with(extra).to_string())?;
        let flags = [format!("--config={}", file.display()), "--secure-port=0".to_owned()];
        self.sandbox.spawn(&self.assets, "kube-scheduler", &flags)
    }

    /// Whether this is Kubernetes 1.`minor` or later. If not, it says that `what` is skipped.
    pub fn has(&self, what: &str, minor: u32) -> Result<bool> {
        let own = self.get("/version")?["minor"].as_str().context("no version")?.parse::<u32>()?;
        if own < minor {
            crate::skip(&format!("{what} needs Kubernetes 1.{minor}, and this is 1.{own}"));
        }
        Ok(own >= minor)
    }

    /// The URL of the API server's etcd.
    pub fn etcd(&self) -> &str {
        let mut flags = self.apiserver_flags.iter();
        flags.find_map(|flag| flag.strip_prefix("--etcd-servers=")).unwrap_or_default()
    }

    pub(crate) fn authority(&self) -> &Authority {
        &self.authority
    }

    fn home(&self) -> PathBuf {
        self.folder().join("home")
    }

    fn start_etcd(&mut self, client: u16, peer: u16) -> Result<()> {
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

    fn start_apiserver(&mut self, etcd: u16, port: u16, extra: &[String]) -> Result<()> {
        let file = |flag: &str, contents: &str| -> Result<String> {
            Ok(format!("--{flag}={}", self.sandbox.write(flag, contents)?.display()))
        };
        let (certificate, key) = self.authority.server()?;
        let (public, private) = pki::signing_keys()?;
        let (admin, limited, user) = (&self.admin_token, &self.limited_token, Self::LIMITED_USER);
        let tokens = format!("{admin},admin,admin,system:masters\n{limited},{user},{user}\n");
        let mut flags = vec![
            format!("--etcd-servers=http://127.0.0.1:{etcd}"),
            format!("--secure-port={port}"),
            format!("--client-ca-file={}", self.ca_file.display()),
            format!("--disable-admission-plugins={ADMISSION_OFF}"),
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
