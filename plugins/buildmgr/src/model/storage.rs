//! The Robot and the volumes that steps have run on. A name can be used again, and a uid cannot.

use itertools::Itertools;
use unstuck_core::objects::{Kind, Object};
use unstuck_core::snapshot::Request;
use unstuck_core::{Name, words};

use super::state::Uids;
use super::step;
use super::view::NamespaceView;
use crate::kinds::{DynamicObject, Job, PersistentVolumeClaim, Robot};

const KINDS: [Kind; 2] = [Robot::KIND, PersistentVolumeClaim::KIND];

/// A Robot and its claims.
pub struct Storage<'s>(Vec<Entry<'s>>);

struct Entry<'s> {
    kind: Kind,
    name: Name,
    presence: Presence<'s>,
}

enum Presence<'s> {
    Present(&'s DynamicObject),
    Absent,
    Unread,
}

impl<'s> Entry<'s> {
    fn new(kind: Kind, name: Name, view: NamespaceView<'s>) -> Self {
        let found = match kind == Robot::KIND {
            true => view.get::<Robot>(&name).map(|robot| &**robot),
            false => view.get::<PersistentVolumeClaim>(&name).map(|claim| &**claim),
        };
        let is_read = view.gap(&Request::list_kind(kind, Some(view.namespace))).is_none();
        let otherwise = if is_read { Presence::Absent } else { Presence::Unread };
        Self { kind, name, presence: found.map_or(otherwise, Presence::Present) }
    }

    fn key(&self) -> String {
        format!("{}/{}", self.kind.name, self.name)
    }
}

pub fn needs(namespace: &Name) -> [Request; 2] {
    KINDS.map(|kind| Request::list_kind(kind, Some(namespace)))
}

fn on_record(uids: &Uids) -> impl Iterator<Item = (Kind, Name)> {
    uids.keys().filter_map(|key| {
        let (kind, name) = key.split_once('/')?;
        Some((KINDS.into_iter().find(|it| it.name == kind)?, name.into()))
    })
}

pub fn claims_on_record(uids: &Uids) -> Vec<Name> {
    on_record(uids).filter(|(kind, _)| *kind != Robot::KIND).map(|(_, name)| name).collect()
}

impl<'s> Storage<'s> {
    /// What a build's Jobs would use now.
    pub fn new(robot: Option<&Name>, claims: Vec<Name>, view: NamespaceView<'s>) -> Self {
        let robot = robot.map(|name| Entry::new(Robot::KIND, name.clone(), view));
        let claims = claims.into_iter().map(|it| Entry::new(PersistentVolumeClaim::KIND, it, view));
        Self(robot.into_iter().chain(claims).collect())
    }

    /// What they have used.
    pub fn recorded(uids: &Uids, view: NamespaceView<'s>) -> Self {
        let entries = on_record(uids).map(|(kind, name)| Entry::new(kind, name, view));
        Self(entries.sorted_by_key(|entry| entry.kind != Robot::KIND).collect())
    }

    /// What to record. An object that could not be read keeps its `recorded` uid.
    pub fn uids(&self, recorded: &Uids) -> Uids {
        let each = self.0.iter().filter_map(|entry| {
            let uid = match entry.presence {
                Presence::Present(object) => Some(&object.metadata.uid),
                Presence::Unread => recorded.get(&entry.key()),
                Presence::Absent => None,
            };
            Some((entry.key(), uid.filter(|uid| !uid.is_empty())?.clone()))
        });
        each.collect()
    }

    pub fn missing(&self, kind: Kind) -> impl Iterator<Item = &Name> {
        let absent = self.0.iter().filter(|entry| matches!(entry.presence, Presence::Absent));
        absent.filter(move |entry| entry.kind == kind).map(|entry| &entry.name)
    }

    /// Why the work of the finished steps is gone, if it is. With no uid on record, an object is
    /// known to be new only if it is younger than one of the finished `jobs`.
    pub fn loss(&self, recorded: &Uids, jobs: &[&Job], view: NamespaceView) -> Option<String> {
        if !recorded.is_empty() {
            return loss(recorded, view);
        }
        let first_end = jobs.iter().filter_map(|job| job.time("completionTime")).min()?;
        self.describe(|entry| {
            matches!(entry.presence, Presence::Present(it) if it.metadata.created > Some(first_end))
        })
    }

    fn describe(&self, is_lost: impl Fn(&Entry) -> bool) -> Option<String> {
        let lost = self.0.iter().filter(|entry| is_lost(entry));
        let names = lost.map(|entry| format!("{} {}", entry.kind.name, entry.name)).collect_vec();
        let verb = words::pluralize(names.len(), "has", "have");
        let list = step::list(&names);
        (!names.is_empty()).then(|| format!("{list} {verb} been deleted or created again"))
    }
}

/// Which of the objects on record are no longer there.
pub fn loss(recorded: &Uids, view: NamespaceView) -> Option<String> {
    Storage::recorded(recorded, view).describe(|entry| match entry.presence {
        Presence::Present(DynamicObject { metadata, .. }) => {
            !metadata.uid.is_empty() && recorded.get(&entry.key()) != Some(&metadata.uid)
        }
        Presence::Absent => true,
        Presence::Unread => false,
    })
}
