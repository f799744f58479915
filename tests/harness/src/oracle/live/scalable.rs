//! Generators of a healthy workload, `web`, on nodes of which each has room for a few more replicas.

use serde_json::{Value, json};

use super::workloads::Story;
use crate::objects::{self, Edit, HOST, ZONE, item};
use crate::oracle::rng::Rng;
use crate::oracle::scenario::{ZONES, app_selector, offer, one_of, request};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
/// The one that the stand-in for a provisioner gives its volumes.
const DRIVER: &str = "made.csi.example.com";
const DEVICE: &str = "example.com/card";

type Rule = fn(&mut Story, &mut Value, &Rng);

/// With up to three rules that can end its scaling.
pub(super) fn with_rules(s: &mut Story, rng: &Rng) {
    let rules: [Rule; 11] = [
        spread,
        spread,
        spread,
        anti_affinity,
        anti_affinity,
        affinity,
        host_port,
        selector,
        device_plugin,
        repelled,
        quota,
    ];
    let mut web = begin(s, "Deployment", rng);
    for rule in rng.sample(&rules, rng.between(0, 3)) {
        rule(s, &mut web, rng);
    }
    s.acts.push(web);
}

/// Each replica gets a volume: a free local one, or a new one on a node with a limit on attachments.
pub(super) fn with_volumes(s: &mut Story, rng: &Rng) {
    let mut web = begin(s, "StatefulSet", rng);
    let (class, is_local) = (s.namespace.clone(), rng.chance(50));
    let mut storage = item("storage.k8s.io/v1", "StorageClass", "", &class).with(json!({
        "provisioner": if is_local { "kubernetes.io/no-provisioner" } else { DRIVER },
        "volumeBindingMode": "WaitForFirstConsumer",
    }));
    if !is_local && rng.chance(40) {
        storage["allowedTopologies"] =
            json!([{"matchLabelExpressions": [{"key": ZONE, "values": ZONES[..2]}]}]);
    }
    s.setting.push(storage);
    for node in s.nodes.clone() {
        if !is_local {
            let driver = json!({"name": DRIVER, "nodeID": node, "allocatable": {"count": rng.between(1, 4)}});
            s.setting.push(
                item("storage.k8s.io/v1", "CSINode", "", &node)
                    .with(json!({"spec": {"drivers": [driver]}})),
            );
            continue;
        }
        for index in 0..rng.between(0, 3) {
            let here = json!({"matchExpressions": [one_of(HOST, &[&node])]});
            s.setting.push(
                item("v1", "PersistentVolume", "", &format!("{class}-{node}-{index}")).with(
                    json!({
                        "spec": {
                            "storageClassName": class,
                            "accessModes": ["ReadWriteOnce"],
                            "capacity": {"storage": rng.pick(&["1Gi", "4Gi", "4Gi", "8Gi"])},
                            "local": {"path": "/mnt/disk"},
                            "nodeAffinity": {"required": {"nodeSelectorTerms": [here]}},
                        },
                        "status": {"phase": "Available"},
                    }),
                ),
            );
        }
    }
    let claim = json!({"storageClassName": class, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}});
    web["spec"].merge(json!({
        "replicas": 0,
        "serviceName": "web",
        "podManagementPolicy": "Parallel",
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
    }));
    if rng.chance(40) {
        spread(s, &mut web, rng);
    }
    s.binds_claims = true;
    s.acts.push(web);
}

/// Each replica gets one or two devices of its node.
pub(super) fn with_devices(s: &mut Story, rng: &Rng) {
    let mut web = begin(s, "Deployment", rng);
    let (api, class) = ("resource.k8s.io/v1", s.namespace.clone());
    let driver = format!("{class}.example.com");
    let selector = |text: String| json!([{"cel": {"expression": text}}]);
    s.setting
        .push(item(api, "DeviceClass", "", &class).with(
            json!({"spec": {"selectors": selector(format!("device.driver == '{driver}'"))}}),
        ));
    for node in &s.nodes {
        let device = |index| json!({"name": format!("gpu-{index}"), "attributes": {"large": {"bool": rng.chance(70)}}});
        s.setting.push(item(api, "ResourceSlice", "", &format!("{class}-{node}")).with(
            json!({"spec": {
                "driver": driver,
                "nodeName": node,
                "pool": {"name": node, "generation": 1, "resourceSliceCount": 1},
                "devices": (0..rng.between(0, 4)).map(device).collect::<Value>(),
            }}),
        ));
    }
    let mut wanted = json!({"deviceClassName": class, "count": rng.between(1, 2)});
    if rng.chance(50) {
        wanted["selectors"] = selector(format!("device.attributes['{driver}'].large"));
    }
    let spec = json!({"spec": {"devices": {"requests": [{"name": "gpu", "exactly": wanted}]}}});
    s.setting
        .push(item(api, "ResourceClaimTemplate", &s.namespace, "gpu").with(json!({"spec": spec})));
    web["spec"]["replicas"] = json!(0);
    pod_spec(&mut web)["resourceClaims"] =
        json!([{"name": "gpu", "resourceClaimTemplateName": "gpu"}]);
    if rng.chance(30) {
        spread(s, &mut web, rng);
    }
    s.acts.push(web);
}

/// Replaces the story's nodes with more, which differ in size and in what they run.
fn begin(s: &mut Story, kind: &str, rng: &Rng) -> Value {
    s.setting.retain(|object| object["kind"] != "Node");
    s.nodes = (0..rng.between(3, 7)).map(|index| format!("node-{index}")).collect();
    for (index, name) in s.nodes.clone().iter().enumerate() {
        let mut node = objects::node(name, rng.pick(&["2", "3", "4"]), rng.pick(&["3Gi", "8Gi"]));
        offer(&mut node, "pods", rng.pick(&["4", "110", "110"]));
        offer(&mut node, DEVICE, rng.pick(&["0", "2", "3"]));
        let labels = &mut node["metadata"]["labels"];
        labels.merge(json!({"rack": rng.pick(&["r1", "r2", "r3"]), "disk": rng.pick(&["ssd", "ssd", "hdd"])}));
        if rng.chance(95) {
            labels[ZONE] = json!(ZONES[if rng.chance(75) { index % 3 } else { rng.between(0, 2) }]);
        }
        match rng.between(1, 14) {
            1 if index > 0 => node["spec"]["unschedulable"] = json!(true),
            2 if index > 0 => {
                node["spec"]["taints"] = json!([{"key": "batch", "effect": "NoSchedule"}])
            }
            _ => {}
        }
        s.setting.push(node);
        if rng.chance(60) {
            s.occupy(name, rng.pick(&["300m", "1", "1900m"]));
        }
    }
    let mut web = s.workload(kind, "web", rng.pick(&["600m", "900m", "1300m"]));
    web["spec"]["replicas"] = json!(rng.between(0, 3));
    request(&mut web["spec"]["template"], "memory", rng.pick(&["256Mi", "1100Mi"]));
    web
}

fn pod_spec(web: &mut Value) -> &mut Value {
    &mut web["spec"]["template"]["spec"]
}

fn term(app: &str, key: &str) -> Value {
    json!({"topologyKey": key, "labelSelector": app_selector(app)})
}

fn spread(_: &mut Story, web: &mut Value, rng: &Rng) {
    let constraints = &mut pod_spec(web)["topologySpreadConstraints"];
    let key = rng.pick(&[ZONE, ZONE, HOST, HOST, "rack"]);
    if constraints.as_array().into_iter().flatten().any(|it| it["topologyKey"] == key) {
        return;
    }
    let own = json!({"maxSkew": rng.pick(&[1, 1, 2]), "whenUnsatisfiable": "DoNotSchedule"});
    let more = rng.pick(&[
        json!({}),
        json!({}),
        json!({"minDomains": 4}),
        json!({"nodeTaintsPolicy": "Honor"}),
        json!({"nodeAffinityPolicy": "Ignore"}),
        json!({"matchLabelKeys": ["pod-template-hash"]}),
    ]);
    constraints.push(term(rng.pick(&["web", "web", "web", "web", "db"]), key).with(own).with(more));
}

fn anti_affinity(_: &mut Story, web: &mut Value, rng: &Rng) {
    let (app, key) =
        rng.pick(&[("web", HOST), ("web", HOST), ("web", ZONE), ("web", "rack"), ("db", HOST)]);
    pod_spec(web)["affinity"]["podAntiAffinity"][REQUIRED].push(term(app, key));
}

fn affinity(_: &mut Story, web: &mut Value, rng: &Rng) {
    let (app, key) = rng.pick(&[("web", ZONE), ("db", ZONE), ("db", HOST)]);
    pod_spec(web)["affinity"]["podAffinity"][REQUIRED].push(term(app, key));
}

fn host_port(_: &mut Story, web: &mut Value, _: &Rng) {
    pod_spec(web)["containers"][0]["ports"] = json!([{"containerPort": 80, "hostPort": 8080}]);
}

fn selector(_: &mut Story, web: &mut Value, _: &Rng) {
    pod_spec(web)["nodeSelector"] = json!({"disk": "ssd"});
}

fn device_plugin(_: &mut Story, web: &mut Value, rng: &Rng) {
    pod_spec(web)["containers"][0]["resources"]["limits"][DEVICE] = json!(rng.pick(&["1", "2"]));
}

/// A neighbour that keeps `web` off its node or its rack.
fn repelled(s: &mut Story, _: &mut Value, rng: &Rng) {
    if let Some(pod) = s.setting.iter_mut().find(|object| object["kind"] == "Pod") {
        pod["spec"]["affinity"]["podAntiAffinity"][REQUIRED]
            .push(term("web", rng.pick(&[HOST, "rack"])));
    }
}

fn quota(s: &mut Story, _: &mut Value, rng: &Rng) {
    let hard =
        json!({"pods": rng.pick(&["9", "12", "40"]), "requests.cpu": rng.pick(&["9", "12", "40"])});
    s.acts.push(
        item("v1", "ResourceQuota", &s.namespace, "share").with(json!({"spec": {"hard": hard}})),
    );
}
