//! Every node passes the filters, and they differ in what the score plugins look at.

use serde_json::{Value, json};

use crate::objects::{Edit, HOST, ZONE, container, item};
use crate::oracle::NAMESPACE;
use crate::oracle::rng::Rng;
use crate::oracle::scenario::{APPS, Scenario, ZONES, app_selector, one_of, request, require};

const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub(super) fn preferences(s: &mut Scenario, rng: &Rng) {
    s.is_scored = true;
    for (index, node) in s.node_names().iter().enumerate() {
        decorate(&mut s.nodes[index], rng);
        for _ in 0..rng.between(0, 3) {
            neighbour(s.run(rng, node), rng);
        }
    }
    let requests = rng.pick(&[
        json!({}),
        json!({"cpu": "450m"}),
        json!({"memory": "900Mi"}),
        json!({"cpu": "200m", "memory": "600Mi"}),
    ]);
    s.spec()["containers"][0]["resources"] = json!({"requests": requests});
    if rng.chance(20) {
        let helper = container("helper", &[]).with(json!({"image": "example.com/helper"}));
        s.spec()[rng.pick(&["containers", "initContainers"])].push(helper);
    }
    if rng.chance(50) {
        for rule in [one_of("disk", &["hdd"]), one_of(ZONE, &rng.sample(&ZONES, 2))] {
            let term =
                json!({"weight": rng.between(1, 100), "preference": {"matchExpressions": [rule]}});
            s.spec()["affinity"]["nodeAffinity"][PREFERRED].push(term);
        }
    }
    for kind in ["podAffinity", "podAntiAffinity"].into_iter().filter(|_| rng.chance(35)) {
        prefer(&mut s.target, kind, rng.pick(&APPS), rng);
    }
    if rng.chance(30) {
        let effect = rng.pick(&["", "PreferNoSchedule", "NoSchedule"]);
        s.spec()["tolerations"] = json!([{"key": "busy", "operator": "Exists", "effect": effect}]);
    }
    spread(s, rng);
}

fn decorate(node: &mut Value, rng: &Rng) {
    for key in ["busy", "old"].into_iter().filter(|_| rng.chance(22)) {
        node["spec"]["taints"].push(json!({"key": key, "effect": "PreferNoSchedule"}));
    }
    for (image, size) in
        [("example.com/app:1", 650_000_000), ("example.com/helper:latest", 90_000_000)]
    {
        if rng.chance(40) {
            node["status"]["images"].push(json!({"names": [image], "sizeBytes": size}));
        }
    }
}

fn neighbour(pod: &mut Value, rng: &Rng) {
    pod["spec"]["containers"][0]["resources"] = json!({});
    for (resource, amounts) in [("cpu", ["150m", "400m"]), ("memory", ["256Mi", "1Gi"])] {
        if rng.chance(65) {
            request(pod, resource, rng.pick(&amounts));
        }
    }
    match rng.between(1, 100) {
        ..=18 => prefer(pod, rng.pick(&["podAffinity", "podAntiAffinity"]), "web", rng),
        19..=28 => require(pod, "podAffinity", json!([term("web", rng)])),
        _ => {}
    }
}

fn prefer(pod: &mut Value, kind: &str, app: &str, rng: &Rng) {
    let weighted = json!({"weight": rng.between(1, 100), "podAffinityTerm": term(app, rng)});
    pod["spec"]["affinity"][kind][PREFERRED].push(weighted);
}

fn term(app: &str, rng: &Rng) -> Value {
    let term = json!({"topologyKey": rng.pick(&[HOST, ZONE]), "labelSelector": app_selector(app)});
    term.with(rng.pick(&[
        json!({}),
        json!({}),
        json!({"namespaces": ["infra", NAMESPACE]}),
        json!({"namespaceSelector": {}}),
        json!({"namespaceSelector": {"matchLabels": {"team": rng.pick(&["retail", "platform"])}}}),
    ]))
}

/// The target's own constraints, or else a Service that brings the default ones into play.
fn spread(s: &mut Scenario, rng: &Rng) {
    if rng.chance(45) {
        for key in rng.sample(&[ZONE, HOST, "pool"], rng.between(1, 2)) {
            s.spec()["topologySpreadConstraints"].push(json!({
                "topologyKey": key,
                "maxSkew": rng.between(1, 3),
                "whenUnsatisfiable": "ScheduleAnyway",
                "labelSelector": app_selector("web"),
            }));
        }
    } else if rng.chance(70) {
        let spec = json!({"selector": {"app": "web"}, "clusterIP": "None"});
        s.others.push(item("v1", "Service", NAMESPACE, "web").with(json!({"spec": spec})));
    }
}
