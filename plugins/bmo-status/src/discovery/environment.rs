//! What a container sees: its variables, its flags, and where each of its files comes from.

use std::path::Path;

use unstuck_core::Name;
use unstuck_core::inputs::{Inputs, Lookup};
use unstuck_core::objects::{Kind, Object, ObjectRef};

use crate::kinds::secret::Secret;
use crate::kinds::workload::{ConfigMap, Container, Source, ValueSource, Volume, Workload};

/// The settings whose defaults are not assumed where a Secret under `envFrom` could hold them.
const DECISIVE: [&str; 4] =
    ["IRONIC_ENDPOINT", "IRONIC_INSECURE", "PROVISIONING_LIMIT", "WATCH_NAMESPACE"];

#[derive(Clone, PartialEq, Eq)]
pub enum Setting {
    Is(String),
    /// Absent or empty.
    Unset,
    Unknown,
}

impl Setting {
    fn new(value: &str) -> Self {
        if value.is_empty() { Self::Unset } else { Self::Is(value.to_owned()) }
    }

    pub fn known(self) -> Option<String> {
        match self {
            Self::Is(value) => Some(value),
            _ => None,
        }
    }
}

/// One key of a Secret or a ConfigMap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stored {
    pub kind: Kind,
    pub namespace: Name,
    pub name: Name,
    pub key: Name,
}

impl Stored {
    pub fn in_secret(namespace: &Name, name: &Name, key: &str) -> Self {
        Self {
            kind: Secret::KIND,
            namespace: namespace.clone(),
            name: name.clone(),
            key: key.into(),
        }
    }

    pub fn object(&self) -> ObjectRef {
        let namespace = self.namespace.clone();
        let name = self.name.clone();
        ObjectRef { kind: self.kind.name.into(), namespace, name }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum File {
    Stored(Stored),
    Absent,
    /// It comes from a volume that the API does not show, or its path is unknown.
    Unknown,
}

impl File {
    pub fn stored(&self) -> Option<&Stored> {
        match self {
            Self::Stored(stored) => Some(stored),
            _ => None,
        }
    }
}

pub struct Environment<'a> {
    inputs: &'a Inputs<'a>,
    workload: &'a Workload,
    container: &'a Container,
}

impl<'a> Environment<'a> {
    pub fn new(inputs: &'a Inputs<'a>, workload: &'a Workload, container: &'a Container) -> Self {
        Self { inputs, workload, container }
    }

    pub fn namespace(&self) -> &'a Name {
        &self.workload.metadata.namespace
    }

    /// The last definition wins, and `env` comes after `envFrom`.
    pub fn get(&self, name: &str) -> Setting {
        if let Some(variable) = self.container.env.iter().rfind(|variable| variable.name == name) {
            return match &variable.from {
                None if variable.value.contains("$(") => self.expand_but(&variable.value, name),
                None => Setting::new(&variable.value),
                Some(from) => self.referred(from, name),
            };
        }
        let mut has_secret_set = false;
        for set in self.container.env_from.iter().rev() {
            let Some(key) = name.strip_prefix(set.prefix.as_str()) else { continue };
            has_secret_set |= set.secret_ref.is_some();
            match set.config_map_ref.as_ref().map(|source| self.in_config_map(source, key)) {
                None | Some(Setting::Unset) => {}
                Some(setting) => return setting,
            }
        }
        if has_secret_set && DECISIVE.contains(&name) { self.in_secret() } else { Setting::Unset }
    }

    fn in_secret(&self) -> Setting {
        let what = format!("the settings of {}", self.workload.metadata.name);
        self.inputs.cannot_check(what, "those that come from a Secret are not read");
        Setting::Unknown
    }

    fn referred(&self, from: &ValueSource, name: &str) -> Setting {
        match (&from.config_map_key_ref, &from.field_ref) {
            (Some(source), _) => match self.in_config_map(source, &source.key) {
                // Only keys with the name of a setting are kept.
                Setting::Unset if source.key != name => Setting::Unknown,
                setting => setting,
            },
            (_, Some(field)) if field.field_path == "metadata.namespace" => {
                Setting::new(self.namespace())
            }
            _ if from.secret_key_ref.is_some() => self.in_secret(),
            _ => Setting::Unknown,
        }
    }

    fn in_config_map(&self, source: &Source, key: &str) -> Setting {
        let so = "the settings of the operator or Ironic are unknown";
        match self.inputs.get::<ConfigMap>(self.namespace(), &source.name, so) {
            Lookup::Found(map) => Setting::new(map.data.0.get(key).map_or("", String::as_str)),
            Lookup::Missing if source.optional => Setting::Unset,
            // A running pod has what the ConfigMap held when it started.
            Lookup::Missing | Lookup::Unknown => Setting::Unknown,
        }
    }

    /// Text that is wholly `$(NAME)` is that variable. Any other use of one is not worked out.
    pub fn expand(&self, text: &str) -> Setting {
        self.expand_but(text, "")
    }

    fn expand_but(&self, text: &str, own: &str) -> Setting {
        let is_literal = |name: &str| {
            let mut definitions =
                self.container.env.iter().filter(|variable| variable.name == name);
            name != own && definitions.all(|variable| !variable.value.contains("$("))
        };
        match text.strip_prefix("$(").and_then(|rest| rest.strip_suffix(')')) {
            Some(name) if is_literal(name) && crate::kinds::workload::SETTINGS.contains(&name) => {
                self.get(name)
            }
            _ if text.contains("$(") => Setting::Unknown,
            _ => Setting::new(text),
        }
    }

    /// The value of a flag as Go reads it: `-name value` or `--name=value`.
    pub fn flag(&self, name: &str) -> Option<String> {
        let words = Vec::from_iter(self.container.command.iter().chain(&self.container.args));
        words.iter().enumerate().rev().find_map(|(index, word)| {
            match word.strip_prefix('-')?.trim_start_matches('-').strip_prefix(name)? {
                "" => Some(words.get(index + 1).map_or(String::new(), |next| (*next).clone())),
                rest => rest.strip_prefix('=').map(str::to_owned),
            }
        })
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.flag(name).is_some_and(|value| value != "false")
    }

    /// The file that a variable names, or else the one at `default`, with `below` appended.
    pub fn file_named_by(&self, variable: &str, default: &str, below: &str) -> File {
        match self.get(variable) {
            Setting::Is(path) => self.file(&format!("{path}{below}")),
            Setting::Unset => self.file(&format!("{default}{below}")),
            Setting::Unknown => File::Unknown,
        }
    }

    pub fn file(&self, path: &str) -> File {
        let mounts = self.container.volume_mounts.iter().filter_map(|mount| {
            Some((mount, Path::new(path).strip_prefix(&mount.mount_path).ok()?))
        });
        let Some((mount, rest)) = mounts.max_by_key(|(mount, _)| mount.mount_path.len()) else {
            return File::Absent;
        };
        let inside = format!("{}/{}", mount.sub_path, rest.to_string_lossy());
        let mut volumes = self.workload.spec.template.spec.volumes.iter();
        volumes
            .find(|volume| volume.name == mount.name)
            .map_or(File::Unknown, |volume| self.in_volume(volume, inside.trim_matches('/')))
    }

    fn in_volume(&self, volume: &Volume, path: &str) -> File {
        let (kind, source) = match (&volume.secret, &volume.config_map, &volume.projected) {
            (Some(source), ..) => (Secret::KIND, source),
            (_, Some(source), _) => (ConfigMap::KIND, source),
            (.., Some(projection)) => {
                let files = projection.sources.iter().map(|source| self.in_volume(source, path));
                return match &Vec::from_iter(files.filter(|file| file.stored().is_some()))[..] {
                    [only] => only.clone(),
                    [] => File::Absent,
                    _ => File::Unknown,
                };
            }
            _ => return File::Unknown,
        };
        let key = match source.items.is_empty() {
            true => (!path.contains('/')).then_some(path.into()),
            false => {
                source.items.iter().find(|item| item.path == path).map(|item| item.key.clone())
            }
        };
        let namespace = self.namespace().clone();
        let name = source.name.clone();
        key.map_or(File::Absent, |key| File::Stored(Stored { kind, namespace, name, key }))
    }

    /// The Secret key behind a variable.
    pub fn secret_behind(&self, name: &str) -> Option<Stored> {
        let variable = self.container.env.iter().rfind(|variable| variable.name == name)?;
        let source = variable.from.as_ref()?.secret_key_ref.as_ref()?;
        Some(Stored::in_secret(self.namespace(), &source.name, &source.key))
    }
}
