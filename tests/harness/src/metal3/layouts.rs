//! The operator and Ironic as each way of installing them leaves them. Each operator watches only
//! its own namespace, so that many can share a control plane.

use serde_json::{Value, json};

use super::objects::{LONG_AGO, condition, secret};
use crate::objects::{Edit, item};

pub const NODE: &str = "management";
pub const USER: &str = "ironic-user";
pub const PASSWORD: &str = "canary-of-ironic";
/// The bcrypt hash of [`PASSWORD`], at the lowest cost.
pub const HASH: &str = "$2b$04$tFunRVV7B.fXGPzKB0TYFOgvkLuMwcU4dAQikVpd8lfWIvwe3qRwK";
pub const OPERATOR: &str = "baremetal-operator-controller-manager";

pub fn htpasswd() -> String {
    format!("{USER}:{HASH}\n")
}

/// A workload's one pod is `<name>-0`.
pub fn upstream(namespace: &str, endpoint: &str) -> Vec<Value> {
    let operator = json!({
        "name": "manager",
        "image": "metal3-io/baremetal-operator:v0.13.2",
        "args": ["--enable-leader-election", format!("--namespace={namespace}")],
        "envFrom": [{"configMapRef": {"name": "ironic-settings"}}],
    });
    let mounts = [
        ("/opt/metal3/auth/ironic", "ironic-credentials"),
        ("/opt/metal3/certs/ca", "ironic-cacert"),
    ];
    let ironic = json!({"name": "ironic", "image": "metal3-io/ironic:main"});
    let mut objects = vec![
        item("v1", "ConfigMap", namespace, "ironic-settings")
            .with(json!({"data": {"IRONIC_ENDPOINT": endpoint}})),
        secret(
            namespace,
            "ironic-credentials",
            json!({"username": format!("{USER}\n"), "password": format!("{PASSWORD}\n")}),
        ),
        secret(namespace, "ironic-htpasswd", json!({"htpasswd": htpasswd()})),
    ];
    objects.extend(workload(namespace, "ironic", ironic, &[("/auth/ironic", "ironic-htpasswd")]));
    objects.extend(workload(namespace, OPERATOR, operator, &mounts));
    objects
}

/// `certificate` is Ironic's own, which is all that the operator trusts.
pub fn standalone(namespace: &str, certificate: &str) -> Vec<Value> {
    let operator = json!({
        "name": "manager",
        "image": "metal3-io/baremetal-operator:v0.14.0",
        "env": [
            {"name": "IRONIC_NAME", "value": "ironic"},
            {"name": "POD_NAMESPACE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}},
            {"name": "WATCH_NAMESPACE", "value": "$(POD_NAMESPACE)"},
        ],
    });
    let ironic = json!({"name": "ironic", "image": "metal3-io/ironic:main", "ports": [{"name": "api", "containerPort": 6385}]});
    let mut objects = vec![
        item("ironic.metal3.io/v1alpha1", "Ironic", namespace, "ironic").with(json!({
            "spec": {"apiCredentialsName": "ironic-service-x7k2p", "tls": {"certificateName": "ironic-tls"}},
            "status": {"conditions": [condition("Ready", "True", "DeploymentAvailable", "")]},
        })),
        secret(namespace, "ironic-service-x7k2p", json!({"username": USER, "password": PASSWORD, "htpasswd": htpasswd()})),
        secret(namespace, "ironic-tls", json!({"tls.crt": certificate})),
        service(namespace, "ironic", "ironic-service", json!({"port": 443, "targetPort": "api"})),
    ];
    objects.extend(workload(namespace, "ironic-service", ironic, &[]));
    objects.extend(workload(namespace, OPERATOR, operator, &[]));
    objects
}

pub fn openshift(namespace: &str) -> Vec<Value> {
    let set = |name, value: &str| json!({"name": name, "value": value});
    let operator = json!({
        "name": "metal3-baremetal-operator",
        "image": "release@sha256:0123",
        "command": ["/baremetal-operator"],
        "args": ["--health-addr", ":9446", "-build-preprov-image"],
        "env": [
            set("WATCH_NAMESPACE", namespace),
            set("IRONIC_ENDPOINT", &format!("https://metal3-state.{namespace}.svc.cluster.local:6385/v1/")),
            set("IRONIC_INSECURE", "true"),
            set("METAL3_AUTH_ROOT_DIR", "/auth"),
        ],
    });
    let users = json!({"name": "IRONIC_HTPASSWD", "valueFrom": {"secretKeyRef": {"name": "metal3-ironic-password", "key": "htpasswd"}}});
    let ironic = json!({"name": "metal3-ironic", "image": "release@sha256:4567", "env": [users]});
    let installer = json!({"name": "cluster-baremetal-operator", "image": "release@sha256:89ab", "command": ["/usr/bin/cluster-baremetal-operator"]});
    let mut objects = vec![
        secret(
            namespace,
            "metal3-ironic-password",
            json!({"username": USER, "password": PASSWORD, "htpasswd": htpasswd()}),
        ),
        service(namespace, "metal3-state", "metal3", json!({"port": 6385})),
    ];
    objects.extend(workload(namespace, "cluster-baremetal-operator", installer, &[]));
    objects.extend(workload(namespace, "metal3", ironic, &[]));
    objects.extend(workload(
        namespace,
        "metal3-baremetal-operator",
        operator,
        &[("/auth/ironic", "metal3-ironic-password")],
    ));
    objects
}

fn service(namespace: &str, name: &str, app: &str, port: Value) -> Value {
    // Headless, since the tests' control plane has few addresses to give.
    item("v1", "Service", namespace, name)
        .with(json!({"spec": {"clusterIP": "None", "selector": {"app": app}, "ports": [port]}}))
}

/// A Deployment and its Ready pod. `mounts` are paths, each with the name of a Secret.
fn workload(
    namespace: &str,
    name: &str,
    mut container: Value,
    mounts: &[(&str, &str)],
) -> [Value; 2] {
    container["volumeMounts"] =
        mounts.iter().map(|(path, secret)| json!({"name": secret, "mountPath": path})).collect();
    let volumes: Value = mounts
        .iter()
        .map(|(_, secret)| json!({"name": secret, "secret": {"secretName": secret}}))
        .collect();
    let labels = json!({"app": name});
    let template = json!({"metadata": {"labels": labels}, "spec": {"nodeName": NODE, "containers": [container], "volumes": volumes}});
    let running = json!({"name": container["name"], "image": container["image"], "imageID": "", "ready": true, "restartCount": 0, "state": {"running": {"startedAt": LONG_AGO}}});
    let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": LONG_AGO});
    let status = json!({"phase": "Running", "podIP": "192.0.2.2", "conditions": [ready], "containerStatuses": [running]});
    [
        item("v1", "Pod", namespace, &format!("{name}-0")).with(template.clone()).with(json!({"status": status})),
        item("apps/v1", "Deployment", namespace, name).with(json!({"spec": {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}})),
    ]
}
