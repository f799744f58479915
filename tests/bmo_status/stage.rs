//! Puts objects into a dump or onto a real API server, and reads the report about them.

use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use unstuck_harness::ControlPlane;
use unstuck_harness::metal3::layouts::{self, HASH, OPERATOR, PASSWORD, USER};
use unstuck_harness::metal3::objects::{BMC_PASSWORD, LONG_AGO, NOW, bmc_secret};
use unstuck_harness::metal3::{self, Kubelet, Stub};
use unstuck_harness::objects::{self, Edit, item};

use crate::run::{Ran, Run, each, in_repository, plugin_folder, run_and_replay};

pub const ENDPOINT: &str = "http://192.0.2.2:6385/v1/";

pub struct Cluster {
    pub plane: ControlPlane,
    pub kubelet: Kubelet,
}

impl Cluster {
    pub fn on(plane: ControlPlane) -> Result<Self> {
        metal3::install(&plane)?;
        Ok(Self { kubelet: Kubelet::start(&plane)?, plane })
    }

    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Cluster> = LazyLock::new(|| {
            let plane = ControlPlane::builder().scheduler(false).audit().start_shared();
            plane.and_then(Cluster::on).expect("a control plane with Metal3's kinds")
        });
        &SHARED
    }

    /// Stages what `objects` gives for a new namespace.
    pub fn stage(&self, objects: impl FnOnce(&str) -> Vec<Value>) -> Result<Site<'_>> {
        static SERIAL: AtomicUsize = AtomicUsize::new(0);
        let namespace = format!("metal-{}", SERIAL.fetch_add(1, Ordering::Relaxed));
        self.plane.create(&objects::namespace(&namespace))?;
        objects(&namespace).iter().try_for_each(|object| metal3::stage(&self.plane, object))?;
        Ok(Site { cluster: self, namespace })
    }
}

/// One namespace, with an operator of its own.
pub struct Site<'c> {
    pub cluster: &'c Cluster,
    pub namespace: String,
}

impl Site<'_> {
    /// Through the real kubectl, at the time that the staged statuses are written for.
    pub fn command(&self, args: &str) -> Command {
        let mut command = self.cluster.plane.kubectl_with_plugins(plugin_folder());
        command
            .args(["bmo-status", "-n", &self.namespace, "--now", NOW])
            .args(args.split_whitespace());
        command
    }

    pub fn run(&self, args: &str) -> Ran {
        discreet(self.command(args).run())
    }

    pub fn report(&self, args: &str) -> Report {
        let args = format!("-o json {args}");
        if args.contains("--fix") {
            return Report::new(self.run(&args));
        }
        Report::new(discreet(run_and_replay(|| self.command(&args), "")))
    }

    /// Has a port on loopback stand for Ironic's API in the pod of a workload.
    pub fn serve(&self, workload: &str, port: u16) {
        self.cluster.kubelet.listen(&format!("{}/{workload}-0", self.namespace), 6385, port);
    }

    pub fn log(&self, is_previous: bool, line: &str) {
        self.cluster.kubelet.log(&format!("{}/{OPERATOR}-0", self.namespace), is_previous, line);
    }

    pub fn get(&self, api_version: &str, kind: &str, name: &str) -> Result<Option<Value>> {
        self.cluster.plane.find(&objects::location(&item(api_version, kind, &self.namespace, name)))
    }

    pub fn host(&self, name: &str) -> Result<Value> {
        Ok(self.get("metal3.io/v1alpha1", "BareMetalHost", name)?.unwrap_or_default())
    }

    pub fn set_secret(&self, name: &str, values: Value) -> Result<()> {
        let path = objects::location(&item("v1", "Secret", &self.namespace, name));
        self.cluster.plane.patch(&path, &json!({"stringData": values})).map(drop)
    }
}

/// The upstream layout, healthy, and then `more`.
pub fn upstream(namespace: &str, more: impl IntoIterator<Item = Value>) -> Vec<Value> {
    layouts::upstream(namespace, ENDPOINT).into_iter().chain(more).collect()
}

/// Adds the BMC's Secret of each host.
pub fn with_secrets(mut objects: Vec<Value>) -> Vec<Value> {
    let hosts = objects.iter().filter(|object| object["kind"] == "BareMetalHost");
    let secrets = Vec::from_iter(hosts.map(|host| {
        bmc_secret(host["metadata"]["namespace"].as_str().unwrap_or_default(), objects::name(host))
    }));
    objects.extend(secrets);
    objects
}

/// The object of this kind and name, to change before it is staged.
pub fn the<'a>(objects: &'a mut [Value], kind: &str, name: &str) -> &'a mut Value {
    objects
        .iter_mut()
        .find(|object| object["kind"] == kind && objects::name(object) == name)
        .expect("the object is among them")
}

/// An Ironic that is ready, at this version, and has no nodes.
pub fn ready_at(version: &str, target: &str) -> (String, String) {
    let body = match target.split('?').next().unwrap_or_default() {
        "/v1/" => json!({"id": "v1", "version": {"version": version}}),
        "/v1/drivers" => json!({"drivers": [{"name": "redfish"}]}),
        _ => json!({"nodes": [], "ports": []}),
    };
    ("200 OK".into(), body.to_string())
}

pub fn ready_stub() -> Result<Stub> {
    Stub::start(None, |target| ready_at("1.100", target))
}

/// The plugin with no kubeconfig, run from the repository's root.
pub fn alone(args: &str) -> Command {
    let mut command = Command::new(plugin_folder().join("kubectl-bmo_status"));
    command.env_clear().env("KUBECONFIG", "no-such-kubeconfig").current_dir(in_repository(""));
    command.args(args.split_whitespace());
    command
}

/// The objects as a list, each created long ago unless it says otherwise.
pub fn dump(objects: &[Value]) -> String {
    let dated = |object: &Value| {
        json!({"metadata": {"creationTimestamp": LONG_AGO, "generation": 1}}).with(object.clone())
    };
    json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(objects.iter().map(dated))})
        .to_string()
}

pub fn from_dump(objects: &[Value], args: &str) -> Report {
    let args = format!("--from - --assume-complete --now {NOW} -o json {args}");
    Report::new(discreet(run_and_replay(|| alone(&args), &dump(objects))))
}

/// No value of a Secret is in the text, as it is or encoded.
#[track_caller]
pub fn assert_no_secret(text: &str) {
    let login = format!("{USER}:{PASSWORD}");
    for secret in [PASSWORD, BMC_PASSWORD, HASH, USER, &login, "made-up-password"] {
        let encoded = STANDARD.encode(secret);
        // The last characters of an encoding depend on what follows.
        assert!(
            !text.contains(secret) && !text.contains(&encoded[..encoded.len() - 4]),
            "{secret} is in:\n{text}"
        );
    }
}

#[track_caller]
pub fn discreet(ran: Ran) -> Ran {
    assert_no_secret(&format!("{}{}", ran.stdout, ran.stderr));
    ran
}

pub struct Report {
    pub json: Value,
    pub code: Option<i32>,
}

impl Report {
    #[track_caller]
    pub fn new(ran: Ran) -> Self {
        Self { json: ran.json(), code: ran.code }
    }

    /// The codes of the findings of these severities.
    pub fn codes(&self, severities: &str) -> Vec<&str> {
        let findings = each(&self.json["findings"]);
        let chosen = findings.filter(|finding| {
            finding["severity"].as_str().is_some_and(|it| severities.contains(it))
        });
        chosen.filter_map(|finding| finding["code"].as_str()).collect()
    }

    /// Exactly these errors, and the exit code that goes with them.
    #[track_caller]
    pub fn has_errors(self, codes: &[&str]) -> Self {
        assert_eq!(self.codes("error"), codes, "{:#}", self.json);
        assert_eq!(self.code, Some(if codes.is_empty() { 0 } else { 3 }), "{:#}", self.json);
        self
    }

    #[track_caller]
    pub fn shows_nothing(self) -> Self {
        assert!(self.codes("error warning").is_empty(), "{:#}", self.json);
        self.has_errors(&[])
    }

    #[track_caller]
    pub fn finding(&self, code: &str) -> &Value {
        let found = each(&self.json["findings"]).find(|finding| finding["code"] == code);
        found.unwrap_or_else(|| panic!("no {code} in {:#}", self.json))
    }

    /// A finding has the phrase somewhere.
    #[track_caller]
    pub fn says(self, code: &str, phrase: &str) -> Self {
        let finding = self.finding(code);
        assert!(finding.to_string().contains(phrase), "no {phrase:?} in {finding:#}");
        self
    }

    /// The causes of the host, subscription or Machine of this name.
    #[track_caller]
    pub fn causes(&self, name: &str) -> Vec<&str> {
        let mut rows = each(&self.json["hosts"])
            .chain(each(&self.json["subscriptions"]))
            .chain(each(&self.json["machines"]));
        let row = rows
            .find(|row| row["name"] == name)
            .unwrap_or_else(|| panic!("no {name} in {:#}", self.json));
        each(&row["causes"]).filter_map(Value::as_str).collect()
    }

    #[track_caller]
    pub fn could_not_check(self, phrase: &str) -> Self {
        assert!(
            self.json["unchecked"].to_string().contains(phrase),
            "no {phrase:?} in {:#}",
            self.json
        );
        self
    }
}
