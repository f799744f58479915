//! `--from` and `--save`: clusters that were read at another time, or are kept for one.
//!
//! A command reads its clusters in a few named *looks*. Each is saved as the members that it gave,
//! so a replay goes the same way without a kubeconfig.

pub mod logs;
pub mod plans;
mod policy;
mod specs;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::BufRead;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use unstuck_cli::exit::Fallible;
use unstuck_cli::source::Source;
use unstuck_core::Name;
use unstuck_core::snapshot::{Needs, Snapshot};
use unstuck_dump::Log;
use unstuck_dump::saved::{self, Origin};

use self::logs::Logs;
use crate::kinds;
use crate::model::view::{Member, Unreached};

pub use self::policy::POLICY;

/// The names of attachments.
const GROUPS: &str = "looks";
const LOGS: &str = "logs";

/// A member cluster of a saved `status`. These fields are part of the file format.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SavedMember {
    cluster: Name,
    context: String,
    server: String,
    /// Its position among the file's snapshots, unless it was not reached.
    snapshot: Option<usize>,
    why: String,
    is_unknown: bool,
}

type Groups = BTreeMap<String, Vec<SavedMember>>;

pub struct Recording<'s> {
    source: &'s Source,
    /// The clusters whose name came with their dump or saved snapshot.
    named: RefCell<Vec<Name>>,
    /// Those that were replayed, or are to be saved.
    groups: RefCell<Groups>,
    snapshots: RefCell<Vec<Snapshot>>,
    /// By the cluster's name, which for a dump is the one that it was given.
    pub logs: RefCell<Logs>,
}

impl<'s> Recording<'s> {
    pub fn new(source: &'s Source) -> Fallible<Self> {
        let groups: Groups = source.attached(GROUPS)?.unwrap_or_default();
        let record = Self {
            source,
            named: RefCell::new(
                groups.values().flatten().map(|seen| seen.cluster.clone()).collect(),
            ),
            groups: RefCell::new(groups),
            snapshots: RefCell::default(),
            logs: RefCell::new(source.attached(LOGS)?.unwrap_or_default()),
        };
        record
            .snapshots
            .replace(source.read_replay(kinds::IN_CLUSTERS, |index| record.tap_of(index))?);
        Ok(record)
    }

    /// The recorder's name for the cluster of a snapshot.
    fn tap_of(&self, index: usize) -> Option<String> {
        let groups = self.groups.borrow();
        let seen = groups.values().flatten().find(|seen| seen.snapshot == Some(index))?;
        Some(match seen.context.as_str() {
            "" => self.given_name(&seen.cluster).into(),
            context => format!("{context} {}", seen.server),
        })
    }

    /// Empty for the dump that was given no name, whatever it has come to be called.
    pub fn given_name<'n>(&self, cluster: &'n Name) -> &'n str {
        if self.named.borrow().contains(cluster) { cluster } else { "" }
    }

    /// Reads the dumps, and with them the logs of `build`. That can be done once.
    pub fn read_dumps(&self, build: Option<&Name>) -> Fallible<Vec<(Option<Name>, Snapshot)>> {
        let mut sink = build.map(|build| {
            |cluster: &str, log: &Log, text: &mut dyn BufRead| {
                self.logs.borrow_mut().offer(cluster, build, log, text)
            }
        });
        let dumps = self.source.read_dumps(kinds::IN_CLUSTERS, sink.as_mut().map(|it| it as _))?;
        self.named.borrow_mut().extend(dumps.iter().filter_map(|(name, _)| name.clone()));
        Ok(dumps)
    }

    /// The members of a saved `status`, or else those that `read` gives.
    pub async fn group(
        &self,
        name: &str,
        needs: impl Fn(&Snapshot) -> Result<(), Needs>,
        read: impl Future<Output = Fallible<Vec<Member>>>,
    ) -> Fallible<Vec<Member>> {
        if let Some(replay) = self.source.replay() {
            let groups = self.groups.borrow();
            let snapshots = self.snapshots.borrow();
            let group =
                groups.get(name).ok_or_else(|| replay.error("another command has saved it"))?;
            let members = group.iter().cloned().map(|seen| {
                let SavedMember { cluster, context, server, snapshot, why, is_unknown } = seen;
                let mut snapshot =
                    snapshot.and_then(|index| snapshots.get(index)).map(Snapshot::fork);
                snapshot.iter_mut().for_each(|snapshot| saved::answer(snapshot, &needs));
                Member {
                    cluster,
                    context,
                    server,
                    seen: snapshot.ok_or(Unreached { why, is_unknown }),
                }
            });
            return Ok(members.collect());
        }
        let members = read.await?;
        if self.source.is_saving() {
            let group = members.iter().map(|member| self.note(member)).collect();
            self.groups.borrow_mut().insert(name.to_owned(), group);
        }
        Ok(members)
    }

    fn note(&self, member: &Member) -> SavedMember {
        let cluster = member.cluster.clone();
        let context = member.context.clone();
        let seen = SavedMember {
            cluster,
            context,
            server: member.server.clone(),
            ..SavedMember::default()
        };
        match &member.seen {
            Ok(snapshot) => {
                let mut snapshots = self.snapshots.borrow_mut();
                snapshots.push(snapshot.fork());
                SavedMember { snapshot: Some(snapshots.len() - 1), ..seen }
            }
            Err(Unreached { why, is_unknown }) => {
                SavedMember { why: why.clone(), is_unknown: *is_unknown, ..seen }
            }
        }
    }

    /// The clusters of a saved `status`.
    pub fn clusters_of(&self, group: &str) -> Vec<Name> {
        let groups = self.groups.borrow();
        groups.get(group).into_iter().flatten().map(|seen| seen.cluster.clone()).collect()
    }

    /// With `--save`, writes the looks so far. Only the first call does anything.
    pub fn save(&self, origin: Origin) -> Fallible<()> {
        let Some(recorder) = self.source.recorder() else { return Ok(()) };
        let groups = self.groups.borrow();
        let snapshots = self.snapshots.borrow();
        self.source.attach(GROUPS, &*groups);
        let taps =
            (0..snapshots.len()).map(|index| self.tap_of(index).unwrap_or_default()).collect_vec();
        let tapped = taps.iter().map(String::as_str).zip(snapshots.iter()).collect_vec();
        let is_saved = |kind, namespace: &Name, name: &Name| {
            snapshots.iter().any(|snapshot| policy::is_saved(snapshot, kind, namespace, name))
        };
        Ok(recorder.write(origin, &tapped, is_saved)?)
    }

    /// Makes these the logs that are saved.
    pub fn attach_logs(&self, logs: &Logs) {
        self.source.attach(LOGS, logs);
    }
}
