//! The models of the heavy shape, with all that charts, injectors and kubelets add to real objects.

use serde_json::{Value, json};

use crate::objects::{Edit, HOST, ZONE, container, item, requirement};
use crate::scale_fixtures::model::uid;
use crate::scale_fixtures::plain;

const NAMESPACE: &str = "team-qqspc";
const DRIVER: &str = "disk.example.com";
const HASH: &str = "5d8f7c9b64";
const THEN: &str = "2026-01-05T09:00:00Z";

pub(super) fn fixtures() -> Vec<Value> {
    let class = |name, value| {
        item("scheduling.k8s.io/v1", "PriorityClass", "", name).with(json!({"value": value}))
    };
    let storage = item("storage.k8s.io/v1", "StorageClass", "", "disk")
        .with(json!({"provisioner": DRIVER, "volumeBindingMode": "WaitForFirstConsumer"}));
    vec![class("batch", -5), class("high", 1000), class("daemon", 100_000), storage]
}

/// Its blank is not that of the models' own namespace, which must outlive it.
pub(super) fn namespace() -> Value {
    item("v1", "Namespace", "", "team-qqapp")
        .with(json!({"metadata": {"uid": uid(3, "00000", "qqapp")}}))
}

pub(super) fn node(is_reserved: bool) -> [Value; 2] {
    let condition = |(r#type, status): (&str, &str)| {
        json!({
            "type": r#type, "status": status, "lastHeartbeatTime": THEN, "lastTransitionTime": THEN,
            "reason": format!("KubeletReports{type}"), "message": "the kubelet is posting its status",
        })
    };
    let conditions = [
        ("MemoryPressure", "False"),
        ("DiskPressure", "False"),
        ("PIDPressure", "False"),
        ("Ready", "True"),
    ];
    let taints = is_reserved.then(|| json!([{"key": "reserved", "effect": "NoSchedule"}]));
    let node = plain::node(50).with(json!({
        "metadata": {
            "labels": {
                "kubernetes.io/arch": "amd64",
                "kubernetes.io/os": "linux",
                "node.kubernetes.io/instance-type": "general-16",
                "topology.kubernetes.io/region": "north",
                "example.com/capacity-type": "on-demand",
                "example.com/node-image": "linux-2026.01.05",
            },
            "annotations": {"volumes.kubernetes.io/controller-managed-attach-detach": "true"},
        },
        "spec": {"providerID": "example://zone-qqzon/machine-qqnod", "taints": taints},
        "status": {"conditions": conditions.map(condition)},
    }));
    let driver = json!({"name": DRIVER, "nodeID": "machine-qqnod", "allocatable": {"count": 25}});
    let limits = item("storage.k8s.io/v1", "CSINode", "", "node-qqnod").with(
        json!({"metadata": {"uid": uid(4, "00000", "qqnod")}, "spec": {"drivers": [driver]}}),
    );
    [node, limits]
}

fn selector(app: &str) -> Value {
    json!({"matchLabels": {"app.kubernetes.io/name": app}})
}

pub(super) fn anti_affinity(app: &str) -> Value {
    let term = json!({"topologyKey": HOST, "labelSelector": selector(&format!("app-{app}"))});
    json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}})
}

pub(super) fn spread(app: &str) -> Value {
    let rule = json!({"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"});
    json!({"topologySpreadConstraints": [rule.with(json!({"labelSelector": selector(app)}))]})
}

pub(super) fn high() -> Value {
    json!({"priorityClassName": "high"})
}

pub(super) fn daemon() -> Value {
    json!({"priorityClassName": "daemon", "tolerations": [{"operator": "Exists"}]})
}

pub(super) struct App {
    pub kind: &'static str,
    pub name: &'static str,
    pub replicas: usize,
    /// What sets its pods' spec apart.
    pub spec: Value,
    pub running: bool,
}

impl App {
    fn name(&self) -> String {
        format!("{}-qqapp", self.name)
    }

    fn object(&self, version: &str, kind: &str, name: &str) -> Value {
        let sort = kind.bytes().chain(self.name.bytes()).fold(0, u8::wrapping_add);
        let pod = if name.contains("qqpod") { "qqpod" } else { "00000" };
        let is_shared = matches!(kind, "PersistentVolume" | "VolumeAttachment");
        item(version, kind, if is_shared { "" } else { NAMESPACE }, name)
            .with(json!({"metadata": {"uid": uid(sort, "qqapp", pod)}}))
    }

    fn template(&self) -> Value {
        let name = self.name();
        let setting = |index| match index {
            0 => {
                json!({"name": "DATABASE_URL", "value": format!("postgres://db-qqapp.{NAMESPACE}.svc:5432/app")})
            }
            1 => {
                json!({"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}})
            }
            _ => {
                json!({"name": format!("SETTING_NUMBER_{index}"), "value": format!("value-{index}-of-{name}")})
            }
        };
        let probe = json!({"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 5});
        let usual = json!({
            "image": format!("registry.example.com/{NAMESPACE}/{name}:2026.1.5"),
            "securityContext": {"runAsNonRoot": true, "capabilities": {"drop": ["ALL"]}},
            "volumeMounts": [{"name": "config", "mountPath": "/etc/app", "readOnly": true}],
        });
        let main = container("app", &[("cpu", "77777m"), ("memory", "1Gi")]).with(json!({
            "args": ["serve", "--port=8080", "--log-format=json"],
            "env": (0..12).map(setting).collect::<Value>(),
            "ports": [{"name": "http", "containerPort": 8080}],
            "resources": {"limits": {"memory": "2Gi"}},
            "readinessProbe": probe,
            "livenessProbe": probe,
        }));
        let proxy = container("proxy", &[("cpu", "20m"), ("memory", "64Mi")]);
        json!({
            "metadata": {
                "labels": {
                    "app.kubernetes.io/name": name,
                    "app.kubernetes.io/version": "2026.1.5",
                    "app.kubernetes.io/managed-by": "Helm",
                    "helm.sh/chart": "service-4.2.0",
                },
                "annotations": {
                    "checksum/config": "0f".repeat(32),
                    "prometheus.io/scrape": "true",
                    "proxy.example.com/status": r#"{"containers":["proxy"],"revision":"default"}"#,
                },
            },
            "spec": self.spec.clone().with(json!({
                "containers": [main.with(usual.clone()), proxy.with(usual)],
                "volumes": [{"name": "config", "configMap": {"name": name}}],
            })),
        })
    }

    /// The workloads from the top down, and then a Service and a budget.
    pub(super) fn shared(&self) -> Vec<Value> {
        let (name, count, selector) = (self.name(), self.replicas, selector(&self.name()));
        let mut objects = self.workloads();
        if matches!(self.kind, "Deployment" | "StatefulSet") {
            let service = json!({"clusterIP": "None", "selector": selector["matchLabels"]});
            objects.push(self.object("v1", "Service", &name).with(json!({"spec": service})));
            objects.push(self.object("policy/v1", "PodDisruptionBudget", &name).with(json!({
                "spec": {"maxUnavailable": 1, "selector": selector},
                "status": {"disruptionsAllowed": u8::from(self.running), "expectedPods": count},
            })));
        }
        objects
    }

    fn workloads(&self) -> Vec<Value> {
        let (name, count) = (self.name(), self.replicas);
        let spec = json!({"template": self.template(), "selector": selector(&name)});
        let counted = json!({"spec": spec.clone().with(json!({"replicas": count})), "status": {"replicas": count}});
        let top =
            self.object(if self.kind == "Job" { "batch/v1" } else { "apps/v1" }, self.kind, &name);
        match self.kind {
            "Job" => vec![top.with(json!({
                "spec": spec.with(json!({"parallelism": count, "manualSelector": true})),
                "status": {"active": count, "startTime": THEN},
            }))],
            "DaemonSet" => vec![top.with(json!({
                "spec": spec,
                "status": {"desiredNumberScheduled": count, "currentNumberScheduled": count},
            }))],
            "StatefulSet" => vec![top.with(counted)],
            _ => {
                let set = self.object("apps/v1", "ReplicaSet", &format!("{name}-{HASH}"));
                let set = set.with(owned_by(&top)).with(counted.clone());
                vec![top.with(counted), set]
            }
        }
    }

    /// A pod, and the storage of a StatefulSet's.
    pub(super) fn each(&self) -> Vec<Value> {
        let owner = self.workloads().pop().unwrap_or_default();
        let name = format!("{}-qqpod", crate::objects::name(&owner));
        let mut pod = self.object("v1", "Pod", &name).with(self.template()).with(owned_by(&owner));
        let token = json!({"sources": [
            {"serviceAccountToken": {"path": "token", "expirationSeconds": 3607}},
            {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        ]});
        pod["spec"]["volumes"].push(json!({"name": "kube-api-access-qqpod", "projected": token}));
        pod["spec"]["serviceAccountName"] = json!(self.name());
        pod["status"] = self.status();
        if self.running {
            pod["spec"]["nodeName"] = json!("node-qqnod");
        }
        let mut objects = Vec::new();
        match self.kind {
            "Deployment" => pod["metadata"]["labels"]["pod-template-hash"] = json!(HASH),
            "DaemonSet" => {
                let term =
                    json!({"matchFields": [requirement("metadata.name", "In", &["node-qqnod"])]});
                pod["spec"]["affinity"]["nodeAffinity"] = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
            }
            "StatefulSet" => {
                pod["metadata"]["labels"]["statefulset.kubernetes.io/pod-name"] = json!(name);
                let claim = json!({"claimName": format!("data-{name}")});
                pod["spec"]["volumes"]
                    .push(json!({"name": "data", "persistentVolumeClaim": claim}));
                objects = self.storage(&name);
            }
            _ => {}
        }
        objects.push(pod);
        objects
    }

    fn storage(&self, pod: &str) -> Vec<Value> {
        let (claim, volume) = (format!("data-{pod}"), format!("disk-{pod}"));
        let both = json!({
            "spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": "disk"},
            "status": {"phase": "Bound"},
        });
        let zone = json!({"matchExpressions": [requirement(ZONE, "In", &["zone-qqzon"])]});
        let mut objects = vec![
            self.object("v1", "PersistentVolumeClaim", &claim).with(both.clone()).with(json!({
                "metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
                "spec": {"volumeName": volume, "resources": {"requests": {"storage": "10Gi"}}},
            })),
            self.object("v1", "PersistentVolume", &volume).with(both).with(json!({"spec": {
                "capacity": {"storage": "10Gi"},
                "claimRef": {"namespace": NAMESPACE, "name": claim},
                "csi": {"driver": DRIVER, "volumeHandle": volume},
                "nodeAffinity": {"required": {"nodeSelectorTerms": [zone]}},
            }})),
        ];
        let source = json!({"persistentVolumeName": volume});
        objects.extend(self.running.then(|| {
            self.object("storage.k8s.io/v1", "VolumeAttachment", &volume).with(
                json!({"spec": {"attacher": DRIVER, "nodeName": "node-qqnod", "source": source}}),
            )
        }));
        objects
    }

    fn status(&self) -> Value {
        let condition =
            |r#type| json!({"type": r#type, "status": "True", "lastTransitionTime": THEN});
        if !self.running {
            let refusal = json!({"status": "False", "reason": "Unschedulable", "message": "Insufficient cpu."});
            return json!({"conditions": [condition("PodScheduled").with(refusal)]});
        }
        let container = |(name, cpu, memory)| {
            let requests = json!({"cpu": cpu, "memory": memory});
            json!({
                "name": name, "ready": true, "started": true, "restartCount": 0,
                "state": {"running": {"startedAt": THEN}},
                "image": format!("registry.example.com/{NAMESPACE}/{}:2026.1.5", self.name()),
                "imageID": format!("registry.example.com/{NAMESPACE}@sha256:{}", "1e".repeat(32)),
                "containerID": format!("containerd://qqappqqpod{}", "2d".repeat(27)),
                "allocatedResources": requests,
                "resources": {"requests": requests},
            })
        };
        let types = [
            "PodReadyToStartContainers",
            "Initialized",
            "Ready",
            "ContainersReady",
            "PodScheduled",
        ];
        let containers = [("app", "77777m", "1Gi"), ("proxy", "20m", "64Mi")].map(container);
        json!({
            "phase": "Running", "startTime": THEN, "hostIP": "198.51.100.1", "podIP": "203.0.113.1",
            "conditions": types.map(condition),
            "containerStatuses": containers,
        })
    }
}

fn owned_by(owner: &Value) -> Value {
    let Value::Object(metadata) = &owner["metadata"] else { return Value::Null };
    json!({"metadata": {"ownerReferences": [{
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": true,
        "name": metadata["name"], "uid": metadata["uid"],
    }]}})
}
