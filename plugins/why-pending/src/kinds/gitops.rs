//! The objects of Flux and Argo CD.

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use unstuck_core::objects::{Condition, Kind, Meta, Object, ObjectRef};
use unstuck_core::snapshot::Snapshot;
use unstuck_core::{Name, object};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Kustomization {
    metadata: Meta,
    spec: FluxSpec,
    status: FluxStatus,
}
object!(Kustomization => Kind::custom::<Self>("kustomize.toolkit.fluxcd.io", "v1", "Kustomization", "kustomizations"));

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct HelmRelease {
    metadata: Meta,
    spec: FluxSpec,
    status: FluxStatus,
}
object!(HelmRelease => Kind::custom::<Self>("helm.toolkit.fluxcd.io", "v2", "HelmRelease", "helmreleases"));

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FluxSpec {
    depends_on: Vec<Dependency>,
    pub suspend: bool,
    wait: bool,
    health_checks: Vec<HealthCheck>,
    pub drift_detection: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Dependency {
    name: Name,
    namespace: Option<Name>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HealthCheck {
    kind: Name,
    name: Name,
    namespace: Option<Name>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FluxStatus {
    conditions: Vec<Condition>,
    #[serde(rename = "inventory", deserialize_with = "lists_priority_class")]
    ships_priority_classes: bool,
}

fn lists_priority_class<'de, D: Deserializer<'de>>(inventory: D) -> Result<bool, D::Error> {
    let inventory = Value::deserialize(inventory)?;
    let mut ids = inventory["entries"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|entry| entry["id"].as_str());
    Ok(ids.any(|id| id.ends_with("_scheduling.k8s.io_PriorityClass")))
}

/// A Kustomization or a HelmRelease.
#[derive(Clone, Copy)]
pub struct Flux<'s> {
    pub kind: Kind,
    pub metadata: &'s Meta,
    pub spec: &'s FluxSpec,
    status: &'s FluxStatus,
}

impl<'s> Flux<'s> {
    pub const KINDS: [Kind; 2] = [HelmRelease::KIND, Kustomization::KIND];

    pub fn all(snapshot: &'s Snapshot) -> impl Iterator<Item = Self> {
        let view = |kind, metadata, spec, status| Self { kind, metadata, spec, status };
        let releases = snapshot
            .all::<HelmRelease>()
            .map(move |r| view(HelmRelease::KIND, &r.metadata, &r.spec, &r.status));
        releases.chain(
            snapshot
                .all::<Kustomization>()
                .map(move |k| view(Kustomization::KIND, &k.metadata, &k.spec, &k.status)),
        )
    }

    pub fn get(snapshot: &'s Snapshot, object: &ObjectRef) -> Option<Self> {
        Self::all(snapshot)
            .find(|flux| flux.metadata.name == object.name && flux.reference() == *object)
    }

    pub fn reference(&self) -> ObjectRef {
        ObjectRef {
            kind: self.kind.name.into(),
            namespace: self.metadata.namespace.clone(),
            name: self.metadata.name.clone(),
        }
    }

    pub fn dependencies(self) -> impl Iterator<Item = ObjectRef> {
        self.spec.depends_on.iter().map(move |dependency| ObjectRef {
            kind: self.kind.name.into(),
            namespace: dependency.namespace.as_ref().unwrap_or(&self.metadata.namespace).clone(),
            name: dependency.name.clone(),
        })
    }

    pub fn ready(&self) -> Option<&'s Condition> {
        Condition::find(&self.status.conditions, "Ready")
    }

    pub fn ships_priority_classes(&self) -> bool {
        self.status.ships_priority_classes
    }

    /// A stuck object alternates between False and Unknown.
    pub fn is_ready(&self) -> bool {
        self.ready().is_some_and(Condition::is_true)
    }

    /// Whether it waits for the object to be healthy. `applier` is what applied that object.
    pub fn checks(&self, object: &ObjectRef, applier: Option<&ObjectRef>) -> bool {
        // With `wait`, Flux ignores the list of health checks.
        if self.kind == HelmRelease::KIND || self.spec.wait {
            return applier.is_some_and(|applier| {
                applier.name == self.metadata.name && *applier == self.reference()
            });
        }
        self.spec.health_checks.iter().any(|check| {
            (&check.kind, &check.name) == (&object.kind, &object.name)
                && *check.namespace.as_ref().unwrap_or(&self.metadata.namespace) == object.namespace
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Application {
    pub metadata: Meta,
    spec: ApplicationSpec,
}
object!(Application => Kind::custom::<Self>("argoproj.io", "v1alpha1", "Application", "applications"));

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ApplicationSpec {
    sync_policy: SyncPolicy,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SyncPolicy {
    automated: Value,
}

impl Application {
    pub fn self_heals(&self) -> bool {
        let automated = &self.spec.sync_policy.automated;
        automated["selfHeal"] == true && automated["enabled"] != false
    }
}
