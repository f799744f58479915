//! What a Robot says: which instance its cluster is, and what its Jobs run in.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};
use unstuck_core::Name;

use super::step::{CLOUD_INSTANCE, PHYSICAL_INSTANCE};
use super::view::NamespaceView;
use crate::kinds::{PersistentVolumeClaim, Robot, items};

const DEFAULT_WORKSPACES: &str = "/home/robolaunch/workspaces";
/// Older operators also select on organization and team, which picks the same one node.
const NODE_LABELS: [&str; 4] = [
    "robolaunch.io/region",
    CLOUD_INSTANCE,
    "robolaunch.io/cloud-instance-alias",
    PHYSICAL_INSTANCE,
];
const BUILD_GROUP: u32 = 3000;
/// The user from v0.2.5-alpha.31, until Robots got a `status.uid` in v0.2.6-alpha.6.
const FIXED_USER: u32 = 1000;
pub const SETTINGS: &str = "/etc/robolaunch";

/// A physical Robot carries its parent's cloud instance too, so the physical one wins.
pub fn instance(robot: &Value) -> Option<Name> {
    let label =
        |key: &str| robot["metadata"]["labels"][key].as_str().filter(|value| !value.is_empty());
    label(PHYSICAL_INSTANCE).or(label(CLOUD_INSTANCE)).map(Name::from)
}

/// The Robot that a build targets. For a build that names none, the only one there is.
pub fn target<'s>(name: Option<&Name>, view: NamespaceView<'s>) -> Option<&'s Robot> {
    name.map_or_else(|| view.all::<Robot>().exactly_one().ok(), |name| view.get::<Robot>(name))
}

/// All that a Job takes from outside its step. It is hashed into each step's fingerprint, so a new
/// field must be left out while it has its default.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JobSettings {
    pub image: String,
    pub workspaces: String,
    pub env: BTreeMap<String, String>,
    pub node_selector: BTreeMap<String, String>,
    /// As far as the Robot's status gives it. It is only hashed.
    security_context: Value,
    /// Each volume, with the path that it is mounted at.
    pub volumes: Vec<(Value, String)>,
    /// The paths of `GRANT_PERMISSION`, whatever its type. They are only hashed.
    granted: Vec<String>,
    #[serde(skip)]
    pub access: Access,
}

/// What the Robot's release of the operator would add to a Job. It is not hashed, since that would
/// change stored fingerprints, and run finished steps again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Access {
    pub security_context: Value,
    /// The paths that the user `robolaunch` is given before each step.
    pub paths: Vec<String>,
    /// Whether it is given [`SETTINGS`] too.
    pub has_settings: bool,
}

impl JobSettings {
    pub fn new(robot: Option<&Value>, image: &str, view: NamespaceView) -> Self {
        let Some(robot) = robot else {
            return Self {
                image: image.into(),
                workspaces: DEFAULT_WORKSPACES.into(),
                ..Self::default()
            };
        };
        let spec = &robot["spec"];
        let status = &robot["status"];
        let text = |values: [&Value; 2]| {
            values
                .into_iter()
                .filter_map(Value::as_str)
                .find(|text| !text.is_empty())
                .map(str::to_owned)
        };
        let workspaces =
            text([&spec["workspaceManagerTemplate"]["workspacesPath"], &spec["workspacesPath"]])
                .unwrap_or(DEFAULT_WORKSPACES.into());
        let configs = spec["additionalConfigs"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, config)| config["configType"] == "Env");
        let mut env: BTreeMap<_, _> = configs
            .map(|(name, config)| {
                (name.clone(), config["value"].as_str().unwrap_or_default().to_owned())
            })
            .collect();
        env.insert(
            "RMW_IMPLEMENTATION".into(),
            text([&spec["robot"]["rmwImplementation"], &spec["rmwImplementation"]])
                .unwrap_or_default(),
        );
        let granted = paths(spec, "GRANT_PERMISSION");
        let is_recent = status["persistentDirs"].is_array() || status["uid"].is_number();
        let run_as = |user: u64| json!({"runAsUser": user, "runAsGroup": BUILD_GROUP});
        let security_context =
            if is_recent { run_as(status["uid"].as_u64().unwrap_or(0)) } else { Value::Null };
        // Robots lost `buildManagerTemplate` two releases after the user was fixed.
        let has_fixed_user = !is_recent
            && status["volumeStatuses"].is_object()
            && spec.get("buildManagerTemplate").is_none();
        let is_granted = spec["additionalConfigs"]["GRANT_PERMISSION"]["configType"] == "Operator";
        let access = Access {
            security_context: match has_fixed_user {
                true => run_as(FIXED_USER.into()),
                false => security_context.clone(),
            },
            paths: if is_granted { granted.clone() } else { Vec::new() },
            has_settings: status["persistentDirs"].is_array(),
        };
        Self {
            image: image.into(),
            access,
            env,
            node_selector: NODE_LABELS
                .iter()
                .filter_map(|key| {
                    Some((
                        key.to_string(),
                        robot["metadata"]["labels"][key]
                            .as_str()
                            .filter(|value| !value.is_empty())?
                            .into(),
                    ))
                })
                .collect(),
            security_context,
            volumes: volumes(robot, &workspaces, view),
            granted: granted
                .iter()
                .cloned()
                .chain((!granted.is_empty()).then(|| SETTINGS.into()))
                .collect(),
            workspaces,
        }
    }

    pub fn claims(&self) -> Vec<Name> {
        self.volumes.iter().filter_map(|(volume, _)| claim_of(volume)).collect()
    }

    pub fn keeps_workspaces(&self) -> bool {
        self.volumes
            .iter()
            .any(|(_, path)| std::path::Path::new(&self.workspaces).starts_with(path))
    }
}

pub fn claim_of(volume: &Value) -> Option<Name> {
    volume["persistentVolumeClaim"]["claimName"].as_str().map(Name::from)
}

pub fn image(robot: &Value) -> Option<&str> {
    robot["status"]["image"].as_str().filter(|image| !image.is_empty())
}

fn paths(spec: &Value, config: &str) -> Vec<String> {
    let list = spec["additionalConfigs"][config]["value"].as_str().unwrap_or_default();
    list.split(':').filter(|path| !path.is_empty()).map(str::to_owned).collect()
}

fn volumes(robot: &Value, workspaces: &str, view: NamespaceView) -> Vec<(Value, String)> {
    let claim = |volume: &str, claim: &str, path: &str| {
        (json!({"name": volume, "persistentVolumeClaim": {"claimName": claim}}), path.to_owned())
    };
    let listed = items(&robot["status"]["persistentDirs"]).filter_map(|dir| {
        let name = dir["status"]["reference"]["name"].as_str()?;
        Some(claim(name, name, dir["path"].as_str()?))
    });
    let mut volumes = listed.collect_vec();
    if volumes.is_empty() {
        // With no status to go by, the claims that exist under the operator's names are used.
        let name = robot["metadata"]["name"].as_str().unwrap_or_default();
        let numbered = paths(&robot["spec"], "PERSISTENT_DIRS")
            .into_iter()
            .enumerate()
            .map(|(index, path)| (format!("pvc-{index}"), path));
        let early =
            ["var", "usr", "opt", "etc"].map(|dir| (format!("pvc-{dir}"), format!("/{dir}")));
        let own =
            ["workspace", "pvc-workspace"].map(|suffix| (suffix.to_owned(), workspaces.to_owned()));
        let existing = numbered.chain(early).chain(own).filter(|(suffix, _)| {
            view.get::<PersistentVolumeClaim>(&format!("{name}-{suffix}").into()).is_some()
        });
        volumes.extend(
            existing
                .unique_by(|(_, path)| path.clone())
                .map(|(suffix, path)| claim(&suffix, &format!("{name}-{suffix}"), &path)),
        );
    }
    let on_host = items(&robot["status"]["hostDirs"]).filter_map(|dir| {
        Some((
            json!({"name": dir["name"], "hostPath": {"path": dir["hostPath"]}}),
            dir["internalPath"].as_str()?.to_owned(),
        ))
    });
    volumes.into_iter().chain(on_host).collect()
}
