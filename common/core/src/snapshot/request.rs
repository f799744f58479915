//! Requests to list the objects of a kind.

use crate::Name;
use crate::objects::{Kind, Object};

/// A list that an analysis needs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    pub kind: Kind,
    /// `None` is every namespace.
    pub namespace: Option<Name>,
    pub fields: String,
    pub labels: String,
    /// Whether the answer shows that no other object of the kind matters in this scope.
    pub covers: bool,
    /// Whether a server error is a gap in the snapshot, rather than the end of the command.
    pub may_fail: bool,
}

impl Request {
    /// Every object of a kind, in one namespace or in all.
    pub fn list<T: Object>(namespace: Option<&Name>) -> Self {
        Self::list_kind(T::KIND, namespace)
    }

    /// The object of this name. No namespace, or an empty one, is every namespace.
    pub fn named<T: Object>(namespace: Option<&Name>, name: &str) -> Self {
        Self::list::<T>(namespace.filter(|it| !it.is_empty())).with_name(name)
    }

    pub fn with_name(self, name: &str) -> Self {
        self.with_fields(format!("metadata.name={name}"))
    }

    pub fn list_kind(kind: Kind, namespace: Option<&Name>) -> Self {
        let namespace = if kind.namespaced { namespace.cloned() } else { None };
        Self {
            kind,
            namespace,
            fields: String::new(),
            labels: String::new(),
            covers: true,
            may_fail: false,
        }
    }

    /// For a kind that another server provides, which can be down while the rest works.
    pub fn or_gap(self) -> Self {
        Self { may_fail: true, ..self }
    }

    /// Only the objects that a field selector picks, which proves nothing about the rest.
    pub fn with_fields(self, fields: impl Into<String>) -> Self {
        Self { fields: fields.into(), covers: false, ..self }
    }

    /// Only the objects that a label selector picks, which proves nothing about the rest.
    pub fn with_labels(self, labels: String) -> Self {
        Self { covers: self.covers && labels.is_empty(), labels, ..self }
    }

    /// Declares that the objects which the selectors leave out never matter.
    pub fn covering(self) -> Self {
        Self { covers: true, ..self }
    }
}
