//! The part of a report that every plugin shares. Its JSON is a promise to scripts.

mod codes;
mod finding;

use std::fmt;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;

use crate::objects::ObjectRef;

pub use self::{
    codes::CodeDoc,
    finding::{Finding, NoFields, Note, Remedy, Risk, Severity},
};

const SCHEMA_VERSION: u32 = 1;

/// The part of a report that is a plugin's own, and the types of its findings.
pub trait Body: Serialize {
    /// The plugin's enum from [`codes!`](crate::codes).
    type Code: fmt::Debug + Serialize;
    /// See [`Finding::detail`].
    type Detail: fmt::Debug;
    /// See [`Remedy::detail`].
    type RemedyDetail: fmt::Debug + Serialize;
}

pub type FindingOf<B> = Finding<<B as Body>::Code, <B as Body>::Detail, <B as Body>::RemedyDetail>;

/// A plugin's own fields, beside the shared ones.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(bound = "T: JsonSchema, FindingOf<T>: JsonSchema")]
pub struct Report<T: Body> {
    /// Goes up only when a field is removed or changes its meaning.
    #[schemars(extend("const" = SCHEMA_VERSION))]
    schema_version: u32,
    #[serde(flatten)]
    pub body: T,
    pub findings: Vec<FindingOf<T>>,
    pub unchecked: Vec<Unchecked>,
    pub writes: Vec<Write>,
}

/// The JSON Schema of a plugin's report. It allows further fields, as later releases add some.
pub fn schema<T: Body>(plugin: &str) -> serde_json::Value
where
    Report<T>: JsonSchema,
{
    let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let mut schema = generator.into_root_schema_for::<Report<T>>().to_value();
    schema["title"] = format!("kubectl {plugin}").into();
    schema["description"] = format!("The report that `kubectl {plugin} -o json` prints.").into();
    schema
}

impl<T: Body> Report<T> {
    /// Puts the gravest findings first, otherwise in the given order, and each gap once.
    pub fn new(body: T, mut findings: Vec<FindingOf<T>>, mut unchecked: Vec<Unchecked>) -> Self {
        findings.sort_by_key(|finding| finding.severity);
        unchecked.sort();
        unchecked.dedup();
        Self { schema_version: SCHEMA_VERSION, body, findings, unchecked, writes: Vec::new() }
    }

    /// Whether something is stuck, or under `--strict`, whether anything is in doubt.
    pub fn fails(&self, strict: bool) -> bool {
        let limit = if strict { Severity::Warning } else { Severity::Error };
        self.findings.iter().any(|finding| finding.severity <= limit)
            || (strict && !self.unchecked.is_empty())
    }
}

/// Something that the answer could depend on, and that could not be read.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, JsonSchema, serde::Deserialize,
)]
pub struct Unchecked {
    pub what: String,
    pub reason: String,
}

impl Unchecked {
    /// Adds what the answer does about the gap.
    pub fn with_consequence(self, consequence: &str) -> Self {
        Self { reason: format!("{}, so {consequence}", self.reason), ..self }
    }
}

/// A change that was really made.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Write {
    pub context: String,
    pub verb: Verb,
    pub object: ObjectRef,
    pub undo: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Create,
    Patch,
    Delete,
    Evict,
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
