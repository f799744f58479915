//! One control plane on which every plugin has something to report, and nothing changes.

use std::fs;
use std::ops::Deref;
use std::process::Command;
use std::sync::{LazyLock, OnceLock};

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::TempDir;
use unstuck_harness::karmada::objects::{binding, cluster, deployment, rebalancer, weighted};
use unstuck_harness::metal3::layouts::OPERATOR;
use unstuck_harness::metal3::objects::{LONG_AGO, annotation, bmc_secret, failure, host};
use unstuck_harness::metal3::{self, Stub};
use unstuck_harness::objects::{self, Edit, condition, item};
use unstuck_harness::{ControlPlane, karmada, kubelet, wait_until};

use super::kubeconfig;
use crate::bmo_status::stage::{ready_stub, upstream};
use crate::buildmgr::lab::{CLOUD, Cluster, Plane, plain, quick, step};
use crate::run::{Ran, Run, plugin_folder};
use crate::running::Running;
use crate::text::HOSTILE;

pub const NAMESPACE: &str = "shop";
/// That of the hosts, and of their operator.
pub const METAL: &str = "metal";
pub const CONTEXT: &str = "prod";

pub const PAUSED: &str = "baremetalhost.metal3.io/paused";

/// A command that only reads.
pub struct Read {
    pub line: &'static str,
    pub code: i32,
    /// What it prints only if it has read the cluster.
    pub proof: &'static str,
}

const fn read(line: &'static str, code: i32, proof: &'static str) -> Read {
    Read { line, code, proof }
}

/// The first of each plugin is its most typical.
pub const READS: &[Read] = &[
    read("why-pending", 3, "Insufficient cpu"),
    read("buildmgr status", 3, "step-failed"),
    read("buildmgr plan -f build.json", 0, "replace"),
    read("buildmgr logs nav", 0, "the compiler says"),
    read("rebalance plan", 3, "no-cluster-fits"),
    read("rebalance plan -l tier=front", 0, "lowestAvailability"),
    read("rebalance status", 3, "reschedule-failed"),
    read("bmo-status -n metal", 3, "the BMC says"),
];

/// Commands that go on until they are stopped, each with what its first report says.
pub const WATCHES: &[(&str, &str)] = &[
    ("why-pending --watch", "hungry"),
    ("buildmgr status --watch", "compile"),
    ("rebalance status --watch", "nightly"),
    ("bmo-status -n metal --watch", "rack-1"),
];

impl Read {
    pub fn plugin(&self) -> &'static str {
        self.line.split(' ').next().unwrap_or_default()
    }

    /// With a fixed clock, and with pages so small that lists have several.
    pub fn steady(&self) -> String {
        format!("{} -o json --now 2100-01-01T00:00:00Z --chunk-size 2", self.line)
    }

    /// That it gave its whole answer.
    #[track_caller]
    pub fn check(&self, ran: Ran) {
        let ran = ran.exits(self.code).says(self.proof);
        assert!(!ran.stdout.contains("forbidden"), "{}: {}", self.line, ran.stdout);
    }
}

/// The first read of each plugin.
pub fn typical() -> Vec<&'static Read> {
    let mut reads = Vec::from_iter(READS);
    reads.dedup_by_key(|read| read.plugin());
    reads
}

pub struct Shop {
    cluster: Cluster,
    /// Where commands run.
    pub folder: TempDir,
    baselines: OnceLock<Vec<String>>,
    ironic: Stub,
}

impl Deref for Shop {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.cluster
    }
}

impl Shop {
    /// No test may change what the plugins report about it.
    pub fn shared() -> &'static Self {
        static SHOP: LazyLock<Shop> = LazyLock::new(|| Shop::open().expect("the shop opens"));
        &SHOP
    }

    /// One of a test's own, which lasts as long as the process.
    pub fn open() -> Result<Self> {
        let cluster = Box::leak(Box::new(Plane::start(CLOUD)?)).enter(NAMESPACE)?;
        let shop = Self {
            cluster,
            folder: TempDir::new()?,
            baselines: OnceLock::new(),
            ironic: ready_stub()?,
        };
        shop.fail_a_build()?;
        shop.skew_a_fleet()?;
        shop.strand_hosts()?;
        shop.fill_the_nodes()?;
        Ok(shop)
    }

    /// The administrator's, with the server at `url`.
    pub fn config(&self, url: &str) -> Value {
        kubeconfig::with_contexts(NAMESPACE, &[(CONTEXT, self, url)])
    }

    /// A line such as `rebalance plan` through the real kubectl. It still needs its `KUBECONFIG`.
    pub fn dispatch(&self, line: &str) -> Command {
        let mut command = self.kubectl_with_plugins(plugin_folder());
        command.current_dir(&self.folder).args(line.split_whitespace());
        command
    }

    pub fn through_kubectl(&self, line: &str, config: &Value) -> Result<Ran> {
        Ok(self.dispatch(line).env("KUBECONFIG", kubeconfig::file(config)?.path()).run())
    }

    /// Starts the plugin itself, with the server at `url`.
    pub fn start(&self, line: &str, url: &str) -> Result<Running> {
        let (_, config) = kubeconfig::file(&self.config(url))?.keep()?;
        let kept = self.folder().join(config.file_name().unwrap_or_default());
        fs::rename(config, &kept)?;
        let mut command = kubeconfig::direct(self, line);
        command.current_dir(&self.folder).env("KUBECONFIG", kept);
        Ok(Running::start(command, &[self.admin_token()]))
    }

    /// What [`Read::steady`] prints on a good day.
    pub fn baseline(&self, read: &Read) -> &str {
        let all = self.baselines.get_or_init(|| {
            let run = |read: &Read| {
                let ran = self.start(&read.steady(), self.server()).expect("it starts").end();
                ran.exits(read.code).says(read.proof).stdout
            };
            READS.iter().map(run).collect()
        });
        &all[READS.iter().position(|other| other.line == read.line).expect("one of READS")]
    }

    fn fail_a_build(&self) -> Result<()> {
        self.cluster.add_robot("rover", CLOUD)?;
        let octal: String = HOSTILE.bytes().map(|byte| format!("\\{byte:03o}")).collect();
        let compile =
            step("compile", CLOUD, &format!("printf '{octal}\\nthe compiler says no'; false"));
        let build = plain(&[quick("fetch", CLOUD), quick("configure", CLOUD), compile]);
        fs::write(self.folder.path().join("build.json"), build.to_string())?;
        self.start("buildmgr apply -f build.json --yes", self.server())?.end().exits(3);
        Ok(())
    }

    /// No stand-in for Karmada runs.
    fn skew_a_fleet(&self) -> Result<()> {
        karmada::install(self)?;
        for name in ["member1", "member2", "member3"] {
            self.create(&cluster(name, 100))?;
        }
        for name in ["cart", "search", "web"] {
            let (app, weights) = (json!({"app": name}), [("member1", 1), ("member2", 2)]);
            let pod = json!({"containers": [objects::container("app", &[])]});
            self.create(&item("apps/v1", "Deployment", NAMESPACE, name).with(json!({
                "metadata": {"labels": {"tier": "front"}},
                "spec": {
                    "replicas": 0,
                    "selector": {"matchLabels": app},
                    "template": {"metadata": {"labels": app}, "spec": pod},
                },
            })))?;
            let workload = deployment(NAMESPACE, name);
            self.create(&binding(&workload, weighted(&weights), &[("member2", 6)]))?;
        }
        let lost = deployment(NAMESPACE, "lost");
        let made = self.create(&rebalancer("nightly", std::slice::from_ref(&lost), None))?;
        let at = &made["metadata"]["creationTimestamp"];
        let failure = json!({"type": "Scheduled", "status": "False", "reason": "SchedulerError",
            "message": format!("the estimator says {HOSTILE}"), "lastTransitionTime": at});
        self.create(&binding(&lost, weighted(&[("gone", 1)]), &[("member2", 6)]).with(
            json!({"spec": {"rescheduleTriggeredAt": at}, "status": {"conditions": [failure]}}),
        ))
        .map(drop)
    }

    fn strand_hosts(&self) -> Result<()> {
        metal3::install(self)?;
        self.create(&objects::namespace(METAL))?;
        let kubelet = metal3::Kubelet::start(self)?;
        kubelet.listen(&format!("{METAL}/ironic-0"), 6385, self.ironic.port);
        let line = json!({"level": "info", "ts": LONG_AGO, "msg": "start"});
        kubelet.log(&format!("{METAL}/{OPERATOR}-0"), false, &line.to_string());
        let refused = failure("registration error", 9, &format!("the BMC says {HOSTILE}"));
        let hosts = [
            host(METAL, "rack-1", "provisioned").with(refused),
            host(METAL, "rack-2", "provisioned").with(annotation(PAUSED, "someone")),
            host(METAL, "rack-3", "provisioned"),
        ];
        let secrets = ["rack-1", "rack-2"].map(|host| bmc_secret(METAL, host));
        let all = upstream(METAL, hosts.into_iter().chain(secrets));
        all.iter().try_for_each(|object| metal3::stage(self, object))
    }

    fn fill_the_nodes(&self) -> Result<()> {
        self.create(&objects::namespace("other"))?;
        let pool = json!({"pool": "small"});
        let mut last = Value::Null;
        for index in 0..3 {
            let name = format!("node-{index}");
            self.create(
                &objects::node(&name, "2", "4Gi").with(json!({"metadata": {"labels": pool}})),
            )?;
            let pod = objects::pod("other", &format!("tenant-{index}"), &[("cpu", "1500m")]);
            let pod = self.create(&pod.with(json!({"spec": {"nodeName": name}})))?;
            kubelet::run(self, &pod, "2026-01-01T00:00:00Z", "192.0.2.1")?;
            // The scheduler has seen the node and its tenant once it has bound a later pod there.
            let probe = json!({"spec": {"nodeSelector": {objects::HOST: name}}});
            last =
                self.create(&objects::pod(NAMESPACE, &format!("pull-{index}"), &[]).with(probe))?;
            wait_until("a binding", || Ok(self.refresh(&last)?["spec"]["nodeName"].is_string()))?;
        }
        kubelet::hold(self, &last, "app", "ErrImagePull", &format!("the registry says {HOSTILE}"))?;
        let hungry = objects::pod(NAMESPACE, "hungry", &[("cpu", "1")]);
        let hungry = self.create(&hungry.with(json!({"spec": {"nodeSelector": pool}})))?;
        wait_until("a refusal", || Ok(condition(&self.refresh(&hungry)?, "PodScheduled").is_some()))
    }
}
