//! Recognises the cause behind an error of the operator, of Ironic or of a BMC.

use unstuck_core::Name;
use unstuck_core::inputs::Lookup;
use unstuck_core::report::Risk;

use super::{HostContext, access, disks, image, ramdisk, registration};
use crate::analysis::cause::{Cause, Stage, Step};
use crate::kinds::host::State;
use crate::report::Code;
use crate::sanitize::{mentions, sanitize};

const SYSTEM_PATH: &str = "End spec.bmc.address with the path of a system, such as /redfish/v1/Systems/1. The BMC lists them at /redfish/v1/Systems.";

/// What a text turned out to be about.
#[allow(clippy::large_enum_variant, reason = "it is matched at once, and never stored")]
pub(super) enum Recognised {
    Cause(Cause),
    /// It names something that is now seen to be in order.
    Outdated,
    Unknown,
}

pub(super) fn recognise(cx: &HostContext, said: &str) -> Recognised {
    match recognise_spec_error(cx, said) {
        Recognised::Unknown => bmc(cx, said)
            .or_else(|| installation(cx, said))
            .map_or(Recognised::Unknown, Recognised::Cause),
        reading => reading,
    }
}

/// What the operator finds wrong by itself.
pub(super) fn recognise_spec_error(cx: &HostContext, said: &str) -> Recognised {
    let spec = &cx.host.spec;
    let says = |phrases: &[&str]| mentions(said, phrases);
    // The objects themselves are better evidence, where they could be read.
    let unless_seen = |name: &Name, cause: Cause| match name.is_empty()
        || !matches!(cx.secret(name), Lookup::Unknown)
    {
        true if !cx.causes.has(cause.code) => Recognised::Outdated,
        _ => Recognised::Cause(cause),
    };
    let bmc_secret = &spec.bmc.credentials_name;
    let data = [
        ("user data", "userData", &spec.user_data),
        ("network data", "networkData", &spec.network_data),
        ("metadata", "metaData", &spec.meta_data),
    ];
    let data = data.into_iter().find(|(what, ..)| says(&[&format!("could not retrieve {what}")]));
    if let Some((_, field, reference)) = data {
        let name =
            reference.as_ref().map_or(&spec.preprovisioning_network_data_name, |it| &it.name);
        let cause = image::data_missing(cx, field, name);
        return match says(&["not found"]) {
            true => unless_seen(name, cause),
            false if cx.causes.has(Code::DataSecretUnusable) => {
                Recognised::Cause(Cause { code: Code::DataSecretUnusable, ..cause })
            }
            false => Recognised::Unknown,
        };
    }
    if says(&["failed to read preprovisioningnetworkdata"]) && says(&["not found"]) {
        let name = &spec.preprovisioning_network_data_name;
        return unless_seen(name, image::data_missing(cx, "preprovisioningNetworkDataName", name));
    }
    if says(&["secret doesn't exist", "bmc secret"]) && says(&["does not exist"]) {
        return unless_seen(bmc_secret, access::secret_missing(cx));
    }
    if says(&["validation error with bmc credentials"]) {
        let what = if says(&["'username'"]) { "no username" } else { "no password" };
        return unless_seen(bmc_secret, access::secret_incomplete(cx, what));
    }
    if says(&["empty bmc address", "no bmc credentialsname defined"]) {
        return match cx.causes.has(Code::BmcDetailsMissing) {
            true => {
                Recognised::Cause(cx.host_cause(Code::BmcDetailsMissing, Stage::BmcDetails, ""))
            }
            false => Recognised::Outdated,
        };
    }
    let after = |phrase: &str| {
        said.split_once(phrase)?
            .1
            .split_whitespace()
            .next()
            .map(|word| word.trim_matches(['"', '.', ',', ':']))
    };
    Recognised::Cause(
        if let Some(owner) = after("already owned by another BareMetalHost controller") {
            access::secret_shared(cx, &owner.into())
        } else if let Some(node) = after("conflicts with existing node") {
            registration::conflict(cx, node)
        } else if says(&["unknown bmc type"]) {
            registration::bad_address(cx, "the operator does not know its scheme")
        } else if says(&["failed to parse bmc address"]) {
            registration::bad_address(cx, "it is not a valid address")
        } else if says(&["requires a provisioning network"]) {
            registration::bad_address(
                cx,
                "its driver boots from a provisioning network, and there is none; use virtual media",
            )
        } else if says(&["requires a bootmacaddress"]) {
            return if spec.boot_mac.is_empty() {
                Recognised::Cause(registration::mac_missing(cx))
            } else {
                Recognised::Outdated
            };
        } else if says(&["does not support secure boot"]) {
            registration::no_secure_boot(cx)
        } else {
            return Recognised::Unknown;
        },
    )
}

fn installation(cx: &HostContext, said: &str) -> Option<Cause> {
    let path = &cx.path;
    let image = &cx.host.spec.image;
    let says = |phrases: &[&str]| mentions(said, phrases);
    let lacks_checksum = !image.url.is_empty()
        && image.checksum.is_empty()
        && cx.causes.has(Code::ImageChecksumMissing);
    // The operator's own words repeat the image's URL and checksum before Ironic's.
    let from_ironic = match said.split_once("): ") {
        Some((_, rest)) if says(&["image provisioning failed ("]) => rest,
        _ => said,
    };
    // Ironic also fetches its ramdisk and firmware, and words those failures alike.
    let is_own = |url: &str| !url.is_empty() && from_ironic.contains(sanitize(url).as_str());
    let names_no_other = !from_ironic.contains("://") && says(&["image provisioning failed"]);
    let is_of_the_image = !image.url.is_empty()
        && (is_own(&image.url)
            || is_own(&image.checksum)
            || names_no_other
            || says(&["write_image"]));
    Some(if says(&["retry limit"]) {
        cx.host_cause(Code::ProvisioningRetriesExhausted, Stage::Provisioning, format!("The operator has given up on provisioning {path}, after too many failures."))
            .step(image::installing("Correct what made it fail; naming the host shows its timeline. A change to spec.image then resets the count."))
    } else if says(&["cleaning failed"])
        || (says(&["while cleaning", "clean step"])
            && matches!(cx.host.state(), State::Provisioning | State::Deprovisioning))
    {
        cleaning_failed(cx)
    } else if says(&["timeout reached while", "waiting for callback"]) {
        ramdisk::silent(cx)
    } else if says(&["no suitable device", "root device hint"]) {
        disks::mismatch(cx)
    } else if lacks_checksum && says(&["checksum", "image_source"]) {
        image::checksum_missing(cx)
    } else if is_of_the_image && mentions(from_ironic, &["checksum"]) {
        image::unusable(cx, "it does not match spec.image.checksum, or that cannot be read")
    } else if is_of_the_image && mentions(from_ironic, &["image href", "download", "image_source"])
    {
        image::unusable(cx, "Ironic or the ramdisk cannot fetch spec.image.url")
    } else {
        return None;
    })
}

pub(super) fn cleaning_failed(cx: &HostContext) -> Cause {
    let message = format!("The cleaning of {} keeps failing.", cx.path);
    let repair =
        Step::new("Repair what the error names, and let it try again.").risk(Risk::Destructive);
    let cause = cx.host_cause(Code::CleaningFailed, Stage::Provisioning, message).step(repair);
    match &*cx.host.spec.automated_cleaning_mode {
        "disabled" => cause,
        _ => cause.step(ramdisk::skip_cleaning(cx)),
    }
}

fn bmc(cx: &HostContext, said: &str) -> Option<Cause> {
    let says = |phrases: &[&str]| mentions(said, phrases);
    // With virtual media, the BMC reports failures of its own requests to the image server.
    if !says(&["power state", "redfish", "ipmi call failed", "ipmitool"]) || says(&["insertmedia"])
    {
        return None;
    }
    let path = &cx.path;
    let address = access::address(cx);
    let secret = cx.object("Secret", &cx.host.spec.bmc.credentials_name);
    let cause = |code, message: String| {
        cx.host_cause(code, Stage::Registration, message).fact(format!("Its BMC is at {address}."))
    };
    Some(
        if says(&[
            "code 401",
            "code 403",
            "401 unauthorized",
            "status 401",
            "accesserror",
            "invalid credentials",
            "unauthorized",
        ]) {
            cause(
                Code::BmcUnauthorized,
                format!("The BMC of {path} rejects the login in {secret}."),
            )
            .step(
                Step::new(format!("Correct {secret}."))
                    .note("The operator tries again within seconds of the edit.")
                    .note("Many BMCs lock an account after a few failures."),
            )
        } else if says(&["wrong_version_number", "unknown_protocol", "record layer failure"]) {
            let scheme = cx.host.spec.bmc.address.split([':', '+']).next().unwrap_or_default();
            let step = format!(
                "Begin spec.bmc.address with {scheme}+http://, or give it the BMC's HTTPS port."
            );
            let mut cause = registration::unusable_address(
                cx,
                "it asks for HTTPS, and that port speaks plain HTTP",
                &step,
            );
            cause.steps.iter_mut().for_each(|step| {
                step.notes
                    .push("With +http, the BMC's password crosses the network unencrypted.".into())
            });
            cause
        } else if says(&["system count is not exactly one"]) {
            registration::unusable_address(
                cx,
                "it names no system, and the BMC does not have exactly one",
                SYSTEM_PATH,
            )
        } else if says(&["is missing from the resource"])
            && !says(&["resource /redfish/v1/systems/"])
            && registration::leads_to_no_system(cx)
        {
            registration::unusable_address(cx, "what is at its path is not a system", SYSTEM_PATH)
        } else if says(&["x509", "certificate", "sslerror"]) {
            cause(
                Code::BmcCertificateUntrusted,
                format!("Ironic does not trust the certificate of the BMC of {path}."),
            )
            .next(
                "Give Ironic the BMC's authority, or set spec.bmc.disableCertificateVerification.",
            )
        } else if says(&["ipmi call failed"]) {
            cause(Code::BmcUnreachable, format!("The BMC of {path} does not answer IPMI, which a wrong address and a wrong password both look like."))
            .step(Step::new(format!("Check spec.bmc.address, that IPMI over LAN is on, and {secret}.")).notes(registration::address_refusal(cx)))
        } else if says(&[
            "unable to connect",
            "connection refused",
            "connection failed",
            "timed out",
            "no route",
            "max retries",
            "not known",
            "unreachable",
        ]) {
            cause(Code::BmcUnreachable, format!("Ironic cannot reach the BMC of {path}.")).step(
                Step::new("Check spec.bmc.address, and the network between Ironic and the BMC.")
                    .notes(registration::address_refusal(cx)),
            )
        } else if says(&["code 404", "not found"]) && says(&["/redfish/"]) {
            registration::unusable_address(cx, "the BMC has no system at that path", SYSTEM_PATH)
        } else {
            return None;
        },
    )
}

pub(super) fn by_error_type(cx: &HostContext) -> Cause {
    let (code, stage, what) = match cx.host.status.error_type.as_str() {
        "registration error" | "provisioned registration error" => {
            (Code::RegistrationFailed, Stage::Registration, "register")
        }
        "inspection error" => (Code::InspectionFailed, Stage::Inspection, "inspect"),
        "preparation error" => {
            (Code::PreparationFailed, Stage::Preparation, "apply the RAID or firmware settings of")
        }
        "servicing error" => (Code::ServicingFailed, Stage::Preparation, "change the firmware of"),
        "provisioning error"
            if cx.host.state() == State::Deprovisioning && !cx.host.awaits_system() =>
        {
            (Code::ProvisioningFailed, Stage::Provisioning, "deprovision")
        }
        "provisioning error" => (Code::ProvisioningFailed, Stage::Provisioning, "provision"),
        "power management error" => (Code::PowerFailed, Stage::Power, "switch the power of"),
        "detach error" => (Code::DetachFailed, Stage::Admission, "detach"),
        _ => (Code::HostFailed, Stage::Registration, "work on"),
    };
    cx.host_cause(
        code,
        stage,
        format!(
            "The operator could not {what} {}, for a reason that only its error gives.",
            cx.path
        ),
    )
    .next("Correct what the error names.")
}
