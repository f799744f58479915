//! The keys of a Secret. Its values are never kept.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1 as core;
use serde::Deserialize;
use unstuck_core::objects::{Ignored, Meta};
use unstuck_core::{Name, object};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Secret {
    pub metadata: Meta,
    data: BTreeMap<Name, Ignored>,
    string_data: BTreeMap<Name, Ignored>,
}
object!(Secret, core::Secret);

impl Secret {
    pub fn has(&self, key: &str) -> bool {
        self.data.contains_key(key) || self.string_data.contains_key(key)
    }
}
