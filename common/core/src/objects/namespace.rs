//! Namespaces, for their labels and for whether they are being deleted.

use k8s_openapi::api::core::v1 as core;
use serde::Deserialize;

use super::Meta;
use crate::object;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Namespace {
    pub metadata: Meta,
}
object!(Namespace, core::Namespace);
