//! What keeps a host from becoming a node in Ironic: its driver, and its MAC address.

use unstuck_core::inputs::Lookup;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Risk;
use unstuck_core::{Name, name};

use super::{HostContext, access};
use crate::analysis::cause::{Cause, Fact, Stage, Step};
use crate::discovery::Release;
use crate::kinds::host::{BareMetalHost, DETACHED, State};
use crate::report::Code;

struct Driver {
    schemes: &'static [&'static str],
    /// Whether `+http` or `+https` may follow the scheme.
    is_web: bool,
    /// The first release that does without the MAC address, if it can inspect.
    mac_until: Option<Release>,
    gone_in: Option<Release>,
}

const DRIVERS: [Driver; 6] = [
    Driver { schemes: &["ipmi"], is_web: false, mac_until: Some(Release(0, 0, 0)), gone_in: None },
    Driver { schemes: &["libvirt"], is_web: false, mac_until: None, gone_in: None },
    Driver {
        schemes: &["redfish", "ilo5-redfish", "idrac-redfish", "redfish-uefihttp"],
        is_web: true,
        mac_until: Some(Release(0, 14, 0)),
        gone_in: None,
    },
    Driver {
        schemes: &["redfish-virtualmedia", "ilo5-virtualmedia", "idrac-virtualmedia"],
        is_web: true,
        mac_until: Some(Release(0, 12, 0)),
        gone_in: None,
    },
    Driver {
        schemes: &["ilo4", "ilo4-virtualmedia", "ilo5", "idrac", "ibmc"],
        is_web: true,
        mac_until: None,
        gone_in: Some(Release(0, 12, 0)),
    },
    Driver { schemes: &["irmc"], is_web: true, mac_until: None, gone_in: Some(Release(0, 13, 0)) },
];

pub(super) fn examine(cx: &mut HostContext) {
    let host = cx.host;
    // A host that is registered, and has no error, has shown all this to be in order.
    let is_unproved = matches!(host.state(), State::New | State::Unmanaged | State::Registering);
    if host.is_deleted() || host.spec.bmc.address.is_empty() {
        return;
    }
    if is_unproved || host.status.has_failed() {
        driver(cx);
    }
    if is_unproved && cx.node.is_none() && host.status.provisioning.id.is_empty() {
        taken_mac(cx);
    }
}

fn driver(cx: &mut HostContext) {
    let spec = &cx.host.spec;
    let release = cx.installation.release();
    let whole =
        spec.bmc.address.split_once("://").map_or("ipmi", |(scheme, _)| scheme).to_lowercase();
    let (scheme, transport) = whole.split_once('+').unwrap_or((&whole, ""));
    let is_known = |driver: &&Driver| {
        driver.schemes.contains(&scheme)
            && (transport.is_empty() || (driver.is_web && matches!(transport, "http" | "https")))
    };
    let Some(driver) = DRIVERS.iter().find(is_known) else {
        return cx.causes.add(bad_address(cx, &format!("the operator knows no scheme {whole}")));
    };
    if let Some(release) =
        release.filter(|release| driver.gone_in.is_some_and(|gone| *release >= gone))
    {
        return cx.causes.add(bad_address(
            cx,
            &format!("the operator {release} no longer has the scheme {scheme}"),
        ));
    }
    let needs_mac = match (driver.mac_until, release) {
        (None, _) => true,
        (Some(until), Some(release)) => {
            release < until || (release >= Release(0, 12, 0) && cx.host.skips_inspection())
        }
        (Some(_), None) => false,
    };
    if needs_mac && spec.boot_mac.is_empty() {
        cx.causes.add(mac_missing(cx).fact(format!("Its BMC address has the scheme {scheme}.")));
    }
    if spec.boot_mode == "UEFISecureBoot" && !driver.is_web {
        cx.causes.add(no_secure_boot(cx));
    }
}

pub(super) fn bad_address(cx: &HostContext, why: &str) -> Cause {
    unusable_address(cx, why, "Correct spec.bmc.address.")
}

pub(super) fn unusable_address(cx: &HostContext, why: &str, step: &str) -> Cause {
    cx.host_cause(
        Code::BmcAddressInvalid,
        Stage::Registration,
        format!("spec.bmc.address of {} cannot be used: {why}.", cx.path),
    )
    .fact(format!("The address is {}.", access::address(cx)))
    .step(Step::new(step).notes(address_refusal(cx)))
}

/// Whether a Redfish address has a path, and that is not a system's.
pub(super) fn leads_to_no_system(cx: &HostContext) -> bool {
    let address = cx.host.spec.bmc.address.to_lowercase();
    let path = address.split_once("/redfish/").map(|(_, path)| path.trim_end_matches('/'));
    path.is_some_and(|path| !path.contains("systems/"))
}

/// That the webhook refuses another address, if it does, and the way around.
pub(super) fn address_refusal(cx: &HostContext) -> Option<String> {
    let host = cx.host;
    let way = match host.state() {
        State::Registering => return None,
        _ if host.is_detached() => return None,
        _ if host.is_deleted() => {
            "It is being deleted, so create it again with the right one once it has gone.".into()
        }
        state if state.is_steady() => format!(
            "Add the annotation {DETACHED}, wait until it is detached, edit the address, and remove the annotation. The server keeps running meanwhile."
        ),
        _ => "Delete the host, and create it again with the right one.".into(),
    };
    Some(format!(
        "The webhook refuses a new address unless the host is registering or detached. {way}"
    ))
}

pub(super) fn mac_missing(cx: &HostContext) -> Cause {
    cx.host_cause(
        Code::BootMacMissing,
        Stage::Registration,
        format!("{} needs spec.bootMACAddress with this BMC driver.", cx.path),
    )
    .next("Set spec.bootMACAddress to that of the interface that the server boots from.")
}

pub(super) fn no_secure_boot(cx: &HostContext) -> Cause {
    cx.host_cause(
        Code::BootModeUnsupported,
        Stage::Registration,
        format!(
            "spec.bootMode of {} asks for secure boot, which its BMC driver cannot do.",
            cx.path
        ),
    )
    .fact(format!("Its BMC address is {}.", access::address(cx)))
    .next("Set spec.bootMode to UEFI, or use a Redfish address.")
}

/// Ironic gives a MAC address to the first node that asks for it.
fn taken_mac(cx: &mut HostContext) {
    let host = cx.host;
    let mac = cx.host.spec.boot_mac.to_lowercase();
    let rank = |host: &BareMetalHost| {
        (host.status.provisioning.id.is_empty(), host.metadata.created, ObjectRef::to(host))
    };
    let twins = cx.fleet.by_mac.get(&mac).into_iter().flatten();
    let first = twins
        .filter(|twin| !twin.is_detached() && !twin.spec.bmc.address.is_empty())
        .min_by_key(|twin| rank(twin));
    let holder =
        cx.installation.observed.probe.ports.get(&mac).and_then(|uuid| cx.installation.node(uuid));
    // The operator adopts a node that has no name.
    if let Some(node) = holder.filter(|node| !node.name.is_empty()) {
        cx.causes.add(conflict(cx, &node.name).fact(Fact::from_ironic(format!(
            "In Ironic, node {} has a port with that address.",
            node.name
        ))));
    } else if let Some(first) = first.filter(|first| rank(first) < rank(host)) {
        cx.causes.add(conflict(cx, &format!("{}~{}", first.namespace(), first.name())));
    }
}

/// `node` is the name of the node that has the address.
pub(super) fn conflict(cx: &HostContext, node: &str) -> Cause {
    let host = cx.host;
    let path = &cx.path;
    let mac = &cx.host.spec.boot_mac;
    if mac.is_empty() {
        let message = format!(
            "{path} has no spec.bootMACAddress, which this old operator takes for a conflict with any other node."
        );
        return cx.host_cause(Code::MacConflictFalse, Stage::Registration, message).step(
            Step::new("Set spec.bootMACAddress.")
                .note(format!("Leave node {node} alone: it has nothing to do with this host.")),
        );
    }
    let (namespace, name) = node
        .split_once('~')
        .map_or((host.namespace().clone(), Name::from(node)), |(a, b)| (a.into(), b.into()));
    let other = match name::is_valid(&namespace) {
        true => cx.fleet.host(&namespace, &name),
        false => Lookup::Unknown,
    };
    let cause = |code, message| {
        cx.host_cause(code, Stage::Registration, message).since(host.entered_state())
    };
    match other {
        Lookup::Found(other) => cause(Code::MacConflict, format!("{path} has the boot MAC address {mac}, which the host {namespace}/{name} already uses."))
            .fact(format!("{namespace}/{name} is {} with spec.bootMACAddress {:?}.", state_of(other), other.spec.boot_mac))
            .step(Step::new("Delete the one of the two that is wrong, and create it again with the right address.").risk(Risk::Destructive).note("Deleting a provisioned host erases its disks, unless it is detached first.")),
        Lookup::Missing => cause(Code::IronicNodeOrphaned, format!("The boot MAC address {mac} of {path} belongs to the Ironic node {node}, whose host no longer exists."))
            .fact(format!("There is no BareMetalHost {namespace}/{name}."))
            .next(format!("Put node {node} into maintenance in Ironic, and delete it there.")),
        Lookup::Unknown => cause(Code::MacConflict, format!("The boot MAC address {mac} of {path} belongs to the Ironic node {node}."))
            .next(format!("See whether the host {namespace}/{name} exists. If so, one of the two has a wrong address; if not, delete the node in Ironic.")),
    }
}

fn state_of(host: &BareMetalHost) -> &str {
    if host.status.provisioning.state.is_empty() { "new" } else { &host.status.provisioning.state }
}
