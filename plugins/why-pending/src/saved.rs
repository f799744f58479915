//! What `--save` keeps of the parts of objects that can hold secrets.

use serde_json::Value;
use unstuck_common::{
    objects::{Object, Pool},
    saved::{self, Masks, Policy},
    snapshot::Kind,
};

use crate::kinds::{Application, ConfigMap, HelmRelease, Kustomization};

/// Every annotation that an analysis reads.
const ANNOTATIONS: [&str; 13] = [
    "argocd.argoproj.io/tracking-id",
    "cluster-autoscaler.kubernetes.io/safe-to-evict",
    "deployment.kubernetes.io/revision",
    "karpenter.sh/do-not-disrupt",
    "kubernetes.io/limit-ranger",
    "kustomize.toolkit.fluxcd.io/reconcile",
    "kustomize.toolkit.fluxcd.io/ssa",
    "meta.helm.sh/release-name",
    "pv.kubernetes.io/bind-completed",
    "storageclass.kubernetes.io/is-default-class",
    "volume.beta.kubernetes.io/storage-class",
    "volume.kubernetes.io/selected-node",
    "vpaUpdates",
];
/// Stands for an entry of a ConfigMap that declares a pod template.
const TEMPLATE: &str = "kind: Pod";

pub const POLICY: Policy = Policy {
    hosts: true,
    annotations: |key| ANNOTATIONS.contains(&key),
    config: |_, value| value == TEMPLATE,
    trim,
    ..Policy::STRICT
};

fn trim(kind: Kind, object: &mut Value, _: &mut Masks) {
    // The rest of a Git controller's object holds Helm values, substitutions and patches.
    if kind == HelmRelease::KIND || kind == Kustomization::KIND {
        let spec = ["dependsOn", "driftDetection", "healthChecks", "suspend", "wait"];
        saved::retain(object, "spec", &spec);
        saved::retain(object, "status", &["conditions", "inventory"]);
    } else if kind == Application::KIND {
        saved::retain(object, "spec", &["syncPolicy"]);
        saved::retain(object, "status", &[]);
        saved::retain(object, "operation", &[]);
    } else if kind == ConfigMap::KIND
        && let Ok(map) = ConfigMap::decode(&object.to_string(), &mut Pool::default())
    {
        object["data"] = map.template_keys.iter().map(|key| (key.as_str(), TEMPLATE)).collect();
    }
}
