//! Whether the root device hints pick a disk that the server has.

use itertools::Itertools;
use unstuck_core::{Name, words};

use super::HostContext;
use super::image::installing;
use crate::analysis::cause::{Cause, Stage};
use crate::kinds::hardware::{Disk, HardwareData, Hints};
use crate::report::Code;

const GIB: i64 = 1 << 30;

pub(super) fn examine(cx: &mut HostContext) {
    let host = cx.host;
    let spec = &cx.host.spec;
    // RAID volumes are built after the inspection, and a live ISO is written nowhere.
    if !host.awaits_system()
        || spec.raid.is_set()
        || spec.image.format == "live-iso"
        || (spec.image.url.is_empty()
            && spec.root_device_hints.is_none()
            && host.status.provisioning.root_device_hints.is_none())
    {
        return;
    }
    let inspected = || {
        Some(
            &cx.fleet
                .same_name::<HardwareData>(host, false, "no disks were checked")
                .found()?
                .spec
                .hardware,
        )
    };
    let disks = host
        .status
        .hardware
        .as_ref()
        .or_else(inspected)
        .map_or(&[][..], |hardware| &hardware.storage);
    let (hints, source) = hints(cx);
    // Some releases list a disk under its stable path alone.
    let has_plain_names = disks
        .iter()
        .all(|disk| !disk.alternate_names.is_empty() || !disk.name.starts_with("/dev/disk/"));
    let has_paths = disks.iter().any(|disk| !disk.alternate_names.is_empty()) || !has_plain_names;
    let can_tell = hints.device_name.is_empty()
        || if hints.device_name.starts_with("/dev/disk/") { has_paths } else { has_plain_names };
    if disks.is_empty() || !can_tell || disks.iter().any(|disk| matches(&hints, disk)) {
        return;
    }
    let listed = disks
        .iter()
        .map(|disk| format!("{} ({} GiB)", disk.name, disk.size_bytes / GIB))
        .collect_vec();
    let cause = mismatch(cx).fact(format!("{source} {}.", describe(&hints)));
    cx.causes.add(cause.fact(format!(
        "The inspection found {}.",
        words::truncated_list(&listed, listed.len(), 8)
    )));
}

pub(super) fn mismatch(cx: &HostContext) -> Cause {
    cx.host_cause(
        Code::RootDeviceNotFound,
        Stage::Provisioning,
        format!("No disk of {} matches its root device hints.", cx.path),
    )
    .step(installing(
        "Set spec.rootDeviceHints to a disk that the server has, and that may be overwritten.",
    ))
}

fn hints(cx: &HostContext) -> (Hints, String) {
    let spec = &cx.host.spec;
    let status = &cx.host.status;
    if let Some(hints) = &spec.root_device_hints {
        return (hints.clone(), "spec.rootDeviceHints asks for".into());
    }
    let profile = if spec.hardware_profile.is_empty() {
        &status.hardware_profile
    } else {
        &spec.hardware_profile
    };
    let (device_name, hctl) = match profile.as_str() {
        "" | "unknown" => ("/dev/sda", ""),
        "libvirt" => ("/dev/vda", ""),
        "openstack" => ("/dev/vdb", ""),
        "dell" => ("", "0:0:0:0"),
        "dell-raid" => ("", "0:2:0:0"),
        _ => ("", ""),
    };
    let implied = Hints { device_name: device_name.into(), hctl: hctl.into(), ..Hints::default() };
    let origin = if spec.hardware_profile.is_empty() {
        "the default".into()
    } else {
        format!("the hardware profile {profile}")
    };
    let hints = status.provisioning.root_device_hints.clone().unwrap_or(implied);
    (hints, format!("spec.rootDeviceHints is not set, and {origin} asks for"))
}

fn matches(hints: &Hints, disk: &Disk) -> bool {
    // Ironic compares these in lower case.
    let is = |hint: &Name, has: &Name| hint.is_empty() || hint.eq_ignore_ascii_case(has);
    let within = |hint: &Name, has: &Name| has.to_lowercase().contains(&hint.to_lowercase());
    [&disk.name].into_iter().chain(&disk.alternate_names).any(|name| is(&hints.device_name, name))
        && is(&hints.hctl, &disk.hctl)
        && is(&hints.serial_number, &disk.serial_number)
        && is(&hints.wwn, &disk.wwn)
        && is(&hints.wwn_with_extension, &disk.wwn_with_extension)
        && is(&hints.wwn_vendor_extension, &disk.wwn_vendor_extension)
        && within(&hints.model, &disk.model)
        && within(&hints.vendor, &disk.vendor)
        && hints.rotational.is_none_or(|rotational| rotational == disk.rotational)
        && disk.size_bytes / GIB >= hints.min_size_gigabytes
}

fn describe(hints: &Hints) -> String {
    let size = Some(hints.min_size_gigabytes).filter(|size| *size > 0).map(|size| size.to_string());
    let rotational = hints.rotational.map(|rotational| rotational.to_string());
    let fields = [
        ("deviceName", &*hints.device_name),
        ("hctl", &hints.hctl),
        ("model", &hints.model),
        ("vendor", &hints.vendor),
        ("serialNumber", &hints.serial_number),
        ("wwn", &hints.wwn),
        ("wwnWithExtension", &hints.wwn_with_extension),
        ("wwnVendorExtension", &hints.wwn_vendor_extension),
        ("minSizeGigabytes", size.as_deref().unwrap_or_default()),
        ("rotational", rotational.as_deref().unwrap_or_default()),
    ];
    words::and(
        fields
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| format!("{name} {value}")),
    )
}
