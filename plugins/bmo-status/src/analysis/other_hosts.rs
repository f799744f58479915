//! A remedy for a shared cause releases every host behind it, and not only those asked about.

use std::collections::HashSet;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::{Object, ObjectRef};

use super::cause::{Cause, Stage};
use super::installation::ObservedInstallation;
use crate::fleet::Fleet;
use crate::kinds::host::BareMetalHost;
use crate::report::Code;

pub fn add(
    fleet: &Fleet,
    installation: &ObservedInstallation,
    is_served: impl Fn(&Name) -> bool,
    causes: &mut [Cause],
) {
    let snapshot = fleet.inputs.snapshot;
    let asked = fleet.hosts.iter().map(|host| host.key());
    let asked: HashSet<_> = asked.collect();
    let others = snapshot
        .all::<BareMetalHost>()
        .filter(|host| is_served(host.namespace()) && !asked.contains(&host.key()));
    let others = others.collect_vec();
    let secrets = others.iter().flat_map(|host| {
        host.secret_names().map(|name| ((host.namespace(), name), ObjectRef::to(&***host)))
    });
    let by_secret = secrets.into_group_map();
    let watched = installation.found.and_then(|found| found.watched.as_ref());
    let sees_all = snapshot.covers(BareMetalHost::KIND, None)
        || watched.is_some_and(|watched| {
            watched.iter().all(|name| snapshot.covers(BareMetalHost::KIND, Some(name)))
        });
    for cause in causes {
        if matches!(cause.stage, Stage::Operator | Stage::Ironic)
            || cause.code == Code::OperatorLoginOutdated
        {
            cause.other_hosts = others.iter().map(|host| ObjectRef::to(&***host)).collect();
            if !sees_all && fleet.scope.is_some() {
                for step in cause.steps.iter_mut() {
                    step.notes.push("It releases the hosts of other namespaces too, which were not looked at. Run this with no -n first.".into());
                }
            }
        } else if cause.object.kind == "Secret" {
            let key = (&cause.object.namespace, &cause.object.name);
            cause.other_hosts = by_secret.get(&key).cloned().unwrap_or_default();
        }
    }
}
