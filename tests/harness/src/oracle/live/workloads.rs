//! Generators of workloads that real controllers run into trouble.
//!
//! A family chooses the kind of workload and its surroundings. The seed chooses the trouble, and
//! whether it strikes at once, in a rollout, or when the workload grows.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{bystanders, scalable};
use crate::objects::{self, Edit, HOST, ZONE, item, name};
use crate::oracle::rng::Rng;
use crate::oracle::scenario::{ZONES, app_selector, request, require};

type Generator = fn(&mut Story, &Rng);

/// The workload `web` gets stuck among pods that cannot be harmed, or hardly.
pub const WORKLOADS: [&str; 8] =
    ["rolling", "recreate", "stateful", "daemons", "rivals", "guarded", "limit-ranges", "quotas"];
/// It gets stuck among workloads of all kinds and priorities, with budgets and local data.
pub const BYSTANDERS: [&str; 4] =
    ["bystanders", "bystanders-rules", "bystanders-rivals", "bystanders-daemons"];
/// Such workloads alone, for a node to be drained.
pub const DRAINS: [&str; 1] = ["drain"];

/// `web` runs, and can be scaled up until some rule ends that. The last needs Kubernetes 1.34.
pub const SCALABLE: [&str; 3] = ["headroom", "headroom-volumes", "headroom-devices"];

fn generators(family: &str) -> Option<&'static [Generator]> {
    Some(match family {
        "rolling" => &[neighbours, rolling],
        "recreate" => &[neighbours, recreate],
        "stateful" => &[neighbours, stateful],
        "daemons" => &[daemons],
        "rivals" => &[neighbours, any_workload, rivals],
        "guarded" => &[guarded, any_workload],
        "limit-ranges" => &[limit_range, neighbours, any_workload],
        "quotas" => &[neighbours, any_workload, quota],
        "bystanders" => &[crowded, short_of_room, ranked],
        "bystanders-rules" => &[crowded, any_workload, ranked],
        "bystanders-rivals" => &[crowded, short_of_room, ranked, rivals],
        "bystanders-daemons" => &[crowded, large_daemons, ranked],
        "drain" => &[drainable],
        "headroom" => &[scalable::with_rules],
        "headroom-volumes" => &[scalable::with_volumes],
        "headroom-devices" => &[scalable::with_devices],
        _ => return None,
    })
}

pub(super) struct Story {
    pub(super) namespace: String,
    pub(super) nodes: Vec<String>,
    /// Whether terminating pods keep their room for a while.
    pub(super) stops_slowly: bool,
    /// Whether claims get their volumes from the start.
    pub(super) binds_claims: bool,
    /// What exists before the scheduler starts.
    pub(super) setting: Vec<Value>,
    /// Objects to create or to update, with time to come to rest after each.
    pub(super) acts: Vec<Value>,
}

pub(super) fn build(family: &str, seed: u64, namespace: &str) -> Result<Story> {
    let generators =
        generators(family).with_context(|| format!("no family of workloads {family:?}"))?;
    let rng = Rng::new(&format!("{family}-{seed}"));
    let nodes: Vec<_> = (0..rng.between(2, 3)).map(|index| format!("node-{index}")).collect();
    let mut setting = vec![objects::namespace(namespace)];
    for (name, zone) in nodes.iter().zip(ZONES.iter().take(2).cycle()) {
        let labels = json!({"metadata": {"labels": {ZONE: zone, "disk": "ssd"}}});
        setting.push(objects::node(name, "4", "8Gi").with(labels));
    }
    if rng.chance(40) {
        let taint = json!({"key": "dedicated", "value": "batch", "effect": "NoSchedule"});
        let spec = rng.pick(&[json!({"unschedulable": true}), json!({"taints": [taint]})]);
        setting.push(objects::node("spare", "4", "8Gi").with(json!({"spec": spec})));
    }
    let (namespace, stops_slowly) = (namespace.to_owned(), !seed.is_multiple_of(3));
    let mut story =
        Story { namespace, nodes, stops_slowly, binds_claims: false, setting, acts: Vec::new() };
    for generate in generators {
        generate(&mut story, &rng);
    }
    Ok(story)
}

impl Story {
    pub(super) fn subject(&self) -> Value {
        let web = self.acts.iter().find(|object| name(object) == "web").cloned();
        web.unwrap_or_else(|| item("v1", "Node", "", &self.nodes[0]))
    }

    pub(super) fn workload(&self, kind: &str, app: &str, cpu: &str) -> Value {
        let containers = [objects::container("app", &[("cpu", cpu), ("memory", "256Mi")])];
        item("apps/v1", kind, &self.namespace, app).with(json!({"spec": {
            "selector": app_selector(app),
            "template": {"metadata": {"labels": {"app": app}}, "spec": {"containers": containers}},
        }}))
    }

    pub(super) fn occupy(&mut self, node: &str, cpu: &str) {
        let pod =
            objects::pod(&self.namespace, &format!("db-{}", self.setting.len()), &[("cpu", cpu)]);
        self.setting.push(pod.with(json!({
            "metadata": {"labels": {"app": "db"}},
            "spec": {"nodeName": node},
            "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
        })));
    }
}

fn neighbours(s: &mut Story, rng: &Rng) {
    for node in s.nodes.clone() {
        s.occupy(&node, rng.pick(&["500m", "1", "1500m", "2"]));
    }
    if rng.chance(30) {
        s.acts.push(s.workload("DaemonSet", "logs", "300m"));
    }
}

fn crowded(s: &mut Story, rng: &Rng) {
    bystanders::fill(s, rng, rng.pick(&[55, 70, 85]));
}

fn drainable(s: &mut Story, rng: &Rng) {
    if rng.chance(50) {
        s.acts.push(s.workload("DaemonSet", "logs", "100m"));
    }
    bystanders::fill(s, rng, rng.pick(&[30, 45, 60, 80]));
}

/// Gives `web` a priority, and perhaps a budget of its own.
fn ranked(s: &mut Story, rng: &Rng) {
    let class = rng.pick(&["", "", "", "polite-low", "polite-mid"]);
    for web in s.acts.iter_mut().filter(|object| name(object) == "web") {
        web["spec"]["template"]["spec"]["priorityClassName"] = json!(class);
    }
    if rng.chance(25) {
        let spec = json!({"selector": app_selector("web"), "minAvailable": 1});
        let budget = item("policy/v1", "PodDisruptionBudget", &s.namespace, "web");
        s.setting.push(budget.with(json!({"spec": spec})));
    }
}

/// Large pods that are new, or that replace small ones.
fn short_of_room(s: &mut Story, rng: &Rng) {
    let (kind, spec) = rng.pick(&[
        ("Deployment", json!({})),
        ("Deployment", json!({"strategy": {"type": "Recreate"}})),
        ("StatefulSet", json!({"serviceName": "web"})),
    ]);
    let spec = json!({"spec": spec.with(json!({"replicas": rng.pick(&[1, 1, 2, 2, 3])}))});
    let earlier = rng.chance(40).then_some("300m");
    for cpu in earlier.into_iter().chain([rng.pick(&["1500m", "2", "2600m"])]) {
        s.acts.push(s.workload(kind, "web", cpu).with(spec.clone()));
    }
}

fn large_daemons(s: &mut Story, rng: &Rng) {
    let earlier = rng.chance(50).then(|| s.workload("DaemonSet", "web", "100m"));
    let later = s.workload("DaemonSet", "web", rng.pick(&["1200m", "1700m"]));
    s.acts.extend(earlier.into_iter().chain([later]));
}

/// Neighbours that a controller brings back, under a budget.
fn guarded(s: &mut Story, rng: &Rng) {
    let replicas = json!({"spec": {"replicas": s.nodes.len()}});
    s.acts.push(s.workload("Deployment", "cache", rng.pick(&["1500m", "2100m"])).with(replicas));
    let spec = json!({"selector": app_selector("cache"), "maxUnavailable": rng.pick(&[0, 0, 1])});
    let budget = item("policy/v1", "PodDisruptionBudget", &s.namespace, "cache");
    s.acts.push(budget.with(json!({"spec": spec})));
}

fn limit_range(s: &mut Story, rng: &Rng) {
    let limit = rng.pick(&[
        json!({"min": {"cpu": "300m"}}),
        json!({"min": {"cpu": "300m"}, "default": {"cpu": "6"}, "defaultRequest": {"cpu": "1"}}),
        json!({"max": {"memory": "4Gi"}, "defaultRequest": {"memory": "512Mi"}}),
    ]);
    let limits = json!({"spec": {"limits": [limit.with(json!({"type": "Container"}))]}});
    s.setting.push(item("v1", "LimitRange", &s.namespace, "bounds").with(limits));
}

/// It comes last, so that it binds the remedy and not the trouble.
fn quota(s: &mut Story, rng: &Rng) {
    let hard =
        json!({"pods": rng.pick(&["7", "9", "20"]), "requests.cpu": rng.pick(&["10", "14", "30"])});
    s.acts.push(
        item("v1", "ResourceQuota", &s.namespace, "share").with(json!({"spec": {"hard": hard}})),
    );
}

/// Pods of equal or higher priority that wait for room as well.
fn rivals(s: &mut Story, rng: &Rng) {
    for index in 0..rng.between(1, 2) {
        let cpu = rng.pick(&["2", "3", "3600m"]);
        let class = json!({"priorityClassName": rng.pick(&["", "", "polite-high"])});
        let replicas = json!({"spec": {"replicas": 1, "template": {"spec": class}}});
        s.acts.push(s.workload("Deployment", &format!("rival-{index}"), cpu).with(replicas));
    }
}

fn any_workload(s: &mut Story, rng: &Rng) {
    rng.pick(&[rolling as Generator, rolling, recreate, stateful])(s, rng);
}

fn rolling(s: &mut Story, rng: &Rng) {
    let (surge, unavailable) = rng.pick(&[(1, 0), (1, 0), (1, 1), (0, 1), (2, 0)]);
    let pace = json!({"maxSurge": surge, "maxUnavailable": unavailable});
    let strategy =
        rng.pick(&[json!({}), json!({"rollingUpdate": pace}), json!({"rollingUpdate": pace})]);
    trouble(s, rng, "Deployment", json!({"strategy": strategy}));
}

fn recreate(s: &mut Story, rng: &Rng) {
    trouble(s, rng, "Deployment", json!({"strategy": {"type": "Recreate"}}));
}

fn stateful(s: &mut Story, rng: &Rng) {
    let policy = rng.pick(&["OrderedReady", "OrderedReady", "Parallel"]);
    trouble(s, rng, "StatefulSet", json!({"serviceName": "web", "podManagementPolicy": policy}));
}

fn trouble(s: &mut Story, rng: &Rng, kind: &str, spec: Value) {
    let nodes = s.nodes.len();
    let mut healthy = s.workload(kind, "web", "500m").with(json!({"spec": spec}));
    healthy["spec"]["replicas"] = json!(rng.between(1, nodes));
    let mut troubled = healthy.clone();
    let template = &mut troubled["spec"]["template"];
    let one_each = |key| json!([{"topologyKey": key, "labelSelector": app_selector("web")}]);
    let mut replicas = nodes + rng.between(1, 2);
    let way = rng.between(1, 8);
    match way {
        1 | 2 => request(template, "cpu", rng.pick(&["1800m", "2100m", "2600m"])),
        3 => require(template, "podAntiAffinity", one_each(HOST)),
        4 => {
            let ports = json!([{"containerPort": 80, "hostPort": 8080}]);
            template["spec"]["containers"][0]["ports"] = ports;
        }
        5 => {
            let spread =
                json!({"maxSkew": 1, "minDomains": 3, "whenUnsatisfiable": "DoNotSchedule"});
            template["spec"]["topologySpreadConstraints"] =
                json!([one_each(ZONE)[0].clone().with(spread)]);
        }
        _ => {
            replicas = rng.between(1, 3);
            match way {
                6 => template["spec"]["nodeSelector"] = json!({"disk": rng.pick(&["sdd", "nvme"])}),
                _ => request(template, "cpu", rng.pick(&["3600m", "5"])),
            }
        }
    }
    let sized =
        |workload: &Value, count| workload.clone().with(json!({"spec": {"replicas": count}}));
    let restarted = json!({"spec": {"template": {"metadata": {"annotations": {"restart": "1"}}}}});
    s.acts.extend(match rng.between(1, 4) {
        1 => vec![sized(&troubled, replicas)],
        2 => vec![sized(&troubled, 1), sized(&troubled, replicas)],
        3 if way <= 4 => vec![sized(&troubled, nodes), sized(&troubled, nodes).with(restarted)],
        _ => vec![sized(&healthy, replicas), sized(&troubled, replicas)],
    });
}

/// One node is too full for its daemon, from the start or once the daemon asks for more.
fn daemons(s: &mut Story, rng: &Rng) {
    let full = rng.pick(&s.nodes);
    for cpu in rng.pick(&[&["3400m"][..], &["2", "1400m"], &["1", "1", "1300m"]]) {
        s.occupy(&full, cpu);
    }
    let (surge, unavailable) = rng.pick(&[(0, 1), (0, 1), (1, 0)]);
    let pace = json!({"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}});
    let sized =
        |cpu| s.workload("DaemonSet", "web", cpu).with(json!({"spec": {"updateStrategy": pace}}));
    let earlier = rng.chance(50).then(|| sized("400m"));
    let acts: Vec<_> =
        earlier.into_iter().chain([sized(rng.pick(&["800m", "1", "1500m"]))]).collect();
    s.acts.extend(acts);
}
