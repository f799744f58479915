//! `--from` and `--save`: clusters that were read at another time, or are kept for one.
//!
//! A command reads its clusters in a few named *looks*. Each is saved as the members that it gave,
//! so a replay goes the same way without a kubeconfig.

pub mod logs;
pub mod plans;
mod policy;
mod specs;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    path::PathBuf,
};

use itertools::Itertools;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use unstuck_cli::{exit::Fallible, output::Spinner};
use unstuck_client::Connection;
use unstuck_core::{
    Name,
    snapshot::{Needs, Snapshot},
};
use unstuck_dump::{
    Dump, Input, Reading, files,
    saved::{self, Origin, Recorder, Replay},
};

use self::logs::Logs;
pub use self::policy::POLICY;
use crate::{
    cli::Cli,
    kinds,
    model::site::{Member, Unreached},
};

const PLUGIN: &str = "buildmgr";
/// The names of attachments.
const LOOKS: &str = "looks";
const LOGS: &str = "logs";

/// A member of a look. These fields are part of the file format.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Seen {
    cluster: Name,
    context: String,
    server: String,
    /// Its position among the file's snapshots, unless it was not reached.
    snapshot: Option<usize>,
    why: String,
    is_unknown: bool,
}

type Looks = BTreeMap<String, Vec<Seen>>;

/// By default, clusters are live and nothing is saved.
#[derive(Default)]
pub struct Record {
    pub recorder: Option<Recorder>,
    pub replay: Option<Replay>,
    /// The dumps, until they are read. One that was given as `CLUSTER=PATH` has that name.
    unread: Cell<Vec<(Option<Name>, Dump)>>,
    named: Vec<Name>,
    /// Those that were replayed, or are to be saved.
    looks: RefCell<Looks>,
    snapshots: RefCell<Vec<Snapshot>>,
    /// By the cluster's name, which for a dump is the one that it was given.
    pub logs: RefCell<Logs>,
}

impl Record {
    pub fn open(cli: &Cli) -> Fallible<Self> {
        let recorder = cli.input.save.as_ref();
        let recorder = recorder.map(|path| Recorder::new(path, PLUGIN, POLICY, cli.write.yes));
        let mut record = Self { recorder: recorder.transpose()?, ..Self::default() };
        // Paths make up one cluster, unless they are written `CLUSTER=PATH`.
        let named = |path: &PathBuf| {
            let pair =
                path.to_str().filter(|_| !path.exists()).and_then(|text| text.split_once('='));
            pair.map_or((None, path.clone()), |(name, path)| (Some(Name::from(name)), path.into()))
        };
        let groups = cli.input.from.iter().map(named).into_group_map();
        if let Some(path) = &cli.input.save {
            files::require_apart(path, groups.values().flatten())?;
        }
        record.named = groups.keys().flatten().cloned().collect();
        for (name, paths) in groups.into_iter().sorted() {
            let is_alone = record.named.is_empty();
            match if is_alone {
                Input::open(&paths, PLUGIN)?
            } else {
                Input::Dump(Dump::of(&paths))
            } {
                Input::Dump(dump) => record.unread.get_mut().push((name, dump)),
                Input::Saved(replay) => record.load(replay, cli)?,
            }
        }
        Ok(record)
    }

    fn load(&mut self, replay: Replay, cli: &Cli) -> Fallible<()> {
        let looks: Looks = replay.attached(LOOKS)?.unwrap_or_default();
        self.named = looks.values().flatten().map(|seen| seen.cluster.clone()).collect();
        let tap = |index| {
            let seen = looks.values().flatten().find(|seen| seen.snapshot == Some(index))?;
            Some(self.recorder.as_ref()?.tap(&self.tap_of(seen)))
        };
        let mut snapshots = replay.snapshots(kinds::IN_CLUSTERS, tap)?;
        snapshots.iter_mut().for_each(|snapshot| cli.input.adjust(snapshot, kinds::IN_CLUSTERS));
        self.recorder.iter().for_each(|recorder| recorder.attach_all_of(&replay));
        self.logs = RefCell::new(replay.attached(LOGS)?.unwrap_or_default());
        (self.looks, self.snapshots) = (RefCell::new(looks), RefCell::new(snapshots));
        self.replay = Some(replay);
        Ok(())
    }

    /// Has what the connection lists pass into the record.
    pub fn tap(&self, link: &mut Connection) {
        let name = format!("{} {}", link.name(), link.server());
        self.recorder.iter().for_each(|recorder| link.tap(recorder.tap(&name)));
    }

    fn tap_of(&self, seen: &Seen) -> String {
        match seen.context.as_str() {
            "" => self.given_name(&seen.cluster).into(),
            context => format!("{context} {}", seen.server),
        }
    }

    /// Empty for the dump that was given no name, whatever it has come to be called.
    pub fn given_name<'n>(&self, cluster: &'n Name) -> &'n str {
        if self.named.contains(cluster) { cluster } else { "" }
    }

    /// Reads the dumps, and with them the logs of `build`. That can be done once.
    pub fn read_dumps(
        &self,
        build: Option<&Name>,
        progress: &Spinner,
        cli: &Cli,
    ) -> Fallible<Vec<(Option<Name>, Snapshot)>> {
        let each = self.unread.take().into_iter().map(|(name, dump)| {
            let given = name.clone().unwrap_or_default();
            let mut sink = |log: &_, text: &mut dyn std::io::BufRead| {
                build.map_or(Ok(()), |build| self.logs.borrow_mut().offer(&given, build, log, text))
            };
            let mut snapshot = dump.read(Reading {
                logs: build.map(|_| &mut sink as _),
                tap: self.recorder.as_ref().map(|recorder| recorder.tap(&given)),
                ..Reading::new(kinds::IN_CLUSTERS, cli.input.assume_complete, progress)
            })?;
            cli.input.adjust(&mut snapshot, kinds::IN_CLUSTERS);
            Ok((name, snapshot))
        });
        each.collect()
    }

    /// The members of a look that was saved, or else those that `read` gives.
    pub async fn look(
        &self,
        name: &str,
        needs: impl Fn(&Snapshot) -> Result<(), Needs>,
        read: impl Future<Output = Fallible<Vec<Member>>>,
    ) -> Fallible<Vec<Member>> {
        if let Some(replay) = &self.replay {
            let (looks, snapshots) = (self.looks.borrow(), self.snapshots.borrow());
            let look =
                looks.get(name).ok_or_else(|| replay.blame("another command has saved it"))?;
            let members = look.iter().cloned().map(|seen| {
                let Seen { cluster, context, server, snapshot, why, is_unknown } = seen;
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
        if self.recorder.as_ref().is_some_and(Recorder::is_recording) {
            let look = members.iter().map(|member| self.note(member)).collect();
            self.looks.borrow_mut().insert(name.to_owned(), look);
        }
        Ok(members)
    }

    fn note(&self, member: &Member) -> Seen {
        let (cluster, context) = (member.cluster.clone(), member.context.clone());
        let seen = Seen { cluster, context, server: member.server.clone(), ..Seen::default() };
        match &member.seen {
            Ok(snapshot) => {
                let mut snapshots = self.snapshots.borrow_mut();
                snapshots.push(snapshot.fork());
                Seen { snapshot: Some(snapshots.len() - 1), ..seen }
            }
            Err(Unreached { why, is_unknown }) => {
                Seen { why: why.clone(), is_unknown: *is_unknown, ..seen }
            }
        }
    }

    /// The clusters of a look that was saved.
    pub fn clusters_of(&self, look: &str) -> Vec<Name> {
        let looks = self.looks.borrow();
        looks.get(look).into_iter().flatten().map(|seen| seen.cluster.clone()).collect()
    }

    pub fn attach(&self, name: &str, value: &impl Serialize) {
        self.recorder.iter().for_each(|recorder| recorder.attach(name, value));
    }

    pub fn attached<T: DeserializeOwned>(&self, name: &str) -> Fallible<Option<T>> {
        Ok(self.replay.as_ref().map_or(Ok(None), |replay| replay.attached(name))?)
    }

    /// With `--save`, writes the looks so far. Only the first call does anything.
    pub fn save(&self, origin: Origin) -> Fallible<()> {
        let Some(recorder) = &self.recorder else { return Ok(()) };
        let (looks, snapshots) = (self.looks.borrow(), self.snapshots.borrow());
        self.attach(LOOKS, &*looks);
        let tap = |index| {
            let seen = looks.values().flatten().find(|seen| seen.snapshot == Some(index));
            seen.map(|seen| self.tap_of(seen)).unwrap_or_default()
        };
        let taps = (0..snapshots.len()).map(tap).collect_vec();
        let tapped = taps.iter().map(String::as_str).zip(snapshots.iter()).collect_vec();
        Ok(recorder.write(origin, &tapped, |_, _, _| true)?)
    }

    /// Makes these the logs that are saved.
    pub fn attach_logs(&self, logs: &Logs) {
        self.attach(LOGS, logs);
    }
}
