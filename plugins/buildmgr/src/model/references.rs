//! The Secrets and ConfigMaps that a step's env takes values from.

use unstuck_core::objects::{Kind, Object};
use unstuck_core::snapshot::Request;
use unstuck_core::{Name, name};

use super::step::Step;
use super::view::NamespaceView;
use crate::kinds::{ConfigMap, Secret};

/// One that is not optional, so that a pod cannot start without it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Reference<'a> {
    pub kind: Kind,
    pub name: &'a str,
    pub key: &'a str,
}

impl Step {
    pub fn references(&self) -> impl Iterator<Item = Reference<'_>> {
        let sources = [("secretKeyRef", Secret::KIND), ("configMapKeyRef", ConfigMap::KIND)];
        self.env.iter().filter_map(move |variable| {
            let (source, kind) = sources
                .iter()
                .find_map(|(field, kind)| Some((variable["valueFrom"].get(field)?, *kind)))?;
            let name = source["name"].as_str().filter(|it| name::is_valid(it))?;
            let key = source["key"].as_str()?;
            (source["optional"] != true).then_some(Reference { kind, name, key })
        })
    }
}

impl Reference<'_> {
    pub fn request(&self, namespace: &Name) -> Request {
        Request::list_kind(self.kind, Some(namespace)).with_name(self.name)
    }

    /// What the cluster lacks, given that it has answered [`Self::request`].
    pub fn missing(&self, view: NamespaceView) -> Option<String> {
        let Self { kind, name, key } = self;
        let has_key = if *kind == Secret::KIND {
            view.get::<Secret>(&(*name).into()).map(|secret| secret.has(key))
        } else {
            view.get::<ConfigMap>(&(*name).into()).map(|map| map.json["data"].get(key).is_some())
        };
        match has_key {
            None => Some(format!("there is no {} {name}", kind.name)),
            Some(false) => Some(format!("the {} {name} has no key {key}", kind.name)),
            Some(true) => None,
        }
    }
}
