//! When an object was last edited, as its `managedFields` record it. The removal of a field leaves no time.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use unstuck_core::objects::{Ignored, from_json};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Edited {
    metadata: Edits,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Edits {
    managed_fields: Vec<Edit>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Edit {
    time: Option<Timestamp>,
    #[serde(rename = "fieldsV1")]
    fields: Fields,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    #[serde(rename = "f:data")]
    data: Option<Ignored>,
    #[serde(rename = "f:stringData")]
    string_data: Option<Ignored>,
    #[serde(rename = "f:spec")]
    spec: Option<Ignored>,
    #[serde(rename = "f:metadata")]
    metadata: MetadataFields,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MetadataFields {
    #[serde(rename = "f:annotations")]
    annotations: Option<Ignored>,
}

#[derive(Clone, Copy)]
pub enum Part {
    /// Of a Secret.
    Values,
    SpecOrAnnotations,
}

impl Part {
    pub fn last_edit(self, json: &str) -> Option<Timestamp> {
        let is_touched = |fields: &Fields| match self {
            Self::Values => fields.data.or(fields.string_data).is_some(),
            Self::SpecOrAnnotations => fields.spec.or(fields.metadata.annotations).is_some(),
        };
        let edits = from_json::<Edited>(json).ok()?.metadata.managed_fields;
        edits.iter().filter(|edit| is_touched(&edit.fields)).filter_map(|edit| edit.time).max()
    }

    /// Gives a saved object the least that shows the same time.
    pub fn save(self, original: &Value, kept: &mut Value) {
        let field = match self {
            Self::Values => "f:data",
            Self::SpecOrAnnotations => "f:spec",
        };
        if let Some(time) = self.last_edit(&original.to_string()) {
            kept["metadata"]["managedFields"] = json!([{"time": time, "fieldsV1": {field: {}}}]);
        }
    }
}
