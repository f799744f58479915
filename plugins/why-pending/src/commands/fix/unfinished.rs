//! Two remedies pass through a state from which no analysis leads to their end: a pod that is
//! deleted and not yet created again, and a template that is changed while its old pod is still
//! Pending. A note on the user's machine lets the next `--fix` finish what a killed one began.

use std::path::PathBuf;
use std::{env, fs};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use unstuck_cli::source::Source;
use unstuck_core::Name;
use unstuck_core::objects::{Handle, Object};
use unstuck_dump::files;
use unstuck_scheduler::objects::Pod;

use crate::kinds::Controller;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Unfinished {
    version: u32,
    /// A context's name can mean another cluster in another kubeconfig.
    server: String,
    pub remedy: String,
    /// The pod that was deleted, or the workload that was changed.
    pub object: StoredHandle,
    pub rest: Remaining,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Remaining {
    Create {
        pod: Value,
        /// The command that brings back the pod as it was.
        restore: String,
        /// The file that this command reads.
        #[serde(default)]
        backup: Option<PathBuf>,
    },
    Evict {
        /// That of the workload once it has the change.
        generation: Value,
        pods: Vec<StoredHandle>,
        /// The uids of the workload's pods that had a node already.
        bound: Vec<Name>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct StoredHandle {
    kind: Name,
    namespace: Name,
    name: Name,
    uid: Name,
}

impl StoredHandle {
    pub fn new(object: &Handle) -> Self {
        let Handle { kind, namespace, name, uid } = object.clone();
        Self { kind: kind.name.into(), namespace, name, uid }
    }

    pub fn handle(&self) -> Handle {
        let kind = Controller::named(&self.kind).map(|controller| controller.kind);
        let planned = Handle::planned(kind.unwrap_or(Pod::KIND), &self.namespace, &self.name);
        Handle { uid: self.uid.clone(), ..planned }
    }
}

fn folder() -> Option<PathBuf> {
    Some(env::home_dir()?.join(".kube").join("unstuck"))
}

fn server(source: &Source) -> String {
    source.run(async |connection| Ok(connection.server().to_owned())).unwrap_or_default()
}

impl Unfinished {
    pub fn new(source: &Source, remedy: &str, object: &Handle, rest: Remaining) -> Self {
        let server = server(source);
        let object = StoredHandle::new(object);
        Self { version: VERSION, server, remedy: remedy.into(), object, rest }
    }

    /// Those that were left for this cluster.
    pub fn all(source: &Source) -> Vec<Self> {
        let entries = folder().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten();
        let notes = entries.filter_map(|entry| Self::read(&fs::read(entry.ok()?.path()).ok()?));
        notes.filter(|note| note.server == server(source)).collect()
    }

    fn read(json: &[u8]) -> Option<Self> {
        serde_json::from_slice::<Self>(json).ok().filter(|note| note.version == VERSION)
    }

    fn path(&self) -> Option<PathBuf> {
        Some(folder()?.join(files::safe_name(&format!("fix-{}.json", self.object.uid))))
    }

    /// Says whether it could. A home folder may well be read-only.
    pub fn save(&self) -> bool {
        let save = || {
            fs::create_dir_all(folder()?).ok()?;
            files::write_private(&self.path()?, &serde_json::to_string(self).ok()?).ok()
        };
        save().is_some()
    }

    /// Removes the note and the pod's backup. A note that stays is dropped by the next run, which finds
    /// nothing left to do.
    pub fn remove_with_backup(&self) {
        if let Remaining::Create { backup: Some(backup), .. } = &self.rest {
            let _ = fs::remove_file(backup);
        }
        self.remove();
    }

    /// Removes the note alone.
    pub fn remove(&self) {
        let _ = self.path().map(fs::remove_file);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a release has stored must open in every later one, so this is never rewritten.
    const FORMAT_1: &str = include_str!("../../../fixtures/unfinished-1.json");

    #[test]
    fn format_1_is_read_and_a_later_one_is_left_alone() {
        let mut stored: [Value; 2] = serde_json::from_str(FORMAT_1).unwrap();
        let read = |json: &Value| Unfinished::read(json.to_string().as_bytes());
        let [bare, stateful] = stored.each_ref().map(|json| read(json).unwrap());
        assert!(
            matches!(bare.rest, Remaining::Create { pod, .. } if pod["metadata"]["name"] == "big")
        );
        assert_eq!(stateful.object.handle().reference().to_string(), "StatefulSet shop/db");
        assert!(matches!(stateful.rest, Remaining::Evict { pods, .. } if pods[0].name == "db-1"));
        stored[0]["version"] = 2.into();
        assert!(read(&stored[0]).is_none());
    }
}
