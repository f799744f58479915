//! One API server on which scenes play at the same time, each in a namespace of its own.

use std::process::Command;
use std::thread;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use unstuck_harness::karmada::objects::{binding, binding_of, cluster, deployment, weighted};
use unstuck_harness::karmada::{self, Behavior, Controller, Karmada, REBALANCERS};
use unstuck_harness::{ControlPlane, audit, objects, wait_for, wait_until};

use crate::run::{Ran, Run, column, each, plugin_folder};
use crate::running::Running;

pub type Play = fn(&Scene) -> Result<()>;

/// Pairs each function with its name, which a failure reports.
macro_rules! plays {
    ($($play:ident),* $(,)?) => { &[$((stringify!($play), $play as super::stage::Play)),*] };
}
pub(super) use plays;

pub struct Stage {
    karmada: Karmada,
    pub plane: ControlPlane,
}

impl Stage {
    /// With the clusters `member1` and `member2`.
    pub fn new() -> Result<Self> {
        let plane = ControlPlane::builder().scheduler(false).audit().start()?;
        karmada::install(&plane)?;
        for name in ["member1", "member2"] {
            plane.create(&cluster(name, 100))?;
        }
        Ok(Self { karmada: Karmada::start(&plane), plane })
    }

    /// The empty namespace is that of cluster-scoped workloads.
    pub fn change(&self, namespace: &str, change: impl FnOnce(&mut Behavior)) {
        self.karmada.change(namespace, change);
    }

    pub fn scene(&self, name: &str) -> Result<Scene<'_>> {
        self.plane.create(&objects::namespace(name))?;
        Ok(Scene { stage: self, plane: &self.plane, name: name.to_owned() })
    }

    /// Runs every play under each of the controllers, all at once.
    pub fn play(&self, controllers: &[Controller], plays: &[(&str, Play)]) -> Result<()> {
        thread::scope(|scope| {
            let mut running = Vec::new();
            for controller in controllers {
                for (index, (title, play)) in plays.iter().enumerate() {
                    let scene = self.scene(&format!("{controller:?}-{index}").to_lowercase())?;
                    scene.change(|behavior| behavior.controller = *controller);
                    let thread = thread::Builder::new().name(format!("{title} ({controller:?})"));
                    let act = move || play(&scene).unwrap_or_else(|error| panic!("{error:#}"));
                    running.push(thread.spawn_scoped(scope, act)?);
                }
            }
            let failed = running.into_iter().filter_map(|thread| thread.join().err()).count();
            ensure!(failed == 0, "{failed} scenes failed");
            Ok(())
        })
    }

    /// The server's own record of the requests that hold a text.
    pub fn requests(&self, text: &str) -> Result<Vec<Value>> {
        audit::requests(&self.plane, text)
    }
}

/// Its name is that of its namespace, and of its rebalancer.
pub struct Scene<'s> {
    pub stage: &'s Stage,
    pub plane: &'s ControlPlane,
    pub name: String,
}

impl Scene<'_> {
    pub fn change(&self, change: impl FnOnce(&mut Behavior)) {
        self.stage.change(&self.name, change);
    }

    pub fn workload(&self, name: &str) -> Value {
        deployment(&self.name, name)
    }

    /// A binding with 6 replicas on member2, which a rebalance turns into [`balanced`].
    pub fn skewed(&self, name: &str) -> Value {
        let weights = weighted(&[("member1", 1), ("member2", 2)]);
        binding(&self.workload(name), weights, &[("member2", 6)])
    }

    /// Creates a binding, which the stand-ins leave alone until it has its status.
    pub fn bind(&self, binding: &Value) -> Result<()> {
        let (namespace, mut old) = (binding["metadata"]["namespace"].as_str(), Behavior::default());
        let change = |change: &mut dyn FnMut(&mut Behavior)| {
            self.stage.change(namespace.unwrap_or_default(), change);
        };
        change(&mut |behavior| {
            old = *behavior;
            (behavior.scheduler_paused, behavior.members_paused) = (true, true);
        });
        self.plane.create(binding)?;
        change(&mut |behavior| *behavior = old);
        Ok(())
    }

    pub fn add(&self, name: &str) -> Result<()> {
        self.bind(&self.skewed(name))
    }

    pub fn binding(&self, name: &str) -> Result<Value> {
        self.plane.refresh(&binding_of(&self.workload(name)))
    }

    pub fn is_triggered(&self, name: &str) -> Result<bool> {
        Ok(self.binding(name)?["spec"]["rescheduleTriggeredAt"].is_string())
    }

    pub fn rebalancer(&self) -> Result<Option<Value>> {
        self.plane.find(&format!("{REBALANCERS}/{}", self.name))
    }

    /// Those whose first workload is in this scene, whatever their names.
    pub fn rebalancers(&self) -> Result<Vec<Value>> {
        let mut all = self.plane.list(REBALANCERS)?;
        all.retain(|one| one["spec"]["workloads"][0]["namespace"] == self.name);
        Ok(all)
    }

    pub fn finished(&self) -> Result<Value> {
        wait_for("the rebalancer to finish", || {
            Ok(self.rebalancer()?.filter(|one| {
                one["status"]["finishTime"].is_string()
                    && one["status"]["observedGeneration"] == one["metadata"]["generation"]
            }))
        })
    }

    pub fn await_trigger(&self, name: &str) -> Result<()> {
        wait_until("the trigger", || self.is_triggered(name))
    }

    /// Through the real kubectl. `@` stands for the scene's name.
    pub fn command(&self, args: &str) -> Command {
        let mut command = self.plane.kubectl_with_plugins(plugin_folder());
        command.args(["rebalance", "-n", &self.name]);
        command.args(args.replace('@', &self.name).split_whitespace());
        command
    }

    pub fn run(&self, args: &str) -> Ran {
        self.command(args).run()
    }

    /// The report of a command that needs no confirmation.
    #[track_caller]
    pub fn report(&self, args: &str, code: i32) -> Value {
        self.run(&format!("{args} --yes -o json")).exits(code).json()
    }

    pub fn spawn(&self, args: &str) -> Running {
        Running::start(self.command(&format!("{args} --yes -o json")), &[])
    }

    /// Runs the command that a finding offers, as it is printed.
    pub fn remedy(&self, report: &Value, code: &str) -> Result<Ran> {
        let command = finding(report, code)["remedies"][0]["commands"][0].as_str();
        let line = format!("{} --yes", command.context("no command is offered")?);
        Ok(self.shell(&line))
    }

    pub fn shell(&self, line: &str) -> Ran {
        self.plane.command("sh", &[plugin_folder()]).args(["-c", line]).run()
    }
}

pub fn balanced() -> Value {
    json!({"member1": 2, "member2": 4})
}

pub fn is_by_plugin(request: &Value) -> bool {
    request["userAgent"].as_str().is_some_and(|agent| agent.contains("rebalance"))
}

pub fn results(report: &Value) -> Vec<&str> {
    column(&report["workloads"], "result")
}

#[track_caller]
pub fn finding<'r>(report: &'r Value, code: &str) -> &'r Value {
    let found = each(&report["findings"]).find(|finding| finding["code"] == code);
    found.unwrap_or_else(|| panic!("no {code} in {report:#}"))
}
