//! The credential plugin policy of kubectl's preferences file, which kubectl does not apply for us.

use std::env;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::file;
use crate::{ConnectionFlags, Error};

#[derive(Default)]
pub(crate) struct PluginPolicy {
    file: PathBuf,
    /// `None` allows every plugin.
    allowed: Option<Vec<String>>,
    /// Why the default file was ignored, as kubectl ignores it.
    pub warning: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Preference {
    credential_plugin_policy: Option<String>,
    credential_plugin_allowlist: Option<Vec<AllowlistEntry>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AllowlistEntry {
    command: String,
    /// What kubectl 1.35 calls `command`.
    name: String,
}

impl PluginPolicy {
    pub(crate) fn load(flags: &ConnectionFlags) -> Result<Self, Error> {
        let variable = env::var_os("KUBERC").filter(|value| !value.is_empty());
        let is_off = variable.as_ref().is_some_and(|value| value == "off");
        if is_off && flags.kuberc.is_some() {
            return Err(Error::Config("--kuberc and KUBERC=off exclude each other".into()));
        }
        if is_off || env::var("KUBECTL_KUBERC").is_ok_and(|it| it.eq_ignore_ascii_case("false")) {
            return Ok(Self::default());
        }
        let named = flags.kuberc.as_ref().map(PathBuf::from).or(variable.map(PathBuf::from));
        let usual = env::home_dir().map(|home| home.join(".kube").join("kuberc"));
        let Some(file) = named.clone().or(usual.filter(|file| file.exists())) else {
            return Ok(Self::default());
        };
        let unusable = |problem| format!("cannot use kuberc {}: {problem}", file.display());
        match read(&file) {
            Ok(preference) => {
                let allowed = allowed(preference).map_err(unusable).map_err(Error::Config)?;
                Ok(Self { file, allowed, warning: None })
            }
            Err(problem) if named.is_some() => Err(Error::Config(unusable(problem))),
            Err(problem) => Ok(Self { warning: Some(unusable(problem)), ..Self::default() }),
        }
    }

    /// The program to run for `command`, or why it may not run.
    pub(crate) fn permit(&self, command: &str) -> Result<PathBuf, String> {
        let resolved = which::which(command).ok();
        let is_match = |entry: &String| {
            entry == command || (resolved.is_some() && which::which(entry).ok() == resolved)
        };
        match &self.allowed {
            Some(entries) if !entries.iter().any(is_match) => Err(format!(
                "is not allowed by the credentialPluginPolicy in {}",
                self.file.display()
            )),
            _ => Ok(resolved.unwrap_or_else(|| command.into())),
        }
    }
}

/// The first Preference in the file.
fn read(file: &Path) -> Result<Value, String> {
    let documents = file::documents(file)?;
    let is_preference = |document: &&Value| {
        let api_version = document["apiVersion"].as_str().unwrap_or_default();
        document["kind"] == "Preference" && api_version.starts_with("kubectl.config.k8s.io/")
    };
    match documents.iter().find(is_preference) {
        Some(preference) => Ok(preference.clone()),
        None if documents.is_empty() => Ok(Value::Object(Default::default())),
        None => Err("it holds no Preference of kubectl.config.k8s.io".into()),
    }
}

fn allowed(preference: Value) -> Result<Option<Vec<String>>, String> {
    let Preference { credential_plugin_policy: policy, credential_plugin_allowlist: list } =
        serde_path_to_error::deserialize(preference).map_err(|error| error.to_string())?;
    match (policy.as_deref().unwrap_or_default(), list) {
        ("" | "AllowAll", None) => Ok(None),
        ("DenyAll", None) => Ok(Some(Vec::new())),
        ("" | "AllowAll" | "DenyAll", Some(_)) => {
            Err("a credentialPluginAllowlist needs the credentialPluginPolicy Allowlist".into())
        }
        ("Allowlist", Some(list)) if !list.is_empty() => {
            list.into_iter().map(AllowlistEntry::into_command).collect::<Result<_, _>>().map(Some)
        }
        ("Allowlist", _) => {
            Err("the credentialPluginAllowlist is empty; to allow no plugin, use DenyAll".into())
        }
        (other, _) => Err(format!(
            "the credentialPluginPolicy {other:?} is none of AllowAll, DenyAll and Allowlist"
        )),
    }
}

impl AllowlistEntry {
    fn into_command(self) -> Result<String, String> {
        let command = match self {
            Self { command, name } if name.is_empty() || name == command => command,
            Self { command, name } if command.is_empty() => name,
            _ => return Err("an allowlist entry has both a name and another command".into()),
        };
        if command.is_empty() {
            return Err("an allowlist entry has no command".into());
        }
        if !is_normalized(Path::new(&command)) {
            return Err(format!("the allowlist entry {command:?} is not a normalized path"));
        }
        Ok(command)
    }
}

/// Whether Go's `filepath.Clean` would leave the path as it is.
fn is_normalized(path: &Path) -> bool {
    let mut rest = path.components().skip_while(|part| *part == Component::ParentDir);
    !rest.any(|part| matches!(part, Component::CurDir | Component::ParentDir))
        && PathBuf::from_iter(path.components()).as_os_str() == path.as_os_str()
}
