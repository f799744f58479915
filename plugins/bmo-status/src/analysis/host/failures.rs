//! Turns the error texts of the status, of Ironic's node, of Events and of the log into causes.

use jiff::Timestamp;
use unstuck_common::{
    Name,
    objects::Condition,
    output::words,
    report::{Risk, Severity},
    snapshot::Request,
};

use super::{Case, access, disks, image, ramdisk, registration};
use crate::{
    analysis::{
        cause::{Cause, Stage, Step},
        fleet::{minutes, moment},
        site::{logged, subject_of},
    },
    kinds::{host::State, related::Event},
    log::Topic,
    quote::{foreign, mentions},
    sight::Lookup,
};

pub(super) fn examine(case: &mut Case) {
    from_status(case);
    from_node(case);
    from_log(case);
    from_loop(case);
}

/// What a text turned out to be about.
#[allow(clippy::large_enum_variant, reason = "it is matched at once, and never stored")]
enum Reading {
    Cause(Cause),
    /// It names something that is now seen to be in order.
    Outdated,
    Unknown,
}

fn from_status(case: &mut Case) {
    let status = &case.host.status;
    if let Some(lost) = Condition::find(&status.conditions, "Manageable")
        .filter(|it| it.reason == "PowerFailure" && case.node.is_none())
    {
        case.causes.support(
            fault(case, "power failure")
                .fact("Its Manageable condition is False with the reason PowerFailure.")
                .since(lost.last_transition_time),
        );
    }
    if !status.has_failed() {
        return;
    }
    let said = foreign(&status.error_message);
    let cause = match read(case, &said) {
        Reading::Cause(cause) => cause,
        Reading::Outdated => {
            let message = format!(
                "The error in the status of {} is out of date, as its cause is gone.",
                case.path
            );
            case.own("status-outdated", Stage::Consequence, message).severity(Severity::Info)
        }
        Reading::Unknown => by_error_type(case),
    };
    let tries = words::count(status.error_count as usize, "failure");
    let fact = format!(
        "The status of {} has {} after {tries}: {said}",
        case.path,
        if status.error_type.is_empty() { "an error" } else { &status.error_type }
    );
    let since = cause.since.or(failing_since(case));
    case.causes.support(cause.fact(fact.trim_end_matches(": ")).since(since));
}

/// An operation that is still open keeps its first start through its retries.
fn failing_since(case: &Case) -> Option<Timestamp> {
    let (status, register) = (&case.host.status, case.host.status.operation_history.register);
    let reopened = register
        .start
        .filter(|_| register.end.is_none() && status.error_type.contains("registration"));
    reopened.or(status.last_updated)
}

fn from_node(case: &mut Case) {
    let Some(node) = case.node else { return };
    let past = node.history.iter().rev().filter(|past| past.severity == "ERROR");
    let (count, first) = (past.clone().count(), past.filter_map(|past| past.created_at).min());
    let earlier = first
        .filter(|_| count > 1)
        .map(|first| format!("Its history has {count} errors since {}.", moment(first)));
    let reason = Some(&node.maintenance_reason)
        .filter(|reason| !reason.is_empty())
        .map(|reason| format!("Its maintenance_reason is: {reason}"));
    if !node.fault.is_empty() {
        let fact = format!(
            "Ironic's node {} is in maintenance with that fault, in the state {}.",
            node.name, node.provision_state
        );
        case.causes.support(fault(case, &node.fault).fact(fact).facts(reason));
    } else if node.maintenance {
        let cause = case.own(
            "ironic-node-maintenance",
            Stage::Registration,
            format!("Somebody put the Ironic node of {} into maintenance.", case.path),
        );
        case.causes.add(
            cause
                .facts(reason)
                .error_if(false)
                .next("Wait: the operator ends a maintenance that has no fault by itself."),
        );
    }
    if node.last_error.is_empty() {
        return;
    }
    // One failed attempt stays in last_error until the node's next operation.
    let is_settled = case.host.state().is_steady()
        && !case.host.status.has_failed()
        && node.fault.is_empty()
        && matches!(&*node.provision_state, "active" | "available" | "manageable");
    let lock = Some(&node.reservation)
        .filter(|holder| !holder.is_empty())
        .map(|holder| format!("The conductor {holder} is working on it."));
    let cause = read_node_error(case, &node.last_error)
        .fact(format!(
            "Ironic's node {} is in {} with the last_error: {}",
            node.name, node.provision_state, node.last_error
        ))
        .facts(earlier)
        .facts(lock);
    case.causes.support(
        cause
            .error_if(!is_settled)
            .since(first.or(node.provision_updated_at.filter(|_| !is_settled))),
    );
}

fn read_node_error(case: &Case, said: &str) -> Cause {
    // The status often repeats the node's error, and that is one cause.
    let is_repeated = said
        .get(..40)
        .or(Some(said))
        .is_some_and(|start| case.host.status.error_message.contains(start));
    match read(case, said) {
        Reading::Cause(cause) => cause,
        _ if is_repeated => by_error_type(case),
        _ => case
            .own(
                "ironic-node-error",
                Stage::Registration,
                format!("Ironic's last operation on {} failed.", case.path),
            )
            .next("Correct what Ironic's error names."),
    }
}

fn from_log(case: &mut Case) {
    let (site, host) = (case.site, case.host);
    for trace in site.traces(&subject_of(host)).iter().filter(|trace| site.still_holds(host, trace))
    {
        let cause = match trace.topic {
            Topic::NodeFault => fault(case, trace.text.split(':').next().unwrap_or_default()),
            Topic::NodeError => read_node_error(case, &trace.text),
            Topic::Firmware if !case.causes.has("firmware-not-observed") => continue,
            Topic::Firmware => {
                case.own("firmware-not-observed", Stage::Preparation, "").error_if(false)
            }
            // The operator never speaks to a BMC, so its own errors are about Ironic or the API server.
            _ => match read_spec(case, &trace.text) {
                Reading::Cause(cause) => cause,
                Reading::Outdated => continue,
                Reading::Unknown => {
                    let message = format!(
                        "The operator fails on {}, and writes nothing of it to the status.",
                        case.path
                    );
                    case.own("reconcile-failing", Stage::Registration, message)
                        .error_if(trace.last.duration_since(trace.since).as_secs() >= 30)
                        .next("Correct what the logged error names.")
                }
            },
        };
        let cause = if site.is_log_old(case.fleet) { cause.error_if(false) } else { cause };
        case.causes.support(cause.fact(logged(trace)).since(Some(trace.since)));
    }
}

/// A retry clears the error and keeps the count, so a host in a loop mostly looks fine.
fn from_loop(case: &mut Case) {
    let (host, status, sight) = (case.host, &case.host.status, case.fleet.sight);
    let is_reinstalling = status.provisioning_fail_count > 0 && host.awaits_system();
    // A count can linger on a settled host, so there it takes an open registration or a recent change.
    let register = status.operation_history.register;
    let is_open = !host.state().is_steady() || (register.start.is_some() && register.end.is_none());
    let is_recent = case.fleet.clock.is_some_and(|clock| clock.exact)
        && !case.fleet.has_lasted(status.last_updated, minutes(5));
    let is_retrying = status.error_count > 0 && (is_open || is_recent);
    if status.has_failed() || !(is_reinstalling || is_retrying) {
        return;
    }
    sight.want(
        &Request::list::<Event>(Some(host.namespace()))
            .with_fields("involvedObject.kind=BareMetalHost"),
    );
    let events = case.fleet.events_of(host);
    let last = events
        .filter(|event| event.is_failure() && event.involved_object.kind == "BareMetalHost")
        .max_by_key(|event| event.time());
    let failures = status.error_count.max(status.provisioning_fail_count);
    let count = format!(
        "{} has failed {}, and shows no error while it tries again.",
        case.path,
        words::count(failures as usize, "time")
    );
    let event = last.map(|event| (event.reason.clone(), foreign(&event.message)));
    let cause = match event.as_ref().map(|(_, said)| read(case, said)) {
        Some(Reading::Cause(cause)) => cause,
        Some(Reading::Outdated) => return,
        _ if case.causes.first_error().is_some() => return,
        _ => case
            .own(
                "failure-loop",
                Stage::Provisioning,
                format!("{} is trying again after a failure.", case.path),
            )
            .next("Clear what keeps failing. Naming the host shows its timeline."),
    };
    let cause = cause
        .fact(count)
        .facts(event.map(|(reason, said)| format!("Its last {reason} Event says: {said}")));
    case.causes.support(cause.error_if(failures >= 3 && (is_open || is_reinstalling)));
}

fn fault(case: &Case, fault: &str) -> Cause {
    let step = match fault {
        "power failure" => {
            "Repair the access to the BMC. Ironic then clears the fault within 5 minutes."
        }
        _ => "Repair what failed. Ending the node's maintenance then clears the fault.",
    };
    case.own("ironic-node-fault", Stage::Registration, format!("Ironic has taken {} out of service after a {fault}, which the host's status does not show as an error.", case.path)).next(step)
}

fn read(case: &Case, said: &str) -> Reading {
    match read_spec(case, said) {
        Reading::Unknown => bmc(case, said)
            .or_else(|| installation(case, said))
            .map_or(Reading::Unknown, Reading::Cause),
        reading => reading,
    }
}

/// What the operator finds wrong by itself.
fn read_spec(case: &Case, said: &str) -> Reading {
    let (spec, says) = (&case.host.spec, |phrases: &[&str]| mentions(said, phrases));
    // The objects themselves are the better witness, where they are in sight.
    let unless_seen = |name: &Name, cause: Cause| match name.is_empty()
        || !matches!(case.secret(name), Lookup::Unknown)
    {
        true if !case.causes.has(cause.code) => Reading::Outdated,
        _ => Reading::Cause(cause),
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
        let cause = image::data_missing(case, field, name);
        return match says(&["not found"]) {
            true => unless_seen(name, cause),
            false if case.causes.has("data-secret-unusable") => {
                Reading::Cause(Cause { code: "data-secret-unusable", ..cause })
            }
            false => Reading::Unknown,
        };
    }
    if says(&["secret doesn't exist", "bmc secret"]) && says(&["does not exist"]) {
        return unless_seen(bmc_secret, access::secret_missing(case));
    }
    if says(&["validation error with bmc credentials"]) {
        let what = if says(&["'username'"]) { "no username" } else { "no password" };
        return unless_seen(bmc_secret, access::secret_incomplete(case, what));
    }
    if says(&["empty bmc address", "no bmc credentialsname defined"]) {
        return match case.causes.has("bmc-details-missing") {
            true => Reading::Cause(case.own("bmc-details-missing", Stage::BmcDetails, "")),
            false => Reading::Outdated,
        };
    }
    let after = |phrase: &str| {
        said.split_once(phrase)?
            .1
            .split_whitespace()
            .next()
            .map(|word| word.trim_matches(['"', '.', ',', ':']))
    };
    Reading::Cause(
        if let Some(owner) = after("already owned by another BareMetalHost controller") {
            access::secret_shared(case, &owner.into())
        } else if let Some(node) = after("conflicts with existing node") {
            registration::conflict(case, node)
        } else if says(&["unknown bmc type"]) {
            registration::bad_address(case, "the operator does not know its scheme")
        } else if says(&["failed to parse bmc address"]) {
            registration::bad_address(case, "it is not a valid address")
        } else if says(&["requires a provisioning network"]) {
            registration::bad_address(
                case,
                "its driver boots from a provisioning network, and there is none; use virtual media",
            )
        } else if says(&["requires a bootmacaddress"]) {
            return if spec.boot_mac.is_empty() {
                Reading::Cause(registration::mac_missing(case))
            } else {
                Reading::Outdated
            };
        } else if says(&["does not support secure boot"]) {
            registration::no_secure_boot(case)
        } else {
            return Reading::Unknown;
        },
    )
}

fn installation(case: &Case, said: &str) -> Option<Cause> {
    let (path, image, says) =
        (&case.path, &case.host.spec.image, |phrases: &[&str]| mentions(said, phrases));
    let lacks_checksum = !image.url.is_empty()
        && image.checksum.is_empty()
        && case.causes.has("image-checksum-missing");
    // The operator's own words repeat the image's URL and checksum before Ironic's.
    let from_ironic = said
        .split_once("): ")
        .filter(|_| says(&["image provisioning failed ("]))
        .map_or(said, |(_, rest)| rest);
    // Ironic also fetches its ramdisk and firmware, and words those failures alike.
    let is_own = |url: &str| !url.is_empty() && from_ironic.contains(foreign(url).as_str());
    let names_no_other = !from_ironic.contains("://") && says(&["image provisioning failed"]);
    let is_of_the_image = !image.url.is_empty()
        && (is_own(&image.url)
            || is_own(&image.checksum)
            || names_no_other
            || says(&["write_image"]));
    Some(if says(&["retry limit"]) {
        case.own("provisioning-retries-exhausted", Stage::Provisioning, format!("The operator has given up on provisioning {path}, after too many failures."))
            .step(image::installing("Correct what made it fail; naming the host shows its timeline. A change to spec.image then resets the count."))
    } else if says(&["cleaning failed"])
        || (says(&["while cleaning", "clean step"]) && case.host.state() == State::Deprovisioning)
    {
        let cause = case.own(
            "cleaning-failed",
            Stage::Provisioning,
            format!("The cleaning of {path} keeps failing."),
        );
        let cause = cause.step(
            Step::new("Repair what the error names, and let it try again.").risk(Risk::Destructive),
        );
        if case.host.spec.automated_cleaning_mode == "disabled" {
            cause
        } else {
            cause.step(ramdisk::skip_cleaning(case))
        }
    } else if says(&["timeout reached while", "waiting for callback"]) {
        ramdisk::silent(case)
    } else if says(&["no suitable device", "root device hint"]) {
        disks::mismatch(case)
    } else if lacks_checksum && says(&["checksum", "image_source"]) {
        image::checksum_missing(case)
    } else if is_of_the_image && mentions(from_ironic, &["checksum"]) {
        image::unusable(case, "it does not match spec.image.checksum, or that cannot be read")
    } else if is_of_the_image && mentions(from_ironic, &["image href", "download", "image_source"])
    {
        image::unusable(case, "Ironic or the ramdisk cannot fetch spec.image.url")
    } else {
        return None;
    })
}

fn bmc(case: &Case, said: &str) -> Option<Cause> {
    let says = |phrases: &[&str]| mentions(said, phrases);
    // With virtual media, the BMC reports failures of its own requests to the image server.
    if !says(&["power state", "redfish", "ipmi call failed", "ipmitool"]) || says(&["insertmedia"])
    {
        return None;
    }
    let (path, address) = (&case.path, access::address(case));
    let secret = case.beside("Secret", &case.host.spec.bmc.credentials_name);
    let cause = |code, message: String| {
        case.own(code, Stage::Registration, message).fact(format!("Its BMC is at {address}."))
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
            cause("bmc-unauthorized", format!("The BMC of {path} rejects the login in {secret}."))
                .step(
                    Step::new(format!("Correct {secret}."))
                        .note("Many BMCs lock an account after a few failures."),
                )
        } else if says(&["x509", "certificate", "sslerror"]) {
            cause(
                "bmc-certificate-untrusted",
                format!("Ironic does not trust the certificate of the BMC of {path}."),
            )
            .next(
                "Give Ironic the BMC's authority, or set spec.bmc.disableCertificateVerification.",
            )
        } else if says(&["ipmi call failed"]) {
            cause("bmc-unreachable", format!("The BMC of {path} does not answer IPMI, which a wrong address and a wrong password both look like."))
            .next(format!("Check spec.bmc.address, that IPMI over LAN is on, and {secret}."))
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
            cause("bmc-unreachable", format!("Ironic cannot reach the BMC of {path}."))
                .next("Check spec.bmc.address, and the network between Ironic and the BMC.")
        } else if says(&["code 404", "not found"]) && says(&["/redfish/"]) {
            registration::bad_address(case, "the BMC has no system at that path")
        } else {
            return None;
        },
    )
}

fn by_error_type(case: &Case) -> Cause {
    let (code, stage, what) = match case.host.status.error_type.as_str() {
        "registration error" | "provisioned registration error" => {
            ("registration-failed", Stage::Registration, "register")
        }
        "inspection error" => ("inspection-failed", Stage::Inspection, "inspect"),
        "preparation error" => {
            ("preparation-failed", Stage::Preparation, "apply the RAID or firmware settings of")
        }
        "servicing error" => ("servicing-failed", Stage::Preparation, "change the firmware of"),
        "provisioning error"
            if case.host.state() == State::Deprovisioning && !case.host.awaits_system() =>
        {
            ("provisioning-failed", Stage::Provisioning, "deprovision")
        }
        "provisioning error" => ("provisioning-failed", Stage::Provisioning, "provision"),
        "power management error" => ("power-failed", Stage::Power, "switch the power of"),
        "detach error" => ("detach-failed", Stage::Admission, "detach"),
        _ => ("host-failed", Stage::Registration, "work on"),
    };
    case.own(
        code,
        stage,
        format!(
            "The operator could not {what} {}, for a reason that only its error gives.",
            case.path
        ),
    )
    .next("Correct what the error names.")
}
