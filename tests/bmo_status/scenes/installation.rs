//! Inspection, firmware, images and disks.

use serde_json::json;
use unstuck_harness::metal3::objects::*;
use unstuck_harness::objects::Edit;

use super::{NONE, POWER, REFUSED_LOGIN, Scene, WIPE, beside, old, spec, status, with_host};

pub fn installation() -> Vec<Scene> {
    let wanted = || spec(json!({"image": image()}));
    let failed = |message| failure("provisioning error", 1, message);
    let hints = |hints| spec(json!({"rootDeviceHints": hints}));
    let firmware = |valid, change| {
        status(json!({"settings": {}, "conditions": [condition("Valid", valid, "ConfigurationError", "Invalid BIOS setting"), condition("ChangeDetected", change, "Success", "")]})).with(spec(json!({"settings": {}})))
    };
    let ramdisk = |condition| {
        spec(json!({"architecture": "x86_64"}))
            .with(status(json!({"architecture": "x86_64", "conditions": [condition]})))
    };
    let same = || json!({});
    vec![
        with_host(
            &["ramdisk-silent"],
            [POWER, "spec.bootMode is UEFI"],
            "inspecting",
            [failure("inspection error", 1, "timeout reached while inspecting the node")],
        ),
        with_host(
            &["host-offline"],
            [WIPE, "spec.online"],
            "available",
            [wanted(), spec(json!({"online": false}))],
        ),
        with_host(
            &["data-secret-missing"],
            [WIPE, "/cloud-init, which spec.userData"],
            "provisioning",
            [spec(json!({"userData": {"name": "cloud-init"}}))],
        ),
        with_host(
            &["data-secret-missing"],
            [WIPE, "spec.metaData"],
            "inspecting",
            [wanted(), spec(json!({"metaData": {"name": "meta"}}))],
        ),
        with_host(
            &["data-secret-unusable"],
            [WIPE, "neither the key userData"],
            "provisioning",
            [spec(json!({"userData": {"name": "y-bmc"}}))],
        ),
        with_host(&[], NONE, "provisioning", [spec(json!({"networkData": {"name": "y-bmc"}}))]),
        with_host(&[], NONE, "provisioned", [spec(json!({"userData": {"name": "long-gone"}}))]),
        with_host(
            &["image-checksum-missing"],
            [WIPE, "spec.image.checksum"],
            "provisioning",
            [spec(json!({"image": {"checksum": ""}})), failed("Missing 'image_source' parameter")],
        ),
        with_host(
            &[],
            NONE,
            "provisioning",
            [spec(json!({"image": {"checksum": "", "format": "live-iso"}}))],
        ),
        with_host(
            &["image-unusable"],
            [WIPE, "does not match spec.image.checksum"],
            "deprovisioning",
            [wanted(), failed("Image provisioning failed: Error verifying image checksum")],
        ),
        with_host(
            &["image-unusable"],
            [WIPE, "cannot fetch spec.image.url"],
            "deprovisioning",
            [
                wanted(),
                failed(
                    "Image provisioning failed (url: u, checksum: c): Validation of image href u failed, reason: Got HTTP code 404",
                ),
            ],
        ),
        with_host(
            &["image-unusable"],
            [POWER, "DO NOT change"],
            "provisioned",
            [failure(
                "provisioned registration error",
                1,
                &format!("Host adoption failed: Validation of image href {IMAGE} failed"),
            )],
        ),
        with_host(
            &["provisioning-failed"],
            [WIPE, "ipa.kernel"],
            "deprovisioning",
            [
                wanted(),
                failed(
                    "Image provisioning failed: Validation of image href http://192.0.2.2/ipa.kernel failed",
                ),
            ],
        ),
        with_host(
            &["provisioning-failed"],
            [WIPE, "InsertMedia"],
            "deprovisioning",
            [
                wanted(),
                failed(
                    "HTTP POST https://198.51.100.1/redfish/v1/VirtualMedia.InsertMedia: the share's certificate is bad",
                ),
            ],
        ),
        with_host(
            &["preparation-failed"],
            [WIPE, "bios.exe"],
            "preparing",
            [
                wanted(),
                failure(
                    "preparation error",
                    1,
                    "Failed to download firmware http://192.0.2.2/bios.exe: checksum mismatch",
                ),
            ],
        ),
        with_host(
            &["bmc-unauthorized"],
            [WIPE, "x-bmc"],
            "deprovisioning",
            [failure("provisioning error", 1, &format!("Cleaning failed: {REFUSED_LOGIN}"))],
        ),
        with_host(
            &["root-device-not-found"],
            [WIPE, "/dev/sdb"],
            "available",
            [
                spec(json!({"customDeploy": {"method": "install_coreos"}})),
                hints(json!({"deviceName": "/dev/sdb"})),
            ],
        ),
        beside(
            &["firmware-not-observed"],
            [WIPE, "never taken in"],
            ("preparing", status(json!({"lastUpdated": "2090-01-01T11:30:00Z"}))),
            "HostFirmwareSettings",
            spec(json!({"settings": {"Turbo": "on"}})),
        ),
        with_host(
            &["provisioning-retries-exhausted"],
            [WIPE, "given up"],
            "available",
            [
                wanted(),
                failure(
                    "provisioning error",
                    6,
                    "provisioning failed 5 times, retry limit (5) reached; change image",
                ),
            ],
        ),
        with_host(
            &["root-device-not-found"],
            [WIPE, "minSizeGigabytes 448"],
            "provisioning",
            [hints(json!({"minSizeGigabytes": 448}))],
        ),
        with_host(
            &[],
            NONE,
            "provisioning",
            [hints(json!({"minSizeGigabytes": 447, "model": "Disk 9", "rotational": false}))],
        ),
        with_host(
            &["root-device-not-found"],
            [WIPE, "the default asks for deviceName /dev/sda"],
            "provisioning",
            [status(json!({"hardware": {"storage": [{"name": "/dev/nvme0n1"}]}}))],
        ),
        with_host(
            &["root-device-not-found"],
            [WIPE, "profile dell-raid asks for hctl 0:2:0:0"],
            "provisioning",
            [spec(json!({"hardwareProfile": "dell-raid"}))],
        ),
        with_host(
            &["cleaning-failed"],
            [WIPE, "automatedCleaningMode"],
            "deprovisioning",
            [failed("Cleaning failed: Agent returned error for clean step")],
        ),
        beside(
            &["preprovisioning-image-not-ready"],
            [POWER, "ImageBuildInvalid"],
            ("inspecting", same()),
            "PreprovisioningImage",
            ramdisk(condition("Error", "True", "ImageBuildInvalid", "bad nmstate")),
        ),
        beside(
            &[],
            NONE,
            ("inspecting", same()),
            "PreprovisioningImage",
            ramdisk(condition("Ready", "True", "ImageSuccess", "")),
        ),
        beside(
            &["firmware-invalid"],
            [WIPE, "Invalid BIOS setting"],
            ("preparing", same()),
            "HostFirmwareSettings",
            firmware("False", "True"),
        ),
        beside(
            &["firmware-invalid"],
            [POWER, "HostFirmwareComponents"],
            ("provisioned", same()),
            "HostFirmwareComponents",
            firmware("False", "True").with(spec(json!({"updates": []}))),
        ),
        beside(
            &["firmware-not-observed"],
            [WIPE, "generation 2"],
            ("preparing", old()),
            "HostFirmwareSettings",
            firmware("True", "False").with(json!({"metadata": {"generation": 2}})),
        ),
        beside(
            &["firmware-change-waiting"],
            [POWER, "HostUpdatePolicy"],
            ("provisioned", same()),
            "HostFirmwareSettings",
            firmware("True", "True"),
        ),
        beside(
            &["data-image-failed"],
            [POWER, "3 times"],
            ("provisioned", status(json!({"poweredOn": false}))),
            "DataImage",
            spec(json!({"url": IMAGE}))
                .with(status(json!({"error": {"count": 3, "message": "404"}}))),
        ),
    ]
}
