//! The kinds that buildmgr reads. A namespace has few of them, so most are kept whole.

mod event;
mod node;
mod pod;
mod secret;

use std::ops::Deref;

use k8s_openapi::api::apps::v1 as apps;
use k8s_openapi::api::batch::v1 as batch;
use k8s_openapi::api::core::v1 as core;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1 as extensions;
use serde::Deserialize;
use serde_json::Value;
use unstuck_core::objects::{
    Condition, DecodeContext, DecodeError, Handle, Kind, Meta, Object, ObjectRef, fields, from_json,
};
use unstuck_core::{Name, object, redact};

pub use self::event::{Event, Subject};
pub use self::node::Node;
pub use self::pod::{Phase, Pod};
pub use self::secret::Secret;

pub const ROBOT_GROUP: &str = "robot.roboscale.io";

/// An object with all its fields. They can hold credentials, so nothing prints them as they are.
#[derive(Clone, Debug)]
pub struct DynamicObject {
    pub kind: Kind,
    pub metadata: Meta,
    pub json: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Head {
    metadata: Meta,
}

impl DynamicObject {
    fn decode(kind: Kind, text: &str, context: &DecodeContext) -> Result<Self, DecodeError> {
        let (Head { mut metadata }, mut json): (_, Value) = (from_json(text)?, from_json(text)?);
        metadata.apply_defaults(&kind, context)?;
        if let Some(fields) = json["metadata"].as_object_mut() {
            fields.remove("managedFields");
            fields.extend(
                kind.namespaced.then(|| ("namespace".into(), metadata.namespace.as_str().into())),
            );
        }
        note_variables(&json);
        // The items of a list lack these.
        json["apiVersion"] = kind.api_version().into();
        json["kind"] = kind.name.into();
        Ok(Self { kind, metadata, json })
    }

    pub fn name(&self) -> &Name {
        &self.metadata.name
    }

    pub fn handle(&self) -> Handle {
        Handle::new(self.kind, &self.metadata)
    }

    pub fn reference(&self) -> ObjectRef {
        self.handle().reference()
    }

    pub fn label(&self, key: &str) -> Option<&Name> {
        self.metadata.labels.get(key).filter(|value| !value.is_empty())
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.json["metadata"]["annotations"][key].as_str()
    }

    /// A condition of this type that is true.
    pub fn condition(&self, r#type: &str) -> Option<Condition> {
        let found = items(&self.json["status"]["conditions"])
            .find(|condition| condition["type"] == r#type)?;
        Condition::deserialize(found).ok().filter(Condition::is_true)
    }

    /// Whether `owner` is its controller. Only a dump that was edited lacks uids.
    pub fn is_owned_by(&self, owner: &DynamicObject) -> bool {
        self.metadata.owners.iter().any(|reference| match owner.metadata.uid.as_str() {
            "" => reference.kind == owner.kind.name && reference.name == owner.metadata.name,
            uid => reference.uid == uid,
        })
    }
}

/// Has the env values of steps, Jobs and Robots masked wherever they recur.
fn note_variables(value: &Value) {
    match value {
        Value::Array(items) => items.iter().for_each(note_variables),
        Value::Object(fields) => {
            redact::note_variables(&value["env"]);
            for (name, config) in value["additionalConfigs"].as_object().into_iter().flatten() {
                redact::note_variable(name, config["value"].as_str().unwrap_or_default());
            }
            fields.values().for_each(note_variables);
        }
        _ => {}
    }
}

/// The items of a list, or none if it is no list.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

macro_rules! whole {
    ($($name:ident = $kind:expr;)*) => {$(
        #[derive(Debug)]
        pub struct $name(DynamicObject);

        impl Deref for $name {
            type Target = DynamicObject;

            fn deref(&self) -> &DynamicObject {
                &self.0
            }
        }

        impl Object for $name {
            const KIND: Kind = $kind;
            // `recording::POLICY` lists the rest.
            const FIELDS: fields::Filter = fields::read_by::<Head>;

            fn decode(json: &str, context: &mut DecodeContext) -> Result<Self, DecodeError> {
                DynamicObject::decode(Self::KIND, json, context).map(Self)
            }

            fn key(&self) -> (&Name, &Name) {
                (&self.metadata.namespace, &self.metadata.name)
            }
        }
    )*};
}

whole! {
    Job = Kind::built_in::<Self, batch::Job>();
    ConfigMap = Kind::built_in::<Self, core::ConfigMap>();
    PersistentVolumeClaim = Kind::built_in::<Self, core::PersistentVolumeClaim>();
    Namespace = Kind::built_in::<Self, core::Namespace>();
    CustomResourceDefinition = Kind::built_in::<Self, extensions::CustomResourceDefinition>();
    BuildManager = Kind::custom::<Self>(ROBOT_GROUP, "v1alpha1", "BuildManager", "buildmanagers");
    Robot = Kind::custom::<Self>(ROBOT_GROUP, "v1alpha1", "Robot", "robots");
    LaunchManager = Kind::custom::<Self>(ROBOT_GROUP, "v1alpha1", "LaunchManager", "launchmanagers");
    RobotDevSuite = Kind::custom::<Self>(ROBOT_GROUP, "v1alpha1", "RobotDevSuite", "robotdevsuites");
    FederatedBuildManager = Kind::custom::<Self>("types.kubefed.io", "v1beta1", "FederatedBuildManager", "federatedbuildmanagers");
    FederatedRobot = Kind::custom::<Self>("types.kubefed.io", "v1beta1", "FederatedRobot", "federatedrobots");
    FederatedNamespace = Kind::custom::<Self>("types.kubefed.io", "v1beta1", "FederatedNamespace", "federatednamespaces");
    KubeFedCluster = Kind::custom::<Self>("core.kubefed.io", "v1beta1", "KubeFedCluster", "kubefedclusters");
    KubeFedConfig = Kind::custom::<Self>("core.kubefed.io", "v1beta1", "KubeFedConfig", "kubefedconfigs");
}

impl ConfigMap {
    /// Whether its data is exactly this. The server drops an empty map.
    pub fn holds(&self, data: &Value) -> bool {
        self.json
            .get("data")
            .map_or(data.as_object().is_some_and(|data| data.is_empty()), |own| own == data)
    }
}

/// Just enough to recognise a controller.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Deployment {
    pub metadata: Meta,
    spec: DeploymentSpec,
}
object!(Deployment, apps::Deployment);

#[derive(Default, Deserialize)]
#[serde(default)]
struct DeploymentSpec {
    replicas: Option<u32>,
    template: Template,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Template {
    spec: TemplateSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TemplateSpec {
    containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    image: String,
}

impl Deployment {
    /// The last part of each image's name, and its tag.
    pub fn images(&self) -> impl Iterator<Item = (&str, &str)> {
        self.spec.template.spec.containers.iter().map(|container| {
            let image = container.image.split('@').next().unwrap_or_default();
            let last = image.rsplit('/').next().unwrap_or_default();
            last.split_once(':').unwrap_or((last, ""))
        })
    }

    pub fn is_stopped(&self) -> bool {
        self.spec.replicas == Some(0)
    }
}

/// What to keep of manifests.
pub const IN_MANIFESTS: &[Kind] = &[
    BuildManager::KIND,
    FederatedBuildManager::KIND,
    Robot::KIND,
    FederatedRobot::KIND,
    FederatedNamespace::KIND,
    KubeFedCluster::KIND,
];

/// What to keep of a dump.
pub const IN_CLUSTERS: &[Kind] = &[
    Job::KIND,
    Pod::KIND,
    ConfigMap::KIND,
    PersistentVolumeClaim::KIND,
    CustomResourceDefinition::KIND,
    Deployment::KIND,
    BuildManager::KIND,
    Robot::KIND,
    FederatedBuildManager::KIND,
    FederatedNamespace::KIND,
    KubeFedCluster::KIND,
    KubeFedConfig::KIND,
    Namespace::KIND,
    Event::KIND,
    Node::KIND,
    Secret::KIND,
    LaunchManager::KIND,
    RobotDevSuite::KIND,
];

/// The API server drops a field that is null.
pub fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key.clone(), without_nulls(value)))
            .collect(),
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}
