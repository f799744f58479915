//! All of a snapshot but its objects. These fields are part of the file format.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Name;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SavedState {
    pub context: Option<String>,
    pub server_version: Option<String>,
    pub time: Option<Timestamp>,
    pub time_is_exact: bool,
    pub pods_are_presumed: bool,
    pub covered: Vec<Covered>,
    pub lists: Vec<SavedList>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<Unreadable>,
}

/// Objects that were in a dump, and could not be used.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unreadable {
    pub group: Name,
    pub kind: Name,
    /// Empty is any of them.
    pub namespace: Name,
    pub reason: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Covered {
    pub group: Name,
    pub kind: Name,
    /// `None` is all of them.
    pub namespaces: Option<BTreeSet<Name>>,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SavedList {
    pub group: Name,
    pub kind: Name,
    pub namespace: Option<Name>,
    pub fields: String,
    pub labels: String,
    pub covers: bool,
    pub may_fail: bool,
    /// Why the server gave no list.
    pub refusal: Option<String>,
}
