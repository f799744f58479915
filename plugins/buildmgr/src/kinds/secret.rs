//! The keys of a Secret. Its values are never kept.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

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
    /// Whether a step names it, since `--save` keeps no other.
    #[serde(skip)]
    is_used: AtomicBool,
}
object!(Secret, core::Secret);

impl Secret {
    pub fn has(&self, key: &str) -> bool {
        self.is_used.store(true, Relaxed);
        self.data.contains_key(key) || self.string_data.contains_key(key)
    }

    pub fn is_used(&self) -> bool {
        self.is_used.load(Relaxed)
    }
}
