//! Decides what a damaged file means for the rest of a dump.
//!
//! A file of a kind that the plugin does not read is skipped. One of a kind that it reads makes that
//! kind unknown. If nothing tells which kind it held, the dump is refused.

use std::collections::{BTreeMap, HashSet};
use std::io::{BufRead, Read};

use itertools::Itertools;
use unstuck_core::objects::{Kind, Namespace, Object};
use unstuck_core::progress::Progress;
use unstuck_core::snapshot::Snapshot;
use unstuck_core::{Name, words};

use crate::coverage::Coverage;
use crate::layout::{self, Role};
use crate::location::Location;
use crate::{DumpError, limits};

/// What could be made out in a damaged file.
#[derive(Default)]
pub(super) struct Hints {
    /// The wanted kinds of the objects before the damage.
    pub decoded: HashSet<Kind>,
    /// The value of every `kind` key that may be an object's own. Some are of references to others.
    mentioned: HashSet<String>,
    /// Whether it may be a list, whose other kinds can be past the damage.
    has_items: bool,
}

impl Hints {
    pub(super) fn scan(&mut self, mut text: impl BufRead) {
        let mut line = Vec::new();
        let limit = limits::OBJECT_BYTES as u64;
        while text.by_ref().take(limit).read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
            self.has_items |= memchr::memmem::find(&line, b"items").is_some();
            for start in memchr::memmem::find_iter(&line, b"kind") {
                let after = &line[start + "kind".len()..];
                let Some(value) = after.strip_prefix(b":").or(after.strip_prefix(b"\":")) else {
                    continue;
                };
                if is_nested(&line[..start]) {
                    continue;
                }
                let value = value.iter().skip_while(|byte| b" \"'".contains(byte));
                let name = value.take_while(|byte| byte.is_ascii_alphanumeric()).take(63);
                let name: String = name.map(|byte| char::from(*byte)).collect();
                let name = name.strip_suffix("List").unwrap_or(&name);
                if !name.is_empty() && self.mentioned.len() < 1000 {
                    self.mentioned.insert(name.to_owned());
                }
            }
            line.clear();
        }
    }
}

/// Whether a key is indented further than kubectl indents the fields of a list's item.
fn is_nested(before: &[u8]) -> bool {
    let (indent, deepest) = before.strip_suffix(b"\"").map_or((before, 4), |json| (json, 12));
    indent.len() > deepest && indent.iter().all(|byte| b" -".contains(byte))
}

enum Holds {
    /// A collector's list of a kind, in one namespace or, with the empty name, in all.
    Listing(Kind, Name),
    /// Only these of the wanted kinds, which may be none.
    Kinds(Vec<Kind>),
    Anything,
}

struct Damaged {
    path: String,
    holds: Holds,
    error: DumpError,
}

#[derive(Default)]
pub(super) struct Unreadable {
    files: Vec<Damaged>,
    /// The paths, less their extensions, of the listings that were read. A support bundle has each
    /// custom resource both as JSON and as YAML.
    intact: HashSet<String>,
    /// For each kind and namespace, the objects that have no status.
    without_status: BTreeMap<(&'static str, Name), (Kind, String, Vec<Name>)>,
}

impl Unreadable {
    /// Notes a damaged file. One that the user named is an error at once if it may hold any kind.
    pub(super) fn add(
        &mut self,
        location: &Location,
        role: Role,
        hints: &Hints,
        wanted: &[Kind],
        error: DumpError,
    ) -> Result<(), DumpError> {
        let holds = match role {
            Role::Listing { kind, namespace, .. } => Holds::Listing(kind, namespace),
            Role::Namespaces { .. } if wanted.contains(&Namespace::KIND) => {
                Holds::Listing(Namespace::KIND, Name::default())
            }
            Role::Archive | Role::Errors(_) => Holds::Anything,
            _ => holds(location, hints, wanted),
        };
        if location.is_given && matches!(holds, Holds::Anything) {
            return Err(error);
        }
        self.files.push(Damaged { path: location.path.clone(), holds, error });
        Ok(())
    }

    pub(super) fn add_intact(&mut self, location: &Location) {
        self.intact.insert(layout::split_name(&location.path).0.to_owned());
    }

    pub(super) fn add_without_status(
        &mut self,
        location: &Location,
        objects: Vec<(Kind, Name, Name)>,
    ) {
        for (kind, namespace, name) in objects {
            let entry = self.without_status.entry((kind.name, namespace));
            entry.or_insert_with(|| (kind, location.shown.clone(), Vec::new())).2.push(name);
        }
    }

    pub(super) fn count(&self) -> usize {
        self.files.len()
    }

    /// For a dump of which nothing could be read.
    pub(super) fn take_first(&mut self) -> Option<DumpError> {
        self.files.drain(..).next().map(|file| file.error)
    }

    /// Runs after the last file, since only then is it known which folders a collector wrote.
    pub(super) fn apply(
        self,
        snapshot: &mut Snapshot,
        coverage: &Coverage,
        progress: &dyn Progress,
    ) -> Result<(), DumpError> {
        for Damaged { path, holds, error } in self.files {
            let kinds = match holds {
                Holds::Listing(..) if self.intact.contains(layout::split_name(&path).0) => continue,
                Holds::Listing(kind, namespace) => vec![(kind, namespace)],
                _ if coverage.is_in_collection(&path) => continue,
                Holds::Kinds(kinds) => kinds.into_iter().map(|it| (it, Name::default())).collect(),
                Holds::Anything => return Err(error),
            };
            if !kinds.is_empty() {
                progress.note(&format!("Warning: {error}"));
            }
            // The error may quote the file, so it stays out of reports and saved snapshots.
            for (kind, namespace) in kinds {
                snapshot.mark_unreadable(kind, namespace, format!("{} cannot be read", error.file));
            }
        }
        for ((_, namespace), (kind, file, names)) in self.without_status {
            let reason = format!(
                "{} in {file} {} no status, as in a manifest or after `kubectl neat`",
                words::truncated_list(&names, names.len(), 2),
                words::pluralize(names.len(), "has", "have"),
            );
            snapshot.mark_unreadable(kind, namespace, reason);
        }
        Ok(())
    }
}

/// By the names of the file and its folder, or else by its text.
fn holds(location: &Location, hints: &Hints, wanted: &[Kind]) -> Holds {
    let mut parts = location.path.rsplit('/');
    let file = layout::split_name(parts.next().unwrap_or_default()).0.to_ascii_lowercase();
    let folder = parts.next().unwrap_or_default();
    let words = file.split(|c: char| !c.is_ascii_alphanumeric()).chain([folder]).collect_vec();

    let is_named = |kind: &&Kind| words.contains(&kind.plural);
    let is_named_after = |mentioned: &String| {
        let singular = mentioned.to_ascii_lowercase();
        let short = match mentioned.as_str() {
            "Deployment" => "deploy".into(),
            "Service" => "svc".into(),
            "StatefulSet" => "sts".into(),
            other => other.replace(char::is_lowercase, "").to_ascii_lowercase(),
        };
        // `cluster.yaml` is a usual name for a dump of everything.
        words.iter().filter(|word| word.len() > 1 && **word != "cluster").any(|word| {
            *word == short || word.strip_prefix(&singular).is_some_and(|end| end.len() <= 2)
        })
    };
    let is_mentioned = |kind: &&Kind| hints.mentioned.contains(kind.name);
    let kinds = if wanted.iter().any(|kind| is_named(&kind)) {
        wanted.iter().filter(is_named).collect_vec()
    } else if hints.mentioned.iter().any(is_named_after) {
        // The other kinds that it mentions are those of owners and the like.
        let named = wanted.iter().filter(is_mentioned);
        named.filter(|kind| is_named_after(&kind.name.to_owned())).collect()
    } else if hints.mentioned.len() == 1
        && hints.decoded.is_empty()
        && !hints.has_items
        && !location.is_given
    {
        // One object among the files of a folder.
        wanted.iter().filter(is_mentioned).collect()
    } else if hints.mentioned.is_empty()
        || !hints.decoded.is_empty()
        || wanted.iter().any(|kind| is_mentioned(&kind))
    {
        return Holds::Anything;
    } else {
        Vec::new()
    };
    let decoded = wanted.iter().filter(|kind| hints.decoded.contains(kind));
    Holds::Kinds(kinds.into_iter().chain(decoded).copied().unique().collect())
}
