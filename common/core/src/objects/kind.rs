//! Kinds of object, and their paths in the API.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::sync::{Mutex, PoisonError};

use k8s_openapi::{ClusterResourceScope, NamespaceResourceScope, Resource};

use super::{DecodeContext, DecodeError, FromProtobuf, Object, Row, fields};
use crate::Name;

const ANY: &str = "object";
/// The group and the plural of a [family](Kind::family).
const WILDCARD: &str = "*";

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
    /// The group of the metrics API, which another server provides. It has no watches.
    pub const METRICS: &str = "metrics.k8s.io";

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

    /// Stands for the custom kinds whose names end with `suffix`, in whichever group.
    pub const fn family<T: Object>(suffix: &'static str) -> Self {
        Self::custom::<T>(WILDCARD, "", suffix, WILDCARD)
    }

    pub fn is_family(&self) -> bool {
        self.group == WILDCARD
    }

    /// A kind of this family. Its plural is a guess, which discovery corrects.
    pub fn member(self, api_version: &str, name: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or((api_version, "v1"));
        let singular = name.to_ascii_lowercase();
        let plural = match singular.strip_suffix('y') {
            Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
            _ if singular.ends_with(['s', 'x']) => singular + "es",
            _ => singular + "s",
        };
        Self { group: intern(group), name: intern(name), ..self }.served_as(version, &plural)
    }

    /// The same kind, as a server has it.
    pub fn served_as(self, version: &str, plural: &str) -> Self {
        Self { version: intern(version), plural: intern(plural), ..self }
    }

    /// The one of `kinds` that an object declares, or else the member of a family among them.
    pub fn find(kinds: &[Self], api_version: &str, name: &str) -> Option<Self> {
        let listed = kinds.iter().find(|kind| !kind.is_family() && kind.is(api_version, name));
        listed.copied().or_else(|| {
            let (group, _) = api_version.split_once('/')?;
            let family = kinds.iter().find(|it| it.is_family() && name.ends_with(it.name))?;
            is_custom_group(group).then(|| family.member(api_version, name))
        })
    }

    /// Whether this is the core group's kind of this name.
    pub fn is_core(&self, name: &str) -> bool {
        self.group.is_empty() && self.name == name
    }

    /// Whether a CustomResourceDefinition serves it.
    pub fn is_custom(&self) -> bool {
        is_custom_group(self.group)
    }

    pub fn api_version(&self) -> String {
        format!("{}/{}", self.group, self.version).trim_start_matches('/').to_owned()
    }

    /// The URL path of the kind's objects, in one namespace or in all.
    pub fn path(&self, namespace: Option<&Name>) -> String {
        let root = if self.group.is_empty() { "api" } else { "apis" };
        let namespace = if self.namespaced { namespace } else { None };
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

fn is_custom_group(group: &str) -> bool {
    group.contains('.') && !group.ends_with(".k8s.io")
}

/// Keeps one copy of each name for the life of the process, so that `Kind` is a `Copy` type.
fn intern(text: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    names.get(text).copied().unwrap_or_else(|| {
        let name = text.to_owned().leak();
        names.insert(name);
        name
    })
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
