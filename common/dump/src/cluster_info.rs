//! Which namespaces a `kubectl cluster-info dump` has collected.
//!
//! It prints the nodes, and then the same typed lists for one namespace after another. Nothing says
//! whether `-A` was given, and in the stream an empty list does not even name its namespace.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use unstuck_core::Name;

use crate::layout;
use crate::loader::{Contents, TypedList};

/// The lists of each namespace, in order, with the names of their files.
const LISTS: [(&str, &str); 7] = [
    ("Event", "events"),
    ("ReplicationController", "replication-controllers"),
    ("Service", "services"),
    ("DaemonSet", "daemonsets"),
    ("Deployment", "deployments"),
    ("ReplicaSet", "replicasets"),
    ("Pod", "pods"),
];
/// Every cluster has these, and nobody asks for all of them by name.
const SYSTEM_NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

pub(super) struct Collected {
    /// Each namespace's lists, with its name if that is known.
    pub namespaces: Vec<(Option<Name>, Vec<TypedList>)>,
    pub is_whole: bool,
}

/// Takes the lists of a stream out of a file's contents, or says that it was cut short.
pub(super) fn in_stream(contents: &mut Contents) -> Result<Option<Collected>, &'static str> {
    let is_kubectls = contents
        .lists
        .windows(2)
        .any(|pair| pair[0].item == LISTS[0].0 && pair[1].item == LISTS[1].0);
    if !is_kubectls && contents.last_log.is_none() {
        return Ok(None);
    }
    let is_part = |list: &mut TypedList| {
        list.namespaces.len() <= 1 && LISTS.iter().any(|(item, _)| list.item == *item)
    };
    let mut namespaces = Vec::new();
    let mut lists = Vec::new();
    for list in contents.lists.extract_if(.., is_part) {
        let is_last = list.item == "Pod";
        lists.push(list);
        if is_last {
            namespaces.push(named(std::mem::take(&mut lists)));
        }
    }
    if is_kubectls && !lists.is_empty() {
        return Err("its last namespace has no list of pods, so the file was cut short");
    }
    namespaces.extend((!lists.is_empty()).then(|| named(lists)));

    // A stream that lacks the log of its last pod may lack further namespaces too.
    let last_pod = namespaces.iter().rev().find_map(|(_, lists)| lists.last()?.last.as_ref());
    let has_end = contents.last_log.as_ref().is_none_or(|logged| Some(logged) == last_pod);
    let names = namespaces.iter().map(|(name, _)| name.as_deref()).collect_vec();
    let is_whole = is_kubectls && has_end && could_be_all(&names);
    Ok(Some(Collected { namespaces, is_whole }))
}

fn named(lists: Vec<TypedList>) -> (Option<Name>, Vec<TypedList>) {
    let name = lists.iter().flat_map(|list| &list.namespaces).all_equal_value().ok().cloned();
    (name, lists)
}

/// `-A` goes in order of name, so each namespace that is always there has its place, with its
/// name or, if it is empty, with none.
fn could_be_all(names: &[Option<&str>]) -> bool {
    let mut expected = SYSTEM_NAMESPACES.iter().peekable();
    let mut unnamed = 0;
    for name in names {
        let Some(name) = name else {
            unnamed += 1;
            continue;
        };
        if expected.peeking_take_while(|due| *due < name).count() > std::mem::take(&mut unnamed) {
            return false;
        }
        expected.next_if(|due| *due == name);
    }
    // The default namespace has the API server's Service.
    expected.count() <= unnamed
        && names.contains(&Some("default"))
        && names.iter().flatten().is_sorted_by(|one, other| one < other)
}

/// Takes the lists of each dump that was made with `--output-directory` out of the files.
pub(super) fn in_folders(files: &mut [(String, Contents)]) -> Vec<Collected> {
    let mut dumps = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    let mut roots = BTreeSet::new();
    for (path, contents) in files {
        let (folder, name) = path.rsplit_once('/').unwrap_or_default();
        let (root, namespace) = folder.rsplit_once('/').unwrap_or_default();
        let ([list], (stem, _)) = (contents.lists.as_slice(), layout::split_name(name)) else {
            continue;
        };
        if (list.item.as_str(), stem) == ("Node", "nodes") {
            roots.insert(folder);
        } else if LISTS.contains(&(&list.item, stem))
            && list.namespaces.iter().all(|own| own == namespace)
        {
            // An empty list under such a name could be anybody's.
            roots.extend((list.last.is_some() || stem == LISTS[1].1).then_some(root));
            dumps.entry(root).or_default().entry(namespace).or_default().push(contents);
        }
    }
    let dumps = dumps.into_iter().filter(|(root, _)| roots.contains(root));
    let collected = dumps.map(|(_, folders)| Collected {
        is_whole: SYSTEM_NAMESPACES.iter().all(|name| folders.contains_key(name)),
        namespaces: folders
            .into_iter()
            .map(|(name, files)| {
                (Some(name.into()), files.into_iter().filter_map(|file| file.lists.pop()).collect())
            })
            .collect(),
    });
    collected.collect()
}
