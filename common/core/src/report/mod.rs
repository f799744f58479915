//! The part of a report that every plugin shares. Its JSON is a promise to scripts.

use std::fmt;

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::Serialize;

use crate::objects::ObjectRef;

const SCHEMA_VERSION: u32 = 1;

/// A plugin's own fields, beside the shared ones.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report<T> {
    /// Goes up only when a field is removed or changes its meaning.
    #[schemars(extend("const" = SCHEMA_VERSION))]
    schema_version: u32,
    #[serde(flatten)]
    pub body: T,
    pub findings: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
    pub writes: Vec<Write>,
}

/// The JSON Schema of a plugin's report. It allows further fields, as later releases add some.
pub fn schema<T: JsonSchema>(plugin: &str) -> serde_json::Value {
    let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let mut schema = generator.into_root_schema_for::<Report<T>>().to_value();
    schema["title"] = format!("kubectl {plugin}").into();
    schema["description"] = format!("The report that `kubectl {plugin} -o json` prints.").into();
    schema
}

impl<T> Report<T> {
    /// Puts the gravest findings first, otherwise in the given order, and each gap once.
    pub fn new(body: T, mut findings: Vec<Finding>, mut unchecked: Vec<Unchecked>) -> Self {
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Info,
}

/// One cause, with everything that it holds up.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Finding {
    /// Stays the same between releases. The plugin's manual page explains each.
    pub code: &'static str,
    pub severity: Severity,
    pub object: ObjectRef,
    pub affects: Vec<ObjectRef>,
    /// One sentence that names the cause.
    pub message: String,
    /// Facts that a person can check, each naming its object.
    pub evidence: Vec<String>,
    pub remedies: Vec<Remedy>,
}

impl Finding {
    pub fn new(code: &'static str, severity: Severity, object: ObjectRef, message: String) -> Self {
        Self {
            code,
            severity,
            object,
            message,
            affects: Vec::new(),
            evidence: Vec::new(),
            remedies: Vec::new(),
        }
    }

    /// Adds a remedy that is one command, and that no simulation has proved.
    pub fn with_command(mut self, id: String, summary: &str, risk: Risk, command: String) -> Self {
        let (summary, commands, (notes, more)) =
            (summary.into(), vec![command], Default::default());
        self.remedies.push(Remedy {
            id,
            summary,
            risk,
            verified: false,
            commands,
            lasting: false,
            notes,
            more,
        });
        self
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Remedy {
    /// Unique in its report, and names its target.
    pub id: String,
    pub summary: String,
    pub risk: Risk,
    pub verified: bool,
    pub commands: Vec<String>,
    /// Whether it removes the cause, rather than only this occurrence.
    pub lasting: bool,
    /// What follows from it, and what to know before applying it.
    pub notes: Vec<String>,
    /// A plugin's own fields.
    #[serde(flatten)]
    pub more: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    Safe,
    /// Changes what somebody asked for, such as a selector, a toleration or a request.
    Review,
    /// Stops a pod, or can power a server off.
    Disruptive,
    /// Can lose data, or work that will not be done again.
    Destructive,
}

impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Something that the answer could depend on, and that was out of sight.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, JsonSchema, serde::Deserialize,
)]
pub struct Unchecked {
    pub what: String,
    pub reason: String,
}

impl Unchecked {
    /// Adds what the answer does about the gap.
    pub fn so(self, consequence: &str) -> Self {
        Self { reason: format!("{}, so {consequence}", self.reason), ..self }
    }
}

/// A change that was really made.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Write {
    pub context: String,
    pub verb: &'static str,
    pub object: ObjectRef,
    pub undo: Option<String>,
}
