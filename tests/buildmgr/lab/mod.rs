//! One scenario's namespace on two shared control planes, `cloud` and `arm`.

mod cluster;
mod manifests;
mod shell;

use std::any::Any;
use std::ops::Deref;
use std::sync::{LazyLock, PoisonError, RwLock};

use anyhow::Result;
use serde_json::Value;

use crate::run::{Ran, each};

pub use self::{
    cluster::{Cluster, Plane},
    manifests::*,
    shell::Shell,
};

/// Stands for a credential in manifests. No output of any scenario may hold it.
pub const SECRET: &str = "hunter2-s3cr3t";

static PLANES: LazyLock<[Plane; 2]> = LazyLock::new(|| {
    std::thread::scope(|scope| {
        let starting = [CLOUD, ARM].map(|instance| scope.spawn(move || Plane::start(instance)));
        starting.map(|plane| plane.join().expect("no panic").expect("the plane starts"))
    })
});

static TURNS: RwLock<()> = RwLock::new(());

pub struct Lab {
    pub namespace: &'static str,
    /// The current context, and KubeFed's host.
    pub cloud: Cluster,
    pub arm: Cluster,
    shell: Shell<'static>,
    _turn: Box<dyn Any>,
}

impl Deref for Lab {
    type Target = Shell<'static>;

    fn deref(&self) -> &Shell<'static> {
        &self.shell
    }
}

impl Lab {
    /// With the Robot `rover` on each cluster, as the instances [`CLOUD`] and [`ARM`].
    pub fn open(namespace: &'static str) -> Result<Self> {
        Self::bare(namespace)?.with_robots()
    }

    pub fn bare(namespace: &'static str) -> Result<Self> {
        Self::new(namespace, Box::new(TURNS.read().unwrap_or_else(PoisonError::into_inner)))
    }

    /// For a scenario that installs a controller, which every other scenario would see.
    pub fn alone(namespace: &'static str) -> Result<Self> {
        let turn = TURNS.write().unwrap_or_else(PoisonError::into_inner);
        Self::new(namespace, Box::new(turn))?.with_robots()
    }

    fn new(namespace: &'static str, turn: Box<dyn Any>) -> Result<Self> {
        let (cloud, arm) = (PLANES[0].enter(namespace)?, PLANES[1].enter(namespace)?);
        let shell = Shell::new(namespace, [(cloud.plane, &cloud.link), (arm.plane, &arm.link)])?;
        Ok(Self { namespace, cloud, arm, shell, _turn: turn })
    }

    fn with_robots(self) -> Result<Self> {
        self.cloud.add_robot("rover", CLOUD)?;
        self.arm.add_robot("rover", ARM)?;
        Ok(self)
    }

    /// Runs a command that must not so much as try to write.
    #[track_caller]
    pub fn read_only(&self, args: &str) -> Ran {
        let attempts = || [self.cloud.attempts(), self.arm.attempts()];
        let (before, ran) = (attempts(), self.run(args));
        if !["--save", "--from", "--offline", "--follow", "--watch"]
            .iter()
            .any(|flag| args.contains(flag))
        {
            self.replayed(args);
        }
        assert_eq!(attempts(), before, "{ran:?}");
        ran
    }
}

pub const APPLY: &str = "apply -f build.json --yes";
pub const PLAN: &str = "plan -f build.json";

/// One cluster's steps in a report, as `name:action` or `name:state`.
pub fn steps(report: &Value, cluster: &str) -> String {
    let instances = each(&report["instances"]).filter(|instance| instance["cluster"] == cluster);
    let steps = instances
        .flat_map(|instance| each(&instance["steps"]))
        .map(|step| format!("{}:{}", step["name"], step.get("action").unwrap_or(&step["state"])));
    steps.collect::<Vec<_>>().join(" ").replace('"', "")
}

pub fn codes(report: &Value) -> Vec<&str> {
    crate::run::column(&report["findings"], "code")
}
