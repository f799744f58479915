//! Causes that only the operator's log shows.

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use unstuck_harness::metal3::layouts::OPERATOR;
use unstuck_harness::metal3::objects::*;
use unstuck_harness::objects::Edit;

use super::stage::{Cluster, Report, alone, from_dump, ready_stub, the, upstream};
use crate::run::Run;

const CHECKING: &str = "error caught while checking endpoint, will retry";
const REFUSED: &str =
    "Get \"https://192.0.2.2:6385/v1/\": dial tcp 192.0.2.2:6385: connect: connection refused";

/// A line every 30 s, for the ten minutes that end at `11:<last>:30`.
pub fn lines(last: u32, is_console: bool, message: &str, fields: &Value) -> String {
    let times = (last - 9..=last).flat_map(|minute| {
        ["00", "30"].map(|second| format!("2090-01-01T11:{minute:02}:{second}.000Z"))
    });
    let line = |time: String| match is_console {
        true => format!("{time}\tINFO\tcontrollers.BareMetalHost\t{message}\t{fields}\n"),
        false => format!(
            "{}\n",
            fields.clone().with(json!({"level": "info", "ts": time, "msg": message}))
        ),
    };
    times.map(line).collect()
}

fn fleet(namespace: &str) -> Vec<Value> {
    let old = json!({"status": {"lastUpdated": LONG_AGO}});
    let events = subscription(namespace, "events", "x")
        .with(json!({"metadata": {"creationTimestamp": JUST_NOW}}));
    upstream(
        namespace,
        [bmc_secret(namespace, "x"), host(namespace, "x", "provisioned").with(old), events],
    )
}

pub fn with_log(objects: &[Value], log: &str) -> Result<Report> {
    let file = NamedTempFile::new()?;
    std::fs::write(&file, log)?;
    Ok(from_dump(objects, &format!("--operator-log {}", file.path().display())))
}

#[test]
fn each_line_that_carries_a_cause_gives_it_in_both_formats() -> Result<()> {
    let drivers = "Unexpected error from the drivers API, still initializing?";
    let got = |status| json!({"error": format!("Expected HTTP response code [200] when accessing [GET u], but got {status} instead: x")});
    let resource = "failed to create provisioner: failed to load configuration from Ironic resource a/ironic: ironic resource a/ironic is not ready: x";
    let of_x = json!({"name": "x", "namespace": "a"});
    for (message, fields, code) in [
        (CHECKING, json!({"error": REFUSED}), "ironic-unreachable"),
        (
            CHECKING,
            json!({"error": "microversions not supported by endpoint"}),
            "ironic-unreachable",
        ),
        (
            "error caught while checking endpoint",
            json!({"error": "x509: certificate signed by unknown authority"}),
            "ironic-tls-failed",
        ),
        (
            CHECKING,
            json!({"error": "ironic API 1.89 or newer is required, got 1.82"}),
            "ironic-too-old",
        ),
        (drivers, got(401), "ironic-unauthorized"),
        (drivers, got(502), "ironic-server-error"),
        (
            "provisioner is not ready",
            json!({"Error": "provisioner is not ready: no drivers loaded in ironic"}),
            "ironic-no-drivers",
        ),
        (
            "provisioner is not ready",
            json!({"Error:": "Not ready", "RequeueAfter:": 30}),
            "provisioner-not-ready",
        ),
        ("Reconciler error", json!({"error": resource}), "ironic-unreachable"),
        (
            "Reconciler error",
            of_x.clone().with(json!({"error": "action \"provisioned\" failed: something new"})),
            "reconcile-failing",
        ),
        (
            "Reconciler error",
            json!({"controller": "bmceventsubscription", "namespace": "a", "name": "events", "error": "failed to create a subscription: 405"}),
            "subscription-failed",
        ),
        (
            "node has a fault, will retry",
            json!({"host": "a~x", "fault": "power failure", "reason": "no answer"}),
            "ironic-node-fault",
        ),
        (
            "current provision state",
            json!({"host": "a~x", "lastError": "Failed to get power state: IPMI call failed: ipmitool -P canary-of-the-bmc"}),
            "bmc-unreachable",
        ),
    ] {
        for is_console in [false, true] {
            let report = with_log(&fleet("a"), &lines(59, is_console, message, &fields))?
                .has_errors(&[code]);
            report.says(code, "logged this 20 times, first at 2090-01-01T11:50:00Z and last at 2090-01-01T11:59:30Z");
        }
    }
    let noise =
        of_x.with(json!({"error": "the object has been modified; please apply your changes"}));
    with_log(&fleet("a"), &lines(59, false, "Reconciler error", &noise))?.shows_nothing();
    let of_another =
        json!({"controller": "hostclaim", "namespace": "a", "name": "x", "error": "no"});
    with_log(&fleet("a"), &lines(59, false, "Reconciler error", &of_another))?.shows_nothing();
    let of_the_api = json!({"namespace": "a", "name": "x", "error": "failure with the BMC secret: connection refused"});
    with_log(&fleet("a"), &lines(59, false, "Reconciler error", &of_the_api))?
        .has_errors(&["reconcile-failing"]);
    let blip = json!({"ts": "2090-01-01T11:59:50Z", "msg": CHECKING, "error": REFUSED});
    assert_eq!(
        with_log(&fleet("a"), &blip.to_string())?.has_errors(&[]).codes("warning"),
        ["ironic-unreachable"]
    );
    let dropped = with_log(
        &fleet("a"),
        &lines(59, true, "unknown field \"status.conditions\"", &json!({"a": 1})),
    )?;
    assert_eq!(dropped.codes("warning"), ["crds-outdated"]);
    Ok(())
}

#[test]
fn a_cause_that_has_cleared_is_history() -> Result<()> {
    let refused = |last| lines(last, false, CHECKING, &json!({"error": REFUSED}));
    let progress = json!({"ts": "2090-01-01T11:59:40Z", "logger": "provisioner.ironic.ironic", "msg": "updating hardware state", "host": "a~x"});
    let mut moved_on = fleet("a");
    the(&mut moved_on, "BareMetalHost", "x")["status"]["lastUpdated"] =
        json!("2090-01-01T11:59:45Z");
    for (objects, log) in [
        (fleet("a"), format!("{}{progress}\n", refused(59))),
        (fleet("a"), refused(30) + &lines(59, false, "start", &json!({}))),
        (moved_on, refused(59)),
    ] {
        let report = with_log(&objects, &log)?.shows_nothing();
        assert_eq!(
            (&report.json["log"][0]["cleared"], &report.json["log"][0]["count"]),
            (&json!(true), &json!(20))
        );
    }
    let later = refused(49)
        + &lines(
            59,
            false,
            "provisioner is not ready",
            &json!({"error": "provisioner is not ready: no drivers loaded in ironic"}),
        );
    with_log(&fleet("a"), &later)?.has_errors(&["ironic-no-drivers"]);
    // Nothing says what came after a log that ends long ago.
    assert_eq!(
        with_log(&fleet("a"), &refused(20))?.has_errors(&[]).codes("warning"),
        ["ironic-unreachable"]
    );
    Ok(())
}

#[test]
fn an_age_starts_with_this_outage_and_not_an_earlier_one() -> Result<()> {
    let line = |time: &str, fields: Value| {
        format!("{}\n", fields.with(json!({"ts": format!("2090-01-01T11:{time}Z")})))
    };
    let refused = |time| line(time, json!({"msg": CHECKING, "error": REFUSED}));
    let working =
        line("58:00", json!({"logger": "any", "msg": "updating hardware state", "host": "a~x"}));
    let log =
        [refused("57:00"), refused("57:30"), working, refused("59:20"), refused("59:50")].concat();
    let onset = with_log(&fleet("a"), &log)?.json["onsets"][0].take();
    assert_eq!([&onset["code"], &onset["since"]], ["ironic-unreachable", "2090-01-01T11:59:20Z"]);
    Ok(())
}

#[test]
fn the_log_shows_a_broken_path_that_a_port_forward_cannot() -> Result<()> {
    let (site, ironic) = (Cluster::shared().stage(fleet)?, ready_stub()?);
    site.serve("ironic", ironic.port);
    site.log(false, &lines(59, false, CHECKING, &json!({"error": REFUSED})));
    site.report("")
        .has_errors(&["ironic-unreachable"])
        .says("ironic-unreachable", "the fault is on the way from the operator");
    Ok(())
}

#[test]
fn the_previous_containers_log_says_why_the_operator_crashes() -> Result<()> {
    let site = Cluster::shared().stage(|namespace| {
        let mut objects = fleet(namespace);
        let status = &mut the(&mut objects, "Pod", &format!("{OPERATOR}-0"))["status"];
        status["conditions"][0]["status"] = json!("False");
        status["containerStatuses"][0].merge(json!({"ready": false, "restartCount": 7}));
        objects
    })?;
    site.log(true, &lines(30, true, CHECKING, &json!({"error": REFUSED})));
    site.log(true, r#"{"level":"error","ts":"2090-01-01T11:31:00Z","logger":"setup","msg":"unable to start manager","error":"no webhook certificate"}"#);
    site.log(false, &lines(59, false, "starting", &json!({})));
    let report = site
        .report("--no-probe")
        .has_errors(&["operator-down"])
        .says("operator-down", "no webhook certificate");
    assert_eq!(report.json["log"][0]["firstSeen"], "2090-01-01T11:21:00Z");
    Ok(())
}

#[test]
fn a_login_that_changed_after_the_operator_started_is_blamed_only_while_it_waits() -> Result<()> {
    let mut objects = fleet("a");
    let edit = json!([{"time": "2090-01-01T11:00:00Z", "fieldsV1": {"f:data": {}}}]);
    the(&mut objects, "Secret", "ironic-credentials")["metadata"]["managedFields"] = edit;
    assert_eq!(from_dump(&objects, "").shows_nothing().codes("info"), ["operator-login-outdated"]);
    let waiting = with_log(&objects, &lines(59, false, "provisioner is not ready", &json!({})))?;
    waiting.has_errors(&["ironic-unauthorized"]).says("ironic-unauthorized", "rollout restart");
    Ok(())
}

#[test]
fn a_file_that_is_no_log_is_refused_by_name() {
    let from = "--from examples/bmo-status/healthy-provisioned-hosts.yaml --operator-log";
    alone(&format!("{from} LICENSE"))
        .run()
        .fails_with("cannot read LICENSE: it has no line of the operator's log");
    alone(&format!("{from} nothing.log")).run().fails_with("cannot read nothing.log");
}
