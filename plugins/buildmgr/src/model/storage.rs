//! The Robot and the volumes that steps have run on. A name can be used again, and a uid cannot.

use unstuck_core::objects::{Kind, Object};
use unstuck_core::snapshot::Request;
use unstuck_core::{Name, words};

use super::state::Uids;
use super::view::NamespaceView;
use crate::kinds::{DynamicObject, Job, PersistentVolumeClaim, Robot};

/// The Robot and the claims that a build's Jobs would use now.
pub struct Storage<'s>(Vec<(Kind, Name, Presence<'s>)>);

enum Presence<'s> {
    Present(&'s DynamicObject),
    Absent,
    Unread,
}

impl<'s> Storage<'s> {
    pub fn new(robot: Option<&Name>, claims: Vec<Name>, view: NamespaceView<'s>) -> Self {
        let entry = |kind, name: Name, found: Option<&'s DynamicObject>| {
            let is_read = view.gap(&Request::list_kind(kind, Some(view.namespace))).is_none();
            let otherwise = if is_read { Presence::Absent } else { Presence::Unread };
            (kind, name, found.map_or(otherwise, Presence::Present))
        };
        let robot = robot.map(|name| {
            entry(Robot::KIND, name.clone(), view.get::<Robot>(name).map(|robot| &**robot))
        });
        let claims = claims.into_iter().map(|name| {
            let found = view.get::<PersistentVolumeClaim>(&name).map(|claim| &**claim);
            entry(PersistentVolumeClaim::KIND, name, found)
        });
        Self(robot.into_iter().chain(claims).collect())
    }

    /// What to record. An object that could not be read keeps its `recorded` uid.
    pub fn uids(&self, recorded: &Uids) -> Uids {
        let each = self.0.iter().filter_map(|(kind, name, presence)| {
            let key = key(*kind, name);
            let uid = match presence {
                Presence::Present(object) => Some(&object.metadata.uid),
                Presence::Unread => recorded.get(&key),
                Presence::Absent => None,
            };
            Some((key, uid.filter(|uid| !uid.is_empty())?.clone()))
        });
        each.collect()
    }

    pub fn missing_claims(&self) -> impl Iterator<Item = &Name> {
        self.0.iter().filter_map(|(kind, name, presence)| {
            (*kind != Robot::KIND && matches!(presence, Presence::Absent)).then_some(name)
        })
    }

    /// Why the work of the finished steps is gone, if it is. With no uid on record, an object is
    /// known to be new only if it is younger than one of the finished `jobs`.
    pub fn loss(&self, recorded: &Uids, jobs: &[&Job]) -> Option<String> {
        let first_end = jobs.iter().filter_map(|job| job.time("completionTime")).min();
        let lost = self.0.iter().filter(|(kind, name, presence)| {
            match (presence, recorded.get(&key(*kind, name))) {
                (Presence::Present(object), Some(uid)) => {
                    !object.metadata.uid.is_empty() && object.metadata.uid != *uid
                }
                (Presence::Present(object), None) => {
                    recorded.is_empty()
                        && first_end.is_some()
                        && object.metadata.created > first_end
                }
                (Presence::Absent, Some(_)) => *kind != Robot::KIND,
                _ => false,
            }
        });
        let names: Vec<_> = lost.map(|(kind, name, _)| format!("{} {name}", kind.name)).collect();
        let verb = words::pluralize(names.len(), "has", "have");
        let list = words::truncated_list(&names, names.len(), 2);
        (!names.is_empty())
            .then(|| format!("{list} {verb} been deleted or created again since it ran"))
    }
}

fn key(kind: Kind, name: &Name) -> String {
    format!("{}/{name}", kind.name)
}
