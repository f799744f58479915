//! The operator and Ironic: the causes that hold up every host at once.

mod checklist;
mod health;
mod ironic;
mod login;
mod operator;
mod readiness;

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Severity;

use super::cause::{Causes, Stage};
use super::site::Site;
use crate::fleet::{Fleet, minutes};
use crate::kinds::host::Host;
use crate::kinds::subscription::Subscription;
use crate::layout::Layout;
use crate::report::Check;

/// How long a new host may go without a status while all is well.
const FIRST_STATUS: Duration = minutes(5);

struct Inquiry<'a> {
    fleet: &'a Fleet<'a>,
    site: &'a Site<'a>,
    hosts: &'a [&'a Arc<Host>],
    causes: Causes,
}

impl<'a> Inquiry<'a> {
    /// The hosts that should long have had a status, with or without the operator's finalizer.
    fn blank_hosts(&self, has_finalizer: bool) -> Vec<&'a Arc<Host>> {
        let is_blank = |host: &&Arc<Host>| {
            !host.status.exists()
                && !host.is_paused()
                && host.has_finalizer() == has_finalizer
                && self.site.installation.is_none_or(|found| found.watches(host.namespace()))
                && self.fleet.has_lasted(host.metadata.created, FIRST_STATUS)
        };
        self.hosts.iter().copied().filter(is_blank).collect()
    }
}

pub fn examine(
    fleet: &Fleet,
    layout: &Layout,
    site: &Site,
    hosts: &[&Arc<Host>],
    subscriptions: &[&Arc<Subscription>],
) -> (Causes, Vec<Check>) {
    let mut inquiry = Inquiry { fleet, site, hosts, causes: Causes::default() };
    let operator = operator::examine(&mut inquiry, layout);
    operator::check_scope(&mut inquiry, layout, subscriptions);
    operator::check_definitions(&mut inquiry);
    let ironic = ironic::examine(&mut inquiry);
    login::examine(&mut inquiry);
    readiness::examine(&mut inquiry, ironic.as_ref());
    operator::check_untouched(&mut inquiry, operator.as_ref());

    let hosts = hosts.iter().filter(|host| !host.is_detached() || host.is_deleted());
    let waiting = subscriptions.iter().filter(|subscription| !subscription.is_working());
    let everything =
        hosts.map(|it| ObjectRef::to(&***it)).chain(waiting.map(|it| ObjectRef::to(&***it)));
    let everything = everything.collect_vec();
    for cause in &mut inquiry.causes.0 {
        // What is only noted, or will only bite later, holds nothing up.
        let is_passing = cause.severity != Severity::Error && cause.code.is_starting();
        let bites =
            cause.stage != Stage::Consequence && (cause.severity != Severity::Info || is_passing);
        if cause.holds.is_empty() && bites {
            cause.holds = everything.clone();
        }
    }
    let checks = checklist::of(&inquiry, operator.as_ref(), ironic.as_ref());
    (inquiry.causes, checks)
}
