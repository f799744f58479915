//! Kinds of object, and their paths in the API.

use std::hash::{Hash, Hasher};

use k8s_openapi::{ClusterResourceScope, NamespaceResourceScope, Resource};

use super::{DecodeContext, DecodeError, FromProtobuf, Object, Row, fields};
use crate::Name;

const ANY: &str = "object";

/// Where a kind lives in the API, and which compact type holds it.
#[derive(Clone, Copy, Debug)]
pub struct Kind {
    pub group: &'static str,
    pub version: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
    pub namespaced: bool,
    pub has_protobuf: bool,
    pub from_json: fn(&str, &mut DecodeContext) -> Result<Row, DecodeError>,
    pub from_protobuf: FromProtobuf<Row>,
    pub fields: fields::Filter,
}

pub trait Scoped {
    const NAMESPACED: bool;
}

impl Scoped for NamespaceResourceScope {
    const NAMESPACED: bool = true;
}

impl Scoped for ClusterResourceScope {
    const NAMESPACED: bool = false;
}

impl Kind {
    /// The built-in kind `R`, held as `T`.
    pub const fn built_in<T: Object, R: Resource<Scope: Scoped>>() -> Self {
        let kind = Self::custom::<T>(R::GROUP, R::VERSION, R::KIND, R::URL_PATH_SEGMENT);
        Self { namespaced: R::Scope::NAMESPACED, ..kind }
    }

    /// A namespaced custom resource, held as `T`.
    pub const fn custom<T: Object>(
        group: &'static str,
        version: &'static str,
        name: &'static str,
        plural: &'static str,
    ) -> Self {
        Self {
            group,
            version,
            name,
            plural,
            namespaced: true,
            has_protobuf: T::PROTOBUF.is_some(),
            from_json: Row::from_json::<T>,
            from_protobuf: Row::from_protobuf::<T>,
            fields: T::FIELDS,
        }
    }

    pub const fn cluster_scoped(self) -> Self {
        Self { namespaced: false, ..self }
    }

    /// Among manifests, the objects of every kind that has no entry of its own.
    pub const fn any<T: Object>() -> Self {
        Self::custom::<T>("", "", ANY, "")
    }

    /// Whether this is the core group's kind of this name.
    pub fn is_core(&self, name: &str) -> bool {
        self.group.is_empty() && self.name == name
    }

    /// Whether a CustomResourceDefinition serves it.
    pub fn is_custom(&self) -> bool {
        self.group.contains('.') && !self.group.ends_with(".k8s.io")
    }

    pub fn api_version(&self) -> String {
        format!("{}/{}", self.group, self.version).trim_start_matches('/').to_owned()
    }

    /// The URL path of the kind's objects, in one namespace or in all.
    pub fn path(&self, namespace: Option<&Name>) -> String {
        let root = if self.group.is_empty() { "api" } else { "apis" };
        let scope = namespace.map_or(String::new(), |namespace| {
            format!(
                "/namespaces/{}",
                form_urlencoded::byte_serialize(namespace.as_bytes()).collect::<String>()
            )
        });
        format!("/{root}/{}{scope}/{}", self.api_version(), self.plural)
    }

    /// The name for several objects, such as `StorageClasses`.
    pub fn plural_name(&self) -> String {
        let same = self.name.bytes().zip(self.plural.bytes());
        let shared = same.take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
        format!("{}{}", &self.name[..shared], &self.plural[shared..])
    }

    /// Whether this is the kind that an object declares. A missing `apiVersion` fits any group.
    pub fn is(&self, api_version: &str, name: &str) -> bool {
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        self.name == ANY || (self.name == name && (api_version.is_empty() || self.group == group))
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        (self.group, self.name) == (other.group, other.name)
    }
}

impl Eq for Kind {}

impl Hash for Kind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.group, self.name).hash(state);
    }
}
