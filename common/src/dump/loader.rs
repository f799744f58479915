//! Sorts the documents of a dump into objects and lists, and works out what they cover.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::HOW_TO_DUMP;
use crate::{
    Name,
    objects::{Object, Pod, from_json},
    output::Progress,
    snapshot::{Clock, Kind, Snapshot},
};

/// Where in its file a value starts.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Line(usize),
    Value(usize),
    Item { value: usize, index: usize },
}

impl Place {
    pub(super) fn blame(self, problem: impl std::fmt::Display) -> String {
        match self {
            Self::Line(line) => format!("line {line}: {problem}"),
            Self::Value(1) => problem.to_string(),
            Self::Value(value) => format!("JSON value {value}: {problem}"),
            Self::Item { value, index } => {
                Self::Value(value).blame(format!("items[{index}]: {problem}"))
            }
        }
    }
}

/// A top-level map while it streams in. A list's own `kind` often follows its items.
pub(super) struct Document {
    place: Place,
    fields: BTreeMap<String, Box<RawValue>>,
    /// How many items have passed, if it has an `items` field.
    items: Option<usize>,
    /// Items that have no `kind`, until the list's is known.
    untyped: Vec<(Place, Box<RawValue>)>,
}

impl Document {
    pub(super) fn new(place: Place) -> Self {
        Self { place, fields: BTreeMap::new(), items: None, untyped: Vec::new() }
    }

    pub(super) fn set(&mut self, key: String, value: Box<RawValue>) {
        self.fields.insert(key, value);
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.fields.contains_key(key) || (key == "items" && self.items.is_some())
    }

    pub(super) fn start_items(&mut self) {
        self.items.get_or_insert(0);
    }

    fn text(&self, key: &str) -> Name {
        self.fields
            .get(key)
            .and_then(|raw| serde_json::from_str(raw.get()).ok())
            .unwrap_or_default()
    }

    /// The `apiVersion` and `kind` of the items of a typed list, such as a `PodList`.
    fn item_type(&self) -> Option<(Name, Name)> {
        let kind = self.text("kind");
        let kind = kind.strip_suffix("List").filter(|kind| !kind.is_empty())?;
        Some((self.text("apiVersion"), kind.into()))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Header {
    api_version: Name,
    kind: Name,
    metadata: HeaderMeta,
    items: Option<Vec<Box<RawValue>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct HeaderMeta {
    name: Name,
    namespace: Name,
    creation_timestamp: Option<Timestamp>,
    r#continue: Name,
}

pub(super) struct Loader<'a> {
    kinds: &'a [Kind],
    progress: &'a Progress,
    snapshot: Snapshot,
    namespaces: HashMap<Kind, BTreeSet<Name>>,
    newest: Option<Timestamp>,
    /// How many top-level objects and lists were read.
    pub(super) documents: usize,
    /// In a folder, a file may hold JSON or YAML that has nothing to do with Kubernetes.
    pub(super) skip_unrelated: bool,
}

impl<'a> Loader<'a> {
    pub(super) fn new(kinds: &'a [Kind], progress: &'a Progress) -> Self {
        let (snapshot, namespaces) = Default::default();
        Self {
            kinds,
            progress,
            snapshot,
            namespaces,
            newest: None,
            documents: 0,
            skip_unrelated: false,
        }
    }

    pub(super) fn set_default_namespace(&mut self, namespace: &Name) {
        self.kinds
            .iter()
            .for_each(|kind| self.snapshot.table(*kind).set_default_namespace(namespace));
    }

    pub(super) fn item(
        &mut self,
        list: &mut Document,
        place: Place,
        json: Box<RawValue>,
    ) -> Result<(), String> {
        list.items = Some(list.items.unwrap_or(0) + 1);
        if !json.get().starts_with('{') {
            return self.unrelated(place);
        }
        let mut header = header(place, json.get())?;
        if header.kind.is_empty() {
            let Some(declared) = list.item_type() else {
                list.untyped.push((place, json));
                return Ok(());
            };
            (header.api_version, header.kind) = declared;
        }
        self.object(place, header, json.get())
    }

    pub(super) fn close(&mut self, mut document: Document) -> Result<(), String> {
        let (place, item_type) = (document.place, document.item_type());
        let kind = document.text("kind");
        let untyped = std::mem::take(&mut document.untyped);
        let is_list = document.items.is_some() && (kind.is_empty() || kind.ends_with("List"));
        if kind.is_empty() && !document.text("apiVersion").is_empty() && document.has("items") {
            return Err(
                place.blame("the list has no `kind` after its items, so the file was cut short")
            );
        }
        if kind.is_empty() && (!is_list || !untyped.is_empty()) {
            return self.unrelated(place);
        }
        self.documents += 1;
        let json = serde_json::to_string(&document.fields).map_err(|error| place.blame(error))?;
        let own = header(place, &json)?;
        if !is_list {
            return self.object(place, own, &json);
        }
        if !own.metadata.r#continue.is_empty() {
            return Err(
                place.blame("the list is only one page of a longer one (metadata.continue is set)")
            );
        }
        for (place, json) in untyped {
            if item_type.is_none() {
                return Err(place.blame("the object has no `kind`"));
            }
            self.item(&mut document, place, json)?;
        }
        let emptied = item_type.filter(|_| document.items == Some(0));
        if let Some(kind) = emptied.and_then(|(api_version, name)| self.kind(&api_version, &name)) {
            self.snapshot.cover(kind, None);
        }
        Ok(())
    }

    /// A value that is no Kubernetes object.
    pub(super) fn unrelated(&self, place: Place) -> Result<(), String> {
        if self.skip_unrelated {
            return Ok(());
        }
        Err(place
            .blame(format!("this is not a Kubernetes object, as it has no `kind`; {HOW_TO_DUMP}")))
    }

    fn kind(&self, api_version: &str, name: &str) -> Option<Kind> {
        self.kinds.iter().find(|kind| kind.is(api_version, name)).copied()
    }

    fn object(&mut self, place: Place, header: Header, json: &str) -> Result<(), String> {
        if let Some(items) = header.items.filter(|_| header.kind.ends_with("List")) {
            return self.nested_list(
                place,
                [("apiVersion", header.api_version), ("kind", header.kind)],
                items,
            );
        }
        self.progress.count("objects", 1);
        self.newest = self.newest.max(header.metadata.creation_timestamp);
        let Some(kind) = self.kind(&header.api_version, &header.kind) else {
            return Ok(());
        };
        let namespace = self.snapshot.table(kind).insert(json).map_err(|error| {
            let HeaderMeta { namespace, name, .. } = &header.metadata;
            let slash = if namespace.is_empty() { "" } else { "/" };
            let object = format!("{} {namespace}{slash}{name}", kind.name);
            place.blame(format!("{}: {error}", object.trim_end()))
        })?;
        self.namespaces.entry(kind).or_default().insert(namespace);
        Ok(())
    }

    /// A list inside a list or an array, as `jq --slurp` makes them.
    fn nested_list(
        &mut self,
        place: Place,
        fields: [(&str, Name); 2],
        items: Vec<Box<RawValue>>,
    ) -> Result<(), String> {
        let mut list = Document::new(place);
        for (key, value) in fields {
            list.set(
                key.into(),
                serde_json::value::to_raw_value(&value).map_err(|e| place.blame(e))?,
            );
        }
        list.start_items();
        items.into_iter().try_for_each(|item| self.item(&mut list, place, item))?;
        self.close(list)
    }

    pub(super) fn finish(mut self, assume_complete: bool) -> Snapshot {
        self.snapshot.pods_are_presumed =
            !(assume_complete || self.snapshot.covers(Pod::KIND, None));
        for kind in self.kinds {
            let mut seen = self.namespaces.remove(kind).unwrap_or_default();
            if assume_complete || seen.len() > 1 || (!kind.namespaced && !seen.is_empty()) {
                self.snapshot.cover(*kind, None);
            } else if let Some(only) = seen.pop_first() {
                self.snapshot.cover(*kind, Some(only));
            }
        }
        let newest = self.newest.max(self.snapshot.last_event());
        self.snapshot.clock = newest.map(|now| Clock { now, exact: false });
        self.snapshot
    }
}

/// A nested list is read through `Value` once, which also bounds how deep lists can nest.
fn header(place: Place, json: &str) -> Result<Header, String> {
    let header: Header = from_json(json).map_err(|error| place.blame(error))?;
    if header.items.is_some() {
        serde_json::from_str::<serde_json::Value>(json).map_err(|error| place.blame(error))?;
    }
    Ok(header)
}
