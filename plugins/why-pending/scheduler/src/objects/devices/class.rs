//! DeviceClasses, and the selectors that they share with requests.

use std::cmp::Reverse;
use std::sync::Arc;

use k8s_openapi::api::resource::v1 as resource;
use serde::Deserialize;
use unstuck_core::objects::Meta;
use unstuck_core::snapshot::Snapshot;
use unstuck_core::{Name, object};

/// With a class's name, the extended resource that it always serves.
const IMPLICIT_PREFIX: &str = "deviceclass.resource.kubernetes.io/";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DeviceClass {
    pub metadata: Meta,
    pub spec: DeviceClassSpec,
}
object!(DeviceClass, resource::DeviceClass);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceClassSpec {
    pub selectors: Vec<DeviceSelector>,
    pub extended_resource_name: Name,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct DeviceSelector {
    cel: Cel,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
struct Cel {
    expression: Name,
}

impl DeviceSelector {
    pub fn expression(&self) -> &Name {
        &self.cel.expression
    }
}

impl DeviceClass {
    /// Whether a class could serve a resource of this name.
    pub fn could_serve(resource: &str) -> bool {
        resource.starts_with(IMPLICIT_PREFIX)
            || (resource.contains('/') && !resource.contains("kubernetes.io/"))
    }

    /// The class that serves an extended resource. Of several it is the newest.
    pub fn serving<'s>(resource: &str, snapshot: &'s Snapshot) -> Option<&'s Arc<Self>> {
        if !Self::could_serve(resource) {
            return None;
        }
        if let Some(class) = resource.strip_prefix(IMPLICIT_PREFIX) {
            return snapshot.named(&class.into());
        }
        let all = snapshot.all::<Self>().filter(|it| it.spec.extended_resource_name == resource);
        all.min_by_key(|class| Reverse(class.metadata.created))
    }

    /// The one driver that it can match, where a selector plainly begins `device.driver == "…"`.
    pub fn driver(&self) -> Option<&str> {
        self.spec.selectors.iter().find_map(|selector| {
            let expression = Some(selector.expression().as_str())
                .filter(|text| !text.contains("||") && !text.contains('?'))?;
            let first = expression.split("&&").next()?.trim();
            let quoted = first.strip_prefix("device.driver")?.trim().strip_prefix("==")?.trim();
            let name = quoted.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])?;
            name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c)).then_some(name)
        })
    }
}
