//! The operator and Ironic: the causes that hold up every host at once.

mod checklist;
mod health;
mod ironic;
mod login;
mod openshift;
mod operator;
mod readiness;

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Severity;

use super::cause::{Causes, Stage};
use super::installation::ObservedInstallation;
use crate::discovery::Installations;
use crate::fleet::{Fleet, minutes};
use crate::kinds::host::BareMetalHost;
use crate::kinds::subscription::BmcEventSubscription;
use crate::report::Check;

pub use self::openshift::redirect;

/// How long a new host may go without a status while all is well.
const FIRST_STATUS: Duration = minutes(5);

struct PlatformContext<'a> {
    fleet: &'a Fleet<'a>,
    installation: &'a ObservedInstallation<'a>,
    hosts: &'a [&'a Arc<BareMetalHost>],
    causes: Causes,
}

impl<'a> PlatformContext<'a> {
    /// The hosts that should long have had a status, with or without the operator's finalizer.
    fn blank_hosts(&self, has_finalizer: bool) -> Vec<&'a Arc<BareMetalHost>> {
        let is_blank = |host: &&Arc<BareMetalHost>| {
            !host.status.exists()
                && !host.is_paused()
                && host.has_finalizer() == has_finalizer
                && self.installation.found.is_none_or(|found| found.watches(host.namespace()))
                && self.fleet.has_lasted(host.metadata.created, FIRST_STATUS)
        };
        self.hosts.iter().copied().filter(is_blank).collect()
    }
}

pub fn examine(
    fleet: &Fleet,
    installations: &Installations,
    installation: &ObservedInstallation,
    hosts: &[&Arc<BareMetalHost>],
    subscriptions: &[&Arc<BmcEventSubscription>],
) -> (Causes, Vec<Check>) {
    let mut platform = PlatformContext { fleet, installation, hosts, causes: Causes::default() };
    let operator = operator::examine(&mut platform, installations);
    operator::check_scope(&mut platform, installations, subscriptions);
    operator::check_definitions(&mut platform);
    let ironic = ironic::examine(&mut platform);
    login::examine(&mut platform);
    readiness::examine(&mut platform, ironic.as_ref());
    operator::check_untouched(&mut platform, operator.as_ref());
    let provisioning = openshift::examine(&mut platform);

    let hosts = hosts.iter().filter(|host| !host.is_detached() || host.is_deleted());
    let waiting = subscriptions.iter().filter(|subscription| !subscription.is_working());
    let everything =
        hosts.map(|it| ObjectRef::to(&***it)).chain(waiting.map(|it| ObjectRef::to(&***it)));
    let everything = everything.collect_vec();
    for cause in &mut platform.causes.0 {
        // What is only noted, or will only bite later, holds nothing up.
        let is_passing = cause.severity != Severity::Error && cause.code.is_starting();
        let blocks =
            cause.stage != Stage::Consequence && (cause.severity != Severity::Info || is_passing);
        if cause.holds.is_empty() && blocks {
            cause.holds = everything.clone();
        }
    }
    let mut checks = checklist::build(&platform, operator.as_ref(), ironic.as_ref());
    checks.extend(provisioning);
    (platform.causes, checks)
}
