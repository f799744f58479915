//! A build step, and the one rule that says where it belongs.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use unstuck_core::{Name, words};

pub const CLOUD_INSTANCE: &str = "robolaunch.io/cloud-instance";
pub const PHYSICAL_INSTANCE: &str = "robolaunch.io/physical-instance";

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Step {
    pub name: Name,
    pub workspace: String,
    pub scope: Option<Scope>,
    pub command: String,
    pub script: String,
    pub env: Vec<Value>,
    pub instances: Vec<Name>,
    pub selector: BTreeMap<Name, Name>,
    /// Fields that no schema has.
    #[serde(flatten)]
    pub unknown: BTreeMap<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Scope {
    pub scope_type: String,
    pub workspace: String,
    pub path: String,
}

/// Where a step starts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Directory<'a> {
    Workspace(&'a str),
    Path(&'a str),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Targeting {
    Here,
    /// With the reason.
    Elsewhere(String),
    Unknown(&'static str),
}

/// The instance that a cluster is, and what its runner makes of a step with no targeting.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub instance: Option<&'a Name>,
    pub runs_untargeted: Option<bool>,
}

impl Step {
    /// The instances that it names. With none, it has no targeting.
    pub fn targets(&self) -> Vec<Name> {
        match self.instances.is_empty() {
            true => self.selected().into_iter().cloned().collect(),
            false => self.instances.clone(),
        }
    }

    /// `selector` is no label selector: it names one instance, and the physical one wins.
    pub fn selected(&self) -> Option<&Name> {
        self.selector.get(PHYSICAL_INSTANCE).or(self.selector.get(CLOUD_INSTANCE))
    }

    /// Planning, status and clean-up all ask this, and nothing else decides it.
    pub fn belongs(&self, place: Place) -> Targeting {
        let targets = self.targets();
        match (place.instance, place.runs_untargeted) {
            (_, Some(true)) if targets.is_empty() => Targeting::Here,
            (_, Some(false)) if targets.is_empty() => Targeting::Elsewhere(
                "it names no instance, and this operator runs such a step nowhere".into(),
            ),
            (_, None) if targets.is_empty() => Targeting::Unknown(
                "it names no instance, and what this operator does with such a step depends on its version",
            ),
            (Some(instance), _) if targets.contains(instance) => Targeting::Here,
            (Some(_), _) => Targeting::Elsewhere(format!("only for {}", list(&targets))),
            (None, _) => Targeting::Unknown("nothing says which instance this cluster is"),
        }
    }

    pub fn directory(&self) -> Result<Directory<'_>, &'static str> {
        let (directory, missing) = match &self.scope {
            None => (Directory::Workspace(&self.workspace), "has neither `workspace` nor `scope`"),
            Some(scope) if scope.scope_type == "Workspace" => (
                Directory::Workspace(&scope.workspace),
                "has a Workspace scope with no `workspace`",
            ),
            Some(scope) if scope.scope_type == "Path" => {
                (Directory::Path(&scope.path), "has a Path scope with no `path`")
            }
            Some(_) => return Err("has a `scopeType` that is neither Workspace nor Path"),
        };
        match directory {
            Directory::Workspace("") | Directory::Path("") => Err(missing),
            _ => Ok(directory),
        }
    }

    /// A command wins over a script.
    pub fn runs_script(&self) -> bool {
        self.command.is_empty() && !self.script.is_empty()
    }

    /// The command, or else the script.
    pub fn body(&self) -> &str {
        if self.runs_script() { &self.script } else { &self.command }
    }
}

/// `a, b and c`, cut short where it could be a whole fleet.
pub fn list(instances: &[impl Display]) -> String {
    const FEW: usize = 3;
    match instances.len() {
        count if count > FEW + 1 => words::truncated_list(instances, count, FEW),
        _ => words::and(instances),
    }
}

/// Both names are upstream's. They are never cut or hashed: one that is too long is refused.
pub fn job_name(build: &str, step: &str) -> Name {
    format!("{build}-{step}").into()
}

pub fn scripts_name(build: &str) -> Name {
    format!("{build}-scripts").into()
}

/// The data of a scripts ConfigMap.
pub fn scripts<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Value {
    let scripted = steps.into_iter().filter(|step| !step.script.is_empty());
    Value::Object(
        scripted.map(|step| (step.name.to_string(), step.script.clone().into())).collect(),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_step_belongs_only_on_the_instance_that_it_names() {
        let runs = |step: Value, instance: &str, runs_untargeted| {
            let place =
                Place { instance: Some(&instance.into()), runs_untargeted: Some(runs_untargeted) };
            Step::deserialize(step).unwrap().belongs(place) == Targeting::Here
        };
        let both = json!({"selector": {CLOUD_INSTANCE: "cloud", PHYSICAL_INSTANCE: "arm"}});
        assert!(runs(both.clone(), "arm", true) && !runs(both, "cloud", true));
        assert!(!runs(json!({"selector": {CLOUD_INSTANCE: "cloud"}}), "arm", true));
        assert!(runs(json!({"selector": {"team": "a"}}), "arm", true));
        assert!(runs(json!({"instances": ["cloud", "arm"]}), "arm", false));
        assert!(!runs(json!({"instances": ["Arm", "*"]}), "arm", true));
        assert!(runs(json!({"instances": []}), "arm", true) && !runs(json!({}), "arm", false));
    }
}
