//! A named host's place on the provisioning path, and what has happened to it.

use itertools::Itertools;
use unstuck_core::snapshot::Request;
use unstuck_core::words;

use super::installation::{ObservedInstallation, subject_of};
use crate::fleet::Fleet;
use crate::kinds::event::Event;
use crate::kinds::host::{BareMetalHost, State};
use crate::log::Subject;
use crate::report::{Timeline, TimelineEntry};
use crate::sanitize::sanitize;

pub fn build(fleet: &Fleet, installation: &ObservedInstallation, host: &BareMetalHost) -> Timeline {
    let path = path(host);
    let state = match host.state() {
        State::Preparing => "preparing",
        State::Available => "available",
        _ => &host.status.provisioning.state,
    };
    Timeline {
        position: path.iter().position(|step| *step == state),
        path,
        timeline: timeline(fleet, installation, host),
    }
}

fn path(host: &BareMetalHost) -> Vec<&'static str> {
    let state = host.state();
    let mut path = Vec::from_iter((state == State::Unmanaged).then_some("unmanaged"));
    path.push("registering");
    if state == State::External
        || (host.spec.externally_provisioned
            && matches!(state, State::New | State::Unmanaged | State::Registering))
    {
        path.push("externally provisioned");
    } else {
        path.extend(
            (!host.skips_inspection() || state == State::Inspecting).then_some("inspecting"),
        );
        path.extend(["preparing", "available", "provisioning", "provisioned"]);
    }
    let deprovisions =
        matches!(state, State::Provisioning | State::Provisioned) && !host.is_detached();
    if host.is_deleted() {
        // What it has not reached, it now never will.
        let reached = path.iter().position(|step| *step == host.status.provisioning.state);
        path.truncate(
            reached.map_or(if state == State::New { 0 } else { path.len() }, |index| index + 1),
        );
    }
    path.extend(
        (state == State::Deprovisioning || (host.is_deleted() && deprovisions))
            .then_some("deprovisioning"),
    );
    if host.is_deleted() {
        let powers_off = !host.is_detached()
            && !matches!(state, State::New | State::Unmanaged | State::Registering);
        path.extend(powers_off.then_some("powering off before delete"));
        path.push("deleting");
    }
    path
}

fn timeline(
    fleet: &Fleet,
    installation: &ObservedInstallation,
    host: &BareMetalHost,
) -> Vec<TimelineEntry> {
    let mut entries = Vec::new();
    // An earlier host of the same name is another story.
    let mut add = |time: Option<jiff::Timestamp>, source, text: String| {
        let time = time.filter(|time| source == "host" || Some(*time) >= host.metadata.created);
        entries.extend(time.map(|time| TimelineEntry { time, source, text }));
    };
    let status = &host.status;
    let history = &host.status.operation_history;
    add(host.metadata.created, "host", "created".into());
    for (name, operation) in [
        ("registration", history.register),
        ("inspection", history.inspect),
        ("provisioning", history.provision),
        ("deprovisioning", history.deprovision),
    ] {
        add(operation.start, "host", format!("{name} began"));
        add(operation.end, "host", format!("{name} ended"));
    }
    add(
        if status.has_failed() { status.last_updated } else { None },
        "host",
        format!("{}: {}", status.error_type, sanitize(&status.error_message)),
    );
    add(host.metadata.deletion, "host", "deletion asked for".into());

    let request = Request::list::<Event>(Some(host.namespace()))
        .with_fields(format!("involvedObject.name={}", host.name()));
    fleet.inputs.require_if_live(&request, "the timeline lacks them");
    let kinds = [
        "BareMetalHost",
        "HostFirmwareSettings",
        "HostFirmwareComponents",
        "PreprovisioningImage",
        "DataImage",
    ];
    for event in fleet.events_of(host) {
        if kinds.contains(&&*event.involved_object.kind) {
            add(
                event.time(),
                "event",
                format!("{}: {}", event.reason, event.message.quote_with(sanitize)),
            );
        }
    }
    for past in installation.node_of(host).iter().flat_map(|node| &node.history) {
        add(past.created_at, "ironic", past.event.clone());
    }
    for trace in installation
        .traces(&subject_of(host))
        .iter()
        .chain(installation.traces(&Subject::default()))
    {
        add(Some(trace.first), "log", trace.text.clone());
        let times = words::count(trace.count as usize, "time");
        add(
            (trace.count > 1).then_some(trace.last),
            "log",
            format!("last of {times}: {}", trace.text),
        );
    }
    entries.into_iter().sorted_by_key(|entry| entry.time).collect()
}
