//! How a snapshot grows from a live cluster: by lists, and then by the changes of watches.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Request, Snapshot};
use crate::Name;
use crate::objects::{DecodeError, Kind, Table};
use crate::protobuf::ListReader;

/// The lists that must be fetched before an analysis can go on. It is never empty.
#[derive(Debug)]
pub struct Needs(Vec<Request>);

impl Needs {
    pub fn into_requests(self) -> Vec<Request> {
        self.0
    }
}

/// A server's whole answer to a request, and its `resourceVersion`.
pub struct List {
    pub table: Table,
    pub version: String,
}

pub enum Change {
    Put(Box<RawValue>),
    Removed(Box<RawValue>),
    /// Only the version has moved.
    Bookmark(Box<RawValue>),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Identity {
    metadata: IdentityMeta,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct IdentityMeta {
    namespace: Name,
    name: Name,
    resource_version: String,
}

impl Snapshot {
    /// Reads a server's whole answer in protobuf to a list of pods or nodes.
    pub fn from_protobuf(kind: Kind, body: &[u8]) -> Result<Self, DecodeError> {
        let mut snapshot = Self::default();
        let mut reader = ListReader::new(kind);
        reader.push(body);
        reader.batch()?.decode(snapshot.table(kind))?;
        if reader.finish()?.1.is_empty() {
            snapshot.cover(kind, None);
        }
        Ok(snapshot)
    }

    /// Fails with those of `requests` that a live cluster has yet to be asked for.
    pub fn require<'a>(
        &self,
        requests: impl IntoIterator<Item = &'a Request>,
    ) -> Result<(), Needs> {
        let open = requests.into_iter().filter(|request| {
            self.context.is_some()
                && !self.asked.contains_key(request)
                && !self.covers(request.kind, request.namespace.as_ref())
        });
        // Pods first, since they take the longest.
        let order = |request: &&Request| {
            (!request.kind.is_core("Pod"), request.kind.name, request.namespace.clone())
        };
        let open = open.unique().sorted_by_key(order).cloned().collect_vec();
        if open.is_empty() { Ok(()) } else { Err(Needs(open)) }
    }

    /// Stores the server's whole answer to a list, or its reason for refusing.
    pub fn answer(&mut self, request: Request, answer: Result<List, String>) {
        let outcome = answer.map(|List { table, version }| {
            let known = self.table(request.kind);
            if request.covers {
                known.remove_unlisted(&table, request.namespace.as_ref(), &version);
            }
            known.merge(table);
            version
        });
        if outcome.is_ok() && request.covers {
            self.cover(request.kind, request.namespace.clone());
        }
        self.asked.insert(request, outcome);
    }

    /// Drops all that is known of a kind, so that the next analysis asks for it again.
    pub fn forget(&mut self, kind: Kind) {
        self.tables.remove(&kind);
        self.coverage.remove(&kind);
        self.asked.retain(|request, _| request.kind != kind);
    }

    /// The lists to watch, each with its version. A list that a wider one contains is left out:
    /// an object that merely stops matching its selector would seem to be deleted.
    pub fn watchable(&self) -> Vec<(Request, String)> {
        let answered = || {
            self.asked
                .iter()
                .filter(|(request, _)| request.kind.group != Kind::METRICS)
                .filter_map(|(request, outcome)| Some((request, outcome.as_ref().ok()?)))
        };
        let contains = |wide: &Request, narrow: &Request| {
            wide != narrow
                && wide.covers
                && wide.kind == narrow.kind
                && (wide.namespace.is_none() || wide.namespace == narrow.namespace)
                && !(narrow.covers && wide.namespace == narrow.namespace)
        };
        let widest = answered()
            .filter(|(request, _)| !answered().any(|(other, _)| contains(other, request)));
        widest.map(|(request, version)| (request.clone(), version.clone())).collect()
    }

    /// Applies a change from the watch of `request`, and says whether any object changed.
    pub fn apply(&mut self, request: &Request, change: &Change) -> bool {
        let (Change::Put(json) | Change::Removed(json) | Change::Bookmark(json)) = change;
        let IdentityMeta { namespace, name, resource_version } =
            serde_json::from_str::<Identity>(json.get()).unwrap_or_default().metadata;
        self.asked.insert(request.clone(), Ok(resource_version));
        let table = self.table(request.kind);
        match change {
            Change::Put(_) => table.insert(json.get()).is_ok(),
            Change::Removed(_) => {
                table.remove(&namespace, &name);
                true
            }
            Change::Bookmark(_) => false,
        }
    }
}
