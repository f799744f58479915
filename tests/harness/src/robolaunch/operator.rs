//! A stand-in for robolaunch's operator, with the habits that a client has to live with.

use std::collections::HashSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    CLOUD_INSTANCE, Installed, PHYSICAL_INSTANCE, ROBOTS, TARGET_ROBOT, all, each, owned_by, text,
};
use crate::Api;
use crate::objects::{Edit, item, location, name};
use crate::periodic::Periodic;

/// Runs the builds of one namespace until it is dropped. Its Deployment shows in the whole cluster.
pub struct Operator {
    routine: Option<Periodic>,
    installed: Installed,
}

impl Operator {
    /// The last release that starts a build's first step on any instance. This one always does.
    pub const FAULTY: &str = "v0.2.5-alpha.8";
    pub const FIXED: &str = "v0.2.5-alpha.9";

    pub fn start(api: &Api, namespace: &str, release: &str) -> Result<Self> {
        let image = format!("example.com/robot-controller-manager:{release}");
        let installed = Installed::deployment(api, namespace, "operator", &image)?;
        let mut state = State {
            api: api.clone(),
            namespace: namespace.to_owned(),
            is_faulty: release == Self::FAULTY,
            taken_up: HashSet::new(),
        };
        Ok(Self { routine: Some(Periodic::start(move || state.round())), installed })
    }

    pub fn scale_to_zero(&mut self) -> Result<()> {
        self.routine = None;
        let Installed(api, objects) = &self.installed;
        api.patch(&location(&objects[0]), &json!({"spec": {"replicas": 0}})).map(drop)
    }
}

struct State {
    api: Api,
    namespace: String,
    is_faulty: bool,
    /// The uids of the builds that have been active.
    taken_up: HashSet<String>,
}

impl State {
    fn round(&mut self) -> Result<()> {
        let mut builds = all(&self.api, ROBOTS, "BuildManager", &self.namespace)?;
        builds.sort_by_key(|build| text(&build["metadata"]["creationTimestamp"]).to_owned());
        for robot in all(&self.api, ROBOTS, "Robot", &self.namespace)? {
            let is_its = |build: &&Value| build["metadata"]["labels"][TARGET_ROBOT] == name(&robot);
            let own: Vec<_> = builds.iter().filter(is_its).collect();
            let Some((newest, older)) = own.split_last() else { continue };
            if robot["status"]["workspaceManagerStatus"]["status"]["phase"] != "Ready" {
                continue;
            }
            for build in older.iter().filter(|build| build["status"]["phase"] != "Inactive") {
                self.deactivate(build, &robot)?;
            }
            let mut launches = Vec::new();
            for kind in ["LaunchManager", "RobotDevSuite"] {
                launches.extend(all(&self.api, ROBOTS, kind, &self.namespace)?);
            }
            launches.retain(|launch| is_its(&launch) && holds_builds(launch));
            if robot["status"]["attachedBuildObject"]["reference"]["name"] != name(newest) {
                for launch in launches.drain(..) {
                    self.api
                        .patch_status(&launch, &json!({"active": null, "phase": "Inactive"}))?;
                }
                let attached =
                    json!({"attachedBuildObject": {"reference": {"name": name(newest)}}});
                self.api.patch_status(&robot, &attached)?;
            }
            // Upstream then writes no status either, so a build that was Ready stays so.
            if launches.is_empty() {
                self.advance(newest, &robot)?;
            }
        }
        Ok(())
    }

    fn local<'a>(&self, build: &'a Value, robot: &Value) -> Vec<&'a Value> {
        let labels = &robot["metadata"]["labels"];
        let instance = labels.get(PHYSICAL_INSTANCE).unwrap_or(&labels[CLOUD_INSTANCE]);
        let is_local = |step: &&Value| match each(&step["instances"]).count() {
            0 => self.is_faulty,
            _ => each(&step["instances"]).any(|named| named == instance),
        };
        each(&build["spec"]["steps"]).filter(is_local).collect()
    }

    fn deactivate(&self, build: &Value, robot: &Value) -> Result<()> {
        let jobs = self.local(build, robot).into_iter().map(|step| job(build, step, robot));
        for path in jobs.chain([scripts(build)]).map(|object| location(&object)) {
            if self.api.find(&path)?.is_some() {
                self.api.delete(&format!("{path}?propagationPolicy=Background"))?;
            }
        }
        let status = json!({"active": null, "phase": "Inactive", "steps": null});
        self.api.patch_status(build, &status).map(drop)
    }

    fn advance(&mut self, build: &Value, robot: &Value) -> Result<()> {
        // The ConfigMap is never updated, and a Job of the right name is never looked into.
        let ensure = |object: Value| match self.api.find(&location(&object))? {
            Some(existing) => Ok(existing),
            // A slow round must not outlive its build by more than a real controller's would.
            None => self.api.get(&location(build)).and_then(|_| self.api.create(&object)),
        };
        ensure(scripts(build))?;
        if self.taken_up.insert(build["metadata"]["uid"].to_string()) && self.is_faulty {
            ensure(job(build, &build["spec"]["steps"][0], robot))?;
        }
        let (mut steps, mut is_due) = (Vec::new(), true);
        for step in self.local(build, robot) {
            let mut resource = json!({"created": is_due});
            if is_due {
                let job = ensure(job(build, step, robot))?;
                // Upstream compares each counter with 1, so a second failure leaves no phase.
                let phases =
                    [("succeeded", "Succeeded"), ("active", "Active"), ("failed", "Failed")];
                if let Some((_, phase)) = phases.iter().find(|(count, _)| job["status"][count] == 1)
                {
                    resource["phase"] = json!(phase);
                }
                is_due = resource["phase"] == "Succeeded";
            }
            steps.push(json!({"step": step, "resource": resource}));
        }
        let phase = if is_due { "Ready" } else { "BuildingRobot" };
        let status = json!({"active": true, "phase": phase, "steps": steps});
        if build["status"] != status {
            self.api.patch_status(build, &status)?;
        }
        Ok(())
    }
}

fn holds_builds(launch: &Value) -> bool {
    launch["metadata"]["labels"].get("robolaunch.io/dev-suite-owned").is_none()
        && (launch["status"]["active"] == true || launch["status"]["phase"] != "Inactive")
}

fn child(build: &Value, api_version: &str, kind: &str, suffix: &str) -> Value {
    let namespace = text(&build["metadata"]["namespace"]);
    item(api_version, kind, namespace, &format!("{}-{suffix}", name(build))).with(owned_by(build))
}

fn scripted(build: &Value) -> impl Iterator<Item = &Value> {
    each(&build["spec"]["steps"]).filter(|step| step["script"].is_string())
}

fn scripts(build: &Value) -> Value {
    let data: serde_json::Map<_, _> =
        scripted(build).map(|step| (text(&step["name"]).into(), step["script"].clone())).collect();
    child(build, "v1", "ConfigMap", "scripts").with(json!({"data": data}))
}

fn job(build: &Value, step: &Value, robot: &Value) -> Value {
    let path = |step: &Value| format!("scripts/{}", text(&step["name"]));
    let assignments: String = each(&step["env"])
        .map(|variable| format!("{}={} ", text(&variable["name"]), text(&variable["value"])))
        .collect();
    let script = format!("{assignments}/etc/custom/{}", path(step));
    let body = step["command"].as_str().map_or(script, String::from);
    let items: Vec<_> = scripted(build)
        .map(|step| json!({"key": step["name"], "path": path(step), "mode": 0o777}))
        .collect();
    let claim = format!("{}-workspace", name(robot));
    let workspaces = &robot["spec"]["workspaceManagerTemplate"]["workspacesPath"];
    let variable = json!({"name": "WORKSPACES_PATH", "value": workspaces});
    let command = format!("cd $WORKSPACES_PATH/{} && {body}", text(&step["workspace"]));
    let pod = json!({
        "restartPolicy": "Never",
        "containers": [{
            "name": step["name"],
            "image": robot["status"]["image"],
            "command": ["/bin/bash", "-c", command],
            "env": each(&step["env"]).chain([&variable]).collect::<Vec<_>>(),
            "volumeMounts": [
                {"name": "config-volume", "mountPath": "/etc/custom"},
                {"name": claim, "mountPath": workspaces},
            ],
        }],
        "volumes": [
            {"name": "config-volume", "configMap": {"name": name(&scripts(build)), "items": items}},
            {"name": claim, "persistentVolumeClaim": {"claimName": claim}},
        ],
    });
    child(build, "batch/v1", "Job", text(&step["name"])).with(json!({
        "metadata": {"labels": build["metadata"]["labels"]},
        "spec": {"backoffLimit": 1, "template": {"spec": pod}},
    }))
}
