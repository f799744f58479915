//! Every cause of one host. No check stops because an earlier one failed.

mod access;
mod deletion;
mod disks;
mod error_text;
mod failures;
mod firmware;
mod holds;
mod image;
mod node;
mod power;
mod progress;
mod ramdisk;
mod registration;
pub mod retry;

use std::sync::Arc;

use unstuck_core::inputs::Lookup;
use unstuck_core::objects::ObjectRef;
use unstuck_core::{Name, name};

use super::cause::{Cause, Causes, Stage};
use super::installation::{ObservedInstallation, subject_of};
use crate::fleet::Fleet;
use crate::ironic::Node;
use crate::kinds::host::BareMetalHost;
use crate::kinds::secret::Secret;
use crate::log::{Topic, Trace};
use crate::report::Code;
use crate::secrets;

pub use self::progress::capacity;

struct HostContext<'a> {
    fleet: &'a Fleet<'a>,
    installation: &'a ObservedInstallation<'a>,
    host: &'a BareMetalHost,
    /// `namespace/name`.
    path: String,
    node: Option<&'a Node>,
    /// The first of the shared causes that stops the operator before it gets to this host.
    shared: Option<&'a Cause>,
    causes: Causes,
}

impl<'a> HostContext<'a> {
    /// A cause that lies in the host itself.
    fn host_cause(&self, code: Code, stage: Stage, message: impl Into<String>) -> Cause {
        Cause::new(code, stage, ObjectRef::to(self.host), message)
    }

    /// An object in the host's namespace.
    fn object(&self, kind: &str, name: &Name) -> ObjectRef {
        ObjectRef {
            kind: kind.into(),
            namespace: self.host.namespace().clone(),
            name: name.clone(),
        }
    }

    fn secret(&self, name: &Name) -> Lookup<'a, Secret> {
        let or_alone = self.fleet.query.has_names();
        match name::is_valid(name) {
            true => secrets::find(self.fleet.inputs, self.host.namespace(), name, or_alone),
            false => Lookup::Missing,
        }
    }

    fn bmc_secret(&self) -> Option<&'a Arc<Secret>> {
        self.secret(&self.host.spec.bmc.credentials_name).found()
    }

    fn traces(&self) -> impl Iterator<Item = &'a Trace> + use<'a> {
        self.installation.traces(&subject_of(self.host)).iter()
    }

    /// What the operator is still logging about it.
    fn trace(&self, topic: Topic) -> Option<&'a Trace> {
        let current = self
            .traces()
            .filter(|it| it.topic == topic && self.installation.still_holds(self.host, it));
        current.max_by_key(|it| it.last)
    }

    /// The first error that stops the operator.
    fn blocker(&self) -> Option<&Cause> {
        self.shared.into_iter().chain(self.causes.first_error()).min_by_key(|cause| cause.stage)
    }
}

pub fn examine(
    fleet: &Fleet,
    installation: &ObservedInstallation,
    host: &BareMetalHost,
    shared: Option<&Cause>,
) -> Causes {
    let path = ObjectRef::to(host).path();
    let node = if host.is_detached() { None } else { installation.node_of(host) };
    let mut cx =
        HostContext { fleet, installation, host, path, node, shared, causes: Causes::default() };
    holds::examine(&mut cx);
    access::examine(&mut cx);
    if !host.is_detached() {
        registration::examine(&mut cx);
        ramdisk::examine(&mut cx);
        firmware::examine(&mut cx);
        image::examine(&mut cx);
        disks::examine(&mut cx);
    }
    failures::examine(&mut cx);
    if host.is_deleted() {
        deletion::examine(&mut cx);
    } else if !host.is_detached() {
        power::examine(&mut cx);
        progress::examine(&mut cx);
    }
    retry::offer(&mut cx);
    cx.causes.0.iter_mut().for_each(|cause| cause.holds = vec![ObjectRef::to(host)]);
    cx.causes
}
