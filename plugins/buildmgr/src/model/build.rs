//! The builds that manifests describe, and what each comes to in one cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use unstuck_core::Name;
use unstuck_core::objects::{DecodeContext, Object, from_json};
use unstuck_core::snapshot::Snapshot;

use super::step::Step;
use super::{federation, job};
use crate::kinds::{
    BuildManager, DynamicObject, FederatedBuildManager, FederatedNamespace, FederatedRobot,
    KubeFedCluster, Robot, without_nulls,
};

pub const TARGET_ROBOT: &str = "robolaunch.io/target-robot";

/// A BuildManager or a FederatedBuildManager.
pub struct Build {
    pub object: DynamicObject,
}

/// A BuildManager's own content.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spec {
    pub labels: BTreeMap<Name, Name>,
    pub steps: Vec<Step>,
}

impl Spec {
    pub fn parse(manager: &Value) -> Result<Self, String> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Wire {
            metadata: Section,
            spec: Section,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Section {
            labels: BTreeMap<Name, Name>,
            steps: Vec<Step>,
        }
        let wire: Wire =
            from_json(&without_nulls(manager).to_string()).map_err(|error| error.to_string())?;
        Ok(Self { labels: wire.metadata.labels, steps: wire.spec.steps })
    }

    pub fn robot(&self) -> Option<&Name> {
        self.labels.get(TARGET_ROBOT).filter(|name| !name.is_empty())
    }

    /// Whether a stored BuildManager says the same. Others may have added labels to it.
    pub fn is_stored_in(&self, manager: &DynamicObject) -> bool {
        Self::parse(&manager.json).is_ok_and(|stored| {
            stored.steps == self.steps
                && self.labels.iter().all(|(key, value)| stored.labels.get(key) == Some(value))
        })
    }
}

impl Build {
    /// Those among the manifests. A Robot that embeds steps has a build, `<robot>-build`.
    pub fn all(manifests: &Snapshot) -> Vec<Self> {
        let embedded = manifests.all::<Robot>().filter_map(|robot| {
            let spec = robot.json["spec"].get("buildManagerTemplate").filter(|template| template["steps"].is_array())?;
            let metadata = json!({"name": format!("{}-build", robot.name()), "namespace": robot.metadata.namespace, "labels": {TARGET_ROBOT: robot.name()}});
            BuildManager::decode(&json!({"metadata": metadata, "spec": spec}).to_string(), &mut DecodeContext::default()).ok().map(Arc::new)
        });
        let plain = manifests
            .all::<BuildManager>()
            .cloned()
            .chain(embedded)
            .map(|manager| DynamicObject::clone(&manager));
        let federated =
            manifests.all::<FederatedBuildManager>().map(|manager| DynamicObject::clone(manager));
        federated.chain(plain).map(|object| Self { object }).collect()
    }

    pub fn name(&self) -> &Name {
        self.object.name()
    }

    pub fn namespace(&self) -> &Name {
        &self.object.metadata.namespace
    }

    pub fn is_federated(&self) -> bool {
        self.object.kind == FederatedBuildManager::KIND
    }

    /// The BuildManager that a cluster gets.
    pub fn manager_in(&self, cluster: &str) -> Result<Value, String> {
        match self.is_federated() {
            true => federation::member_object(&self.object, BuildManager::KIND, cluster),
            false => Ok(self.manifest()),
        }
    }

    /// Of all that decides what any cluster gets.
    pub fn digest(&self) -> String {
        let mut manifest = self.manifest();
        manifest["spec"].as_object_mut().map(|spec| spec.remove("placement"));
        let labels = (!self.is_federated()).then(|| &manifest["metadata"]["labels"]);
        job::digest(&json!([labels, manifest["spec"]]))
    }

    /// The object as it is applied, without what a server added to a saved copy.
    pub fn manifest(&self) -> Value {
        let json = &self.object.json;
        let mut annotations = json["metadata"]["annotations"].clone();
        annotations.as_object_mut().map(|annotations| {
            annotations.remove("kubectl.kubernetes.io/last-applied-configuration")
        });
        let metadata = json!({"name": self.name(), "namespace": self.namespace(), "labels": json["metadata"]["labels"], "annotations": annotations});
        without_nulls(
            &json!({"apiVersion": json["apiVersion"], "kind": json["kind"], "metadata": metadata, "spec": json["spec"]}),
        )
    }
}

/// Every object among the manifests.
pub fn documents(manifests: &Snapshot) -> Vec<&DynamicObject> {
    let mut all = Vec::<&DynamicObject>::new();
    macro_rules! fetch {
        ($($kind:ty),*) => {$(all.extend(manifests.all::<$kind>().map(|object| &***object));)*};
    }
    fetch!(
        BuildManager,
        FederatedBuildManager,
        Robot,
        FederatedRobot,
        FederatedNamespace,
        KubeFedCluster
    );
    all
}
