//! Works out, from all the files of a dump, in which namespaces it has every object of a kind.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;
use unstuck_core::Name;
use unstuck_core::objects::Kind;
use unstuck_core::snapshot::Snapshot;

use crate::cluster_info::{self, Collected};
use crate::loader::{Contents, NamespacesByKind, TypedList};

#[derive(Default)]
pub(super) struct Coverage {
    /// The files that nothing is known of but what they hold.
    plain: Vec<(String, Contents)>,
    /// The top folders of must-gathers and support bundles.
    roots: BTreeSet<String>,
    /// Where a collector says that it has looked.
    collected: NamespacesByKind,
    /// The namespaces in which a support bundle has looked for anything.
    pub bundled: BTreeSet<Name>,
    bundled_custom: HashSet<Kind>,
    /// Where it failed. The empty name is everywhere.
    failed: NamespacesByKind,
    /// Every namespace of the cluster.
    all: Option<BTreeSet<Name>>,
    /// The kinds that a `cluster-info dump` seems to have from every namespace.
    presumed: HashSet<Kind>,
}

impl Coverage {
    /// Fails for a file that was cut short.
    pub(super) fn plain(&mut self, path: &str, mut contents: Contents) -> Result<(), &'static str> {
        if let Some(collected) = cluster_info::in_stream(&mut contents)? {
            self.cluster_info(collected);
        }
        if !contents.lists.is_empty() || !contents.objects.is_empty() {
            self.plain.push((path.to_owned(), contents));
        }
        Ok(())
    }

    /// Whether the file holds what its path says.
    pub(super) fn agrees(contents: &Contents, kind: Kind, namespace: &Name) -> bool {
        let listed = contents.lists.iter().map(|list| (list.kind, &list.namespaces));
        let mut all = listed.chain(contents.objects.iter().map(|(own, seen)| (Some(*own), seen)));
        contents.documents > 0
            && all.all(|(own, seen)| own == Some(kind) && seen.iter().all(|name| name == namespace))
    }

    pub(super) fn listing(&mut self, root: String, kind: Kind, namespace: Name, is_bundled: bool) {
        self.roots.insert(root);
        if is_bundled && kind.namespaced {
            self.bundled.insert(namespace.clone());
            self.bundled_custom.extend(kind.is_custom().then_some(kind));
        }
        self.collected.entry(kind).or_default().insert(namespace);
    }

    /// A collector that was given its namespaces writes those one by one, or as an array.
    pub(super) fn namespaces(&mut self, root: String, contents: Contents) {
        self.roots.insert(root);
        if contents.has_list && !contents.namespaces.is_empty() {
            self.all.get_or_insert_default().extend(contents.namespaces);
        }
    }

    /// The keys of `errors` are namespaces. With no `kind` they are `CRD` or `CRD/NAMESPACE`.
    pub(super) fn errors(&mut self, kind: Option<Kind>, errors: &Value, kinds: &[Kind]) {
        let keys: Vec<&str> = match errors {
            Value::Object(errors) => errors.keys().map(String::as_str).collect(),
            Value::Array(errors) if errors.is_empty() => Vec::new(),
            Value::Null => Vec::new(),
            _ => vec![""],
        };
        for key in keys {
            let (definition, namespace) = key.split_once('/').unwrap_or((key, ""));
            let is_relevant = |custom: &&Kind| {
                custom.is_custom()
                    && definition
                        .split_once('.')
                        .is_none_or(|name| name == (custom.plural, custom.group))
            };
            let failures: Vec<_> = match kind {
                Some(kind) => vec![(kind, if kind.namespaced { key } else { "" })],
                None => kinds.iter().filter(is_relevant).map(|kind| (*kind, namespace)).collect(),
            };
            for (kind, namespace) in failures {
                self.failed.entry(kind).or_default().insert(namespace.into());
            }
        }
    }

    pub(super) fn forbidden(&mut self, lists: &[(String, String)], kinds: &[Kind]) {
        for (plural, namespace) in lists {
            for kind in kinds.iter().filter(|kind| kind.plural == plural) {
                self.failed.entry(*kind).or_default().insert(namespace.into());
            }
        }
    }

    fn cluster_info(&mut self, dump: Collected) {
        let has_list =
            |kind, lists: &[_]| lists.iter().any(|list: &TypedList| list.kind == Some(kind));
        for (name, lists) in &dump.namespaces {
            for (kind, list) in lists.iter().filter_map(|list| Some((list.kind?, list))) {
                let seen = self.collected.entry(kind).or_default();
                seen.extend(name.iter().chain(&list.namespaces).cloned());
            }
        }
        if !dump.is_whole {
            return;
        }
        let kinds = self.collected.keys().copied();
        self.presumed.extend(
            kinds.filter(|kind| dump.namespaces.iter().all(|(_, lists)| has_list(*kind, lists))),
        );
    }

    /// Whether a file is part of a must-gather or a support bundle.
    pub(super) fn is_in_collection(&self, path: &str) -> bool {
        path.match_indices('/').any(|(end, _)| self.roots.contains(&path[..end]))
    }

    pub(super) fn apply(mut self, snapshot: &mut Snapshot, kinds: &[Kind], is_complete: bool) {
        for dump in cluster_info::in_folders(&mut self.plain) {
            self.cluster_info(dump);
        }
        let mut loose = NamespacesByKind::new();
        let mut extra = NamespacesByKind::new();
        let mut emptied = HashSet::new();
        let mut spanning = HashSet::new();
        for (path, contents) in std::mem::take(&mut self.plain) {
            // A collector's other files, such as that of its own pod, prove little.
            let is_extra = self.is_in_collection(&path);
            let lists = contents.lists.into_iter();
            let lists: Vec<_> =
                lists.filter_map(|list| Some((list.kind?, list.namespaces))).collect();
            if !is_extra {
                spanning.extend(contents.spanning);
                for (kind, namespaces) in &lists {
                    match namespaces.len() {
                        0 => emptied.insert(*kind),
                        1 => continue,
                        _ => spanning.insert(*kind),
                    };
                }
            }
            let seen = if is_extra { &mut extra } else { &mut loose };
            for (kind, namespaces) in lists.into_iter().chain(contents.objects) {
                seen.entry(kind).or_default().extend(namespaces);
            }
        }
        for &kind in kinds {
            let mut collected =
                self.collected.remove(&kind).or_else(|| extra.remove(&kind)).unwrap_or_default();
            // A support bundle lists a custom kind once, and has no file where there was none.
            if self.bundled_custom.contains(&kind) {
                collected.extend(self.bundled.iter().cloned());
            }
            if let Some(failed) = self.failed.get(&kind) {
                collected.retain(|namespace| !failed.contains(namespace) && !failed.contains(""));
            }
            let loose = loose.remove(&kind).unwrap_or_default();
            // Where a list is known to have failed, nothing is presumed.
            let has_hole = self.failed.get(&kind).is_some_and(|failed| !failed.is_subset(&loose));
            let is_certain = is_complete
                || (emptied.contains(&kind) && !has_hole)
                || match &self.all {
                    all if kind.name == "Namespace" => all.is_some() || !loose.is_empty(),
                    _ if !kind.namespaced => !collected.is_empty() || !loose.is_empty(),
                    all => all.as_ref().is_some_and(|all| all.is_subset(&collected)),
                };
            let is_presumed = spanning.contains(&kind) || self.presumed.contains(&kind);
            if is_certain || (is_presumed && !has_hole) {
                snapshot.cover(kind, None);
            } else if kind.namespaced {
                collected
                    .into_iter()
                    .chain(loose)
                    .for_each(|name| snapshot.cover(kind, Some(name)));
            }
            snapshot.pods_are_presumed |= kind.is_core("Pod") && !is_certain;
        }
    }
}
