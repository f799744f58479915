//! A real Ironic on loopback, installed from PyPI on first use.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::layouts::{PASSWORD, USER, htpasswd};
use crate::process::{Process, Sandbox};
use crate::wait_until;

const VERSION: &str = "39.0.0";

const SETTINGS: &str = "\
[DEFAULT]
auth_strategy = http_basic
http_basic_auth_user_file = htpasswd
rpc_transport = none
host = ironic-test
my_ip = 127.0.0.1
enabled_hardware_types = fake-hardware,redfish
enabled_boot_interfaces = fake,redfish-virtual-media
enabled_deploy_interfaces = fake,direct
enabled_network_interfaces = noop
enabled_storage_interfaces = noop
enabled_vendor_interfaces = no-vendor
[database]
connection = sqlite:///ironic.db
[dhcp]
dhcp_provider = none
[conductor]
automated_clean = false
sync_power_state_interval = 0
power_failure_recovery_interval = 0
check_provision_state_interval = 0
[api]
host_ip = 127.0.0.1
";

/// It accepts the login of the layouts. Its processes and files go when it is dropped.
pub struct Ironic {
    process: Option<Process>,
    sandbox: Sandbox,
    bin: PathBuf,
    pub port: u16,
}

impl Ironic {
    pub fn start() -> Result<Self> {
        let (bin, sandbox) = (install()?, Sandbox::new()?);
        sandbox.write("htpasswd", htpasswd())?;
        sandbox.write("ironic.conf", SETTINGS)?;
        run(Command::new(bin.join("ironic-dbsync"))
            .args(["--config-file", "ironic.conf", "create_schema"])
            .current_dir(sandbox.path()))?;
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        sandbox.write("ironic.conf", format!("{SETTINGS}port = {port}\n"))?;
        let mut ironic = Self { process: None, sandbox, bin, port };
        ironic.resume()?;
        Ok(ironic)
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/v1/", self.port)
    }

    /// Returns once its port is closed.
    pub fn stop(&mut self) -> Result<()> {
        self.process = None;
        wait_until("Ironic to stop", || {
            Ok(std::net::TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_err())
        })
    }

    /// Returns once it lists its drivers.
    pub fn resume(&mut self) -> Result<()> {
        self.set_htpasswd(&htpasswd())?;
        let mut process =
            self.sandbox.spawn(&self.bin, "ironic", &["--config-file=ironic.conf".into()])?;
        wait_until("Ironic to have drivers", || {
            process.check()?;
            Ok(self
                .call("GET", "drivers", &Value::Null)
                .is_ok_and(|said| said["drivers"][0].is_object()))
        })?;
        self.process = Some(process);
        Ok(())
    }

    /// It reads the file for each request.
    pub fn set_htpasswd(&self, text: &str) -> Result<()> {
        Ok(fs::rename(
            self.sandbox.write("htpasswd.new", text)?,
            self.sandbox.path().join("htpasswd"),
        )?)
    }

    /// `path` is below `/v1/`.
    pub fn call(&self, method: &str, path: &str, body: &Value) -> Result<Value> {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("http://{USER}:{PASSWORD}@127.0.0.1:{}/v1/{path}", self.port))
            .header("X-OpenStack-Ironic-API-Version", "1.89")
            .header("Content-Type", "application/json");
        let agent = ureq::Agent::new_with_config(ureq::Agent::config_builder().proxy(None).build());
        let mut answer = match body {
            Value::Null => agent.run(request.body(())?)?,
            body => agent.run(request.body(body.to_string())?)?,
        };
        Ok(serde_json::from_str(&answer.body_mut().read_to_string()?).unwrap_or_default())
    }

    /// Adds active copies of a node, which list before all others. `name` is SQL in `rowid`, which
    /// counts from 1.
    pub fn add_copies(&self, count: usize, name: &str) -> Result<()> {
        self.sql(&format!(
            "CREATE TEMP TABLE copies AS
               WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
               SELECT node.* FROM n, (SELECT * FROM nodes LIMIT 1) AS node;
             UPDATE copies SET id = -rowid, uuid = printf('00000000-0000-4000-8000-%012d', rowid),
               name = {name}, provision_state = 'active', last_error = NULL;
             INSERT INTO nodes SELECT * FROM copies"
        ))
    }

    /// Changes its database, for states that need real hardware to come about.
    pub fn sql(&self, statement: &str) -> Result<()> {
        let script = "import sqlite3, sys; sqlite3.connect('ironic.db', timeout=60).executescript(sys.argv[1])";
        run(Command::new(self.bin.join("python"))
            .args(["-c", script, statement])
            .current_dir(self.sandbox.path()))
    }
}

fn run(command: &mut Command) -> Result<()> {
    let output =
        command.output().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}

/// The `bin` of a virtual environment in `.controlplane/`.
fn install() -> Result<PathBuf> {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    let root = repository.context("the harness is outside its repository")?.join(".controlplane");
    fs::create_dir_all(&root)?;
    let lock = File::create(root.join("ironic.lock"))?;
    lock.lock().context("cannot lock Ironic's folder")?;
    // The marker is written last, so a folder without it is an interrupted install.
    let prefix = root.join(format!("ironic-{VERSION}"));
    let (bin, marker) = (prefix.join("bin"), prefix.join(".complete"));
    if !marker.exists() {
        eprintln!("installing Ironic {VERSION} into {}", prefix.display());
        run(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&prefix))
            .context("the tests of bmo-status need Python 3.11 or newer, with venv")?;
        run(Command::new(bin.join("pip")).args([
            "install",
            "--quiet",
            &format!("ironic=={VERSION}"),
        ]))?;
        File::create(marker)?;
    }
    Ok(bin)
}
